"""Plots as plain data, which the window and the exported figures both draw."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    """For the key; an unnamed series is not in it."""
    colour: str
    x: np.ndarray
    y: np.ndarray
    spread: np.ndarray | None = None
    """Shaded on either side of a line."""
    dashed: bool = False
    samples: np.ndarray | None = None
    """Makes it points, each of the sample with that number, or of none for -1."""
    values: np.ndarray | None = None
    """Colours its points on a scale, which takes its name."""


@dataclass(frozen=True, eq=False)
class Matrix:
    values: np.ndarray
    """Square, with rows running upwards."""
    ends: tuple[float, float]
    label: str


@dataclass(frozen=True, eq=False)
class Chart:
    x_title: str
    y_title: str
    series: Sequence[Series]
    whole_x: bool = False
    """Whether x counts something."""
    title: str = ""
    x_names: Sequence[str] = ()
    """For x = 0, 1..."""
    matrix: Matrix | None = None
    y_range: tuple[float, float] | None = None
    """The y axis shows this range, which holds all the data. Without it, the data fill the height."""


def with_numbers_tied(text: str) -> str:
    """Replace the spaces at which a line must not break, as in 'r = 0.639' and 'RMSE 0.12'."""
    return re.sub(r"(?<=[=×±]) | (?=[=×±])|(?<![,.;:]) (?=[-−]?\d)", NO_BREAK_SPACE, text)


def key_of(charts: Sequence[Chart]) -> dict[str, Series]:
    """The first series of each name."""
    key: dict[str, Series] = {}
    for series in (series for chart in charts for series in chart.series if series.name and series.values is None):
        key.setdefault(series.name, series)
    return key
