"""The linear model and the mixed model, with their F tests.

The model matrix is built from the levels' numbers, so no title or level is ever parsed as a formula.
"""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations

import numpy as np

from cubelens.engine.groups.columns import combined, count_of
from cubelens.engine.groups.sample import Sample, Untestable

Term = tuple[int, ...]
"""The indices of the factors of a main effect or an interaction."""

NEGLIGIBLE = 1e-9
"""The share of a variance below which another one is only rounding."""


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, whose coefficients are coded as deviations from the mean of all cells."""

    coefficients: np.ndarray
    covariance: np.ndarray
    cell_matrix: np.ndarray
    """The matrix that turns the coefficients into the cells' means."""
    terms: list[Term]
    """The term of each coefficient."""
    between_df: int
    within_df: int
    """The degrees of freedom for whatever involves time, if units were followed over it."""
    is_robust: bool = False
    influences: tuple[np.ndarray, ...] = ()
    """For each group, how far each unit moves the coefficients, if the groups are to have errors of their own."""

    @property
    def means(self) -> np.ndarray:
        return self.cell_matrix @ self.coefficients

    def wald(self, terms: list[Term]) -> float:
        """Return the chi-square statistic of some terms together, or NaN if some of their errors are zero."""
        chosen = np.array([term in terms for term in self.terms])
        if not chosen.any():
            return 0.0
        variances, axes = np.linalg.eigh(self.covariance[np.ix_(chosen, chosen)])
        if variances[0] <= NEGLIGIBLE**1.5 * self.covariance.diagonal().max():
            return np.nan
        return float(((self.coefficients[chosen] @ axes) ** 2 / variances).sum())

    def f_statistic(self, term: Term, *, is_type_2: bool) -> float:
        """Test a term with equal weights for the other factors' levels, or (type II) as if they did not interact."""
        containing = [other for other in set(self.terms) if set(term) < set(other) and is_type_2]
        return float(np.maximum(self.wald([term, *containing]) - self.wald(containing), 0)) / self.terms.count(term)

    def f_test(self, term: Term, *, is_within: bool, is_type_2: bool) -> tuple[float, float, float]:
        """Return F and its two degrees of freedom."""
        f, df = self.f_statistic(term, is_type_2=is_type_2), self.terms.count(term)
        error_df = self.within_df if is_within else self.between_df
        if not self.influences:
            return f, df, error_df
        # Box's approximation: F is scaled by the errors that the groups really have, and loses degrees of freedom.
        chosen = np.array([own == term for own in self.terms])
        whitening = np.linalg.inv(np.linalg.cholesky(self.covariance[np.ix_(chosen, chosen)]))
        parts = [(scaled := own[:, chosen] @ whitening.T).T @ scaled for own in self.influences]
        if (total := np.trace(np.sum(parts, axis=0))) <= NEGLIGIBLE:
            return np.nan, df, error_df
        scatter = sum((part**2).sum() / (len(own) - 1) for part, own in zip(parts, self.influences, strict=True))
        return f * df / total, total**2 / (np.sum(parts, axis=0) ** 2).sum(), min(total**2 / scatter, error_df)


def terms_of(sample: Sample) -> list[Term]:
    return [term for size in (1, 2, 3) for term in combinations(sample.varying, size)]


def fit_linear(sample: Sample) -> Fit:
    """Fit by least squares, with robust (HC3) errors wherever the design lets them be estimated."""
    from statsmodels.regression.linear_model import OLS

    matrix, cell_matrix, terms = _model_matrix(sample)
    centre = sample.values.mean()
    result = OLS(sample.values - centre, matrix, hasconst=True).fit()
    _require_error(sample, result.ssr, len(matrix) - matrix.shape[1])
    # With one unit of each group in a block, as in pairs, HC3 would about double the variance.
    is_replicated = np.median(np.bincount(combined(sample.blocks, sample.cells))) > 1
    leverages = np.einsum("ij,ji->i", matrix, result.model.pinv_wexog)
    is_robust = bool(is_replicated and leverages.max() < 1 - NEGLIGIBLE)
    covariance = result.cov_HC3 if is_robust else result.cov_params()
    own, df = slice(len(terms)), round(result.df_resid)
    coefficients = result.params[own] + centre * (np.arange(len(terms)) == 0)
    return Fit(coefficients, covariance[own, own], cell_matrix, terms, df, df, is_robust)


def fit_mixed(sample: Sample) -> Fit:
    """Fit a random intercept for each unit by REML.

    The likelihood is profiled down to the ratio of the two variances. A bounded search for that one number cannot fail
    near zero, as statsmodels' optimiser does, and it is quick enough to screen many traits.
    """
    from scipy.optimize import minimize_scalar

    matrix, cell_matrix, terms = _model_matrix(sample)
    units, centre, (count, width) = combined(sample.units), sample.values.mean(), matrix.shape
    data, sizes = np.column_stack([matrix, sample.values - centre]), np.bincount(units)
    unit_means = np.zeros((len(sizes), width + 1))
    np.add.at(unit_means, units, data / sizes[units, None])
    deviations = data - unit_means[units]
    within = deviations.T @ deviations

    is_within = np.array([sample.design.time in term for term in terms] + [False] * (width - len(terms)))
    between_df, within_df = len(sizes) - int((~is_within).sum()), count - len(sizes) - int(is_within.sum())
    if within_df < 1:
        raise Untestable(f"too few {sample.design.noun}s were measured more than once to follow them over time.")
    if within[-1, -1] <= NEGLIGIBLE * (data[:, -1] ** 2).sum():
        raise Untestable(f"each {sample.design.noun} has the same value at all times. Compare without the time.")
    _require_error(sample, _residual_squares(deviations[:, :-1][:, is_within], deviations[:, -1]), within_df)
    _require_error(sample, _residual_squares(unit_means[:, :-1][:, ~is_within], unit_means[:, -1]), between_df)

    def profile(log_inflation: float) -> tuple[float, np.ndarray]:
        """Return the deviance, and the Cholesky factor of the weighted products of the matrix and the values."""
        inflations = 1 + sizes * np.expm1(log_inflation) / sizes.max()
        factor = np.linalg.cholesky(within + (unit_means.T * (sizes / inflations)) @ unit_means)
        logs = 2 * np.log(factor.diagonal())
        return np.log(inflations).sum() + logs[:-1].sum() + (count - width) * logs[-1], factor

    # With no gaps the units' variance may be negative, as it may in the split-plot ANOVA, whose tests are exact.
    bounds = (-22 if count == len(sizes) * sample.shape[sample.design.time or 0] else 0, 25)
    best = minimize_scalar(lambda x: profile(x)[0], bounds=bounds, method="bounded", options={"xatol": 1e-8})
    factor = profile(best.x)[1]
    whitening = np.linalg.inv(factor[:-1, :-1])
    inverse = whitening[:, : len(terms)]
    coefficients = factor[-1, :-1] @ inverse + centre * (np.arange(len(terms)) == 0)
    covariance = inverse.T @ inverse * factor[-1, -1] ** 2 / (count - width)
    fit = Fit(coefficients, covariance, cell_matrix, terms, between_df, within_df)

    # A common variance does little harm among groups of equal size, and much among others.
    first_rows = np.unique(units, return_index=True)[1]
    groups = combined(np.zeros_like(units), *sample.codes[list(sample.design.grouping)])[first_rows]
    if not np.ptp(np.bincount(groups)):
        return fit
    independent = deviations + (unit_means / np.sqrt(1 + sizes * np.expm1(best.x) / sizes.max())[:, None])[units]
    basis = independent[:, :-1] @ whitening.T
    moves = _influences(basis, independent[:, -1] - basis @ factor[-1, :-1], units) @ inverse
    return replace(fit, is_robust=True, influences=tuple(moves[groups == group] for group in np.unique(groups)))


def _influences(basis: np.ndarray, residuals: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Project each unit's residuals on an orthonormal basis, after undoing how far the fit has shrunk them (CR2)."""
    rows = []
    for own in np.split(np.argsort(units), np.cumsum(np.bincount(units))[:-1]):
        leverages, axes = np.linalg.eigh(basis[own] @ basis[own].T)
        rows.append(residuals[own] @ axes / np.sqrt(np.maximum(1 - leverages, NEGLIGIBLE)) @ axes.T @ basis[own])
    return np.array(rows)


def _model_matrix(sample: Sample) -> tuple[np.ndarray, np.ndarray, list[Term]]:
    """Return the matrix of the cells and blocks, that of the cells alone, and the term of each column of the latter."""
    cell_matrix = reduce(np.kron, (np.column_stack([np.ones(size), _deviations(size)]) for size in sample.shape))
    terms = [tuple(index for index, place in enumerate(places) if place) for places in np.ndindex(sample.shape)]
    matrix = np.column_stack([cell_matrix[sample.cells], _deviations(count_of(sample.blocks))[combined(sample.blocks)]])
    if sample.block_count > 1 and np.linalg.matrix_rank(matrix) < matrix.shape[1]:
        block = sample.design.block.title if sample.design.block else ""
        raise Untestable(f"some groups share no {block} with the others, so the two cannot be told apart.")
    return matrix, cell_matrix, terms


def _deviations(levels: int) -> np.ndarray:
    return np.vstack([np.eye(levels - 1), -np.ones(levels - 1)])


def _residual_squares(matrix: np.ndarray, values: np.ndarray) -> float:
    return float(((values - matrix @ np.linalg.lstsq(matrix, values)[0]) ** 2).sum())


def _require_error(sample: Sample, squares: float, df: int) -> None:
    if df < 1:
        raise Untestable(f"there are too few {sample.design.noun}s for so many groups and blocks.")
    if squares <= NEGLIGIBLE * sample.values.var() * len(sample.values):
        raise Untestable("the design explains its values exactly, which leaves no scatter to judge a difference by.")
