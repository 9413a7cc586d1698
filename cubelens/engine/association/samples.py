"""The spectra that a mapping is fitted on: the rows of a table, or one mean for each object, region or scan."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.opening import open_table
from cubelens.engine.lab.joining import Place, pixels_of
from cubelens.engine.measure import Measure
from cubelens.engine.preparation.preparation import Preparation, plan_preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.progress import Progress
from cubelens.engine.project.experiment import Scan, masked_cubes
from cubelens.engine.selection.summary import summarise


@dataclass(frozen=True, eq=False)
class Samples:
    kind: str
    """'objects', 'regions', 'scans' or 'spectra'."""
    places: tuple[Place, ...]
    spectra: np.ndarray
    """(samples, all bands), NaN where invalid."""
    preparation: Preparation
    cubes: Sequence[Cube] = ()
    measured: Sequence[Cube] = ()
    """The same, masked to the samples."""
    notes: tuple[str, ...] = ()

    def __getitem__(self, rows: np.ndarray) -> Samples:
        return replace(self, places=tuple(self.places[row] for row in rows), spectra=self.spectra[rows])


def table_samples(
    spectra: np.ndarray,
    wavelengths: np.ndarray | None,
    ids: Sequence[str],
    tested: np.ndarray | None,
    settings: PreparationSettings,
    measure: Measure | None,
) -> Samples:
    """Rows that are set aside for testing have no say in which bands are kept."""
    whole = open_table(spectra, wavelengths)
    known = whole if tested is None or tested.all() else open_table(spectra[~tested], wavelengths)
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
    scans = [scan for scan in scans if any(place.scan == scan.name for place in places)]
    cubes = masked_cubes(scans)
    preparation = plan_preparation(cubes, settings, measure)
    spectra, measured = np.full((len(places), len(preparation.kept)), np.nan), []
    for (scan, cube), step in progress.each(list(zip(scans, cubes, strict=True))):
        cube.raster.check_unchanged()
        rows = np.flatnonzero([place.scan == scan.name for place in places])
        indices = [places[row].index for row in rows.tolist()]
        if kind == "objects" and scan.objects:
            if scan.objects_outdated:
                raise CubelensError(
                    f"The mask of {scan.name} has changed since its objects were found. Find them again."
                )
            means = summarise(cube, scan.objects.pixels.array, len(scan.objects.items), step).means[indices]
        else:  # regions may overlap
            images = ((pixels_of(scan, kind, index).view(np.uint8), part) for index, part in step.each(indices))
            means = np.vstack([summarise(cube, image, 1, part).means for image, part in images])
        prepared = PreparedCube(cube, preparation).prepare(means)
        spectra[np.ix_(rows[prepared.usable], preparation.kept)] = prepared.filled[prepared.usable]
        inside = pixels_of(scan, kind, *indices)
        measured.append(cube.with_mask(inside))
    return Samples(
        kind, tuple(places), spectra, preparation, cubes, measured, tuple(preparation_notes(cubes[0], preparation))
    )
