"""The arrangement of a map's units, which are numbered row by row."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

ROW_HEIGHT = np.sqrt(3) / 2


@dataclass(frozen=True, eq=False)
class Lattice:
    kind: str
    """One of 'hex', 'rect', 'ring', 'line' and 'graph'."""
    shape: tuple[int, int]
    positions: np.ndarray
    """The x and y of each unit, as (units, 2). Neighbours are about 1 apart, and y runs downwards."""
    links: np.ndarray | None = None
    """The edges of a graph, as (edges, 2). Other kinds of lattice have none."""

    @classmethod
    def of(cls, kind: str, shape: tuple[int, int]) -> Lattice:
        row, column = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
        if kind == "ring":
            angles = 2 * np.pi * column / shape[1]
            x, y = np.array([np.sin(angles), -np.cos(angles)]) / (2 * np.sin(np.pi / shape[1]))
        else:
            x, y = (column + row % 2 / 2, row * ROW_HEIGHT) if kind == "hex" else (column, row)
        return cls(kind, shape, np.column_stack([x, y]).astype(float))

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def title(self) -> str:
        return f"{self.shape[0]} × {self.shape[1]}" if self.kind in ("hex", "rect") else f"{self.kind} of {len(self)}"

    @cached_property
    def chords(self) -> np.ndarray:
        """The straight distances, as (units, units). Training uses these, though on a ring they are not its steps."""
        x, y = self.positions.T
        return np.hypot(x - x[:, None], y - y[:, None])

    @cached_property
    def distances(self) -> np.ndarray:
        """The distances along the lattice, as (units, units). They are infinite between the pieces of a graph."""
        if self.links is not None:
            return path_lengths(self.links, np.ones(len(self.links)), len(self))
        if self.kind == "ring":
            steps = np.abs(np.arange(len(self)) - np.arange(len(self))[:, None])
            return np.minimum(steps, len(self) - steps).astype(float)
        return self.chords

    @cached_property
    def adjacent(self) -> np.ndarray:
        """A (units, units) mask of neighbours. On a rectangular lattice, diagonal neighbours count."""
        return (self.distances > 0) & (self.distances < 1.5)

    @cached_property
    def edges(self) -> np.ndarray:
        """The pairs of adjacent units, each listed once, as (edges, 2)."""
        return np.argwhere(np.triu(self.adjacent)) if self.links is None else self.links

    @property
    def reach(self) -> float:
        """The width of the neighbourhood when training begins."""
        return max(max(self.shape) / (8 if self.kind == "ring" else 4), 1)

    def standardised(self) -> np.ndarray:
        """Return the positions with mean 0 and deviation 1, the longer side first. A ring becomes the unit circle."""
        centred = self.positions - self.positions.mean(axis=0)
        if self.kind == "ring":
            return centred / np.linalg.norm(centred[0])
        spreads = centred.std(axis=0)
        return (centred / np.where(spreads > 1e-9, spreads, 1))[:, np.argsort(-spreads, kind="stable")]

    def symmetries(self) -> list[np.ndarray]:
        """Return the renumberings that turn or flip the lattice onto itself, the identity first."""
        grid = np.arange(len(self)).reshape(self.shape)
        if self.kind == "ring":
            return [np.roll(way, turn) for way in (grid[0], grid[0, ::-1]) for turn in range(len(self))]
        sides = (grid, grid.T) if self.shape[0] == self.shape[1] else (grid,)
        flips = (side[::down, ::across].ravel() for side in sides for down in (1, -1) for across in (1, -1))
        return [flip for flip in flips if np.allclose(self.chords[np.ix_(flip, flip)], self.chords)]


@dataclass(frozen=True, eq=False)
class Codebook:
    """A lattice with a weight vector for each unit, which places it among the spectra."""

    lattice: Lattice
    weights: np.ndarray
    """The weight vectors, as (units, prepared bands)."""


def neighbourhood(distances: np.ndarray, sigma: float = 1) -> np.ndarray:
    """Return the Gaussian  exp(-d^2 / (2 sigma^2))  of the distances.

    It is cut off where it would give denormal numbers, which slow matrix products a hundredfold.
    """
    exponents = np.square(distances) * (-0.5 / float(sigma) ** 2)
    return np.exp(np.maximum(exponents, -40)) * (exponents > -40)


def path_lengths(edges: np.ndarray, lengths: np.ndarray, nodes: int) -> np.ndarray:
    """Return the length of the shortest path between every two nodes. An edge of length 0 is still an edge."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    return dijkstra(csr_array((lengths, tuple(edges.T.astype(np.int32))), shape=(nodes, nodes)), directed=False)
