"""Putting a question about groups to the trait table: of a trait, of all traits, of the spectra or the pictures."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.groups.columns import time_titles, varies_within
from cubelens.engine.groups.comparison import GroupComparison, compare_groups
from cubelens.engine.groups.question import Question, default_unit, unit_noun
from cubelens.engine.groups.screen import Screen, screen_traits
from cubelens.engine.groups.spectra import SpectraComparison, compare_spectra
from cubelens.engine.groups.unit_spectra import Words
from cubelens.engine.io.naming import natural_order
from cubelens.engine.io.numbers import BARE
from cubelens.engine.lab.factors import OWN_COLUMNS, is_time_title, kind_of_title, ordered_levels
from cubelens.engine.lab.table import EXCLUDED
from cubelens.engine.preparation.bands import left_out_bands
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.traits.columns import Column
from cubelens.engine.traits.from_spectra import band_titles
from cubelens.engine.traits.gallery import Cells, Gallery, Subject, gallery
from cubelens.engine.traits.measuring import Memo, TraitSources, trait_table
from cubelens.engine.traits.table import TraitTable

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_LEVELS = 12  # a lab value with no more may be a dose or a score, and so name groups


def levels_of(column: Column) -> np.ndarray:
    """Return a column's cells as text, with an empty string for each that is missing."""
    if column.is_text:
        return column.values
    return np.array([f"{value:.15g}" if value == value else "" for value in column.values.tolist()], object)


def grouping_columns(table: TraitTable) -> dict[str, list[str]]:
    """List the levels of each column that can name groups, by title. The likeliest treatments come first."""
    candidates = [
        one
        for one in table.columns
        if one.kind in ("factor", "lab", "name") or (one.kind == "prediction" and one.is_text)
    ]
    levels = {
        one.title: set(levels_of(one)) - {""}
        for one in candidates
        if one.is_text or len(np.unique(one.values[~np.isnan(one.values)])) <= MAX_LEVELS
    }

    def rank(title: str) -> tuple[bool, bool, bool]:
        return (
            title in OWN_COLUMNS,
            table.by_title[title].kind != "factor" or bool(kind_of_title(title)),
            len(levels[title]) > MAX_LEVELS,
        )

    return {title: ordered_levels(levels[title]) for title in sorted(levels, key=rank) if len(levels[title]) > 1}


def subject_of(column: Column) -> Subject:
    """Return what shows a trait for each pixel, if anything does."""
    if column.run and column.layer is not None:
        return column.run, column.layer
    return column.index or (column.run if column.run and column.run.model.has_labels else None)


@dataclass(frozen=True, eq=False)
class Inquiry:
    """A question about some or all of the objects in a trait table."""

    sources: TraitSources
    whole: TraitTable
    question: Question
    only: tuple[tuple[str, str], ...] = ()
    """The level that the objects must have in some factors, by title."""

    @cached_property
    def table(self) -> TraitTable:
        """The rows that are asked about."""
        wanted = np.ones(len(self.whole.places), bool)
        for title, level in self.only:
            wanted &= levels_of(self.whole.by_title[title]) == level
        return self.whole.of_rows(np.flatnonzero(wanted).tolist())

    @cached_property
    def frame(self) -> DataFrame:
        return self.table.frame(whole=True)

    @property
    def shares(self) -> frozenset[str]:
        """The titles of the traits that the window shows as percentages."""
        return frozenset(column.title for column in self.whole.columns if column.kind == "fraction")

    @property
    def restriction(self) -> str:
        """The words for the objects that are asked about, such as 'day 6, treatment control', unless that is all."""
        return ", ".join(f"{title} {level}" for title, level in self.only)

    def at_last_time(self) -> Inquiry:
        """Narrow the question to the last time, at which a treatment has had longest to act."""
        if not (time := self.question.time) or not (levels := set(levels_of(self.table.by_title[time])) - {""}):
            return self
        return replace(
            self, question=replace(self.question, time=None), only=(*self.only, (time, ordered_levels(levels)[-1]))
        )

    def comparison(self, progress: Progress = SILENT) -> GroupComparison:
        return compare_groups(self.frame, replace(self.question, shares=self.shares), progress)

    def screen(self, progress: Progress = SILENT) -> Screen:
        asked = (*self.question.by, self.question.block, self.question.time, self.question.unit)
        traits = [column.title for column in self.table.traits if column.title not in asked]
        return screen_traits(self.frame, traits, replace(self.question, shares=self.shares), progress)

    def spectra(self, memo: Memo, progress: Progress = SILENT) -> SpectraComparison:
        """Compare the mean spectra of the objects. Their scans must have the same bands."""
        import pandas as pd

        by, unit, block = self.question.by, self.question.unit or default_unit(self.frame), self.question.block
        rows = [row for row, group in enumerate(self._groups(", ")) if group]
        if unit and by[1:]:
            self._check_not_followed(unit, rows)
        names = {place.scan for place in self.table.places}
        cubes = {scan.name: scan.cube for scan in self.sources.scans if scan.name in names and scan.cube}
        if (first := next(iter(cubes.values()), None)) is None:
            raise CubelensError("The scans are offline, so there are no spectra.")
        if odd := [
            name for name, cube in cubes.items() if not cube.has_bands_of(first) or cube.quantity != first.quantity
        ]:
            raise CubelensError(f"{listed(odd, 3)} and {first.name} differ in their bands or in what they hold.")
        measured = trait_table(
            TraitSources(self.sources.scans), progress.part(0, 0.8), spectra=True, only=names, memo=memo
        )
        bands = [column for column in measured.columns if column.kind == "band"]
        values, numbers = np.transpose([one.values for one in bands]), {one.title: n for n, one in enumerate(bands)}
        # A scan whose header gives the same wavelengths with other decimals has columns of its own.
        columns = {name: [numbers[title] for title in band_titles(cube.axis)] for name, cube in cubes.items()}
        spectra = np.full((len(rows), first.shape[2]), np.nan)
        for spectrum, place in zip(spectra, (self.table.places[row] for row in rows), strict=True):
            if place.scan in columns:
                spectrum[:] = values[measured.row_of[place.scan, place.index], columns[place.scan]]
        units, strata = (
            pd.Series(levels_of(self.table.by_title[title])[rows], name=title) if title else None
            for title in (unit, block)
        )
        times = [self.frame[title].factorize()[0][rows] for title in time_titles(self.frame)]
        return compare_spectra(
            spectra,
            pd.Series(self._as_categories(self._groups(", ")[rows]), name=None if by[1:] else by[0]),
            units,
            strata=strata,
            times=times,
            axis=first.axis,
            quantity=first.quantity.label,
            words=Words(unit_noun(unit or "id"), "object", "block", "blocks"),
            # Bands that are noise would draw the eye, and would only raise the bar for the others.
            unwanted=left_out_bands(first, PreparationSettings()),
            progress=progress.part(0.8, 1),
        )

    def _check_not_followed(self, unit: str, rows: list[int]) -> None:
        """Refuse a time and another factor on the same units, since no one way of permuting tests both."""
        for time, other in (self.question.by, self.question.by[::-1]):
            if not is_time_title(time):
                continue
            known = self.frame.iloc[rows].dropna(subset=unit)
            titles = filter(None, (time, other, unit, self.question.block))
            if varies_within(*(known[title].factorize()[0] for title in titles)):
                raise CubelensError(
                    f"The same {unit_noun(unit)}s were measured more than once, so their spectra cannot be compared "
                    f"by {other} and {time} together. Compare by {other} at one {time}, or by {time} alone."
                )

    def pictures(self, subject: Subject, progress: Progress = SILENT) -> Gallery:
        table, time = self.table, self.question.time
        unit = self.question.unit or default_unit(self.frame) or "id"
        times = levels_of(table.by_title[time]) if time else np.full(len(table.places), " ")
        groups, units = self._groups("\n"), levels_of(table.by_title[unit])
        rows, columns = self._in_order(groups), ordered_levels(set(times) - {""})
        cells: Cells = defaultdict(list)
        # In this order a leaf has the same spot in its group on every day.
        for row in sorted(range(len(groups)), key=lambda row: (natural_order(units[row]), table.places[row].index)):
            if groups[row] and times[row]:
                cells[rows.index(groups[row]), columns.index(times[row])].append(table.places[row])
        return gallery(
            self.sources.scans, cells, rows, [f"{time} {level}" if time else "" for level in columns], subject, progress
        )

    def _groups(self, separator: str) -> np.ndarray:
        """Name each object's group. The name is empty for an object that is excluded, or that lacks a level."""
        columns = [self.table.by_title[title] for title in self.question.by]
        names = (
            [f"{one.title} {level}" if level and BARE.fullmatch(level) else level for level in levels_of(one)]
            for one in columns
        )
        rows = enumerate(zip(*names, strict=True))
        return np.array(
            [separator.join(own) if all(own) and not self.table.text(EXCLUDED, row) else "" for row, own in rows],
            object,
        )

    def _in_order(self, groups: np.ndarray) -> list[str]:
        """Order the groups by their first factor and then their second, as the other charts do."""
        ranks = []
        for title in self.question.by:
            levels = levels_of(self.table.by_title[title])
            order = {level: rank for rank, level in enumerate(ordered_levels(levels))}
            ranks.append([order[level] for level in levels])
        keys = {group: key for group, *key in zip(groups, *ranks, strict=True) if group}
        return sorted(keys, key=keys.__getitem__)

    def _as_categories(self, groups: np.ndarray) -> object:
        import pandas as pd

        return pd.Categorical(groups, self._in_order(self._groups(", ")), ordered=True)
