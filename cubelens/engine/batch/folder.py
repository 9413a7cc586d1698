"""A batch's folder of results. It is held by one batch at a time, and never mixes the results of two models."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cubelens.engine.batch import format_1
from cubelens.engine.batch.matching import Capture, Matching
from cubelens.engine.batch.places import Places
from cubelens.engine.batch.records import (
    INDEX,
    RECORDS,
    Index,
    Outcome,
    Record,
    latest_record,
    record_file,
    setback_file,
)
from cubelens.engine.batch.tables import table_writers
from cubelens.engine.batch.task import Task
from cubelens.engine.core.digests import short_digest
from cubelens.engine.core.errors import CubelensError, FileInUse, file_errors
from cubelens.engine.core.files import (
    FilesExist,
    Writer,
    from_relative,
    refuse_existing,
    replace_files,
    scratch_folder,
    sweep_scratch,
)
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.opening import scans_in
from cubelens.engine.export.results import KINDS, chosen_kinds, scan_files
from cubelens.engine.export.tables import write_csv
from cubelens.engine.io.naming import natural_order
from cubelens.engine.io.source import Source
from cubelens.engine.lab.design import Design
from cubelens.engine.model.model import Model
from cubelens.engine.model.tables import prototypes_table
from cubelens.engine.project.format_version import FORMAT_VERSION
from cubelens.engine.project.model_file import no_plugins, read_model_file, write_model_file
from cubelens.engine.project.scan_locations import common_folder

MODEL, PROTOTYPES = "model.h5", "prototypes.csv"


class BatchFolder:
    """The folder into which a batch writes one model's results, with its index and records.

    `chosen` names the reading options that the user gave, which outrank the model's even at their default. The
    sheets of the `design` are joined to the table of objects.
    """

    def __init__(
        self,
        folder: Path,
        model: Model,
        kinds: Collection[str],
        *,
        overwrite: bool,
        chosen: Collection[str] = (),
        design: Design | None = None,
    ) -> None:
        chosen_kinds(kinds)  # a misspelt kind is refused before another model's results are removed
        self.folder, self.model, self._design = folder, model, design or Design()
        self._kinds, self._overwrite, self._chosen = tuple(kinds), overwrite, chosen
        of_objects = ["objects.csv"] if model.batch_template.objects else []
        self._table_files = ["scans.csv", *(["clusters.csv"] if model.has_labels else []), *of_objects]
        self._shared_files = [MODEL, *([PROTOTYPES] if model.has_labels else []), *self._table_files]
        self._index = Index("")
        self._results: dict[str, Record] = {}  # without their tables
        self._setbacks: set[str] = set()

    @contextmanager
    def held(self) -> Iterator[BatchFolder]:
        """Lock the folder, and start it afresh or take up the results that it holds."""
        from filelock import FileLock, Timeout

        sweep = partial(sweep_scratch, self.folder, self.folder / RECORDS)
        with ExitStack() as stack:
            with file_errors("write to", self.folder):
                if not ((self.folder / INDEX).exists() or self._overwrite):
                    refuse_existing(self.folder, self._shared_files)
                (self.folder / RECORDS).mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(FileLock(self.folder / RECORDS / "lock", timeout=0))
                except Timeout:
                    raise CubelensError(f"Another batch is writing to {self.folder}.") from None
                sweep()
                self._start_or_resume()
            stack.callback(sweep)
            yield self

    def captures(self, places: Sequence[Source]) -> list[Capture]:
        """Find the scans in some files and folders. Nothing is written, and they have no names yet."""
        places = [place.moved(partial(from_relative, Path.cwd())) for place in places]
        sources, ways = scans_in(places), Places(self.folder)
        given = {place.path if place.path.is_dir() else place.path.parent for place in places}
        common = common_folder(list(given))
        captures = []
        for source in sorted(sources, key=lambda source: natural_order(str(source.path))):
            root = common or next((up for up in (source.path, *source.path.parents) if up in given), source.path.parent)
            completed = self.model.completed(source, self._chosen)
            captures.append(Capture.of(Task("", completed, self.folder, self._kinds, root), ways))
        return captures

    def enter(self, captures: Sequence[Capture], progress: Progress) -> set[str]:
        """Name each capture's task. Return the names that renamed captures have left, whose files are removed."""
        places = Places(self.folder)
        scans, dropped = Matching(self._index.scans, self._results, places, self.model).match(captures, progress)
        names, seen = {capture.task.name for capture in captures}, {capture.place for capture in captures}
        stale = {file for name in dropped for file in scan_files(name, KINDS, self.model)} & self._index.files
        claimed = {file for name in names for file in scan_files(name, self._kinds, self.model)}
        if not self._overwrite:
            refuse_existing(self.folder, sorted(claimed - self._index.files))
        # A result stands again once the capture that could not be done anew has gone.
        restored = {
            name
            for name in (self._setbacks & self._results.keys()) - names - dropped
            if scans[name].place in seen or not places.find(scans[name].place)
        }
        index = replace(self._index, scans=scans, files=(self._index.files - stale) | claimed)
        if index != self._index or dropped or restored:
            removed = [*stale, *map(record_file, dropped), *map(setback_file, dropped | restored)]
            replace_files(self.folder, {INDEX: index.write}, removed=removed)
        self._index, self._setbacks = index, self._setbacks - dropped - restored
        self._results = {name: record for name, record in self._results.items() if name not in dropped}
        return dropped

    def finished(self, task: Task) -> Outcome | None:
        """Return what an earlier run found, if that still holds."""
        record = self._results.get(task.name)
        with suppress(CubelensError):
            if record and all((self.folder / name).exists() for name in record.outcome.files):
                return record.outcome if record.outcome.state == task.state() else None
        return None

    def outcome(self, name: str) -> Outcome:
        """Return what the table of scans says under a name."""
        return latest_record(self.folder, name).outcome if name in self._index.scans else Outcome(name, "withdrawn")

    def note(self, outcome: Outcome) -> None:
        """Keep a scan's outcome. One that is done has written its own record."""
        name = outcome.name
        if outcome.status == "done":
            self._read_result(name)
            with file_errors("write to", self.folder):
                (self.folder / setback_file(name)).unlink(missing_ok=True)
            self._setbacks.discard(name)
            return
        # Without a remark, a scan waits for its turn, which shows that any result is outdated. With one, its files are
        # held or changing, and the result stands until they can be read.
        is_news = not outcome.remark if name in self._results else outcome.remark
        if is_news or outcome.status == "failed" or name in self._setbacks:
            replace_files(self.folder, {setback_file(name): Record(outcome).write})
            self._setbacks.add(name)

    def write_tables(self) -> list[str]:
        """Bring the tables up to date, and return the names of those that are held by another program."""
        hidden = self.model.batch_template.traits.hidden
        writers, behind = table_writers(self.folder, self._index.scans, self._design, hidden), []
        for name in self._table_files:
            try:
                if name in writers:
                    replace_files(self.folder, {name: writers[name]})
                else:
                    with file_errors("remove", self.folder / name):
                        (self.folder / name).unlink(missing_ok=True)
            except FileInUse:
                behind.append(name)
        return behind

    def _start_or_resume(self) -> None:
        content, removed = self._serialise(self.model), list[str]()
        earlier, writers = self._read_index()
        if not (earlier and self._is_of_this_model(earlier, content)):
            if (self.folder / INDEX).exists() and not self._overwrite:
                count = len(earlier.scans) if earlier else 0
                raise FilesExist(self.folder, [f"another model's results for {counted(count, 'scan')}"])
            # All of them go, so that two models' results never mix.
            records = (path for kind in ("json", "setback") for path in (self.folder / RECORDS).glob(f"*.{kind}"))
            own = {Path(name).name for name in (*(earlier.files if earlier else ()), *self._shared_files)}
            removed = [*sorted(own), *(f"{RECORDS}/{path.name}" for path in records)]
            earlier, writers = Index(""), {}
        self._index = Index(short_digest(content), earlier.scans, earlier.files | set(self._shared_files))
        # A file that is right already is left alone, since it may be open in a spreadsheet.
        is_current = not removed and self._stored_model() == content
        if not is_current:
            writers[MODEL] = lambda path: path.write_bytes(content)
        if self.model.has_labels and not (is_current and (self.folder / PROTOTYPES).exists()):
            writers[PROTOTYPES] = lambda path: write_csv(path, prototypes_table(self.model))
        replace_files(self.folder, writers | {INDEX: self._index.write}, removed=removed)
        self._results = {}
        self._setbacks = {name for name in self._index.scans if (self.folder / setback_file(name)).exists()}
        for name in self._index.scans:
            self._read_result(name)

    def _read_result(self, name: str) -> None:
        if (record := Record.read(self.folder / record_file(name))) and record.outcome.status == "done":
            self._results[name] = replace(record, tables={})

    def _read_index(self) -> tuple[Index | None, dict[str, Writer]]:
        """Return the index if it can be read, and writers for the records that its format needs rewritten."""
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads((self.folder / INDEX).read_bytes())
            if "names" in stored:
                return format_1.upgrade_index(self.folder, stored)
            index = Index.from_json(stored)
            return index if stored["format_version"] <= FORMAT_VERSION else replace(index, model=""), {}
        return None, {}

    def _is_of_this_model(self, index: Index, content: bytes) -> bool:
        """Tell whether the index is of the model stored as `content`, which an older release wrote in other bytes."""
        with suppress(CubelensError):
            return index.model == short_digest(content) or (
                index.model == short_digest(self._stored_model())
                and self._serialise(read_model_file(self.folder / MODEL, no_plugins), with_probes=False)
                == self._serialise(self.model, with_probes=False)
            )
        return False

    def _stored_model(self) -> bytes:
        return path.read_bytes() if (path := self.folder / MODEL).exists() else b""

    def _serialise(self, model: Model, *, with_probes: bool = True) -> bytes:
        with scratch_folder(self.folder) as scratch:
            write_model_file(model, scratch / MODEL, with_probes=with_probes)
            return (scratch / MODEL).read_bytes()
