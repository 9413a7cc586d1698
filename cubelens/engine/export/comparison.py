"""Exporting a comparison of runs as a summary, tables, figures and images."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.patches import Patch

from cubelens.engine.comparison.report import Report
from cubelens.engine.comparison.studies import Stability
from cubelens.engine.comparison.views import disagreement, kappa_matrix
from cubelens.engine.core.files import Writer, write_files
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.export.figure import draw_image
from cubelens.engine.export.layout import add_legend
from cubelens.engine.export.results import file_stems
from cubelens.engine.export.style import WIDTH, saved_figure
from cubelens.engine.export.tables import write_csv
from cubelens.engine.export.text import elided

MAX_ANNOTATED = 14
NAME_WIDTH = 1.5  # inches beside a matrix


def export_report(
    report: Report,
    folder: Path,
    suffixes: Sequence[str] = ("png",),
    *,
    geometries: Mapping[str, Geometry] | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Path]:
    agreement = report.agreement
    text = "\n".join([report.title, *(one.title for one in agreement.labellings), report.sentence, report.about, ""])
    writers: dict[str, Writer] = {"summary.txt": lambda path: path.write_text(text, encoding="utf-8")}
    writers |= {f"{name}.csv": partial(write_csv, rows=table) for name, table in report.tables().items()}
    writers |= {f"matrix.{suffix}": partial(_write_matrix, report) for suffix in suffixes}
    for stem, scan in zip(file_stems(agreement.scans), agreement.scans, strict=True):
        if agreement.labellings[0].labels(scan).ndim == 2:
            geometry = (geometries or {}).get(scan, Geometry())
            writers |= {f"{stem}_maps.{suffix}": partial(_write_maps, report, scan, geometry) for suffix in suffixes}
            kind = "confidence" if isinstance(report.study, Stability) else "disagreement"
            writers[f"{stem}_{kind}.tif"] = partial(_write_image, report, scan)
    return write_files(folder, writers, overwrite=overwrite, progress=progress)


def _write_image(report: Report, scan: str, path: Path) -> None:
    import tifffile

    study = report.study
    image = study.confidence[scan].array if isinstance(study, Stability) else disagreement(report.agreement, scan)
    tifffile.imwrite(path, image, compression="zlib")


def _write_maps(report: Report, scan: str, geometry: Geometry, path: Path) -> None:
    pictures, legend = report.pictures(scan), report.key()
    columns = math.ceil(len(pictures) / math.ceil(len(pictures) / 5))
    rows, (lines, samples) = math.ceil(len(pictures) / columns), geometry.shown(pictures[0].labels).shape
    height = WIDTH / columns * np.clip(lines * geometry.shown_stretch / samples, 0.2, 2)
    with saved_figure(path, WIDTH, 0.3 + rows * (height + (0.5 if geometry.sample_size else 0.3))) as figure:
        figure.suptitle(report.sentence)
        for number, picture in enumerate(pictures, 1):
            axes = figure.add_subplot(rows, columns, number)
            draw_image(axes, picture.labels, geometry, picture.title, picture.colours)
        add_legend(figure, [Patch(facecolor=entry.colour) for entry in legend], [entry.name for entry in legend])


def _write_matrix(report: Report, path: Path) -> None:
    """Write a heat map of the overlap of two runs or, for more runs, of the kappa of each pair."""
    agreement = report.agreement
    if len(agreement.labellings) == 2:
        values, label, digits = 100 * agreement.overlap(0, 1) / agreement.pixels, "Share of the pixels (%)", 1
        rows, columns = ([entry.name for entry in one.legend] for one in agreement.labellings)
        titles = [one.title for one in agreement.labellings]
    else:
        values, label, digits, titles = kappa_matrix(agreement), "Kappa", 2, ["", ""]
        rows = columns = [one.title for one in agreement.labellings]
    with saved_figure(path, WIDTH * 0.8, WIDTH * 0.66) as figure:
        axes = figure.subplots()
        image = axes.imshow(values, "Blues", vmin=0, aspect="auto")
        figure.colorbar(image, ax=axes, label=label)
        axes.set(ylabel=titles[0], xlabel=titles[1])
        for axis, names, slant in ((axes.yaxis, rows, 0), (axes.xaxis, columns, 40)):
            step = 1 + len(names) // 30
            labels = [elided(name, NAME_WIDTH) for name in names[::step]]
            axis.set_ticks(range(0, len(names), step), labels, rotation=slant, ha="right")
        for (row, column), value in np.ndenumerate(values if max(values.shape) <= MAX_ANNOTATED else []):
            if abs(value) >= 0.5 / 10**digits:
                shade = "white" if value > 0.6 * np.nanmax(values) else "black"
                axes.text(column, row, f"{value:.{digits}f}", ha="center", va="center", color=shade, fontsize="small")
