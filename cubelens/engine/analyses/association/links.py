"""From mapped spectra `y` to values in their own units, or to scores for classes."""

import numpy as np

from cubelens.engine.analyses.association.targets import Targets

MOST_CROSSED = 3  # with more dimensions, the quadratic link takes only their squares


def terms(y: np.ndarray, *, quadratic: bool) -> np.ndarray:
    first, second = np.triu_indices(y.shape[1]) if y.shape[1] <= MOST_CROSSED else np.diag_indices(y.shape[1])
    return np.column_stack([np.ones(len(y)), y, *([y[:, first] * y[:, second]] if quadratic else [])])


def fit_link(y: np.ndarray, targets: Targets, *, quadratic: bool) -> np.ndarray:
    """The coefficients of `terms`. For pairs, they give `y` on the scale of the dissimilarities."""
    if targets.kind == "classes":
        return _discriminant(y, targets.data)
    if targets.kind == "pairs":
        size = np.sqrt(np.nanmean(targets.data**2) / (2 * y.var(axis=0).sum() or 1))
        return size * np.eye(y.shape[1] + 1)[:, 1:]
    design, columns = terms(y, quadratic=quadratic), zip(targets.data.T, np.isfinite(targets.data.T), strict=True)
    return np.column_stack([np.linalg.lstsq(design[known], values[known], 1e-9)[0] for values, known in columns])


def _discriminant(y: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Gaussian classes of one covariance, each as likely as the others. The scores are log odds."""
    sizes = members.sum(axis=0)
    centres = members.T @ y / np.maximum(sizes, 1)[:, None]
    within = y - members @ centres
    slopes = np.linalg.solve(within.T @ within / len(y) + 1e-4 * np.eye(y.shape[1]), centres.T)
    return np.vstack([np.where(sizes > 0, -0.5 * np.einsum("cd,dc->c", centres, slopes), -1e9), slopes])
