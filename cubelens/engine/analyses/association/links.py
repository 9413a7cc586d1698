"""Links lead from mapped spectra `y`, (samples, dimensions), to values in their own units or to class scores."""

import numpy as np

from cubelens.engine.analyses.association.targets import Targets

MAX_CROSSED = 3  # with more dimensions, the quadratic link takes only their squares


def terms(y: np.ndarray, *, quadratic: bool) -> np.ndarray:
    """Return the design matrix of a link: a column of ones, `y`, and the products of its columns if `quadratic`."""
    first, second = np.triu_indices(y.shape[1]) if y.shape[1] <= MAX_CROSSED else np.diag_indices(y.shape[1])
    return np.column_stack([np.ones(len(y)), y, *([y[:, first] * y[:, second]] if quadratic else [])])


def fit_link(y: np.ndarray, targets: Targets, *, quadratic: bool) -> np.ndarray:
    """Return the coefficients of `terms`, as (terms, outputs). For pairs, they scale `y` to the dissimilarities."""
    if targets.kind == "classes":
        return _discriminant(y, targets.data)
    if targets.kind == "pairs":
        size = np.sqrt(np.nanmean(targets.data**2) / (2 * y.var(axis=0).sum() or 1))
        return size * np.eye(y.shape[1] + 1)[:, 1:]
    design, columns = terms(y, quadratic=quadratic), zip(targets.data.T, np.isfinite(targets.data.T), strict=True)
    return np.column_stack([np.linalg.lstsq(design[known], values[known], 1e-9)[0] for values, known in columns])


def _discriminant(y: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return the coefficients of a linear discriminant, whose scores are log odds.

    It takes the classes to be Gaussian, with one covariance and equal priors. `members` is (samples, classes).
    """
    sizes = members.sum(axis=0)
    centres = members.T @ y / np.maximum(sizes, 1)[:, None]
    within = y - members @ centres
    slopes = np.linalg.solve(within.T @ within / len(y) + 1e-4 * np.eye(y.shape[1]), centres.T)
    return np.vstack([np.where(sizes > 0, -0.5 * np.einsum("cd,dc->c", centres, slopes), -1e9), slopes])
