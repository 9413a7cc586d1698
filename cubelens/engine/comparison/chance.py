"""Kappa's chance term: the mean t-norm over all tuples of pixels, one from each run.

Under the minimum it is the integral of the product of the columns' survival curves. Those are steps, and are kept on
one grid. The result is exact if the grid holds every value; beyond that each cell's mean height is still exact,
and so few values share a cell that the error is far below 1e-6.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from cubelens.engine.comparison.partition import T_NORMS, Partition, thin_pixels
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.progress import SILENT, Progress

MAX_CELLS, MAX_HEIGHTS = 100_000, 4_000_000
MAX_SUPPORT = 1024  # values of a distribution under Lukasiewicz's t-norm


class Chance:
    """The agreement that the clusters of several runs would have if the runs were independent."""

    def __init__(self, parts: Sequence[Partition], t_norm: str, progress: Progress = SILENT) -> None:
        """Prepare the survival curves. Each run is padded with empty clusters to as many as the largest has."""
        self._parts, count = parts, max(part.count for part in parts)
        self._t_norm = t_norm if any(part.shares is not None for part in parts) else "product"  # all alike on 0 and 1
        self._means = np.array([np.pad(part.means, (0, count - part.count)) for part in parts])
        if self._t_norm != "product":
            grid = _grid(parts, min(MAX_CELLS, MAX_HEIGHTS // (count * len(parts))), mirrored=t_norm == "lukasiewicz")
            columns = [(part, cluster) for part in parts for cluster in range(count)]
            heights = map_threads(lambda own: _survival(*own, grid), columns, progress)
            self._widths, self._curves = np.diff(grid), np.reshape(heights, (len(parts), count, -1))

    def table(self, first: int, second: int) -> np.ndarray:
        """Return the chance term of each cluster of one run with each of another, as (clusters, clusters)."""
        if self._t_norm == "product":
            return np.outer(self._means[first], self._means[second])
        return self._curves[first] * self._widths @ self._orient(self._curves[second]).T

    def of(self, clusters: Sequence[int]) -> float:
        """Return the chance term of a tuple that holds one cluster of every run."""
        runs = np.arange(len(clusters))
        if self._t_norm == "product":
            return float(self._means[runs, clusters].prod())
        if self._t_norm == "min":
            return float(self._widths @ self._curves[runs, clusters].prod(axis=0))
        if len(clusters) == 2:
            return float(self._curves[0, clusters[0]] * self._widths @ self._orient(self._curves[1, clusters[1]]))
        columns = (part.column(cluster) for part, cluster in zip(self._parts, clusters, strict=True))
        distributions = (_bin_distribution(column, np.full(len(column), 1 / len(column))) for column in columns)
        values, weights = reduce(_combine, distributions)
        return float(values @ weights)

    def pooled(self, clusters: Sequence[int]) -> float:
        """Return the chance term of two draws from the pooled memberships of one cluster of every run."""
        runs = np.arange(len(clusters))
        if self._t_norm == "product":
            return float(self._means[runs, clusters].mean() ** 2)
        curve = self._curves[runs, clusters].mean(axis=0)
        return float(curve * self._widths @ self._orient(curve))

    def _orient(self, curves: np.ndarray) -> np.ndarray:
        """Return the curves as the second factor of the integral, which mirrors them under Lukasiewicz's t-norm.

        That is because max(x + y - 1, 0) is the length of the range of t with x > t and y > 1 - t.
        """
        return curves[..., ::-1] if self._t_norm == "lukasiewicz" else curves


def _grid(parts: Sequence[Partition], cells: int, *, mirrored: bool) -> np.ndarray:
    """Return the edges of the cells from 0 to 1. A `mirrored` grid is symmetric about 0.5."""
    fuzzy = [part.shares for part in parts if part.shares is not None]
    pixels = thin_pixels(len(parts[0]), max(cells // (1 + mirrored) // sum(shares.shape[1] for shares in fuzzy), 16))
    values = np.concatenate([np.linspace(0, 1, 257), *(shares[pixels].ravel() for shares in fuzzy)])
    if not mirrored:
        return np.unique(values)
    lower = np.unique(np.minimum(values, 1 - values).round(15))
    return np.concatenate([lower, 1 - lower[-2::-1]])


def _survival(part: Partition, cluster: int, grid: np.ndarray) -> np.ndarray:
    """Return the share of a cluster's memberships that lie above t, averaged over each cell of the grid."""
    if part.shares is None or cluster >= part.count:
        return np.full(len(grid) - 1, part.means[cluster] if cluster < part.count else 0)
    values = np.sort(part.column(cluster)).astype(float)
    below = np.searchsorted(values, grid)
    inside = np.diff(below)
    sums = np.add.reduceat(np.append(values, 0), below)[:-1] * (inside > 0)
    return (len(values) - below[1:] + np.clip((sums - inside * grid[:-1]) / np.diff(grid), 0, inside)) / len(values)


def _combine(
    first: tuple[np.ndarray, np.ndarray], second: tuple[np.ndarray, np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distribution of Lukasiewicz's t-norm of two independent ones. Each is (values, weights)."""
    values = T_NORMS["lukasiewicz"](first[0][:, None], second[0])
    return _bin_distribution(values.ravel(), np.outer(first[1], second[1]).ravel())


def _bin_distribution(values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shorten a distribution to at most `MAX_SUPPORT` values, by merging close values at their mean."""
    if len(values) <= MAX_SUPPORT:
        return values, weights
    bins = np.ceil(values * (MAX_SUPPORT - 2)).astype(np.intp)
    totals = np.bincount(bins, weights)
    return np.bincount(bins, weights * values)[totals > 0] / totals[totals > 0], totals[totals > 0]
