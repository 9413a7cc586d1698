"""Spectra in a dozen wide bands, in which noise counts little."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided

COARSE_BANDS = 12


def in_wide_bands(x: np.ndarray, *, to_unit_length: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return the means of neighbouring bands, as (pixels, wide bands), and each pixel's squared noise in them.

    The means have the precision of the spectra `x`. The noise is told from the difference of odd and even bands.
    """
    weights = _weights(x.shape[1]).astype(x.dtype)
    (count, _, width), (by_pixel, by_band) = weights.shape, x.strides
    windows = as_strided(x, (count, width, len(x)), (x.shape[1] // count * by_band, by_band, by_pixel), writeable=False)
    both = weights @ windows
    squares, noise = np.einsum("ijk,ijk->jk", both, both, dtype=float)
    if not to_unit_length:
        return both[:, 0].T, noise
    squares[squares == 0] = 1
    return (both[:, 0] / np.sqrt(squares).astype(x.dtype)).T, noise / squares


@lru_cache(8)
def _weights(bands: int) -> np.ndarray:
    """Return the weights that give each wide band's mean and its noise, as (wide bands, 2, bands of a window).

    Wide bands differ in width. Each lies within a window, and those are evenly spaced, so that one product serves all.
    """
    count = min(bands, COARSE_BANDS)
    wide, step = np.arange(bands) * count // bands, bands // count
    weights = np.zeros((count, 2, bands - step * (count - 1)))
    for index in range(count):
        signs = (-1.0) ** (own := np.flatnonzero(wide == index))
        weights[index][:, own - step * index] = np.array([np.ones(len(own)), signs - signs.mean()]) / len(own)
    return weights
