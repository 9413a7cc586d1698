"""Colours that change smoothly over a lattice, so that similar colours stand for similar spectra."""

import numpy as np

from cubelens.engine.analyses.maps.lattice import Lattice, neighbourhood
from cubelens.engine.report.legend import Entry, Legend

# Left to right runs from blue to warm, and top to bottom from dark to light: both reach colour-blind readers.
CORNERS = np.array([[[24, 32, 150], [205, 20, 60]], [[40, 225, 225], [255, 235, 50]]])
BLUR = 1.0


def colour_code(lattice: Lattice, gaps: np.ndarray, scatters: np.ndarray) -> np.ndarray:
    """Each unit's place in the square of colours, from the distances between units and to their own pixels.

    Units that differ by less than their pixels scatter are drawn together. A large, noisy background takes up many
    units, and would otherwise be painted as confetti.
    """
    alike = neighbourhood(gaps / scatters[:, None], BLUR)
    places = alike @ _in_square(lattice) / alike.sum(axis=1, keepdims=True)
    return (places - places.min(axis=0)) / np.maximum(np.ptp(places, axis=0), 0.5)


def unit_legend(code: np.ndarray) -> Legend:
    x, y = code.T
    colours = np.einsum("ik,jk,ijc->kc", [1 - y, y], [1 - x, x], CORNERS).round().astype(np.uint8)
    return tuple(Entry(unit_name(unit), f"#{colour.tobytes().hex()}") for unit, colour in enumerate(colours))


def unit_name(unit: int) -> str:
    """By its label."""
    return f"Unit {unit + 1}"


def _in_square(lattice: Lattice) -> np.ndarray:
    """A ring goes around the square's edge, and a single row along three sides of it."""
    if lattice.kind == "graph" or min(lattice.shape) > 1:
        return (lattice.positions - lattice.positions.min(axis=0)) / np.maximum(np.ptp(lattice.positions, axis=0), 1e-9)
    is_ring = lattice.kind == "ring"
    along = np.linspace(0, 4 if is_ring else 3, len(lattice), endpoint=not is_ring)
    return np.column_stack([np.interp(along, range(5), side) for side in ([0, 0, 1, 1, 0], [0, 1, 1, 0, 0])])
