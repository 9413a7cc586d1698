"""Measures of the angle between two spectra: the spectral angle and the correlation distance."""

import numpy as np

from cubelens.engine.core.feature_measures import UnitFeatures
from cubelens.engine.core.products import weighted_sums
from cubelens.plugins import Measure


def _lengths(x: np.ndarray) -> np.ndarray:
    """Return the Euclidean norm of each spectrum.

    A zero vector gets the length 1, so that a fit can go on. It has no direction, and `pairwise` gives NaN for it.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", x, x))
    return lengths + (lengths == 0)


class OneMinusCosine(UnitFeatures):
    """D = 1 - cos is what the spectral angle is fitted as. It has no id, so users cannot choose it."""

    label = "Spectral angle"
    scale_free = True
    symmetric = True

    def divisors(self, x: np.ndarray) -> np.ndarray:
        return _lengths(x)

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return -self.features(w), np.zeros(len(w))

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        return np.ones(len(x))

    def pairwise(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return D of every pixel to every prototype, with NaN for a spectrum that has no direction."""
        x, w = self.checked(x, w)
        d = super().pairwise(x, w)
        d[~self.has_direction(x)] = d[:, ~self.has_direction(w)] = np.nan
        return d

    def has_direction(self, x: np.ndarray) -> np.ndarray:
        return (x != 0).any(axis=1)

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self.update_from(self.features(x), x, h, w)

    def update_from(self, features: np.ndarray, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the direction of the weighted mean of the pixels' unit vectors."""
        return self.features(weighted_sums(h.T, features))

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        pull, direction = g.T @ self.features(x), self.features(w)
        along = (pull * direction).sum(axis=1, keepdims=True)
        return (along * direction - pull) / (w * direction).sum(axis=1, keepdims=True)


class Correlation(OneMinusCosine):
    """The correlation distance is 1 - Pearson's r, which is 1 - cos between mean-centred spectra."""

    id = "correlation"
    label = "Correlation"
    summary = "Compares shapes, and ignores both shade and a constant offset such as glare."

    def features(self, x: np.ndarray) -> np.ndarray:
        centred = x - x.mean(axis=1, keepdims=True)
        centred /= _lengths(centred)[:, None]
        return centred

    def has_direction(self, x: np.ndarray) -> np.ndarray:
        return (x != x[:, :1]).any(axis=1)


class SpectralAngle(Measure):
    """The angle between two spectra, in radians. It is fitted as 1 - cos, which has an exact update."""

    id = "spectral-angle"
    label = "Spectral angle"
    summary = "Compares shapes and ignores shade. The usual choice in remote sensing."
    scale_free = True
    symmetric = True

    def pairwise(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        return 2 * np.arcsin(np.sqrt(np.minimum(self.fitted_as().pairwise(x, w) / 2, 1)))

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self.fitted_as().update(x, h, w)

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self.fitted_as().gradient(x, g / np.maximum(np.sin(self.pairwise(x, w)), 1e-9), w)

    def fitted_as(self) -> Measure:
        return OneMinusCosine()
