"""Known spectra on the bands of a scan, prepared as its pixels are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import Library
from cubelens.engine.cube.opening import open_table
from cubelens.engine.preparation.matching import covers
from cubelens.engine.preparation.preparation import Preparation, plan_preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.preparation.scales import check_scales
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.prototypes.scene_adapted import MAX_PAIRS, SceneAdapted, adapt


def prepare_known(library: Library, cube: Cube, preparation: Preparation) -> np.ndarray:
    """Return the known spectra as (spectra, prepared bands).

    They are not denoised, because the scan's components would turn a material that it lacks into one that it has.
    """
    prepared, preparation = [], replace(preparation, components=None)
    for known in library:
        if len(known.values) != len(preparation.kept) and not (known.wavelengths and cube.wavelengths is not None):
            raise CubelensError(
                f"{known.name} has {counted(len(known.values), 'band')} and {cube.name} {len(preparation.kept)}, "
                "and they cannot be matched without wavelengths on both sides."
            )
        values = known.on_scale_of(cube)[None]
        table = open_table(values, known.axis)
        try:
            spectra = PreparedCube(table.renamed(known.name), preparation).prepare(values)
        except CubelensError as error:
            raise CubelensError(f"{error} Narrow the band range, or leave that spectrum out.") from error
        if spectra.tally["undefined"]:
            raise CubelensError(
                f"This preparation has no result for the known spectrum {known.name}, which is too dark, flat or "
                "unlike the scan. Change the preparation, or leave that spectrum out."
            )
        if not spectra.usable[0]:
            raise CubelensError(f"The known spectrum {known.name} is black or mostly invalid in these bands.")
        prepared.append(spectra.as_float64(slice(None))[0])
    return np.vstack(prepared)


def plan_for_known(
    cubes: Sequence[Cube], settings: PreparationSettings, library: Library, measure: Measure | None = None
) -> tuple[Preparation, list[str]]:
    """Plan a preparation on the bands that all known spectra cover, and return it with the notes on its bands."""
    axis, usual = cubes[0].axis, plan_preparation(cubes, settings, measure)
    covered = usual.kept.copy()
    for known in library:
        if known.wavelengths and axis.wavelengths is not None:
            covered &= covers(known.axis.in_unit(axis.unit), np.isfinite(known.values), axis.positions)
        elif len(known.values) == len(covered):
            covered &= covers(axis, np.isfinite(known.values), axis.positions)
        if covered.sum() < min(2, usual.kept.sum()):
            raise CubelensError(f"{known.name} shares too few valid bands with the scan and the other known spectra.")
    notes = preparation_notes(cubes[0], usual)
    if not (measure and measure.scale_free):
        check_scales(cubes, settings)
    if not (lost := usual.kept.sum() - covered.sum()):
        return usual, notes
    note = f"{lost} of the bands left out: not covered by every known spectrum."
    return plan_preparation(cubes, settings, measure, within=covered), [*notes, note]


def measure_on(cubes: Sequence[Cube], preparation: Preparation, measure: Measure, progress: Progress) -> Measure:
    """Return a measure as it is used on some scans, which the scene-adapted one must first see."""
    if not isinstance(measure, SceneAdapted):
        return measure.for_bands(preparation.positions)
    scans = [PreparedCube(cube, preparation) for cube in cubes]
    return adapt(measure, draw_sample(scans, MAX_PAIRS, 0, progress, neighbours=True), preparation.positions)


def best_matches(
    spectrum: np.ndarray,
    library: Library,
    cube: Cube,
    settings: PreparationSettings,
    measure: Measure,
    progress: Progress = SILENT,
) -> list[tuple[str, float]]:
    """List the known spectra by their dissimilarity to a spectrum of a scan, with the nearest first."""
    preparation, _ = plan_for_known([cube], settings, library, measure)
    own = PreparedCube(cube, preparation).prepare(spectrum[None].astype(float))
    if not own.usable[0]:
        raise CubelensError("That spectrum is too dark or has too many invalid bands to compare with.")
    measure = measure_on([cube], preparation, measure, progress)
    distances = measure.pairwise(own.as_float64(slice(None))[0], prepare_known(library, cube, preparation))[0]
    return [(library[index].name, float(distances[index])) for index in np.argsort(distances, kind="stable")]
