"""What the user does with projects, and the questions that go with it."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.captures import kind_of
from cubelens.engine.project.folder import project_at
from cubelens.gui.state import recent
from cubelens.gui.state.autosave import Keeper, Store
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import action
from cubelens.gui.widgets.dialogs import ask, ask_for_paths
from cubelens.gui.workflows import opening
from cubelens.gui.workflows.lab_tables import is_table, open_tables


class ProjectCommands(QObject):
    def __init__(self, window: QWidget, workspace: Workspace, keeper: Keeper) -> None:
        super().__init__(window)
        self._window, self._workspace, self._keeper = window, workspace, keeper
        self.new = action(window, "&New project", partial(self.leave, keeper.show), "Ctrl+N")
        self.open = action(window, "Open &project…", self._ask_which)
        self.save = action(window, "&Save project", self._save, "Ctrl+S")
        self.save_as = action(window, "Save project as…", self._ask_where, "Ctrl+Shift+S")
        self.unsaved = QMenu("&Unsaved work", window)
        self.unsaved.aboutToShow.connect(self._list_unsaved)
        keeper.save_failed.connect(self._report_failure)
        keeper.offered.connect(self._offer)
        keeper.look_for_unsaved_work(offer=True)

    def open_paths(self, paths: Sequence[Path]) -> None:
        """Scans, folders, lab tables, libraries, classifications and at most one project, which is opened first."""

        def sort_out(_: Progress) -> tuple[list[Path | None], dict[Path, str]]:
            projects = list(map(project_at, paths))
            others = (path for path, project in zip(paths, projects, strict=True) if project is None)
            return projects, {path: "table" if is_table(path) else kind_of(path) for path in others}

        def sorted_out(found: tuple[list[Path | None], dict[Path, str]]) -> None:
            projects, kinds = found

            def open_scans() -> None:
                def of(*wanted: str) -> list[Path]:
                    return [path for path, kind in kinds.items() if kind in wanted]

                opening.open_paths(self._workspace, of("scan", "values"))
                for path in {path.with_suffix(""): path for path in of("labels")}.values():  # a pair is one
                    opening.open_labels(self._workspace, path)
                if of("table", "library"):
                    open_tables(self._window, self._workspace, of("table"), of("library"))

            if sum(map(bool, projects)) > 1:
                self._workspace.complain(CubelensError("Open one project at a time."))
            elif (project := next(filter(None, projects), None)) and project != self._keeper.store.folder:
                self._keeper.when_settled(
                    partial(self._keeper.load, project, partial(self._loaded, project, open_scans))
                )
            else:
                open_scans()

        self._workspace.jobs.submit(sort_out, sorted_out, title="Opening")

    def leave(self, go_on: Callable[[], object]) -> None:
        """Go on once the work in hand is safe. If it could not be saved, ask."""

        def settled() -> None:
            if self._keeper.failing:
                text = "The latest changes could not be saved, and exist only in this window."
                ask(self._window, "Unsaved changes", text, {"Save elsewhere…": self._ask_where, "Lose them": go_on})
            else:
                go_on()

        self._keeper.when_settled(settled)

    def _loaded(self, folder: Path, then: Callable[[], object], store: Store, problems: list[str]) -> None:
        def show() -> None:
            self._keeper.show(store)
            if store.is_named:
                recent.remember([folder])
            if problems:
                self._workspace.complain(CubelensError("\n".join(problems)))
            then()

        self.leave(show)

    def _ask_which(self) -> None:
        ask_for_paths(self._window, "Open a project folder", self.open_paths, mode=QFileDialog.FileMode.Directory)

    def _ask_where(self) -> None:
        ask_for_paths(
            self._window,
            "Save project as",
            lambda paths: self._keeper.save_as(paths[0]),
            save_as="Experiment.cubelens",
            confirm=False,
        )

    def _save(self) -> None:
        if self._keeper.store.is_named:
            self._keeper.save_again()
        else:
            self._ask_where()

    def _report_failure(self, error: Exception) -> None:
        problem = CubelensError(f"{error} Your work is still here, but is not saved.")
        self._workspace.complain(problem, {"Save elsewhere…": self._ask_where, "Try again": self._keeper.save_again})

    def _offer(self, folder: Path) -> None:
        about = self._keeper.unsaved_work[folder]
        choices = {
            "Restore": partial(self.open_paths, [folder]),
            "Delete…": partial(self._confirm_deleting, folder, about),
        }
        self._workspace.tell(f"Earlier work was kept: {about}.", choices, lasting=True)

    def _confirm_deleting(self, folder: Path, about: str) -> None:
        text = f"Delete the work of {about}, for good? The scans themselves stay."
        ask(self._window, "Delete unsaved work", text, {"Delete": partial(self._keeper.delete_unsaved, folder)})

    def _list_unsaved(self) -> None:
        self.unsaved.clear()
        for folder, about in self._keeper.unsaved_work.items():
            self.unsaved.addAction(action(self.unsaved, about.replace("&", "&&"), partial(self.open_paths, [folder])))
        if self.unsaved.isEmpty():
            self.unsaved.addAction("None").setEnabled(False)
