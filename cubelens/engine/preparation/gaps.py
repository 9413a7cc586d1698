"""Filling the invalid values of a spectrum from the bands on either side."""

import numpy as np

MAX_INVALID = 0.1  # a pixel with a larger share of invalid bands is not analysed


class Gaps:
    """The `invalid` values of (pixels, bands), and the bands from which each is filled.

    Pixels with too many gaps are left as they are. `segments` gives one number to each unbroken series of bands, and a
    value is taken from another segment only if its own has none.
    """

    def __init__(self, invalid: np.ndarray, segments: np.ndarray | None = None) -> None:
        pixels, bands = invalid.shape
        # Only the bands that have gaps are searched, so that they alone need to be put in order by pixel.
        with_gaps = np.flatnonzero(invalid.any(axis=0)).astype(np.int32)
        found: np.ndarray = np.flatnonzero(invalid[:, with_gaps]).astype(np.int32 if invalid.size < 2**31 else np.intp)
        pixel = found // max(len(with_gaps), 1)
        band = with_gaps[found - pixel * len(with_gaps)]
        self.counts = np.bincount(pixel, minlength=pixels)
        if self.counts.max(initial=0) > MAX_INVALID * bands:
            fillable = (self.counts <= MAX_INVALID * bands)[pixel]
            pixel, band = pixel[fillable], band[fillable]
        starts = np.flatnonzero(np.diff(pixel * (bands + 1) + band, prepend=-2) != 1)
        lengths = np.diff(starts, append=len(band))
        below = np.repeat(band[starts] - 1, lengths)
        above = np.repeat(band[starts + lengths - 1] + 1, lengths)
        below, above = np.where(below < 0, above, below), np.where(above == bands, below, above)
        if segments is not None:
            own_below, own_above = (segments[side] == segments[band] for side in (below, above))
            below = np.where(own_above & ~own_below, above, below)
            above = np.where(own_below & ~own_above, below, above)
        self._gaps, self._below, self._above = ((..., pixel, side) for side in (band, below, above))
        self._share = (band - below) / np.maximum(above - below, 1)

    def fill(self, x: np.ndarray) -> None:
        """Interpolate over the gaps in place, in (pixels, bands) or in each line of (lines, pixels, bands)."""
        below = x[self._below]
        x[self._gaps] = below + self._share * (x[self._above] - below)

    def reopen(self, x: np.ndarray) -> None:
        """Set the filled values to NaN again."""
        x[self._gaps] = np.nan


def fill_gaps(x: np.ndarray, segments: np.ndarray | None = None) -> np.ndarray:
    """Interpolate over the NaNs of (pixels, bands) in place, and return how many each pixel had."""
    gaps = Gaps(np.isnan(x), segments)
    gaps.fill(x)
    return gaps.counts
