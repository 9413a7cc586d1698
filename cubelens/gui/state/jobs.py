"""The queue of the user's jobs, whose progress and Cancel button are in the status bar."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.mask import Mask
from cubelens.engine.model.run import Run
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.scan import Scan, rebuild_masks
from cubelens.gui.state.workers import Worker

if TYPE_CHECKING:
    from cubelens.gui.state.workspace import Workspace

Result = TypeVar("Result")


class Jobs(Worker):
    """The worker for what the user asks for. Each job starts from the experiment that the earlier ones have left."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, workspace.show_error, yielding=True)
        self._workspace = workspace

    def on_scans(self, work: Callable[[list[Scan], Progress], Result]) -> Callable[[Progress], Result]:
        """Make a job of `work` on the scans that are active now, which gets them as the earlier jobs have left them."""
        names = [scan.name for scan in self._workspace.active_scans]

        def job(progress: Progress) -> Result:
            if scans := self._workspace.scans_named(names):
                return work(scans, progress)
            raise CubelensError("The scans were removed before their turn came.")

        return job

    def on_masked(self, work: Callable[[list[Scan], Progress], Result]) -> Callable[[Progress], Result]:
        """Queue `renew_masks`, and then make a job as `on_scans` does."""
        self.renew_masks()
        return self.on_scans(work)

    def renew_masks(self) -> None:
        """Queue a job that gives a new scan the others' mask, and masks a replaced one again by its rules."""
        workspace = self._workspace

        def done(masks: dict[str, Mask]) -> None:
            if masks:
                renewed = (replace(scan, mask=masks[scan.name]) for scan in workspace.scans_named(masks))
                workspace.edit_scans("Mask", renewed)

        if self.busy or any(scan.mask.steps for scan in workspace.active_scans):
            self.submit(self.on_scans(rebuild_masks), done, title="Masking")

    def start_run(
        self,
        title: str,
        work: Callable[[Progress], Run],
        then: Callable[[Run], None] | None = None,
        *,
        before: Callable[[Experiment], Experiment] = lambda experiment: experiment,
    ) -> None:
        """Make a run in the background, and add it to the experiment, which `before` may change in the same edit."""
        workspace = self._workspace

        def done(run: Run) -> None:
            workspace.previews.clear()
            scan = workspace.view.scan_for(run, workspace.experiment)
            workspace.edit(title, before(workspace.experiment).with_run(run), run=run.id, scan=scan)
            workspace.run_finished.emit(run)
            if then:
                then(run)

        self.submit(work, done, title=title)
