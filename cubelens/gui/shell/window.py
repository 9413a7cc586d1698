"""The main window, which lays out the panels and accepts dropped files."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QSplitter, QStackedWidget, QWidget

from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.gui.analyses.association.report import AssociationReport
from cubelens.gui.analyses.catalogue import analysis_pages
from cubelens.gui.analyses.comparison.page import ComparePanel
from cubelens.gui.analyses.maps.lattice import LatticePanel
from cubelens.gui.analyses.teaching.report import TeachingReport
from cubelens.gui.panels.inspector import Inspector
from cubelens.gui.panels.legend import LegendPanel
from cubelens.gui.panels.mask import MaskPanel
from cubelens.gui.panels.object_table import ObjectTable
from cubelens.gui.panels.objects import ObjectsPanel
from cubelens.gui.panels.prepare import PreparePanel
from cubelens.gui.panels.regions import RegionList
from cubelens.gui.panels.runs import RunList
from cubelens.gui.panels.scans import ScanList, ScanNotes
from cubelens.gui.shell.commands import Commands
from cubelens.gui.shell.pages import Pages
from cubelens.gui.shell.status import StatusBar
from cubelens.gui.shell.welcome import Welcome
from cubelens.gui.state.autosave import Autosaver
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.viewer.drawing import DrawingTools
from cubelens.gui.viewer.offline import OfflineStrip
from cubelens.gui.viewer.viewer import Viewer
from cubelens.gui.widgets.controls import ChangeTracker, as_widget, column
from cubelens.gui.widgets.notices import NoticeArea
from cubelens.gui.widgets.theme import follow_theme, icon, text_colour
from cubelens.gui.workflows.batch_window import BatchWindow
from cubelens.gui.workflows.plugin_window import PluginWindow
from cubelens.gui.workflows.project_commands import ProjectCommands
from cubelens.gui.workflows.reopening import check_disk

USUAL_SIZE = QSize(1500, 920)
LAYOUT_VERSION = 2  # raise it when docks change, so that a remembered layout is not forced on them
LEFT = Qt.DockWidgetArea.LeftDockWidgetArea
RIGHT = Qt.DockWidgetArea.RightDockWidgetArea
BOTTOM = Qt.DockWidgetArea.BottomDockWidgetArea


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self._seen = ChangeTracker()
        self._follow_theme()
        self.setWindowIcon(icon("cubelens"))
        self.setAcceptDrops(True)
        self.workspace = workspace = Workspace(self)
        self.autosaver = Autosaver(workspace)
        self.projects = ProjectCommands(self, workspace, self.autosaver)
        self._closing = self._report_in_front = False
        self.notices, self.offline = NoticeArea(), OfflineStrip(workspace)
        self.viewer = Viewer(workspace)
        self.tools = DrawingTools(self.viewer.canvas, workspace)
        self.inspector, self.object_table = Inspector(workspace), ObjectTable(workspace)
        self.scans, self.notes, self.runs = ScanList(workspace), ScanNotes(workspace), RunList(workspace)
        self.regions, self.legend = RegionList(workspace), LegendPanel(workspace)
        self.prepare, self.masking = PreparePanel(workspace), MaskPanel(workspace)
        self.objects, self.analyses = ObjectsPanel(workspace), analysis_pages(workspace)
        self.report, self.lattice = TeachingReport(workspace), LatticePanel(workspace)
        self.validation = AssociationReport(workspace)
        self.compare = ComparePanel(workspace)
        self.plugins = PluginWindow(self, workspace)
        self.status = StatusBar(workspace, self.autosaver)
        self.setStatusBar(self.status)

        self.tabs = Pages(
            {"Prepare": self.prepare, "Mask": self.masking, "Objects": self.objects},
            {**self.analyses, "Compare": self.compare},
        )
        self.tabs.show_page("Cluster")
        self.setCorner(Qt.Corner.BottomLeftCorner, LEFT)
        self.setCorner(Qt.Corner.BottomRightCorner, RIGHT)
        self.docks = {
            title: self._dock(title, panel, area)
            for title, panel, area in (
                ("Scans", self.scans, LEFT),
                ("Regions", self.regions, LEFT),
                ("Runs", self.runs, LEFT),
                ("About this scan", self.notes, LEFT),
                ("Analyse", self.tabs, RIGHT),
                ("Clusters", self.legend, RIGHT),
                ("Lattice", self.lattice, RIGHT),
                ("Spectra", self.inspector, BOTTOM),
                ("Object table", self.object_table, BOTTOM),
                ("Teaching", self.report, BOTTOM),
            )
        }
        self.tabifyDockWidget(self.docks["Spectra"], self.docks["Teaching"])
        self.commands = Commands(self)
        self.welcome = Welcome(self.commands.open_folder.trigger, self.commands.open_demo.trigger)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.welcome)
        self._pages.addWidget(self.viewer)
        self._middle = QSplitter(childrenCollapsible=False)
        self._middle.addWidget(self._pages)
        self._middle.addWidget(self.validation)
        self._middle.setSizes([1170, 1000])
        self.setCentralWidget(as_widget(column(self.notices, self.offline, self._middle, grow=self._middle)))
        self._arrange()

        workspace.page_requested.connect(self.tabs.show_page)
        workspace.noticed.connect(self.notices.add)
        workspace.user_acted.connect(self.notices.clear)
        workspace.project_switched.connect(lambda: self.notices.clear(persistent=True))
        workspace.changed.connect(self._refresh)
        self.autosaver.changed.connect(self._refresh)
        self.lattice.wanted_changed.connect(self._refresh)
        self.docks["Teaching"].visibilityChanged.connect(self._make_room_for_report)
        for worker in (workspace.jobs, self.autosaver.saves):
            worker.task_failed.connect(self._stay_open)
            worker.busy_changed.connect(lambda busy: self.close() if self._closing and not busy else None)
        self._refresh()
        workspace.load_plugins()

    def run(self) -> None:
        """Press the Run button of the current page, or that of the Cluster page if the current one has none."""
        page: Any = self.tabs.current if hasattr(self.tabs.current, "run_button") else self.analyses["Cluster"]
        page.run_button.click()

    def reset_layout(self) -> None:
        self.restoreState(self._first_layout, LAYOUT_VERSION)
        self._size_docks()
        self._seen = ChangeTracker()
        self._refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            # Never a move: the file manager would then delete the user's capture.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        self.projects.open_paths(paths)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            QTimer.singleShot(0, self, self._follow_theme)  # once every widget has heard of it
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and not self.workspace.jobs.busy:
            check_disk(self.workspace)  # the user may have been at the files in another program

    def closeEvent(self, event: QCloseEvent) -> None:
        """Wait for saves and exports without blocking, and ask before losing what could not be saved."""
        self._closing = self.workspace.jobs.cancel_inessential() or self.autosaver.saves.busy
        if self._closing or self.autosaver.failing:
            event.ignore()
            if not self._closing:
                self.projects.leave(self._close_anyway)
            return
        for batch in self.findChildren(BatchWindow):
            batch.accept()
        QSettings().setValue("window/geometry", self.saveGeometry())
        QSettings().setValue("window/layout", self.saveState(LAYOUT_VERSION))
        self.workspace.close()
        self.autosaver.store.close()
        event.accept()

    def _follow_theme(self) -> None:
        if self._seen.is_new("theme", text_colour(self)):
            follow_theme(self)

    def _make_room_for_report(self, in_front: bool) -> None:
        self._report_in_front = in_front
        QTimer.singleShot(0, self, self._refresh)  # Qt is in the middle of laying out the docks

    def _stay_open(self) -> None:
        """Stop closing, so that the user sees what went wrong with the save or export that was waited for."""
        self._closing = False

    def _close_anyway(self) -> None:
        self.autosaver.show()
        self.close()

    def _dock(self, title: str, panel: QWidget, area: Qt.DockWidgetArea) -> QDockWidget:
        dock = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(panel)
        self.addDockWidget(area, dock)
        return dock

    def _arrange(self) -> None:
        self.resize(self.screen().availableSize().boundedTo(USUAL_SIZE))
        if self.size() != USUAL_SIZE:  # a small screen has no room to spare for the window's frame
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self._size_docks()
        self._first_layout = self.saveState(LAYOUT_VERSION)
        self.restoreGeometry(QSettings().value("window/geometry", QByteArray()))  # type: ignore[arg-type]
        self.restoreState(QSettings().value("window/layout", QByteArray()), LAYOUT_VERSION)  # type: ignore[arg-type]

    def _size_docks(self) -> None:
        letter = self.fontMetrics().averageCharWidth()
        self.scans.setMinimumWidth(24 * letter)
        for direction, sizes in (
            (Qt.Orientation.Horizontal, {"Scans": 38 * letter, "Analyse": 54 * letter}),
            (
                Qt.Orientation.Vertical,
                {"Scans": 140, "Regions": 110, "Runs": 160, "About this scan": 240, "Analyse": 430, "Clusters": 220},
            ),
            (Qt.Orientation.Vertical, {"Spectra": 220}),
        ):
            self.resizeDocks([self.docks[title] for title in sizes], list(sizes.values()), direction)

    def _refresh(self) -> None:
        scan, run = self.workspace.scan, self.workspace.run
        self._pages.setCurrentWidget(self.viewer if scan else self.welcome)
        self._pages.setVisible(bool(scan) or not self.workspace.model_of(AssociationModel))
        store = self.autosaver.store
        self.setWindowTitle(
            " – ".join([*([scan.name] if scan else []), *([store.folder.stem] if store.is_named else []), "Cubelens"])
        )
        if self._seen.is_new("lattice", mapped := self.lattice.is_wanted):
            shown, hidden = ("Lattice", "Clusters") if mapped else ("Clusters", "Lattice")
            self.docks[hidden].hide()
            self.docks[shown].show()
            heights = [305, 390] if mapped else [430, 220]
            self.resizeDocks([self.docks["Analyse"], self.docks[shown]], heights, Qt.Orientation.Vertical)
        self.docks["Clusters"].setWindowTitle("Classes" if run and run.model.has_classes else "Clusters")
        taught = self.report.model
        if self._seen.is_new("taught", taught and id(taught.prototypes)):
            self.docks["Teaching"].setVisible(taught is not None)
            self.docks["Teaching" if taught else "Spectra"].raise_()
        experiment = self.workspace.experiment
        previewing = self.workspace.view.preparing and experiment.preparation.transforms
        found = [one.objects.pixels for one in experiment.scans if one.objects]
        if self._seen.is_new("found", found) and found and self._report_in_front:
            self.docks["Spectra"].raise_()
        # The table takes room only once it has rows, and yields to the preview and to the teaching report.
        has_objects = bool(found) and not (previewing or self._report_in_front)
        if self._seen.is_new("objects", has_objects):
            self.docks["Object table"].setVisible(has_objects)
            self.resizeDocks([self.docks["Spectra"], self.docks["Object table"]], [385, 495], Qt.Orientation.Horizontal)
