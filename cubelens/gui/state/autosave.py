"""Saving the experiment after every change, and switching between projects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.signature import Signature
from cubelens.engine.project import unsaved
from cubelens.engine.project.checksums import KNOWN_CHECKSUMS, remember_checksum
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import Project, ProjectInUse, read_index, read_project
from cubelens.engine.project.linking import change_notes, reopen_scans
from cubelens.gui.state import recent
from cubelens.gui.state.workers import Worker
from cubelens.gui.state.workspace import Workspace
from cubelens.plugins.registry import make_plugin


@dataclass(eq=False)
class ProjectStore:
    """The folder that one experiment is saved to, and the state of its saving.

    Each save is bound to its store, so a late save cannot land in another project.
    """

    folder: Path
    saved: Experiment
    project: Project | None = None
    worth_keeping: bool = False
    """Whether there is work to keep. It is false for as long as scans have only been opened and looked at."""
    failing: bool = False

    @property
    def is_named(self) -> bool:
        """Whether the user has chosen the folder, as opposed to its being one for unsaved work."""
        return self.folder.parent != unsaved.unsaved_root()

    def save(self, experiment: Experiment) -> None:
        self.project = self.project or Project.create(self.folder)
        self.project.save(experiment)
        recalibrated = any(
            (old := self.saved.scan(scan.name)) and old.source != scan.source for scan in experiment.scans
        )
        self.worth_keeping |= experiment.has_work or recalibrated
        self.saved = experiment

    def close(self, *, saved_elsewhere: bool = False) -> None:
        """Close the project, and delete it if it is unnamed and holds nothing that would be lost."""
        if self.project is None:
            return
        if not self.is_named and self.project.is_whole and (saved_elsewhere or not self.worth_keeping):
            self.project.discard()
        else:
            self.project.close()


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
        self._projects_shown = 0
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
        self._workspace.jobs.submit(partial(_open, folder), lambda opened: loaded(*opened), title="Opening the project")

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


def _open(folder: Path, progress: Progress) -> tuple[ProjectStore, list[str]]:
    """Open a project and its scans. A project that is locked or read-only is opened as an unsaved copy."""
    read_index(folder)  # a project that is refused does not even get a lock file
    project, notes = None, []
    try:
        project = Project(folder)
    except CubelensError as error:
        why = str(error) if isinstance(error, ProjectInUse) else f"{folder.name} is read-only."
        notes.append(f"{why} This window has a copy; use File > Save project as to give your changes a place.")
    try:
        reading = progress.part(0, 0.3)
        contents = project.read(make_plugin, reading) if project else read_project(folder, make_plugin, reading)
        before = contents.experiment.scans
        after = reopen_scans(before, progress.part(0.3, 1))
    except BaseException:
        if project:
            project.close()
        raise
    place, experiment = folder if project else unsaved.new_unsaved_folder(), contents.experiment.with_scans(*after)
    notes += [*contents.problems, *experiment.lacks, *change_notes(before, after)]
    return ProjectStore(place, experiment, project, worth_keeping=True), notes
