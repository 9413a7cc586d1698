"""The squared Euclidean distance."""

import numpy as np

from cubelens.engine.core.products import weighted_sums
from cubelens.plugins import ProductMeasure


class Euclidean(ProductMeasure):
    """The squared Euclidean distance is D = sum (x - w)^2."""

    id = "euclidean"
    label = "Euclidean"
    summary = "Compares values band by band, so brightness and shade count fully."
    symmetric = True

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return -2 * w, self.pixel_term(w)

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", x, x)

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the weighted mean of the pixels for each prototype."""
        return weighted_sums(h.T, x) / h.sum(axis=0)[:, None]

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        return 2 * (g.sum(axis=0)[:, None] * w - g.T @ x)
