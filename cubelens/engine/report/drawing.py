"""A lattice as plain shapes, which the window and the exported figures both draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from cubelens.engine.report.legend import Entry, Legend

Zones = Sequence[tuple[str, Sequence[int]]]
"""Named parts of a lattice, each with its units."""


@dataclass(frozen=True, eq=False)
class Scale:
    values: np.ndarray
    """Each unit's value, or NaN where it has none."""
    levels: tuple[float, float]
    colours: np.ndarray
    """The colour map, as (256, 3) bytes."""


@dataclass(frozen=True, eq=False)
class Colouring:
    title: str
    fills: np.ndarray
    """The units' colours, as (units, 4) bytes. A unit with nothing to show is transparent."""
    scale: Scale | None = None
    key: Legend = ()
    about: Sequence[str] = ()
    """Each unit's value in words."""
    curves: np.ndarray | None = None
    """A curve to draw in each unit, as (units, points, 2) between -1 and 1."""


@dataclass(frozen=True, eq=False)
class Drawing:
    """The shapes of a lattice, in coordinates whose y runs downwards."""

    colouring: Colouring
    centres: np.ndarray
    cells: np.ndarray
    """Each unit's outline, as (units, corners, 2)."""
    room: np.ndarray
    """Half the width and height of what fits in a cell."""
    edges: np.ndarray = field(default_factory=lambda: np.empty((0, 2), int))
    cloud: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    axis_titles: tuple[str, ...] = ()
    captions: Sequence[tuple[np.ndarray, str]] = ()
    marks: Sequence[tuple[Entry, np.ndarray]] = ()
    """The marked regions, each with its number of pixels in every unit."""

    def with_zones(self, zones: Zones) -> Drawing:
        """Put each zone's name on the middle one of its units. Names that the drawing has already take their place."""
        places = {name: self.centres[list(units)] for name, units in zones}
        middles = [(own[np.square(own - own.mean(axis=0)).sum(axis=1).argmin()], name) for name, own in places.items()]
        return replace(self, captions=self.captions or middles)

    @property
    def key(self) -> Legend:
        return *(entry for entry, _ in self.marks), *self.colouring.key

    @property
    def marked(self) -> list[tuple[Entry, np.ndarray]]:
        """Each marked region with the radii of its dots, whose areas go by its pixels, down to a visible minimum."""
        largest = self.room.min() * (2 if self.axis_titles else 1.2)
        return [
            (entry, largest * np.sqrt(np.maximum(hits / max(hits.max(), 1), 0.04)) * (hits > 0))
            for entry, hits in self.marks
        ]

    @cached_property
    def bounds(self) -> np.ndarray:
        """The lowest and the highest corner. A few stray pixels do not widen it."""
        bulk = np.quantile(self.cloud, [0.005, 0.995], axis=0) if len(self.cloud) else self.cloud
        points = np.vstack([self.cells.reshape(-1, 2), bulk])
        return np.array([points.min(axis=0), points.max(axis=0)])

    @property
    def curves(self) -> np.ndarray:
        curves = self.colouring.curves
        return np.empty((0, 0, 2)) if curves is None or self.axis_titles else self.centres[:, None] + curves * self.room
