"""This module reads the cells of a workbook or of a text table."""

import csv
import io
import zipfile
from collections import Counter
from dataclasses import dataclass
from datetime import date, time, timedelta
from pathlib import Path

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.io.numbers import BARE, Cell
from cubelens.engine.io.text import decode_text

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOKS)
MAX_MEGABYTES, MAX_UNPACKED_MEGABYTES, MAX_CELLS = 128, 1024, 20_000_000
SEPARATORS = "\t;|, "  # on a tie the first wins, so a comma separates only if nothing else does


@dataclass(frozen=True)
class Grid:
    """A grid holds the cells of one sheet or text file, before titles and columns are looked for."""

    rows: list[list[Cell]]
    """The rows of cells. A workbook's numbers are floats; all else is stripped text."""
    separator: str = ""
    """The character that separated the cells of a text file. It is empty for a workbook."""


def read_grids(path: Path) -> dict[str, Grid]:
    """Read each sheet of a file, by name. A text file gives one grid with an empty name."""
    refuse_large(path, MAX_MEGABYTES, "a table")
    return read_sheets(path) if path.suffix.lower() in WORKBOOKS else {"": split_text(read_text(path), path.name)}


def read_text(path: Path) -> str:
    with file_errors("read", path):
        text = decode_text(path.read_bytes())
    if text is None:
        raise CubelensError(f"{path.name} holds no table in a known encoding. Save it as CSV UTF-8, or as a workbook.")
    return text


def read_sheets(path: Path) -> dict[str, Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    grids = {}
    try:
        with file_errors("read", path):
            _refuse_bomb(path)
            with CalamineWorkbook.from_path(path) as book:
                for name in book.sheet_names:
                    sheet = book.get_sheet_by_name(name, load_merged_cells=path.suffix.lower() != ".ods")
                    if (sheet.total_height + 1) * (sheet.total_width + 1) > MAX_CELLS:
                        raise CubelensError(f"{name} in {path.name} spans more than {MAX_CELLS:,} cells.")
                    rows = [list(map(_cell, row)) for row in sheet.to_python(skip_empty_area=False)]
                    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
                        for row in rows[top + 1 : bottom + 1] if rows and left == right < len(rows[0]) else ():
                            row[left] = rows[top][left]  # merged downwards, a cell is each of those rows'
                    grids[name] = Grid(rows)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise CubelensError(f"{path.name} cannot be read as a workbook: {error}") from error
    return grids


def split_text(text: str, name: str, separators: str = SEPARATORS) -> Grid:
    """Split text into cells, by the separator that gives the most rows of one width."""

    def rows(text: str, mark: str) -> list[list[Cell]]:
        reader = csv.reader(io.StringIO(text.replace("\0", ""), newline=None), delimiter=mark, skipinitialspace=True)
        try:
            return [[cell.strip() for cell in row] for row in reader]
        except csv.Error as error:
            raise CubelensError(
                f"{name}, line {reader.line_num}, is no row of a table. Is a quotation mark left open?"
            ) from error

    def agreement(mark: str) -> int:
        split = [row for row in rows(head, mark) if len(row) > 1]
        if mark == " ":  # words have spaces between them too, so only rows of plain numbers speak for it
            numeric = [row for row in split if all(BARE.fullmatch(str(cell)) for cell in row if cell)]
            split = numeric or split[:1]
        return max(Counter(map(len, split)).values(), default=0)

    head = "\n".join(line[:100_000] for line in text[:500_000].splitlines()[:300] if line.strip())
    separator = max(separators, key=agreement)
    return Grid(rows(text, separator), separator)


def refuse_large(path: Path, megabytes: int, kind: str) -> None:
    """Refuse a file that is too large for its `kind`, such as 'a table'."""
    with file_errors("read", path):
        if path.stat().st_size > megabytes * 2**20:
            raise CubelensError(f"{path.name} is larger than {megabytes} MB, the limit for {kind}.")


def _refuse_bomb(path: Path) -> None:
    """Refuse a workbook that is small as a zip file but would fill the memory once unpacked."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MEGABYTES * 2**20:
                raise CubelensError(
                    f"{path.name} unpacks to more than {MAX_UNPACKED_MEGABYTES:,} MB, the limit for a workbook."
                )


def _cell(value: str | float | date | time | timedelta) -> Cell:
    return float(value) if isinstance(value, int | float) and not isinstance(value, bool) else str(value).strip()
