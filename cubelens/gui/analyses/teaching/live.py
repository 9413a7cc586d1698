"""Teaching that follows the brush: a quick fit shows at once, and the full search replaces it when it is done."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject

from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.analyses.teaching.analysis import teacher_for
from cubelens.engine.analyses.teaching.fitting import Teacher
from cubelens.engine.analyses.teaching.label_sources import TrainingLabels, from_regions
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.scan import Scan, masked_cubes
from cubelens.gui.state.memo import Memo
from cubelens.gui.state.workspace import Workspace
from cubelens.plugins.registry import make_measure

SEARCH = "live teaching"


def painted_labels(scans: Sequence[Scan], cubes: Sequence[Cube]) -> TrainingLabels:
    return from_regions([(cube, scan.checked_regions) for scan, cube in zip(scans, cubes, strict=True)])


@dataclass(frozen=True, eq=False)
class TeachingRequest:
    """All that a taught model depends on."""

    scans: Sequence[Scan]
    preparation: PreparationSettings
    settings: TeachSettings
    candidates: Sequence[Measure]

    @property
    def setting(self) -> object:
        """A key that changes with anything but the strokes."""
        pixels = [(scan.name, scan.cube, scan.mask, scan.objects) for scan in self.scans]
        return pixels, self.preparation, self.settings, self.candidates

    @property
    def strokes(self) -> object:
        return [scan.regions for scan in self.scans]

    @property
    def classes(self) -> int:
        return len({region.name for scan in self.scans for region in scan.regions})


class LiveTeaching(QObject):
    """Teaching that keeps one run, the draft, up to date. Each try replaces the draft, until Run or a use keeps it."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._teacher = workspace, Memo[Teacher]()
        self._drafts: set[str] = set()  # undoing a stroke brings back an earlier one
        self._chosen, self._waiting = "", False
        self._request: TeachingRequest | None = None
        workspace.previews.changed.connect(self._search_once_shown)

    def follow(self, request: TeachingRequest) -> None:
        """Show what the request teaches, in place of all work on an earlier one."""
        self._workspace.jobs.cancel(SEARCH)
        self._request, self._waiting, chosen = request, request.classes > 1, self._chosen

        def sketch(progress: Progress) -> TaughtModel | None:
            teacher = self._teacher_for(request, progress)  # which is thus ready when a second class is painted
            if request.classes < 2:
                return None
            return teacher.sketch(painted_labels(request.scans, teacher.cubes), chosen, progress)

        if request.classes:
            self._workspace.previews.fit(sketch)
        else:
            self._workspace.previews.clear()

    def stop(self) -> None:
        """Take down the preview. A search that is due still gives its run."""
        if self._request:
            self._search()
            self._request = None
            self._workspace.previews.clear()
            self._teacher.clear()

    def cancel(self) -> None:
        self._waiting = False
        self._workspace.jobs.cancel(SEARCH)
        self._workspace.previews.pause()

    def without_drafts(self, experiment: Experiment) -> Experiment:
        """Remove the drafts, except those that the user has named, or made a mask or a trait from."""
        used = {step.source for scan in experiment.scans for step in scan.mask.steps} | experiment.traits.needed_runs
        kept = (run for run in experiment.runs if run.id not in self._drafts or run.id in used or run.name)
        return replace(experiment, runs=tuple(kept))

    def _teacher_for(self, request: TeachingRequest, progress: Progress) -> Teacher:
        def make() -> Teacher:
            inputs = Inputs(masked_cubes(request.scans), request.preparation, make_measure)
            return teacher_for(inputs, request.candidates, request.settings, progress)

        return self._teacher.get(request.setting, make)

    def _search_once_shown(self) -> None:
        if self._workspace.previews.is_settled and self._workspace.previews.current:
            self._search()

    def _search(self) -> None:
        workspace, request = self._workspace, self._request
        if not (self._waiting and request):
            return
        self._waiting = False

        def search(progress: Progress) -> Run:
            teacher = self._teacher_for(request, progress.part(0, 0))
            model = teacher.teach(painted_labels(request.scans, teacher.cubes), progress.part(0, 0.5))
            return model.apply(teacher.cubes, progress=progress.part(0.5, 1))

        def done(run: Run) -> None:
            assert isinstance(run.model, TaughtModel)
            experiment, self._chosen = self.without_drafts(workspace.experiment), run.model.chosen
            self._drafts.add(run.id)
            workspace.update_without_undo(experiment.with_run(run), run=run.id)
            if self._request is request:
                workspace.previews.show(run.model)

        def failed(error: Exception) -> None:
            if not isinstance(error, CubelensError):  # the page says what the strokes lack
                workspace.show_error(error)

        workspace.jobs.submit(search, done, failed=failed, title="Teach", key=SEARCH)
