"""The domain of a mapping: the mean spectra that it can be trusted on.

Hotelling's T² is a spectrum's distance from the training spectra along their principal components, and the Q residual
is what those components do not explain. Another spectrometer leaves a small pattern that wide bands do not show, and
that a regression magnifies.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.spectra import Spectra

COMPONENTS, SAMPLES_PER_COMPONENT, FOLDS = 10, 3, 5
MARGIN = 3.0  # on the 95th percentile for held-out training spectra
NOISE_ALLOWANCE = 4  # standard errors
DRIFT = 1e-4  # this relative residual is tolerated however smooth the training spectra are


def as_means(spectra: np.ndarray, preparation: Preparation) -> Spectra:
    """Wrap mean spectra on the kept bands, without gaps, so that their novelty can be judged."""
    usable = np.ones(len(spectra), bool)
    return Spectra(
        preparation, lambda: spectra, lambda: spectra, spectra.mean(axis=1), usable, Counter(), are_means=True
    )


@dataclass(frozen=True, eq=False)
class Domain:
    """The largest T² and Q that a spectrum of the same kind, from the same instrument, is expected to have."""

    basis: Basis
    components: int
    t2_limit: float
    q_limit: float

    @classmethod
    def of(cls, x: np.ndarray) -> Domain:
        """Estimate the limits by cross-validation on training spectra without gaps.

        Replicates lie side by side, so each fold is a block of consecutive rows.
        """
        components = min(COMPONENTS, len(x) // SAMPLES_PER_COMPONENT, x.shape[1] // 2)
        folds = np.array_split(np.arange(len(x)), min(FOLDS, len(x)))
        parts = (cls(Basis.of(np.delete(x, rows, axis=0)), components, 0, 0).distances(x[rows]) for rows in folds)
        t2, q = MARGIN * np.quantile(np.hstack(list(parts)), 0.95, axis=1)
        return cls(Basis.of(x), components, float(t2), float(max(q, DRIFT**2 * np.square(x).sum(axis=1).mean())))

    def distances(self, x: np.ndarray) -> np.ndarray:
        """Return the T² and the Q of each spectrum, as (2, spectra)."""
        return self._measure(x)[:2]

    def is_inlier(self, x: np.ndarray) -> np.ndarray:
        """Return whether each spectrum is within both limits, allowing for its noise."""
        t2, q, errors = self._measure(x)
        return (t2 <= self.t2_limit) & (q <= self.q_limit + NOISE_ALLOWANCE * errors)

    def widened_for(self, x: np.ndarray) -> Domain:
        """Return a domain that holds most of some further spectra with the usual margin."""
        t2, q = np.maximum(MARGIN * np.quantile(self.distances(x), 0.8, axis=1), [self.t2_limit, self.q_limit])
        return replace(self, t2_limit=float(t2), q_limit=float(q))

    def _measure(self, x: np.ndarray) -> np.ndarray:
        """Return T², Q and the standard error of Q, such that a small object's noise counts in neither.

        For Q, neighbouring bands are multiplied. For T², the spectrum's noise is added to each component's variance.
        """
        centred, axes = x - self.basis.mean, self.basis.axes[:, : self.components]
        left = centred - (scores := centred @ axes) @ axes.T
        steps = np.square(np.diff(left, axis=1))
        noise = steps.sum(axis=1, keepdims=True) / (2 * x.shape[1]) + DRIFT**2 * self.basis.mean @ self.basis.mean
        t2 = (scores**2 / (self.basis.variances[: self.components] + noise)).sum(axis=1)
        return np.array(
            [t2, np.einsum("ij,ij->i", left[:, 1:], left[:, :-1]), np.sqrt(np.square(steps).sum(axis=1) / 12)]
        )
