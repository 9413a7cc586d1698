"""This module transposes tables whose spectra run down the columns, beside one column of wavelengths."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.grids import Grid
from cubelens.engine.io.numbers import Cell, as_text, is_missing, is_number, rough_number
from cubelens.engine.lab.band_titles import (
    MIN_WITH_UNIT,
    STATED_UNIT,
    WAVELENGTH_WORD,
    band_positions,
    find_bands,
    fold_text,
    likely_unit,
    stated_unit,
)
from cubelens.engine.lab.titles import TITLE_ROWS, count_filled

MIN_UNTITLED = 20  # rows; fewer rising numbers without a title may be ids
MIN_IN_ORDER, MIN_SMOOTH = 0.9, 0.9
NO_SPECTRUM = re.compile(r"band|used|chan(nel|\.)? ?#?|index|pixel|fwhm.*", re.IGNORECASE)

AXIS_WORDS = {"x", "in", "unit", "units", "band", "center", "centre", "position", "shift", "raman", "frequency"}
UNTITLED = ("", "x", "band", "bands", "unnamed: 0")

Row = list[Cell]


@dataclass(frozen=True)
class TransposedTable:
    """A transposed table has a row for each spectrum."""

    titles: list[str]
    columns: list[list[Cell]]
    bands: list[int]
    preamble: list[str]
    """The lines above the numbers, in which an instrument says what they are."""


@dataclass(frozen=True)
class _Block:
    """A block holds the rows that have a number in the column `axis`, and what stands above them."""

    axis: int
    rows: list[Row]
    titles: list[str]
    facts: list[Row]
    """The other rows above or below the numbers, such as a class or a lab value for each spectrum."""
    above: list[Row]
    strays: list[Row]
    """The rows of values that have no number in the column `axis`, probably through a typing error."""


def transpose_spectra(grid: Grid, name: str, *, is_sure: bool = False) -> TransposedTable | None:
    """Transpose a grid that has a column of wavelengths, or return None if it has none.

    With `is_sure`, a first column that rises or falls needs no title.
    """
    rows = [row for row in grid.rows if count_filled(row)]
    named = {
        column for row in rows[: 2 * TITLE_ROWS] for column in (1, 2, len(row) - 1) if _names_axis(_cell(row, column))
    }
    for axis in sorted({0, *named}):
        block = _find_block(rows, axis)
        if block and (positions := _positions(block, is_sure=is_sure and axis == 0)) is not None:
            if block.strays:
                raise CubelensError(f"{name}: {_cell(block.strays[0], axis)!r} stands where a wavelength should.")
            return _transpose_block(block, positions)
    return None


def transpose_grid(grid: Grid) -> Grid:
    return Grid([list(row) for row in zip_longest(*filter(count_filled, grid.rows), fillvalue="")], grid.separator)


def _width(row: Row) -> int:
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell != ""), 0)


def _cell(row: Sequence[Cell], index: int) -> Cell:
    return row[index] if index < len(row) else ""


def _names_axis(title: Cell) -> bool:
    if not isinstance(title, str) or re.search(r"\d\d", title):
        return False
    return bool(re.search(WAVELENGTH_WORD, title.lower())) or _is_unit(title)


def _is_unit(title: str) -> bool:
    """Tell whether a title is only a unit of the band axis, as 'x (cm-1)' is and 'Thickness (µm)' is not."""
    rest = re.sub(STATED_UNIT, "", fold_text(title))
    return bool(stated_unit(title)) and set(re.findall("[a-z]+", rest)) <= AXIS_WORDS


def _find_block(rows: list[Row], axis: int) -> _Block | None:
    lines = [line for line, row in enumerate(rows) if len(row) > 1 and is_number(_cell(row, axis))]
    # A line of the preamble may have a number there too. The numbers proper begin with several in a row.
    lines = lines[next((n for n in range(len(lines) - 2) if lines[n + 2] == lines[n] + 2), len(lines)) :]
    if len(lines) < MIN_WITH_UNIT:
        return None
    width = Counter(len(rows[line]) for line in lines).most_common(1)[0][0]
    used = max(_width(rows[line]) for line in lines[:TITLE_ROWS])

    def is_full(row: Row) -> bool:
        return 1 < _width(row) <= width and count_filled(row) >= max(0.6 * used, min(used - 1, 2))

    def holds_values(row: Row) -> bool:
        return is_full(row) and sum(map(is_number, row)) > used / 2

    above = rows[: lines[0]]
    head = list(takewhile(is_full, reversed(above)))[::-1]
    titles = next((row for row in head if _names_axis(_cell(row, axis))), head[0] if head else [])
    below = takewhile(holds_values, rows[lines[-1] + 1 :])
    facts = [*(row for row in head if row is not titles), *below]
    if len(titles) == width - 1 and not _names_axis(titles[0]):  # R gives its row names no title
        titles = ["", *titles]
    between = (rows[line] for line in sorted(set(range(lines[0], lines[-1])) - set(lines)))
    mistyped = (row for row in facts if re.match(r"\W*\w?\d{2}", text := as_text(_cell(row, axis))) or is_missing(text))
    strays = [row for row in (*mistyped, *between) if holds_values(row) and row != titles]
    names = [as_text(_cell(titles, column)) for column in range(width)]
    return _Block(axis, [rows[line] for line in lines], names, facts, above, strays)


def _positions(block: _Block, *, is_sure: bool) -> np.ndarray | None:
    """Return the numbers of the axis column if they are band positions, and otherwise None.

    If the column has no title, the spectrum beside it must be smooth.
    """
    title = _cell(block.titles, block.axis)
    is_trusted = _names_axis(title) or (is_sure and not any(map(_names_axis, block.titles)))
    is_trusted |= block.axis == 0 and block.titles[:2] == ["band", "used"]  # as Cubelens saves bands that go by number
    may_be_untitled = block.axis == 0 and str(title).lower() in UNTITLED and not any(map(_names_axis, block.titles))
    if not (is_trusted or (may_be_untitled and len(block.rows) >= MIN_UNTITLED)):
        return None
    positions = band_positions([as_text(row[block.axis]) for row in block.rows], {"."})
    if positions is None or abs(np.sign(np.diff(positions)).mean()) < 2 * MIN_IN_ORDER - 1:
        return None
    if is_trusted:
        return positions
    could_be_bands = likely_unit("", positions) != "none" or np.median(np.diff(positions)) < 0
    values = np.nan_to_num([rough_number(row[1]) for row in block.rows])
    is_smooth = np.diff(values).var() < 2 * (1 - MIN_SMOOTH) * values.var()
    return positions if could_be_bands and is_smooth and not _has_bands_across(block, positions) else None


def _has_bands_across(block: _Block, positions: np.ndarray) -> bool:
    """Tell whether the bands run along the titles after all, so that the table must not be transposed.

    Numbered titles such as soil_1 name samples, unless they are wavelengths or the first column counts rows.
    """
    titles = [block.titles[column] for column in find_bands(block.titles, {"."})]
    if not titles or (across := band_positions(titles, {"."})) is None:
        return block.titles[:2] == ["x", "y"] and len(block.titles) > 2  # places in a field, with their lab values
    return likely_unit(titles[0], across) != "none" or bool((np.diff(positions) == 1).all())


def _transpose_block(block: _Block, positions: np.ndarray) -> TransposedTable:
    axis, spectra = block.axis, _spectrum_names(block)
    preamble = [" ".join(map(as_text, row)).strip() for row in block.above]
    facts = {as_text(_cell(row, axis)): row for row in block.facts}
    unit_lines = [line for line in preamble if re.match("#*x ?units?", line.lower())]
    unit = next(filter(None, map(stated_unit, (block.titles[axis], *filter(_is_unit, facts), *unit_lines))), "")
    if not unit and re.search(WAVELENGTH_WORD, block.titles[axis].lower()):
        unit = likely_unit(block.titles[axis], positions).replace("none", "")
    facts = {title: row for title, row in facts.items() if not (is_missing(title) or _is_unit(title))}  # units
    titles = ["id", *facts, *(f"{as_text(row[axis])} {unit}".strip() for row in block.rows)]
    columns = [[_cell(row, column) for column in spectra] for row in (*facts.values(), *block.rows)]
    bands = list(range(1 + len(facts), len(titles)))
    return TransposedTable(titles, [list(spectra.values()), *columns], bands, preamble)


def _spectrum_names(block: _Block) -> dict[int, Cell]:
    """Return the name of each column that is a spectrum, by its index.

    Cubelens saves a deviation beside each mean, and some programs repeat the wavelengths for each spectrum.
    """
    titles = set(block.titles)
    paired = {title[:-5] for title in titles if title.endswith(" mean") and f"{title[:-5]} sd" in titles}
    names = {f"{name} mean": name for name in paired}
    return {
        column: names.get(title, title) or f"Column {column + 1}"
        for column, title in enumerate(block.titles)
        if not (
            NO_SPECTRUM.fullmatch(title)
            or _names_axis(title)
            or (title.endswith(" sd") and title[:-3] in paired)
            or (column < block.axis and not title)
        )
        and any(_cell(row, column) not in ("", row[block.axis]) for row in block.rows)
    }
