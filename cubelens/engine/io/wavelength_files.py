"""This module reads the wavelengths that a user keeps in a file of their own."""

import os
import re
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.formats.envi_header import read_header
from cubelens.engine.io.formats.stored import listed_numbers
from cubelens.engine.io.formats.wavelengths import UNIT, is_an_axis, read_axis, unit_in
from cubelens.engine.io.grids import Grid, read_grids
from cubelens.engine.io.numbers import Cell, column_numbers, is_number

WAVELENGTH_TITLE = re.compile(rf"wave|wellen|lambda|λ|\b({UNIT})\b")


def resolve_wavelengths(text: str) -> str:
    """Return the wavelengths in the file that `text` names, or `text` itself if it names no file."""
    path = Path(text)
    return read_wavelength_file(path) if os.path.isfile(path) else text  # noqa: PTH113 (a long list is no error)


def read_wavelength_file(path: Path) -> str:
    """Read wavelengths from an ENVI header or a table's row or column, and return them as a user would type them."""
    if path.suffix.lower() == ".hdr":
        header = read_header(path)
        if (axis := read_axis(header, header.whole_number("bands"), [])).wavelengths is None:
            raise CubelensError(f"{path.name} gives no wavelengths.")
        return f"{listed_numbers(axis.positions)} {axis.unit}"
    grids = read_grids(path).values()
    lists = [found for grid in grids for found in _candidate_axes(_rejoin_cells(grid), path.name)]
    if not lists:
        raise CubelensError(f"{path.name} holds no list of rising or falling numbers.")
    titled = [(title, values) for title, values in lists if WAVELENGTH_TITLE.search(title) and "fwhm" not in title]
    (title, values), *others = titled or lists
    if others:
        raise CubelensError(f"{path.name} holds several lists of numbers. Title one 'wavelength'.")
    return f"{listed_numbers(values)} {unit_in(title)}".strip()


def _rejoin_cells(grid: Grid) -> list[list[Cell]]:
    """Return a grid's rows, joining the cells of a single column that were wrongly split.

    In a single column, 400,5 is one number; but 1,400 under 0,398 is a band and its wavelength.
    """
    if grid.separator == " " and all(len(row) == 1 for row in grid.rows if row and is_number(row[0])):
        return [[" ".join(map(str, row))] for row in grid.rows]  # only its titles have spaces
    joined = [",".join(map(str, row)) for row in grid.rows]
    wholes = [int(match[1]) for text in joined if (match := re.fullmatch(r"(\d+)(,\d+)?", text))]
    is_column = grid.separator == "," and len(wholes) >= sum("," in text for text in joined) and len(wholes) > 1
    is_count = is_column and wholes[0] < 2 and (np.diff(wholes) == 1).all()
    has_titles = any("," in text and not is_number(text) for text in joined)
    return [[text] for text in joined] if is_column and not (is_count or has_titles) else grid.rows


def _candidate_axes(rows: list[list[Cell]], name: str) -> list[tuple[str, np.ndarray]]:
    """Return the title and numbers of each column that rises or falls and does not merely count.

    If the rows hold more numbers than the columns, the rows are searched instead.
    """
    columns = [[row[index] for row in rows if index < len(row)] for index in range(max(map(len, rows), default=0))]
    lists = []
    for cells in max(columns, rows, key=lambda lines: max((sum(map(is_number, line)) for line in lines), default=0)):
        filled = [cell for cell in cells if cell != ""]
        start = next((index for index, cell in enumerate(filled) if is_number(cell)), len(filled))
        values = column_numbers(filled[start:], {".", ","}, name)
        numbers = np.flatnonzero(~np.isnan(values))
        if is_an_axis(values := values[numbers]):
            if (gaps := np.flatnonzero(np.diff(numbers) > 1)).size:
                raise CubelensError(
                    f"{name}: {filled[start + numbers[gaps[0]] + 1]!r}, after {values[gaps[0]]:g}, is not a number."
                )
            lists.append((" ".join(map(str, filled[max(start - 1, 0) : start + 1])).lower(), values))
    return lists
