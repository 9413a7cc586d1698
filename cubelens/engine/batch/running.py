"""Working through a list of scans, or through whatever a camera writes into a folder."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress

from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.task import Outcome, Task, process
from cubelens.engine.errors import CubelensError
from cubelens.engine.io.formats.stored import IncompleteFile, NoScan
from cubelens.engine.io.opening import scans_in
from cubelens.engine.io.reference_names import role_name
from cubelens.engine.io.source import Source
from cubelens.engine.progress import Progress

Runner = Callable[[BatchFolder, Sequence[Task], Progress], Iterable[Outcome]]
Listener = Callable[[Outcome], object]

SETTLE_SECONDS = 2.0
POLL_SECONDS = 0.5


def run_here(batch: BatchFolder, tasks: Sequence[Task], progress: Progress) -> Iterator[Outcome]:
    for task, step in progress.each(tasks):
        yield process(batch.model, task, step)


def run_batch(
    batch: BatchFolder, places: Sequence[Source], runner: Runner, tell: Listener, progress: Progress
) -> list[Outcome]:
    sources, outcomes, left = scans_in(places), {}, []
    with batch.held():
        for task, _ in progress.part(0, 0.02, "Looking for earlier results").each(batch.tasks(sources)):
            outcomes[task.name] = batch.finished(task) or Outcome(task.name, "waiting")
            if outcomes[task.name].status == "waiting":
                left.append(task)
            batch.note(outcomes[task.name])
            tell(outcomes[task.name])
        for outcome in runner(batch, left, progress.part(0.02, 1)):
            outcomes[outcome.name] = outcome
            batch.note(outcome)
            tell(outcome)
    return list(outcomes.values())


def watch(batch: BatchFolder, places: Sequence[Source], runner: Runner, tell: Listener, progress: Progress) -> None:
    """Until it is cancelled. Folders are polled, since network shares do not announce changes."""
    for place in places:
        if not place.path.is_dir():
            raise CubelensError(f"{place.path} is not a folder, so it cannot be watched.")
    watcher = _Watcher(batch, tell)
    with batch.held():
        while True:
            started = time.monotonic()
            ready = watcher.look(places, progress.part(0, 0, "Watching"))
            pause = max(POLL_SECONDS, time.monotonic() - started)
            for outcome in runner(batch, ready, progress) if ready else ():
                watcher.report(outcome)
            watcher.write_tables()
            while time.monotonic() < started + 2 * pause:
                progress.part(0, 0, "Watching").report(0)
                time.sleep(0.05)


class _Watcher:
    def __init__(self, batch: BatchFolder, tell: Listener) -> None:
        self._batch, self._tell = batch, tell
        self._seen: dict[str, tuple[str, float]] = {}  # each scan's state, and since when
        self._tried: dict[str, str] = {}
        self._told: dict[str, tuple[str, ...]] = {}
        self._is_changed = False

    def look(self, places: Sequence[Source], progress: Progress) -> list[Task]:
        """Those that are complete and not yet done."""
        try:
            sources = scans_in(places)
        except NoScan:
            sources = []
        except CubelensError as error:  # a share that has gone may come back
            self.report(Outcome("The folder", "waiting", str(error)), is_scan=False)
            return []
        if "The folder" in self._told:
            self.report(Outcome("The folder", "done", "It is back."), is_scan=False)
        return [task for task, _ in progress.each(self._batch.tasks(sources)) if self._is_due(task)]

    def report(self, outcome: Outcome, *, is_scan: bool = True) -> None:
        if self._told.get(outcome.name) != (news := (outcome.status, outcome.remark, outcome.state)):
            self._told[outcome.name], self._is_changed = news, True
            if is_scan:
                self._batch.note(outcome)
            self._tell(outcome)

    def write_tables(self) -> None:
        with suppress(CubelensError):  # a table may be open in a spreadsheet; it is tried again
            if self._is_changed:
                self._batch.write_tables()
            self._is_changed = False

    def _is_due(self, task: Task) -> bool:
        try:
            state, missing = task.state(), self._missing_reference(task)
        except CubelensError as error:
            self._seen.pop(task.name, None)
            self._tried.pop(task.name, None)
            # Without the sizes, which would make every look news.
            remark = "It is incomplete." if isinstance(error, IncompleteFile) else str(error)
            self.report(Outcome(task.name, "waiting", remark))
            return False
        if self._tried.get(task.name) == state:
            return False
        if outcome := self._batch.finished(task):
            self._tried[task.name] = state
            self.report(outcome)
            return False
        if self._seen.get(task.name, ("",))[0] != state:
            self._seen[task.name] = state, time.monotonic()
        if missing or time.monotonic() < self._seen[task.name][1] + SETTLE_SECONDS:
            self.report(
                Outcome(task.name, "waiting", f"Its {missing} is missing." if missing else "It may still be changing.")
            )
            return False
        self._tried[task.name] = state
        return True

    def _missing_reference(self, task: Task) -> str:
        """A capture needs those that the model's own scans had."""
        example, found = self._batch.model.routine.example, task.references()
        lacking = (role for role in ("white", "dark") if getattr(example, role, None) and role not in found)
        return next(map(role_name, lacking), "")
