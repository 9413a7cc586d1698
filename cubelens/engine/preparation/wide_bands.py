"""Spectra in a dozen wide bands, in which noise counts little."""

from functools import lru_cache

import numpy as np

COARSE_BANDS = 12


def in_wide_bands(x: np.ndarray, *, to_unit_length: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return the means of neighbouring bands, as (pixels, wide bands), and each pixel's squared noise in them.

    The noise is estimated from the difference between odd and even bands.
    """
    parts = _parts(x.shape[1], x.dtype)
    both = np.empty((2, len(parts), len(x)), x.dtype)
    for index, (bands, weights) in enumerate(parts):
        np.matmul(weights, x[:, bands].T, out=both[:, index])
    points, noise = both.astype(np.float64)
    squares = np.einsum("ij,ij->j", points, points) + np.finfo(float).tiny if to_unit_length else 1
    points /= np.sqrt(squares)
    return points.T, np.einsum("ij,ij->j", noise, noise) / squares


@lru_cache(8)
def _parts(bands: int, precision: np.dtype) -> list[tuple[slice, np.ndarray]]:
    """Return the bands of each wide band, and the two rows of weights that give its mean and its noise."""
    wide, parts = np.arange(bands) * min(bands, COARSE_BANDS) // bands, []
    for own in (np.flatnonzero(wide == index) for index in np.unique(wide)):
        signs = (-1.0) ** own
        weights = np.array([np.ones(len(own)), signs - signs.mean()]) / len(own)
        parts.append((slice(own[0], own[-1] + 1), weights.astype(precision)))
    return parts
