"""Removing the background, which more than one page offers."""

from collections.abc import Callable
from dataclasses import replace

from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.selection.background import WithoutBackground, background_steps
from cubelens.engine.selection.scan import Scan
from cubelens.gui.state.workspace import Workspace


def remove_background(workspace: Workspace, rule: WithoutBackground, then: Callable[[], object] = lambda: None) -> None:
    def work(scans: list[Scan], progress: Progress) -> dict[str, Step]:
        return background_steps([replace(scan, mask=Mask()).masked_cube() for scan in scans], rule, progress)

    def done(steps: dict[str, Step]) -> None:
        workspace.narrow_masks(steps)
        then()

    workspace.jobs.submit(workspace.jobs.on_masked(work), done, title="Masking")
