"""A probe is a pixel sample of stored numbers, from which a scan's quantity, fill value and saturation are judged."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.cube.band_statistics import probe_positions
from cubelens.engine.cube.references import is_ignored, to_physical
from cubelens.engine.io.raster import Raster, StoredRaster
from cubelens.engine.io.revisions import Revision
from cubelens.engine.report.notes import Note

MIN_FLAT_BANDS = 3  # with fewer, equal values in all of them are no sign of a fill
TYPE_LIMITS = (2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1)
HUGE = 1e19


@dataclass(frozen=True, eq=False)
class Probe:
    stored: np.ndarray
    """The stored numbers on a grid over the scan, as (pixels, bands)."""
    edge: np.ndarray
    """The stored numbers along the scan's four sides, as (pixels, bands)."""

    @classmethod
    def of(cls, scan: Raster) -> "Probe":
        lines, samples = (np.unique(positions) for positions in probe_positions(scan.shape))
        inner, edge = [], []
        for line in lines[::2]:
            stored = scan.read(slice(line, line + 1))[0]
            inner.append(stored[samples])
            edge.append(stored[[0, -1]])
        edge += [scan.read(slice(line, line + 1))[0, samples] for line in (0, scan.shape[0] - 1)]
        return cls(np.concatenate(inner), np.concatenate(edge))

    @cached_property
    def is_whole(self) -> bool:
        """Whether all the probed numbers are whole, as a camera's counts are."""
        finite = self.stored[np.isfinite(self.stored)]
        return self.stored.dtype.kind in "iu" or np.array_equal(finite, np.round(finite))

    def top(self, scan: Raster) -> float:
        """Return the typical top of the valid values, scaled as the header says. Zeros are often a mask, and are
        left out.
        """
        stored = self.stored[:: 1 + self.stored.size // 2**15]
        values = to_physical(scan, stored)[stored != 0]
        return typical_top(values) if values.size else 0.0


def typical_top(values: np.ndarray) -> float:
    """Return the value that nine in ten stay under, so that glare does not count."""
    return finite_quantiles(values, 0, 0.9)[1]


def with_fill_ignored(scan: StoredRaster, probe: Probe) -> StoredRaster:
    """Return the scan with any undeclared fill value marked as invalid.

    Programs mark pixels without data by one impossible value in every band, and often do not declare it.
    """
    if scan.shape[2] < MIN_FLAT_BANDS:
        return scan
    pixels = np.concatenate([probe.stored, probe.edge])
    # A bad band holds one value, or none, in data and fill alike.
    varying = np.flatnonzero(np.fmax.reduce(pixels) > np.fmin.reduce(pixels))
    if len(varying) < MIN_FLAT_BANDS:
        return scan
    marks = pixels[:, varying[0]]
    is_flat = marks == pixels[:, varying[-1]]
    is_flat[is_flat] = (pixels[np.ix_(is_flat, varying)] == marks[is_flat, None]).all(axis=1)
    if not is_flat.any() or is_flat.all():
        return scan
    others = pixels[np.ix_(~is_flat, varying)]
    # Some pixels are filled in part.
    is_suspect = np.isin(others, marks[is_flat]) & ((others < 0) | np.isin(others, TYPE_LIMITS))
    others = np.where(is_ignored(scan, others) | is_suspect, np.nan, others.astype(float))
    low, high = finite_quantiles(others, 0.001, 0.999)
    flat_values = np.unique(marks[is_flat])
    fills = [value for value in flat_values if _is_fill(float(value), low, high) and not is_ignored(scan, value)]
    notes = [Note(f"Pixels of {fill:g} in every band hold no data; they are invalid.", Revision.FILL) for fill in fills]
    metadata = scan.metadata
    return scan.with_metadata(ignore=(*metadata.ignore, *map(float, fills)), notes=(*metadata.notes, *notes))


def _is_fill(value: float, low: float, high: float) -> bool:
    """Tell whether a value lies outside the data and is one that programs choose as a fill.

    Black pixels are dealt with later.
    """
    if low <= value <= high or not np.isfinite(value):
        return False
    is_far_below = value < min(low, 0) - (high - low) / 2
    is_nines = bool(re.fullmatch(r"-?9{3,}(\.9+)?", f"{value:.7g}"))
    return is_far_below or is_nines or abs(value) > HUGE or (value > 2 * high and value in TYPE_LIMITS)
