"""Spectra in a dozen wide bands, in which noise counts little."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

COARSE_BANDS = 12


def in_wide_bands(
    part: Callable[[slice], np.ndarray], count: int, *, to_unit_length: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the means of neighbouring bands, as (pixels, wide bands), and each pixel's squared noise in them.

    `part` gives some of the spectra's `count` bands. The noise is told from the difference of odd and even ones.
    """
    both = [weights.astype((x := part(bands)).dtype) @ x.T for bands, weights in _parts(count)]
    points, noise = np.stack(both, axis=1, dtype=float)
    squares = np.einsum("ij,ij->j", points, points) + np.finfo(float).tiny if to_unit_length else 1
    points /= np.sqrt(squares)
    return points.T, np.einsum("ij,ij->j", noise, noise) / squares


@lru_cache(8)
def _parts(bands: int) -> list[tuple[slice, np.ndarray]]:
    """Return the bands of each wide band, and the two rows of weights that give its mean and its noise."""
    wide, parts = np.arange(bands) * min(bands, COARSE_BANDS) // bands, []
    for own in (np.flatnonzero(wide == index) for index in np.unique(wide)):
        signs = (-1.0) ** own
        weights = np.array([np.ones(len(own)), signs - signs.mean()]) / len(own)
        parts.append((slice(own[0], own[-1] + 1), weights))
    return parts
