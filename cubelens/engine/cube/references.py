"""This module reduces a white or dark reference to what calibration needs."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import quantiles_by_band
from cubelens.engine.io.raster import Raster

FEW_LINES = 8  # below this, a deviation along the lines is itself too noisy to use
ROUNDING = 12**-0.5  # the deviation that rounding to whole counts adds
MAD_TO_DEVIATION = 1.4826  # a normal distribution's standard deviation over its median absolute deviation
ON_PANEL = 0.8  # a line with less than this share of the usual level missed the panel


class UnfitReference(CubelensError):
    """A reference cannot be read, or does not go with its scan."""


class ForeignReference(UnfitReference):
    """A reference is sound, but is from another camera or from other settings."""

    def __init__(self, mismatch: str) -> None:
        super().__init__(f"{mismatch} Pick a reference taken with the same camera settings.")
        self.mismatch = mismatch


@dataclass(frozen=True, eq=False)
class Reference:
    """This is a reference that has been averaged over its lines.

    `mean` and `deviation` are (samples, bands) in physical units, with NaN where they are invalid.
    """

    raster: Raster
    lines: int
    """The number of lines that were averaged."""
    first_line: int
    mean: np.ndarray
    deviation: np.ndarray
    stored_peak: np.ndarray
    """The highest stored number of each detector element."""
    line_levels: np.ndarray
    """The mean stored number of each line."""

    def noise(self) -> np.ndarray:
        """Estimate the standard deviation of one reading, for each band."""
        if self.lines >= FEW_LINES or self.raster.shape[1] < 2:
            noise = median_over_columns(self.deviation)
        else:
            line = to_physical(self.raster, self.raster.read(slice(self.first_line, self.first_line + 1))[0])
            steps = np.abs(np.diff(np.where(np.isnan(self.mean), np.nan, line), axis=0))
            noise = median_over_columns(steps) * MAD_TO_DEVIATION / np.sqrt(2)  # from a median step to a deviation
        is_counts = self.raster.dtype.kind in "iu"
        return np.fmax(noise, ROUNDING / np.abs(self.raster.metadata.span) if is_counts else 0.0)


def to_physical(raster: Raster, stored: np.ndarray, bands: slice = slice(None)) -> np.ndarray:
    """Apply the header's gain, offset and scale to stored numbers. Those that are to be ignored become NaN."""
    zero, span = raster.scaling(bands)
    values = (stored - zero) / span
    values[~np.isfinite(values) | is_ignored(raster, stored)] = np.nan
    return values


def is_ignored(raster: Raster, stored: np.ndarray) -> np.ndarray | bool:
    """Mark the stored numbers that stand for missing data or lie outside the valid range."""
    with np.errstate(over="ignore"):  # a value that the stored type cannot hold matches nothing
        marks = [stored == mark for mark in raster.metadata.ignore]
        if valid := raster.metadata.valid_range:
            marks += [stored < valid[0], stored > valid[1]]
        return reduce(np.logical_or, marks, np.False_)  # type: ignore[return-value]


def median_over_columns(values: np.ndarray) -> np.ndarray:
    return quantiles_by_band(values.astype(np.float32), [0.5])[0]


def lines_on_the_panel(white: Reference) -> np.ndarray:
    """Mark the lines of a white that show the panel, since its scan may begin before the panel or run past it."""
    return ~(white.line_levels < ON_PANEL * np.quantile(white.line_levels, 0.9))


def average_reference(raster: Raster, progress: Progress, region: np.ndarray | None = None) -> Reference:
    """Average a raster over its lines.

    With a `region` of (lines, samples), only those pixels count, and the columns outside it are NaN.
    """
    lines, samples, bands = raster.shape
    first = 0 if region is None else int(region.any(axis=1).argmax())
    start = raster.read(slice(first, first + 1))[0].astype(np.result_type(raster.dtype, np.float32))
    # Sums of differences from the first line stay small, so that single precision holds counts exactly.
    origin, peak = np.nan_to_num(start, posinf=0, neginf=0), np.zeros_like(start)
    total, squares = (np.zeros_like(origin, dtype=np.float64) for _ in range(2))
    count: np.ndarray | int = 0
    line_levels = np.zeros(lines)
    may_have_gaps = raster.dtype.kind == "f" or raster.metadata.has_invalid_values or region is not None
    for block in raster.blocks():
        progress.report(block.start / lines)
        if region is not None and not region[block].any():
            continue
        stored = raster.read(block)
        steps = stored.astype(origin.dtype)
        steps -= origin
        count += len(steps)
        if may_have_gaps:
            gaps = ~np.isfinite(steps) | is_ignored(raster, stored)
            if region is not None:
                gaps |= ~region[block, :, None]
            stored = np.where(gaps, 0, stored)
            steps[gaps] = 0
            count = count - gaps.sum(axis=0)
        line_levels[block] = stored[:, :: 1 + samples // 64, :: 1 + bands // 32].mean(axis=(1, 2))
        np.fmax(peak, stored.max(axis=0), out=peak)
        total += steps.sum(axis=0)
        squares += np.einsum("ijk,ijk->jk", steps, steps)
    with np.errstate(invalid="ignore", divide="ignore"):
        shift = total / count
        variance = np.maximum(squares - total * shift, 0) / np.maximum(count - 1, 1)
    metadata = raster.metadata
    mean = (origin + shift - metadata.zero) / metadata.span
    averaged_lines = lines if region is None else int(region.sum(axis=0).max())
    return Reference(raster, averaged_lines, first, mean, np.sqrt(variance) / np.abs(metadata.span), peak, line_levels)
