"""The commands that start, open and save projects, and the questions that they ask."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.captures import kind_of
from cubelens.engine.project.folder import project_at
from cubelens.engine.project.packing import pack_project
from cubelens.gui.state import recent
from cubelens.gui.state.autosave import Autosaver
from cubelens.gui.state.project_store import ProjectStore
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import action
from cubelens.gui.widgets.dialogs import ask, ask_for_paths, ask_where_to_save, open_in_system
from cubelens.gui.workflows import opening
from cubelens.gui.workflows.exporting import with_known_suffix
from cubelens.gui.workflows.lab_tables import is_table, open_tables


class ProjectCommands(QObject):
    def __init__(self, window: QWidget, workspace: Workspace, autosaver: Autosaver) -> None:
        super().__init__(window)
        self._window, self._workspace, self._autosaver = window, workspace, autosaver
        self.new = action(window, "&New project", partial(self.leave, autosaver.show), "Ctrl+N")
        self.open = action(window, "Open &project…", self._ask_for_project)
        self.save = action(window, "&Save project", self._save, "Ctrl+S")
        self.save_as = action(window, "Save project as…", self._ask_where_to_save, "Ctrl+Shift+S")
        self.pack = action(window, "Pac&k project…", self._ask_where_to_pack)
        self.pack.setToolTip("One folder with the project and copies of its scans, for a colleague")
        self.recent = self._path_menu("Open &recent", lambda: {path: str(path) for path in recent.recent_paths()})
        self.unsaved = self._path_menu("&Unsaved work", lambda: autosaver.unsaved_work)
        autosaver.save_failed.connect(self._report_failure)
        autosaver.unsaved_work_found.connect(self._offer_unsaved)
        autosaver.find_unsaved_work(offer=True)

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Open any mix of scans, folders, lab tables, libraries and classifications, and at most one project.

        The project is opened first, so that the rest is added to it.
        """

        def classify(_: Progress) -> tuple[list[Path], dict[Path, str]]:
            projects = {path: project_at(path) for path in paths}
            others = (path for path, project in projects.items() if project is None)
            kinds = {path: "table" if is_table(path) else kind_of(path) for path in others}
            return list(filter(None, projects.values())), kinds

        def open_all(found: tuple[list[Path], dict[Path, str]]) -> None:
            projects, kinds = found
            if len(projects) > 1:
                self._workspace.show_error("Open one project at a time.")
            elif projects and projects[0] != self._autosaver.store.folder:
                loaded = partial(self._show_loaded, projects[0], partial(self._open_by_kind, kinds))
                self._autosaver.after_saves(partial(self._autosaver.load, projects[0], loaded))
            else:
                self._open_by_kind(kinds)

        self._workspace.jobs.submit(classify, open_all, title="Opening")

    def leave(self, proceed: Callable[[], object]) -> None:
        """Call `proceed` once the current work is saved. If it could not be saved, ask the user first."""

        def ask_if_unsaved() -> None:
            if self._autosaver.failing:
                text = "The latest changes could not be saved, and exist only in this window."
                choices = {"Save elsewhere…": self._ask_where_to_save, "Lose them": proceed}
                ask(self._window, "Unsaved changes", text, choices)
            else:
                proceed()

        self._autosaver.after_saves(ask_if_unsaved)

    def _open_by_kind(self, kinds: dict[Path, str]) -> None:
        def paths_of(*wanted: str) -> list[Path]:
            return [path for path, kind in kinds.items() if kind in wanted]

        opening.open_paths(self._workspace, paths_of("scan", "values"))
        # A header and its data file are one image.
        for path in {path.with_suffix(""): path for path in paths_of("labels")}.values():
            opening.open_labels(self._workspace, path)
        if paths_of("table", "library"):
            open_tables(self._window, self._workspace, paths_of("table"), paths_of("library"))

    def _show_loaded(self, folder: Path, then: Callable[[], object], store: ProjectStore, problems: list[str]) -> None:
        def show() -> None:
            self._autosaver.show(store)
            if store.is_named:
                recent.remember([folder])
            if problems:
                self._workspace.show_error("\n".join(problems))
            then()

        self.leave(show)

    def _ask_for_project(self) -> None:
        ask_for_paths(self._window, "Open a project folder", self.open_paths, mode=QFileDialog.FileMode.Directory)

    def _ask_where_to_save(self) -> None:
        def save(typed: Path, suffix: str) -> None:
            self._autosaver.save_as(with_known_suffix(typed, [suffix]))

        ask_where_to_save(self._window, "Save project as", "Experiment.cubelens", save, confirm=False)

    def _ask_where_to_pack(self) -> None:
        def pack(typed: Path, suffix: str) -> None:
            workspace, folder = self._workspace, with_known_suffix(typed, [suffix]).absolute()
            text = f"{folder} now holds the project and its scans. It opens on any computer."
            show = {"Show folder": partial(open_in_system, folder.parent)}
            work = partial(pack_project, workspace.experiment, folder)
            workspace.jobs.submit(work, lambda _: workspace.notify(text, show), title="Packing", essential=True)

        store = self._autosaver.store
        name = f"{store.folder.stem if store.is_named else 'Experiment'} packed.cubelens"
        ask_where_to_save(self._window, "Pack project", name, pack, confirm=False)

    def _save(self) -> None:
        if self._autosaver.store.is_named:
            self._autosaver.save_again()
        else:
            self._ask_where_to_save()

    def _report_failure(self, error: Exception) -> None:
        choices = {"Save elsewhere…": self._ask_where_to_save, "Try again": self._autosaver.save_again}
        self._workspace.show_error(f"{error} Your work is still here, but is not saved.", choices)

    def _offer_unsaved(self, folder: Path) -> None:
        about = self._autosaver.unsaved_work[folder]
        restore, delete = partial(self.open_paths, [folder]), partial(self._confirm_deleting, folder, about)
        self._workspace.notify(
            f"Earlier work was kept: {about}.", {"Restore": restore, "Delete…": delete}, persistent=True
        )

    def _confirm_deleting(self, folder: Path, about: str) -> None:
        text = f"Delete the work of {about}, for good? The scans themselves stay."
        ask(self._window, "Delete unsaved work", text, {"Delete": partial(self._autosaver.delete_unsaved, folder)})

    def _path_menu(self, title: str, entries: Callable[[], Mapping[Path, str]]) -> QAction:
        """Make a submenu of paths to open. Each time that it is shown, it asks `entries` for them and their titles."""
        menu = QMenu(title, self._window)

        def fill() -> None:
            menu.clear()
            for path, text in entries().items():
                menu.addAction(action(menu, text.replace("&", "&&"), partial(self.open_paths, [path])))
            if menu.isEmpty():
                menu.addAction("Nothing yet").setEnabled(False)

        menu.aboutToShow.connect(fill)
        return menu.menuAction()
