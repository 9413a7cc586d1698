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
        if invalid.flags.f_contiguous:
            band, pixel = np.divmod(np.flatnonzero(invalid.T), pixels)
        else:
            pixel, band = np.divmod(np.flatnonzero(invalid), bands)
        self.counts = np.bincount(pixel, minlength=pixels)
        fillable = self.counts[pixel] <= MAX_INVALID * bands
        pixel, band = pixel[fillable], band[fillable]
        below, above = _nearest_valid(invalid, pixel, band, -1), _nearest_valid(invalid, pixel, band, 1)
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


def _nearest_valid(invalid: np.ndarray, pixel: np.ndarray, band: np.ndarray, step: int) -> np.ndarray:
    """Return the next valid band in the direction of `step`, or the index just beyond the spectrum."""
    found, bands = band + step, invalid.shape[1]
    while (searching := invalid[pixel, found % bands] & (found >= 0) & (found < bands)).any():
        found += step * searching
    return found
