"""A batch's folder of results: which model it is of, what each scan is called there, and the tables over all."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cubelens.engine.batch.task import RECORDS, Outcome, Task, read_record, write_record
from cubelens.engine.errors import CubelensError, file_errors
from cubelens.engine.export.results import scan_files
from cubelens.engine.export.tables import prototypes_table, write_csv
from cubelens.engine.files import (
    FilesExist,
    file_name,
    refuse_existing,
    relative_to,
    scratch_folder,
    sweep_scratch,
    write_file,
    write_files,
)
from cubelens.engine.io.formats import main_file, scan_name
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.source import Source
from cubelens.engine.model import Model
from cubelens.engine.project.hdf5 import FORMAT_VERSION
from cubelens.engine.project.model_file import no_plugins, read_model_file, write_model_file
from cubelens.engine.wording import counted, unused_name

INDEX, MODEL = "index", "model.h5"


class BatchFolder:
    """`chosen` names the reading options that the user gave, which outrank the model's even at their default."""

    def __init__(
        self, folder: Path, model: Model, kinds: Iterable[str], *, overwrite: bool, chosen: Collection[str] = ()
    ) -> None:
        self.folder = folder
        self.model = model
        self._kinds = tuple(kinds)
        self._overwrite = overwrite
        self._chosen = chosen
        self._index = folder / RECORDS / INDEX
        self._names: dict[str, str] = {}  # by the scan's path
        self._own: set[str] = set()  # files are claimed before they are written, and no others are ever touched
        self._digest = ""

    @contextmanager
    def held(self) -> Iterator[BatchFolder]:
        """For one batch at a time. However that ends, the tables then cover all that is done."""
        from filelock import FileLock, Timeout

        sweep = partial(sweep_scratch, self.folder, self._index.parent)
        with ExitStack() as stack:
            with file_errors("write to", self.folder):
                if not (self._index.exists() or self._overwrite):
                    refuse_existing(self.folder, self._shared_files)
                self._index.parent.mkdir(parents=True, exist_ok=True)
                try:
                    stack.enter_context(FileLock(self._index.with_name("lock"), timeout=0))
                except Timeout:
                    raise CubelensError(f"Another batch is writing to {self.folder}.") from None
                sweep()
                self._begin()
            stack.callback(sweep)
            stack.callback(self.write_tables)
            yield self

    def tasks(self, sources: Sequence[Source]) -> list[Task]:
        """A scan keeps its name for good, whichever others come later and wherever it moves."""
        mains = [main_file(source.path) if source.path.exists() else source.path for source in sources]
        places, tasks = [self._place(main) for main in mains], list(map(self._task, sources))
        new = {
            place: (main, task)
            for place, main, task in zip(places, mains, tasks, strict=True)
            if place not in self._names
        }
        if new:
            self._follow_moves({place: task for place, (_, task) in new.items()})
            self._name({place: main for place, (main, _) in new.items() if place not in self._names})
        tasks = [replace(task, name=self._names[place]) for place, task in zip(places, tasks, strict=True)]
        self._claim(
            [name for task in tasks for name in scan_files(task.name, self._kinds, self.model)], always=bool(new)
        )
        return tasks

    def finished(self, task: Task) -> Outcome | None:
        """What an earlier run found, if that still holds."""
        outcome, _ = read_record(task.record)
        with suppress(CubelensError):
            if outcome.status == "done" and all((self.folder / name).exists() for name in outcome.files):
                return outcome if outcome.state == task.state() else None
        return None

    def note(self, outcome: Outcome) -> None:
        """A scan that is done has written its own record; any other must not keep an old one."""
        record = self._index.with_name(f"{outcome.name}.json")
        if outcome.status != "done" and (outcome.remark or record.exists()):
            write_record(record, outcome, {})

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

        for emptied in {"clusters.csv", "objects.csv"} & self._own - {f"{name}.csv" for name in titles}:
            with file_errors("write to", self.folder):
                (self.folder / emptied).unlink(missing_ok=True)
        write_files(
            self.folder, {f"{name}.csv": partial(write_csv, rows=table(name)) for name in titles}, overwrite=True
        )

    @property
    def _shared_files(self) -> list[str]:
        of_clusters = [] if self.model.outputs else ["prototypes.csv", "clusters.csv"]
        of_objects = ["objects.csv"] if self.model.routine.objects else []
        return [MODEL, "scans.csv", *of_clusters, *of_objects]

    def _task(self, source: Source) -> Task:
        is_raw = self.model.preparation.quantity is Quantity.COUNTS
        return Task("", self.model.routine.completed(source, self._chosen, is_raw=is_raw), self.folder, self._kinds)

    def _follow_moves(self, new: dict[str, Task]) -> None:
        gone = [place for place in self._names if not (self.folder / place).exists()]
        by_state = {read_record(self._index.with_name(f"{self._names[place]}.json"))[0].state: place for place in gone}
        for place, task in new.items() if gone else ():
            with suppress(CubelensError):
                if old := by_state.pop(task.state(), None):
                    self._names[place] = self._names.pop(old)

    def _name(self, new: dict[str, Path]) -> None:
        wanted = Counter(name.casefold() for name in (*self._names.values(), *map(scan_name, new.values())))
        for place, main in new.items():
            name = scan_name(main)
            if wanted[name.casefold()] > 1:  # cameras reuse names such as raw_0
                above = (up.name for up in main.absolute().parents if up.name.lower() not in ("capture", name.lower()))
                name = f"{next(above, '')}_{name}"
            self._names[place] = unused_name(file_name(name), self._names.values())

    def _claim(self, names: list[str], *, always: bool) -> None:
        if not ((new := [name for name in names if name not in self._own]) or always):
            return
        if not self._overwrite:
            refuse_existing(self.folder, new)
        self._own.update(new)
        index = {"format": "cubelens-batch", "format_version": FORMAT_VERSION, "model": self._digest}
        text = json.dumps(index | {"names": self._names, "files": sorted(self._own)}, indent=1)
        write_file(self._index, lambda path: path.write_text(text, encoding="utf-8"))

    def _tables(self) -> Iterator[tuple[str, list[list]]]:
        for place, name in sorted(self._names.items(), key=lambda item: item[1].casefold()):
            outcome, tables = read_record(self._index.with_name(f"{name}.json"))
            row = {"scan": name, "file": place, "status": outcome.status, "remark": outcome.remark, **outcome.facts}
            yield "scans", [list(row), list(row.values())]
            yield from tables.items()

    def _begin(self) -> None:
        content = self._written(self.model)
        self._digest = hashlib.sha256(content).hexdigest()[:24]
        if self._index.exists() and not self._read_index(content):
            if not self._overwrite:
                raise FilesExist(self.folder, [f"another model's results for {counted(len(self._names), 'scan')}"])
            # All of them go, so that two models' results never mix.
            for path in (*self._index.parent.glob("*.json"), *(self.folder / Path(name).name for name in self._own)):
                path.unlink(missing_ok=True)
            self._names, self._own = {}, set()
        self._claim(self._shared_files, always=True)
        writers = {MODEL: lambda path: path.write_bytes(content)}
        if not self.model.outputs:
            writers["prototypes.csv"] = lambda path: write_csv(path, prototypes_table(self.model))
        write_files(self.folder, writers, overwrite=True)

    def _written(self, model: Model) -> bytes:
        with scratch_folder(self.folder) as scratch:
            write_model_file(model, scratch / MODEL)
            return (scratch / MODEL).read_bytes()

    def _read_index(self, content: bytes) -> bool:
        """Whether it is of the model that is written as `content`. An older release wrote the same model otherwise."""
        try:
            index = json.loads(self._index.read_bytes())
            self._names, self._own = dict(index["names"]), set(index["files"])
            return index["format_version"] <= FORMAT_VERSION and (
                index["model"] == self._digest
                or self._written(read_model_file(self.folder / MODEL, no_plugins)) == content
            )
        except (ValueError, KeyError, TypeError, CubelensError):
            return False

    def _place(self, path: Path) -> str:
        """Relative, so that scans and results can move together."""
        return (relative_to(self.folder, path) or path.absolute()).as_posix()
