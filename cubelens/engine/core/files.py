"""Writing files so that none is ever left half written, and none is replaced unasked."""

from __future__ import annotations

import os
import re
import shutil
import stat
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed, unused_name

if TYPE_CHECKING:
    from filelock import BaseFileLock

Writer = Callable[[Path], object]
SCRATCH_PREFIX = ".writing-"
NEW, OLD = "new", "old"  # within a scratch folder: the files being written, and those that they replace


class FilesExist(CubelensError):
    """Writing would replace files, and that was not agreed to."""

    def __init__(self, folder: Path, names: list[str]) -> None:
        super().__init__(f"{folder} already holds {listed(names)}.")


def refuse_existing(folder: Path, names: Iterable[str]) -> None:
    """Raise `FilesExist` if the folder already holds any of the names."""
    with file_errors("write to", folder):
        if taken := [name for name in names if (folder / name).exists()]:
            raise FilesExist(folder, taken)


def write_files(
    folder: Path, writers: Mapping[str, Writer], *, overwrite: bool = False, progress: Progress = SILENT
) -> list[Path]:
    """Write all the named files into `folder` or none, after clearing away what a killed writer left there."""
    if not overwrite:
        refuse_existing(folder, writers)
    sweep_scratch(folder)
    replace_files(folder, writers, progress=progress)
    return [folder / name for name in writers]


def replace_files(
    folder: Path, writers: Mapping[str, Writer], *, removed: Iterable[str] = (), progress: Progress = SILENT
) -> None:
    """Write the files out of sight, then move them in and take the `removed` ones out. On failure, nothing changes.

    A name may lead into a subfolder that exists. The last file is replaced in one step, so it is never missing.
    """
    with scratch_folder(folder) as scratch:
        for index, (name, write) in enumerate(writers.items()):
            progress.step(index, len(writers), f"Writing {name}").report(0)
            (scratch / name).parent.mkdir(exist_ok=True)
            write(scratch / name)
            with (scratch / name).open("rb+") as file:
                os.fsync(file.fileno())
        progress.report(1)
        # A held file cannot be set aside, which shows before any new file is in place.
        for name in (*(name for name in removed if name not in writers), *list(writers)[:-1]):
            with file_errors("replace", folder / name):
                _set_aside(folder / name, scratch.with_name(OLD) / name)
        with ExitStack() as undo:
            for name in writers:
                with file_errors("replace", folder / name):
                    move(scratch / name, folder / name)
                undo.callback(move, folder / name, scratch / name)
            undo.pop_all()


def _set_aside(file: Path, place: Path) -> None:
    """Move a file, if it exists, to a place from which it can be put back."""
    if not file.is_file():
        return
    if os.name == "nt" and not file.stat().st_mode & stat.S_IWRITE:  # Windows would move it, but never remove it
        raise CubelensError(f"Cannot replace {file}: it is read-only.")
    place.parent.mkdir(parents=True, exist_ok=True)
    move(file, place)


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder inside `folder`, which is made if need be and not left behind empty.

    It is not from `tempfile`: on Windows, files made in its folders stay unreadable to colleagues once moved out.
    """
    with file_errors("write to", folder):
        is_new = not folder.exists()
        scratch, lock = _new_scratch(folder)
        try:
            yield scratch / NEW
        finally:
            with suppress(OSError):  # what cannot be put back now is left to the next sweep
                _clear(scratch, lock)
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


def sweep_scratch(*folders: Path) -> None:
    """Remove the scratch folders of writers that have died. A living one holds the lock in its own."""
    for folder in folders:
        with suppress(OSError):
            for scratch in list(folder.glob(f"{SCRATCH_PREFIX}*")):
                with suppress(OSError, NotImplementedError):
                    if any(scratch.iterdir()):
                        (lock := _lock_of(scratch)).acquire(timeout=0)
                        _clear(scratch, lock)
                    else:
                        scratch.rmdir()


def _new_scratch(folder: Path, attempts: int = 10) -> tuple[Path, BaseFileLock]:
    """Make a scratch folder and lock it. A sweep may take it between those two steps, and then another is made."""
    scratch = folder / f"{SCRATCH_PREFIX}{uuid.uuid4().hex[:8]}"
    lock = _lock_of(scratch)
    try:
        (scratch / NEW).mkdir(parents=True)
        with suppress(OSError, NotImplementedError):  # on a disk without locks, no sweep can take one either
            lock.acquire(timeout=10)
        (scratch / NEW).stat()
    except FileNotFoundError:
        _clear(scratch, lock)
        if not attempts:
            raise
        return _new_scratch(folder, attempts - 1)
    return scratch, lock


def _lock_of(scratch: Path) -> BaseFileLock:
    from filelock import FileLock

    return FileLock(scratch / "lock")


def _clear(scratch: Path, lock: BaseFileLock) -> None:
    """Remove a scratch folder. Unless all its new files were moved in, those that it set aside are put back."""
    try:
        for old in _files_below(scratch / OLD) if _files_below(scratch / NEW) else ():
            if not (place := scratch.parent / old.relative_to(scratch / OLD)).exists():
                move(old, place)
        shutil.rmtree(scratch / NEW, ignore_errors=True)
    finally:
        lock.release()  # Windows cannot remove a lock that is held
    shutil.rmtree(scratch, ignore_errors=True)


def _files_below(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def write_file(path: Path, write: Writer) -> None:
    """Write one file atomically, replacing any that is there. The caller must have had that agreed to."""
    write_files(path.parent, {path.name: write}, overwrite=True)


def data_folder() -> Path:
    """Return the folder in which Cubelens keeps this user's plugins, unsaved work and other data."""
    return platformdirs.user_data_path("Cubelens", appauthor=False)


def relative_to(folder: Path, path: Path) -> Path | None:
    """Return the relative path from `folder` to `path`, or None if they are on different drives."""
    return Path(os.path.relpath(path, folder)) if path.absolute().anchor == folder.absolute().anchor else None


def typed_path(text: str | os.PathLike[str]) -> Path:
    """Return a path with `~` as the home folder. A name such as `~old`, which is no user's, stays as it is."""
    path = Path(text)
    with suppress(RuntimeError, OSError):  # Windows makes up a home folder for any name, and other systems refuse
        if str(path).startswith("~") and Path(path.parts[0]).expanduser().is_dir():
            return path.expanduser()
    return path


def from_relative(folder: Path, path: Path | str) -> Path:
    """Return the normalised path that `path` leads to from `folder`."""
    return Path(os.path.normpath(folder / path))


def fresh_folder(place: Path, name: str) -> Path:
    """Return a path in `place` that is not yet taken, by numbering `name` if need be."""
    with file_errors("list", place):
        return place / unused_name(name, (path.name for path in place.iterdir()) if place.is_dir() else ())


def move(source: Path, target: Path) -> None:
    """Rename a file over its target, with a few retries.

    On Windows, a virus scanner or indexer may hold a new file for a moment.
    """
    for pause in (0.05, 0.2, 0.8):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def file_name(text: str) -> str:
    """Turn `text` into a file name that every system accepts and that cannot leave its folder."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", text)[:120].strip(" .") or "_"
    is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
    return f"_{name}" if is_device else name
