"""PLS regression of one value, with its pretreatment and its number of components tuned by cross-validation."""

import numpy as np

from cubelens.engine.analyses.association.basis import WIDE
from cubelens.engine.analyses.association.groups import training_parts
from cubelens.engine.analyses.association.regression import Regression
from cubelens.engine.analyses.association.solvers import MAX_COMPONENTS
from cubelens.engine.analyses.association.treatments import Treated
from cubelens.engine.core.pca import RANK_TOLERANCE, principal_axes
from cubelens.engine.core.statistics import unit_length
from cubelens.engine.core.wording import counted


def tuned_pls(treated: Treated, y: np.ndarray, folds: np.ndarray) -> tuple[Regression, np.ndarray, np.ndarray]:
    """Return the best PLS, its held-out errors, and the RMSE of each number of components under its treatment.

    A sample whose fold is -1 is never held out, and has no error.
    """
    tested, parts = folds >= 0, training_parts(folds)
    found = []
    for treatment, x in treated:
        x = x - (centre := x.mean(axis=0))
        scores, to_samples = _narrowed(x) if x.shape[1] > WIDE * len(x) else (x, None)
        weights, predicted = pls_paths(scores, y, parts)
        errors = np.where(tested, predicted[:, folds, np.arange(len(y))] - y, np.nan)
        curve = np.sqrt(np.mean(errors[:, tested] ** 2, axis=1))
        best = int(curve.argmin())
        details = f"{counted(best + 1, 'component')}, after {treatment.title}"
        own = weights[best, -1] if to_samples is None else to_samples @ weights[best, -1] @ x
        regression = Regression.straight(
            "pls", details, y.mean() - centre @ own, treatment.on_bands(own), snv=treatment.snv
        )
        found.append((regression, errors[best], curve))
    return min(found, key=lambda one: one[2].min())


def _narrowed(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the principal scores of centred spectra, and what turns weights on those into weights on the samples."""
    squares, vectors = principal_axes(x @ x.T)
    kept = squares > RANK_TOLERANCE * squares[0]
    return vectors[:, kept] * np.sqrt(squares[kept]), vectors[:, kept] / np.sqrt(squares[kept])


def pls_paths(x: np.ndarray, y: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit PLS by SIMPLS on each of some parts of the samples at once, which are masks of (parts, samples).

    Return the weights, as (components, parts, bands), and the predictions for all samples, as (components, parts,
    samples). Components past what the data can give change nothing.
    """
    sizes = parts.sum(axis=1, keepdims=True)

    def centred(values: np.ndarray) -> np.ndarray:
        return values - (values * parts).sum(axis=1, keepdims=True) / sizes

    wanted = centred(y[None]) * parts
    pull, loadings = wanted @ x, np.zeros((len(parts), MAX_COMPONENTS, x.shape[1]))
    least = 1e-9 * np.linalg.norm(pull, axis=1, keepdims=True)
    steps, gains = np.zeros((MAX_COMPONENTS, *pull.shape)), np.zeros((MAX_COMPONENTS, *parts.shape))
    for count in range(MAX_COMPONENTS):
        pull *= (np.linalg.norm(pull, axis=1, keepdims=True) > least) & (count < sizes - 1)
        scores = centred(pull @ x.T)
        squares = np.square(scores * parts).sum(axis=1, keepdims=True)
        size = np.divide((scores * wanted).sum(axis=1, keepdims=True), squares, out=0 * squares, where=squares > 0)
        steps[count], gains[count], loading = size * pull, size * scores, (scores * parts) @ x
        earlier = loadings[:, :count]
        for _ in range(2):  # once is not enough to keep them orthogonal
            loading -= (np.swapaxes(earlier @ loading[..., None], 1, 2) @ earlier)[:, 0]
        loadings[:, count] = loading = unit_length(loading)
        pull = pull - loading * (loading * pull).sum(axis=1, keepdims=True)
    return steps.cumsum(axis=0), gains.cumsum(axis=0) + (parts @ y)[:, None] / sizes
