"""The part of a model that says which bands it uses and how their spectra are transformed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT
from cubelens.engine.core.statistics import row_means
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.preparation.bands import band_notes, kept_bands
from cubelens.engine.preparation.components import Components
from cubelens.engine.preparation.floor import apply_floor
from cubelens.engine.preparation.matching import covers, usable_bands
from cubelens.engine.preparation.pipeline import Pipeline
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.citations import Paragraph

if TYPE_CHECKING:
    from cubelens.engine.preparation.sampling import PixelSample

REFERENCE_PIXELS = 5000


@dataclass(frozen=True, eq=False)
class Preparation:
    """Preparation settings as they were resolved for the training scans, so that other scans get the same steps."""

    settings: PreparationSettings
    wavelengths: np.ndarray | None
    """The wavelengths of all bands of the first training scan."""
    kept: np.ndarray
    """A mask of the bands that are used, over all bands of that scan."""
    quantity: Quantity
    positive: bool
    """Whether values are floored above zero."""
    needs_signal: bool
    """Whether pixels that are only noise are set aside, because the analysis would magnify it."""
    unit: str = "nm"
    """The unit in which the bands are shown, and by which a derivative is taken."""
    joins_strays: bool = True
    """Whether bands that are out of order or far from the rest are filtered with them. Format 1 left them apart."""
    reference: np.ndarray | None = None
    """The mean of the training spectra as they reach scatter correction."""
    components: np.ndarray | None = None
    """The `rows` of the training spectra's components, for denoising."""

    @cached_property
    def axis(self) -> BandAxis:
        return BandAxis(len(self.kept), self.wavelengths, self.unit)

    @cached_property
    def pipeline(self) -> Pipeline | None:
        """The transforms as set up for the kept bands, or None if there are no transforms."""
        if not self.settings.transforms:
            return None
        learned = {"reference": self.reference, "components": self.components}
        return Pipeline(self.settings, self.axis.positions, self.kept, joins_strays=self.joins_strays, **learned)

    @property
    def shown_positions(self) -> np.ndarray:
        """The positions of the prepared bands, in the unit of the `axis`."""
        return np.concatenate(self.pipeline.segments) if self.pipeline else self.axis.positions[self.kept]

    @property
    def positions(self) -> np.ndarray:
        """The positions of the prepared bands, in nm or by number."""
        return self.axis.to_nm(self.shown_positions)

    def finish(self, filled: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Transform and floor spectra whose gaps have been filled. `level` is each pixel's mean.

        Return the spectra as the measure sees them, and masks of the pixels that were flagged on the way, by their keys
        in `PIXEL_FLAGS`. Without transforms, `filled` itself is floored.
        """
        values, flags = filled, {}
        if self.pipeline:
            values, gaps = self.pipeline.apply(filled)
            level = row_means(values)
            undefined = ~(level > 0 if self.positive else np.isfinite(level))
            set_aside(values, level, undefined)
            flags = {"undefined": undefined, "no absorbance": (gaps > 0) & ~undefined}
        if self.positive:
            flags["floored"] = apply_floor(values, level)
        return values, flags

    def methods(self) -> Paragraph:
        """Return the sentences of a methods paragraph that say which bands were used and how they were transformed."""
        span = "" if self.wavelengths is None else f", between {self.axis.span(self.kept).replace('–', ' and ')}"
        bands = f"Of {counted(len(self.kept), 'band')}, {self.kept.sum()} were used{span}."
        if not self.settings.transforms:
            return Paragraph(bands)
        steps = Paragraph.joined(", then ", (transform.methods() for transform in self.settings.transforms))
        return Paragraph.of(bands, " Spectra were prepared by ", steps, ".")


def set_aside(x: np.ndarray, level: np.ndarray, pixels: np.ndarray) -> None:
    """Give the marked pixels harmless values, which saves copying the others."""
    if x.flags.f_contiguous and np.count_nonzero(pixels) > len(x) / 10:  # two passes then beat scattered writes
        bounds = np.where(pixels, 1, np.nan).astype(x.dtype)[:, None]
        np.fmin(np.fmax(x, bounds, out=x), bounds, out=x)
    elif pixels.any():
        x[pixels] = 1
    level[pixels] = 1


def plan_preparation(
    cubes: Sequence[Cube],
    settings: PreparationSettings,
    measure: Measure | None = None,
    *,
    within: np.ndarray | bool = True,
) -> Preparation:
    """Keep the bands that are good in every scan, and refuse a combination of steps that makes no sense."""
    first = cubes[0]
    kept = np.logical_and.reduce([_kept_on_bands_of(first, cube, settings) for cube in cubes]) & within
    if not kept.any():
        raise CubelensError("These scans have no usable band in common. Analyse them apart.")
    transforms = settings.transforms
    for transform in reversed(transforms):  # absorbance then speaks before continuum removal, and has more to say
        transform.check(cubes)
    negative = next((cube.name for cube in cubes if cube.band_statistics.signed), None)
    positive = measure is not None and measure.accepts == "positive"
    scale_free = measure is not None and measure.scale_free
    magnifies_dark = any(transform.magnifies_dark or transform.normalises for transform in transforms)
    needs_signal = (positive or scale_free or magnifies_dark) and not negative
    preparation = Preparation(
        settings, first.wavelengths, kept, first.quantity, positive, needs_signal, first.axis.unit
    )
    if settings.denoise:
        untransformed = PreparationSettings(denoise=settings.denoise)
        sample = _sample(cubes, replace(preparation, settings=untransformed), neighbours=settings.denoise_by == "mnf")
        preparation = replace(preparation, components=Components.of(sample, settings.denoise_by, settings.denoise).rows)
    if any(transform.needs_reference == "reference" for transform in transforms):
        unscaled = replace(preparation, settings=replace(settings, scaling="none", further=()))
        preparation = replace(preparation, reference=_sample(cubes, unscaled).values.mean(axis=0))
    if measure and (conflict := conflict_with(measure, settings, negative)):
        raise CubelensError(conflict)
    if measure and scale_free and len(preparation.positions) < 2:
        raise CubelensError(f"{measure.label} compares shapes, and one band has no shape. Choose Euclidean distance.")
    return preparation


def preparation_notes(first: Cube, preparation: Preparation) -> list[str]:
    """Return the sentences for a model's notes that say which bands were left out."""
    lost = kept_bands(first, preparation.settings).sum() - preparation.kept.sum()
    shared = [f"{counted(lost, 'band')} left out: not usable in every scan."] if lost else []
    from_transforms = preparation.pipeline.notes if preparation.pipeline else []
    return band_notes(first, preparation.settings) + shared + from_transforms


def conflict_with(
    measure: Measure | type[Measure], settings: PreparationSettings, negative_scan: str | None = None
) -> str:
    """Return why the measure cannot work on spectra that are prepared in this way, or "" if it can."""
    if signed := [transform for transform in settings.transforms if transform.goes_negative]:
        cause = f"{signed[-1].result_name} spectra go below zero"
    else:
        cause = f"much of {negative_scan} is negative" if negative_scan else ""
    if not cause or measure.accepts != "positive":
        return ""
    return f"{measure.label} needs spectra above zero, but {cause}. Choose the spectral angle or Euclidean distance."


def _sample(cubes: Sequence[Cube], preparation: Preparation, *, neighbours: bool = False) -> PixelSample:
    # Both of these import this module.
    from cubelens.engine.preparation.prepared import PreparedCube
    from cubelens.engine.preparation.sampling import draw_sample

    scans = [PreparedCube(cube, replace(preparation, positive=False)) for cube in cubes]
    return draw_sample(scans, REFERENCE_PIXELS, 0, SILENT, neighbours=neighbours, diagonal=True)


def _kept_on_bands_of(first: Cube, cube: Cube, settings: PreparationSettings) -> np.ndarray:
    """Return the bands that `cube` keeps, as a mask over the bands of `first`."""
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
