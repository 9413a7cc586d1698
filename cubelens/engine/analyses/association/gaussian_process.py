"""The calibration by Gaussian processes: a linear term on all bands, and a curved one in four directions.

Each pretreatment gets a process of its own, and they are averaged by how well they predict held-out samples.
"""

import numpy as np

from cubelens.engine.analyses.association.groups import training_parts
from cubelens.engine.analyses.association.regression import CURVED_AXES, Regression, gaussian_kernel
from cubelens.engine.analyses.association.treatments import Treated
from cubelens.engine.core.pca import principal_axes
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted

TUNED_ON = 250  # samples; the time of tuning grows with their cube
TRIED_AXES = 15
STEPS = 12, 12  # of L-BFGS, with all the tried axes and with the curved ones
FIRST_CURVE, FIRST_REACH, PRIOR = 0.3, 0.3, 1.5
SHARP_NOISE = 0.5  # of the first guess
BANDS_PER_SIGMA = 50
NOISE_RATIOS = np.logspace(-8, 3, 45)  # of the noise to the linear term's variance


def gaussian_process(
    treated: Treated,
    y: np.ndarray,
    replicates: np.ndarray,
    folds: np.ndarray,
    progress: Progress,
) -> tuple[Regression, np.ndarray]:
    """Return the calibration and its held-out errors, which are NaN for a sample whose fold is -1.

    Samples that share a number in `replicates`, and a value, are averaged. Left apart, they would pass for proof
    that the values have no error.
    """
    from scipy.sparse import csr_array

    _, firsts, owners, sizes = np.unique(
        [replicates, y], return_index=True, return_inverse=True, return_counts=True, axis=1
    )
    averaging = csr_array((1 / sizes[owners], (owners, np.arange(len(y)))))
    centre, spread = y[firsts].mean(), y[firsts].std() or 1
    wanted, tuning = (y[firsts] - centre) / spread, np.random.default_rng(0).permutation(len(firsts))[:TUNED_ON]
    parts = training_parts(folds)[:, firsts]
    members, errors = [], []
    for (treatment, x), _ in progress.each(treated):
        x = x - (mean := x.mean(axis=0))
        known = averaging[tuning] @ x
        scales, axes, curve, noise = _tune(known, wanted[tuning])
        # With the tuning samples as inducing points, the process is a ridge regression on these features.
        values, vectors = principal_axes(gaussian_kernel(centres := known @ axes, centres))
        roots = vectors[:, values > 1e-8] * np.sqrt(curve / values[values > 1e-8])
        features = np.column_stack([x * scales, gaussian_kernel(x @ axes, centres) @ roots, np.ones(len(x))])
        weights = spread * _ridge(averaging @ features, wanted, noise, parts)
        errors.append(np.where(folds >= 0, centre + (features @ weights)[np.arange(len(y)), folds] - y, np.nan))
        linear, heights, (offset,) = np.split(weights[:, -1], [len(scales), -1])
        intercept, linear = centre + offset - mean @ (scales * linear), treatment.on_bands(scales * linear)
        bumps = treatment.snv * 1, treatment.on_bands(axes), centres + mean @ axes, roots @ heights
        linear = np.outer([not treatment.snv, treatment.snv], linear)
        members.append(Regression("gp", "", intercept, linear, *(np.array([part]) for part in bumps)))
    losses = np.nanmean(np.square(errors), axis=1) + 1e-24 * spread**2
    shares = (losses / losses.min()) ** -2.0
    shares /= shares.sum()
    details = (
        f"an average over {counted(len(treated), 'pretreatment')}, most of all {treated[shares.argmax()][0].title}"
    )
    return Regression.average(members, shares, details), shares @ errors


def _tune(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Return the scale of each band in the linear term, the curved term's axes and variance, and the noise."""
    from scipy.ndimage import gaussian_filter1d

    x, y = x - x.mean(axis=0), y - y.mean()
    inner = x @ x.T
    coefficients = _likeliest_ridge(*principal_axes(inner * (len(x) / (inner.trace() or 1))), y)[0] @ x
    relevances = gaussian_filter1d(coefficients**2, max(x.shape[1] / BANDS_PER_SIGMA, 0.1), truncate=3)
    scales = np.sqrt(relevances / relevances.max()) if relevances.any() else np.ones(x.shape[1])
    scales /= np.linalg.norm(x * scales) / len(x) ** 0.5 or 1
    x = x * scales
    squares, vectors = principal_axes(inner := x @ x.T)
    _, size, noise = _likeliest_ridge(squares, vectors, y)
    tried = slice(int(np.clip(np.sum(squares > 1e-12 * len(x)), 1, TRIED_AXES)))
    axes = x.T @ (vectors[:, tried] * np.sqrt(len(x)) / np.maximum(squares[tried], 1e-12))
    scores = x @ axes
    logs = np.log([size, FIRST_CURVE, noise / 2, *np.full(axes.shape[1], FIRST_REACH / np.sqrt(axes.shape[1]))])
    # A gentle curve is all but a parabola, from which no slope leads to an S. So a sharp one is tried as a start too.
    sharp = logs + np.log([1, 1, SHARP_NOISE, *np.ones(axes.shape[1])])
    sharp[3 + np.abs(y @ scores).argmax()] = 0
    logs = min(logs, sharp, key=lambda start: likelihood_cost(start, inner, scores, y)[0])
    logs = _likeliest(logs, inner, scores, y, STEPS[0])
    kept = np.argsort(-logs[3:], kind="stable")[:CURVED_AXES]
    size, curve, noise, *reaches = np.exp(_likeliest(logs[[0, 1, 2, *kept + 3]], inner, scores[:, kept], y, STEPS[1]))
    axes = np.pad(scales[:, None] * axes[:, kept] * reaches, ((0, 0), (0, CURVED_AXES - len(kept))))
    return scales * np.sqrt(size), axes, curve, noise


def _likeliest_ridge(squares: np.ndarray, vectors: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Find the ridge regression of highest marginal likelihood, from the eigenvalues and vectors of x x'.

    Return each sample's weight in its coefficients, the variance of those, and the noise.
    """
    along, totals = y @ vectors, np.maximum(squares, 0) + NOISE_RATIOS[:, None]
    sizes = ((along**2 + 1e-24) / totals).sum(axis=1) / max(len(y) - 1, 1)
    # Centring has taken one direction away, which would otherwise favour no noise at all.
    best = np.argmin((len(y) - 1) * np.log(sizes) + np.log(totals).sum(axis=1) - np.log(NOISE_RATIOS))
    return vectors @ (along / totals[best]), sizes[best], sizes[best] * NOISE_RATIOS[best]


def _likeliest(logs: np.ndarray, inner: np.ndarray, scores: np.ndarray, y: np.ndarray, steps: int) -> np.ndarray:
    from scipy.optimize import minimize

    bounds = [(-12, 12), (-10, 6), (-11, 2), *[(-8, 3)] * scores.shape[1]]
    options = {"maxiter": steps, "maxfun": 2 * steps, "ftol": 1e-4}
    return minimize(likelihood_cost, logs, (inner, scores, y), "L-BFGS-B", True, bounds=bounds, options=options).x


def likelihood_cost(logs: np.ndarray, inner: np.ndarray, scores: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the negative log marginal likelihood, with a prior on the reaches, and its gradient.

    The covariance is  a inner + b exp(-sum w^2 (f - f')^2 / 2) + 1 + noise,  for the `scores` f. The `logs` are those
    of a, b, the noise and the reaches w.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    (size, curve, noise), points = np.exp(logs[:3]), scores * np.exp(logs[3:])
    bumps = gaussian_kernel(points, points)
    bumps *= curve
    covariance = size * inner + bumps
    covariance += 1
    covariance.flat[:: len(y) + 1] += noise + 1e-11 * size
    factor = dpotrf(covariance.T, lower=True, overwrite_a=True)[0]
    root = dtrtri(factor, lower=True)[0]
    slopes = root.T @ root
    pull = slopes @ y
    slopes -= np.outer(pull, pull)
    bumps *= slopes
    totals, strays = bumps.sum(axis=1), logs[3:] - np.log(FIRST_REACH / np.sqrt(scores.shape[1]))
    by_reaches = (points * (bumps @ points - totals[:, None] * points)).sum(axis=0) + 2 * PRIOR * strays
    by_variances = np.array([size * np.vdot(slopes, inner), totals.sum(), noise * slopes.trace()]) / 2
    cost = y @ pull / 2 + np.log(factor.diagonal()).sum() + PRIOR * strays @ strays
    return float(cost), np.append(by_variances, by_reaches)


def _ridge(features: np.ndarray, y: np.ndarray, penalty: float, parts: np.ndarray) -> np.ndarray:
    """Return the weights of a ridge regression on each of some parts of the samples, as (features, parts)."""
    count, width = features.shape
    if width > count:
        gram, duals = features @ features.T + penalty * np.eye(count), np.zeros(parts.shape)
        for dual, part in zip(duals, parts, strict=True):
            dual[part] = np.linalg.solve(gram[np.ix_(part, part)], y[part])
        return features.T @ duals.T
    scatter = features.T @ features + penalty * np.eye(width)
    left_out = (features[~part] for part in parts)
    return np.transpose(
        [
            np.linalg.solve(scatter - one.T @ one, (y * part) @ features)
            for one, part in zip(left_out, parts, strict=True)
        ]
    )
