"""What a batch reports, and the hidden record that it keeps of each scan."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cubelens.engine.batch.content import Content
from cubelens.engine.report.table import Table

RECORDS = ".batch"


@dataclass(frozen=True)
class Outcome:
    name: str
    status: str
    """'waiting', 'done' or 'failed'. A watch also reports 'withdrawn', of a name that is no longer in the results."""
    remark: str = ""
    """Why it waits or has failed, or what the checks found."""
    facts: dict[str, float] = field(default_factory=dict)
    """Its row in the table of scans."""
    files: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    state: str = ""
    references: dict[str, str] = field(default_factory=dict)
    """The files that calibrated it, by role."""


@dataclass(frozen=True)
class Holdup:
    """Something that holds up the batch as a whole. An empty remark says that it is over."""

    name: str
    remark: str = ""


@dataclass(frozen=True)
class Record:
    outcome: Outcome
    tables: dict[str, Table] = field(default_factory=dict)
    content: Content | None = None
    """Format 1 has none."""

    @classmethod
    def read(cls, path: Path) -> Record | None:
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
    found = Record.read(folder / setback_file(name)) or Record.read(folder / record_file(name))
    return found or Record(Outcome(name, "waiting"))
