"""Principal component analysis (PCA)."""

import numpy as np

from cubelens.engine.core.parallel import serial_blas

RANK_TOLERANCE = 1e-14  # of the largest variance
MANY_BANDS = 600  # with more, finding all axes, whose cost grows with the cube of the bands, takes most of an analysis
SPARE_AXES, ITERATIONS = 16, 3


def pca(x: np.ndarray, count: int | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean, the principal axes and the variances of the spectra `x`, which are (n, bands).

    The axes are the orthonormal columns of a (bands, rank) matrix, in order of falling variance. Axes without variance
    are left out, so spectra that differ by rounding alone have none. The variances divide by n, not by n - 1.
    With a `count`, no more axes than that are returned.
    """
    mean = x.mean(axis=0)
    centred = x - mean
    is_wide = x.shape[1] > len(x)  # the smaller (n, n) Gram matrix then has the same eigenvalues
    squares, vectors = principal_axes(centred @ centred.T if is_wide else centred.T @ centred, count)
    if squares[0] <= 1e-24 * len(x) * (mean @ mean):
        return mean, np.empty((len(mean), 0)), np.empty(0)
    kept = np.flatnonzero(squares > RANK_TOLERANCE * squares[0])
    axes = centred.T @ (vectors[:, kept] / np.sqrt(squares[kept])) if is_wide else vectors[:, kept]
    return mean, axes, squares[kept] / len(x)


def leading_space(centred: np.ndarray, count: int) -> np.ndarray | None:
    """Return orthonormal columns that span about the first `count` principal axes, or None if there are few bands.

    They are found by subspace iteration from random directions, at a cost in proportion to the bands.
    """
    if (bands := centred.shape[1]) <= max(MANY_BANDS, count + SPARE_AXES):
        return None
    space = np.random.default_rng(0).normal(size=(bands, count + SPARE_AXES))
    for _ in range(ITERATIONS):
        space = np.linalg.qr(centred.T @ np.linalg.qr(centred @ space)[0])[0]
    return space


def leading_axes(x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return what `pca` does, but sooner and only roughly if there are many bands."""
    mean = x.mean(axis=0)
    space = leading_space(x - mean, count)
    _, axes, variances = pca(x if space is None else x @ space, count)
    return mean, axes if space is None else space @ axes, variances


def principal_axes(covariance: np.ndarray, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of a covariance or scatter matrix, the largest first, and its eigenvectors as columns.

    With a `count`, only so many are returned. Lanczos iteration finds a few of many much sooner, and as exactly.
    """
    if count and len(covariance) > max(MANY_BANDS, 10 * count) and covariance.any():
        from scipy.sparse.linalg import eigsh

        with serial_blas(with_scipy=True):
            values, vectors = eigsh(covariance, count, v0=np.random.default_rng(0).normal(size=len(covariance)))
    else:
        values, vectors = np.linalg.eigh(covariance)
    return values[::-1][:count], vectors[:, ::-1][:, :count]


def contrast_axes(total: np.ndarray, nuisance: np.ndarray, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the directions in which the covariance `total` most exceeds the covariance `nuisance`, and the ratios.

    The ratios come first, and fall. The directions are columns, along each of which the nuisance has a variance of 1.
    """
    whitening = np.linalg.inv(shrunken_root(nuisance, shrinkage, total.trace()))
    ratios, vectors = principal_axes(whitening @ total @ whitening.T)
    return ratios, whitening.T @ vectors


def shrunken_root(nuisance: np.ndarray, shrinkage: float, total_variance: float) -> np.ndarray:
    """Return the lower Cholesky factor of a covariance of nuisance, such as noise.

    The share `shrinkage` of its trace is first added to its diagonal, so that no direction is trusted to be free of it.
    """
    ridge = shrinkage * nuisance.trace() + 1e-12 * total_variance + np.finfo(float).tiny ** 0.5
    return np.linalg.cholesky(nuisance + ridge * np.eye(len(nuisance)))
