"""Putting a scan and its references together as a cube."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io import captures
from cubelens.engine.io.calibration import References, calibrate, check_fit
from cubelens.engine.io.calibration_cache import forgetful
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.formats import main_file, open_raster, read_contents
from cubelens.engine.io.formats.layout import chosen_cube
from cubelens.engine.io.formats.metadata import EXPORTED
from cubelens.engine.io.raster import Metadata, Raster, StoredRaster, array_raster
from cubelens.engine.io.references import (
    Reference,
    average_reference,
    lines_on_the_panel,
    median_over_columns,
    physical,
)
from cubelens.engine.io.saturation import find_ceiling
from cubelens.engine.io.source import ReadOptions, Source
from cubelens.engine.io.survey import probe_positions
from cubelens.engine.parallel import map_threads
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.statistics import finite_quantiles
from cubelens.engine.wording import counted, listed

CALIBRATED = ("reflectance", "absorbance")  # how the names of processed files begin
LOOKS_LIKE_A_SAMPLE = "looks like a sample and not a reference"
HIGHEST_REFLECTANCE = 2.0  # glare passes 1, but counts and radiance pass this by far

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
    quantity = _quantity(scan)
    # What Cubelens exported is as calibrated as it was meant to be, whatever lies beside it.
    found = source if EXPORTED in scan.metadata.header else with_references(source)
    notes = []
    references = _read_references(scan, found, progress)
    if found != source and (reason := _doubt(scan, probe, source, found, references)):
        found, references = source, _read_references(scan, source, progress)
        notes.append(reason)

    white = references.white or references.region
    ceiling = float(options.saturation) or None
    if white or quantity == "counts":
        ceiling = ceiling or scan.metadata.ceiling or find_ceiling(probe, white.stored_peak if white else None)
    quantity = "reflectance" if white else quantity
    notes += _reference_notes(references, quantity)
    if ceiling and not options.saturation:
        notes.append(f"A raw count of {ceiling:.0f} is taken as saturated.")

    panel = np.full(scan.shape[2], options.panel)
    if source.certificate:
        panel = source.certificate.on_bands(scan.metadata.wavelengths, scan.shape[2])
    calibrated_by = partial(calibrate, scan, panel=panel, ceiling=ceiling, per_pixel=options.per_pixel)
    rasters = {role: reference.raster for role in captures.ROLES if (reference := getattr(references, role))}
    calibration = calibrated_by(references)
    if rasters or white:
        calibration = forgetful(calibration, lambda: calibrated_by(_average(scan, rasters, found, SILENT)))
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


def _typical_top(values: np.ndarray) -> float:
    return finite_quantiles(values, 0, 0.9)[1]


def _quantity(scan: Raster) -> str:
    """What the file holds before any reference is applied."""
    if EXPORTED in scan.metadata.header and scan.metadata.quantity:
        return scan.metadata.quantity
    for quantity in CALIBRATED:
        if scan.name.lower().startswith(quantity):
            return quantity
    # Resonon gives raw counts their ceiling as a 'reflectance scale factor'.
    if scan.metadata.quantity and not (scan.dtype.kind in "iu" and np.all(scan.metadata.span == scan.metadata.ceiling)):
        return scan.metadata.quantity
    return "counts" if scan.dtype.kind in "iu" else "value"


def with_references(source: Source) -> Source:
    """With those that lie beside it, if they are to be looked for."""
    if not source.find_references:
        return source
    main = main_file(source.path)
    paths = {role: getattr(source, role) or captures.find_reference(main, role) for role in captures.ROLES}
    if source.white:  # a dark found for some other white does not belong to the one that was picked
        paths["white_dark"] = source.white_dark
    return replace(source, **paths)  # type: ignore[arg-type]


def _open_reference(path: Path, scan: StoredRaster, source: Source, progress: Progress) -> Raster:
    """One in the scan's format is taken to be laid out like the scan."""
    alike = main_file(path).suffix.lower() == main_file(source.path).suffix.lower()
    contents, options = read_contents(path), source.options
    dataset = options.dataset if len(contents.cubes) > 1 else ""
    axes = scan.axes if alike and (options.axes != "auto" or not chosen_cube(contents, dataset).axes) else "auto"
    return open_raster(
        path, ReadOptions(dataset=dataset, axes=axes, wavelengths="none" * bool(options.wavelengths)), progress
    )


def _read_references(scan: StoredRaster, source: Source, progress: Progress) -> References:
    try:
        rasters = {
            role: _open_reference(path, scan, source, progress)
            for role in captures.ROLES
            if (path := getattr(source, role))
        }
    except CubelensError as error:
        raise captures.UnfitReference(f"A reference of {scan.name} cannot be read. {error}") from error
    for role, raster in rasters.items():
        check_fit(scan, raster, captures.role_name(role), per_pixel=source.options.per_pixel)
    return _average(scan, rasters, source, progress)


def _average(scan: Raster, rasters: Mapping[str, Raster], source: Source, progress: Progress) -> References:
    for raster in rasters.values():
        raster.check_unchanged()
    average = partial(average_reference, progress=progress.muted())
    averages = dict(zip(rasters, map_threads(average, list(rasters.values()), progress), strict=True))
    if (white := averages.get("white")) and not source.options.per_pixel:
        on_panel = lines_on_the_panel(white)
        if not on_panel.all():
            averages["white"] = average(white.raster, region=np.repeat(on_panel[:, None], scan.shape[1], axis=1))
    if source.white_region:
        region = source.white_region.array
        if region.shape != scan.shape[:2] or not region.any():
            raise CubelensError(
                f"The white region must cover some of the {scan.shape[0]} × {scan.shape[1]} pixels of {scan.name}."
            )
        averages["region"] = average(scan, region=region)
    return References(**averages)


def _doubt(scan: Raster, probe: np.ndarray, given: Source, found: Source, references: References) -> str:
    """Why references that were only found by name should not be applied, if there is a reason."""
    white, dark = references.white, references.dark
    top = _typical_top(physical(scan, probe))
    if white is None and dark and not given.dark:
        is_calibrated = _quantity(scan) in CALIBRATED or top < HIGHEST_REFLECTANCE < _typical_top(dark.mean[::8])
        return f"The scan is already calibrated, so {dark.raster.name} was not applied." * is_calibrated
    if white is None or given.white or found.white is None:
        return ""
    is_fraction = top < HIGHEST_REFLECTANCE < _typical_top(white.mean[::8]) / 10
    is_percent = (
        scan.dtype.kind == "f" and (top < 120 < _typical_top(white.mean[::8]) / 10) and np.any(np.nan_to_num(probe) % 1)
    )
    if is_fraction or is_percent or scan.name.lower().startswith(CALIBRATED):
        return f"The scan is already calibrated, so {white.raster.name} was not applied."
    if not captures.surely_reference(main_file(found.white)) and _looks_like_a_sample(white, dark):
        return f"{white.raster.name} {LOOKS_LIKE_A_SAMPLE}, and was not applied."
    return ""


def _looks_like_a_sample(white: Reference, dark: Reference | None) -> bool:
    """A panel is even along the scan, and a dark does not show the lamp's spectrum."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if white.lines < white.raster.shape[0] / 2 or _typical_top(white.deviation / white.mean) > 0.25:
            return True
    if dark is None:
        return False
    lamp, level = (np.nan_to_num(median_over_columns(each.mean)) for each in (white, dark))
    lamp -= lamp.mean()
    return bool(lamp @ level > 0.03 * (lamp @ lamp) and np.ptp(lamp) > 0.2 * level.mean())


def _reference_notes(references: References, quantity: str) -> list[str]:
    white, dark = references.white, references.dark
    used = " and ".join(reference.raster.name for reference in (white, dark) if reference)
    notes = [f"Calibrated with {used}."] if used else []
    if white and white.lines < white.raster.shape[0]:
        notes.append(f"{counted(white.raster.shape[0] - white.lines, 'line')} of the white missed the panel; left out.")
    if white or references.region:
        return notes + (["There is no dark reference; the dark level is taken as 0."] if dark is None else [])
    if dark:
        return [*notes, "There is no white reference: the dark is subtracted, but values are not reflectance."]
    return ["There are no references: values are as stored, not calibrated."] if quantity in ("counts", "value") else []
