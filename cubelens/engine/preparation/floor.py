"""Raising spectra to just above zero, for the measures that take logarithms or roots."""

import numpy as np

FLOOR = 1e-3  # of the pixel's own mean, so that flooring ignores shade as the measures do
NEAR = 4  # bands; low bands that lie within so many are floored together

Originals = list[tuple[slice, np.ndarray]]
"""Some series of bands, each with the values that it held before it was floored."""


def apply_floor(x: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, Originals]:
    """Floor spectra in place. Return a mask of the pixels that needed it, and what has been overwritten.

    Only a few noisy bands come near zero, so the others are neither changed nor copied.
    """
    floor, floored, originals = FLOOR * level, np.zeros(len(x), bool), Originals()
    low = np.flatnonzero(x.min(axis=0, initial=np.inf) < floor.max(initial=0))
    for run in np.split(low, np.flatnonzero(np.diff(low) > NEAR) + 1) if low.size else ():
        bands = slice(run[0], run[-1] + 1)
        originals.append((bands, before := x[:, bands].copy("K")))
        floored |= before.min(axis=1) < floor
        np.maximum(before, floor[:, None], out=x[:, bands])
    return floored, originals
