"""Writing tables as CSV files and Excel workbooks."""

import csv
import io
import math
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.report.table import Table

XLSX_ROWS, XLSX_COLUMNS = 2**20, 2**14


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write rows as UTF-8. The byte-order mark, which Excel needs, is added only if the text goes beyond ASCII."""
    is_ascii = True
    with tempfile.SpooledTemporaryFile(2**22, "w+", encoding="utf-8", newline="", dir=str(path.parent)) as spool:
        writer = csv.writer(spool)
        for cells in ([cell_text(value) for value in row] for row in rows):
            is_ascii = is_ascii and all(map(str.isascii, cells))
            writer.writerow(cells)
        spool.seek(0)
        with path.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
            shutil.copyfileobj(spool, file)


def write_table(path: Path, table: Table) -> None:
    """Write a table as a workbook or as CSV, according to the file's suffix."""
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
            letters = max(len(str(title)), len(first) if isinstance(first, str) else 8)
            sheet.set_column(column, column, 2 + min(letters, 40))
        for row, values in enumerate(table):
            for column, value in enumerate(values):
                if isinstance(value, str):  # never a formula, a number or a link
                    sheet.write_string(row, column, value, None if row else bold)
                elif math.isfinite(value):  # type: ignore[arg-type]
                    sheet.write_number(row, column, value)
    path.write_bytes(content.getbuffer())


def cell_text(value: object) -> str:
    if isinstance(value, str):
        # A spreadsheet would run text that begins like a formula; the apostrophe keeps it text.
        return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
    if isinstance(value, float | np.floating):
        return f"{value:.8g}" if math.isfinite(value) else ""
    return str(value)
