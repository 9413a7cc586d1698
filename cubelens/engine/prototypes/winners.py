"""Labelling a block quickly, yet exactly.

Spectra are so nearly collinear that single precision picks wrong winners between close prototypes. So single
precision only finds each pixel's contenders, and a pixel that has more than one is done again.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from cubelens.engine.core.feature_measures import ROUNDING, ProductMeasure, UnitFeatures, relative_error
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.products import product
from cubelens.engine.core.statistics import row_lengths
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.objective import Objective, Prototypes, brightness_costs

NEAR_TIE = 1e-8  # of a cost


class Winners:
    """Finds winners under a measure that has `pairwise_bounds`."""

    def __init__(self, measure: Measure, prototypes: Prototypes, beta: float) -> None:
        self._measure, self._prototypes, self._beta = measure, prototypes, beta
        self._indices = np.arange(len(prototypes), dtype=np.min_scalar_type(len(prototypes)))[:, None]

    def of(self, spectra: Spectra) -> np.ndarray:
        """Return the index of each pixel's nearest prototype."""
        with np.errstate(all="ignore"):  # whatever overflows here has no contenders
            contenders = self._contenders(spectra.values, self._log(spectra.level))
        counts = contenders.view(np.uint8).sum(axis=0, dtype=self._indices.dtype)
        winners = (contenders.view(np.uint8) * self._indices).max(axis=0).astype(np.intp)
        if (doubtful := np.flatnonzero(spectra.usable & (counts != 1))).size:
            contenders = contenders[:, doubtful] | (counts[doubtful] == 0)
            x, level = spectra.as_float64(doubtful)
            costs = self._exact(x, z := self._log(level), contenders)
            # Levels and floors were summed in the order of the file, so their last bits must not decide a near tie.
            reach = (best := costs.min(axis=0)) + NEAR_TIE * np.abs(best) + self._brightness_error(z, x.shape[1])
            if (is_tied := np.count_nonzero(costs <= reach, axis=0) > 1).any():
                x, level = spectra.prepared_again(doubtful[is_tied])
                costs[:, is_tied] = self._exact(x, self._log(level), contenders[:, is_tied])
            winners[doubtful] = costs.argmin(axis=0)
        return winners

    def _contenders(self, x: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Mark the prototypes that may win each pixel, as (prototypes, pixels), working in the precision of `x`."""
        low, high = (
            self._with_brightness(bound.T, z) for bound in self._measure.pairwise_bounds(x, self._prototypes.spectra)
        )
        return low <= high.min(axis=0) + 2 * self._brightness_error(z, x.shape[1])

    def _exact(self, x: np.ndarray, z: np.ndarray, contenders: np.ndarray) -> np.ndarray:
        """Return the costs in double precision, as (prototypes, pixels). Only those of the contenders need be right."""
        costs = np.full(contenders.shape, np.inf)
        objective = Objective.of(self._measure, x, z)  # it finds each pixel's own part of D only once
        objective = replace(objective, x=objective.features)  # costs need nothing else, so nothing else is copied
        for index in np.flatnonzero(contenders.any(axis=1)).tolist():
            costs[index, contenders[index]] = objective[contenders[index]].costs(self._prototypes[[index]])[:, 0]
        return self._with_brightness(costs, z)

    def _log(self, level: np.ndarray) -> np.ndarray:
        """Return the log brightness. Without a brightness term the level may be negative, and is not used."""
        return np.log(level) if self._beta else level

    def _with_brightness(self, costs: np.ndarray, z: np.ndarray) -> np.ndarray:
        if self._beta:
            costs += brightness_costs(self._beta, z, self._prototypes.log_levels)
        return costs

    def _brightness_error(self, z: np.ndarray, bands: int) -> float:
        """Return a bound on the rounding error of the brightness costs."""
        if not self._beta:
            return 0.0
        ends = [float(z.min()), float(z.max())]
        levels = [*self._prototypes.log_levels.tolist(), *ends]
        z_error = relative_error(bands) + 4 * ROUNDING * max(map(abs, ends))
        return 2 * self._beta * (max(levels) - min(levels)) * z_error


class ProductWinners(Winners):
    """Finds winners by the measure's matrix product, leaving out the term that is the same for all clusters."""

    _measure: ProductMeasure

    def __init__(self, measure: ProductMeasure, prototypes: Prototypes, beta: float) -> None:
        super().__init__(measure, prototypes, beta)
        self._templates, self._offsets = measure.templates(prototypes.spectra)
        self._longest = float(np.linalg.norm(self._templates, axis=1).max())
        self._largest_offset = float(np.abs(self._offsets).max())
        self._all_positive = measure.accepts == "positive" and (self._templates >= 0).all()
        is_scaled = isinstance(measure, UnitFeatures) and type(measure).features is UnitFeatures.features
        self._divisors = cast(UnitFeatures, measure).divisors if is_scaled else None
        self._is_linear = type(measure).link is ProductMeasure.link

    def costs(self, x: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Return the whole costs as (pixels, prototypes), in the precision of `x`."""
        features, pixel_term = self._measure.parts(x)
        costs = self._costs(product(self._templates, features), self._log(level))
        costs += pixel_term
        return np.maximum(costs, 0, out=costs).T

    def _contenders(self, x: np.ndarray, z: np.ndarray) -> np.ndarray:
        divisors = self._divisors(x) if self._divisors else None
        features = self._measure.features(x) if divisors is None else x
        products = product(self._templates, features)
        if divisors is not None:
            products /= divisors
        if self._all_positive and features is x:  # nothing cancels, which saves a pass over the pixels
            sizes = products.max(axis=0)
        else:
            sizes = (row_lengths(features) if divisors is None else np.ones_like(divisors)) * self._longest
        error, linked = relative_error(features.shape[1]) * sizes, sizes
        if not self._is_linear:
            smallest = products.min(axis=0)
            raised, linked = self._measure.link(smallest + error), self._measure.link(smallest)
            error = np.abs(raised - linked)
        costs = self._costs(products, z)
        best = costs.min(axis=0)
        error += 6 * ROUNDING * (np.abs(linked) + np.abs(best) + self._largest_offset)
        return costs <= best + 2 * (error + self._brightness_error(z, x.shape[1]))

    def _exact(self, x: np.ndarray, z: np.ndarray, contenders: np.ndarray) -> np.ndarray:
        return self._costs(self._templates @ self._measure.features(x).T, z)

    def _costs(self, products: np.ndarray, z: np.ndarray) -> np.ndarray:
        costs = self._measure.link(products)
        if self._largest_offset:
            costs += self._offsets[:, None].astype(costs.dtype)
        return self._with_brightness(costs, z)


def quick_winners(measure: Measure, prototypes: Prototypes, beta: float) -> Winners | None:
    """Return what finds the winners under a measure without all its costs, if anything can."""
    if isinstance(measure := measure.fitted_as(), ProductMeasure):
        return ProductWinners(measure, prototypes, beta)
    return Winners(measure, prototypes, beta) if measure.has("pairwise_bounds") else None
