"""This module defines the contract that every file format keeps, built in or not."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from cubelens.engine.core.errors import file_errors
from cubelens.engine.io.formats.stored import Contents
from cubelens.engine.io.listing import Listing
from cubelens.engine.io.read_options import ReadOptions

HEAD_BYTES = 512


@dataclass(frozen=True)
class Reader:
    """A reader lists the cubes in the files of one format. It needs a `label`, `suffixes` and `read`.

    Asking about the layout, size limits, unpacking and calibration are shared by all formats. A reader keeps no state,
    so two of one class are equal. It is pickled along with its `Source` when a batch runs in other processes.
    """

    label: ClassVar[str]
    """The name of the format, as messages show it."""
    suffixes: ClassVar[tuple[str, ...]] = ()
    """The usual suffixes of its files or folders, in lower case and with the dot."""
    companion_suffixes: ClassVar[tuple[str, ...]] = ()
    """The usual suffixes of the other files of a scan, which a user may pick in place of the main file."""
    magic: ClassVar[tuple[bytes, ...]] = ()
    """The bytes with which its files may begin."""

    def read(self, path: Path, options: ReadOptions) -> Contents:
        """List the cubes in a scan's file or folder without reading their values.

        `path` is what the user picked, so it may be a companion file.
        """
        raise NotImplementedError

    def recognises(self, path: Path, head: bytes) -> bool:
        """Tell whether a file or folder is surely in this format, whatever it is called.

        `head` holds the first bytes of a file, and is empty for a folder. A folder that a reader recognises is one
        scan, and is not searched for others.
        """
        return head.startswith(self.magic)

    def may_read(self, path: Path) -> bool:
        """Tell whether to try this reader on a file or folder that no reader recognises, such as a damaged file."""
        return path.suffix.lower() in self.suffixes and not path.is_dir()

    def main_file(self, path: Path, beside: Listing) -> Path | None:
        """Return the main file of the scan of which `path` is a companion, if any. `beside` lists its folder."""
        return None

    def scan_name(self, path: Path) -> str:
        """Return the name of the scan whose main file is `path`, which has one of the reader's suffixes."""
        return path.stem


Readers = tuple[Reader, ...]
"""The readers to choose from. If several fit a file, the first is used."""


def reader_by_suffix(path: Path, readers: Readers) -> Reader | None:
    """Return the reader that a file's name suggests, without touching the disk."""
    suffix = path.suffix.lower()
    return next((reader for reader in readers if suffix in reader.suffixes), None)


def reader_by_content(path: Path, readers: Readers) -> Reader | None:
    """Return the reader that recognises a file or folder."""
    head = read_head(path)
    return next((reader for reader in readers if reader.recognises(path, head)), None)


def read_head(path: Path) -> bytes:
    """Return the first bytes of a file, or none for a folder."""
    with file_errors("read", path):
        try:
            with path.open("rb", buffering=0) as file:
                return file.read(HEAD_BYTES)
        except OSError:
            if path.is_dir():  # asked only now, since a search tries every file of a folder
                return b""
            raise
