"""Plots as plain data, which the window and the exported figures both draw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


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


@dataclass(frozen=True, eq=False)
class Chart:
    x_title: str
    y_title: str
    series: Sequence[Series]
    whole_x: bool = False
    """Whether x counts something."""


def key_of(charts: Sequence[Chart]) -> dict[str, Series]:
    """The first series of each name."""
    key: dict[str, Series] = {}
    for series in (series for chart in charts for series in chart.series if series.name):
        key.setdefault(series.name, series)
    return key
