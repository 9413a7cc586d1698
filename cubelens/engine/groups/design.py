"""How a table's rows make up groups, units and times. The design is the same for every trait."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted
from cubelens.engine.groups.columns import (
    Factor,
    column,
    combined,
    count_of,
    exclusion_reasons,
    is_trait_table,
    read_factor,
    time_titles,
    title_in,
    varies_within,
)
from cubelens.engine.groups.question import Question, default_unit, unit_noun
from cubelens.engine.lab.factors import is_time_title, is_unit_title, kind_of_title, title_words

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_GROUPS = 60
MAX_CELLS = 600
OF_WHOLE_UNITS = re.compile(r"genotype|variety|cultivar|accession|group|treatment|dose|block|tray")
"""The titles of factors that one plant has only one level of."""


@dataclass(frozen=True, eq=False)
class Design:
    """A group is a combination of the factors other than time, and a cell is a group at one time.

    All codes belong to the `rows`, and not to the whole table.
    """

    rows: np.ndarray
    """The positions in the table of the rows that are used."""
    factors: tuple[Factor, ...]
    """Those of `Question.by` in their order, and then any other time."""
    time: int | None
    """The index of the factor that is time."""
    block: Factor | None
    units: np.ndarray
    unit_names: tuple[str, ...]
    noun: str
    """The word in which units are counted."""
    row_noun: str
    """The word in which rows are counted."""
    ranks: bool
    shares: frozenset[str]
    left_out: tuple[str, ...]
    """Sentences on the rows that are not used."""
    notes: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(factor.levels) for factor in self.factors)

    @property
    def grouping(self) -> tuple[int, ...]:
        """The indices of the factors other than time."""
        return tuple(index for index in range(len(self.factors)) if index != self.time)

    def label(self, factors: tuple[int, ...], levels: tuple[int, ...]) -> str:
        """Name a combination of levels of some factors, as in 'mutant, drought'."""
        return ", ".join(self.factors[index].label(level) for index, level in zip(factors, levels, strict=True))

    def title(self, factors: tuple[int, ...]) -> str:
        return " × ".join(self.factors[index].title for index in factors)


def read_design(frame: DataFrame, question: Question) -> Design:
    titles, time, block_title, unit_title = _roles(frame, question)
    whole = {title: read_factor(frame, title) for title in (*titles, block_title, unit_title) if title}
    row_noun = "object" if is_trait_table(frame) else "row"
    rows, left_out = _usable_rows(frame, list(whole.values()), row_noun)
    used = {title: factor.of_rows(rows) for title, factor in whole.items()}
    factors, block, unit = tuple(used[title] for title in titles), used.get(block_title), used.get(unit_title)
    notes = [
        f"The {title} {level} has no {row_noun}s to compare."
        for title in titles
        for level in sorted(set(whole[title].levels) - set(used[title].levels))
    ]
    _check_levels(factors, len(question.by), time, notes)
    _check_confounding(factors, block)
    if question.ranks and (factors[1:] or block):
        raise CubelensError("A test of ranks takes one factor, and no time or block. Leave those out, or the ranks.")

    named = unit_title or next(filter(is_unit_title, map(str, frame.columns)), "")
    noun, grouping = unit_noun(named), [factor for index, factor in enumerate(factors) if index != time]
    times = {title: column(frame, title).factorize()[0][rows] for title in time_titles(frame)}
    times |= {} if time is None else {titles[time]: factors[time].codes}
    units = _nested_units(unit, grouping, block, times, noun, notes) if unit else np.arange(len(rows))
    if question.ranks and time is not None and varies_within(factors[time].codes, units):
        raise CubelensError(f"A test of ranks cannot follow the same {noun}s over time. Leave out the ranks.")
    notes += _on_other_columns(frame, rows, set(used), grouping, units, times, noun, row_noun)
    notes += [note for factor in whole.values() for note in factor.merged]

    first_rows = np.unique(units, return_index=True)[1]
    names = tuple(unit.levels[unit.codes[row]] if unit else f"Row {rows[row] + 1}" for row in first_rows)
    ranks, shares = question.ranks, question.shares
    return Design(rows, factors, time, block, units, names, noun, row_noun, ranks, shares, left_out, tuple(notes))


def _roles(frame: DataFrame, question: Question) -> tuple[list[str], int | None, str, str]:
    """Return the factors' titles, the index of time among them, and the titles of the block and the unit, if any."""
    titles = [title_in(frame, typed) for typed in question.by]
    if not 1 <= len(titles) <= 2 or len(set(titles)) < len(titles):
        raise CubelensError("Choose one factor to compare by, or two different ones. A time can be given besides.")
    time, block, unit = (
        title_in(frame, typed) if typed else "" for typed in (question.time, question.block, question.unit)
    )
    titles += [time] if time and time not in titles else []
    times = [title for title in titles if title == time or is_time_title(title)]
    if times[1:]:
        raise CubelensError(f"{times[0]} and {times[1]} are both times. Choose one of them.")
    if block in titles:
        raise CubelensError(f"{block} cannot be both a factor and the block.")
    unit = unit or default_unit(frame) or ""
    if unit in titles:
        raise CubelensError(f"{unit} cannot be both a factor and the unit. Choose another column for one of them.")
    return titles, titles.index(times[0]) if times else None, block, unit


def _usable_rows(frame: DataFrame, needed: list[Factor], row_noun: str) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the rows that are not excluded and have all their levels, and sentences on the others."""
    reasons = exclusion_reasons(frame)
    is_used, sentences = reasons == "", []
    if counts := Counter(reasons[~is_used].tolist()):
        why = "; ".join(f"{reason}: {count}" for reason, count in counts.most_common())
        sentences.append(f"{rows_were(counts.total(), row_noun)} excluded ({why}).")
    for factor in needed:
        if lacking := np.count_nonzero(is_used & (factor.codes < 0)):
            sentences.append(f"{rows_were(lacking, row_noun)} left out for having no {factor.title}.")
            is_used &= factor.codes >= 0
    if not is_used.any():
        raise CubelensError(" ".join([f"The table has no {row_noun}s to compare.", *sentences]))
    return np.flatnonzero(is_used), tuple(sentences)


def rows_were(count: int | np.integer, noun: str) -> str:
    return f"{counted(count, noun)} {'was' if count == 1 else 'were'}"


def _check_levels(factors: tuple[Factor, ...], asked: int, time: int | None, notes: list[str]) -> None:
    for factor in factors[:asked]:
        if len(factor.levels) == 1:
            problem = f"{factor.title} has only one level, {factor.levels[0]}, so there is nothing to compare."
            raise CubelensError(" ".join([problem, *notes, "Choose another factor."]))
    grouping = [factor for index, factor in enumerate(factors) if index != time]
    for some, limit in ((grouping or factors, MAX_GROUPS), (factors, MAX_CELLS)):
        if (count := math.prod(len(factor.levels) for factor in some)) > limit:
            raise CubelensError(
                f"{' × '.join(factor.title for factor in some)} makes {count:,} groups, and at most {limit} can be "
                "compared. Choose a factor with fewer levels, or a part of the table."
            )


def _check_confounding(factors: tuple[Factor, ...], block: Factor | None) -> None:
    varying = [factor for factor in factors if factor.levels[1:]]
    for first, second in combinations(varying, 2):
        for outer, inner in ((first, second), (second, first)):
            if not varies_within(outer.codes, inner.codes):
                raise CubelensError(f"{_coinciding(outer.title, inner.title)} Compare by one of them alone.")
    for factor in varying if block else ():
        if block and not varies_within(factor.codes, block.codes):
            raise CubelensError(f"{_coinciding(factor.title, block.title)} Leave out the block, or make it the unit.")


def _coinciding(outer: str, inner: str) -> str:
    return f"Each {inner} has only one {outer}, so the effects of {outer} and {inner} cannot be told apart."


def _nested_units(
    unit: Factor,
    grouping: list[Factor],
    block: Factor | None,
    times: dict[str, np.ndarray],
    noun: str,
    notes: list[str],
) -> np.ndarray:
    """Number the units. One name in several groups or blocks stands for several units, which adds to the `notes`."""
    units = combined(*(factor.codes for factor in grouping), unit.codes)
    if unit is not block and (shared := [one.title for one in grouping if varies_within(one.codes, unit.codes)]):
        notes.append(
            f"The same {unit.title} occurs in more than one {' and '.join(shared)}, and was taken to be a different "
            f"{noun} in each. If it is the same {noun}, choose {unit.title} as the block for a paired test."
        )
    return units_within(block, units, unit.title, times.values(), noun, notes) if block else units


def units_within(
    block: Factor, units: np.ndarray, title: str, times: Iterable[np.ndarray], noun: str, notes: list[str]
) -> np.ndarray:
    """Number the units anew if one stands in several blocks at once, which adds to the `notes`."""
    if not varies_within(block.codes, units):
        return units
    if not varies_within(block.codes, units, *times):
        raise CubelensError(
            f"One {noun} is in a different {block.title} at different times, so {block.title} cannot be the "
            "block. Choose a block in which each stays, such as its tray."
        )
    notes.append(f"The same {title} in another {block.title} was taken to be a different {noun}.")
    return combined(units, block.codes)


def _on_other_columns(
    frame: DataFrame,
    rows: np.ndarray,
    asked: set[str],
    grouping: list[Factor],
    units: np.ndarray,
    times: dict[str, np.ndarray],
    noun: str,
    row_noun: str,
) -> Iterator[str]:
    """Yield notes on the columns that were not asked for, but bear on the answer."""
    for title in dict.fromkeys(title for title in map(str, frame.columns) if title not in asked):
        words = title_words(title)
        is_place = kind_of_title(title) in ("tray", "scan")
        if not (is_place or title in times or OF_WHOLE_UNITS.fullmatch(words)):
            continue
        codes = column(frame, title).factorize()[0][rows]
        if title in times and varies_within(codes, units, *(times[one] for one in times if one in asked)):
            yield f"Each {noun} was averaged over its values of {title}. Choose {title} as the time to keep them apart."
        if OF_WHOLE_UNITS.fullmatch(words) and varies_within(codes, units, *times.values()):
            yield (
                f"{row_noun.capitalize()}s that differ in {title} were averaged as one {noun}, because they have the "
                f"same name. If they are different {noun}s, give each its own name, or add {title} as a factor or "
                "the block."
            )
        # A scan of a single plant is part of that plant's own error, and confounds nothing.
        if (is_place or title in times) and (codes >= 0).all() and count_of(codes, units) > count_of(codes):
            for factor in grouping:
                if not varies_within(factor.codes, codes):
                    yield _coinciding(factor.title, title)
