"""Which references go with a scan, and whether those that were only found by name are to be believed."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io import captures
from cubelens.engine.io.calibration import References, check_fit
from cubelens.engine.io.formats import main_file, open_raster, read_contents
from cubelens.engine.io.formats.layout import chosen_cube
from cubelens.engine.io.formats.metadata import EXPORTED
from cubelens.engine.io.raster import Raster, StoredRaster
from cubelens.engine.io.references import (
    Reference,
    average_reference,
    lines_on_the_panel,
    median_over_columns,
    physical,
)
from cubelens.engine.io.source import ROLES, ReadOptions, Source
from cubelens.engine.parallel import map_threads
from cubelens.engine.progress import Progress
from cubelens.engine.statistics import finite_quantiles
from cubelens.engine.wording import counted

CALIBRATED = ("reflectance", "absorbance")  # how the names of processed files begin
LOOKS_LIKE_A_SAMPLE = "looks like a sample and not a reference"
HIGHEST_REFLECTANCE = 2.0  # glare passes 1, but counts and radiance pass this by far


def with_references(source: Source) -> Source:
    """With those that lie beside it, if they are to be looked for."""
    if not source.find_references:
        return source
    main = main_file(source.path)
    paths = {role: getattr(source, role) or captures.find_reference(main, role) for role in ROLES}
    if source.white:  # a dark found for some other white does not belong to the one that was picked
        paths["white_dark"] = source.white_dark
    return source.with_files(paths)


def _open_reference(path: Path, scan: StoredRaster, source: Source, progress: Progress) -> Raster:
    """One in the scan's format is taken to be laid out like the scan."""
    alike = main_file(path).suffix.lower() == main_file(source.path).suffix.lower()
    contents, options = read_contents(path), source.options
    dataset = options.dataset if len(contents.cubes) > 1 else ""
    axes = scan.axes if alike and (options.axes != "auto" or not chosen_cube(contents, dataset).axes) else "auto"
    wavelengths = "none" if options.wavelengths else ""
    return open_raster(path, ReadOptions(dataset=dataset, axes=axes, wavelengths=wavelengths), progress)


def read_references(scan: StoredRaster, source: Source, progress: Progress) -> References:
    try:
        rasters = {role: _open_reference(path, scan, source, progress) for role, path in source.references.items()}
    except CubelensError as error:
        raise captures.UnfitReference(f"A reference of {scan.name} cannot be read. {error}") from error
    for role, raster in rasters.items():
        check_fit(scan, raster, captures.role_name(role), per_pixel=source.options.per_pixel)
    return averaged(scan, rasters, source, progress)


def averaged(scan: Raster, rasters: Mapping[str, Raster], source: Source, progress: Progress) -> References:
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


def doubt(scan: Raster, probe: np.ndarray, given: Source, found: Source, references: References) -> str:
    """Why references that were only found by name should not be applied, if there is a reason."""
    white, dark = references.white, references.dark
    top = _typical_top(physical(scan, probe))
    if white is None and dark and not given.dark:
        is_calibrated = stored_quantity(scan) in CALIBRATED or top < HIGHEST_REFLECTANCE < _typical_top(dark.mean[::8])
        return f"The scan is already calibrated, so {dark.raster.name} was not applied." if is_calibrated else ""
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


def reference_notes(references: References, quantity: str) -> list[str]:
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


def stored_quantity(scan: Raster) -> str:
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


def _typical_top(values: np.ndarray) -> float:
    return finite_quantiles(values, 0, 0.9)[1]
