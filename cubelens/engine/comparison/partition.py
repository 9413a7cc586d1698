"""The partition of some pixels by one run, and the t-norms that combine memberships."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cubelens.engine.core.parallel import slices
from cubelens.engine.core.statistics import draw_stratified, one_hot

T_NORMS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "min": np.minimum,
    "product": np.multiply,
    "lukasiewicz": lambda x, y: np.maximum(x + y - 1, 0),
}
PIECE = 2**17  # pixels; their codes stay in cache


@dataclass(frozen=True, eq=False)
class Partition:
    labels: np.ndarray
    """The cluster of each pixel, counted from 0."""
    names: tuple[str, ...]
    """The names of the clusters. A cluster that has only a number has an empty name."""
    shares: np.ndarray | None = None
    """The memberships, as (pixels, clusters) with rows that sum to 1, or None if the partition is crisp."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, pixels: np.ndarray | slice) -> Partition:
        return replace(self, labels=self.labels[pixels], shares=None if self.shares is None else self.shares[pixels])

    @property
    def count(self) -> int:
        return len(self.names)

    @cached_property
    def means(self) -> np.ndarray:
        """The mean membership in each cluster."""
        if self.shares is None:
            counts = [np.bincount(self.labels[piece], minlength=self.count) for piece in slices(len(self), PIECE)]
            return np.sum(counts, axis=0) / len(self)
        return np.einsum("ij->j", self.shares, dtype=float) / len(self)

    def column(self, cluster: int) -> np.ndarray:
        """Return each pixel's membership in a cluster. A cluster beyond the partition's own is padding, and all 0."""
        if self.shares is None or cluster >= self.count:
            return (self.labels == cluster).astype(float)
        return self.shares[:, cluster]

    def columns(self, piece: slice = slice(None)) -> np.ndarray:
        """Return the memberships of a slice of the pixels, as (clusters, pixels)."""
        if self.shares is None:
            return one_hot(self.labels[piece], self.count).T.astype(float)
        return np.ascontiguousarray(self.shares[piece].T)


def contingency(first: Partition, second: Partition) -> np.ndarray:
    """Count the pixels by their label in the first partition (rows) and in the second (columns)."""
    size = first.count * second.count
    pieces = slices(len(first), PIECE)
    codes = (
        first.labels[piece].astype(np.min_scalar_type(size)) * second.count + second.labels[piece] for piece in pieces
    )
    return np.sum([np.bincount(code, minlength=size) for code in codes], axis=0).reshape(first.count, second.count)


def thin_pixels(count: int, limit: int) -> np.ndarray | slice:
    """Return an index that picks up to `limit` of `count` pixels, one from each equal stretch."""
    return slice(None) if count <= limit else draw_stratified(count, limit, np.random.default_rng(0))
