"""What a batch reports, and what it keeps hidden in its folder: a record of each scan, and an index of them all."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.batch.content import Content
from cubelens.engine.core.converter import converter
from cubelens.engine.io.formats import scan_name
from cubelens.engine.project.format_version import FORMAT_VERSION
from cubelens.engine.report.table import Table

RECORDS = ".batch"
INDEX = f"{RECORDS}/index"
FACTORS = "factors"
"""The table of a record that holds the factors which the name of its scan gave."""


@dataclass(frozen=True)
class Outcome:
    """What became of one scan in a batch.

    Attributes
    ----------
    name : str
        The scan's name in the results.
    status : str
        One of 'waiting', 'done' and 'failed'. A watch also reports 'withdrawn', for a name that is no longer in the
        results.
    remark : str
        Why the scan waits or has failed, or what the checks found. It is empty if there is nothing to say.
    facts : dict of str to float
        The numbers in the scan's row of ``scans.csv``, by column title.
    files : tuple of str
        The names of the files that were written for this scan, within the folder of results.
    notes : tuple of str
        What was noticed or assumed while the scan was read and analysed.
    state : str
        A digest of the scan's files and options. If it differs in a later batch, the scan is processed again.
    references : dict of str to str
        The files that calibrated the scan, by role: 'white', 'dark' or 'white_dark'.
    """

    name: str
    status: str
    remark: str = ""
    facts: dict[str, float] = field(default_factory=dict)
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    state: str = ""
    references: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Holdup:
    """Something that holds up the batch as a whole. An empty remark says that it is over."""

    name: str
    remark: str = ""


@dataclass(frozen=True)
class Record:
    """What a batch stores about one scan: its outcome, and its rows of the tables over all scans."""

    outcome: Outcome
    tables: dict[str, Table] = field(default_factory=dict)
    content: Content | None = None
    """The digests by which the capture is recognised. A record of format 1 has none."""

    @classmethod
    def read(cls, path: Path) -> Record | None:
        """Read a record. Return None if it is missing or damaged, so that its scan is processed again."""
        try:
            stored = json.loads(path.read_bytes())
            tuples = {key: tuple(stored["outcome"][key]) for key in ("files", "notes")}
            content = Content(**stored["content"]) if stored.get("content") else None
            return cls(Outcome(**stored["outcome"] | tuples), stored["tables"], content)
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def write(self, path: Path) -> None:
        stored = {"outcome": vars(self.outcome), "tables": self.tables, "content": self.content and vars(self.content)}
        path.write_text(json.dumps(stored, default=np.generic.item), encoding="utf-8")


def record_file(name: str) -> str:
    """Name the record of a scan's result, within the folder of results."""
    return f"{RECORDS}/{name}.json"


def setback_file(name: str) -> str:
    """Name the record of why a scan waits or has failed. It hides an earlier result without destroying it."""
    return f"{RECORDS}/{name}.setback"


def latest_record(folder: Path, name: str) -> Record:
    """Read a scan's setback, or else its result. A scan that has neither is waiting."""
    found = Record.read(folder / setback_file(name)) or Record.read(folder / record_file(name))
    return found or Record(Outcome(name, "waiting"))


@dataclass(frozen=True)
class Entry:
    """Where a scan was last seen."""

    place: str
    """The path from the results to the scan, with its names hidden; see `Places`."""
    file: str
    """The scan's path as the table of scans shows it."""
    folders: tuple[str, ...] = ()
    """The folder names that are put in front of the scan's name, to tell it from others."""
    stamps: tuple[str, ...] = ()
    """A stamp for each of the scan's files, the main one first. While they match, the scan need not be read."""

    @property
    def stem(self) -> str:
        return scan_name(Path(self.file))


@dataclass(frozen=True)
class Index:
    """The list of what a batch's folder holds: which model made it, its scans, and the files that belong to it."""

    model: str
    """The digest of the model's file."""
    scans: dict[str, Entry] = field(default_factory=dict)
    files: frozenset[str] = frozenset()
    """The files that the batch may replace. It claims them before it writes them, and touches no others."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Index:
        return cls(stored["model"], converter.structure(stored["scans"], dict[str, Entry]), frozenset(stored["files"]))

    def write(self, path: Path) -> None:
        header = {"format": "cubelens-batch", "format_version": FORMAT_VERSION, "model": self.model}
        scans = {name: vars(entry) for name, entry in self.scans.items()}
        text = json.dumps({**header, "scans": scans, "files": sorted(self.files)}, indent=1)
        path.write_text(text, encoding="utf-8")
