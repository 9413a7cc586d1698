"""This module makes a lab table, with its ids and any spectra, from a file or a grid of cells."""

import re
from dataclasses import replace
from itertools import compress, groupby
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.wording import counted, listed, unused_name
from cubelens.engine.io.grids import Grid, read_grids
from cubelens.engine.io.numbers import (
    Cell,
    as_text,
    column_numbers,
    count_numbers,
    decimal_marks,
    is_missing,
    is_number,
    number,
    plain_cells,
)
from cubelens.engine.lab.band_titles import Title, band_positions, find_bands, likely_unit
from cubelens.engine.lab.ids import id_columns
from cubelens.engine.lab.merging import NoSharedIds, with_values
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.lab.spelling import normalise_text
from cubelens.engine.lab.table import Bands, LabTable
from cubelens.engine.lab.titles import count_filled, single_column, titled_columns
from cubelens.engine.lab.turning import transpose_grid, transpose_spectra

AS_FOUND = TableOptions()
MIN_UNTITLED_BANDS = 20
SUMMARY = re.compile(
    r"((grand )?total|sum|mean|average|median|min|max|sd|std\.? ?(dev)?|stdev|summe|mittelwert)[.:]?", re.IGNORECASE
)


class SeveralSheets(CubelensError):
    """A workbook holds several tables, so the user must choose one of `tables`."""

    def __init__(self, path: Path, tables: dict[str, LabTable]) -> None:
        super().__init__(f"{path.name} has a table on several sheets: {listed(tables, 12)}.")
        self.tables = tables


def read_lab_table(
    path: Path, sheet: str | None = None, options: TableOptions = AS_FOUND, *, by_order: bool = False
) -> LabTable:
    """Read the table in a file. A sheet of spectra and a sheet of lab values in one workbook are joined."""
    grids = read_grids(path)
    if sheet is not None:
        names = list(filter(None, grids))
        if not (grids := {name: grid for name, grid in grids.items() if normalise_text(name) == normalise_text(sheet)}):
            others = f" It has: {listed(names, 12)}." if names else ""
            raise CubelensError(f"{path.name} has no sheet {sheet!r}.{others}")
    full = {
        name: grid
        for name, grid in grids.items()
        if sum(count_filled(row) > 1 for row in grid.rows) > 1 or single_column(grid)
    }
    if not full:
        raise CubelensError(f"{path.name} holds no table: a row of titles, and under it a row for each sample.")
    widest = max(full, key=lambda name: sum(map(count_filled, full[name].rows)))  # the options are about the spectra
    tables = {
        name: lab_table(
            grid, f"{path.name} ({name})" if len(grids) > 1 else path.name, options if name == widest else AS_FOUND
        )
        for name, grid in full.items()
    }
    first, *other_tables = sorted(tables.values(), key=lambda table: table.spectra is None)
    if not other_tables:
        return first
    if first.spectra and len(other_tables) == 1 and not other_tables[0].spectra:
        try:
            return with_values(first, other_tables[0], by_order=by_order)
        except NoSharedIds as error:
            if error.has_equal_rows:
                raise
    raise SeveralSheets(path, tables)


def lab_table(grid: Grid, name: str, options: TableOptions = AS_FOUND) -> LabTable:
    """Make a table from a grid, transposing it if its spectra run down the columns."""
    may_turn = options.spectra_in == "columns" or (options.spectra_in == "auto" and not options.spectra)
    if may_turn and (found := transpose_spectra(grid, name, is_sure=options.spectra_in == "columns")):
        table = table_of(name, found.titles, found.columns, options, grid.separator, found.bands)
        return replace(table, notes=("Each of its columns is a spectrum, and is shown as a row.", *table.notes))
    titles, columns = titled_columns(transpose_grid(grid) if options.spectra_in == "columns" else grid, name)
    return table_of(name, titles, columns, options, grid.separator)


def with_bands(table: LabTable, bands: range) -> LabTable:
    """Take other columns, given by their indices in `every_title`, as the table's spectra. A stated unit is kept."""
    titles, columns = table.every_title, table.every_column()
    stated = table.bands.unit if table.bands and table.bands.positions and not table.bands.is_assumed else "auto"
    keeps_unit = stated != "auto" and band_positions([titles[band] for band in bands], {"."}) is not None
    ids = table.id_column if table.id_column and titles.index(table.id_column) not in bands else ""
    options = TableOptions(unit=stated if keeps_unit else "auto", ids=ids)
    return table_of(table.name, titles, columns, options, bands=_numeric_columns(bands, titles, columns))


def transpose_table(table: LabTable) -> LabTable:
    """Return the table with its rows as columns."""
    grid = Grid([[title, *cells] for title, cells in zip(table.every_title, table.every_column(), strict=True)])
    return lab_table(grid, table.name, TableOptions(spectra_in="rows"))


def table_of(
    name: str,
    titles: list[str],
    columns: list[list[Cell]],
    options: TableOptions,
    separator: str = "",
    bands: list[int] | None = None,
) -> LabTable:
    """Make a table from titled columns. `bands` gives the columns of the spectra, if those are known already."""
    is_sample = [not SUMMARY.fullmatch(as_text(cell)) for cell in columns[0]]
    is_sample = is_sample if any(is_sample) else [True] * len(is_sample)
    notes = [f"{counted(is_sample.count(False), 'row')} of totals or averages left out."] if False in is_sample else []
    columns = [list(compress(column, is_sample)) for column in columns]
    first_cells = (cell for column in columns for cell in column[: max(20, 20_000 // len(columns))])
    marks = decimal_marks(first_cells) or ({".", ","} if separator == ";" else {"."})
    if options.spectra:
        bands = _picked_columns(options.spectra, titles, columns, name)
    elif bands is None:
        found = find_bands(titles, marks) if any(titles) else _untitled_bands(columns, name)
        bands = [band for band in found if _is_numeric(columns[band])]
    spectra, band_columns = None, None
    if bands:
        spectra = _read_matrix([columns[band] for band in bands], marks, f"{name}, among the bands")
        if (empty := np.isnan(spectra).all(axis=1)).any():
            notes.append(f"{counted(empty.sum(), 'row')} without a spectrum left out.")
            spectra = spectra[~empty]
            columns = [list(compress(column, ~empty)) for column in columns]
        if not len(spectra):
            raise CubelensError(f"{name} has no numbers in its columns of spectra.")
        band_titles = [titles[band] or f"Column {band + 1}" for band in bands]
        band_columns = _describe_bands(band_titles, bands[0], marks, options, is_titled=any(titles))
    own: dict[str, list[Cell]] = {}
    taken = set[str]()
    for index in sorted(set(range(len(titles))) - set(bands)):
        title = titles[index] or f"Column {index + 1}"
        title = unused_name(title, own) if title.casefold() in taken else title
        own[title] = columns[index]
        taken.add(title.casefold())
    table = LabTable(name, tuple(own), (), None)
    # Failing ids, the first column stands in, but not one of measurements, whose cells would stay unread text.
    stand_ins = sorted(own, key=lambda title: bool(decimal_marks(map(as_text, own[title][:50]))))
    likely_ids = [*id_columns(own, notes), *(stand_ins if len(own) > 1 and not bands else ())]
    id_column = table.title_of(options.ids) if options.ids else next(iter(likely_ids), None)
    texts = [
        list(map(as_text, cells))
        if title == id_column or 2 * count_numbers(cells) < count_filled(cells) / 2
        else plain_cells(cells, marks, f"{name}, column {title}")
        for title, cells in own.items()
    ]
    return replace(
        table,
        rows=tuple(tuple(column[row] for column in texts) for row in range(len(columns[0]))),
        id_column=id_column,
        joined_to="spectra" if bands else "objects",
        spectra=None if spectra is None else PackedImage.of(spectra),
        bands=band_columns,
        notes=tuple(notes),
    )


def _describe_bands(titles: list[str], place: int, marks: set[str], options: TableOptions, *, is_titled: bool) -> Bands:
    positions = band_positions(titles, marks) if is_titled else None
    if positions is None:
        if options.unit not in ("auto", "none"):
            raise CubelensError(f"The titles {titles[0]} to {titles[-1]} hold no positions, so they can have no unit.")
        return Bands(tuple(titles), place)
    unit = Title.of(titles[0]).unit if options.unit == "auto" else options.unit
    bands = Bands(tuple(titles), place, tuple(positions.tolist()))
    return bands.in_unit(unit) if unit else replace(bands, unit=likely_unit(titles[0], positions), is_assumed=True)


def _picked_columns(text: str, titles: list[str], columns: list[list[Cell]], name: str) -> list[int]:
    """Return the columns that the user gave as FIRST:LAST, by title or by number.

    A title may itself hold a colon, so every colon is tried as the one between the two ends.
    """
    if text.strip().lower() == "none":
        return []
    by_title = {normalise_text(title): index for index, title in reversed(list(enumerate(titles)))}
    by_number = {str(index + 1): index for index in range(len(titles))}
    ends = [
        (normalise_text(text[: colon.start()]), normalise_text(text[colon.end() :])) for colon in re.finditer(":", text)
    ]
    for known in (by_title, by_number):
        if found := [sorted((known[first], known[last])) for first, last in ends if first in known and last in known]:
            return _numeric_columns(range(found[0][0], found[0][1] + 1), titles, columns)
    raise CubelensError(
        f"{name} has no columns {text!r}. Give the first and the last by their titles, or by their numbers from 1 to "
        f"{len(titles):,}, with a colon between them."
    )


def _numeric_columns(bands: range, titles: list[str], columns: list[list[Cell]]) -> list[int]:
    if wordy := [titles[band] for band in bands if not _is_numeric(columns[band])]:
        raise CubelensError(f"{listed(wordy, 3)} cannot be part of a spectrum: it holds text.")
    return list(bands)


def _is_numeric(cells: list[Cell]) -> bool:
    given = [cell for cell in cells[:20] if isinstance(cell, float) or not is_missing(cell)]
    return 2 * sum(map(is_number, given)) >= len(given)


def _untitled_bands(columns: list[list[Cell]], name: str) -> list[int]:
    """Return the bands of a table without titles. A matrix of numbers is spectra, but one column is lab values."""
    runs = groupby(range(len(columns)), lambda index: _is_numeric(columns[index]))
    bands = max((list(run) for is_numeric, run in runs if is_numeric), key=len, default=[])
    if len(bands) < MIN_UNTITLED_BANDS and len(columns) > 1:
        first_row = listed((as_text(column[0]) for column in columns), 3)
        raise CubelensError(f"{name} begins with {first_row}. Its first row must give the columns their titles.")
    if len(columns) == 1:
        return []
    counts_rows = (np.diff([number(as_text(cell)) for cell in columns[bands[0]]]) == 1).all()
    return bands[1:] if counts_rows else bands


def _read_matrix(columns: list[list[Cell]], marks: set[str], where: str) -> np.ndarray:
    spectra = np.column_stack([column_numbers(cells, marks, where) for cells in columns])
    return np.where(np.isfinite(spectra), spectra, np.nan)


def read_dissimilarities(path: Path) -> tuple[list[str], np.ndarray]:
    """Read the ids and the matrix of a table whose rows and columns are titled by the same ids, in any order."""
    titles, columns = titled_columns(next(iter(read_grids(path).values())), path.name)
    ids, by_id = list(map(as_text, columns[0])), dict(zip(map(normalise_text, titles[1:]), columns[1:], strict=True))
    if sorted(map(normalise_text, ids)) != sorted(by_id):
        raise CubelensError(
            f"{path.name} needs the same ids, once each, along its first row and down its first column."
        )
    marks = decimal_marks(cell for column in columns[1:21] for cell in column) or {"."}
    return ids, _read_matrix([by_id[normalise_text(one)] for one in ids], marks, path.name)
