"""Small numerical helpers that the engine shares: summaries, random draws and scalings of rows."""

from collections.abc import Iterable

import numpy as np


def mean_and_spread(spectra: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation of each band of `spectra`, which are (pixels, bands).

    Only finite values count, and a band without any gets NaN. `weights` holds a weight for each pixel.
    """
    values, weights = spectra.astype(np.float64, order="C"), np.ones(len(spectra)) if weights is None else weights
    invalid = np.flatnonzero(~np.isfinite(spectra))
    pixels, bands = np.divmod(invalid, values.shape[1])
    total = weights.sum() - np.bincount(bands, weights[pixels], values.shape[1]).astype(float)
    total[np.bincount(bands, minlength=values.shape[1]) == len(values)] = np.nan
    values.flat[invalid] = 0
    mean = np.einsum("i,ij->j", weights, values) / total
    values -= mean
    values.flat[invalid] = 0
    return mean, np.sqrt(np.einsum("i,ij->j", weights, np.square(values, out=values)) / total)


def means_and_spreads(groups: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return the `mean_and_spread` of each group of spectra, as two arrays of (groups, bands)."""
    means, spreads = zip(*map(mean_and_spread, groups), strict=True)
    return np.array(means), np.array(spreads)


def column_means(values: np.ndarray) -> np.ndarray:
    """Return the mean of each column, leaving out NaN. A column of nothing but NaN gets 0."""
    return np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)


def standard_error(values: np.ndarray) -> np.ndarray:
    """Return the standard error of the mean along the first axis."""
    return values.std(axis=0, ddof=1) / np.sqrt(len(values))


def finite_quantiles(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    """Return the `low` and `high` quantiles of the finite values, or 0 and 1 if there are none."""
    values = values[np.isfinite(values)]
    first, last = np.quantile(values, [low, high]) if values.size else (0, 1)
    return float(first), float(last)


def quantiles_by_band(spectra: np.ndarray, shares: list[float]) -> np.ndarray:
    """Return the quantiles of each band as (shares, bands), leaving out NaN.

    Sorting puts NaN last, and is ten times faster than `np.nanquantile`.
    """
    ordered = spectra.T.copy(order="C")
    ordered.sort(axis=1)
    positions = np.outer(shares, np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1) - 1, 0))
    ranks = np.array([np.floor(positions), np.ceil(positions)], int)
    below, above = ordered[np.arange(len(ordered)), ranks].astype(np.float64)
    return below + (above - below) * (positions % 1)


def draw_weighted(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw `count` indices with replacement, each with a chance in proportion to its weight."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, rng.random(count) * cumulative[-1])


def draw_stratified(length: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw up to `count` rising indices below `length`, one from each equal stretch."""
    if count >= length:
        return np.arange(length)
    edges = np.arange(count + 1) * length // count
    return rng.integers(edges[:-1], edges[1:])


def one_hot(labels: np.ndarray, count: int) -> np.ndarray:
    """Return a (labels, count) mask that is true in the column of each label. Labels count from 0."""
    return (labels == np.arange(count)[:, None]).T


def softmax(scores: np.ndarray) -> np.ndarray:
    """Return the softmax of each row."""
    return unit_sum(np.exp(scores - scores.max(axis=1, keepdims=True)))


def unit_sum(x: np.ndarray) -> np.ndarray:
    """Scale each row to a sum of 1."""
    return x / x.sum(axis=1, keepdims=True)


def unit_length(x: np.ndarray) -> np.ndarray:
    """Scale each row to a Euclidean length of 1. A row of zeros stays as it is."""
    lengths = row_lengths(x)
    return x / (lengths + (lengths == 0))[:, None]


def row_lengths(x: np.ndarray) -> np.ndarray:
    """Return the Euclidean length of each row, without the temporary array that `np.linalg.norm` makes."""
    return np.sqrt(np.einsum("ij,ij->i", x, x))


def row_means(x: np.ndarray) -> np.ndarray:
    """Return the mean of each row. Unlike NumPy's own, BLAS is quick in either memory order."""
    return x @ np.full(x.shape[1], 1 / x.shape[1], x.dtype)
