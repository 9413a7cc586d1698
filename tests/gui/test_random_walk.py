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
    QTableView,
    QTreeWidget,
    QWidget,
)

import cubelens
from cubelens import Cube, Run
from cubelens.gui.widgets.forms import NumberBox
from tests.engine.project.example import described
from tests.gui.user import LEFT
from tests.helpers import material_spectra, striped_scene, write_capture, write_envi, write_library

# CUBELENS_WALK_STEPS=3000 takes a longer one.
STEPS = int(os.environ.get("CUBELENS_WALK_STEPS", "500"))


@pytest.mark.parametrize("seed", range(2))
def test_a_random_walk(user, tmp_path, seed):
    window, rng = user.window, random.Random(seed)
    table = tmp_path / "lab.csv"
    table.write_text("id,sugar\n" + "".join(f"tray{n % 2}_{'ABC'[n % 3]}{n // 6 + 1},{n * n % 7}\n" for n in range(24)))
    library = write_library(tmp_path / "library", material_spectra(3, 90), ["a", "b", "c"])
    for number in range(2):
        write_capture(tmp_path / "scans", striped_scene(3 + number, seed=number)[0], f"tray{number}")
    write_envi(tmp_path / "scans" / "plain", np.random.default_rng(0).random((9, 40, 5)), "<f4")
    commands = window.commands

    def usable(kind):
        return [widget for widget in window.findChildren(kind) if widget.isVisible() and widget.isEnabled()]

    def pixel():
        return tuple(rng.randrange(length) for length in window.viewer.canvas.shape)

    def press():
        skipped = ("Export", "Show folder", "Show results", "Try the simulated demo", "")
        user.qtbot.mouseClick(rng.choice([b for b in usable(QAbstractButton) if b.text() not in skipped]), LEFT)

    def pick_row():
        if views := [view for kind in (QTreeWidget, QTableView) for view in usable(kind) if view.model().rowCount()]:
            view = rng.choice(views)
            cell = view.model().index(rng.randrange(view.model().rowCount()), rng.randrange(view.model().columnCount()))
            user.qtbot.mouseClick(view.viewport(), LEFT, pos=view.visualRect(cell).center())

    def use_menu():
        lists = [action for tree in usable(QTreeWidget) for action in tree.actions() if action.text() != "Rename"]
        rng.choice([*lists, commands.undo, commands.redo, commands.run]).trigger()

    def change_field():
        if fields := usable(NumberBox) + usable(QComboBox):
            user.qtbot.keyClick(rng.choice(fields), rng.choice([Qt.Key.Key_Up, Qt.Key.Key_Down]))

    def use_tool():
        if user.workspace.scan:
            tool = rng.choice(list(window.tools.actions))
            user.draw(tool, pixel(), pixel()) if rng.random() < 0.3 else user.click_at(*pixel())

    def switch_tab():
        window.tabs.show_page(rng.choice(list(window.tabs.buttons)))

    def interrupt():
        """Start something, and pull the rug from under it."""
        commands.run.trigger()
        QApplication.processEvents()
        rng.choice([window.status.cancel.click, pick_row, window.scans.actions()[-1].trigger, commands.undo.trigger])()

    def open_something():
        dialogs = commands.export_as, commands.export_bundle, commands.export_cube, commands.batch, commands.manual
        rng.choice([*(entry.trigger for entry in dialogs), lambda: user.drop(table), lambda: user.drop(library)])()

    def alive():
        """Python's objects and Qt's, once the work in hand has been put away."""
        for dialog in usable(QDialog):
            dialog.reject()
        user.wait()
        assert described(cubelens.load_project(window.keeper.store.folder)) == described(user.workspace.experiment)
        user.choose(window.projects.new)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return np.array(
            [sum(isinstance(one, Run | Cube) for one in gc.get_objects()), len(window.findChildren(QWidget))]
        )

    counts, rare = [], [interrupt, open_something]
    for step in range(STEPS):
        if step % 60 == 0 or not user.workspace.experiment.scans:
            user.drop(tmp_path / "scans")
        rng.choice(
            [press, press, press, pick_row, pick_row, use_menu, change_field, use_tool, switch_tab, rng.choice(rare)]
        )()
        for dialog in usable(QDialog):
            if isinstance(dialog, QFileDialog) or rng.random() < 0.5:
                dialog.reject()
        user.wait() if rng.random() < 0.6 else QApplication.processEvents()
        assert "went wrong" not in user.notices()
        if (step + 1) % (STEPS // 4) == 0:
            counts.append(alive())
    assert (np.max(counts, axis=0) <= [40, counts[0][1] + 100]).all(), counts
