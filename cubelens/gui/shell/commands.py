"""The menus, and the buttons that stand for their entries."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QAbstractButton, QFileDialog, QMenuBar, QMessageBox, QToolButton

from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.version import VERSION
from cubelens.engine.cube.captures import SPECTROMETER_SUFFIXES
from cubelens.engine.io.formats import cube_suffixes
from cubelens.engine.io.formats.catalogue import BUILT_IN_READERS
from cubelens.gui.plots.panel_source import request_panels
from cubelens.gui.shell.logs import log_path
from cubelens.gui.shell.manual import CONTENTS, PAGES, Manual
from cubelens.gui.state.selection import Selection
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.clipboard import copy_view
from cubelens.gui.widgets.controls import action, button, enable
from cubelens.gui.widgets.dialogs import ask_for_paths, open_in_system
from cubelens.gui.widgets.theme import set_icon
from cubelens.gui.workflows import exporting, opening
from cubelens.gui.workflows.batch_window import BatchWindow
from cubelens.gui.workflows.cube_export import CubeExportDialog
from cubelens.gui.workflows.export_dialog import ExportDialog
from cubelens.gui.workflows.lab_tables import LAB_FILTER
from cubelens.gui.workflows.libraries import ask_for_library
from cubelens.gui.workflows.object_edits import are_excluded, exclude_or_include
from cubelens.gui.workflows.plugin_loading import reload_plugins
from cubelens.gui.workflows.regions import region_of_selection
from cubelens.gui.workflows.reopening import check_disk

if TYPE_CHECKING:
    from cubelens.gui.shell.window import MainWindow

Key = QKeySequence.StandardKey
EXCLUDE, INCLUDE = "E&xclude the selected objects…", "&Include the selected objects again"


class Commands(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window, self._workspace = window, window.workspace
        self._command = partial(action, window)
        self.menu_bar = QMenuBar()
        self._add_file_menu()
        self._add_edit_menu()
        self._add_view_menu()
        self._add_other_menus()
        self._add_buttons()
        self._workspace.changed.connect(self._refresh)
        self._workspace.noticed.connect(self._refresh)  # an export may have changed the place that the tips name
        self._refresh()

    def _add_file_menu(self) -> None:
        window, workspace, command, projects = self._window, self._workspace, self._command, self._window.projects
        ask = partial(ask_for_paths, window, callback=projects.open_paths)
        files, folder = QFileDialog.FileMode.ExistingFiles, QFileDialog.FileMode.Directory
        self.open_folder = command("Open &folder…", partial(ask, "Open a folder", mode=folder), "Ctrl+Shift+O")
        self.open_demo = command("Open the simulated &demo", partial(opening.open_demo, workspace))
        self.export = command("&Export", partial(exporting.export_now, workspace), "Ctrl+E")
        self.export_as = command("Export &as…", self._export_as, "Ctrl+Shift+E")
        self.export_bundle = command("Export paper &bundle…", partial(self._export_as, bundle=True))
        self.export_picture = command("Export pic&ture…", window.viewer.export_picture)
        self.export_cube = command("Export &cube…", self._export_cube)
        self._menu(
            "&File",
            [
                command("&Open file…", lambda: ask("Open scans", mode=files, filters=_filters(workspace)), Key.Open),
                self.open_folder,
                command("Open spectral &library…", partial(ask_for_library, window, workspace)),
                projects.recent,
                self.open_demo,
                command("Open the simulated tr&ial", partial(opening.open_demo, workspace, trial=True)),
            ],
            [projects.new, projects.open, projects.save, projects.save_as, projects.pack, projects.unsaved],
            [self.export, self.export_as, self.export_bundle, self.export_picture, self.export_cube],
            [command("&Quit", window.close, "Ctrl+Q")],
        )

    def _add_edit_menu(self) -> None:
        window, workspace, command, canvas = self._window, self._workspace, self._command, self._window.viewer.canvas
        self.undo, self.redo = workspace.history.createUndoAction(self), workspace.history.createRedoAction(self)
        for entry, shortcut in ((self.undo, Key.Undo), (self.redo, Key.Redo)):
            entry.setShortcut(shortcut)
            entry.triggered.connect(lambda: check_disk(workspace))  # another state may hold files as they no longer are
        self.copy = command("&Copy picture", partial(copy_view, canvas))
        self.add_picture = command("Add picture to &figure", partial(request_panels, canvas), "Ctrl+Shift+F")
        self.make_region = command("Make a &region of the selection", partial(region_of_selection, workspace))
        clear = partial(workspace.set_view, selection=Selection())
        self.clear_selection = command("Clear the &selection", clear, "Ctrl+Shift+A")
        self.exclude = command(EXCLUDE, partial(exclude_or_include, window, workspace))
        self._menu(
            "&Edit",
            [self.undo, self.redo],
            [self.copy, self.add_picture],
            [self.make_region, self.clear_selection, self.exclude],
            list(window.tools.actions.values()),
        )

    def _add_view_menu(self) -> None:
        window, command, canvas = self._window, self._command, self._window.viewer.canvas
        zoom_in = command("Zoom &in", partial(canvas.zoom, 1.5), Key.ZoomIn)
        zoom_out = command("Zoom &out", partial(canvas.zoom, 1 / 1.5), Key.ZoomOut)
        self.fit = command("&Fit", self._fit, "Ctrl+0")
        self.turn = command("&Turn right", partial(self._orient, lambda geometry: geometry.turned(1)), "Ctrl+]")
        self.turn_left = command("Turn &left", partial(self._orient, lambda geometry: geometry.turned(-1)), "Ctrl+[")
        self.flip = command("Fli&p left to right", partial(self._orient, Geometry.flipped))
        self.flip_over = command("Flip top to &bottom", partial(self._orient, lambda old: old.flipped().turned(2)))
        self._menu(
            "&View",
            [zoom_in, zoom_out, self.fit],
            [self.turn, self.turn_left, self.flip, self.flip_over],
            [window.results.split, command("&Reset layout", window.reset_layout)],
        )

    def _add_other_menus(self) -> None:
        window, workspace, command, runs = self._window, self._workspace, self._command, self._window.project.runs
        batch = command("&Batch and watch…", self._show_batch, "Ctrl+B")
        self._menu(
            "&Analyse",
            [command("&Run", window.steps.run, "Ctrl+R")],
            [runs.apply_current, runs.apply_saved, runs.save_model, batch],
            [command("C&ancel", workspace.jobs.cancel, "Ctrl+.")],
        )
        reload = command("&Reload", partial(reload_plugins, workspace), "F5")
        self._menu("&Plugins", [command("&Plugins…", window.plugins.show), reload])
        self._menu(
            "&Help",
            [
                command(
                    "&Manual", lambda: self._show_manual(PAGES.get(window.steps.page.id, CONTENTS)), Key.HelpContents
                ),
                command("&Tutorial", partial(self._show_manual, "tutorial.md")),
                command("Show &log", lambda: open_in_system(log_path())),
                command("&About Cubelens", self._about),
            ],
        )

    def _add_buttons(self) -> None:
        """Put the tools over the image, and make the buttons that stand at the end of the bar of steps."""
        tools, bar = self._window.tools, self._window.results.tools
        icons = {self.undo: "undo", self.redo: "redo", self.fit: "fit", self.turn: "turn", self.flip: "flip"}
        for entry, name in (icons | {entry: tool for tool, entry in tools.actions.items()}).items():
            set_icon(entry, name)
        bar.addActions(list(tools.actions.values()))
        self._window.results.show_beside_tools(tools.size)
        tools.tool_chosen.connect(tools.size.setVisible)
        tools.size.hide()
        bar.addSeparator()
        bar.addActions([self.turn, self.flip, self.fit, self.add_picture])
        set_icon(self.add_picture, "figure")
        self.header_buttons: list[QAbstractButton] = []
        for entry, title in ((self.undo, "Undo"), (self.redo, "Redo")):
            entry.setIconText(title)
            self.header_buttons.append(undoing := QToolButton(autoRaise=True))
            undoing.setDefaultAction(entry)
        self.export_button = button("Export", self.export.trigger, main=True)
        self.header_buttons.append(self.export_button)

    def _menu(self, title: str, *groups: list[QAction]) -> None:
        menu = self.menu_bar.addMenu(title)
        menu.setToolTipsVisible(True)
        for group in groups:
            if not menu.isEmpty():
                menu.addSeparator()
            menu.addActions(group)

    def _refresh(self) -> None:
        workspace, place = self._workspace, exporting.export_place()
        no_scan, no_cube = workspace.why_no_scan, workspace.why_no_cube
        no_run = "" if workspace.run else "Press Run first."
        no_values = "" if self._window.viewer.shows_values else "Show a band, an index or a map first."
        enable(self.export, no_run, f"Save images, figure and tables in a new folder in {place}")
        enable(self.export_button, no_run, f"Save the result in a new folder in {place} (Ctrl+E)")
        enable(self.export_as, no_run, "Choose which files to save, and where")
        enable(self.export_bundle, no_run, "Figures, labels, tables, the model, a methods paragraph and a recipe")
        enable(self.export_picture, no_values, "With its colour bar")
        enable(self.export_cube, no_cube, "Calibrated, prepared or cropped, as ENVI or HDF5")
        enable(self.copy, no_cube, "Right-click any plot or table to copy that")
        enable(self.add_picture, no_cube, "Add the picture to the figure, as it is shown (Ctrl+Shift+F)")
        for entry in (self.make_region, self.clear_selection):
            enable(entry, "" if workspace.selection and workspace.scan else "Nothing is selected.")
        enable(self.exclude, "" if workspace.selection.objects else "No object is selected.")
        self.exclude.setText(INCLUDE if are_excluded(workspace) else EXCLUDE)
        enable(self.fit, no_scan, "Show the whole scan and plot")
        for entry in (self.turn, self.turn_left, self.flip, self.flip_over):
            enable(entry, no_scan, f"{entry.iconText()}, with all ticked scans")

    def _orient(self, change: Callable[[Geometry], Geometry]) -> None:
        self._workspace.edit_active("Turn or flip", lambda scan: scan.oriented(change(scan.geometry)))
        if any(scan.objects and scan.objects.is_grid for scan in self._workspace.active_scans):
            self._workspace.notify(
                "The grid's cells keep their ids. Find, and a batch, will count from the new top left."
            )

    def _export_as(self, *, bundle: bool = False) -> None:
        if run := self._workspace.run:
            ExportDialog(self._window, self._workspace, run, bundle=bundle).open()

    def _show_manual(self, page: str) -> None:
        (self._window.findChild(Manual) or Manual(self._window)).show_page(page)

    def _show_batch(self) -> None:
        window = self._window.findChild(BatchWindow) or BatchWindow(self._window, self._workspace)
        window.show()
        window.raise_()

    def _export_cube(self) -> None:
        if scan := self._workspace.scan:
            CubeExportDialog(self._window, self._workspace, scan).open()

    def _fit(self) -> None:
        self._window.viewer.canvas.fit()
        self._window.inspector.plot.fit()

    def _about(self) -> None:
        text = f"Cubelens {VERSION}\n\nFrom a raw hyperspectral capture to a figure and a table.\nMIT licence."
        QMessageBox.about(self._window, "About Cubelens", text)


def _filters(workspace: Workspace) -> str:
    suffixes = *cube_suffixes([*BUILT_IN_READERS, *workspace.plugin_registry.own_readers]), *SPECTROMETER_SUFFIXES
    return f"Cubes and libraries (*{' *'.join(suffixes)});;{LAB_FILTER};;All files (*)"
