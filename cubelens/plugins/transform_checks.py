"""Checking a transform against the plugin contract, on simulated spectra."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from cubelens.engine.preparation.transform import Stage, Transform
from cubelens.plugins.calling import call_plugin
from cubelens.plugins.checking import (
    BANDS,
    WAVELENGTHS,
    CheckFailed,
    CheckSkipped,
    Report,
    finding,
    least_seconds,
    require_close,
    simulate_spectra,
)
from cubelens.plugins.guards import as_in_a_run

PIXELS = 200


def check_transform(transform: Transform | type[Transform], positions: ArrayLike | None = None) -> Report:
    """Check a transform against the plugin contract, on simulated spectra.

    The checks cover the shape and finiteness of the result, independence of the other pixels in a call, and whether
    `goes_negative` and `normalises` are true to it. The speed is reported too.

    Parameters
    ----------
    transform : Transform or type of Transform
        The transform to check. A class is checked with its default parameters.
    positions : array_like of shape (bands,), optional
        The wavelengths in nm. By default there are 200, from 400 to 2500 nm.

    Returns
    -------
    Report
        The outcome, as for `check_measure`.

    Examples
    --------
    >>> from cubelens.plugins import Transform, check_transform
    >>> class Centring(Transform):
    ...     id, label = "centring", "centring"
    ...     def apply(self, x, wavelengths):
    ...         return x - x.mean(axis=1, keepdims=True)
    >>> check_transform(Centring).failed  # it lacks goes_negative = True
    ['sign']
    """
    bands = np.linspace(*WAVELENGTHS, BANDS) if positions is None else np.array(positions, float)
    return call_plugin(transform.label, partial(_run_checks, transform, bands))


def _run_checks(given: Transform | type[Transform], bands: np.ndarray) -> Report:
    transform = as_in_a_run(given)
    hook, findings = type(transform).apply if transform.has("apply") else type(transform).for_bands, []

    def run(check: Callable[[Transform, Stage, np.ndarray], str | None]) -> str | None:
        return check(transform, transform.for_bands([bands]), simulate_spectra(PIXELS, len(bands)))

    for name, check in CHECKS.items():
        findings.append(finding(name, partial(run, check), hook))
        if findings[-1].passed is False and check in (_check_shape, _check_finite):
            break  # nothing else can be judged without numbers
    return Report(transform.title, tuple(findings))


def _check_shape(transform: Transform, stage: Stage, x: np.ndarray) -> None:
    for pixels in (x, x[:1]):
        stage.apply(pixels.copy())  # its guard refuses a wrong shape


def _check_finite(transform: Transform, stage: Stage, x: np.ndarray) -> None:
    if lost := np.count_nonzero(~np.isfinite(stage.apply(x)).all(axis=1)):
        raise CheckFailed(f"It gives NaN or infinity for {lost} of {len(x)} positive spectra, which would be left out.")


def _check_blocks(transform: Transform, stage: Stage, x: np.ndarray) -> None:
    together, alone = stage.apply(x.copy())[:20], np.vstack([stage.apply(pixel[None]) for pixel in x[:20]])
    require_close(alone, together, np.abs(together).max(), 1e-6, "A result must not depend on the other pixels")


def _check_sign(transform: Transform, stage: Stage, x: np.ndarray) -> None:
    if transform.goes_negative:
        raise CheckSkipped("Declared to go negative.")
    result = stage.apply(x / x.max())
    if np.mean(result < -1e-9 * np.abs(result).max()) > 0.01:
        raise CheckFailed("It goes below zero, where divergences would cut it off. Declare goes_negative = True.")


def _check_normalising(transform: Transform, stage: Stage, x: np.ndarray) -> None:
    plain, scaled = stage.apply(x.copy()), stage.apply(x * np.geomspace(0.1, 30, len(x))[:, None])
    if transform.normalises:
        require_close(scaled, plain, np.abs(plain).max(), 1e-6, "It is declared to normalise")
    elif np.allclose(scaled, plain):
        raise CheckFailed("It takes brightness away, and so magnifies the noise of black. Declare normalises = True.")


def _time_apply(transform: Transform, stage: Stage, x: np.ndarray) -> str:
    seconds = least_seconds(lambda: stage.apply(x.copy())) * 1e6 / len(x)
    return f"It would take {seconds:.2g} s for a million pixels and {x.shape[1]} bands."


CHECKS: dict[str, Callable[[Transform, Stage, np.ndarray], str | None]] = {
    "shape": _check_shape,
    "finite": _check_finite,
    "block independence": _check_blocks,
    "sign": _check_sign,
    "normalising": _check_normalising,
    "speed": _time_apply,
}
