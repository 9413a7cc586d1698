"""The index of a batch's folder: which model made it, which scans it lists, and which files belong to it."""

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
    """The path from the results to the scan, with its names hidden; see `Places`."""
    file: str
    """The scan's path as the table of scans shows it."""
    folders: tuple[str, ...] = ()
    """The folder names that are put in front of the scan's name, to tell it from others."""
    stamps: tuple[str, ...] = ()
    """A stamp for each of the scan's files, the main file first. While they match, the scan is known without reading
    it.
    """

    @property
    def stem(self) -> str:
        return scan_name(Path(self.file))


@dataclass(frozen=True)
class Index:
    model: str
    """The digest of the model's file."""
    scans: dict[str, Entry] = field(default_factory=dict)
    files: frozenset[str] = frozenset()
    """The files that the batch may replace. They are claimed before they are written, and no others are ever
    touched.
    """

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
