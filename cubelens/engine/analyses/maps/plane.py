"""The plane of the first two principal components, in which a map starts and its twists can be seen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.pca import leading_axes
from cubelens.engine.core.statistics import unit_length


@dataclass(frozen=True, eq=False)
class Plane:
    mean: np.ndarray
    axes: np.ndarray
    """The first two principal axes, as (2, bands)."""
    spreads: np.ndarray
    """The standard deviation along each of the two axes, followed by the root of the total variance."""
    drops_scale: bool
    drops_offset: bool

    @classmethod
    def of(cls, x: np.ndarray, measure: Measure) -> Plane:
        """Fit the plane to the pixels `x`, after removing the scale and the offset if the measure ignores them."""
        few = x[:8]
        moved, still = (measure.pairwise(other, few).diagonal() for other in (few + np.abs(few).mean(), few))
        drops_offset = bool(np.abs(np.nan_to_num(moved - still)).max() < 1e-12)
        points = _points(x, measure.scale_free, drops_offset)
        mean, vectors, variances = leading_axes(points, 2)
        if not (len(variances) and variances[0] > 1e-13 * (mean @ mean)):
            raise CubelensError("The spectra are all alike, so there is nothing to map.")
        # Spectra that lie on a line leave the second axis at 0.
        axes, spreads = np.zeros((2, len(mean))), np.array([0, 0, points.var(axis=0).sum() ** 0.5])
        for axis, (variance, vector) in enumerate(zip(variances, vectors.T, strict=True)):
            # The sign is fixed, so that a map lies the same way round for every seed.
            axes[axis] = vector * np.sign(vector @ np.sqrt(np.arange(1, len(vector) + 1) * vector**2))
            spreads[axis] = variance**0.5
        return cls(mean, axes, spreads, measure.scale_free, drops_offset)

    @property
    def shares(self) -> np.ndarray:
        """The share of the total variance that lies along each axis."""
        return (self.spreads[:2] / self.spreads[2]) ** 2

    def project(self, x: np.ndarray) -> np.ndarray:
        """Return the coordinates of the spectra in the plane, as (n, 2)."""
        return (_points(x, self.drops_scale, self.drops_offset) - self.mean) @ self.axes.T


def _points(x: np.ndarray, drops_scale: bool, drops_offset: bool) -> np.ndarray:
    x = x - x.mean(axis=1, keepdims=True) if drops_offset else x
    return unit_length(x) if drops_scale else x
