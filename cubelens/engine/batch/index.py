"""The index of a batch's folder: which model it is of, which scans it lists, and which files are its own."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cubelens.engine.batch.records import RECORDS
from cubelens.engine.core.converter import converter
from cubelens.engine.io.formats import scan_name
from cubelens.engine.project.hdf5 import FORMAT_VERSION

INDEX = f"{RECORDS}/index"


@dataclass(frozen=True)
class Entry:
    """Where a scan was last seen."""

    place: str
    file: str
    """As the table of scans shows it."""
    folders: tuple[str, ...] = ()
    """Those that stand in front of its name."""
    stamps: tuple[str, ...] = ()
    """One for each of its files, the main file first. While they hold, the scan need not be read to be known."""

    @property
    def stem(self) -> str:
        return scan_name(Path(self.file))


@dataclass(frozen=True)
class Index:
    model: str
    scans: dict[str, Entry] = field(default_factory=dict)
    files: frozenset[str] = frozenset()
    """Files are claimed before they are written, and no others are ever touched."""

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Index:
        return cls(stored["model"], converter.structure(stored["scans"], dict[str, Entry]), frozenset(stored["files"]))

    def write(self, path: Path) -> None:
        stored = {
            "format": "cubelens-batch",
            "format_version": FORMAT_VERSION,
            "model": self.model,
            "scans": {name: vars(entry) for name, entry in self.scans.items()},
            "files": sorted(self.files),
        }
        path.write_text(json.dumps(stored, indent=1), encoding="utf-8")
