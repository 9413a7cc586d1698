"""What PLS and the Gaussian process calibration both give: a linear term, and bumps in a few directions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.parallel import slices
from cubelens.engine.core.products import product
from cubelens.engine.preparation.transforms import product_with_snv, snv, through_snv

CURVED_AXES = 4
PIECE = 2048  # spectra


@dataclass(frozen=True, eq=False)
class Regression:
    """The function  intercept + sum_f x_f . linear_f + sum_m sum_j heights_mj exp(-|x_f(m) axes_m - centres_mj|^2 / 2).

    The form x_0 is the prepared spectrum, and x_1 is that after SNV. Each m is one member of an average.
    """

    method: str
    """It is 'gp' or 'pls'."""
    details: str
    """What was chosen in fitting it, as a phrase."""
    intercept: float
    linear: np.ndarray
    """The weights, as (2, bands)."""
    forms: np.ndarray
    axes: np.ndarray
    """The directions of each member, as (members, bands, `CURVED_AXES`)."""
    centres: np.ndarray
    heights: np.ndarray

    @classmethod
    def straight(cls, method: str, details: str, intercept: float, weights: np.ndarray, *, snv: bool) -> Regression:
        linear, bands = np.outer([not snv, snv], weights), len(weights)
        bumps = np.empty(0, int), np.empty((0, bands, CURVED_AXES)), np.empty((0, 0, CURVED_AXES)), np.empty((0, 0))
        return cls(method, details, float(intercept), linear, *bumps)

    @classmethod
    def average(cls, members: Sequence[Regression], weights: np.ndarray, details: str) -> Regression:
        def stacked(name: str) -> np.ndarray:
            return np.array([getattr(member, name) for member in members])

        intercept, linear = float(weights @ stacked("intercept")), np.tensordot(weights, stacked("linear"), 1)
        forms, axes, centres, heights = (stacked(name)[:, 0] for name in ("forms", "axes", "centres", "heights"))
        return cls(members[0].method, details, intercept, linear, forms, axes, centres, weights[:, None] * heights)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([np.empty(0), *(self._predict(x[piece]) for piece in slices(len(x), PIECE))])

    def slopes(self, x: np.ndarray) -> np.ndarray:
        """Return the derivative of the prediction by each band, at each of the spectra `x`."""
        forms, slopes = (x, snv(x)), np.repeat(self.linear[:, None], len(x), axis=1)
        for form, axes, centres, heights in zip(self.forms, self.axes, self.centres, self.heights, strict=True):
            bumps = gaussian_kernel(points := forms[form] @ axes, centres) * heights
            slopes[form] += (bumps @ centres - bumps.sum(axis=1, keepdims=True) * points) @ axes.T
        return slopes[0] + through_snv(x, slopes[1])

    def _predict(self, x: np.ndarray) -> np.ndarray:
        values = self.intercept + product(self.linear[:1], x)[0]
        if self.linear[1].any():
            values += product_with_snv(self.linear[1:], x)[0]
        forms = x, snv(x) if self.forms.any() else x
        for form, axes, centres, heights in zip(self.forms, self.axes, self.centres, self.heights, strict=True):
            values += gaussian_kernel(forms[form] @ axes, centres) @ heights
        return values


def gaussian_kernel(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return  exp(-|point - centre|^2 / 2)  as (points, centres)."""
    points, centres = points - centres[0], centres - centres[0]  # far from 0, the squares would cancel badly
    exponents = points @ centres.T
    exponents -= np.einsum("ij,ij->i", points, points)[:, None] / 2
    exponents -= np.einsum("ij,ij->i", centres, centres) / 2
    return np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)  # denormal numbers are slow
