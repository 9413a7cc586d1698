"""A batch's folder of results: which model it is of, what each scan is called there, and the tables over all."""

from __future__ import annotations

import hashlib
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from cubelens.engine.batch.task import RECORDS, Outcome, Task, read_record
from cubelens.engine.errors import CubelensError, file_errors
from cubelens.engine.export.results import scan_files
from cubelens.engine.export.tables import prototypes_table, write_csv
from cubelens.engine.files import (
    SCRATCH_PREFIX,
    FilesExist,
    file_name,
    refuse_existing,
    scratch_folder,
    write_file,
    write_files,
)
from cubelens.engine.io.formats import main_file, scan_name
from cubelens.engine.io.source import Source
from cubelens.engine.model import Model
from cubelens.engine.project.hdf5 import FORMAT_VERSION
from cubelens.engine.project.model_file import write_model_file
from cubelens.engine.wording import unused_name

INDEX, MODEL = "index", "model.h5"
SHARED = (MODEL, "prototypes.csv", "scans.csv", "clusters.csv", "objects.csv")


class BatchFolder:
    def __init__(self, folder: Path, model: Model, kinds: Iterable[str], *, overwrite: bool) -> None:
        self.folder, self.model, self._kinds, self._overwrite = folder, model, tuple(kinds), overwrite
        self._index = folder / RECORDS / INDEX
        self._names: dict[str, str] = {}
        self._unfinished: dict[str, Outcome] = {}
        self._digest = ""

    @contextmanager
    def held(self) -> Iterator[BatchFolder]:
        """For one batch at a time. However that ends, the tables then cover all that is done."""
        from filelock import FileLock, Timeout

        with ExitStack() as stack:
            with file_errors("write to", self.folder):
                if not (self._index.exists() or self._overwrite):
                    refuse_existing(self.folder, SHARED)
                self._index.parent.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(FileLock(self._index.with_name("lock"), timeout=0))
                except Timeout:
                    raise CubelensError(f"Another batch is writing to {self.folder}.") from None
                self._sweep()
                self._begin()
            stack.callback(self._sweep)
            stack.callback(self.write_tables)
            yield self

    def tasks(self, sources: Sequence[Source]) -> list[Task]:
        """A scan keeps its name for good, whichever others come later."""
        mains = [main_file(source.path) if source.path.exists() else source.path for source in sources]
        places = [self._place(main) for main in mains]
        new = {place: main for place, main in zip(places, mains, strict=True) if place not in self._names}
        wanted = Counter(name.casefold() for name in (*self._names.values(), *map(scan_name, new.values())))
        for place, main in new.items():
            name = scan_name(main)
            if wanted[name.casefold()] > 1:  # cameras reuse names such as raw_0
                above = (up.name for up in main.absolute().parents if up.name.lower() not in ("capture", name.lower()))
                name = f"{next(above, '')}_{name}"
            name = unused_name(file_name(name), self._names.values())
            if not self._overwrite:
                refuse_existing(self.folder, scan_files(name, self._kinds, self.model))
            self._names[place] = name
        if new:
            self._write_index()
        completed = map(self.model.routine.completed, sources)
        return [
            Task(self._names[place], source, self.folder, self._kinds)
            for place, source in zip(places, completed, strict=True)
        ]

    def finished(self, task: Task) -> Outcome | None:
        """What an earlier run found, if that still holds."""
        try:
            record = read_record(task.record)
            return record[0] if record and record[0].state == task.state() else None
        except CubelensError:
            return None

    def note(self, outcome: Outcome) -> None:
        self._unfinished[outcome.name] = outcome
        if outcome.status == "done":
            del self._unfinished[outcome.name]

    def write_tables(self) -> None:
        """A row at a time, from the records, so that memory does not grow with the batch."""
        titles: dict[str, dict[str, None]] = {"scans": {}}
        for name, rows in self._tables():
            titles.setdefault(name, {}).update(dict.fromkeys(rows[0]))

        def table(wanted: str) -> Iterator[Sequence[object]]:
            yield list(titles[wanted])
            for own_titles, *rows in (rows for name, rows in self._tables() if name == wanted):
                places = [own_titles.index(title) if title in own_titles else None for title in titles[wanted]]
                yield from ([("" if place is None else row[place]) for place in places] for row in rows)

        write_files(
            self.folder, {f"{name}.csv": partial(write_csv, rows=table(name)) for name in titles}, overwrite=True
        )

    def _tables(self) -> Iterator[tuple[str, list[list]]]:
        for place, name in sorted(self._names.items(), key=lambda item: item[1].casefold()):
            record = None if name in self._unfinished else read_record(self._index.with_name(f"{name}.json"))
            outcome, tables = record or (self._unfinished.get(name, Outcome(name, "waiting")), {})
            row = {"scan": name, "file": place, "status": outcome.status, "remark": outcome.remark, **outcome.facts}
            yield "scans", [list(row), list(row.values())]
            yield from tables.items()

    def _begin(self) -> None:
        with scratch_folder(self.folder) as scratch:
            write_model_file(self.model, scratch / MODEL)
            content = (scratch / MODEL).read_bytes()
        self._digest = hashlib.sha256(content).hexdigest()[:24]
        if self._index.exists():
            try:
                index = json.loads(self._index.read_bytes())
                is_ours = index["model"] == self._digest and index["format_version"] <= FORMAT_VERSION
                self._names = dict(index["names"])
            except (ValueError, KeyError, TypeError):
                is_ours = False
            if not (is_ours or self._overwrite):
                raise FilesExist(self.folder, ["the results of another model"])
            if self._overwrite:
                self._clear()
        self._write_index()
        writers = {MODEL: lambda path: path.write_bytes(content)}
        if not self.model.outputs:
            writers["prototypes.csv"] = lambda path: write_csv(path, prototypes_table(self.model))
        write_files(self.folder, writers, overwrite=True)

    def _clear(self) -> None:
        """Of what an earlier batch wrote, so that two models' results never mix."""
        for path in self._index.parent.glob("*.json"):
            record = read_record(path)
            path.unlink()
            for name in record[0].files if record else ():
                (self.folder / Path(name).name).unlink(missing_ok=True)
        for name in SHARED[1:]:
            (self.folder / name).unlink(missing_ok=True)
        self._names = {}

    def _write_index(self) -> None:
        index = {
            "format": "cubelens-batch",
            "format_version": FORMAT_VERSION,
            "model": self._digest,
            "names": self._names,
        }
        write_file(self._index, lambda path: path.write_text(json.dumps(index, indent=1), encoding="utf-8"))

    def _sweep(self) -> None:
        for folder in (self.folder, self._index.parent):
            for left_by_a_crash in folder.glob(f"{SCRATCH_PREFIX}*"):
                shutil.rmtree(left_by_a_crash, ignore_errors=True)

    def _place(self, path: Path) -> str:
        """Relative, so that scans and results can move together."""
        path = path.absolute()
        return Path(os.path.relpath(path, self.folder) if path.anchor == self.folder.anchor else path).as_posix()
