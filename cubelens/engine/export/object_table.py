"""One row for each object of an experiment: its size, its share of each cluster, and its mean spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubelens.engine.association.model import Mapping
from cubelens.engine.band_axis import BandAxis
from cubelens.engine.export.tables import Table
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.opening import open_array
from cubelens.engine.legend import UNASSIGNED
from cubelens.engine.model import Run
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.project.experiment import Scan
from cubelens.engine.selection.objects import Objects
from cubelens.engine.selection.summary import summarise
from cubelens.engine.wording import applying, distinct


@dataclass(frozen=True, eq=False)
class ObjectRow:
    scan: str
    index: int
    id: str
    area: int
    square_mm: float
    """NaN until the pixel size is known."""
    fractions: np.ndarray
    """Of its area, by label, the unassigned first. NaN for an empty object or a scan outside the run."""
    values: np.ndarray
    """The mean of its familiar pixels, for each output of the run's model."""
    note: str
    """Why the row is incomplete or out of date, if it is."""


def object_rows(scans: Sequence[Scan], run: Run | None, progress: Progress = SILENT) -> list[ObjectRow]:
    rows = []
    labels = len(run.model.legend) + 1 if run else 0
    for scan, _ in progress.each(scans):
        if scan.objects is None:
            continue
        pixels, count = scan.objects.pixels.array, len(scan.objects.items)
        where = pixels > 0
        owners = pixels[where].astype(np.intp) - 1
        areas = np.bincount(owners, minlength=count)
        fractions = np.full((count, labels), np.nan)
        values = np.full((count, len(run.model.outputs) if run else 0), np.nan)
        if run and (result := run.result(scan.name)):
            for index, estimates in enumerate(result.values.array[where].T if result.values else ()):
                known = np.isfinite(estimates)
                sizes = np.bincount(owners[known], minlength=count)
                np.divide(
                    np.bincount(owners[known], estimates[known], count), sizes, out=values[:, index], where=sizes > 0
                )
            shared = np.bincount(owners * labels + result.labels[where], minlength=count * labels)
            np.divide(shared.reshape(count, labels), areas[:, None], out=fractions, where=areas[:, None] > 0)
        rows += [
            ObjectRow(
                scan.name,
                index,
                item.id,
                int(area),
                area * (scan.geometry.pixel_area or np.nan),
                shares,
                values[index],
                _note(scan, run),
            )
            for index, (item, area, shares) in enumerate(zip(scan.objects.items, areas, fractions, strict=True))
        ]
    return rows


def object_table(scans: Sequence[Scan], run: Run | None, progress: Progress = SILENT, *, dated: bool = True) -> Table:
    """With a column for each wavelength. A scan that is offline, or lacks that band, leaves it empty."""
    spectra: dict[tuple[str, int], dict[str, object]] = {}
    bands: dict[str, None] = {}
    for scan, step in progress.each(scans):
        if scan.objects and (cube := scan.cube):
            summary = summarise(cube, scan.objects.pixels.array, len(scan.objects.items), step)
            names = _band_titles(cube.axis)
            bands |= dict.fromkeys(names)
            for index, (mean, left_out) in enumerate(zip(summary.means, summary.left_out, strict=True)):
                spectra[scan.name, index] = {"invalid_values": left_out, **dict(zip(names, mean, strict=True))}
            for index, predicted in enumerate(_predictions(run, cube, scan.objects, step)):
                spectra[scan.name, index] |= predicted

    clusters = distinct([*(entry.name for entry in run.model.legend), UNASSIGNED] if run else [])
    from_spectra = [
        *dict.fromkeys(["invalid_values", *(key for one in spectra.values() for key in one if key not in bands)]),
        *bands,
    ]
    centres = {
        (scan.name, i): item.centre for scan in scans if scan.objects for i, item in enumerate(scan.objects.items)
    }
    made_by = run.title if run else ""
    if run and dated:
        made_by += f", {run.created.astimezone():%Y-%m-%d %H:%M}"
    table: Table = [
        [
            "id",
            "scan",
            "x",
            "y",
            "pixels",
            "area_mm2",
            *(f"{name} fraction" for name in clusters),
            *(f"{output.name}, mean of pixels" for output in (run.model.outputs if run else ())),
            "run",
            "note",
            *from_spectra,
        ]
    ]
    for row in object_rows(scans, run):
        (y, x), spectrum = centres[row.scan, row.index], spectra.get((row.scan, row.index), {})
        measured = [spectrum.get(band, np.nan) for band in from_spectra]
        table.append(
            [
                row.id,
                row.scan,
                x - 0.5,
                y - 0.5,
                row.area,
                row.square_mm,
                *np.roll(row.fractions, -1),
                *row.values,
                made_by,
                row.note,
                *measured,
            ]
        )
    return table


def object_classes(scans: Sequence[Scan], run: Run | None, progress: Progress) -> dict[tuple[str, int], str]:
    """By scan and index, what a mapping to classes takes each object for. Empty for any other run."""
    classes = {}
    for scan, step in progress.each(scans if run and run.model.has_classes else ()):
        if scan.objects and scan.cube:
            for index, predicted in enumerate(_predictions(run, scan.cube, scan.objects, step)):
                (classes[scan.name, index],) = map(str, predicted.values())
    return classes


def _predictions(run: Run | None, cube: Cube, objects: Objects, progress: Progress) -> list[dict[str, object]]:
    """From the mean spectrum of each object's familiar pixels, which is the use that a mapping was tested for."""
    result = run.result(cube.name) if run else None
    if not (run and isinstance(model := run.model, Mapping) and objects.items):
        return []
    if result is None or result.signature.content != cube.signature.content:
        return []
    means = summarise(cube, objects.pixels.array * (result.labels > 0), len(objects.items), progress).means
    names = [output.name for output in model.outputs] or [model.subject]
    predicted = model.predict(open_array(means[:, None], cube.axis)).reshape(len(means), -1).tolist()
    if model.has_classes:  # under the names that they go by now
        now = {first: entry.name for first, entry in zip(model.validation.names, model.legend, strict=True)}
        predicted = [[now.get(name, "")] for (name,) in predicted]
    return [
        {f"{name}, from the mean spectrum": value for name, value in zip(names, row, strict=False)} for row in predicted
    ]


def _note(scan: Scan, run: Run | None) -> str:
    result = run.result(scan.name) if run else None
    notes = {
        "The scan is offline, so there is no spectrum.": scan.cube is None,
        "The run does not cover this scan.": run and not result,
        "The scan has changed since the run.": result and result.signature.content != scan.signature.content,
        "The mask has changed since the objects were found.": scan.objects_outdated,
    }
    return " ".join(applying(notes))


def _band_titles(axis: BandAxis) -> list[str]:
    if axis.wavelengths is None or len(np.unique(axis.positions)) < axis.count:
        return [f"band {band + 1}" for band in range(axis.count)]
    return [f"{position:.10g}{' cm-1' * axis.in_wavenumbers}" for position in axis.positions]
