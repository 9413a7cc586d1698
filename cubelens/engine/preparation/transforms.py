"""Changing the shape of spectra. Everything here works on (pixels, bands) in double precision."""

from math import factorial

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.preparation.bands import runs_of
from cubelens.engine.preparation.gaps import MOST_INVALID, fill_gaps
from cubelens.engine.preparation.settings import PreparationSettings

JUMP = 2.5  # a step this many times those around it is a gap in the wavelengths
FEWEST_IN_RUN = 3  # fewer bands than this are no detector of their own, but filters


class Transforms:
    """The chosen steps for the `kept` ones of bands that lie at `axis`."""

    def __init__(
        self, settings: PreparationSettings, axis: np.ndarray, kept: np.ndarray, *, joins_strays: bool = True
    ) -> None:
        from scipy import sparse

        self._settings = settings
        runs = unbroken_stretches(axis, kept, joins_strays=joins_strays)
        order = (np.cumsum(kept) - 1)[np.concatenate(runs)]
        self._order = order if (np.diff(order) < 0).any() else None
        stretches = [axis[bands] for bands in runs]
        bins = [_bin_weights(len(stretch), settings.binning) for stretch in stretches]
        stretches = [weights @ stretch for weights, stretch in zip(bins, stretches, strict=True)]
        self._binned_axis = np.concatenate(stretches)
        self._binning = sparse.block_diag([sparse.csr_array(weights) for weights in bins], "csr")
        self._filter = None
        if settings.smoothing > 1 or settings.order:
            filters = [savitzky_golay(stretch, settings) for stretch in stretches]
            self._filter = sparse.block_diag([sparse.csr_array(weights) for weights in filters], "csr")
            stretches = [stretch for stretch, weights in zip(stretches, filters, strict=True) if len(weights)]
        self.stretches = stretches
        """Where the resulting bands lie, in runs without a gap."""
        self.dropped = len(self._binned_axis) - sum(map(len, stretches))
        """How many bands have no derivative."""
        if sum(map(len, stretches)) < 1 + settings.normalises:
            raise CubelensError("Too few bands are left for this preparation. Use more bands, or bin fewer.")

    def apply(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The new spectra, NaN where they are undefined, and the gaps that absorbance left in each."""
        settings, gaps = self._settings, np.zeros(len(x), int)
        x = x if self._order is None else x[:, self._order]
        x = (self._binning @ x.T).T if settings.binning > 1 else x
        with np.errstate(invalid="ignore", divide="ignore"):
            if settings.continuum:
                x = without_continuum(x, self._binned_axis)
            if settings.absorbance:
                x = absorbance(x)
                gaps = fill_gaps(x)
                x[gaps > MOST_INVALID * x.shape[1]] = np.nan
            if self._filter is not None:
                x = (self._filter @ x.T).T
            return _scaled(x, settings.scaling), gaps


def unbroken_stretches(axis: np.ndarray, kept: np.ndarray, *, joins_strays: bool) -> list[np.ndarray]:
    """The numbers of the kept bands, cut where one is left out or where the wavelengths jump or turn back."""
    steps = np.diff(axis) * np.sign(axis[-1] - axis[0])
    around = np.minimum(np.append(steps[1:], np.inf), np.append(np.inf, steps[:-1])) if len(steps) else steps
    usual = np.maximum(around, np.median(steps) if len(steps) else 0)
    runs = np.split(np.arange(len(axis)), np.flatnonzero((steps <= 0) | (steps > JUMP * usual)) + 1)
    if joins_strays and len(runs) > 1:
        runs = _with_strays_joined(runs, axis)
    return [run[part] for run in runs for part in runs_of(kept[run])]


def _with_strays_joined(runs: list[np.ndarray], axis: np.ndarray) -> list[np.ndarray]:
    """A filter camera stores its bands in any order and at any distance. Each stray joins the run nearest to it."""
    long = [run for run in runs if len(run) >= FEWEST_IN_RUN]
    if not long:
        return [np.argsort(axis, kind="stable")]
    owners = np.full(len(axis), -1)
    for number, run in enumerate(long):
        owners[run] = number
    settled = np.flatnonzero(owners >= 0)
    for stray in np.flatnonzero(owners < 0):
        owners[stray] = owners[settled[np.abs(axis[settled] - axis[stray]).argmin()]]
    in_order = np.argsort(axis * np.sign(axis[long[0][-1]] - axis[long[0][0]]), kind="stable")
    return [in_order[owners[in_order] == number] for number in range(len(long))]


def savitzky_golay(positions: np.ndarray, settings: PreparationSettings) -> np.ndarray:
    """Weights, (bands, bands), from fitting at the true positions, so that a derivative is per nm.

    Near an end the window shifts inwards. A stretch too short to have the derivative gives no bands.
    """
    count, derivative = len(positions), settings.order
    if count <= derivative:
        return np.empty((0, count))
    narrowest = (settings.polynomial + 1) | 1  # the next odd number above it
    width = min(settings.smoothing if settings.smoothing > 1 else narrowest, count)
    # A curve that passes through every point of its window would smooth nothing.
    order = max(min(settings.polynomial, width - (1 if derivative else 2)), 0)
    weights = np.zeros((count, count))
    for band, start in enumerate(np.clip(np.arange(count) - width // 2, 0, count - width)):
        offsets = positions[start : start + width] - positions[band]
        scale = np.abs(offsets).max() or 1
        powers = np.vander(offsets / scale, order + 1, increasing=True)
        weights[band, start : start + width] = (
            np.linalg.pinv(powers)[derivative] * factorial(derivative) / scale**derivative
        )
    return weights


def absorbance(reflectance: np.ndarray) -> np.ndarray:
    """Reflectance at or below 0 has none, and leaves a gap."""
    return -np.log10(np.where(reflectance > 0, reflectance, np.nan))


def without_continuum(x: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Divided by the upper convex hull, whose slopes are the best falling fit to the spectrum's own slopes."""
    from scipy.optimize import isotonic_regression

    order = np.argsort(positions, kind="stable")
    y, steps = x[:, order], np.diff(positions[order])
    steps = np.maximum(steps, 1e-3 * steps.mean())
    slopes = np.diff(y, axis=1) / steps
    scale = np.abs(slopes).max(axis=1, keepdims=True) + np.finfo(float).tiny
    # One fit serves all pixels: each lies wholly below the one before, so that none is pooled with another.
    drop = 3.0 * np.arange(len(x))[:, None]
    fit = isotonic_regression((slopes / scale - drop).ravel(), weights=np.tile(steps, len(x)), increasing=False)
    hull = np.cumsum(np.hstack([y[:, :1], (fit.x.reshape(slopes.shape) + drop) * scale * steps]), axis=1)
    # The hull dips to 0 only at a noisy end, where the spectrum lies on it.
    return np.where(hull > np.maximum(y, 0), y / hull, 1)[:, np.argsort(order)]


def _bin_weights(bands: int, size: int) -> np.ndarray:
    members = np.arange(bands) // size == np.arange(-(-bands // size))[:, None]
    return members / members.sum(axis=1, keepdims=True)


def _scaled(x: np.ndarray, scaling: str) -> np.ndarray:
    if scaling == "none":
        return x
    size = np.abs(x).max(axis=1)
    if scaling == "snv":
        x = x - x.mean(axis=1, keepdims=True)
    scale = {
        "snv": lambda: x.std(axis=1, ddof=1),
        "length": lambda: np.linalg.norm(x, axis=1),
        "mean": lambda: x.mean(axis=1),
        "peak": lambda: x.max(axis=1),
    }[scaling]()
    return x / np.where(scale > 1e-12 * size, scale, np.nan)[:, None]
