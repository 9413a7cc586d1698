"""This module puts a scan and its references together as a cube."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import typed_path
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.core.wording import listed
from cubelens.engine.cube import captures
from cubelens.engine.cube.calibration import References, calibrate
from cubelens.engine.cube.calibration_cache import with_evictable_tables
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.probe import Probe, with_fill_ignored
from cubelens.engine.cube.reference_search import reference_candidates
from cubelens.engine.cube.referencing import (
    Referencing,
    average_references,
    quantity_conflict,
    reference_notes,
    resolve_references,
)
from cubelens.engine.cube.saturation import find_ceiling
from cubelens.engine.cube.verdict import HIGHEST_REFLECTANCE, Verdict, scaling_notes, without_stale_scale
from cubelens.engine.io.formats import build_raster, read_contents, scan_name
from cubelens.engine.io.naming import names_by_folder
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.raster import Metadata, StoredRaster, array_raster
from cubelens.engine.io.reference_names import is_surely_reference
from cubelens.engine.io.source import Source
from cubelens.engine.report.notes import NEEDS_ACTION, Note

BRIGHTEST_SCENE = 1.5  # no scene has such a mean reflectance, so references that give it are not believed unasked

CubeLike = Cube | np.ndarray | str | PathLike[str]
Cubes = CubeLike | Sequence[CubeLike]


def as_cubes(scans: Cubes, completed: Callable[[Source], Source] = lambda source: source) -> list[Cube]:
    """Open whatever a user may pass: cubes, arrays, files and folders, alone or in a list.

    `completed` may add to the choices with which a file is opened.
    """
    return with_distinct_names(_as_cubes(scans, completed))


def with_distinct_names(cubes: Sequence[Cube]) -> list[Cube]:
    """Rename cubes that share a name after the folders that tell them apart."""
    names = names_by_folder([(cube.name, cube.source.path if cube.source else Path()) for cube in cubes])
    return [cube if name == cube.name else cube.renamed(name) for cube, name in zip(cubes, names, strict=True)]


def _as_cubes(scans: Cubes, completed: Callable[[Source], Source]) -> list[Cube]:
    if isinstance(scans, Cube):
        return [scans]
    if isinstance(scans, np.ndarray):
        return [open_array(scans)]
    if isinstance(scans, str | PathLike):
        sources = scans_in([Source(typed_path(scans))])
        return [open_source(completed(source)) for source in sources]
    if isinstance(scans, list | tuple) and scans:
        return [cube for scan in scans for cube in _as_cubes(scan, completed)]
    raise CubelensError(f"Expected a cube, a path, an array or a list of these, not {scans!r:.60}.")


def as_cube_or_table(spectra: Cubes) -> list[Cube]:
    """Open what `as_cubes` does, or spectra of (n, bands) that are given as an array or as lists of numbers."""
    if isinstance(spectra, list | tuple) and all(isinstance(row, list | tuple) or np.ndim(row) == 1 for row in spectra):
        try:
            spectra = np.array(spectra, float)
        except (TypeError, ValueError):
            raise CubelensError("Spectra must be rows of numbers, all of one length.") from None
    if not isinstance(spectra, np.ndarray) or spectra.ndim == 3:
        return as_cubes(spectra)
    return [open_table(spectra)]


def one_cube_or_table(spectra: Cubes) -> Cube:
    """Open what `as_cube_or_table` does, and refuse more than one scan."""
    cube, *others = as_cube_or_table(spectra)
    if others:
        raise CubelensError("This takes one scan at a time.")
    return cube


def open_table(spectra: np.ndarray, axis: BandAxis | None = None) -> Cube:
    """Wrap spectra of (n, bands) as a cube with one spectrum in each line."""
    if spectra.ndim != 2 or not spectra.size:
        raise CubelensError(f"Spectra must have the shape (n, bands), not {spectra.shape}.")
    return replace(open_array(spectra[:, None], axis), name="the table", is_table=True)


def scans_in(places: Sequence[Source]) -> list[Source]:
    """Return a source for each scan in some files and folders, with the choices that were made for its place."""
    found = {scan: replace(place, path=scan) for place in places for scan in captures.find_scans(place.path)}
    sources = captures.distinct_scans(found.values())
    main_files = [source.main_file() for source in sources]
    by_folder = {(main.parent, main.suffix.lower()): main for main in main_files}
    doubtful = {main.parent for main in by_folder.values() if captures.has_doubtful_references(main)}
    asked = {source.main_file() for source in found.values()}
    if any(place.path.is_dir() for place in places):
        asked |= doubtful
    samples = {
        path: replace(source, path=path)
        for source in sources
        if source.path.parent in doubtful
        for path in _samples_called_references(source)
        if path in asked or path.parent in asked
    }
    return sources + list(samples.values())


def _samples_called_references(source: Source) -> list[Path]:
    """List the files beside a scan that are named like references but hold samples, such as white and dark
    chocolate.
    """
    with suppress(CubelensError):
        main = source.main_file()
        found = (path for role in ("white", "dark") for path in captures.references_beside(main, role))
        doubtful = [path for path in found if not is_surely_reference(scan_name(path))]
        if doubtful and _open_scan(source, SILENT)[2].found_samples:
            return doubtful
    return []


def open_source(source: Source, progress: Progress = SILENT) -> Cube:
    """Open a scan, and calibrate it with the references that are given or found."""
    scan, probe, referencing = _open_scan(source, progress)
    verdict, used = referencing.verdict, referencing.source
    references, rasters = referencing.references, referencing.rasters
    options, white = source.options, references.white or references.region
    notes = [*referencing.notes, *reference_notes(references, verdict)]
    ceiling = float(options.saturation) or None
    may_be_counts = white or verdict.quantity is Quantity.COUNTS or (scan.dtype.kind in "iu" and not verdict.evidence)
    if may_be_counts and not ceiling:
        ceiling = find_ceiling(probe, white.stored_peak if white else None, scan.metadata.ceiling, notes)

    panel = np.full(scan.shape[2], options.panel)
    if source.certificate:
        panel = source.certificate.on_bands(scan.metadata.wavelengths, scan.shape[2])
    calibrated_by = partial(calibrate, scan, panel=panel, ceiling=ceiling, per_pixel=options.per_pixel)
    calibration = calibrated_by(references)
    if rasters or white:
        calibration = with_evictable_tables(
            calibration, lambda: calibrated_by(average_references(scan, rasters, used, SILENT))
        )
    scaling = scaling_notes(scan, probe, verdict, options)
    cube = Cube(
        name=scan.name,
        raster=scan,
        source=replace(used, find_references=False),
        calibration=calibration,
        ceiling=ceiling,
        quantity=Quantity.REFLECTANCE if white else verdict.quantity,
        verdict=verdict,
        notes=(verdict.sentence, *scan.metadata.notes, *scaling, *notes, *calibration.notes),
        references=rasters,
    )
    _ = cube.band_statistics, cube.signature  # read now, so that asking about the cube later never waits for the disk
    is_guess = used.white and not source.white and not verdict.is_final
    if is_guess and (level := finite_quantiles(cube.band_statistics.mean, 0.5, 0.5)[0]) > BRIGHTEST_SCENE:
        reason = f"its references would make it {level:.1f} times as bright as a perfect white"
        raise quantity_conflict(scan, verdict, reason)
    if white and np.median(cube.band_statistics.high) > HIGHEST_REFLECTANCE:
        return cube.with_note(
            Note("Part of the scan is more than twice as bright as its white. Check the references.", NEEDS_ACTION)
        )
    return cube


def _open_scan(source: Source, progress: Progress) -> tuple[StoredRaster, Probe, Referencing]:
    """Open the raster of a source's one scan, probe its values, and decide on its references."""
    path, *others = captures.find_scans(source.path.absolute())
    if others and path != source.path.absolute():  # a folder of bands is a scan, whatever else lies in it
        names = listed(scan.name for scan in (path, *others))
        raise CubelensError(f"{source.path} holds {len(others) + 1} scans ({names}). Name one of them.")
    options = source.options
    if options.per_pixel and source.white_region:
        raise CubelensError("A white region cannot be combined with references that are whole images.")
    if captures.kind_of(path) == "library":
        raise CubelensError(f"{path.name} is a spectral library, not an image cube.")
    contents = read_contents(path, options)
    scan = build_raster(contents, path, options, progress)
    source = replace(source, path=scan.path)  # one path for a scan, whichever of its files was picked
    probe = Probe.of(scan)
    scan = without_stale_scale(with_fill_ignored(scan, probe), probe, options)
    return scan, probe, resolve_references(scan, probe, source, reference_candidates(source, contents), progress)


def open_array(array: np.ndarray, axis: BandAxis | None = None) -> Cube:
    """Return a cube whose values are those of `array`, as they are."""
    raster = array_raster(array, Metadata(wavelengths=axis.wavelengths, unit=axis.unit) if axis else Metadata())
    if axis and axis.count != raster.shape[2]:
        raise CubelensError(f"{axis.count} wavelengths were given for {raster.shape[2]} bands.")
    calibration = calibrate(raster, References(), panel=np.ones(1), ceiling=None, per_pixel=False)
    return Cube(raster.name, raster, None, calibration, None, Quantity.UNKNOWN, Verdict(Quantity.UNKNOWN), notes=())
