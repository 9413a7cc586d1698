"""The readers that are in use, and choosing among them.

A path can be opened anywhere in the engine, so the users' readers are not handed down: `cubelens.plugins` says once
where they come from.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.formats.band_images import BandImagesReader
from cubelens.engine.io.formats.envi import EnviReader
from cubelens.engine.io.formats.hdf5 import Hdf5Reader
from cubelens.engine.io.formats.matlab import MatlabReader
from cubelens.engine.io.formats.netcdf3 import NetCdf3Reader
from cubelens.engine.io.formats.npy import NpyReader
from cubelens.engine.io.formats.reader import Reader, read_head
from cubelens.engine.io.formats.tiff import TiffReader
from cubelens.engine.io.listing import listing

Readers = tuple[Reader, ...]

ENVI = EnviReader()
BUILT_IN_READERS: Readers = (
    ENVI,
    Hdf5Reader(),
    NetCdf3Reader(),
    MatlabReader(),
    TiffReader(),
    NpyReader(),
    BandImagesReader(),
)

_sources: list[Callable[[], Readers]] = []
_lent: ContextVar[Readers] = ContextVar("lent_readers", default=())


def add_readers(source: Callable[[], Readers]) -> None:
    """Take further readers from `source`, which is asked each time, so that it can load and reload them."""
    _sources.append(source)


@contextmanager
def using_readers(lent: Readers) -> Iterator[None]:
    """Put some readers that are not installed before all others, for the work within the context."""
    token = _lent.set(lent)
    try:
        yield
    finally:
        _lent.reset(token)


def readers() -> Readers:
    """Return the readers to choose from. The users' come first, so that they can take over a maker's kind of HDF5."""
    return (*_lent.get(), *(reader for source in _sources for reader in source()), *BUILT_IN_READERS)


def reader_by_suffix(path: Path) -> Reader | None:
    """Return the reader that a file's name suggests, without reading the file."""
    suffix = path.suffix.lower()
    reader = next((reader for reader in readers() if suffix in reader.suffixes), None)
    # Many cameras call their files .raw or .dat, and a plugin for one must not take the data of an ENVI header.
    if reader and reader not in BUILT_IN_READERS and suffix in ENVI.companion_suffixes:
        with suppress(CubelensError):
            return None if ENVI.main_file(path, listing(path.parent)) else reader
    return reader


def reader_by_content(path: Path) -> Reader | None:
    """Return the reader that recognises a file or folder."""
    head = read_head(path)
    return next((reader for reader in readers() if reader.recognises(path, head)), None)
