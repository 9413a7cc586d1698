"""Opening the listed scans again: with other references, from another place, or because their files changed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.opening import open_source
from cubelens.engine.io.source import Source
from cubelens.engine.project import linking
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.scan import Scan
from cubelens.gui.state.workers import Worker
from cubelens.gui.state.workspace import Workspace


def reopen(workspace: Workspace, names: Sequence[str], change: Callable[[Source], Source]) -> None:
    """Open the named scans again with other references or options. If one is refused, none of them changes."""

    def work(scans: list[Scan], progress: Progress) -> list[Scan]:
        named = [scan for scan in scans if scan.name in names]
        return [scan.with_cube(open_source(change(scan.source), step)) for scan, step in progress.each(named)]

    def done(scans: list[Scan]) -> None:
        workspace.edit_scans("Change calibration", scans)

    _submit_reopening(workspace, workspace.jobs, work, done, title="Calibrating")


def relink_scan(workspace: Workspace, scan: Scan, place: Path) -> None:
    """Look for a scan's files at another place, and open it from there."""

    def work(scans: list[Scan], progress: Progress) -> list[Scan]:
        return linking.relink(scans, scan, place, progress)

    done = partial(_apply_and_report, workspace, partial(workspace.edit, "Relink"))
    _submit_reopening(workspace, workspace.jobs, work, done, title="Relinking")


def check_disk(workspace: Workspace, *, new_readers: bool = False) -> None:
    """Open again the scans whose files have changed, gone or come back, or whose readers have been reloaded."""
    done = partial(_apply_and_report, workspace, workspace.update_without_undo)
    work = partial(linking.reopen_changed, new_readers=new_readers)
    _submit_reopening(workspace, workspace.checks, work, done, key="readers" if new_readers else "disk")


def _submit_reopening(
    workspace: Workspace,
    worker: Worker,
    work: Callable[[list[Scan], Progress], list[Scan]],
    done: Callable[[list[Scan]], object],
    **job_options: Any,
) -> None:
    """Run `work` on the scans in the background, and call `done` with the scans that it returns.

    Only a scan's cube or problem is taken from the result, so that other edits made meanwhile are kept. A scan whose
    source was changed meanwhile is left alone.
    """

    def job(progress: Progress) -> tuple[Experiment, list[Scan]]:
        before = workspace.experiment  # as it is now, so that a change made a moment ago is built upon
        return before, work(list(before.scans), progress)

    def ended(outcome: tuple[Experiment, list[Scan]]) -> None:
        before, scans = outcome
        changed = [
            now.with_cube(scan.cube) if scan.cube else replace(now, cube=None, problem=scan.problem)
            for scan in scans
            if (now := workspace.experiment.scan(scan.name))
            and (old := before.scan(scan.name))
            and now.source is old.source
        ]
        if changed:
            done(changed)

    worker.submit(job, ended, **job_options)


def _apply_and_report(workspace: Workspace, apply: Callable[[Experiment], object], scans: list[Scan]) -> None:
    """Put the reopened scans into the experiment through `apply`, and tell the user what changed in their files."""
    notes = linking.change_notes([workspace.experiment.scan(scan.name) or scan for scan in scans], scans)
    apply(workspace.experiment.with_scans(*scans))
    if notes:
        workspace.show_error("\n".join(notes))
