"""Pictures of a map as plain shapes, which the window and the exported figures both draw."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.maps.groups import groups_of
from cubelens.engine.analyses.maps.lattice import Codebook, Lattice
from cubelens.engine.analyses.maps.plane import Plane
from cubelens.engine.analyses.maps.space import Space
from cubelens.engine.report.drawing import Colouring, Drawing
from cubelens.engine.report.legend import Legend, colour_table


@dataclass(frozen=True, eq=False)
class MapSnapshot:
    """All that is needed to draw a map, even while it is being trained."""

    codebook: Codebook
    space: Space
    plane: Plane
    cloud: np.ndarray
    """The coordinates of some training pixels in the plane."""


def by_legend(legend: Legend) -> Colouring:
    """Colour the units as the image is painted."""
    return Colouring("Colour code", colour_table(legend)[1 : len(legend) + 1])


def drawing_of(snapshot: MapSnapshot, colouring: Colouring, legend: Legend = (), *, in_data: bool = False) -> Drawing:
    """Draw the map on its lattice or among the pixels, with each group's name from `legend` on its middle unit."""
    drawing = _in_data(snapshot, colouring) if in_data else _on_lattice(snapshot.codebook.lattice, colouring)
    return drawing.with_zones([(entry.name, units) for entry, units in groups_of(legend).items()])


def _on_lattice(lattice: Lattice, colouring: Colouring) -> Drawing:
    centres = lattice.positions
    if lattice.kind == "ring":
        cells, room = _sectors(lattice)
        centres = cells.mean(axis=1)
    else:
        tall = max(0.5, len(lattice) / 16) if lattice.kind == "line" else 0.5
        box = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (0.5, tall), np.array([0.42, 0.84 * tall])
        shapes = {"hex": (_polygon(6, 3**-0.5), np.array([0.42, 0.3])), "graph": (_polygon(16, 0.44), np.full(2, 0.28))}
        outline, room = shapes.get(lattice.kind, box)
        cells = centres[:, None] + outline
    drawing = Drawing(colouring, centres, cells, room)
    return drawing if lattice.links is None else replace(drawing, edges=lattice.links)


def _in_data(snapshot: MapSnapshot, colouring: Colouring) -> Drawing:
    """Draw the lattice among the pixels, seen along their first two principal components."""
    lattice, cloud = snapshot.codebook.lattice, snapshot.cloud * (1, -1)
    centres = snapshot.plane.project(snapshot.codebook.weights) * (1, -1)
    edges = lattice.edges if lattice.kind != "rect" else lattice.edges[lattice.chords[tuple(lattice.edges.T)] < 1.1]
    radius = np.ptp(np.vstack([centres, np.quantile(cloud, [0.005, 0.995], axis=0)]), axis=0).max() / 90
    titles = tuple(f"PC{axis} ({share:.0%})" for axis, share in enumerate(snapshot.plane.shares, 1))
    cells = centres[:, None] + _polygon(12, radius * min(1, (100 / len(lattice)) ** 0.3))
    return Drawing(colouring, centres, cells, np.full(2, radius), edges, cloud, titles)


def _polygon(corners: int, radius: float) -> np.ndarray:
    angles = 2 * np.pi * np.arange(corners) / corners
    return radius * np.column_stack([np.sin(angles), -np.cos(angles)])


def _sectors(ring: Lattice) -> tuple[np.ndarray, np.ndarray]:
    """Return the outline of each unit's sector of a ring, and the room inside a sector."""
    radius = float(np.linalg.norm(ring.positions[0]))
    half = min(max(0.5, radius / 6), radius / 2)
    angles = 2 * np.pi * (np.arange(len(ring))[:, None] + np.linspace(-0.5, 0.5, 9)) / len(ring)
    arcs = np.dstack([np.sin(angles), -np.cos(angles)])
    return np.hstack([arcs * (radius + half), arcs[:, ::-1] * (radius - half)]), np.full(2, 0.66 * min(half, 0.5))
