"""Filling the invalid values of a spectrum from the bands on either side."""

import numpy as np

MOST_INVALID = 0.1  # a pixel with a larger share of invalid bands is not analysed


class Gaps:
    """Where (pixels, bands) are `invalid`, and which bands fill each gap. Pixels with too many are left as they are.

    `stretches` numbers the unbroken runs of bands; a value is taken from another run only for want of its own.
    """

    def __init__(self, invalid: np.ndarray, stretches: np.ndarray | None = None) -> None:
        pixels, bands = invalid.shape
        if invalid.flags.f_contiguous:
            band, pixel = np.divmod(np.flatnonzero(invalid.T), pixels)
        else:
            pixel, band = np.divmod(np.flatnonzero(invalid), bands)
        self.counts = np.bincount(pixel, minlength=pixels)
        fillable = self.counts[pixel] <= MOST_INVALID * bands
        pixel, band = pixel[fillable], band[fillable]
        below, above = _nearest_valid(invalid, pixel, band, -1), _nearest_valid(invalid, pixel, band, 1)
        below, above = np.where(below < 0, above, below), np.where(above == bands, below, above)
        if stretches is not None:
            own_below, own_above = (stretches[side] == stretches[band] for side in (below, above))
            below, above = (
                np.where(own_above & ~own_below, above, below),
                np.where(own_below & ~own_above, below, above),
            )
        self._gaps, self._below, self._above = ((..., pixel, side) for side in (band, below, above))
        self._share = (band - below) / np.maximum(above - below, 1)

    def fill(self, x: np.ndarray) -> None:
        """Interpolate in place, in (pixels, bands) or in each of (lines, pixels, bands)."""
        below = x[self._below]
        x[self._gaps] = below + self._share * (x[self._above] - below)

    def reopen(self, x: np.ndarray) -> None:
        x[self._gaps] = np.nan


def fill_gaps(x: np.ndarray, stretches: np.ndarray | None = None) -> np.ndarray:
    """Interpolate over the NaNs of (pixels, bands) in place, and return how many each pixel had."""
    gaps = Gaps(np.isnan(x), stretches)
    gaps.fill(x)
    return gaps.counts


def _nearest_valid(invalid: np.ndarray, pixel: np.ndarray, band: np.ndarray, step: int) -> np.ndarray:
    """The next valid band in the direction of `step`, or the one past the end."""
    found, bands = band + step, invalid.shape[1]
    while (searching := invalid[pixel, found % bands] & (found >= 0) & (found < bands)).any():
        found += step * searching
    return found
