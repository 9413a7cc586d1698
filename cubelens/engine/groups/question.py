"""What is to be compared, and which column names the units of replication."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cubelens.engine.groups.columns import read_factor
from cubelens.engine.lab.factors import is_unit_title, title_words

if TYPE_CHECKING:
    from pandas import DataFrame

ALPHA = 0.05
MIN_UNITS = 3
"""The fewest units with which a group is tested."""


@dataclass(frozen=True)
class Question:
    """Does a trait differ between groups? All texts are the titles of columns."""

    trait: str
    by: tuple[str, ...]
    """One or two factors."""
    unit: str | None = None
    """What was treated, such as the plant. None stands for the `default_unit`."""
    time: str | None = None
    block: str | None = None
    ranks: bool = False
    shares: frozenset[str] = frozenset()
    """The traits that are shares of 1, and that sentences and charts give as percentages."""


def default_unit(frame: DataFrame) -> str | None:
    """Return a column such as `plant` that repeats, or else an `id` that repeats. With None, each row is a unit."""
    titles = [title for title in frame.columns if isinstance(title, str)]
    candidates = [*filter(is_unit_title, titles), *(title for title in titles if title_words(title) == "id")]
    factors = (read_factor(frame, title) for title in candidates)
    return next((factor.title for factor in factors if (factor.codes >= 0).sum() > len(factor.levels)), None)


def unit_noun(title: str) -> str:
    """Return the word in which units are counted, such as 'plant' for the column 'Plant ID'."""
    words = title_words(title)
    for suffix in ("id", "no", "nr", "number", "name", "code"):
        if words.endswith(f" {suffix}") or (words.endswith(suffix) and is_unit_title(words.removesuffix(suffix))):
            words = words.removesuffix(suffix).strip()
    has_plain_plural = words.isalpha() and not words.endswith(("s", "x", "f", "ch", "sh", "ty", "ry", "ly"))
    return words if has_plain_plural and words != "id" else "sample"
