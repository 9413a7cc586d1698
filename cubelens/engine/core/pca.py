"""Principal component analysis (PCA)."""

import numpy as np

RANK_TOLERANCE = 1e-14  # of the largest variance


def pca(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the mean, the principal axes and the variances of the spectra `x`, which are (n, bands).

    The axes are the orthonormal columns of a (bands, rank) matrix, in order of falling variance. Axes without variance
    are left out, so spectra that differ by rounding alone have none. The variances divide by n, not by n - 1.
    """
    mean = x.mean(axis=0)
    centred = x - mean
    is_wide = x.shape[1] > len(x)  # the smaller (n, n) Gram matrix then has the same eigenvalues
    squares, vectors = principal_axes(centred @ centred.T if is_wide else centred.T @ centred)
    if squares[0] <= 1e-24 * len(x) * (mean @ mean):
        return mean, np.empty((len(mean), 0)), np.empty(0)
    kept = np.flatnonzero(squares > RANK_TOLERANCE * squares[0])
    axes = centred.T @ (vectors[:, kept] / np.sqrt(squares[kept])) if is_wide else vectors[:, kept]
    return mean, axes, squares[kept] / len(x)


def principal_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return all eigenvalues of a covariance or scatter matrix, the largest first, and its eigenvectors as columns."""
    values, vectors = np.linalg.eigh(covariance)
    return values[::-1], vectors[:, ::-1]
