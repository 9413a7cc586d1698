"""Putting a scan and its references together as a cube."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.core.wording import listed
from cubelens.engine.cube import captures
from cubelens.engine.cube.calibration import References, calibrate
from cubelens.engine.cube.calibration_cache import forgetful
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.probe import Probe, with_fill_ignored
from cubelens.engine.cube.reference_search import reference_candidates
from cubelens.engine.cube.referencing import Referencing, averaged, conflict, reference_notes, settle_references
from cubelens.engine.cube.saturation import find_ceiling
from cubelens.engine.cube.verdict import HIGHEST_REFLECTANCE, Verdict, scaling_notes, without_stale_scale
from cubelens.engine.io.formats import main_file, raster_of, read_contents
from cubelens.engine.io.naming import names_by_folder
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.raster import Metadata, StoredRaster, array_raster
from cubelens.engine.io.source import Source

BRIGHTEST_SCENE = 1.5  # no scene has such a mean reflectance, so references that give it are not believed unasked

CubeLike = Cube | np.ndarray | str | PathLike[str]
Cubes = CubeLike | Sequence[CubeLike]


def as_cubes(scans: Cubes, completed: Callable[[Source], Source] = lambda source: source) -> list[Cube]:
    """Cubes for whatever a user may pass: cubes, arrays, files and folders, alone or in a list.

    `completed` may add to the choices with which a file is opened.
    """
    return named_apart(_as_cubes(scans, completed))


def named_apart(cubes: Sequence[Cube]) -> list[Cube]:
    """Cubes of one name are named after the folders that tell them apart."""
    names = names_by_folder([(cube.name, cube.source.path if cube.source else Path()) for cube in cubes])
    return [cube if name == cube.name else cube.renamed(name) for cube, name in zip(cubes, names, strict=True)]


def _as_cubes(scans: Cubes, completed: Callable[[Source], Source]) -> list[Cube]:
    if isinstance(scans, Cube):
        return [scans]
    if isinstance(scans, np.ndarray):
        return [open_array(scans)]
    if isinstance(scans, str | PathLike):
        return [open_source(completed(source)) for source in scans_in([Source(Path(scans).expanduser())])]
    if isinstance(scans, list | tuple) and scans:
        return [cube for scan in scans for cube in _as_cubes(scan, completed)]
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


def open_table(spectra: np.ndarray, axis: BandAxis | None = None) -> Cube:
    if spectra.ndim != 2 or not spectra.size:
        raise CubelensError(f"Spectra must have the shape (n, bands), not {spectra.shape}.")
    return replace(open_array(spectra[:, None], axis), name="the table", is_table=True)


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
    with suppress(CubelensError):
        main = main_file(source.path)
        found = (path for role in ("white", "dark") for path in captures.references_beside(main, role))
        doubtful = [path for path in found if not captures.surely_reference(path)]
        if doubtful and _open_scan(source, SILENT)[2].found_samples:
            return doubtful
    return []


def open_source(source: Source, progress: Progress = SILENT) -> Cube:
    scan, probe, referencing = _open_scan(source, progress)
    verdict, references, rasters, used = (
        referencing.verdict,
        referencing.references,
        referencing.rasters,
        referencing.source,
    )
    options, white = source.options, references.white or references.region
    notes = [*referencing.notes, *reference_notes(references, verdict)]
    ceiling = float(options.saturation) or None
    if not ceiling and (
        white or verdict.quantity is Quantity.COUNTS or (scan.dtype.kind in "iu" and not verdict.evidence)
    ):
        ceiling = find_ceiling(probe, white.stored_peak if white else None, scan.metadata.ceiling, notes)

    panel = np.full(scan.shape[2], options.panel)
    if source.certificate:
        panel = source.certificate.on_bands(scan.metadata.wavelengths, scan.shape[2])
    calibrated_by = partial(calibrate, scan, panel=panel, ceiling=ceiling, per_pixel=options.per_pixel)
    calibration = calibrated_by(references)
    if rasters or white:
        calibration = forgetful(calibration, lambda: calibrated_by(averaged(scan, rasters, used, SILENT)))
    cube = Cube(
        name=scan.name,
        raster=scan,
        source=replace(used, find_references=False),
        calibration=calibration,
        ceiling=ceiling,
        quantity=Quantity.REFLECTANCE if white else verdict.quantity,
        verdict=verdict,
        notes=(
            verdict.sentence,
            *scan.metadata.notes,
            *scaling_notes(scan, probe, verdict, options),
            *notes,
            *calibration.notes,
        ),
        references=rasters,
    )
    _ = cube.survey, cube.signature  # read now, so that asking about the cube later never waits for the disk
    is_guess = used.white and not source.white and not verdict.is_final
    if is_guess and (level := finite_quantiles(cube.survey.mean, 0.5, 0.5)[0]) > BRIGHTEST_SCENE:
        raise conflict(scan, verdict, f"its references would make it {level:.1f} times as bright as a perfect white")
    if white and np.median(cube.survey.high) > HIGHEST_REFLECTANCE:
        return cube.with_note("Part of the scan is more than twice as bright as its white. Check the references.")
    return cube


def _open_scan(source: Source, progress: Progress) -> tuple[StoredRaster, Probe, Referencing]:
    path, *others = captures.find_scans(source.path.absolute())
    if others and path != source.path.absolute():  # a folder of bands is a scan, whatever else lies in it
        names = listed(scan.name for scan in (path, *others))
        raise CubelensError(f"{source.path} holds {len(others) + 1} scans ({names}). Name one of them.")
    options = source.options
    if options.per_pixel and source.white_region:
        raise CubelensError("A white region cannot be combined with references that are whole images.")
    if captures.kind_of(path) == "library":
        raise CubelensError(f"{path.name} is a spectral library, not an image cube.")
    contents = read_contents(path, allow_incomplete=options.allow_incomplete)
    scan = raster_of(contents, path, options, progress)
    source = replace(source, path=scan.path)  # one path for a scan, whichever of its files was picked
    probe = Probe.of(scan)
    scan = without_stale_scale(with_fill_ignored(scan, probe), probe, options)
    return scan, probe, settle_references(scan, probe, source, reference_candidates(source, contents), progress)


def open_array(array: np.ndarray, axis: BandAxis | None = None) -> Cube:
    """A cube whose values are those of `array`, as they are."""
    raster = array_raster(array, Metadata(wavelengths=axis.wavelengths, unit=axis.unit) if axis else Metadata())
    if axis and axis.count != raster.shape[2]:
        raise CubelensError(f"{axis.count} wavelengths were given for {raster.shape[2]} bands.")
    calibration = calibrate(raster, References(), panel=np.ones(1), ceiling=None, per_pixel=False)
    return Cube(raster.name, raster, None, calibration, None, Quantity.UNKNOWN, Verdict(Quantity.UNKNOWN), notes=())
