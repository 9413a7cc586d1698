"""This module turns stored numbers into physical values: value = (stored - zero) / span.

With references that is  R = panel * (t_white / t_scan) * (S - D) / (W - D_white),  per column and band.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cubelens.engine.core.memory import aligned_copy
from cubelens.engine.core.statistics import mean_and_spread
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.exposure import exposure_ratio
from cubelens.engine.cube.references import (
    ForeignReference,
    Reference,
    UnfitReference,
    median_over_columns,
    to_physical,
)
from cubelens.engine.io.raster import Raster

DEAD_SHARE = 0.05  # an element that answers with less than this share of its band's median is dead
OFF_PANEL = 0.2  # a column with less than this share of the usual light saw no panel
MIN_STANDARD_ERRORS = 3.0  # white must exceed dark by this many standard errors


Terms = tuple[np.ndarray | None, np.ndarray | None]


@dataclass(frozen=True, eq=False)
class References:
    """These are the averaged references with which one scan is calibrated."""

    white: Reference | None = None
    dark: Reference | None = None
    white_dark: Reference | None = None
    region: Reference | None = None
    """The white panel as it lies in the scan."""
    response: np.ndarray | None = None
    """The sensitivity of each detector element, which evens out the columns where no white reference does."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """A calibration holds the terms that turn a scan's stored numbers into values, and the noise that they leave."""

    terms: Callable[[slice, slice, slice], Terms]
    """A function that returns `zero` and `span` for some lines, samples and bands.

    A term that would change nothing is None. `span` is NaN for dead detector elements.
    """
    signal_to_noise: np.ndarray | None = None
    noise: np.ndarray | None = None
    """The standard deviation of one calibrated value, for each band."""
    notes: tuple[str, ...] = ()
    is_per_pixel: bool = False
    """Whether each pixel has its own terms. If not, they are (samples, bands) and the same for every line."""


def calibrate(
    scan: Raster, references: References, *, panel: np.ndarray, ceiling: float | None, per_pixel: bool
) -> Calibration:
    """Compute the calibration of a scan from its references.

    `panel` is the white's reflectance for each band, and `ceiling` is the stored number at which the sensor saturates.
    """
    white, dark = references.white or references.region, references.dark
    dark_mean, response = dark.mean if dark else 0.0, 1.0 if references.response is None else references.response
    if white is None and dark and per_pixel:
        return Calibration(
            lambda *part: _stored_terms(scan, to_physical(dark.raster, dark.raster.read(*part), part[2]), 1.0, part[2]),
            is_per_pixel=True,
        )
    if white is None:
        return Calibration(_column_terms(scan, *_stored_terms(scan, dark_mean, response)))
    under = (references.white_dark or dark) if references.white else dark
    signal = _signal(white, under, scan.shape[1])
    typical, noise = median_over_columns(signal), (under or white).noise()
    if not np.any(typical > 0):
        raise UnfitReference(f"The white of {scan.name} is no brighter than the dark. Are the two swapped?")
    averaged_lines = 1 if per_pixel else min(white.lines, (under or white).lines)
    min_signal = np.fmax(DEAD_SHARE * typical, MIN_STANDARD_ERRORS * noise * np.sqrt(2 / averaged_lines))
    dead, saturated = signal <= min_signal, np.broadcast_to(white.stored_peak >= (ceiling or np.inf), signal.shape)
    beside = np.zeros(len(signal), bool) if per_pixel else _columns_off_panel(signal)
    dead[beside] = False
    signal[dead | saturated | beside[:, None]] = np.nan

    rasters = (each.raster if each else None for each in (references.white, dark, references.white_dark))
    scale, notes = exposure_ratio(scan, *rasters)
    if references.region:
        signal, scale, notes = _signal_from_region(signal, references, dark_mean, ceiling)
    scale = scale * panel
    if beside.any():
        notes.append(f"The white misses the panel in {counted(beside.sum(), 'column')}; invalid there.")
    if saturated.any():
        notes.append(f"The white is saturated at {counted(saturated.sum(), 'detector element')}; invalid there.")
    # In a band with hardly any light every element looks dead; such bands are reported as noisy instead.
    if dead_count := np.count_nonzero(dead[:, DEAD_SHARE * typical >= min_signal]):
        notes.append(f"{counted(dead_count, 'dead detector element')}: filled from neighbouring bands.")
    if per_pixel:
        terms = _pixel_terms(scan, [each and each.raster for each in (white, under, dark)], scale, min_signal, ceiling)
    else:
        terms = _column_terms(scan, *_stored_terms(scan, dark_mean, signal / scale))
    with np.errstate(divide="ignore", invalid="ignore"):
        signal_to_noise = np.where(typical > 0, typical / noise, 0.0)
        return Calibration(terms, signal_to_noise, scale / signal_to_noise, tuple(notes), per_pixel)


def _signal(white: Reference, dark: Reference | None, samples: int) -> np.ndarray:
    """Return the white less its dark, as (samples, bands). A white of one spectrum serves every column."""
    if len(white.mean) == samples:
        return white.mean - dark.mean if dark else white.mean.copy(order="K")
    return np.tile(white.mean - (mean_and_spread(dark.mean)[0] if dark else 0), (samples, 1))


def _columns_off_panel(signal: np.ndarray) -> np.ndarray:
    """Mark the columns of a white that are far darker than a lens or lamp would make them."""
    brightness = np.fmax(signal, 0).sum(axis=1)
    measured = ~np.isnan(signal).all(axis=1)
    return measured & (brightness < OFF_PANEL * np.quantile(brightness[measured], 0.75))


def _signal_from_region(
    signal: np.ndarray, references: References, dark: np.ndarray | float, ceiling: float | None
) -> tuple[np.ndarray, np.ndarray | float, list[str]]:
    """Return the white signal of each column, the factor that makes the white region white, and a note."""
    region, response = references.region, references.response
    assert region is not None
    covered = ~np.isnan(region.mean).all(axis=1)
    if references.white:
        in_scene = np.where(region.stored_peak >= (ceiling or np.inf), np.nan, region.mean - dark)
        with np.errstate(divide="ignore"):
            scale = 1 / mean_and_spread((in_scene / signal)[covered])[0]
        note = "The white reference evens out the columns, and the white region sets the level."
        return signal, np.where((scale > 0) & np.isfinite(scale), scale, np.nan), [note]
    if covered.all():
        return signal, 1.0, ["The white region serves as the white, column by column."]
    note = "The white region's mean serves as the white of every column, so uneven light is not corrected."
    if response is not None:
        return response * mean_and_spread((signal / response)[covered])[0], 1.0, [note]
    return np.broadcast_to(mean_and_spread(signal[covered])[0], signal.shape), 1.0, [note]


def _column_terms(scan: Raster, zero: np.ndarray, span: np.ndarray) -> Callable[[slice, slice, slice], Terms]:
    """Return terms that are the same for every line, held in the scan's own precision and memory order."""
    precision, order = np.result_type(scan.dtype, np.float32), "C" if scan.interleave == "bip" else "F"
    zeros, spans = (
        None if np.all(term == neutral) else np.broadcast_to(aligned_copy(term, precision, order), scan.shape[1:])
        for term, neutral in ((zero, 0), (span, 1))
    )
    return lambda _, *part: (None if zeros is None else zeros[part], None if spans is None else spans[part])


def _pixel_terms(
    scan: Raster, frames: list[Any], scale: np.ndarray, min_signal: np.ndarray, ceiling: float | None
) -> Callable[[slice, slice, slice], Terms]:
    """Return terms for a frame camera, whose references are images. Each pixel's own are read as they are needed."""

    def terms(lines: slice, samples: slice, bands: slice) -> Terms:
        def frame(raster: Raster | None) -> np.ndarray | float:
            if raster is None:
                return 0.0
            stored = raster.read(lines, samples, bands)
            return np.where(stored >= (ceiling or np.inf), np.nan, to_physical(raster, stored, bands))

        white, under, dark = map(frame, frames)
        signal = np.where(white - under > min_signal[bands], white - under, np.nan)
        return _stored_terms(scan, dark, signal / scale[bands], bands)

    return terms


def check_fit(scan: Raster, reference: Raster, role: str, *, per_pixel: bool) -> None:
    """Refuse a reference that was not taken with the scan's detector settings. One spectrum fits any width."""
    for axis, noun in enumerate(("line", "column", "band")):
        is_free = not per_pixel and (axis == 0 or (axis == 1 and reference.shape[1] == 1))
        if reference.shape[axis] != scan.shape[axis] and not is_free:
            raise ForeignReference(
                f"The {role} {reference.name} has {counted(reference.shape[axis], noun)}, but {scan.name} has "
                f"{scan.shape[axis]:,}."
            )
    ours, theirs = scan.metadata.wavelengths, reference.metadata.wavelengths
    if ours is not None and theirs is not None and not np.allclose(ours, theirs, rtol=0.005):
        raise ForeignReference(
            f"The {role} {reference.name} covers {theirs[0]:g}–{theirs[-1]:g} nm, but {scan.name} covers "
            f"{ours[0]:g}–{ours[-1]:g} nm."
        )


def _stored_terms(
    scan: Raster, dark: np.ndarray | float, span: np.ndarray | float, bands: slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """Fold the header's own scaling into (physical - dark) / span, so that one step does both."""
    own_zero, own_span = scan.scaling(bands)
    return own_zero + dark * own_span, span * own_span
