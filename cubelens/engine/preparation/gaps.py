"""Filling the invalid values of a spectrum from the bands on either side."""

import numpy as np

MAX_INVALID = 0.1  # a pixel with a larger share of invalid bands is not analysed


class Gaps:
    """The `invalid` values of (pixels, bands), and the bands from which each is filled.

    Pixels with too many gaps are left as they are. `segments` gives one number to each unbroken series of bands, and a
    value is taken from another segment only if its own has none.
    """

    def __init__(self, invalid: np.ndarray, segments: np.ndarray | None = None) -> None:
        bands = invalid.shape[1]
        # Only the bands that have gaps are searched, so that they alone need to be put in order by pixel.
        with_gaps = np.flatnonzero(invalid.any(axis=0)).astype(np.int32)
        some = invalid.T[with_gaps]
        self.counts = some.view(np.uint8).sum(axis=0, dtype=np.int32)
        some &= self.counts <= MAX_INVALID * bands
        found: np.ndarray = np.flatnonzero(some.T).astype(np.int32 if invalid.size < 2**31 else np.intp)
        pixel = found // max(len(with_gaps), 1)
        band = with_gaps.take(found - pixel * len(with_gaps))
        is_start = np.ones(len(band) + 1, bool)
        is_start[1:-1] = (band[1:] != band[:-1] + 1) | (pixel[1:] != pixel[:-1])
        starts = np.flatnonzero(is_start)
        below, above = band.take(starts[:-1]) - 1, band.take(starts[1:] - 1) + 1
        below, above = np.where(below < 0, above, below), np.where(above == bands, below, above)
        below, above = np.repeat([below, above], np.diff(starts), axis=1)
        if segments is not None and segments[0] != segments[-1]:
            own_below, own_above = (segments[side] == segments[band] for side in (below, above))
            below = np.where(own_above & ~own_below, above, below)
            above = np.where(own_below & ~own_above, below, above)
        self._pixel, self._bands = pixel, (band, below, above)
        self._share = (band - below) / np.maximum(above - below, 1)

    def fill(self, x: np.ndarray) -> None:
        """Interpolate over the gaps in place, in (pixels, bands). The same gaps may repeat, as in several lines."""
        flat, (gaps, below, above) = self._places(x)
        low = flat.take(below)
        flat[gaps] = low + self._share * (flat.take(above) - low)

    def reopen(self, x: np.ndarray) -> None:
        """Set the filled values to NaN again."""
        flat, (gaps, _, _) = self._places(x)
        flat[gaps] = np.nan

    def _places(self, x: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """Return `x` as it lies in memory, and where the gaps and their sides are in that. Flat indices are quicker."""
        assert x.flags.forc, "or its flat form would be a copy"
        by_pixel, by_band = (x.shape[1], 1) if x.flags.c_contiguous else (1, len(x))
        pixels = (self._pixel + np.arange(0, len(x), len(self.counts))[:, None]) * by_pixel
        return x.ravel("K"), [pixels + band * np.intp(by_band) for band in self._bands]


def fill_gaps(x: np.ndarray, segments: np.ndarray | None = None) -> np.ndarray:
    """Interpolate over the NaNs of (pixels, bands) in place, and return how many each pixel had."""
    gaps = Gaps(np.isnan(x), segments)
    gaps.fill(x)
    return gaps.counts
