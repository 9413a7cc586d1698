"""Tables whose spectra run down the columns, beside one column of wavelengths, as spectrometers write them."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile, zip_longest

import numpy as np

from cubelens.engine.io.grids import Cell, Grid
from cubelens.engine.lab.band_titles import (
    FEWEST_WITH_UNIT,
    WAVELENGTH_WORD,
    band_positions,
    find_bands,
    likely_unit,
    stated_unit,
)
from cubelens.engine.lab.numbers import as_text, is_number, number
from cubelens.engine.lab.titles import filled

AXIS_WITHIN = 3  # columns; a band number and a channel may come first
FEWEST_UNTITLED = 20  # rows; fewer rising numbers without a title may be ids
LEAST_IN_ORDER, LEAST_SMOOTH = 0.9, 0.9
NO_SPECTRUM = re.compile(r"band|used|chan(nel|\.)? ?#?|index|pixel|fwhm.*", re.IGNORECASE)


@dataclass(frozen=True)
class Turned:
    """The same table with a row for each spectrum."""

    titles: list[str]
    columns: list[list[Cell]]
    bands: list[int]
    preamble: list[str]
    """The lines above the numbers, in which an instrument says what they are."""


def turned(grid: Grid, *, is_sure: bool = False) -> Turned | None:
    """None if no column is one of wavelengths. With `is_sure`, any column that rises or falls will do."""
    rows = [row for row in grid.rows if filled(row)]
    widths = Counter(_width(row) for row in rows if sum(map(is_number, row[:AXIS_WITHIN])) > 1)
    if not widths:
        return None
    width = max(widths, key=lambda width: (widths[width] * 10 > widths.total(), width))
    for axis in range(min(AXIS_WITHIN, width - 1)):
        lines = [
            n for n, row in enumerate(rows) if axis < _width(row) <= width and is_number(row[axis]) and len(row) > 1
        ]
        lines = _without_strays(lines)
        if len(lines) < FEWEST_WITH_UNIT:
            continue
        above = rows[: lines[0]]
        head = list(
            takewhile(
                lambda row: (
                    _width(row) <= width and filled(row) >= max(0.6 * width, 1 + (width > 2)) and _width(row) > 1
                ),
                reversed(above),
            )
        )[::-1]
        named = [row for row in head if _names_axis(_cell(row, axis))]
        titles = named[0] if named else head[0] if head else []
        if not named and any(_names_axis(cell) for cell in titles[:AXIS_WITHIN]):
            continue
        block, title = [rows[line] for line in lines], as_text(_cell(titles, axis))
        is_trusted = is_sure or bool(named) or (title.lower() == "band" and _cell(titles, axis + 1) == "used")
        positions = _positions(block, axis, title, titles, is_trusted=is_trusted)
        if positions is not None:
            return _turn(block, axis, positions, width, titles, [row for row in head if row is not titles], above)
    return None


def transposed(grid: Grid) -> Grid:
    return Grid([list(row) for row in zip_longest(*filter(filled, grid.rows), fillvalue="")], grid.separator)


def _width(row: list[Cell]) -> int:
    return next((len(row) - index for index, cell in enumerate(reversed(row)) if cell != ""), 0)


def _cell(row: list[Cell], index: int) -> Cell:
    return row[index] if index < len(row) else ""


def _without_strays(lines: list[int]) -> list[int]:
    """A line of the preamble may begin with a number too. The numbers proper begin with several in a row."""
    start = next((index for index in range(len(lines) - 2) if lines[index + 2] == lines[index] + 2), len(lines))
    return lines[start:]


def _names_axis(title: Cell) -> bool:
    return (
        isinstance(title, str)
        and not re.search(r"\d\d", title)
        and bool(re.search(WAVELENGTH_WORD, title.lower()) or stated_unit(title))
    )


def _positions(
    block: list[list[Cell]], axis: int, title: str, titles: list[Cell], *, is_trusted: bool
) -> np.ndarray | None:
    """The numbers in the column `axis`, if they are those of bands. Without a title, the spectrum must be smooth."""
    if not is_trusted and (title.lower() not in ("", "x") or len(block) < FEWEST_UNTITLED):
        return None
    positions = band_positions([as_text(row[axis]) for row in block], {"."})
    if positions is None or abs(np.sign(np.diff(positions)).mean()) < 2 * LEAST_IN_ORDER - 1:
        return None
    if is_trusted:
        return positions
    could_be_bands = likely_unit("", positions) != "none" or np.median(np.diff(positions)) < 0
    values = np.nan_to_num([number(as_text(_cell(row, axis + 1)).replace(",", ".")) for row in block])
    is_smooth = np.diff(values).var() < 2 * (1 - LEAST_SMOOTH) * values.var()
    return positions if could_be_bands and is_smooth and not find_bands(list(map(as_text, titles)), {"."}) else None


def _turn(
    block: list[list[Cell]],
    axis: int,
    positions: np.ndarray,
    width: int,
    titles: list[Cell],
    facts: list[list[Cell]],
    above: list[list[Cell]],
) -> Turned:
    """`facts` are the other rows above the numbers, such as a class or a lab value for each spectrum."""
    names = [as_text(_cell(titles, column)) for column in range(width)]
    # Cubelens saves a deviation beside each mean, and some programs repeat the wavelengths for each spectrum.
    means = {name.removesuffix(" mean") for name in names if name.endswith(" mean")}
    paired = means & {name.removesuffix(" sd") for name in names if name.endswith(" sd")}
    spectra = [
        column
        for column in range(axis + 1, width)
        if not (
            NO_SPECTRUM.fullmatch(names[column]) or (names[column].endswith(" sd") and names[column][:-3] in paired)
        )
        and any(_cell(row, column) not in ("", row[axis]) for row in block)
    ]
    ids: list[Cell] = [
        names[column][:-5]
        if names[column][:-5] in paired and names[column].endswith(" mean")
        else names[column] or f"Column {column + 1}"
        for column in spectra
    ]
    preamble = [" ".join(map(as_text, row)).strip() for row in above]
    said = [
        names[axis],
        *(as_text(row[axis]) for row in facts),
        *(line for line in preamble if re.match("#*x ?units?", line.lower())),
    ]
    unit = next(filter(None, map(stated_unit, said)), "")
    if not unit and re.search(WAVELENGTH_WORD, names[axis].lower()):
        unit = likely_unit(names[axis], positions).replace("none", "")
    facts = [row for row in facts if row[axis] != "" and not stated_unit(as_text(row[axis]))]
    own_titles = ["id", *(as_text(row[axis]) for row in facts)]
    return Turned(
        [*own_titles, *(f"{as_text(row[axis])} {unit}".strip() for row in block)],
        [ids, *([_cell(row, column) for column in spectra] for row in (*facts, *block))],
        list(range(len(own_titles), len(own_titles) + len(block))),
        preamble,
    )
