"""What a folder holds. Opening a scan asks several times, and must not slow down as the folder fills."""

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
MOST_KEPT = 16
SYSTEM_FOLDERS = {
    *("$recycle.bin", "recycler", "recycled", "system volume information", "lost+found", "__macosx"),
    *("#recycle", "#snapshot", "@recycle", "@recently-snapshot", "@eadir"),  # of network drives
}


@dataclass(frozen=True, eq=False)
class Listing:
    """Hidden files, such as macOS's `._x.hdr`, and the system's own folders, such as its bin, are left out."""

    folder: Path
    entries: dict[str, bool]
    """Whether each name is that of a folder."""

    @cached_property
    def files(self) -> dict[str, Path]:
        """The files by their names in lower case."""
        return {
            name.lower(): self.folder / name
            for name in sorted(self.entries, key=natural_order)
            if not self.entries[name]
        }

    @cached_property
    def folders(self) -> list[Path]:
        names = (
            name
            for name in sorted(self.entries, key=natural_order)
            if self.entries[name] and name.lower() not in SYSTEM_FOLDERS
        )
        return [self.folder / name for name in names]

    @cached_property
    def by_stem(self) -> dict[str, list[Path]]:
        """The files by their names in lower case, less the ending."""
        stems = defaultdict(list)
        for name, path in self.files.items():
            stems[name.rpartition(".")[0] or name].append(path)
        return dict(stems)


@dataclass(frozen=True)
class _Kept:
    listing: Listing
    folder_time: int
    expires: float


_kept: dict[tuple[Path, Path], _Kept] = {}
_lock = threading.Lock()


def listing(folder: Path) -> Listing:
    """The same object is returned for as long as the folder holds the same names, so others can cache by it."""
    key = folder, folder.absolute()
    with file_errors("list", folder):
        started, folder_time, kept = time.monotonic(), folder.stat().st_mtime_ns, _kept.get(key)
        if kept and kept.folder_time == folder_time and started < kept.expires:
            return kept.listing
        is_settled = abs(time.time() - folder_time / 1e9) > CLOCK_TICK
        with os.scandir(folder) as found:
            entries = {entry.name: entry.is_dir() for entry in found if not entry.name.startswith(".")}
    current = kept.listing if kept and kept.listing.entries == entries else Listing(folder, entries)
    with _lock:
        _kept.pop(key, None)
        _kept[key] = _Kept(current, folder_time, started + is_settled * REUSE_FACTOR * (time.monotonic() - started))
        if len(_kept) > MOST_KEPT:
            del _kept[next(iter(_kept))]
    return current
