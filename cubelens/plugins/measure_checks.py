"""Checking a measure against the plugin contract, on simulated spectra."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from cubelens.engine.analyses.teaching.learned_measure import LearnedMeasure
from cubelens.engine.core.feature_measures import FeatureMeasure
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import serial_blas
from cubelens.plugins.calling import call_plugin
from cubelens.plugins.checking import (
    BANDS,
    WAVELENGTHS,
    CheckFailed,
    CheckSkipped,
    Finding,
    Report,
    finding,
    least_seconds,
    require_close,
    simulate_spectra,
)


def check_measure(measure: Measure | type[Measure], positions: ArrayLike | None = None) -> Report:
    """Check a measure against the plugin contract, on simulated spectra.

    As in a run, the measure that is checked is the one that `for_bands` returns. The checks cover the shape, finiteness
    and sign of the values, D(x, x) = 0, unchanged inputs, independence of the other pixels in a call, declared symmetry
    and scale invariance, the gradient, the update and the fast path. The speed is reported too.

    Parameters
    ----------
    measure : Measure or type of Measure
        The measure to check. A class is checked with its default parameters.
    positions : array_like of shape (bands,), optional
        The wavelengths in nm that `for_bands` is given. By default they run from 400 to 2500 nm, and a learned measure
        is given its own.

    Returns
    -------
    Report
        The outcome. Its `ok` is true if no check failed, and its `failed` lists the names of the checks that did.
        Printing it gives a line for each check, with the reason for each failure.

    Examples
    --------
    >>> from cubelens.plugins import Measure, check_measure
    >>> class Manhattan(Measure):
    ...     id, label = "manhattan", "Manhattan"
    ...     def pairwise(self, x, w):
    ...         return np.abs(x[:, None] - w).sum(axis=2)
    >>> check_measure(Manhattan).ok
    True

    A property that is declared but does not hold is found.

    >>> class Overclaiming(Manhattan):
    ...     scale_free = True
    >>> check_measure(Overclaiming).failed
    ['scale invariance']
    """
    with serial_blas():  # its threads would take longer to start than the small products that are timed
        return call_plugin(getattr(measure, "label", ""), partial(_run_checks, measure, positions))


def _run_checks(measure: Measure | type[Measure], positions: ArrayLike | None) -> Report:
    measure = measure.from_values({}) if isinstance(measure, type) else measure
    if positions is None and isinstance(measure, LearnedMeasure):
        positions = measure.positions
    findings, bands = [], np.linspace(*WAVELENGTHS, BANDS) if positions is None else np.array(positions, float)
    for name, check in CHECKS.items():
        findings.append(_run_check(name, measure, bands.copy()))
        if findings[-1].passed is False and check in (_check_for_bands, _check_shape, _check_finite):
            break  # nothing else can be judged without numbers
    return Report(measure.title, tuple(findings))


def _run_check(name: str, measure: Measure, positions: np.ndarray) -> Finding:
    check = CHECKS[name]
    hook = (
        type(measure).for_bands
        if check is _check_for_bands
        else getattr(type(measure), "features", type(measure).pairwise)
    )

    def run() -> str | None:
        adapted = measure.for_bands(positions)
        return check(
            adapted, *_simulate_spectra(adapted if isinstance(adapted, Measure) else measure, 30, len(positions))
        )

    return finding(name, run, hook)


def _simulate_spectra(measure: Measure, count: int, bands: int) -> tuple[np.ndarray, np.ndarray]:
    """Simulate `count` pixels and four prototypes. One pixel has negative values if the measure accepts them."""
    spectra = simulate_spectra(count + 4, bands)
    if measure.accepts == "any":
        spectra[1] -= spectra[1].mean()
    return spectra[:count], spectra[count:]


def _require_same(measure: Measure, x: np.ndarray, w: np.ndarray, other: np.ndarray, what: str) -> None:
    d = measure.pairwise(x, w)
    require_close(other, d, np.abs(d).max(), 1e-6, what)


def _check_for_bands(measure: object, x: np.ndarray, w: np.ndarray) -> None:
    if not isinstance(measure, Measure):
        raise CheckFailed(f"for_bands must return a measure, not {type(measure).__name__}.")


def _check_shape(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    for pixels, prototypes in ((x, w), (x[:1], w), (x, w[:1])):
        d = measure.pairwise(pixels.copy(), prototypes.copy())
        if not isinstance(d, np.ndarray) or d.shape != (len(pixels), len(prototypes)):
            found = d.shape if isinstance(d, np.ndarray) else type(d).__name__
            raise CheckFailed(f"pairwise must return an array of {(len(pixels), len(prototypes))}, not {found}.")


def _check_finite(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    for scale, kind in ((1, "reflectance"), (1e4, "counts")):
        if not np.isfinite(measure.pairwise(scale * x, scale * np.vstack([w, x]))).all():
            hint = ' If it needs values above 0, declare accepts = "positive".' if measure.accepts == "any" else ""
            raise CheckFailed(f"pairwise gives NaN or infinity for {kind}.{hint}")


def _check_zero(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    d = measure.pairwise(x, x.copy())
    require_close(np.diagonal(d), np.zeros(len(x)), np.abs(d).max(), 1e-6, "A spectrum against itself must give 0")


def _check_sign(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    d = measure.pairwise(x, np.vstack([w, x]))
    if d.min() < -1e-9 * np.abs(d).max() or d.max() == 0:
        raise CheckFailed(f"D runs from {d.min():.3g} to {d.max():.3g}; different spectra must give more than 0.")


def _check_unchanged(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    h = np.full((len(x), len(w)), 0.5)
    for hook, arguments in {"pairwise": (x, w), "update": (x, h, w), "gradient": (x, h, w)}.items():
        if measure.has(hook):
            copies = [array.copy() for array in arguments]
            getattr(measure, hook)(*copies)
            if not all(map(np.array_equal, copies, arguments)):
                raise CheckFailed(f"{hook} changes its arguments. Write x = x / ... and not x /= ...")


def _check_blocks(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    alone = np.block([[measure.pairwise(pixel[None], prototype[None]) for prototype in w] for pixel in x.copy()])
    _require_same(measure, x, w, alone, "A value must not depend on the other pixels or prototypes in the call")


def _check_symmetry(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    if not measure.symmetric:
        raise CheckSkipped("Not declared symmetric.")
    _require_same(measure, x, w, measure.pairwise(w, x).T, "It is declared symmetric")


def _check_scale(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    if not measure.scale_free:
        raise CheckSkipped("Not declared scale-free.")
    gains = np.geomspace(0.1, 30, len(x))[:, None]
    _require_same(measure, x, w, measure.pairwise(gains * x, gains[-len(w) :] * w), "It is declared scale-free")


def _check_gradient(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    if not measure.has("gradient"):
        raise CheckSkipped("None, so the LVQ methods of Teach will leave its prototypes where they start.")
    g, numerical = np.random.default_rng(1).normal(size=(len(x), len(w))), np.empty_like(w)
    for band in range(w.shape[1]):  # each prototype has its own column of D, so all can move at once
        step = 1e-5 * np.abs(w) * (np.arange(w.shape[1]) == band)
        change = measure.pairwise(x, w + step) - measure.pairwise(x, w - step)
        numerical[:, band] = (g * change).sum(axis=0) / (2 * step[:, band])
    require_close(measure.gradient(x, g, w), numerical, np.abs(numerical).max(), 1e-4, "Against finite differences")


def _check_update(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    if not measure.has("update"):
        raise CheckSkipped("None, so its prototypes will be medoids.")
    from scipy.optimize import minimize

    fitted = measure.fitted_as()
    h = np.random.default_rng(1).random((len(x), len(w)))
    positive = measure.accepts == "positive"

    def costs(prototypes: np.ndarray) -> np.ndarray:
        return (h[:, : len(prototypes)] * fitted.pairwise(x, prototypes)).sum(axis=0)

    for _ in range(100):
        before, w = costs(w), measure.update(x, h, w)
        if not (costs(w) <= before * (1 + 1e-7)).all():
            raise CheckFailed("A step raised the cost.")
    # A general minimiser starts from the update's answer, and must find nothing better.
    ours, start = costs(w)[0], w[:1]
    moved = (lambda v: start * np.exp(v)) if positive else (lambda v: start + v * np.abs(start).max())
    no_move = np.zeros(w.shape[1])
    best = minimize(lambda v: costs(moved(v))[0] / ours, no_move, method="L-BFGS-B", options={"maxiter": 30}).fun
    if best < 1 - 1e-5:
        raise CheckFailed(f"A numerical minimiser finds a prototype that costs {1 - best:.2%} less.")


def _check_fast_path(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    fitted = measure.fitted_as()
    if not np.array_equal(*(each.pairwise(x.copy(), w.copy()).argmin(axis=1) for each in (fitted, measure))):
        raise CheckFailed("fitted_as gives other winners than pairwise.")
    if not isinstance(fitted, FeatureMeasure):
        raise CheckSkipped("None. Derive from L1Measure, L2Measure or ProductMeasure to get one.")
    _require_same(fitted, x, w, fitted.from_parts(*fitted.parts(x), w), "Its parts against pairwise")


def _check_bounds(measure: Measure, x: np.ndarray, w: np.ndarray) -> None:
    if not (fitted := measure.fitted_as()).has("pairwise_bounds"):
        raise CheckSkipped("None are given.")
    x = np.vstack([x, w]).astype(np.float32)
    (low, high), d = fitted.pairwise_bounds(x, w), fitted.pairwise(x.astype(float), w)
    if not ((low <= d) & (d <= high)).all():
        raise CheckFailed("D does not always lie between them. They must allow for rounding in single precision.")


def _time_pairwise(measure: Measure, x: np.ndarray, w: np.ndarray) -> str:
    x, w = _simulate_spectra(measure, 500, x.shape[1])
    w = np.vstack([w, x[:8]])
    seconds = least_seconds(lambda: measure.pairwise(x, w))
    size = f"a million pixels, {len(w)} prototypes and {x.shape[1]} bands"
    return f"pairwise would take {seconds * 1e6 / len(x):.2g} s for {size}."


CHECKS: dict[str, Callable[[Measure, np.ndarray, np.ndarray], str | None]] = {
    "for_bands": _check_for_bands,
    "shape": _check_shape,
    "finite": _check_finite,
    "D(x, x) = 0": _check_zero,
    "sign": _check_sign,
    "unchanged inputs": _check_unchanged,
    "block independence": _check_blocks,
    "symmetry": _check_symmetry,
    "scale invariance": _check_scale,
    "gradient": _check_gradient,
    "update": _check_update,
    "fast path": _check_fast_path,
    "bounds": _check_bounds,
    "speed": _time_pairwise,
}
