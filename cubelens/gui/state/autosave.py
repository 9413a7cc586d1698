"""Saving the experiment after every change, and switching between projects."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.signature import Signature
from cubelens.engine.project import unsaved
from cubelens.engine.project.checksums import KNOWN_CHECKSUMS, remember_checksum
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import Project
from cubelens.gui.state import recent
from cubelens.gui.state.project_store import ProjectStore, open_store
from cubelens.gui.state.workers import Worker
from cubelens.gui.state.workspace import Workspace


class Autosaver(QObject):
    """The object that saves the workspace's experiment in the background, whenever it changes."""

    changed = Signal()
    about_to_switch = Signal()
    opened = Signal()
    """Emitted once the workspace holds the project that was switched to."""
    save_failed = Signal(object)
    unsaved_work_found = Signal(object)
    """Emitted with the folder of the latest work that was never saved as a project."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.saves = Worker(workspace, workspace.show_error, yielding=True)
        self._checksums = Worker(workspace, workspace.show_error, yielding=True)
        self._checked: set[Signature] = set()
        self.store = ProjectStore(unsaved.new_unsaved_folder(), workspace.experiment)
        self.unsaved_work: dict[Path, str] = {}
        self._requested = workspace.experiment
        self._projects_shown = 0  # so that a slow Save as can tell that another project has been opened meanwhile
        workspace.changed.connect(self._save_changes)
        workspace.changed.connect(self._take_checksums)

    @property
    def failing(self) -> bool:
        """Whether there are changes that could not be saved."""
        return self.store.failing and self.store.saved is not self._workspace.experiment

    def save(self) -> None:
        store, experiment = self.store, self._workspace.experiment
        self._requested = experiment
        ended = partial(self._save_ended, store)
        self.saves.submit(lambda _: store.save(experiment), ended, failed=ended, key=str(store.folder))

    def save_again(self) -> None:
        self.store.failing = False  # so that another failure is reported
        self.save()

    def after_saves(self, then: Callable[[], object]) -> None:
        """Call `then` once every change so far has been saved, or has failed to be."""
        self.saves.submit(lambda _: None, lambda _: self.after_saves(then) if self.saves.has_more else then())

    def save_as(self, folder: Path) -> None:
        shown, experiment = self._projects_shown, self._workspace.experiment
        new = ProjectStore(folder.absolute(), Experiment())

        def work(_: Progress) -> None:
            try:
                new.save(experiment)
            except CubelensError:
                if new.project:  # the folder was new or empty, so nothing of the user's is lost
                    new.project.discard()
                raise

        def done(_: None) -> None:
            recent.remember([new.folder])
            if shown == self._projects_shown:
                self._switch(new, saved_elsewhere=True)
                self._workspace.notify(f"The project is {new.folder}. Every change is saved there.")
                self._save_changes()
            else:
                new.close()

        self.saves.submit(work, done)

    def load(self, folder: Path, loaded: Callable[[ProjectStore, list[str]], object]) -> None:
        """Read a project in the background, then call `loaded` with its store and the notes for the user."""
        work = partial(open_store, folder)
        self._workspace.jobs.submit(work, lambda opened: loaded(*opened), title="Opening the project")

    def show(self, store: ProjectStore | None = None) -> None:
        """Switch to a loaded project, or to an empty one."""
        self._projects_shown += 1
        self.about_to_switch.emit()
        self._switch(store or ProjectStore(unsaved.new_unsaved_folder(), Experiment()))
        self._workspace.reset(self.store.saved)
        self.opened.emit()

    def find_unsaved_work(self, *, offer: bool = False) -> None:
        def found(work: dict[Path, str]) -> None:
            self.unsaved_work = work
            if offer and work:
                self.unsaved_work_found.emit(next(iter(work)))

        self.saves.submit(lambda _: unsaved.unsaved_work(), found)

    def delete_unsaved(self, folder: Path) -> None:
        self.saves.submit(lambda _: Project(folder).discard(), lambda _: self.find_unsaved_work())

    def _save_changes(self) -> None:
        if self._workspace.experiment is not self._requested:
            self.save()

    def _take_checksums(self) -> None:
        """Compute the checksums of the scans that work depends on.

        Those scans have just been read, so this seldom waits for the disk.
        """
        experiment = self._workspace.experiment
        in_runs = {result.name for run in experiment.runs for result in run.scans}
        for scan in experiment.scans:
            has_work = scan.name in in_runs or scan.regions or scan.mask.steps or scan.objects
            if scan.cube and has_work and scan.signature not in KNOWN_CHECKSUMS and scan.signature not in self._checked:
                self._checked.add(scan.signature)
                self._checksums.submit(partial(remember_checksum, scan.cube), partial(self._save_checksum, self.store))

    def _save_checksum(self, store: ProjectStore, _: None) -> None:
        if store is self.store and not (store.failing or self._checksums.has_more):
            self.save()

    def _switch(self, store: ProjectStore, *, saved_elsewhere: bool = False) -> None:
        old, self.store, self._requested = self.store, store, store.saved
        self.saves.submit(lambda _: old.close(saved_elsewhere=saved_elsewhere), lambda _: self.find_unsaved_work())
        self.changed.emit()

    def _save_ended(self, store: ProjectStore, error: Exception | None) -> None:
        is_new_failure = error is not None and not store.failing and store is self.store
        store.failing = error is not None
        self.changed.emit()
        if is_new_failure:
            self.save_failed.emit(error)
