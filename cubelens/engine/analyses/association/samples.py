"""The spectra that a mapping is fitted on: the rows of a table, or one mean for each object, region or scan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import open_table
from cubelens.engine.lab.places import Place, pixels_of
from cubelens.engine.preparation.preparation import Preparation, plan_preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.selection.scan import Scan, masked_cubes
from cubelens.engine.selection.summary import summarise
from cubelens.engine.selection.typical import MIN_OUTLIER_SHARE, typical_labels


@dataclass(frozen=True, eq=False)
class Samples:
    """One spectrum for each sample, with the place that it comes from."""

    kind: str
    """What the samples are: 'objects', 'regions', 'scans' or 'spectra'."""
    places: tuple[Place, ...]
    spectra: np.ndarray
    """The calibrated spectra, as (samples, all bands), with NaN for invalid values."""
    preparation: Preparation
    cubes: Sequence[Cube] = ()
    measured: Sequence[Cube] = ()
    """The `cubes`, masked to the pixels of the samples."""
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    typical: tuple[np.ndarray, Sequence[Cube]] | None = None
    """The `spectra` and `measured` of the typical pixels alone, or None if few pixels are atypical."""
    of_all_pixels: bool = False
    excluded: tuple[tuple[str, str], ...] = ()
    """The id of each sample that the user has excluded, with the reason. These are not among the others."""

    def __getitem__(self, rows: np.ndarray) -> Samples:
        typical = self.typical and (self.typical[0][rows], self.typical[1])
        places = tuple(self.places[row] for row in rows)
        return replace(self, places=places, spectra=self.spectra[rows], typical=typical)

    def averagings(self, pixels: str) -> list[Samples]:
        """Return the samples under each way of averaging that the setting `pixels` allows, the preferred one first."""
        if self.typical is None:
            return [self]
        bulk = "Each sample's odd pixels, such as veins and lesions, were left out of its mean."
        whole = (
            "Odd pixels, such as veins and lesions, count in the means. The map is right only as a mean over a sample."
        )
        averagings = {
            "typical": replace(self, spectra=self.typical[0], measured=self.typical[1], notes=(*self.notes, bulk)),
            "all": replace(self, of_all_pixels=True, cautions=(*self.cautions, whole)),
        }
        return [averaging for name, averaging in averagings.items() if pixels in (name, "auto")]


def are_included(exclusions: Sequence[str], count: int) -> np.ndarray:
    """Mark the samples that have no reason for exclusion. With no `exclusions`, that is all `count` of them."""
    return np.equal(exclusions or [""] * count, "")


def table_samples(
    spectra: np.ndarray,
    axis: BandAxis | None,
    ids: Sequence[str],
    tested: np.ndarray | None,
    settings: PreparationSettings,
    measure: Measure | None,
    exclusions: Sequence[str] = (),
) -> Samples:
    """Return the rows of a table of spectra as samples. Test rows and excluded ones have no say in the preparation."""
    whole = open_table(spectra, axis)
    rows = are_included(exclusions, len(spectra)) & (True if tested is None else ~tested)
    known = open_table(spectra[rows], axis) if 0 < rows.sum() < len(rows) else whole
    preparation = plan_preparation([known], settings, measure)
    places = tuple(Place(name, "", row) for row, name in enumerate(ids))
    notes = tuple(preparation_notes(known, preparation))
    return Samples("spectra", places, whole.read()[:, 0].astype(float), preparation, notes=notes)


def scan_samples(
    scans: Sequence[Scan],
    kind: str,
    places: Sequence[Place],
    settings: PreparationSettings,
    measure: Measure | None,
    progress: Progress,
) -> Samples:
    """Return the mean spectrum of each place as a sample, both over all its pixels and over its typical ones."""
    scans = [scan for scan in scans if any(place.scan == scan.name for place in places)]
    cubes = masked_cubes(scans)
    preparation = plan_preparation(cubes, settings, measure)
    by_shape = replace(preparation, needs_signal=not any(cube.band_statistics.signed for cube in cubes))
    spectra = np.full((2, len(places), len(preparation.kept)), np.nan)
    measured: tuple[list[Cube], list[Cube]] = [], []
    areas = np.zeros(2)
    for (scan, cube), step in progress.each(list(zip(scans, cubes, strict=True))):
        cube.raster.check_unchanged()
        rows = np.flatnonzero([place.scan == scan.name for place in places])
        insides = np.zeros((2, *scan.shape), bool)
        indices = [places[row].index for row in rows.tolist()]
        for (own, image), part in step.each(_label_images(scan, kind, rows, indices)):
            labels = image()
            typical_pixels = typical_labels(PreparedCube(cube, by_shape), labels, part.part(0, 0.6))
            for averaging, pixels in enumerate((labels, typical_pixels)):
                means = summarise(cube, pixels, len(own), part.part(0.6, 1).step(averaging, 2)).means
                prepared = PreparedCube(cube, preparation).prepare(means)
                spectra[averaging][np.ix_(own[prepared.usable], preparation.kept)] = prepared.filled[prepared.usable]
                insides[averaging] |= pixels > 0
        areas += insides.sum(axis=(1, 2))
        for masked, inside in zip(measured, insides, strict=True):
            masked.append(cube.with_mask(inside))
    typical = None
    if areas[1] < (1 - MIN_OUTLIER_SHARE) * areas[0]:
        typical = np.where(np.isnan(spectra[1]), spectra[0], spectra[1]), measured[1]
    notes = tuple(preparation_notes(cubes[0], preparation))
    return Samples(kind, tuple(places), spectra[0], preparation, cubes, measured[0], notes, typical=typical)


def _label_images(
    scan: Scan, kind: str, rows: np.ndarray, indices: list[int]
) -> list[tuple[np.ndarray, Callable[[], np.ndarray]]]:
    """Return sets of sample rows, each with a function that makes an image in which they are numbered from 1.

    Objects share one image. Regions may overlap, so each gets its own.
    """
    if kind != "objects" or not (objects := scan.objects):

        def image(index: int) -> np.ndarray:
            return pixels_of(scan, kind, index).view(np.uint8)

        return [(rows[[n]], partial(image, index)) for n, index in enumerate(indices)]
    if scan.objects_outdated:
        raise CubelensError(f"The mask of {scan.name} has changed since its objects were found. Find them again.")
    numbers = np.zeros(len(objects.items) + 1, np.uint32)
    numbers[np.add(indices, 1)] = np.arange(len(indices)) + 1
    return [(rows, lambda: numbers[objects.pixels.array])]
