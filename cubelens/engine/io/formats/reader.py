"""This module defines the contract that every file format keeps, built in or not."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from cubelens.engine.core.errors import file_errors
from cubelens.engine.core.plugin import Plugin
from cubelens.engine.io.formats.stored import Contents
from cubelens.engine.io.listing import Listing
from cubelens.engine.io.read_options import ReadOptions

HEAD_BYTES = 512


class Reader(Plugin):
    """The base of every file format. A reader lists the cubes in a file or folder, without reading their values.

    A subclass needs only an `id`, a `label`, its `suffixes` and `read`. Asking about the layout, size limits, finding
    references and calibration are shared by all formats. A reader must keep no state.

    Attributes
    ----------
    id : str
        Its name among the readers, in lower-case letters, digits and hyphens.
    label : str
        The name of the format, as messages show it.
    suffixes : tuple of str
        The usual suffixes of its files or folders, in lower case and with the dot.
    companion_suffixes : tuple of str
        The suffixes of the other files of a scan, which have the same name. They are no scans of their own.
    magic : tuple of bytes
        The bytes with which its files may begin. If there are any, they tell the format whatever a file is called.

    Examples
    --------
    >>> from cubelens.plugins import Reader, array_contents
    >>> class Npz(Reader):
    ...     id, label, suffixes = "npz", "Zipped NumPy", (".npz",)
    ...
    ...     def read(self, path, options):
    ...         with np.load(path) as file:
    ...             return array_contents(path, file["cube"], axes="yxb")
    >>> Npz().suffixes
    ('.npz',)
    """

    noun = "reader"
    suffixes: ClassVar[tuple[str, ...]] = ()
    companion_suffixes: ClassVar[tuple[str, ...]] = ()
    magic: ClassVar[tuple[bytes, ...]] = ()

    def read(self, path: Path, options: ReadOptions) -> Contents:
        """List the cubes in a scan's file or folder without reading their values.

        `path` is the main file. Only a reader with a `main_file` of its own is given the companion that was picked.
        """
        raise NotImplementedError

    def recognises(self, path: Path, head: bytes) -> bool:
        """Tell whether a file or folder is surely in this format, whatever it is called.

        `head` holds the first bytes of a file, and is empty for a folder. A folder that a reader recognises is one
        scan, and is not searched for others.
        """
        return head.startswith(self.magic) if self.magic else path.suffix.lower() in self.suffixes

    def may_read(self, path: Path) -> bool:
        """Tell whether to try this reader on a file or folder that no reader recognises, such as a damaged file."""
        return path.suffix.lower() in self.suffixes and not path.is_dir()

    def main_file(self, path: Path, beside: Listing) -> Path | None:
        """Return the main file of the scan of which `path` is a companion, if any. `beside` lists its folder."""
        suffixes = self.suffixes if path.suffix.lower() in self.companion_suffixes else ()
        return next(iter(namesakes(path, suffixes, beside)), None)

    def scan_name(self, path: Path) -> str:
        """Return the name of the scan whose main file is `path`, which has one of the reader's suffixes."""
        return path.stem


def namesakes(path: Path, suffixes: Sequence[str], beside: Listing) -> list[Path]:
    """List the files that are named like `path`, but for one of these suffixes."""
    return [file for suffix in suffixes if (file := beside.files.get(path.stem.lower() + suffix))]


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
