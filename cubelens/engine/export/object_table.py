"""The table of objects, with each one's size, share of each cluster or prediction, and mean spectrum.

A number that cannot be relied on is left out, and the row's note says why.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted, distinct
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import BRIGHTEST_SCENE
from cubelens.engine.model.layers import ObjectPrediction
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.report.legend import UNASSIGNED
from cubelens.engine.report.table import Table
from cubelens.engine.selection.objects import Objects
from cubelens.engine.selection.scan import Scan
from cubelens.engine.selection.summary import summarise

MIN_COVERAGE = 0.75  # of an object's pixels must be valid in a band
DIM_WHITE = "An object is far brighter than the white, so the spectra are left out. Check the references and the panel."

Predictions = dict[tuple[str, int], ObjectPrediction]
"""The predictions, by the name of the scan and the index of the object."""


@dataclass(frozen=True, eq=False)
class ObjectRow:
    scan: str
    index: int
    id: str
    centre: tuple[float, float]
    area: int | None
    """The number of pixels, or None for an object that is not measured."""
    square_mm: float
    """The area in mm², which is NaN until the pixel size is known."""
    fractions: np.ndarray
    """Each label's share of the area, the unassigned first. They are NaN for an empty object or a scan outside the
    run.
    """
    note: str
    """The reason why the row is incomplete, if it is."""


@dataclass(frozen=True)
class _Spectrum:
    cells: dict[str, object] = field(default_factory=dict)
    """The values, by the titles of their columns."""
    note: str = ""


def object_rows(scans: Sequence[Scan], run: Run | None, progress: Progress = SILENT) -> list[ObjectRow]:
    rows = []
    labels = len(run.model.legend) + 1 if run else 0
    for scan, _ in progress.each(scans):
        if (objects := scan.checked_objects) is None:
            continue
        pixels, count = objects.measured, len(objects.items)
        where = pixels > 0
        owners = pixels[where].astype(np.intp) - 1
        areas = np.bincount(owners, minlength=count)
        fractions = np.full((count, labels), np.nan)
        if result := _current_result(scan, run):
            shared = np.bincount(owners * labels + result.labels[where], minlength=count * labels)
            np.divide(shared.reshape(count, labels), areas[:, None], out=fractions, where=areas[:, None] > 0)
        of_scan = _notes(scan, run)
        for index, item in enumerate(objects.items):
            area = None if objects.doubt_about(item) else int(areas[index])
            square_mm = np.nan if area is None else area * (scan.geometry.pixel_area or np.nan)
            note = " ".join(filter(None, [objects.doubt_about(item), *of_scan]))
            rows.append(ObjectRow(scan.name, index, item.id, item.centre, area, square_mm, fractions[index], note))
    return rows


def object_predictions(scans: Sequence[Scan], run: Run | None, progress: Progress = SILENT) -> Predictions:
    """Ask the model about each whole object, if it has anything to say. That may take a pass through every cube."""
    predictions: Predictions = {}
    if not (run and run.model.object_columns):
        return predictions
    for scan, step in progress.each(scans):
        objects, result = scan.checked_objects, _current_result(scan, run)
        if objects and objects.items and scan.cube and result:
            result = replace(result, cube=scan.cube)
            found = run.model.predict_objects(result, objects.measured, len(objects.items), step)
            measured = (index for index, item in enumerate(objects.items) if not objects.doubt_about(item))
            predictions |= {(scan.name, index): found[index] for index in measured}
    return predictions


def object_table(scans: Sequence[Scan], run: Run | None, progress: Progress = SILENT, *, dated: bool = True) -> Table:
    """Make the table, with a column for each band. A scan that is offline, or lacks a band, leaves it empty."""
    spectra: dict[tuple[str, int], _Spectrum] = {}
    from_spectra: dict[str, None] = {"invalid_values": None}
    for scan, step in progress.part(0, 0.4).each(scans):
        if scan.objects and (cube := scan.cube):
            from_spectra |= dict.fromkeys(_band_titles(cube.axis))
            spectra |= {(scan.name, index): one for index, one in enumerate(_spectra(cube, scan.objects, step))}
    predictions = object_predictions(scans, run, progress.part(0.4, 1))
    predicted = run.model.object_columns if run else []
    clusters = distinct([*(entry.name for entry in run.model.legend), UNASSIGNED] if run else [])
    made_by = run.title if run else ""
    if run and dated:
        made_by += f", {run.created.astimezone():%Y-%m-%d %H:%M}"
    shares = [f"{name} fraction" for name in clusters]
    table: Table = [["id", "scan", "x", "y", "pixels", "area_mm2", *shares, *predicted, "run", "note", *from_spectra]]
    for row in object_rows(scans, run):
        prediction = predictions.get((row.scan, row.index), ObjectPrediction())
        spectrum = _Spectrum() if row.area is None else spectra.get((row.scan, row.index), _Spectrum())
        place = row.id, row.scan, row.centre[1] - 0.5, row.centre[0] - 0.5
        size = np.nan if row.area is None else row.area, row.square_mm
        answers = prediction.cells or [np.nan] * len(predicted)
        note = " ".join(filter(None, [row.note, prediction.note, spectrum.note]))
        bands = (spectrum.cells.get(title, np.nan) for title in from_spectra)
        table.append([*place, *size, *np.roll(row.fractions, -1), *answers, made_by, note, *bands])
    return table


def _spectra(cube: Cube, objects: Objects, progress: Progress) -> list[_Spectrum]:
    summary = summarise(cube, objects.measured, len(objects.items), progress)
    if _is_brighter_than_possible(cube, summary.means):
        return [_Spectrum(note=DIM_WHITE)] * len(objects.items)
    # What saturation leaves of an object is its darker part.
    is_partial = (summary.coverage < MIN_COVERAGE) & np.isfinite(summary.means)
    titles, spectra = _band_titles(cube.axis), []
    for index, mean in enumerate(np.where(is_partial, np.nan, summary.means)):
        cells = {"invalid_values": summary.left_out[index], **dict(zip(titles, mean, strict=True))}
        count = is_partial[index].sum()
        note = f"{counted(count, 'band')} left out: too many pixels are saturated or invalid." if count else ""
        spectra.append(_Spectrum(cells, note))
    return spectra


def _is_brighter_than_possible(cube: Cube, means: np.ndarray) -> bool:
    """Tell whether the white was too dim. Glare passes the white in places, but a whole object should not."""
    has_white = "white" in cube.references or (cube.source and cube.source.white_region)
    return bool(has_white and ((means > BRIGHTEST_SCENE).mean(axis=1) > 0.5).any())


def _current_result(scan: Scan, run: Run | None) -> ScanResult | None:
    result = run.result(scan.name) if run else None
    return result if result and not result.is_outdated_for(scan) else None


def _notes(scan: Scan, run: Run | None) -> list[str]:
    result = run.result(scan.name) if run else None
    notes = [] if scan.cube else ["The scan is offline, so there is no spectrum."]
    if run and not _current_result(scan, run):
        notes.append("The scan has changed since the run." if result else "The run does not cover this scan.")
    return notes


def _band_titles(axis: BandAxis) -> list[str]:
    if axis.wavelengths is None or len(np.unique(axis.positions)) < axis.count:
        return [f"band {band + 1}" for band in range(axis.count)]
    return [f"{position:.10g}{' cm-1' * axis.in_wavenumbers}" for position in axis.positions]
