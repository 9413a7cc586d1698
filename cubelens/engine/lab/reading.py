"""From a grid of cells to a lab table: finding its titles, its ids and any spectra in it."""

import re
from itertools import compress, groupby, takewhile
from pathlib import Path

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io.grids import Cell, Grid, read_grids
from cubelens.engine.lab.numbers import as_text, decimal_marks, is_missing, is_number, number, plain_cells
from cubelens.engine.lab.table import LabTable, loosely
from cubelens.engine.packed import PackedImage
from cubelens.engine.wording import counted, listed, unused_name

MOST_ROWS = 100_000
FEWEST_BANDS, FEWEST_WITH_UNIT = 8, 5
TITLE_ROWS = 30
BAND = re.compile(
    r"(|[xvwrabλ]|wl|wvl|wave ?length|band|ch(?:annel)?|nm|lambda|abs|refl?(?:ectance)?|nir|spc)[ _.]?"
    r"(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?) ?[(_]?(|nm|[µμu]m)\)?",
    re.IGNORECASE,
)
SUMMARY = re.compile(
    r"((grand )?total|sum|mean|average|median|min|max|sd|std\.? ?(dev)?|stdev|summe|mittelwert)[.:]?", re.IGNORECASE
)
ID = re.compile(r"(?:^|[\W_])(?:id|sample|name|code|no|nr|probe|sample ?id)(?:$|[\W_])|^column 1$", re.IGNORECASE)


class SeveralSheets(CubelensError):
    def __init__(self, path: Path, tables: dict[str, LabTable]) -> None:
        super().__init__(f"{path.name} has a table on several sheets: {listed(tables, 12)}.")
        self.tables = tables


def read_lab_table(path: Path, sheet: str | None = None) -> LabTable:
    grids = read_grids(path)
    if sheet is not None:
        names = list(filter(None, grids))
        if not (grids := {name: grid for name, grid in grids.items() if loosely(name) == loosely(sheet)}):
            others = f" It has: {listed(names, 12)}." if names else ""
            raise CubelensError(f"{path.name} has no sheet {sheet!r}.{others}")
    tables = {
        name: lab_table(grid, f"{path.name} ({name})" if len(grids) > 1 else path.name)
        for name, grid in grids.items()
        if sum(_filled(row) > 1 for row in grid.rows) > 1
    }
    if not tables:
        raise CubelensError(f"{path.name} holds no table: a row of titles, and under it two or more columns.")
    if len(tables) > 1:
        raise SeveralSheets(path, tables)
    return next(iter(tables.values()))


def lab_table(grid: Grid, name: str) -> LabTable:
    titles, columns = titled_columns(grid, name)
    bands, wavelengths = _bands(titles)
    is_sample = [not SUMMARY.fullmatch(as_text(cell)) for cell in columns[0]]
    notes = [f"{counted(is_sample.count(False), 'row')} of totals or averages left out."] if False in is_sample else []
    columns = [list(compress(column, is_sample)) for column in columns]
    sampled = (cell for column in columns for cell in column[: max(20, 20_000 // len(columns))])
    marks = decimal_marks(sampled) or ({".", ","} if grid.separator == ";" else {"."})
    spectra = None
    if bands:
        spectra = _spectra([columns[band] for band in bands], marks, f"{name}, among the bands")
        if (empty := np.isnan(spectra).all(axis=1)).any():
            notes.append(f"{counted(empty.sum(), 'row')} without a spectrum left out.")
            spectra = spectra[~empty]
            columns = [list(compress(column, ~empty)) for column in columns]
        if wavelengths is None:
            notes.append(
                f"The titles {titles[bands[0]]} to {titles[bands[-1]]} are no wavelengths in nm; bands go by number."
            )
    elif all(map(is_number, titles[1:])):
        raise CubelensError(
            f"{name} begins with {listed(titles, 3)}. Its first row must give the columns their titles."
        )
    own = {titles[index]: columns[index] for index in sorted(set(range(len(titles))) - set(bands))}
    id_column = _id_column(own, needed=not bands)
    texts = [
        list(map(as_text, cells))
        if title == id_column or 2 * sum(map(is_number, cells)) < _filled(cells) / 2
        else plain_cells(cells, marks, f"{name}, column {title}")
        for title, cells in own.items()
    ]
    return LabTable(
        name=name,
        titles=tuple(own),
        rows=tuple(tuple(column[row] for column in texts) for row in range(len(columns[0]))),
        id_column=id_column,
        joined_to="spectra" if bands else "objects",
        spectra=None if spectra is None else PackedImage.of(spectra),
        wavelengths=wavelengths,
        notes=tuple(notes),
    )


def titled_columns(grid: Grid, name: str) -> tuple[list[str], list[list[Cell]]]:
    """Without what stands above the titles, empty rows and columns, and titles that are printed again."""
    if len(grid.rows) > MOST_ROWS + TITLE_ROWS and sum(map(bool, map(_filled, grid.rows))) > MOST_ROWS:
        raise CubelensError(f"{name} has more than {MOST_ROWS:,} rows, the limit for a table.")
    first = _title_row(grid.rows)
    head = grid.rows[first]
    rows = [(line, row) for line, row in enumerate(grid.rows[first + 1 :], first + 2) if _filled(row) and row != head]
    rows = [(line, row) for line, row in rows if _filled(row) > 1 or len(row) > 1]  # a lone cell is a remark
    if grid.separator and (long := [line for line, row in rows if _filled(row[len(head) :])]):
        cause = "Do decimal commas stand between commas?" if grid.separator == "," else "Give every column a title."
        raise CubelensError(f"{name}, line {long[0]}, has more cells than there are titles. {cause}")
    titles: list[str] = []
    columns, taken = [], set()
    for index, title in enumerate(head):
        column = [row[index] if index < len(row) else "" for _, row in rows]
        if title != "" or _filled(column):
            text = " ".join(as_text(title).split()) or f"Column {len(titles) + 1}"
            titles.append(unused_name(text, titles) if text.casefold() in taken else text)
            taken.add(titles[-1].casefold())
            columns.append(column)
    if not rows:
        raise CubelensError(f"{name} has titles, but no rows under them.")
    return titles, columns


def _filled(cells: list[Cell]) -> int:
    return len(cells) - cells.count("")


def _title_row(rows: list[list[Cell]]) -> int:
    """The first that is about as full as the table's rows. Remarks above it may have a few cells too."""
    usual = np.quantile([count for row in rows if (count := _filled(row)) > 1] or [0], 0.75, method="lower")
    full = [index for index, row in enumerate(rows) if _filled(row) >= max(2, 0.6 * usual)][:TITLE_ROWS]

    def is_wordy(row: list[Cell]) -> bool:
        return _filled(row) >= usual and not any(is_number(cell) or (cell and is_missing(str(cell))) for cell in row)

    def is_remark(row: list[Cell]) -> bool:
        return str(next(cell for cell in row if cell != "")).endswith(":") or (
            str(row[0]).startswith("#") and _filled(row) < usual
        )

    # Words alone, between an empty row and one with numbers, are titles whatever stands above them.
    parted = (
        i for i in full if 0 < i < len(rows) - 1 and not _filled(rows[i - 1]) and any(map(is_number, rows[i + 1]))
    )
    first = next((index for index in full if not is_remark(rows[index])), 0)
    if not _names_ids(rows[first]):  # a remark may be as wide as a narrow table
        first = next(
            (i for i in takewhile(lambda i: is_wordy(rows[i]) or i == first, full) if _names_ids(rows[i])), first
        )
    later = next((index for index in parted if is_wordy(rows[index])), first)
    return (
        later
        if later - first <= 8 and rows[later] != rows[first] and not _has_numbers_under(rows, first, later)
        else first
    )


def _names_ids(row: list[Cell]) -> bool:
    return any(ID.fullmatch(str(cell)) for cell in row)


def _has_numbers_under(rows: list[list[Cell]], first: int, end: int) -> bool:
    """Whether the rows between look like a table's own: most have a number."""
    between = [row for row in rows[first + 1 : end] if _filled(row)]
    return len(between) > 2 and all(any(map(is_number, row)) for row in between)


def _bands(titles: list[str]) -> tuple[list[int], tuple[float, ...] | None]:
    """The longest row of titles that are numbered alike, and their wavelengths if the numbers are such."""
    matches = [BAND.fullmatch(loosely(title)) for title in titles]
    best: list[int] = []
    for style, group in groupby(
        range(len(titles)), lambda i: (match := matches[i]) and (match[1].lower(), match[3].lower())
    ):
        if style and len(run := list(group)) >= max(len(best) + 1, FEWEST_WITH_UNIT if style[1] else FEWEST_BANDS):
            best, suffix = run, style[1]
    if not best:
        return [], None
    positions = np.array([float(matches[band][2].replace(",", ".")) for band in best])  # type: ignore[index]
    # A reference column with a number for its title may stand right beside the bands.
    steps = np.diff(positions) / (np.median(np.diff(positions)) or 1)
    even = np.flatnonzero((steps > 0) & (steps < 20)) if not suffix else np.arange(len(steps))
    if len(even) < 0.8 * len(steps):
        return [], None
    if not suffix and len(best) < 40 and set(steps) == {1} and 1980 <= positions.min() <= positions.max() <= 2100:
        return [], None  # years
    best, positions = best[even[0] : even[-1] + 2], positions[even[0] : even[-1] + 2]
    in_micrometres = suffix not in ("", "nm") or (not suffix and positions.max() < 30 and (positions % 1).any())
    positions = positions * (1000 if in_micrometres else 1)
    return best, tuple(
        positions.round(6).tolist()
    ) if suffix or 150 <= positions.min() <= positions.max() <= 3000 else None


def _spectra(columns: list[list[Cell]], marks: set[str], where: str) -> np.ndarray:
    def converted(cells: list[Cell]) -> np.ndarray:
        if marks == {"."}:
            try:
                return np.array(cells, float)
            except ValueError:
                pass
        return np.array(list(map(number, plain_cells(cells, marks, where))))

    spectra = np.column_stack(list(map(converted, columns)))
    return np.where(np.isfinite(spectra), spectra, np.nan)


def _id_column(columns: dict[str, list[Cell]], *, needed: bool) -> str | None:
    """By its title, or else the first of text that tells most rows apart."""
    distinct = sorted(columns, key=lambda title: 2 * len(set(columns[title])) <= len(columns[title]))
    titled = [title for title in distinct if ID.search(title)]
    wordy = [title for title, cells in columns.items() if len(set(cells)) > len(cells) / 2 > sum(map(is_number, cells))]
    return next(iter([*titled, *wordy, *(columns if needed else ())]), None)


def read_dissimilarities(path: Path) -> tuple[list[str], np.ndarray]:
    """The ids and the matrix of a table whose rows and columns are titled by the same ids, in any order."""
    titles, columns = titled_columns(next(iter(read_grids(path).values())), path.name)
    ids, by_id = list(map(as_text, columns[0])), dict(zip(map(loosely, titles[1:]), columns[1:], strict=True))
    if sorted(map(loosely, ids)) != sorted(by_id):
        raise CubelensError(
            f"{path.name} needs the same ids, once each, along its first row and down its first column."
        )
    marks = decimal_marks(cell for column in columns[1:21] for cell in column) or {"."}
    return ids, _spectra([by_id[loosely(one)] for one in ids], marks, path.name)
