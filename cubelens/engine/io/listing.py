"""Folder listings are cached here, because opening a scan asks for one several times, and a folder may be full."""

import os
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cubelens.engine.core.errors import file_errors
from cubelens.engine.io.naming import natural_order

# A listing is reused for this many times as long as it took, so that listing takes a fixed share of the time at
# most. It cannot be kept for good, because a memory card does not update the time of a folder that gets a new file.
REUSE_FACTOR = 50
CLOCK_TICK = 0.1  # seconds; a folder that changed more recently may change again without getting a new time
MAX_KEPT = 16
SYSTEM_FOLDERS = {
    *("$recycle.bin", "recycler", "recycled", "system volume information", "lost+found", "__macosx"),
    *("#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@eadir"),  # of network drives
}


@dataclass(frozen=True, eq=False)
class Listing:
    """A listing holds the names in a folder, without hidden files such as macOS's `._x.hdr`."""

    folder: Path
    entries: dict[str, bool]
    """For each name, whether it is that of a folder."""

    @cached_property
    def files(self) -> dict[str, Path]:
        """The folder's files in natural order, keyed by their names in lower case."""
        names = sorted((name for name, is_folder in self.entries.items() if not is_folder), key=natural_order)
        return {name.lower(): self.folder / name for name in names}

    @cached_property
    def folders(self) -> list[Path]:
        """The subfolders in natural order, without the system's own, such as its recycle bin."""
        names = sorted((name for name, is_folder in self.entries.items() if is_folder), key=natural_order)
        return [self.folder / name for name in names if name.lower() not in SYSTEM_FOLDERS]

    @cached_property
    def by_stem(self) -> dict[str, list[Path]]:
        """The folder's files, grouped by their names in lower case and without the suffix."""
        stems = defaultdict(list)
        for name, path in self.files.items():
            stems[name.rpartition(".")[0] or name].append(path)
        return dict(stems)


@dataclass(frozen=True)
class _CacheEntry:
    listing: Listing
    folder_time: int
    expires: float


_cache: dict[tuple[Path, Path], _CacheEntry] = {}
_lock = threading.Lock()


def listing(folder: Path) -> Listing:
    """List a folder. The same object is returned while the folder holds the same names, so others can cache by it."""
    key = folder, folder.absolute()
    with file_errors("list", folder):
        started, folder_time, cached = time.monotonic(), folder.stat().st_mtime_ns, _cache.get(key)
        if cached and cached.folder_time == folder_time and started < cached.expires:
            return cached.listing
        is_settled = abs(time.time() - folder_time / 1e9) > CLOCK_TICK
        with os.scandir(folder) as found:
            entries = {entry.name: entry.is_dir() for entry in found if not entry.name.startswith(".")}
    current = cached.listing if cached and cached.listing.entries == entries else Listing(folder, entries)
    expires = started + is_settled * REUSE_FACTOR * (time.monotonic() - started)
    with _lock:
        _cache.pop(key, None)
        _cache[key] = _CacheEntry(current, folder_time, expires)
        if len(_cache) > MAX_KEPT:
            del _cache[next(iter(_cache))]
    return current
