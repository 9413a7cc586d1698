"""Multiplying a few rows with many spectra, which is most of what fitting and labelling do.

OpenBLAS first copies the operands of a large product, which for so few rows takes as long as the product itself. It
does not copy those of a small one, so the spectra are multiplied tile by tile, in one call.
"""

import numpy as np

SMALL = 10**6  # multiplications in a tile
MIN_TILE, MAX_TILE = 64, 256  # pixels


def product(rows: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return `rows @ x.T`, in the precision of the spectra `x`."""
    rows, (tiles, whole) = rows.astype(x.dtype, copy=False), _tiles(x, len(rows))
    if not whole:
        return rows @ x.T
    result = np.empty((len(rows), len(x)), x.dtype)
    places = result[:, :whole].reshape(len(rows), *tiles.shape[:2]).swapaxes(0, 1)
    if x.strides[0] < x.strides[1]:
        np.matmul(rows, tiles.swapaxes(1, 2), out=places)
    else:
        places[:] = (tiles @ np.ascontiguousarray(rows.T)).swapaxes(1, 2)
    result[:, whole:] = rows @ x[whole:].T
    return result


def weighted_sums(weights: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return `weights @ x` in double precision, for weights of (rows, pixels).

    Within a tile, the sum has only the precision of `x`.
    """
    weights, (tiles, whole) = weights.astype(x.dtype, copy=False), _tiles(x, len(weights))
    if not whole:
        return (weights @ x).astype(float, copy=False)
    own = weights[:, :whole].reshape(len(weights), *tiles.shape[:2]).swapaxes(0, 1)
    if x.strides[0] < x.strides[1]:
        by_tile = (tiles.swapaxes(1, 2) @ np.ascontiguousarray(own.swapaxes(1, 2))).swapaxes(1, 2)
    else:
        by_tile = own @ tiles
    return by_tile.sum(axis=0, dtype=float) + weights[:, whole:] @ x[whole:]


def _tiles(x: np.ndarray, rows: int) -> tuple[np.ndarray, int]:
    """Return the leading spectra as (tiles, pixels, bands), and how many those are, which is 0 if tiles do not pay."""
    width = min(SMALL // max(rows * x.shape[1], 1), MAX_TILE) // 16 * 16
    if rows < 2 or width < MIN_TILE or len(x) < 2 * width or not x.size:
        return x, 0
    whole = len(x) // width * width
    return x[:whole].reshape(-1, width, x.shape[1]), whole
