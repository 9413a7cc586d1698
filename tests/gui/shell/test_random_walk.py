"""Whatever is pressed in whatever order, nothing raises and the project on disk equals the window's."""

import gc
import os
import random

import numpy as np
import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QInputDialog,
    QTableView,
    QTreeWidget,
)

import cubelens
from cubelens import Cube, Run
from cubelens.gui.widgets.forms import NumberBox
from tests.engine.project.example import described
from tests.helpers import material_spectra, striped_scene, write_capture, write_envi, write_library

# CUBELENS_WALK_STEPS=3000 takes a longer one.
STEPS = int(os.environ.get("CUBELENS_WALK_STEPS", "500"))
SHAPE = (14, 18, 40)  # small, since comparing runs takes time by the square of the number of pixels
TOOLS = ("Pick", "Rectangle", "Ellipse", "Polygon", "Brush", "Eraser")
DIALOGS = ("Export as…", "Export paper bundle…", "Export cube…", "Batch and watch…", "Manual")


@pytest.mark.parametrize("seed", range(2))
def test_a_random_walk(user, tmp_path, seed):
    rng = random.Random(seed)
    table = tmp_path / "lab.csv"
    table.write_text("id,sugar\n" + "".join(f"tray{n % 2}_{'ABC'[n % 3]}{n // 6 + 1},{n * n % 7}\n" for n in range(24)))
    library = write_library(tmp_path / "library", material_spectra(3, 90), ["a", "b", "c"])
    for number in range(2):
        write_capture(tmp_path / "scans", striped_scene(3 + number, SHAPE, seed=number)[0], f"tray{number}")
    write_envi(tmp_path / "scans" / "plain", np.random.default_rng(0).random((9, 40, 5)), "<f4")
    undo, redo, run = map(user.menu_entry, ("Undo", "Redo", "Run"))
    remove_scan = user.menu_entry("Remove from the list", "scans")
    dialogs = list(map(user.menu_entry, DIALOGS))

    def usable(kind):
        return [widget for widget in user.widgets(kind) if widget.isVisible() and widget.isEnabled()]

    def pixel():
        return tuple(rng.randrange(length) for length in user.find("image").shape)

    def press():
        skipped = ("Export", "Show folder", "Show results", "Try the simulated demo", "")
        buttons = [b for b in usable(QAbstractButton) if b.text() not in skipped]
        # The few buttons of an open dialog would seldom be drawn among those of the window.
        opened = usable(QDialog)
        in_dialogs = [b for b in buttons if any(dialog.isAncestorOf(b) for dialog in opened)]
        user.click(rng.choice(in_dialogs if in_dialogs and rng.random() < 0.7 else buttons), wait=False)

    def pick_row():
        if views := [view for kind in (QTreeWidget, QTableView) for view in usable(kind) if view.model().rowCount()]:
            view = rng.choice(views)
            cell = view.model().index(rng.randrange(view.model().rowCount()), rng.randrange(view.model().columnCount()))
            user.click(view, view.visualRect(cell).center(), wait=False)

    def use_menu():
        lists = [action for tree in usable(QTreeWidget) for action in tree.actions() if action.text() != "Rename"]
        rng.choice([*lists, undo, redo, run]).trigger()

    def change_field():
        if fields := usable(NumberBox) + usable(QComboBox):
            user.press_key(rng.choice(fields), rng.choice([Qt.Key.Key_Up, Qt.Key.Key_Down]), wait=False)

    def use_tool():
        if user.workspace.scan:
            tool = rng.choice(TOOLS)
            user.draw(tool, pixel(), pixel()) if rng.random() < 0.3 else user.click_at(*pixel())

    def switch_task():
        user.begin(rng.choice(list(user.task_buttons())), wait=False)
        if user.task == "prepare" and not usable(QDialog):
            user.press("Add a step", wait=False)  # it lies in a folded section

    def cancel():
        if user.sees("progress") and not QApplication.activeModalWidget():
            user.press("Cancel", within="progress", wait=False)

    def interrupt():
        """Start something, and pull the rug from under it."""
        run.trigger()
        QApplication.processEvents()
        rng.choice([cancel, pick_row, remove_scan.trigger, undo.trigger])()

    def open_something():
        rng.choice([*(entry.trigger for entry in dialogs), lambda: user.drop(table), lambda: user.drop(library)])()

    def use_plugins():
        if not QApplication.activeModalWidget():
            user.choose("Plugins…", wait=False)
            user.click_row("plugins", rng.randrange(len(user.rows("plugins"))))
            buttons = map(user.find, ("Try on this scan", "New from template"))
            user.click(rng.choice([button for button in buttons if button.isEnabled()]), wait=False)

    def alive():
        """Put the work in hand away, and count the runs and cubes, and the widgets, that are still alive."""
        for dialog in usable(QDialog):
            dialog.reject()
        user.wait()
        assert described(cubelens.load_project(user.store.folder)) == described(user.workspace.experiment)
        user.choose("New project")
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return np.array([sum(isinstance(one, Run | Cube) for one in gc.get_objects()), len(user.widgets())])

    counts, rare = [], [interrupt, interrupt, open_something, open_something, use_plugins]
    for step in range(STEPS):
        if step % 60 == 0 or not user.workspace.experiment.scans:
            user.drop(tmp_path / "scans")
        rng.choice(
            [press, press, press, pick_row, pick_row, use_menu, change_field, use_tool, switch_task, rng.choice(rare)]
        )()
        if menu := QApplication.activePopupWidget():  # a button has opened its menu
            menu.close()
            if entries := [entry for entry in menu.actions() if entry.isEnabled()]:
                rng.choice(entries).trigger()
        for dialog in usable(QInputDialog):
            if rng.random() < 0.5:
                dialog.setTextValue(f"name {rng.randrange(9)}")
                dialog.accept()
        for dialog in usable(QDialog):
            if isinstance(dialog, QFileDialog) or rng.random() < 0.5:
                dialog.reject()
        user.wait() if rng.random() < 0.6 else QApplication.processEvents()
        assert "went wrong" not in user.notices()
        if (step + 1) % (STEPS // 4) == 0:
            counts.append(alive())
    assert (np.max(counts, axis=0) <= [40, counts[0][1] + 100]).all(), counts
