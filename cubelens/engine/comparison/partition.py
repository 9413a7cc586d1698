"""Some pixels as one run parts them, and the t-norms that combine memberships."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cubelens.engine.core.parallel import slices
from cubelens.engine.core.statistics import one_hot, one_per_stratum

T_NORMS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda x, y: np.maximum(x + y - 1, 0),
}
PIECE = 2**20


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray
    """From 0."""
    names: tuple[str, ...]
    """Of the clusters; empty for one that has only a number."""
    shares: np.ndarray | None = None
    """(pixels, clusters); rows sum to 1. None if it is crisp."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, pixels: np.ndarray | slice) -> Partition:
        return replace(self, labels=self.labels[pixels], shares=None if self.shares is None else self.shares[pixels])

    @property
    def count(self) -> int:
        return len(self.names)

    @cached_property
    def means(self) -> np.ndarray:
        if self.shares is None:
            counts = [np.bincount(self.labels[piece], minlength=self.count) for piece in slices(len(self), PIECE)]
            return np.sum(counts, axis=0) / len(self)
        return np.einsum("ij->j", self.shares, dtype=float) / len(self)

    def column(self, cluster: int) -> np.ndarray:
        """All 0 for a cluster beyond its own, as padding."""
        if self.shares is None or cluster >= self.count:
            return (self.labels == cluster).astype(float)
        return self.shares[:, cluster]

    def columns(self, piece: slice = slice(None)) -> np.ndarray:
        """(clusters, pixels)"""
        if self.shares is None:
            return one_hot(self.labels[piece], self.count).T.astype(float)
        return np.ascontiguousarray(self.shares[piece].T)


def contingency(first: Partition, second: Partition) -> np.ndarray:
    """Pixels by their two labels."""
    size = first.count * second.count
    codes = (
        first.labels[piece].astype(np.intp) * second.count + second.labels[piece] for piece in slices(len(first), PIECE)
    )
    return np.sum([np.bincount(code, minlength=size) for code in codes], axis=0).reshape(first.count, second.count)


def thinned(count: int, most: int) -> np.ndarray | slice:
    """Up to `most` of that many pixels, one from each equal stretch."""
    return slice(None) if count <= most else one_per_stratum(count, most, np.random.default_rng(0))
