"""Results as CSV."""

import csv
import io
import math
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.model.model import Model, Run
from cubelens.engine.report.legend import UNASSIGNED
from cubelens.engine.report.table import Table
from cubelens.engine.selection.summary import summarise_scans

XLSX_ROWS, XLSX_COLUMNS = 2**20, 2**14


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Excel needs the byte-order mark to read UTF-8, but only where the text goes beyond ASCII."""
    is_ascii = True
    with tempfile.SpooledTemporaryFile(2**22, "w+", encoding="utf-8", newline="", dir=str(path.parent)) as spool:
        for cells in ([cell_text(value) for value in row] for row in rows):
            is_ascii = is_ascii and all(map(str.isascii, cells))
            csv.writer(spool).writerow(cells)
        spool.seek(0)
        with path.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
            shutil.copyfileobj(spool, file)


def write_table(path: Path, table: Table) -> None:
    """A workbook or a CSV, by the file's suffix."""
    if path.suffix.lower() != ".xlsx":
        write_csv(path, table)
        return
    import xlsxwriter

    if len(table) > XLSX_ROWS or len(table[0]) > XLSX_COLUMNS:
        raise CubelensError(
            f"A workbook holds {XLSX_ROWS:,} rows and {XLSX_COLUMNS:,} columns. Save this table as CSV."
        )
    content = io.BytesIO()  # a zip file that fails halfway cannot be closed
    with xlsxwriter.Workbook(content, {"constant_memory": True}) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        sheet.freeze_panes(1, 1)
        for column, title in enumerate(table[0]):
            first = table[1][column] if len(table) > 1 else ""
            sheet.set_column(
                column, column, 2 + min(max(len(str(title)), len(first) if isinstance(first, str) else 8), 40)
            )
        for row, values in enumerate(table):
            for column, value in enumerate(values):
                if isinstance(value, str):  # never a formula, a number or a link
                    sheet.write_string(row, column, value, None if row else bold)
                elif math.isfinite(value):  # type: ignore[arg-type]
                    sheet.write_number(row, column, value)
    path.write_bytes(content.getbuffer())


def spectra_table(axis: BandAxis, used: np.ndarray, columns: Sequence[tuple[str, np.ndarray]]) -> Table:
    """A row for each band and a column for each named spectrum."""
    bands: Mapping[str, Sequence[object] | np.ndarray] = {
        "band": range(1, len(used) + 1),
        **({} if axis.wavelengths is None else {axis.column_title: axis.positions}),
        "used": used.astype(int),
    }
    names, values = zip(*bands.items(), *columns, strict=True)
    return [list(names), *map(list, zip(*values, strict=True))]


def counted_prototypes_table(run: Run, progress: Progress = SILENT) -> Table:
    """Of the very pixels that the table of sizes counts. Without the scans, the model's own sample must stand in."""
    cubes = [result.cube for result in run.scans if result.cube and result.cube.is_current()]
    axis = run.model.preparation.axis
    if len(cubes) < len(run.scans) or not all(cube.has_bands(axis.wavelengths, axis.count) for cube in cubes):
        return prototypes_table(run.model)
    summary = summarise_scans(cubes, [result.packed for result in run.scans], len(run.model.legend), progress)
    return prototypes_table(replace(run.model, means=summary.means, spreads=summary.spreads))


def prototypes_table(model: Model) -> Table:
    """Each cluster's mean spectrum, then each one's standard deviation."""
    columns = [
        (f"{entry.name} {kind}", spectrum)
        for kind, spectra in (("mean", model.means), ("sd", model.spreads))
        for entry, spectrum in zip(model.legend, spectra, strict=True)
    ]
    return spectra_table(model.preparation.axis, model.preparation.kept, columns)


def sizes_table(run: Run) -> Table:
    """A row for each scan and cluster, and one for the unassigned pixels of a scan that has any."""
    named = [(UNASSIGNED, ""), *((entry.name, entry.colour) for entry in run.model.legend)]
    rows: Table = [["scan", "cluster", "name", "colour", "pixels", "fraction"]]
    for scan in run.scans:
        rows += [
            [scan.name, label, *named[label], size, scan.shares[label]]
            for label, size in enumerate(scan.sizes)
            if label or size
        ]
    return rows


def cell_text(value: object) -> str:
    if isinstance(value, str):
        # A spreadsheet would run text that begins like a formula; the apostrophe keeps it text.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, float | np.floating):
        return f"{value:.8g}" if math.isfinite(value) else ""
    return str(value)
