"""The main window, which lays out the panels and accepts dropped files."""

from pathlib import Path

from PySide6.QtCore import QByteArray, QEvent, QSettings, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QMainWindow, QSizePolicy, QSplitter, QStackedWidget, QWidget

from cubelens.engine.model.run import Run
from cubelens.gui.analyses.catalogue import report_pages
from cubelens.gui.analyses.run_pages import RunTables
from cubelens.gui.panels.figure_page import FigurePage
from cubelens.gui.panels.inspector import Inspector
from cubelens.gui.panels.lab_table import LabTablePage
from cubelens.gui.panels.scan_factors import ScanFactorsPage
from cubelens.gui.panels.trait_table import TraitTablePage
from cubelens.gui.plots.panel_source import PanelRequest
from cubelens.gui.shell.commands import Commands
from cubelens.gui.shell.results import ResultArea
from cubelens.gui.shell.side_panels import LEFT_LETTERS, RIGHT_LETTERS, ProjectPanel, RunPanel
from cubelens.gui.shell.status import StatusBar
from cubelens.gui.shell.step_panel import StepPanel
from cubelens.gui.shell.welcome import Welcome
from cubelens.gui.state.autosave import Autosaver
from cubelens.gui.state.last_view import last_view, remember_view
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.viewer.drawing import DrawingTools
from cubelens.gui.viewer.offline import OfflineStrip
from cubelens.gui.viewer.profile import ProfilePanel
from cubelens.gui.viewer.second_image import SecondImage
from cubelens.gui.viewer.viewer import Viewer
from cubelens.gui.widgets.controls import ChangeTracker, as_widget, column, row
from cubelens.gui.widgets.enlarging import EnlargeButton
from cubelens.gui.widgets.notices import NoticeArea
from cubelens.gui.widgets.result_page import CHARTS, TABLE
from cubelens.gui.widgets.theme import follow_theme, icon, text_colour
from cubelens.gui.workflows.batch_window import BatchWindow
from cubelens.gui.workflows.figures import add_in_background
from cubelens.gui.workflows.plugin_loading import load_plugins
from cubelens.gui.workflows.plugin_window import PluginWindow
from cubelens.gui.workflows.project_commands import ProjectCommands
from cubelens.gui.workflows.reopening import check_disk

USUAL_SIZE = QSize(1500, 920)
SPECTRA_HEIGHT = 184
VERTICAL = Qt.Orientation.Vertical


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self._seen, self._closing = ChangeTracker(), False
        self._follow_theme()
        self.setWindowIcon(icon("cubelens"))
        self.setAcceptDrops(True)
        self.workspace = workspace = Workspace(self)
        self.autosaver = Autosaver(workspace)
        self.projects = ProjectCommands(self, workspace, self.autosaver)
        self.plugins = PluginWindow(self, workspace)
        self.notices, self.offline = NoticeArea(), OfflineStrip(workspace)
        self.status = StatusBar(workspace, self.autosaver)
        self.setStatusBar(self.status)

        self.viewer, self.inspector = Viewer(workspace), Inspector(workspace)
        self.tools, self.profile = DrawingTools(self.viewer.canvas, workspace), ProfilePanel(workspace, self.viewer)
        self._image = QStackedWidget()
        self.results = ResultArea(self._image, SecondImage(workspace, self.viewer))
        tables = TraitTablePage(workspace), LabTablePage(workspace), ScanFactorsPage(workspace)
        for page in (*tables, *report_pages(workspace), FigurePage(workspace)):
            self.results.add(page)
        self.project = ProjectPanel(workspace)
        self.steps = StepPanel(workspace, lambda: self.commands.open_folder.trigger())
        self.run_panel = RunPanel(workspace, self._show_charts)
        self.commands: Commands = Commands(self)
        self.welcome = Welcome(self.commands.open_folder.trigger, self.commands.open_demo.trigger)
        self._image.addWidget(self.welcome)
        self._image.addWidget(self.viewer)
        self._lay_out()

        workspace.noticed.connect(self.notices.add)
        workspace.user_acted.connect(self.notices.clear)
        workspace.project_switched.connect(lambda: self.notices.clear(persistent=True))
        workspace.study_finished.connect(self.results.add_study)
        self.steps.page_changed.connect(self._end_enlarging)
        workspace.run_finished.connect(self._show_new_run)
        for changed in (workspace.changed, self.autosaver.changed, self.run_panel.lattice.wanted_changed):
            changed.connect(self._refresh)
        self.autosaver.about_to_switch.connect(self._remember_view)
        self.autosaver.opened.connect(self._restore_view)
        for worker in (workspace.jobs, self.autosaver.saves):
            worker.task_failed.connect(self._stay_open)
            worker.busy_changed.connect(lambda busy: self.close() if self._closing and not busy else None)
        self._refresh()
        load_plugins(workspace)

    def reset_layout(self) -> None:
        self._end_enlarging()
        if self.results.split.isChecked():
            self.results.split.trigger()
        self._seen = ChangeTracker()
        self._refresh()

    def customEvent(self, event: QEvent) -> None:
        if isinstance(event, PanelRequest):
            add_in_background(self.workspace, event.job)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._end_enlarging()
        else:
            super().keyPressEvent(event)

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
        self._remember_view()
        self.workspace.close()
        self.autosaver.store.close()
        event.accept()

    def _follow_theme(self) -> None:
        if self._seen.is_new("theme", text_colour(self)):
            follow_theme(self)

    def _stay_open(self) -> None:
        """Stop closing, so that the user sees what went wrong with the save or export that was waited for."""
        self._closing = False

    def _close_anyway(self) -> None:
        self.autosaver.show()
        self.close()

    def _lay_out(self) -> None:
        self._plots = _splitter(self.inspector, self.profile, growing=0)
        self._plots.setSizes([600, 450])
        self._middle = _splitter(self.results, self._plots, growing=0, direction=VERTICAL)
        self._right = _splitter(self.steps, self.run_panel, growing=0, direction=VERTICAL)
        centre = as_widget(column(self.notices, self.offline, self._middle, grow=self._middle, spacing=0))
        self._columns = _splitter(self.project, centre, self._right, growing=1)
        self.setCentralWidget(self._columns)
        menus = self.commands.menu_bar
        menus.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        header = row(menus, None, self.steps.bar, None, *self.commands.header_buttons, margin=(0, 3, 8, 3), spacing=2)
        self.setMenuWidget(as_widget(header))
        self.resize(self.screen().availableSize().boundedTo(USUAL_SIZE))
        if self.size() != USUAL_SIZE:  # a small screen has no room to spare for the window's frame
            self.setWindowState(Qt.WindowState.WindowMaximized)
        self.restoreGeometry(QSettings().value("window/geometry", QByteArray()))  # type: ignore[arg-type]

    def _end_enlarging(self) -> None:
        for enlarge in self.findChildren(EnlargeButton):
            enlarge.setChecked(False)

    def _show_charts(self) -> None:
        self.results.bring_up(next((page for page in self.results.pages if page.tab == CHARTS), None))

    def _show_new_run(self, run: Run) -> None:
        if not run.scans:
            self._show_charts()
        elif run.is_of_rows:
            self.results.bring_up(next(page for page in self.results.pages if isinstance(page, RunTables)))
        elif not (self.results.main.tab == TABLE and run.model.has_labels):  # a table shows new clusters too
            self.results.bring_up(None)

    def _remember_view(self) -> None:
        view = self.workspace.view
        remember_view(self.autosaver.store.folder, {"scan": view.scan, "run": view.run, "page": self.steps.page.id})

    def _restore_view(self) -> None:
        if last := last_view(self.autosaver.store.folder):
            self.workspace.set_view(scan=last.get("scan"), run=last.get("run"))
            self.steps.show_page(last.get("page"))

    def _refresh(self) -> None:
        workspace, store = self.workspace, self.autosaver.store
        experiment, scan = workspace.experiment, workspace.scan
        names = scan.name if scan else "", store.folder.stem if store.is_named else "", "Cubelens"
        self.setWindowTitle(" – ".join(filter(None, names)))
        self._image.setCurrentWidget(self.viewer if scan else self.welcome)
        self.results.set_has_image(scan is not None)
        self.run_panel.refresh()
        # What is empty takes no room.
        has_lists, height = bool(experiment.scans or experiment.runs), self.run_panel.wanted_height
        has_spectra = has_lists or bool(experiment.library or (workspace.lab and workspace.lab.spectra))
        if self._seen.is_new("panels", has_lists, has_spectra, height):
            self._size_panels(has_lists, has_spectra, height)

    def _size_panels(self, has_lists: bool, has_spectra: bool, legend_height: int) -> None:
        self._end_enlarging()
        letter = self.fontMetrics().averageCharWidth()
        self.run_panel.setVisible(legend_height > 0)
        self._right.setSizes([max(self._right.height() - legend_height, 1), legend_height])
        if self._seen.is_new("lists", has_lists):
            self.project.setVisible(has_lists)
            left, right = LEFT_LETTERS * letter, RIGHT_LETTERS * letter
            self._columns.setSizes([left, self.width() - left * has_lists - right, right])
        if self._seen.is_new("spectra", has_spectra):
            self._plots.setVisible(has_spectra)
            self._middle.setSizes([max(self._middle.height() - SPECTRA_HEIGHT, 1), SPECTRA_HEIGHT])


def _splitter(*widgets: QWidget, growing: int, direction: Qt.Orientation = Qt.Orientation.Horizontal) -> QSplitter:
    """Put widgets in a splitter, of which only one grows with the window."""
    splitter = QSplitter(direction, childrenCollapsible=False, handleWidth=3)
    for index, widget in enumerate(widgets):
        splitter.addWidget(widget)
        splitter.setStretchFactor(index, index == growing)
    return splitter
