"""This module finds a table in a grid of cells: its row of titles, and the columns under it."""

import re
from itertools import compress, islice, takewhile, zip_longest

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.grids import Grid
from cubelens.engine.io.numbers import Cell, as_text, is_missing, is_number, rough_number

MAX_ROWS = 100_000
TITLE_ROWS = 30
NARROW = 4  # a remark such as 'Date:, 2024' may be as wide as a table of this many columns
ID = re.compile(r"(?:^|[\W_])(?:id|sample|name|code|no|nr|probe|sample ?id)(?:$|[\W_])|^column 1$", re.IGNORECASE)


def titled_columns(grid: Grid, name: str) -> tuple[list[str], list[list[Cell]]]:
    """Return the titles and columns of the table in a grid.

    Whatever stands above the titles is left out, as are empty rows and columns, and titles that are printed again. A
    column without a title gets an empty one. All do, if the first row is a row of values.
    """
    if len(grid.rows) > MAX_ROWS + TITLE_ROWS and sum(map(bool, map(count_filled, grid.rows))) > MAX_ROWS:
        raise CubelensError(f"{name} has more than {MAX_ROWS:,} rows, the limit for a table.")
    if not any(map(count_filled, grid.rows)):
        raise CubelensError(f"{name} is empty.")
    if cells := single_column(grid):
        return ([""], [cells]) if is_number(cells[0]) else ([as_text(cells[0])], [cells[1:]])
    first = _title_row(grid.rows)
    head = grid.rows[first]
    below = enumerate(grid.rows[first + 1 :], first + 2)
    # A lone cell is a remark.
    rows = [(line, row) for line, row in below if len(row) > 1 and count_filled(row) and row != head]
    if grid.separator != "," and {len(row) for _, row in rows} == {len(head) + 1}:  # R gives its row names no title
        head = ["", *head]
    if grid.separator and (long := [line for line, row in rows if count_filled(row[len(head) :])]):
        cause = "Do decimal commas stand between commas?" if grid.separator == "," else "Give every column a title."
        raise CubelensError(f"{name}, line {long[0]}, has more cells than there are titles. {cause}")
    if not rows:
        raise CubelensError(f"{name} has titles, but no rows under them.")
    if _holds_values(head, [row for _, row in rows[:TITLE_ROWS]]):
        rows, head = [(first + 1, head), *rows], [""] * len(head)
    elif len(rows) > 2 and _holds_units(rows[0][1], rows[1][1]):
        rows = rows[1:]
    elif len(rows) > 2 and _holds_wavelengths(rows[0][1], rows[1][1]):
        head, rows = [lower or upper for upper, lower in zip_longest(head, rows[0][1], fillvalue="")], rows[1:]
    titled = islice(zip_longest(head, *(row for _, row in rows), fillvalue=""), len(head))
    kept = [(title, column) for title, *column in titled if title != "" or count_filled(column)]
    return [" ".join(as_text(title).split()) for title, _ in kept], [column for _, column in kept]


def count_filled(cells: list[Cell]) -> int:
    return len(cells) - cells.count("")


def single_column(grid: Grid) -> list[Cell]:
    """Return the cells of a grid that is one column of numbers or classes, and otherwise an empty list.

    The commas and spaces in such a column separate nothing.
    """
    rows = [[cell for cell in row if cell != ""] for row in grid.rows if count_filled(row)]
    if len(rows) < 3 or (len(rows[0]) > 1 and grid.separator != " "):
        return []
    cells = [row[0] if len(row) == 1 else grid.separator.join(map(str, row)) for row in rows]
    are_numbers = sum(map(is_number, cells)) > len(cells) / 2
    if any(len(row) > 1 for row in rows[1:]):
        if len(next(filter(count_filled, grid.rows))) > 1:  # the title of the first column is empty
            return []
        has_decimal_commas = grid.separator == "," and all(is_number(one) or is_missing(str(one)) for one in cells[1:])
        return cells if has_decimal_commas else []
    return cells if are_numbers or len(set(cells)) <= len(cells) / 2 + 1 else []


def _holds_values(head: list[Cell], rows: list[list[Cell]]) -> bool:
    """Tell whether the first row holds values like those under it, and so is no row of titles.

    Wavelengths are numbers too, but they step evenly or lie far from the values.
    """
    numeric = [index for index, cell in enumerate(head) if is_number(cell)]
    if list(map(is_number, head)) != list(map(is_number, rows[0])) or len(numeric) < max(count_filled(head) - 1, 1):
        return False
    first, *others = (
        np.array([rough_number(row[index]) for index in numeric]) for row in (head, *rows) if len(row) == len(head)
    )
    if len(first) < NARROW or np.isnan(first).any():
        return len(first) < NARROW
    steps = np.abs(np.diff(first))
    is_even = np.median(np.abs(np.diff(steps))) < 0.02 * np.median(steps) and abs(np.sign(np.diff(first)).mean()) > 0.9
    below = np.nan_to_num(others)
    return not is_even and np.median(np.abs(first - below.mean(axis=0))) <= 3 * np.median(np.abs(below)) + below.std()


def _holds_units(row: list[Cell], below: list[Cell]) -> bool:
    """Tell whether the row under the titles holds units.

    Such a row has no number, has a word above some number, and does not begin with a sample's name.
    """
    words = [cell in ("-", "–") or not (is_missing(as_text(cell)) or is_number(cell)) for cell in row]
    above_numbers = [is_number(under) for under in below]
    names_a_sample = words[0] and not above_numbers[0] and not str(row[0]).startswith(("[", "("))
    return not any(map(is_number, row)) and not names_a_sample and any(map(min, words, above_numbers))


def _holds_wavelengths(row: list[Cell], below: list[Cell]) -> bool:
    """Tell whether the row under titles such as 'Band 1' holds their wavelengths.

    Such a row names no sample, and its numbers rise and lie far above the values under it.
    """
    ours, theirs = (np.array([rough_number(cell) for cell in one if is_number(cell)]) for one in (row, below))
    is_rising = len(ours) > 2 * NARROW and bool((np.diff(ours) > 0).all())
    return row[0] == "" != below[0] and is_rising and len(theirs) >= len(ours) and ours[0] > 2 * np.median(theirs)


def _title_row(rows: list[list[Cell]]) -> int:
    """Return the index of the first row that is about as full as the table's rows and is no remark.

    Remarks above the titles may have a few cells too.
    """
    usual = np.quantile([count for row in rows if (count := count_filled(row)) > 1] or [0], 0.75, method="lower")
    # A program that writes its row numbers gives them no title.
    is_full = (count_filled(row) >= max(2, 0.6 * usual) or (len(row) == usual == 2 and row[1] != "") for row in rows)
    full = list(islice(compress(range(len(rows)), is_full), TITLE_ROWS))

    def is_wordy(row: list[Cell]) -> bool:
        values = (is_number(cell) or (cell and is_missing(str(cell))) for cell in row)
        return count_filled(row) >= usual and not any(values)

    def has_colon(row: list[Cell]) -> bool:
        return str(next(cell for cell in row if cell != "")).endswith(":")

    def is_remark(index: int) -> bool:
        """Tell a remark from titles, which may end in a colon too, but fill their row and precede the table."""
        row, after = rows[index], next((rows[later] for later in full if later > index), None)
        if count_filled(row) < usual or after is None:
            return has_colon(row) or (str(row[0]).startswith("#") and count_filled(row) < usual)
        has_only_titles = all(str(cell).endswith(":") for cell in row if cell != "")
        if has_only_titles or not has_colon(row):
            return False
        return has_colon(after) or (is_wordy(after) and not ID.search(str(row[0])))

    # Words alone, between an empty row and one with numbers, are titles whatever stands above them.
    parted = (
        i for i in full if 0 < i < len(rows) - 1 and not count_filled(rows[i - 1]) and any(map(is_number, rows[i + 1]))
    )
    first = next((index for index in full if not is_remark(index)), 0)
    if not _names_ids(rows[first]):  # a remark may be as wide as a narrow table
        leading = takewhile(lambda index: is_wordy(rows[index]) or index == first, full)
        first = next((index for index in leading if _names_ids(rows[index])), first)
    later = next((index for index in parted if is_wordy(rows[index])), first)
    is_preamble = later - first <= 8 and rows[later] != rows[first] and not _has_numbers_under(rows, first, later)
    return later if is_preamble else first


def _names_ids(row: list[Cell]) -> bool:
    return any(ID.fullmatch(str(cell)) for cell in row)


def _has_numbers_under(rows: list[list[Cell]], first: int, end: int) -> bool:
    """Tell whether there are several rows between `first` and `end`, each with a number, as in a table."""
    between = [row for row in rows[first + 1 : end] if count_filled(row)]
    return len(between) > 2 and all(any(map(is_number, row)) for row in between)
