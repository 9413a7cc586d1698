"""The part of a model that says which spectra it works on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.preparation.bands import band_notes, kept_bands
from cubelens.engine.preparation.matching import covers, usable_bands
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.transforms import Transforms

FLOOR = 1e-3  # of the pixel's own mean, so that flooring ignores shade as the measures do


@dataclass(frozen=True, eq=False)
class Preparation:
    settings: PreparationSettings
    wavelengths: np.ndarray | None
    """Of all bands of the first training scan."""
    kept: np.ndarray
    """A mask over those bands."""
    quantity: Quantity
    positive: bool
    """Whether values are floored above zero."""
    needs_signal: bool
    """Whether pixels that are only noise are set aside, because the analysis would magnify it."""
    unit: str = "nm"
    """The one in which the bands are shown, and by which a derivative is taken."""
    joins_strays: bool = True
    """Whether bands that are out of order or far from the rest are filtered with them. Format 1 left them apart."""

    @cached_property
    def axis(self) -> BandAxis:
        return BandAxis(len(self.kept), self.wavelengths, self.unit)

    @cached_property
    def transforms(self) -> Transforms | None:
        if not self.settings.transforms:
            return None
        return Transforms(self.settings, self.axis.positions, self.kept, joins_strays=self.joins_strays)

    @property
    def shown_positions(self) -> np.ndarray:
        """Where the bands that the measure sees lie on the `axis`."""
        return np.concatenate(self.transforms.stretches) if self.transforms else self.axis.positions[self.kept]

    @property
    def positions(self) -> np.ndarray:
        """Where the bands that the measure sees lie, in nm or by number."""
        return self.axis.to_nm(self.shown_positions)

    def finish(self, filled: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Spectra as the measure sees them, and masks of the pixels that met some fate. `filled` is not changed."""
        values, fates = filled, {}
        if self.transforms:
            values, gaps = self.transforms.apply(filled.astype(np.float64))
            level = values.mean(axis=1)
            undefined = ~(level > 0 if self.positive else np.isfinite(level))
            values[undefined] = level[undefined] = 1
            fates = {"undefined": undefined, "no absorbance": (gaps > 0) & ~undefined}
        if self.positive:
            values, fates["floored"] = floored(values, level)
        return values, fates


def floored(x: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spectra kept above zero, and which of them needed it."""
    floor = FLOOR * level
    if x.min(initial=np.inf) >= floor.max(initial=0):  # the usual case, in half the time
        return x, np.zeros(len(x), bool)
    low = x.min(axis=1) < floor
    return np.maximum(x, floor[:, None]) if low.any() else x, low


def plan_preparation(
    cubes: Sequence[Cube], settings: PreparationSettings, measure: Measure | None = None
) -> Preparation:
    """Keeps the bands that are good in every scan. Stops a combination that makes no sense."""
    first = cubes[0]
    kept = np.logical_and.reduce([_kept_on_bands_of(first, cube, settings) for cube in cubes])
    if not kept.any():
        raise CubelensError("These scans have no usable band in common. Analyse them apart.")
    if settings.absorbance and first.quantity in (Quantity.COUNTS, Quantity.RADIANCE, Quantity.ABSORBANCE):
        raise CubelensError(f"Absorbance is made from reflectance, but {first.name} holds {first.quantity}.")
    negative = next((cube.name for cube in cubes if cube.survey.signed), None)
    if negative and (settings.absorbance or settings.continuum):
        raise CubelensError(
            f"Absorbance and continuum removal need positive spectra, but much of {negative} is negative."
        )
    positive = measure is not None and measure.accepts == "positive"
    scale_free = measure is not None and measure.scale_free
    needs_signal = (positive or scale_free or settings.magnifies_dark) and not negative
    preparation = Preparation(
        settings, first.wavelengths, kept, first.quantity, positive, needs_signal, first.axis.unit
    )
    if measure and (conflict := conflict_with(measure, settings, negative)):
        raise CubelensError(conflict)
    if measure and scale_free and len(preparation.positions) < 2:
        raise CubelensError(f"{measure.label} compares shapes, and one band has no shape. Choose Euclidean distance.")
    return preparation


def preparation_notes(first: Cube, preparation: Preparation) -> list[str]:
    """Which bands were left out, for a model's notes."""
    lost = kept_bands(first, preparation.settings).sum() - preparation.kept.sum()
    shared = [f"{counted(lost, 'band')} left out: not usable in every scan."] if lost else []
    alone = preparation.transforms.dropped if preparation.transforms else 0
    isolated = [f"{counted(alone, 'band')} left out: no neighbour for the derivative."] if alone else []
    return band_notes(first, preparation.settings) + shared + isolated


def conflict_with(
    measure: Measure | type[Measure], settings: PreparationSettings, negative_scan: str | None = None
) -> str:
    """Why the measure cannot work on such spectra, if it cannot."""
    if settings.goes_negative:
        cause = f"{'SNV' if settings.scaling == 'snv' else 'derivative'} spectra go below zero"
    else:
        cause = f"much of {negative_scan} is negative" if negative_scan else ""
    if cause and measure.accepts == "positive":
        return (
            f"{measure.label} needs spectra above zero, but {cause}. Choose the spectral angle or Euclidean distance."
        )
    return ""


def _kept_on_bands_of(first: Cube, cube: Cube, settings: PreparationSettings) -> np.ndarray:
    kept = kept_bands(cube, settings)
    if not kept.any():
        raise CubelensError(
            f"No band of {cube.name} is left to analyse. {' '.join(band_notes(cube, settings))} "
            "Check the references, the band range and the signal to noise."
        )
    if cube.has_bands_of(first):
        return kept
    if first.wavelengths is None or cube.wavelengths is None:
        raise CubelensError(
            f"{first.name} and {cube.name} differ in their bands, and both need wavelengths to be matched."
        )
    nearest = np.abs(first.wavelengths[:, None] - cube.wavelengths).argmin(axis=1)
    return kept[nearest] & covers(cube.axis.in_unit(first.axis.unit), usable_bands(cube), first.axis.positions)
