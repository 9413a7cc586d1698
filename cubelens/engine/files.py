"""Writing files so that none is ever left half written, and none is replaced unasked."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cubelens.engine.errors import CubelensError, file_errors
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.wording import listed, unused_name

Writer = Callable[[Path], object]
SCRATCH_PREFIX = ".writing-"


class FilesExist(CubelensError):
    def __init__(self, folder: Path, names: list[str]) -> None:
        super().__init__(f"{folder} already holds {listed(names)}.")


def refuse_existing(folder: Path, names: Iterable[str]) -> None:
    with file_errors("write to", folder):
        if taken := [name for name in names if (folder / name).exists()]:
            raise FilesExist(folder, taken)


def write_files(
    folder: Path, writers: Mapping[str, Writer], *, overwrite: bool = False, progress: Progress = SILENT
) -> list[Path]:
    """Write each named file out of sight, then move them all into `folder`."""
    if not overwrite:
        refuse_existing(folder, writers)
    with scratch_folder(folder) as scratch:
        for index, (name, write) in enumerate(writers.items()):
            progress.step(index, len(writers), f"Writing {name}").report(0)
            write(scratch / name)
            with (scratch / name).open("rb+") as file:
                os.fsync(file.fileno())
        progress.report(1)
        for name in writers:
            move(scratch / name, folder / name)
    return [folder / name for name in writers]


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """A hidden folder inside `folder`, which is made if need be and not left behind empty.

    Not from `tempfile`: on Windows, files made in its folders stay unreadable to colleagues once moved out.
    """
    scratch = folder / f"{SCRATCH_PREFIX}{uuid.uuid4().hex[:8]}"
    with file_errors("write to", folder):
        is_new = not folder.exists()
        scratch.mkdir(parents=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


def sweep_scratch(*folders: Path) -> None:
    """Remove the scratch folders that a crash left behind."""
    for folder in folders:
        for scratch in folder.glob(f"{SCRATCH_PREFIX}*"):
            shutil.rmtree(scratch, ignore_errors=True)


def write_file(path: Path, write: Writer) -> None:
    """For a path whose replacement has been agreed to."""
    write_files(path.parent, {path.name: write}, overwrite=True)


def relative_to(folder: Path, path: Path) -> Path | None:
    """The way from `folder` to `path`, or None if they are on different drives."""
    return Path(os.path.relpath(path, folder)) if path.absolute().anchor == folder.absolute().anchor else None


def from_relative(folder: Path, path: Path | str) -> Path:
    return Path(os.path.normpath(folder / path))


def fresh_folder(place: Path, name: str) -> Path:
    """A path in `place` that is not yet taken."""
    with file_errors("list", place):
        return place / unused_name(name, (path.name for path in place.iterdir()) if place.is_dir() else ())


def move(source: Path, target: Path) -> None:
    """On Windows, a virus scanner or indexer may hold a new file for a moment."""
    for pause in (0.05, 0.2, 0.8):
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)


def file_name(text: str) -> str:
    """`text` as a name that every system accepts and that cannot leave its folder."""
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", text)[:120].strip(" .") or "_"
    is_device = re.fullmatch(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name, re.IGNORECASE)
    return f"_{name}" if is_device else name
