"""This module defines a lab's table. Its cells stay text until a column is asked for as numbers, classes or groups."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import open_table
from cubelens.engine.io.numbers import Cell, is_missing, number, unit
from cubelens.engine.lab.factors import is_factor_title, level_names, on_spellings
from cubelens.engine.lab.settings import TITLE_UNITS
from cubelens.engine.lab.spelling import normalise_text

TRAINING = re.compile(r"(train(ing)?|cal(ibrat(e|ion))?)(.?set)?", re.IGNORECASE)
TESTING = re.compile(r"(test(ing)?|val(id(at(e|ion))?)?|hold.?out|pred(iction)?)(.?set)?", re.IGNORECASE)
SPLIT_TITLE = re.compile(rf"(is.?|in.?)?({TRAINING.pattern}|{TESTING.pattern})(.?flag)?[?:]?|set|split", re.IGNORECASE)
YES, NO = ("1", "1.0", "true", "yes", "y", "x", "t", "wahr"), ("0", "0.0", "false", "no", "n", "", "f", "falsch")


EXCLUDED = "excluded"
"""The title of a column that gives the reason why a row is to be left out."""

Keys = tuple[tuple[str, str], ...]
"""Pairs of columns that must agree: the title of one in a sheet, and that of what is known of the samples."""


@dataclass(frozen=True)
class Bands:
    """These are the columns of a table that hold its spectra."""

    titles: tuple[str, ...]
    place: int
    """The number of other columns that stand before the bands."""
    positions: tuple[float, ...] = ()
    """The number in each band's title, if the titles hold any."""
    unit: str = "none"
    """The unit of the positions, which is one of `TITLE_UNITS`."""
    is_assumed: bool = False
    """Whether the unit was inferred, and stated neither by the titles nor by the user."""

    def in_unit(self, unit: str) -> Bands:
        if unit != "none" and sum(position > 0 for position in self.positions) < 2:
            raise CubelensError(f"The titles {self.titles[0]} to {self.titles[-1]} cannot be in {TITLE_UNITS[unit]}.")
        return replace(self, unit=unit, is_assumed=False)

    @property
    def is_on_axis(self) -> np.ndarray:
        """A mask of the bands that lie on the axis. A Raman shift of 0 or less has no wavelength."""
        return np.ones(len(self.titles), bool) if self.unit == "none" else np.array(self.positions) > 0

    @property
    def axis(self) -> BandAxis:
        if self.unit == "none":
            return BandAxis(len(self.titles))
        positions = np.array(self.positions)[self.is_on_axis]
        if self.unit == "um":
            return BandAxis.at((positions * 1000).round(6), "nm")
        return BandAxis.at(positions, self.unit)

    @property
    def note(self) -> str:
        """A sentence that tells the user how the bands were understood."""
        span = f"Its {len(self.titles):,} bands run from {self.titles[0]} to {self.titles[-1]}"
        if self.unit == "none":
            return f"{span}, in no known unit, and go by number."
        unplaced = f" {counted(count, 'band')} at or below 0 left out." if (count := np.sum(~self.is_on_axis)) else ""
        return f"{span}, {'taken to be ' * self.is_assumed}in {TITLE_UNITS[self.unit]}.{unplaced}"


@dataclass(frozen=True)
class LabTable:
    """A lab table has a row for each sample, which holds lab values and perhaps a spectrum."""

    name: str
    titles: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    id_column: str | None
    joined_to: str = "objects"
    """What the rows describe: 'objects', 'regions', 'scans', or 'spectra' for the table's own spectra."""
    spectra: PackedImage | None = None
    """The spectra, of shape (rows, bands). Their columns are not among the `titles`."""
    bands: Bands | None = None
    notes: tuple[str, ...] = ()
    keys: Keys = ()
    """The columns that the user has chosen to join on. Without them, the likeliest are used."""

    @cached_property
    def numeric(self) -> frozenset[str]:
        """The titles of the columns that hold numbers."""
        return frozenset(filter(self.is_numeric, self.titles))

    @cached_property
    def factors(self) -> tuple[str, ...]:
        """The titles of the columns that name samples or groups, and so hold no measurements."""

        def holds_text(title: str) -> bool:
            return not (title in self.numeric or all(map(is_missing, set(self.column(title)))))

        return tuple(title for title in self.titles if is_factor_title(title) or holds_text(title))

    @property
    def ids(self) -> list[str]:
        return self.column(self.id_column) if self.id_column else [f"Row {row + 1}" for row in range(len(self.rows))]

    @property
    def axis(self) -> BandAxis:
        return self.bands.axis if self.bands else BandAxis(0)

    @property
    def spectra_on_axis(self) -> np.ndarray:
        """The spectra, of shape (rows, bands), with only the bands that lie on the `axis`."""
        if not (self.spectra and self.bands):
            raise CubelensError(f"{self.name} holds no spectra.")
        return self.spectra.array if self.bands.is_on_axis.all() else self.spectra.array[:, self.bands.is_on_axis]

    def read_like(self, axis: BandAxis) -> LabTable:
        """Give titles that state no unit the unit of a model's `axis`, if its bands lie at just those numbers."""
        bands = self.bands
        if not (bands and bands.is_assumed and axis.wavelengths is not None and len(bands.positions) == axis.count):
            return self
        is_same_axis = np.allclose(bands.positions, axis.positions, 1e-3)
        return replace(self, bands=bands.in_unit(axis.unit)) if is_same_axis else self

    @property
    def every_note(self) -> tuple[str, ...]:
        """The table's notes, after the one on its bands and before those on classes in several letter cases."""
        titles = (title for title in self.factors if title != self.id_column)
        merged = (note for title in titles for note in on_spellings(title, self.column(title)))
        return (*([self.bands.note] if self.bands else []), *self.notes, *merged)

    @property
    def every_title(self) -> list[str]:
        """The titles of all columns, with those of the bands in their place."""
        place = self.bands.place if self.bands else 0
        return [*self.titles[:place], *(self.bands.titles if self.bands else ()), *self.titles[place:]]

    def every_column(self) -> list[list[Cell]]:
        """Return the cells of all columns, in the order of `every_title`."""
        own: list[list[Cell]] = [[row[index] for row in self.rows] for index in range(len(self.titles))]
        spectra = self.spectra.array.T.tolist() if self.spectra else []
        place = self.bands.place if self.bands else 0
        return [*own[:place], *([cell if cell == cell else "" for cell in band] for band in spectra), *own[place:]]

    @property
    def others(self) -> list[str]:
        """The titles of all columns but the ids."""
        return [title for title in self.titles if title != self.id_column]

    def title_of(self, typed: str) -> str:
        """Return the title that a user means by `typed`, ignoring letter case, spacing and a final colon."""
        if typed in self.titles:
            return typed
        wanted = normalise_text(typed).rstrip(":")
        found = [title for title in self.titles if normalise_text(title).rstrip(":") == wanted]
        if len(found) != 1:
            raise CubelensError(f"{self.name} has no column {typed!r}. It has: {listed(self.titles, 20)}.")
        return found[0]

    def column(self, title: str) -> list[str]:
        index = self.titles.index(self.title_of(title))
        return [row[index] for row in self.rows]

    def is_numeric(self, title: str) -> bool:
        """Tell whether most of a column's cells that are not missing are numbers."""
        cells = {cell: count for cell, count in Counter(self.column(title)).items() if not is_missing(cell)}
        return 2 * sum(count for cell, count in cells.items() if not math.isnan(number(cell))) > sum(cells.values())

    def numbers(self, title: str) -> np.ndarray:
        """Return a column as numbers. A cell that holds no number gives NaN, never 0."""
        cells = self.column(title)
        if len(units := set(map(unit, set(cells))) - {""}) > 1:
            raise CubelensError(f"{title} mixes the units {listed(sorted(units))}. Give its values in one unit.")
        read = {cell: number(cell) for cell in set(cells)}
        return np.array([read[cell] for cell in cells], float)

    def gaps(self, title: str) -> str:
        """Write a note on the cells that `numbers` takes as missing, or return an empty string if there are none."""
        cells = Counter(cell or "empty" for cell in self.column(title) if np.isnan(number(cell)))
        return f"{title}: {counted(cells.total(), 'cell')} taken as missing ({listed(cells)})." if cells else ""

    def labels(self, title: str) -> list[str]:
        """Return a column as class names, each in its first spelling, with an empty string where one is missing."""
        return level_names(title, self.column(title))

    def tested(self, title: str) -> np.ndarray:
        """Return a mask of the rows that a train/test column sets aside for testing."""
        cells = [cell.casefold() for cell in self.column(title)]
        if set(cells) <= {*YES, *NO} and bool(TESTING.search(title)) != bool(TRAINING.search(title)):
            if "" in cells and len(set(cells) & {*NO}) > 1:
                raise CubelensError(f"{title} must say yes or no in every row, but some of its cells are empty.")
            return np.isin(cells, YES if TESTING.search(title) else NO)
        odd = [cell or "an empty cell" for cell in cells if not (TRAINING.fullmatch(cell) or TESTING.fullmatch(cell))]
        if odd:
            raise CubelensError(f"{title} must say train or test in every row, not {listed(dict.fromkeys(odd), 3)}.")
        return np.array([bool(TESTING.fullmatch(cell)) for cell in cells])

    @cached_property
    def test_column(self) -> str | None:
        """The title of the first column that splits the rows into training and test sets, or None.

        Such a column says both train and test and mostly nothing else, or is titled so and holds yes and no.
        """
        for title in self.others:
            cells = Counter(map(str.casefold, self.column(title)))
            says_which = SPLIT_TITLE.fullmatch(title) and bool(TESTING.search(title)) != bool(TRAINING.search(title))
            if says_which and cells.keys() <= {*YES, *NO} and cells.keys() & YES and cells.keys() & NO:
                return title
            counts = [
                sum(count for cell, count in cells.items() if words.fullmatch(cell)) for words in (TRAINING, TESTING)
            ]
            if all(counts) and 2 * sum(counts) > len(self.rows):
                return title
        return None

    @property
    def exclusions(self) -> list[str]:
        """The reason why each row is excluded, or an empty string."""
        title = exclusion_title(self.titles)
        cells = self.column(title) if title else [""] * len(self.rows)
        reasons = (cell if _is_reason(cell) else "" for cell in cells)
        return ["no reason given" if reason.casefold() in YES else reason for reason in reasons]

    def with_exclusion(self, rows: Iterable[int], reason: str) -> LabTable:
        reason = reason if _is_reason(reason) else f"reason: {reason}"
        table = self if exclusion_title(self.titles) else self.with_column(EXCLUDED)
        return table.with_cells({(row, table.titles.index(table.title_of(EXCLUDED))): reason for row in rows})

    def as_cube(self) -> Cube:
        """Return its spectra as a cube that can be analysed like a scan, with the excluded rows masked."""
        return self._cube

    @cached_property
    def _cube(self) -> Cube:
        cube = replace(open_table(self.spectra_on_axis, self.axis), name=self.name, row_ids=tuple(self.ids))
        is_kept = np.equal(self.exclusions, "")
        return cube if is_kept.all() else cube.with_mask(is_kept[:, None])

    def with_cells(self, cells: Mapping[tuple[int, int], str]) -> LabTable:
        """Replace cells, which are given by row and column. The table grows downwards as needed."""
        height = max(len(self.rows), *(row + 1 for row, _ in cells))
        if self.spectra and height > len(self.rows):
            raise CubelensError(f"This table has spectra for {counted(len(self.rows), 'row')}, and cannot take more.")
        rows = [*map(list, self.rows), *([""] * len(self.titles) for _ in range(height - len(self.rows)))]
        for (row, column), text in cells.items():
            rows[row][column] = text
        return replace(self, rows=tuple(map(tuple, rows)))

    def with_column(self, title: str) -> LabTable:
        """Add an empty column."""
        if normalise_text(title) in map(normalise_text, self.titles):
            raise CubelensError(f"There is already a column {title}.")
        return replace(self, titles=(*self.titles, title), rows=tuple((*row, "") for row in self.rows))


def exclusion_title(titles: Iterable[str]) -> str | None:
    """Return the title of the column `EXCLUDED` as a table spells it, if it has one."""
    return next((title for title in titles if normalise_text(title).rstrip(":") == EXCLUDED), None)


def _is_reason(cell: str) -> bool:
    """Tell whether a cell of the column `EXCLUDED` excludes its row."""
    return cell.casefold() not in NO and not is_missing(cell)
