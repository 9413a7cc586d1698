"""Putting a scan and its references together as a cube."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io import captures
from cubelens.engine.io.calibration import References, calibrate
from cubelens.engine.io.calibration_cache import forgetful
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.formats import main_file, open_raster
from cubelens.engine.io.formats.metadata import EXPORTED
from cubelens.engine.io.raster import Metadata, Raster, array_raster
from cubelens.engine.io.referencing import (
    HIGHEST_REFLECTANCE,
    LOOKS_LIKE_A_SAMPLE,
    averaged,
    doubt,
    read_references,
    reference_notes,
    stored_quantity,
    with_references,
)
from cubelens.engine.io.saturation import find_ceiling
from cubelens.engine.io.source import ROLES, Source
from cubelens.engine.io.survey import probe_positions
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.wording import listed

CubeLike = Cube | np.ndarray | str | PathLike[str]
Cubes = CubeLike | Sequence[CubeLike]


def as_cubes(scans: Cubes) -> list[Cube]:
    """Cubes for whatever a user may pass: cubes, arrays, files and folders, alone or in a list."""
    if isinstance(scans, Cube):
        return [scans]
    if isinstance(scans, np.ndarray):
        return [open_array(scans)]
    if isinstance(scans, str | PathLike):
        return list(map(open_source, scans_in([Source(Path(scans).expanduser())])))
    if isinstance(scans, list | tuple) and scans:
        return [cube for scan in scans for cube in as_cubes(scan)]
    raise CubelensError(f"Expected a cube, a path, an array or a list of these, not {scans!r:.60}.")


def as_cube_or_table(spectra: Cubes) -> list[Cube]:
    """Also takes (n, bands), as an array or as lists of numbers."""
    if isinstance(spectra, list | tuple) and all(isinstance(row, list | tuple) or np.ndim(row) == 1 for row in spectra):
        try:
            spectra = np.array(spectra, float)
        except (TypeError, ValueError):
            raise CubelensError("Spectra must be rows of numbers, all of one length.") from None
    if not isinstance(spectra, np.ndarray) or spectra.ndim == 3:
        return as_cubes(spectra)
    return [open_table(spectra)]


def one_cube_or_table(spectra: Cubes) -> Cube:
    cube, *others = as_cube_or_table(spectra)
    if others:
        raise CubelensError("This takes one scan at a time.")
    return cube


def open_table(spectra: np.ndarray, wavelengths: np.ndarray | None = None) -> Cube:
    if spectra.ndim != 2 or not spectra.size:
        raise CubelensError(f"Spectra must have the shape (n, bands), not {spectra.shape}.")
    return replace(open_array(spectra[:, None], wavelengths), name="the table", is_table=True)


def scans_in(places: Sequence[Source]) -> list[Source]:
    """Each scan in some files and folders, with the choices that were made for its place."""
    found = {scan: place for place in places for scan in captures.find_scans(place.path)}
    sources = [replace(found[scan], path=scan) for scan in captures.distinct_scans(list(found))]
    by_folder = {(main.parent, main.suffix.lower()): main for main in (main_file(source.path) for source in sources)}
    doubtful = {key[0] for key, main in by_folder.items() if captures.has_doubtful_references(main)}
    asked = {main_file(path) for path in found} | {
        path for path in doubtful if any(place.path.is_dir() for place in places)
    }
    samples = {
        path: replace(source, path=path)
        for source in sources
        if source.path.parent in doubtful
        for path in _samples_called_references(source)
        if path in asked or path.parent in asked
    }
    return sources + list(samples.values())


def _samples_called_references(source: Source) -> list[Path]:
    """White and dark chocolate, beside milk chocolate."""
    try:
        found = with_references(source)
        doubtful = [
            path for path in (found.white, found.dark) if path and not captures.surely_reference(main_file(path))
        ]
        return doubtful if doubtful and LOOKS_LIKE_A_SAMPLE in " ".join(open_source(source).notes) else []
    except CubelensError:
        return []


def open_source(source: Source, progress: Progress = SILENT) -> Cube:
    path, *others = captures.find_scans(source.path.absolute())
    if others and path != source.path.absolute():  # a folder of bands is a scan, whatever else lies in it
        names = listed(scan.name for scan in (path, *others))
        raise CubelensError(f"{source.path} holds {len(others) + 1} scans ({names}). Name one of them.")
    options = source.options
    if options.per_pixel and source.white_region:
        raise CubelensError("A white region cannot be combined with references that are whole images.")
    if captures.kind_of(path) == "library":
        raise CubelensError(f"{path.name} is a spectral library, not an image cube.")
    scan = open_raster(path, options, progress)
    source = replace(source, path=scan.path)  # one path for a scan, whichever of its files was picked
    probe = _probe(scan)
    quantity = stored_quantity(scan)
    # What Cubelens exported is as calibrated as it was meant to be, whatever lies beside it.
    found = source if EXPORTED in scan.metadata.header else with_references(source)
    notes = []
    references = read_references(scan, found, progress)
    if found != source and (reason := doubt(scan, probe, source, found, references)):
        found, references = source, read_references(scan, source, progress)
        notes.append(reason)

    white = references.white or references.region
    ceiling = float(options.saturation) or None
    if white or quantity == "counts":
        ceiling = ceiling or scan.metadata.ceiling or find_ceiling(probe, white.stored_peak if white else None)
    quantity = "reflectance" if white else quantity
    notes += reference_notes(references, quantity)
    if ceiling and not options.saturation:
        notes.append(f"A raw count of {ceiling:.0f} is taken as saturated.")

    panel = np.full(scan.shape[2], options.panel)
    if source.certificate:
        panel = source.certificate.on_bands(scan.metadata.wavelengths, scan.shape[2])
    calibrated_by = partial(calibrate, scan, panel=panel, ceiling=ceiling, per_pixel=options.per_pixel)
    rasters = {role: reference.raster for role in ROLES if (reference := getattr(references, role))}
    calibration = calibrated_by(references)
    if rasters or white:
        calibration = forgetful(calibration, lambda: calibrated_by(averaged(scan, rasters, found, SILENT)))
    cube = Cube(
        name=scan.name,
        raster=scan,
        source=replace(found, find_references=False),
        calibration=calibration,
        ceiling=ceiling,
        quantity=quantity,
        notes=(*scan.metadata.notes, *notes, *calibration.notes),
        references=rasters,
    )
    _ = cube.survey, cube.signature  # read now, so that asking about the cube later never waits for the disk
    if white and np.median(cube.survey.high) > HIGHEST_REFLECTANCE:
        return cube.with_note("Part of the scan is more than twice as bright as its white. Check the references.")
    return cube


def open_array(array: np.ndarray, wavelengths: np.ndarray | None = None) -> Cube:
    """A cube whose values are those of `array`, as they are."""
    raster = array_raster(array, Metadata(wavelengths=wavelengths))
    if wavelengths is not None and wavelengths.shape != raster.shape[2:]:
        raise CubelensError(f"{wavelengths.size} wavelengths were given for {raster.shape[2]} bands.")
    calibration = calibrate(raster, References(), panel=np.ones(1), ceiling=None, per_pixel=False)
    return Cube(raster.name, raster, None, calibration, ceiling=None, quantity="value", notes=())


def _probe(scan: Raster) -> np.ndarray:
    lines, samples = (np.unique(positions) for positions in probe_positions(scan.shape))
    return np.concatenate([scan.read(slice(line, line + 1))[0, samples] for line in lines[::2]])
