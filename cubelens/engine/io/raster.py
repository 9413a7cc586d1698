"""Stored numbers, before any calibration, and what their file says about them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.parallel import slices
from cubelens.engine.io.quantity import Evidence

ALL = slice(None)
BLOCK_VALUES = 3 * 2**19  # 6 MB of float32: within cache, yet large enough to keep threads off the GIL
PIECES, PIECE_BYTES = 64, 4096

# The axes of (lines, samples, bands) from slowest to fastest on disk.
INTERLEAVES = {"bil": (0, 2, 1), "bip": (0, 1, 2), "bsq": (2, 0, 1)}


def stamp_of(path: Path) -> tuple[int, int]:
    with file_errors("read", path):
        status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, eq=False)
class Metadata:
    """A physical value is (stored - zero) / span, where both are numbers or one per band."""

    wavelengths: np.ndarray | None = None
    unit: str = "nm"
    """The one in which the bands are shown. The wavelengths are in nm in any case."""
    marked_bad: np.ndarray | None = None
    zero: np.ndarray | float = 0.0
    span: np.ndarray | float = 1.0
    """NaN for a band that cannot be scaled."""
    scale: float = 1.0
    """The part of `span` that is the number which stands for a value of 1."""
    ignore: tuple[float, ...] = ()
    valid_range: tuple[float, float] | None = None
    """In stored numbers."""
    exposure: float | None = None
    second_detector: tuple[int, float] | None = None
    """The band at which it takes over, and its exposure."""
    ceiling: float | None = None
    evidence: tuple[Evidence, ...] = ()
    """What the header says about the quantity."""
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
        """(lines, samples, bands), laid out in memory as it is stored. Callers must not write to it."""
        raise NotImplementedError

    def blocks(self) -> list[slice]:
        """Runs of lines small enough to work on at once. They do not depend on the interleave.

        With few bands, it is the distances from each pixel to every prototype that take the memory.
        """
        lines, samples, bands = self.shape
        return slices(lines, max(1, BLOCK_VALUES // (samples * max(bands, 64))))

    @property
    def written(self) -> int:
        """When its values last were, in nanoseconds; 0 if it has no file."""
        return 0

    def fingerprint(self) -> bytes:
        """Changes with its content."""
        raise NotImplementedError

    def check_unchanged(self) -> None:
        """Refuse to go on if it is no longer what was opened."""


@dataclass(frozen=True, eq=False, kw_only=True)
class ArrayRaster(Raster):
    array: np.ndarray

    def read(self, lines: slice = ALL, samples: slice = ALL, bands: slice = ALL) -> np.ndarray:
        return self.array[lines, samples, bands]

    def fingerprint(self) -> bytes:
        bits = self.array.view(f"u{self.dtype.itemsize}")
        return repr(self.shape).encode() + bits.sum(axis=2, dtype=np.uint64).tobytes()


def array_raster(array: np.ndarray, metadata: Metadata) -> ArrayRaster:
    if array.ndim != 3 or array.size == 0:
        raise CubelensError(f"A cube must have the shape (lines, samples, bands), not {array.shape}.")
    if array.dtype.kind not in "iuf" or array.itemsize > 8:
        raise CubelensError(f"A cube must hold real numbers, not {array.dtype}.")
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(np.result_type(array, np.float32)), np.nan)
    lines, samples, bands = array.shape
    return ArrayRaster(
        name="array",
        shape=(lines, samples, bands),
        dtype=array.dtype,
        interleave="bip",
        metadata=metadata,
        array=array,
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredRaster(Raster):
    path: Path
    axes: str
    """As its file has them."""
    stamps: Mapping[Path, tuple[int, int]]
    """The size and time of writing of each of its files, when they were opened."""
    signed_fields: Mapping[str, str]
    """The part of its header that goes into its fingerprint."""

    def lines(self, start: int, stop: int) -> "StoredRaster":
        """A run of its lines, as a raster of its own."""
        own = {one.name: getattr(self, one.name) for one in fields(StoredRaster)}
        own["shape"] = stop - start, *self.shape[1:]
        return Lines(**own, whole=self, start=start)

    def check_unchanged(self) -> None:
        for path, stamp in self.stamps.items():
            if stamp_of(path) != stamp:
                raise CubelensError(f"{path} has changed since it was opened. Open it again.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Lines(StoredRaster):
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
    def fingerprint(self) -> bytes:
        values = self.array.transpose(INTERLEAVES[self.interleave]).reshape(-1)
        pieces = [
            values[start : start + PIECE_BYTES].tobytes()
            for start in range(0, values.size, max(PIECE_BYTES, values.size // PIECES))
        ]
        described = repr((self.shape, sorted(self.signed_fields.items()))).encode()
        return b"".join([described, *pieces])

    @property
    def written(self) -> int:
        return max(written for _, written in self.stamps.values())


@dataclass(frozen=True, eq=False, kw_only=True)
class FileRaster(StoredRaster):
    """A flat binary file. It is read, not mapped: a mapped file that shrinks kills the process."""

    offset: int

    def fingerprint(self) -> bytes:
        """Of a large file, only pieces are read."""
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
        planes = np.empty((len(outer), stop - start, columns), self.dtype)
        row_bytes = columns * self.dtype.itemsize
        target, size = planes.reshape(-1).view(np.uint8).data, planes.nbytes if at_once else (stop - start) * row_bytes
        with file_errors("read", self.path), self.path.open("rb", buffering=0) as file:
            for number, index in enumerate(outer[:1] if at_once else outer):
                self._fill(
                    target[number * size : (number + 1) * size], file, self.offset + (index * rows + start) * row_bytes
                )
        wanted = planes[:, first - start : last + 1 - start][:, :: middle.step, (lines, samples, bands)[order[2]]]
        return wanted.transpose([order.index(axis) for axis in range(3)])

    def _fill(self, unread: memoryview, file: BinaryIO, position: int) -> None:
        while unread:
            count = _read_at(file, unread, position)
            if not count:
                raise CubelensError(f"{self.path} has become shorter since it was opened. Open it again.")
            unread, position = unread[count:], position + count


def _read_at(file: BinaryIO, target: memoryview, position: int) -> int:
    """In one call where the system has it: a band of a BIL file takes one for each line."""
    if hasattr(os, "preadv"):
        return os.preadv(file.fileno(), [target[: 2**30]], position)
    file.seek(position)
    return file.readinto(target)  # type: ignore[attr-defined]
