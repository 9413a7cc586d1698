"""A raster gives a cube's stored numbers before any calibration, and what their file says about them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.memory import aligned_empty
from cubelens.engine.core.parallel import slices
from cubelens.engine.io.quantity import Evidence

ALL = slice(None)
BLOCK_VALUES = 3 * 2**19  # 6 MB of float32: within cache, yet large enough to keep threads off the GIL
PIECES, PIECE_BYTES = 64, 4096

# The axes of (lines, samples, bands) from slowest to fastest on disk.
INTERLEAVES = {"bil": (0, 2, 1), "bip": (0, 1, 2), "bsq": (2, 0, 1)}


def stamp_of(path: Path) -> tuple[int, int]:
    """Return a file's size in bytes and its modification time in nanoseconds."""
    with file_errors("read", path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, eq=False)
class Metadata:
    """Metadata is what a file says about its numbers.

    A physical value is (stored - zero) / span, where `zero` and `span` are single numbers or one for each band.
    """

    wavelengths: np.ndarray | None = None
    unit: str = "nm"
    """The unit in which the bands are shown. The wavelengths are in nm in any case."""
    marked_bad: np.ndarray | None = None
    zero: np.ndarray | float = 0.0
    span: np.ndarray | float = 1.0
    """The divisor that gives physical values. It is NaN for a band that cannot be scaled."""
    scale: float = 1.0
    """The stored number that stands for a value of 1. It is a factor of `span`."""
    ignore: tuple[float, ...] = ()
    """The stored numbers that mark a value as missing."""
    valid_range: tuple[float, float] | None = None
    """The lowest and the highest stored number that is valid."""
    exposure: float | None = None
    second_detector: tuple[int, float] | None = None
    """The band at which a second detector takes over, and that detector's exposure."""
    ceiling: float | None = None
    """The stored number at which the sensor saturates, if the header says."""
    evidence: tuple[Evidence, ...] = ()
    """The header's evidence on which quantity the file holds."""
    default_bands: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    header: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_scaled(self) -> bool:
        return bool(np.any(self.span != 1) or np.any(self.zero != 0))

    @property
    def has_invalid_values(self) -> bool:
        return bool(self.ignore or self.valid_range)


@dataclass(frozen=True, eq=False, kw_only=True)
class Raster:
    """A raster reads stored numbers in the shape (lines, samples, bands), wherever they are kept."""

    name: str
    shape: tuple[int, int, int]
    dtype: np.dtype
    interleave: str
    metadata: Metadata
    dark: "Raster | None" = None
    """The dark that the camera recorded in the same file."""
    response: np.ndarray | None = None
    """The relative sensitivity of each detector element as (samples, bands), if the file gives it."""

    def with_metadata(self, **changes: Any) -> Self:
        return replace(self, metadata=replace(self.metadata, **changes))

    def read(self, lines: slice = ALL, samples: slice = ALL, bands: slice = ALL) -> np.ndarray:
        """Return values as (lines, samples, bands), laid out in memory as stored. Callers must not write to them."""
        raise NotImplementedError

    def scaling(self, bands: slice = ALL) -> tuple[np.ndarray, np.ndarray]:
        """Return the `zero` and the `span` of the metadata for each of some bands."""
        zero, span = (np.broadcast_to(term, self.shape[2])[bands] for term in (self.metadata.zero, self.metadata.span))
        return zero, span

    def blocks(self) -> list[slice]:
        """Split the lines into runs that are small enough to work on at once, whatever the interleave.

        With few bands, it is the distances from each pixel to every prototype that take the memory.
        """
        lines, samples, bands = self.shape
        return slices(lines, max(1, BLOCK_VALUES // (samples * max(bands, 64))))

    @property
    def written(self) -> int:
        """The time at which the values were last written, in nanoseconds, or 0 if the raster has no file."""
        return 0

    def fingerprint(self) -> bytes:
        """Return bytes that change when the raster's content does."""
        raise NotImplementedError

    def check_unchanged(self) -> None:
        """Raise an error if the raster's files have changed since it was opened."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrayRaster(Raster):
    """This raster takes its values from an array."""

    array: np.ndarray

    def read(self, lines: slice = ALL, samples: slice = ALL, bands: slice = ALL) -> np.ndarray:
        return self.array[lines, samples, bands]

    def fingerprint(self) -> bytes:
        bits = self.array.view(f"u{self.dtype.itemsize}")
        return repr(self.shape).encode() + bits.sum(axis=2, dtype=np.uint64).tobytes()


def array_raster(array: np.ndarray, metadata: Metadata) -> ArrayRaster:
    """Wrap a (lines, samples, bands) array of real numbers as a raster. Masked values become NaN."""
    if array.ndim != 3 or array.size == 0:
        raise CubelensError(f"A cube must have the shape (lines, samples, bands), not {array.shape}.")
    if array.dtype.kind not in "iuf" or array.itemsize > 8:
        raise CubelensError(f"A cube must hold real numbers, not {array.dtype}.")
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.result_type(array, np.float32)), np.nan)
    return ArrayRaster(
        name="array", shape=array.shape, dtype=array.dtype, interleave="bip", metadata=metadata, array=array
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredRaster(Raster):
    """This raster comes from one or more files."""

    path: Path
    axes: str
    """The order of the axes in the file: y for lines, x for samples and b for bands."""
    stamps: Mapping[Path, tuple[int, int]]
    """The size and modification time that each of the files had when it was opened."""
    signed_fields: Mapping[str, str]
    """The header fields that go into the fingerprint."""

    def lines(self, start: int, stop: int) -> "StoredRaster":
        """Return a run of lines as a raster of its own."""
        own = {one.name: getattr(self, one.name) for one in fields(StoredRaster)}
        own["shape"] = stop - start, *self.shape[1:]
        return Lines(**own, whole=self, start=start)

    def check_unchanged(self) -> None:
        for path, stamp in self.stamps.items():
            if stamp_of(path) != stamp:
                raise CubelensError(f"{path} has changed since it was opened. Open it again.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Lines(StoredRaster):
    """This raster is a run of another's lines, such as a scan without the dark at its end."""

    whole: StoredRaster
    start: int

    def read(self, lines: slice = ALL, samples: slice = ALL, bands: slice = ALL) -> np.ndarray:
        own = range(self.start, self.start + self.shape[0])[lines]
        wanted = slice(own.start, own.stop if own.stop >= 0 else None, own.step) if own else slice(0)
        return self.whole.read(wanted, samples, bands)

    def fingerprint(self) -> bytes:
        return self.whole.fingerprint()

    @property
    def written(self) -> int:
        return self.whole.written


@dataclass(frozen=True, eq=False, kw_only=True)
class UnpackedRaster(StoredRaster, ArrayRaster):
    """This raster could not be read in place, and has been unpacked into a scratch file."""

    def fingerprint(self) -> bytes:
        values = self.array.transpose(INTERLEAVES[self.interleave]).reshape(-1)
        starts = range(0, values.size, max(PIECE_BYTES, values.size // PIECES))
        described = repr((self.shape, sorted(self.signed_fields.items()))).encode()
        return described + b"".join(values[start : start + PIECE_BYTES].tobytes() for start in starts)

    @property
    def written(self) -> int:
        return max(written for _, written in self.stamps.values())


@dataclass(frozen=True, eq=False, kw_only=True)
class FileRaster(StoredRaster):
    """This raster lies in a flat binary file, which is read and not mapped: a mapped file that shrinks kills Python."""

    offset: int

    def fingerprint(self) -> bytes:
        """Return the file's size, its header fields and evenly spaced pieces, so that a large file is not read
        whole.
        """
        size, _ = self.stamps[self.path]
        pieces = [repr((size, sorted(self.signed_fields.items()))).encode()]
        with file_errors("read", self.path), self.path.open("rb") as file:
            for start in range(0, size, max(PIECE_BYTES, size // PIECES)):
                file.seek(start)
                pieces.append(file.read(PIECE_BYTES))
        return b"".join(pieces)

    @property
    def written(self) -> int:
        return self.stamps[self.path][1]

    def read(self, lines: slice = ALL, samples: slice = ALL, bands: slice = ALL) -> np.ndarray:
        order = INTERLEAVES[self.interleave]
        _, rows, columns = (self.shape[axis] for axis in order)
        outer, middle = (range(self.shape[axis])[(lines, samples, bands)[axis]] for axis in order[:2])
        first, last = sorted((middle[0], middle[-1])) if middle else (0, -1)
        # Nearly whole planes are read whole, in one call: each call lets go of the GIL and must win it back.
        at_once = outer.step == 1 and last - first + 1 >= 0.85 * rows
        start, stop = (0, rows) if at_once else (first, last + 1)
        planes = aligned_empty((len(outer), stop - start, columns), self.dtype)
        row_bytes = columns * self.dtype.itemsize
        target, size = planes.reshape(-1).view(np.uint8).data, planes.nbytes if at_once else (stop - start) * row_bytes
        with file_errors("read", self.path), self.path.open("rb", buffering=0) as file:
            for number, index in enumerate(outer[:1] if at_once else outer):
                position = self.offset + (index * rows + start) * row_bytes
                self._fill(target[number * size : (number + 1) * size], file, position)
        wanted = planes[:, first - start : last + 1 - start][:, :: middle.step, (lines, samples, bands)[order[2]]]
        return wanted.transpose([order.index(axis) for axis in range(3)])

    def _fill(self, unread: memoryview, file: BinaryIO, position: int) -> None:
        while unread:
            count = _read_at(file, unread, position)
            if not count:
                raise CubelensError(f"{self.path} has become shorter since it was opened. Open it again.")
            unread, position = unread[count:], position + count


def _read_at(file: BinaryIO, target: memoryview, position: int) -> int:
    """Read into `target` from `position`, and return the number of bytes read.

    This is one system call where possible, because a band of a BIL file takes one read for each line.
    """
    if hasattr(os, "preadv"):
        return os.preadv(file.fileno(), [target[: 2**30]], position)
    file.seek(position)
    return file.readinto(target)  # type: ignore[attr-defined]
