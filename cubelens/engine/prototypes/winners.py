"""Labelling a block quickly, yet exactly.

Spectra are so nearly collinear that single precision picks wrong winners between close prototypes. So single
precision only settles the pixels whose winner leads by more than its rounding error; the rest are done again.
"""

import numpy as np

from cubelens.engine.core.measure import ProductMeasure
from cubelens.engine.core.statistics import row_lengths
from cubelens.engine.prototypes.objective import Prototypes, brightness_costs

ROUNDING = 2.0**-24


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
