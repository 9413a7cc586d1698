"""The gamma divergences, which compare the shapes of spectra and ignore their brightness."""

from typing import TYPE_CHECKING

import numpy as np

from cubelens.plugins import ProductMeasure, parameter, pull


class GammaFamily(ProductMeasure):
    """The gamma divergence (Fujisawa and Eguchi, 2008):

    D = log(sum x^(g+1)) / (g (g+1)) + log(sum w^(g+1)) / (g+1) - log(sum x w^g) / g
    """

    accepts = "positive"
    scale_free = True

    if TYPE_CHECKING:
        gamma: float

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._rescaled(w) ** self.gamma, np.zeros(len(w))

    def link(self, products: np.ndarray) -> np.ndarray:
        return np.log(products) * (-1 / self.gamma)

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        return np.log(np.einsum("ij,ij->i", x, x**self.gamma)) / (self.gamma * (self.gamma + 1))

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Take one step of the fixed-point iteration, which never raises the cost."""
        return self._rescaled(pull(x, h, self.templates(w)[0]))

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        powers = w**self.gamma
        own = g.sum(axis=0) / (powers * w).sum(axis=1)
        return powers * (own[:, None] - pull(x, g, powers) / w)

    def _rescaled(self, w: np.ndarray) -> np.ndarray:
        """Scale each prototype so that sum w^(g+1) is 1, which makes its own term of D vanish."""
        w = w / w.max(axis=1, keepdims=True)
        return w / np.sum(w ** (self.gamma + 1), axis=1, keepdims=True) ** (1 / (self.gamma + 1))


class Gamma(GammaFamily):
    id = "gamma"
    label = "Gamma"
    summary = "Compares shapes, ignores shade and copes with noise. A good first choice."

    gamma: float = parameter(
        0.5,
        label="Gamma",
        help="Small values heed the dark bands of a spectrum more, large values the bright ones",
        minimum=0.001,
        maximum=10,
    )


class CauchySchwarz(GammaFamily):
    """The Cauchy-Schwarz divergence is the gamma divergence at g = 1, which is -log cos."""

    id = "cauchy-schwarz"
    label = "Cauchy-Schwarz"
    summary = "Compares shapes much as the spectral angle does, and heeds the bright bands."
    symmetric = True

    gamma = 1.0
