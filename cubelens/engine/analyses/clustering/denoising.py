"""Keeping the noise of single bands from taking up clusters.

A large, dark, even area has little to vary in but the noise of its worst band, and under a scale-free measure
that alone can split it in two. Such noise is not shared between bands, while real differences are.
"""

import numpy as np

MIN_BANDS = 32  # with fewer, what one band alone shows may well be real


def remove_band_noise(x: np.ndarray) -> np.ndarray:
    """Replace each band of `x`, (pixels, bands), by its least-squares prediction from all the other bands.

    With too few bands or pixels, a copy of `x` is returned.
    """
    pixels, bands = x.shape
    if bands < MIN_BANDS or pixels < 2 * bands:
        return x.copy()
    centred = x - x.mean(axis=0, dtype=float)
    scatter = centred.T @ centred
    scatter[np.diag_indices(bands)] += 1e-10 * scatter.trace() / bands + np.finfo(float).tiny ** 0.5
    precision = np.linalg.inv(scatter)
    return x - centred.astype(x.dtype) @ (precision / precision.diagonal()).astype(x.dtype)
