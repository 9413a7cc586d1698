"""Recognising the captures that a batch has processed before, and naming the new ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from cubelens.engine.batch import format_1
from cubelens.engine.batch.content import Checksums, first_line
from cubelens.engine.batch.places import Places, name_below
from cubelens.engine.batch.records import Entry, Record
from cubelens.engine.batch.task import Task
from cubelens.engine.core.digests import short_digest
from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.files import file_name
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import unused_name
from cubelens.engine.io.formats import open_raster, scan_name
from cubelens.engine.io.naming import differing_folders
from cubelens.engine.model.model import Model

Item = TypeVar("Item")


@dataclass(eq=False)
class Capture:
    """A scan as it is found now. Matching gives its task a name."""

    task: Task
    main: Path
    place: str
    stamps: tuple[str, ...] = ()
    error: Exception | None = None
    """Why the capture cannot be read. It is then not processed, since it could replace another capture's result."""
    is_ready: bool = True
    """Whether the capture may be read. A watch clears this while its files are changing."""

    @classmethod
    def of(cls, task: Task, places: Places) -> Capture:
        main, stamps, error = task.source.path, [], None
        try:
            stamps.append(_stamp(main := task.source.main_file()))
            contents = task.source.read_contents()
            stamps += map(_stamp, (contents.path, *contents.files))
        except CubelensError as caught:
            error = caught
        return cls(task, main, places.of(main), tuple(stamps), error)

    @property
    def stem(self) -> str:
        return scan_name(self.main)

    @property
    def is_readable(self) -> bool:
        return self.is_ready and self.error is None


class Matching:
    """One pass that matches captures to the index's entries. `results` holds the records of those that are done."""

    def __init__(
        self, entries: Mapping[str, Entry], results: Mapping[str, Record], places: Places, model: Model
    ) -> None:
        self._entries, self._results, self._places, self._model = entries, results, places, model
        self._at = _group_by(entries, lambda name: entries[name].place)
        self._names: dict[Capture, str] = {}
        self._free = set(entries)

    def match(self, captures: Sequence[Capture], progress: Progress) -> tuple[dict[str, Entry], set[str]]:
        """Name each capture's task. Return the updated entries, and the names whose files must be removed."""
        self._match_results(captures, progress)
        # Such a capture is done again, because its files and the ids of its objects bear its name.
        dropped = {name for capture, name in self._names.items() if _is_renamed(self._entries[name], capture)}
        self._names = {capture: name for capture, name in self._names.items() if name not in dropped}
        freed = {self._entries[name].stem for name in dropped}
        for capture in self._unmatched(captures):
            if not (capture.is_readable and capture.stem in freed):  # it may have waited under a numbered name
                self._claim_name(capture, self._unfinished_at(capture))
        dropped |= self._superseded(captures)
        entries = {name: entry for name, entry in self._entries.items() if name not in dropped}
        self._name_new(captures, entries)
        for capture, name in self._names.items():
            capture.task = replace(capture.task, name=name)
            entry = replace(entries[name], place=capture.place, file=name_below(capture.task.root, capture.main))
            # Stamps vouch for a result, so they are never taken from a capture that could not be compared with it.
            is_known = capture.is_readable or (capture.is_ready and (name in dropped or name not in self._results))
            entries[name] = replace(entry, stamps=capture.stamps) if is_known else entry
        return entries, dropped

    def _match_results(self, captures: Sequence[Capture], progress: Progress) -> None:
        """Match captures to finished results. Those in their old place go first, or a copy could take one's result."""
        for capture in captures:
            unchanged = (name for name in self._done_at(capture) if self._entries[name].stamps == capture.stamps)
            self._claim_name(capture, unchanged)
        for capture, step in progress.part(0, 0.5).each(self._unmatched(captures)):
            self._recognise(capture, self._find_in_place, step)
        free = sorted(self._free & self._results.keys())
        by_line = _group_by(free, lambda name: (one := self._results[name].content) and one.first_line)
        of_format_1 = by_line.pop(None, [])
        for capture, step in progress.part(0.5, 1).each(self._unmatched(captures)):
            if by_line:
                self._recognise(capture, partial(self._find_moved, by_line), step)
            if of_format_1 and capture not in self._names:
                self._recognise(capture, partial(self._find_moved_format_1, of_format_1), step)

    def _recognise(self, capture: Capture, find: Callable[[Capture, Progress], Iterable[str]], step: Progress) -> None:
        try:
            self._claim_name(capture, find(capture, step) if capture.is_readable else ())
        except (CubelensError, MemoryError) as error:
            capture.error = error

    def _find_in_place(self, capture: Capture, progress: Progress) -> Iterable[str]:
        """Yield the results at the capture's place that were made from its content."""
        checksums = cache(lambda: _checksums(capture.task, capture.task.source.path, progress))
        for name in self._done_at(capture):
            if content := self._results[name].content:
                if checksums().continues(content):
                    yield name
            elif self._has_state_of(capture, [name]) or self._gives_result_of(capture, name, progress):
                yield name

    def _find_moved(self, by_line: Mapping[object, list[str]], capture: Capture, progress: Progress) -> Iterable[str]:
        """Yield the results that were made from the capture's content, and whose own capture has left its place."""
        source = capture.task.source
        raster = open_raster(source.path, source.options, progress)
        checksums = cache(lambda: Checksums.of(raster, progress))
        alike = (name for name in by_line.get(first_line(raster), ()) if name in self._free)
        for name in sorted(alike, key=lambda name: _is_renamed(self._entries[name], capture)):
            content = self._results[name].content
            if content and checksums().continues(content) and not self._is_still_there(name, capture, progress):
                yield name

    def _find_moved_format_1(self, names: Sequence[str], capture: Capture, progress: Progress) -> Iterable[str]:
        names = [name for name in names if name in self._free and self._entries[name].place != capture.place]
        unchanged = self._has_state_of(capture, names)
        for name in unchanged or (name for name in names if self._entries[name].stem == capture.stem):
            has_left = not self._is_still_there(name, capture, progress)
            if has_left and (unchanged or self._gives_result_of(capture, name, progress)):
                yield name

    def _has_state_of(self, capture: Capture, names: Sequence[str]) -> list[str]:
        states = format_1.states(capture.task, capture.stem, [self._entries[name].stem for name in names])
        return [name for name, state in zip(names, states, strict=True) if state == self._results[name].outcome.state]

    def _gives_result_of(self, capture: Capture, name: str, progress: Progress) -> bool:
        return format_1.gives_same_result(self._model, replace(capture.task, name=name), progress)

    def _is_still_there(self, name: str, capture: Capture, progress: Progress) -> bool:
        """Tell whether the entry's own capture lies where it did, which makes `capture` a second scan."""
        if not (path := self._places.find(self._entries[name].place)) or path.resolve() == capture.main.resolve():
            return False
        with suppress(CubelensError):
            if content := self._results[name].content:
                return _checksums(capture.task, path, progress).continues(content)
            there = Capture.of(replace(capture.task, source=replace(capture.task.source, path=path)), self._places)
            return bool(self._has_state_of(there, [name])) or self._gives_result_of(there, name, progress)
        return False

    def _unfinished_at(self, capture: Capture) -> Iterable[str]:
        """Yield the unfinished entries at the capture's place and, if it is unreadable, those with its header."""
        yield from (name for name in self._at.get(capture.place, ()) if name not in self._results)
        for name in () if capture.is_readable else self._done_at(capture):
            if capture.stamps and self._entries[name].stamps[:1] == capture.stamps[:1]:
                yield name

    def _superseded(self, captures: Sequence[Capture]) -> set[str]:
        """Return the entries without a result whose capture goes by another entry now."""
        places, stamps = {one.place for one in captures}, {stamp for one in captures for stamp in one.stamps[:1]}
        return {
            name
            for name in self._free - self._results.keys()
            if (entry := self._entries[name]).place in places
            or ((not entry.stamps or entry.stamps[0] in stamps) and not self._places.find(entry.place))
        }

    def _name_new(self, captures: Sequence[Capture], entries: dict[str, Entry]) -> None:
        """Name the unmatched captures, and add their entries.

        Cameras reuse names such as raw_0. Folders tell those apart, and a number tells those of one folder apart.
        """
        found = _group_by(captures, lambda capture: capture.stem.casefold())
        listed = _group_by(entries.values(), lambda entry: entry.stem.casefold())
        folders_of = cache(lambda stem: differing_folders(stem, [capture.main for capture in found[stem]]))
        taken, before = {name.casefold() for name in entries}, {one.place: one.folders for one in entries.values()}
        for capture in self._unmatched(captures):
            stem = capture.stem.casefold()
            is_shared = len(found[stem]) > 1 or stem in listed
            folders = before.get(capture.place, folders_of(stem)[capture.main] if is_shared else ())
            name = file_name("_".join((*folders, capture.stem)))
            self._names[capture] = name = unused_name(name, taken) if name.casefold() in taken else name
            entries[name] = Entry(capture.place, capture.main.name, folders)
            taken.add(name.casefold())

    def _done_at(self, capture: Capture) -> list[str]:
        """List the results that were last seen at the capture's place, the latest first."""
        return [name for name in self._at.get(capture.place, [])[::-1] if name in self._results]

    def _unmatched(self, captures: Sequence[Capture]) -> list[Capture]:
        return [capture for capture in captures if capture not in self._names]

    def _claim_name(self, capture: Capture, names: Iterable[str]) -> None:
        """Give the capture the first of the names that is still free, if any is."""
        if name := next((name for name in names if name in self._free), None):
            self._names[capture] = name
            self._free.remove(name)


def _is_renamed(entry: Entry, capture: Capture) -> bool:
    is_moved = entry.place != capture.place
    return is_moved and (entry.stem != capture.stem or not set(entry.folders) <= set(capture.main.parts))


def _checksums(task: Task, path: Path, progress: Progress) -> Checksums:
    return Checksums.of(open_raster(path, task.source.options, progress), progress)


def _stamp(path: Path) -> str:
    """Digest a file's size, time and inode. The inode tells apart like files that have swapped names."""
    with file_errors("read", path):
        status = path.stat()
    return short_digest(repr((status.st_size, status.st_mtime_ns, status.st_ino)).encode())[:12]


def _group_by(items: Iterable[Item], key: Callable[[Item], object]) -> dict[object, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
