"""Recognising a capture by its stored values, whatever its name, its header and its file's time are."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.digests import short_digest
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.progress import Progress
from cubelens.engine.io.raster import Raster


@dataclass(frozen=True)
class Content:
    """What a batch remembers of a capture's values."""

    first_line: str
    """The digest of the first line, which rules out most other captures without reading them whole."""
    digest: str
    """The digest of all values."""
    nonzero: int
    """The number of values that are not zero. A camera that goes on writing can only add to them."""
    lines: int
    bands: int
    settled: str
    """The digest of the first `lines` and `bands`, which stay as they are if the camera goes on writing."""


@dataclass(frozen=True, eq=False)
class Checksums:
    """A checksum for each line and band, over every value. It is zero where nothing has been written."""

    sums: np.ndarray
    nonzero: int

    @classmethod
    def of(cls, raster: Raster, progress: Progress) -> Checksums:
        def of_block(block: slice) -> tuple[np.ndarray, int]:
            return _sums(values := raster.read(block)), int(np.count_nonzero(values))

        sums, counts = zip(*map_threads(of_block, raster.blocks(), progress), strict=True)
        return cls(np.concatenate(sums), sum(counts))

    def content(self) -> Content:
        """Condense the checksums to the digests that a record stores."""
        # The last line or band that holds anything may be half written.
        written = (np.flatnonzero(self.sums.any(axis=axis)) for axis in (1, 0))
        lines, bands = (max(int(indices[-1]), 1) if len(indices) else 0 for indices in written)
        settled = _digest(self.sums[:lines, :bands])
        return Content(_digest(self.sums[:1]), _digest(self.sums), self.nonzero, lines, bands, settled)

    def continues(self, earlier: Content) -> bool:
        """Tell whether this is the earlier capture, either as it was or grown since."""
        if self.nonzero <= earlier.nonzero:
            return _digest(self.sums) == earlier.digest
        return _digest(self.sums[: earlier.lines, : earlier.bands]) == earlier.settled


def first_line(raster: Raster) -> str:
    """Compute `Content.first_line` by reading only that line."""
    return _digest(_sums(raster.read(slice(0, 1))))


def _sums(values: np.ndarray) -> np.ndarray:
    """Sum the values' bits along each line, with an odd weight for each position, so that any change or move shows."""
    weights = np.frombuffer(hashlib.shake_128().digest(8 * values.shape[1]), "<u8") | np.uint64(1)
    bits = values.view(np.dtype(f"u{values.itemsize}").newbyteorder(values.dtype.byteorder))
    return np.einsum("lsb,s->lb", bits, weights)


def _digest(sums: np.ndarray) -> str:
    return short_digest(repr(sums.shape).encode() + sums.astype("<u8").tobytes())
