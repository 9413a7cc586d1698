"""Labelling a block quickly, yet exactly.

Spectra are so nearly collinear that single precision picks wrong winners between close prototypes. So single
precision only settles the pixels whose winner leads by more than its rounding error; the rest are done again.
"""

import numpy as np

from cubelens.engine.core.feature_measures import L1Measure, ProductMeasure, manhattan
from cubelens.engine.core.statistics import row_lengths
from cubelens.engine.prototypes.objective import Prototypes, brightness_costs

ROUNDING = 2.0**-24
POOLS = 16


class Winners:
    """Finds winners by the measure's matrix product, leaving out the term that is the same for all clusters."""

    def __init__(self, measure: ProductMeasure, prototypes: Prototypes, beta: float) -> None:
        self._measure, self._log_levels, self._beta = measure, prototypes.log_levels, beta
        self._templates, self._offsets = measure.templates(prototypes.spectra)
        self._longest = float(np.linalg.norm(self._templates, axis=1).max())
        self._largest_offset = float(np.abs(self._offsets).max())
        self._all_positive = measure.accepts == "positive" and (self._templates >= 0).all()
        # Rounding errors of a sum of m terms grow with the root of m; 4 leaves a wide margin.
        self._relative_error = 4 * max(self._templates.shape[1], 16) ** 0.5 * ROUNDING
        # One product with these gives both the number of contenders and, where that is one, its index.
        self._tally = np.array([np.ones(len(prototypes)), np.arange(len(prototypes))], np.float32)

    def exact(self, x: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Return the winner of each pixel. The spectra `x` and log brightness `z` must be in double precision."""
        return self._costs(self._templates @ self._measure.features(x).T, z).argmin(axis=0)

    def screen(self, x: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the winners as computed in the precision of `x`, and a mask of those that are certain."""
        with np.errstate(all="ignore"):  # whatever overflows here is not certain
            features = self._measure.features(x)
            products = self._templates.astype(x.dtype) @ features.T
            smallest = products.min(axis=0)
            if self._all_positive and features is x:
                sizes = products.max(axis=0)  # nothing cancels, which saves a pass over the pixels
            else:
                sizes = row_lengths(features) * self._longest
            linked = self._measure.link(smallest)
            error = np.abs(self._measure.link(smallest + self._relative_error * sizes) - linked)

            costs = self._costs(products, z)
            best = costs.min(axis=0)
            error += 6 * ROUNDING * (np.abs(linked) + np.abs(best))
            error += 6 * ROUNDING * self._largest_offset + self._brightness_error(z)
            count, winners = self._tally @ (costs <= best + 2 * error).astype(np.float32)
        certain = count == 1
        return (winners * certain).astype(np.intp), certain

    def _brightness_error(self, z: np.ndarray) -> float:
        """Return a bound on the rounding error of the brightness costs."""
        if not self._beta:
            return 0.0
        ends = [float(z.min()), float(z.max())]
        levels = [*self._log_levels.tolist(), *ends]
        z_error = self._relative_error + 4 * ROUNDING * max(map(abs, ends))
        return 2 * self._beta * (max(levels) - min(levels)) * z_error

    def _costs(self, products: np.ndarray, z: np.ndarray) -> np.ndarray:
        costs = self._measure.link(products)
        if self._largest_offset:
            costs += self._offsets[:, None].astype(costs.dtype)
        if self._beta:
            costs += brightness_costs(self._beta, z, self._log_levels)
        return costs


class L1Winners:
    """Finds winners under a Manhattan distance, for which there is no matrix product.

    The distance between sums of neighbouring features is quick to find, and is never more than the true one. So only
    the prototype that leads by those sums needs its true distance, unless another's bound lies below that.
    """

    def __init__(self, measure: L1Measure, prototypes: Prototypes, beta: float) -> None:
        self._measure, self._log_levels, self._beta = measure, prototypes.log_levels, beta
        self._points = measure.features(prototypes.spectra)
        count = self._points.shape[1]
        pools = np.arange(count) * min(count, POOLS) // count
        self._pooling = (pools == np.unique(pools)[:, None]).astype(np.float32)
        self._pooled = (self._points @ self._pooling.T).astype(np.float32)
        self._largest = float(np.abs(self._points).sum(axis=1).max())
        self._relative_error = 4 * max(count, 16) ** 0.5 * ROUNDING

    def exact(self, x: np.ndarray, z: np.ndarray) -> np.ndarray:
        return (manhattan(self._points, self._measure.features(x)) + self._brightness(z)).argmin(axis=0)

    def screen(self, x: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        with np.errstate(all="ignore"):
            features, brightness = self._measure.features(x).astype(np.float32, copy=False), self._brightness(z)
            pooled, pixels = self._pooling @ features.T, np.arange(len(x))
            bounds = brightness + [np.abs(pooled - own[:, None]).sum(axis=0) for own in self._pooled]
            winners = bounds.argmin(axis=0)
            steps = self._points.astype(np.float32)[winners]
            steps -= features
            costs = np.abs(steps, out=steps) @ np.ones(steps.shape[1], np.float32) + brightness[winners, pixels]
            bounds[winners, pixels] = np.inf
            error = self._relative_error * (self._largest + costs + self._beta * (1 + np.abs(z)))
            return winners, bounds.min(axis=0) > costs + 2 * error

    def _brightness(self, z: np.ndarray) -> np.ndarray:
        if not self._beta:
            return np.zeros((len(self._points), len(z)), z.dtype)
        return brightness_costs(self._beta, z, self._log_levels)
