"""The beta divergences. Brightness counts in all of them, and the best prototype is the mean."""

from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.products import weighted_sums
from cubelens.plugins import ProductMeasure, parameter


class BetaFamily(ProductMeasure):
    """The beta divergence is D = sum (x^b + (b-1) w^b - b x w^(b-1)) / (b (b-1)), with its limits at b = 0 and 1.

    It is computed in its Bregman form, phi(x) - phi(w) - slope(w) (x - w), for a convex function phi.
    """

    accepts = "positive"

    if TYPE_CHECKING:
        beta: float

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slope = np.log(w) if self.beta == 1 else w ** (self.beta - 1) / (self.beta - 1)
        return -slope, (slope * w).sum(axis=1) - self.pixel_term(w)

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        """Return the sum of phi(x) over the bands of each pixel."""
        if self.beta == 0:
            return -np.log(x).sum(axis=1)
        if self.beta == 1:
            return np.einsum("ij,ij->i", x, np.log(x) - 1)
        return (x**self.beta).sum(axis=1) / (self.beta * (self.beta - 1))

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        return weighted_sums(h.T, x) / h.sum(axis=0)[:, None]

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        return w ** (self.beta - 2) * (g.sum(axis=0)[:, None] * w - g.T @ x)


class Beta(BetaFamily):
    id = "beta"
    label = "Beta"
    summary = "Brightness counts. Runs from relative differences at 0 to absolute ones at 2."

    beta: float = parameter(
        0.5, label="Beta", help="0 is Itakura-Saito, 1 generalised KL, 2 half the Euclidean", minimum=-1, maximum=3
    )


class GeneralisedKullbackLeibler(BetaFamily):
    id = "generalised-kl"
    label = "Generalised KL"
    summary = "Brightness counts. Suits photon counts, whose noise grows with the signal."

    beta = 1.0


class ItakuraSaito(BetaFamily):
    id = "itakura-saito"
    label = "Itakura-Saito"
    summary = "Brightness counts, by ratios: dark bands matter as much as bright ones."

    beta = 0.0
