"""Working through a list of scans, or through whatever a camera writes into a folder."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.matching import Capture
from cubelens.engine.batch.records import Holdup, Outcome
from cubelens.engine.batch.task import Task, process, setback
from cubelens.engine.core.errors import CubelensError, FileInUse
from cubelens.engine.core.progress import Progress
from cubelens.engine.io.formats.stored import IncompleteFile, NoScan
from cubelens.engine.io.naming import natural_order
from cubelens.engine.io.reference_names import role_name
from cubelens.engine.io.source import Source

Runner = Callable[[BatchFolder, Sequence[Task], Progress], Iterable[Outcome | Holdup]]
Listener = Callable[[Outcome | Holdup], object]

SETTLE_SECONDS = 2.0
POLL_SECONDS = 0.5
TABLE_IN_USE = "{} is open in another program, so it is behind. Once it is closed, a watch or the next run updates it."


def run_here(batch: BatchFolder, tasks: Sequence[Task], progress: Progress) -> Iterator[Outcome]:
    """Process the tasks one after another in this process."""
    for task, step in progress.each(tasks):
        yield process(batch.model, task, step)


def run_batch(
    batch: BatchFolder, places: Sequence[Source], runner: Runner, listener: Listener, progress: Progress
) -> list[Outcome]:
    """Process the scans in `places` that have no current result, and return the outcomes of all of them."""
    captures, left = batch.captures(places), []
    with _reporting(batch, listener) as reporter:
        batch.enter(captures, progress.part(0, 0.01, "Looking for earlier results"))
        captures.sort(key=lambda capture: natural_order(capture.task.name))
        for capture, _ in progress.part(0.01, 0.02, "Looking for earlier results").each(captures):
            if capture.error:
                reporter.report(setback(capture.task, capture.error))
            elif outcome := batch.finished(capture.task):
                reporter.report(outcome)
            else:
                reporter.report(Outcome(capture.task.name, "waiting"))
                left.append(capture.task)
        for event in runner(batch, left, progress.part(0.02, 1)):
            reporter.report(event)
    return list(reporter.outcomes.values())


def watch(batch: BatchFolder, places: Sequence[Source], runner: Runner, listener: Listener, progress: Progress) -> None:
    """Process captures as they arrive, until cancelled. Folders are polled, as network shares announce no changes."""
    for place in places:
        if not place.path.is_dir():
            raise CubelensError(f"{place.path} is not a folder, so it cannot be watched.")
    with _reporting(batch, listener) as reporter:
        watcher = _Watcher(batch, reporter)
        while True:
            started = time.monotonic()
            ready = watcher.poll(places, progress.part(0, 0, "Watching"))
            pause = max(POLL_SECONDS, time.monotonic() - started)
            for event in runner(batch, ready, progress) if ready else ():
                reporter.report(event)
            with suppress(CubelensError):  # a share that has gone may come back
                reporter.update_tables()
            while time.monotonic() < started + 2 * pause:
                progress.part(0, 0, "Watching").report(0)
                time.sleep(0.05)


class _Reporter:
    """Passes each changed outcome or holdup on to the folder of results and to the listener."""

    def __init__(self, batch: BatchFolder, listener: Listener) -> None:
        self._batch, self._listener = batch, listener
        self.outcomes: dict[str, Outcome] = {}
        self._holdups: dict[str, str] = {}
        self._is_behind = True

    def report(self, event: Outcome | Holdup) -> None:
        if isinstance(event, Holdup):
            if self._holdups.get(event.name, "") != event.remark:
                self._holdups[event.name] = event.remark
                if event.remark:  # scripts and the command show the log's warnings
                    logging.getLogger(__name__).warning(event.remark)
                self._listener(event)
            return
        old = self.outcomes.get(event.name)
        if not old or (old.status, old.remark, old.state) != (event.status, event.remark, event.state):
            self._batch.note(event)
            self.show(event)

    def show(self, outcome: Outcome) -> None:
        """Pass on an outcome that the folder holds already."""
        self.outcomes[outcome.name], self._is_behind = outcome, True
        self._listener(outcome)

    def update_tables(self) -> None:
        if self._is_behind:
            held = self._batch.write_tables()
            self._is_behind = bool(held)
            self.report(Holdup("tables", " ".join(map(TABLE_IN_USE.format, held))))


@contextmanager
def _reporting(batch: BatchFolder, listener: Listener) -> Iterator[_Reporter]:
    """Lock the folder of results. However the batch ends, the tables then cover all that is done."""
    reporter = _Reporter(batch, listener)
    with batch.held():
        try:
            yield reporter
        finally:
            reporter.update_tables()


class _Watcher:
    """Tracks the captures in the watched folders, to tell when each is complete and has stopped changing."""

    def __init__(self, batch: BatchFolder, reporter: _Reporter) -> None:
        self._batch, self._reporter = batch, reporter
        self._seen: dict[Path, tuple[object, float]] = {}  # each capture's state, and since when
        self._tried: dict[Path, str] = {}  # the name under which it was tried in that state
        self._names: set[str] = set()

    def poll(self, places: Sequence[Source], progress: Progress) -> list[Task]:
        """Return the tasks of the captures that are complete and not yet done."""
        try:
            captures = []
            with suppress(NoScan):
                captures = self._batch.captures(places)
            now = time.monotonic()  # one time for all, so that two captures that swapped names are ready together
            delays = {capture: self._reason_to_wait(capture, now) for capture, _ in progress.each(captures)}
        except CubelensError as error:  # a share that has gone may come back
            self._reporter.report(Holdup("folder", str(error)))
            return []
        for capture, delay in delays.items():
            capture.is_ready = not delay and capture.main not in self._tried
        try:
            dropped = self._batch.enter(captures, progress)
        except FileInUse as error:
            self._reporter.report(Holdup("folder", str(error)))
            return []
        self._reporter.report(Holdup("folder"))
        names, mains = {capture.task.name for capture in captures}, {capture.main for capture in captures}
        for name in sorted((dropped & self._reporter.outcomes.keys()) | (self._names - names)):
            self._reporter.show(self._batch.outcome(name))
        for main in self._seen.keys() - mains:
            self._forget(main)
        self._names = names
        return [capture.task for capture, delay in delays.items() if self._is_due(capture, delay)]

    def _reason_to_wait(self, capture: Capture, now: float) -> str:
        task, main = capture.task, capture.main
        try:
            state, missing = (task.state(), capture.stamps), self._missing_reference(task)
        except CubelensError as error:
            self._forget(main)
            # Without the sizes, which would make every poll report a change.
            return "It is incomplete." if isinstance(error, IncompleteFile) else task.without_folders(str(error))
        if main not in self._seen or self._seen[main][0] != state:
            self._seen[main] = state, now
            self._tried.pop(main, None)
        elif main in self._tried and self._reporter.outcomes[self._tried[main]].status == "waiting":
            del self._tried[main]  # one of its files was held, and may be free now
        if missing:
            return f"Its {missing} is missing."
        return "It may still be changing." if now < self._seen[main][1] + SETTLE_SECONDS else ""

    def _is_due(self, capture: Capture, delay: str) -> bool:
        """Tell whether a capture should be processed now. If not, report why it waits or how it ended."""
        task = capture.task
        if capture.main in self._tried:
            if self._tried[capture.main] != task.name:  # it has been renamed, and is taken up at the next poll
                del self._tried[capture.main]
            return False
        outcome = self._batch.finished(task)
        if delay and not outcome:
            self._reporter.report(Outcome(task.name, "waiting", delay))
            return False
        if outcome := outcome or (setback(task, capture.error) if capture.error else None):
            self._reporter.report(outcome)
        if not delay:
            self._tried[capture.main] = task.name
        return capture.is_readable and not outcome

    def _forget(self, main: Path) -> None:
        self._seen.pop(main, None)
        self._tried.pop(main, None)

    def _missing_reference(self, task: Task) -> str:
        """Name a reference that the model's own scans had and this capture lacks, or return an empty string."""
        example, found = self._batch.model.batch_template.example, task.references()
        lacking = (role for role in ("white", "dark") if getattr(example, role, None) and role not in found)
        return next(map(role_name, lacking), "")
