"""Raising spectra to just above zero, for the measures that take logarithms or roots."""

import numpy as np

FLOOR = 1e-3  # of the pixel's own mean, so that flooring ignores shade as the measures do


def apply_floor(x: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Floor spectra in place, and return a mask of the pixels that needed it."""
    floor = (FLOOR * level).astype(x.dtype, copy=False)
    floored = x.min(axis=1) < floor
    if floored.any():
        np.maximum(x, floor[:, None], out=x)
    return floored
