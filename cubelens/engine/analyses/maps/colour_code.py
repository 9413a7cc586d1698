"""Colours that change smoothly over a lattice, so that similar colours stand for similar spectra."""

import numpy as np

from cubelens.engine.analyses.maps.lattice import Lattice, neighbourhood
from cubelens.engine.report.legend import Entry, Legend

# Left to right runs from blue to warm, and top to bottom from dark to light: both reach colour-blind readers.
CORNERS = np.array([[[24, 32, 150], [205, 20, 60]], [[40, 225, 225], [255, 235, 50]]])
BLUR = 1.0


def colour_code(lattice: Lattice, gaps: np.ndarray, scatters: np.ndarray) -> np.ndarray:
    """Return each unit's place in the unit square of colours, as (units, 2).

    `gaps` holds the distances between units, and `scatters` the mean distance of each unit from its own pixels. Units
    that differ by less than their pixels scatter are drawn together. A large, noisy background takes up many units, and
    would otherwise be painted as confetti.
    """
    alike = neighbourhood(gaps / scatters[:, None], BLUR)
    places = alike @ _in_square(lattice) / alike.sum(axis=1, keepdims=True)
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 0.5)


def unit_legend(code: np.ndarray) -> Legend:
    """Return the legend of a map's units, coloured by their places in the square of colours."""
    x, y = code.T
    colours = np.einsum("ik,jk,ijc->kc", [1 - y, y], [1 - x, x], CORNERS).round().astype(np.uint8)
    return tuple(Entry(unit_name(unit), f"#{colour.tobytes().hex()}") for unit, colour in enumerate(colours))


def unit_name(unit: int) -> str:
    """Return the name of the unit with this index. Names count from 1, as labels do."""
    return f"Unit {unit + 1}"


def _in_square(lattice: Lattice) -> np.ndarray:
    """Return the units' positions in the unit square. A ring goes around its edge, and a row along three sides."""
    if lattice.kind == "graph" or min(lattice.shape) > 1:
        return (lattice.positions - lattice.positions.min(axis=0)) / np.maximum(np.ptp(lattice.positions, axis=0), 1e-9)
    is_ring = lattice.kind == "ring"
    along = np.linspace(0, 4 if is_ring else 3, len(lattice), endpoint=not is_ring)
    return np.column_stack([np.interp(along, range(5), side) for side in ([0, 0, 1, 1, 0], [0, 1, 1, 0, 0])])
