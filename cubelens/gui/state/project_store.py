"""The folder that the experiment in the window was opened from and is saved to."""

from dataclasses import dataclass
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.project import unsaved
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import Project, ProjectInUse, read_index, read_project
from cubelens.engine.project.linking import change_notes, reopen_scans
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


def open_store(folder: Path, progress: Progress) -> tuple[ProjectStore, list[str]]:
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
