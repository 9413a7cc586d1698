"""The Q residual is the part of a mean spectrum that the training spectra's principal components do not explain.

Another spectrometer leaves a small pattern that wide bands do not show, and that a regression magnifies.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubelens.engine.analyses.association.basis import Basis

COMPONENTS, SAMPLES_PER_COMPONENT, FOLDS = 10, 3, 5
MARGIN = 3.0  # on the 95th percentile for held-out training spectra
NOISE_ALLOWANCE = 4  # standard errors
DRIFT = 1e-4  # this relative residual is tolerated however smooth the training spectra are


@dataclass(frozen=True, eq=False)
class ResidualLimit:
    """The largest Q residual that a spectrum from the same instrument is expected to have."""

    basis: Basis
    components: int
    limit: float

    @classmethod
    def of(cls, x: np.ndarray) -> ResidualLimit:
        """Estimate the limit by cross-validation on training spectra without gaps.

        Replicates lie side by side, so each fold is a block of consecutive rows.
        """
        components = min(COMPONENTS, len(x) // SAMPLES_PER_COMPONENT, x.shape[1] // 2)
        folds = np.array_split(np.arange(len(x)), min(FOLDS, len(x)))
        held_out = [_residuals(Basis.of(np.delete(x, rows, axis=0)), components, x[rows])[0] for rows in folds]
        least = DRIFT**2 * np.square(x).sum(axis=1).mean()
        return cls(Basis.of(x), components, float(max(MARGIN * np.quantile(np.concatenate(held_out), 0.95), least)))

    def is_inlier(self, x: np.ndarray) -> np.ndarray:
        """Return whether the residual of each spectrum is within the limit, allowing for its noise."""
        residuals, errors = _residuals(self.basis, self.components, x)
        return residuals <= self.limit + NOISE_ALLOWANCE * errors


def _residuals(basis: Basis, components: int, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return Q and its standard error. Neighbouring bands are multiplied, so that a small object's noise cancels."""
    centred, axes = x - basis.mean, basis.axes[:, :components]
    left = centred - centred @ axes @ axes.T
    steps = np.square(np.diff(left, axis=1))
    return np.einsum("ij,ij->i", left[:, 1:], left[:, :-1]), np.sqrt(np.square(steps).sum(axis=1) / 12)
