"""Saying where scans lie without naming the user's folders, since a folder of results is handed on."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path, PurePath

from cubelens.engine.core.digests import short_digest
from cubelens.engine.core.files import from_relative, relative_to


class Places:
    """Converts between paths and places. One instance lists each folder only once.

    A place is the path from the results to a scan, with a digest for each name. It is relative, so that scans and
    results can move together.
    """

    def __init__(self, results: Path) -> None:
        self._results = from_relative(results.absolute(), "")
        self._names_in = cache(_names_by_digest)

    def of(self, path: Path) -> str:
        """Return the place of a path."""
        relative = relative_to(self._results, path) or path
        parts = (part if part in ("..", relative.anchor) else _name_digest(part) for part in relative.parts)
        return PurePath(*parts).as_posix()

    def find(self, place: str) -> Path | None:
        """Return what lies at the place now, if anything does."""
        path, relative = self._results, Path(place)
        for part in relative.parts:
            if not (name := part if part in ("..", relative.anchor) else self._names_in(path).get(part)):
                return None
            path = from_relative(path, name)
        return path


def name_below(root: Path, path: Path) -> str:
    """Return the path relative to `root`, or only its name if it is not below `root`."""
    return path.relative_to(root).as_posix() if root in path.parents else path.name


def without_folders(text: str, folders: Iterable[Path]) -> str:
    """Cut the folders off the paths in a message. A folder that is mentioned by itself keeps its own name."""
    for folder in sorted((one for one in folders if one.name), key=lambda one: -len(one.parts)):
        pattern = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]+", str(folder))))
        text = re.sub(pattern + r"[\\/]+", "", text)
        text = re.sub(pattern, folder.name.replace("\\", r"\\"), text)
    return text


def _name_digest(name: str) -> str:
    return short_digest(os.fsencode(name))[:12]


def _names_by_digest(folder: Path) -> dict[str, str]:
    try:
        return {_name_digest(path.name): path.name for path in folder.iterdir()}
    except OSError:
        return {}
