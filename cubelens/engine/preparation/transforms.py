"""The built-in transforms: binning, continuum removal, absorbance, Savitzky-Golay filtering and scaling."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from math import factorial, log

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parameters import parameter
from cubelens.engine.core.products import product
from cubelens.engine.core.statistics import row_lengths, row_means, unit_length
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.preparation.filters import Filter
from cubelens.engine.preparation.transform import Segments, Stage, Transform
from cubelens.engine.report.citations import Citation, Paragraph

BARNES = Citation(
    "Barnes et al., 1989",
    "Barnes RJ, Dhanoa MS, Lister SJ (1989). Standard normal variate transformation and de-trending of near-infrared "
    "diffuse reflectance spectra. Applied Spectroscopy 43, 772–777.",
)
GELADI = Citation(
    "Geladi et al., 1985",
    "Geladi P, MacDougall D, Martens H (1985). Linearization and scatter-correction for near-infrared reflectance "
    "spectra of meat. Applied Spectroscopy 39, 491–500.",
)
MARTENS = Citation(
    "Martens and Stark, 1991",
    "Martens H, Stark E (1991). Extended multiplicative signal correction and spectral interference subtraction: new "
    "preprocessing methods for near infrared spectroscopy. Journal of Pharmaceutical and Biomedical Analysis 9, "
    "625–635.",
)
SAVITZKY_GOLAY = Citation(
    "Savitzky and Golay, 1964",
    "Savitzky A, Golay MJE (1964). Smoothing and differentiation of data by simplified least squares procedures. "
    "Analytical Chemistry 36, 1627–1639.",
)
DERIVATIVES = ("none", "first", "second")
MIN_SCALE = 1e-12  # relative to a spectrum's largest value; a smaller scale is only rounding error


class Binning(Transform):
    """Average neighbouring bands. The last bin of a segment may hold fewer of them."""

    id = "binning"
    label = "binning"
    summary = "Averages neighbouring bands."
    keeps_precision = True
    size: int = parameter(2, label="Bands in a bin", minimum=1, maximum=1000)

    def for_bands(self, segments: Segments) -> Stage:
        rows = []
        for segment in segments:
            starts = np.arange(0, len(segment), self.size)
            members = np.arange(self.size) < len(segment) - starts[:, None]
            rows.append((starts, members / members.sum(axis=1, keepdims=True)))
        binning = Filter(rows, list(map(len, segments)))
        (positions,) = binning(np.concatenate(segments)[None])
        return Stage(binning, np.split(positions, np.cumsum([len(starts) for starts, _ in rows])[:-1]))

    def methods(self) -> Paragraph:
        return Paragraph(f"binning by {self.size} bands")


class ContinuumRemoval(Transform):
    """Divide by the upper convex hull, whose slopes are the best falling fit to the spectrum's own slopes."""

    id = "continuum-removal"
    label = "continuum removal"
    summary = "Divides each spectrum by its upper hull, leaving its troughs."
    normalises = True

    def apply(self, x: np.ndarray, positions: np.ndarray) -> np.ndarray:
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

    def check(self, cubes: Sequence[Cube]) -> None:
        _refuse_negative(cubes)


class Absorbance(Transform):
    """Take log10(1 / reflectance). A value at or below 0 has no absorbance, and leaves a gap to be filled."""

    id = "absorbance"
    label = "conversion to absorbance"
    summary = "Takes log10(1 / reflectance)."
    keeps_precision = True
    magnifies_dark = True

    def apply(self, x: np.ndarray, positions: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore", invalid="ignore"):
            result = np.log(x)
            if np.fmin.reduce(result, axis=None, initial=0) == -np.inf:
                result -= result * 0  # which turns the infinity of a 0 into NaN, much sooner than a search for it
        result *= -1 / log(10)
        return result

    def check(self, cubes: Sequence[Cube]) -> None:
        if cubes[0].quantity in (Quantity.COUNTS, Quantity.RADIANCE, Quantity.ABSORBANCE):
            raise CubelensError(f"Absorbance is made from reflectance, but {cubes[0].name} holds {cubes[0].quantity}.")
        _refuse_negative(cubes)


class SavitzkyGolay(Transform):
    """Smooth or differentiate by polynomials fitted at the true positions, so that a derivative is per nm."""

    id = "savitzky-golay"
    label = "Savitzky-Golay"
    summary = "Smooths, or takes a derivative."
    keeps_precision = True
    result_name = "derivative"
    window: int = parameter(1, label="Window", minimum=1, maximum=201, unit="bands", lowest="Narrowest", step=2)
    polynomial: int = parameter(2, label="Polynomial", minimum=0, maximum=6)
    derivative: int = parameter(0, label="Derivative", minimum=0, maximum=2)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.window % 2 == 0:
            raise CubelensError(f"A smoothing window needs a middle band, so it must be odd, not {self.window}.")
        if 1 < self.window <= self.polynomial:
            raise CubelensError(
                f"A window of {self.window} bands is too narrow for a polynomial of order {self.polynomial}."
            )
        if self.derivative > self.polynomial:
            raise CubelensError(
                f"The {DERIVATIVES[self.derivative]} derivative of a polynomial of order {self.polynomial} is always 0."
            )

    @property
    def goes_negative(self) -> bool:  # type: ignore[override]
        return self.derivative > 0

    def for_bands(self, segments: Segments) -> Stage:
        kept = [segment for segment in segments if len(segment) > self.derivative]
        lost = sum(map(len, segments)) - sum(map(len, kept))
        notes = (f"{counted(lost, 'band')} left out: no neighbour for the derivative.",) if lost else ()
        return Stage(self.filter(segments), kept, notes)

    def filter(self, segments: Segments) -> Filter:
        return Filter([self._weights(segment) for segment in segments], list(map(len, segments)))

    def methods(self) -> Paragraph:
        result = f"{DERIVATIVES[self.derivative]} derivative" if self.derivative else "smoothing"
        window = f" over {self.window} bands" if self.window > 1 else ""
        phrase = f"Savitzky-Golay {result}{window} with a polynomial of order {self.polynomial}"
        return Paragraph.of(phrase, " (", SAVITZKY_GOLAY, ")")

    def _weights(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return for each new band of one segment the first band of its window, and its weights.

        Near an end the window shifts inwards. A segment that is too short to have the derivative gives no bands.
        """
        count, derivative = len(positions), self.derivative
        if count <= derivative:
            return np.empty(0, int), np.empty((0, 0))
        narrowest = (self.polynomial + 1) | 1  # the next odd number above it
        width = min(self.window if self.window > 1 else narrowest, count)
        # A curve that passes through every point of its window would smooth nothing.
        order = max(min(self.polynomial, width - (1 if derivative else 2)), 0)
        windows = np.clip(np.arange(count) - width // 2, 0, count - width)[:, None] + np.arange(width)
        offsets = positions[windows] - positions[:, None]
        scales = np.abs(offsets).max(axis=1, keepdims=True)
        scales[scales == 0] = 1
        offsets = offsets / scales
        is_new = np.append(True, (offsets[1:] != offsets[:-1]).any(axis=1))  # evenly spaced bands share their weights
        powers = np.polynomial.polynomial.polyvander(offsets[is_new], order)
        inverses = np.linalg.pinv(np.swapaxes(powers, 1, 2) @ powers, hermitian=True)
        weights = (powers @ inverses[:, derivative, :, None])[is_new.cumsum() - 1, :, 0]
        weights *= factorial(derivative) / scales**derivative
        return windows[:, 0], weights


class SNV(Transform):
    """Centre each spectrum and divide it by its standard deviation (the standard normal variate)."""

    id = "snv"
    label = "SNV"
    summary = "Subtracts each spectrum's mean, and divides by its deviation."
    keeps_precision = True
    goes_negative = True
    normalises = True

    def apply(self, x: np.ndarray, positions: np.ndarray) -> np.ndarray:
        return snv(x, unbiased=True)

    def methods(self) -> Paragraph:
        return Paragraph.of("standard normal variate scaling (", BARNES, ")")


class ScatterCorrection(Transform):
    """Fit each spectrum as a multiple of a reference plus a baseline, and take the baseline and the multiple away.

    With a constant baseline this is multiplicative scatter correction (MSC), and with a polynomial it is EMSC.
    """

    label = "scatter correction"
    normalises, needs_reference = True, "reference"
    order: int = parameter(0, label="Order of the baseline", minimum=0)

    def for_reference(self, segments: Segments, reference: np.ndarray) -> Stage:
        positions = np.concatenate(segments)
        baselines = np.vander(2 * (positions - positions.mean()) / (np.ptp(positions) or 1), self.order + 1).T
        if np.linalg.matrix_rank(terms := np.vstack([unit_length(reference[None]), baselines]), 1e-6) < len(terms):
            raise CubelensError("The mean spectrum has too few bands, or is too plain, for scatter correction.")
        fit = np.linalg.pinv(np.vstack([reference, baselines]))

        def apply(x: np.ndarray) -> np.ndarray:
            found = x @ fit
            return (x - found[:, 1:] @ baselines) / _usable_scale(found[:, 0], x / np.abs(reference).max())

        return Stage(apply, segments)

    def methods(self) -> Paragraph:
        if not self.order:
            return Paragraph.of("multiplicative scatter correction to the mean training spectrum (", GELADI, ")")
        phrase = "extended multiplicative signal correction to the mean training spectrum"
        return Paragraph.of(phrase, f", with a baseline of order {self.order} (", MARTENS, ")")


class UnitScaling(Transform):
    """Divide each spectrum by its length, its mean or its peak."""

    id = "unit-scaling"
    label = "unit scaling"
    summary = "Divides each spectrum by its length, mean or peak."
    keeps_precision = True
    normalises = True
    by: str = parameter("length", label="Divide by", choices={"length": "Length", "mean": "Mean", "peak": "Peak"})

    def apply(self, x: np.ndarray, positions: np.ndarray) -> np.ndarray:
        scales: dict[str, Callable[..., np.ndarray]] = {
            "length": row_lengths,
            "mean": row_means,
            "peak": partial(np.max, axis=1),
        }
        return x / _usable_scale(scales[self.by](x), x)

    def methods(self) -> Paragraph:
        return Paragraph(f"scaling to unit {self.by}")


def snv(x: np.ndarray, *, unbiased: bool = False) -> np.ndarray:
    """Return each row less its mean, divided by its standard deviation.

    By default the variance is taken over n, and a flat spectrum becomes zeros, so that a regression can still use it.
    With `unbiased` it is taken over n - 1, as Barnes et al. define it, and a flat spectrum becomes NaN, so that its
    pixel is unassigned. Saved models depend on both conventions.
    """
    means = row_means(x)
    centred = x - means[:, None]
    # What rounding leaves of the mean would otherwise pass for the shape of a flat spectrum.
    squares = np.maximum(np.einsum("ij,ij->i", centred, centred) - x.shape[1] * row_means(centred) ** 2, 0)
    spreads = np.sqrt(squares / (x.shape[1] - unbiased))
    is_flat = spreads <= max(MIN_SCALE, np.finfo(x.dtype).eps) * np.abs(means)
    centred *= np.divide(1, spreads, out=np.full_like(spreads, np.nan if unbiased else 0), where=~is_flat)[:, None]
    return centred


def product_with_snv(rows: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return `rows @ snv(x).T` without making `snv(x)`."""
    means, squares = row_means(x), np.einsum("ij,ij->i", x, x) / x.shape[1]
    variances = squares - means**2
    is_flat = variances <= 1e-6 * squares  # the difference has lost too many digits
    products = product(rows - rows.mean(axis=1, keepdims=True), x) / np.sqrt(np.where(is_flat, 1, variances))
    products[:, is_flat] = rows @ snv(x[is_flat]).T
    return products


def through_snv(x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Turn derivatives by the bands of `snv(x)` into derivatives by those of `x`."""
    formed, spreads = snv(x), x.std(axis=1, keepdims=True) + 1e-100
    along = np.mean(slopes * formed, axis=1, keepdims=True)
    return (slopes - slopes.mean(axis=1, keepdims=True) - along * formed) / spreads


def _usable_scale(scale: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Return the scale of each spectrum as a column, with NaN where it is negative or too small to divide by."""
    return np.where(scale > MIN_SCALE * np.maximum(x.max(axis=1), -x.min(axis=1)), scale, np.nan)[:, None]


def _refuse_negative(cubes: Sequence[Cube]) -> None:
    for name in (cube.name for cube in cubes if cube.band_statistics.signed):
        raise CubelensError(f"Absorbance and continuum removal need positive spectra, but much of {name} is negative.")
