"""Reading the columns of any DataFrame as factors, traits and reasons for exclusion."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import listed
from cubelens.engine.io.numbers import BARE, is_missing
from cubelens.engine.lab.factors import as_levels, is_time_title, on_spellings, ordered_levels
from cubelens.engine.lab.spelling import NO_LABEL, normalise_text
from cubelens.engine.lab.table import NO, YES, exclusion_title

if TYPE_CHECKING:
    from pandas import DataFrame, Series

INVALID_VALUES = "invalid_values"
"""The title of the column that a trait table's mean spectrum follows."""


@dataclass(frozen=True, eq=False)
class Factor:
    title: str
    levels: tuple[str, ...]
    codes: np.ndarray
    """The index of each row's level, or -1 where it has none."""
    merged: Sequence[str] = ()
    """A note, if spellings that differ only in letter case were taken as one level."""

    def of_rows(self, rows: np.ndarray) -> Factor:
        """Return the factor of some rows, which all have a level, without the levels that they lack."""
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return replace(self, levels=tuple(self.levels[index] for index in present), codes=codes)

    def label(self, index: int) -> str:
        """Name a level so that it can stand alone in a sentence, as 'drought', 'day 7' or 'genotype A' can."""
        level = self.levels[index]
        is_bare = len(level) == 1 or BARE.fullmatch(level)
        return f"{self.title} {level}" if is_bare else level


def title_in(frame: DataFrame, typed: str) -> str:
    """Return the title that a user means by `typed`, ignoring letter case and spacing."""
    titles = list(map(str, frame.columns))
    found = [title for title in titles if title == str(typed)]
    found = found or [title for title in titles if normalise_text(title) == normalise_text(str(typed))]
    if not found:
        raise CubelensError(f"The table has no column {typed!r}. It has: {listed(titles, 30)}.")
    if found[1:]:
        raise CubelensError(f"The table has several columns named {typed!r}. Give each its own title.")
    return found[0]


def column(frame: DataFrame, title: str) -> Series:
    return frame.iloc[:, list(map(str, frame.columns)).index(title)]


def read_factor(frame: DataFrame, title: str) -> Factor:
    return as_factor(title, column(frame, title))


def as_factor(title: str, values: Series) -> Factor:
    """Take any values as categories. A categorical column keeps its own order."""
    is_categorical = values.dtype == "category"
    codes, distinct = (values.cat.codes.to_numpy(), values.cat.categories) if is_categorical else values.factorize()
    texts = list(map(_as_text, distinct))
    names = as_levels(title, texts)
    levels = list(dict.fromkeys(filter(None, names))) if is_categorical else ordered_levels(filter(None, names))
    places = {level: index for index, level in enumerate(levels)}
    codes = np.array([*(places.get(name, -1) for name in names), -1])[codes]
    return Factor(title, tuple(levels), codes, on_spellings(title, texts))


def _as_text(value: object) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.7g}" if isinstance(value, np.float32) else f"{float(value):.15g}"
    return " ".join(str(value).split())


def read_trait(frame: DataFrame, title: str) -> np.ndarray:
    """Return a column as numbers, with NaN for whatever is not a finite number."""
    import pandas as pd

    cells = column(frame, title)
    if cells.dtype.kind not in "biuf":
        texts = cells.dropna().map(str)
        given = texts[np.array([not is_missing(text.strip()) for text in texts], bool)]
        words = given[pd.to_numeric(given, errors="coerce").isna()]
        if 2 * len(words) >= max(len(given), 1):
            raise CubelensError(
                f"{title} holds text ({listed(words.unique(), 3)}), so it cannot be the trait. "
                "Choose a column of numbers."
            )
        cells = pd.to_numeric(cells.astype(object).map(str), errors="coerce")
    values = cells.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def exclusion_reasons(frame: DataFrame) -> np.ndarray:
    """Return why each row is excluded, which is an empty text for the rows that are not."""
    if (title := exclusion_title(map(str, frame.columns))) is None:
        return np.full(len(frame), "")
    codes, distinct = column(frame, title).factorize()
    flags = dict.fromkeys([*NO, "-", "–", *map(str.casefold, NO_LABEL)], "") | dict.fromkeys(YES, "no reason given")
    return np.array([*(flags.get(text.casefold(), text) for text in map(_as_text, distinct)), ""])[codes]


def is_trait_table(frame: DataFrame) -> bool:
    """Tell whether a table is one of Cubelens's own, whose rows are objects."""
    return {"id", "scan"} <= set(map(str, frame.columns))


def time_titles(frame: DataFrame) -> list[str]:
    return [title for title in map(str, frame.columns) if is_time_title(title)]


def combined(*codes: np.ndarray) -> np.ndarray:
    """Number the combinations of codes that occur, from 0 and in their order."""
    numbers = np.zeros(len(codes[0]), int)
    for own in codes:
        numbers = np.unique(numbers * (own.max(initial=0) + 2) + own + 1, return_inverse=True)[1]
    return numbers


def count_of(*codes: np.ndarray) -> int:
    """Count the combinations of codes that occur."""
    return int(combined(*codes).max(initial=-1)) + 1


def varies_within(codes: np.ndarray, *others: np.ndarray) -> bool:
    """Tell whether rows that agree in all `others` ever differ in `codes`."""
    return count_of(codes, *others) > count_of(*others)
