"""The targets that spectra are associated with: values, classes, or a dissimilarity for every pair of samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import column_means
from cubelens.engine.core.wording import listed

MAX_OUTPUTS = 30
MAX_PAIRED = 3000  # samples in a table of all pairs


@dataclass(frozen=True, eq=False)
class Targets:
    kind: Literal["values", "classes", "pairs"]
    title: str
    names: tuple[str, ...]
    """The names of the values or of the classes."""
    data: np.ndarray
    """A row for each sample: its values with NaN for missing ones, a 1 under its class, or its dissimilarities."""

    @classmethod
    def of_values(cls, names: Sequence[str], values: np.ndarray) -> Targets:
        if len(names) > MAX_OUTPUTS:
            raise CubelensError(f"At most {MAX_OUTPUTS} values can be predicted at once, not {len(names)}.")
        return cls("values", listed(names, 3), tuple(names), np.where(np.isfinite(values), values, np.nan))

    @classmethod
    def of_classes(cls, title: str, labels: Sequence[str]) -> Targets:
        """Make targets from the class label of each sample. An empty label counts as missing."""
        names = sorted(set(labels) - {""})
        if len(names) > MAX_OUTPUTS:
            raise CubelensError(f"{title} holds {len(names)} classes ({listed(names, 3)}); the limit is {MAX_OUTPUTS}.")
        return cls("classes", title, tuple(names), np.equal.outer(list(labels), np.array(names, str)).astype(float))

    @classmethod
    def of_pairs(cls, title: str, matrix: np.ndarray) -> Targets:
        """Make targets from a square matrix of dissimilarities, which is checked and made symmetric."""
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise CubelensError(
                f"Dissimilarities need a row and a column for each sample, not the shape {matrix.shape}."
            )
        refuse_too_many_pairs(len(matrix))
        # A table that gives only one triangle is whole.
        matrix = np.where(np.isfinite(matrix), matrix, np.where(np.isfinite(matrix.T), matrix.T, np.nan))
        if np.nanmin(matrix, initial=0) < -1e-9 or (matrix.diagonal() > 1e-6 * np.nanmax(matrix, initial=0)).any():
            raise CubelensError(
                "Dissimilarities are 0 from a sample to itself, and nowhere below 0. Are these similarities?"
            )
        upper = np.triu(matrix, 1)
        matrix = matrix + matrix.T if not upper.any() or not np.tril(matrix, -1).any() else (matrix + matrix.T) / 2
        np.fill_diagonal(matrix, 0)
        return cls("pairs", title, (), matrix)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: np.ndarray) -> Targets:
        return replace(self, data=self.data[np.ix_(rows, rows)] if self.kind == "pairs" else self.data[rows])

    def without_empty_classes(self) -> Targets:
        if self.kind != "classes":
            return self
        present = self.data.any(axis=0)
        return replace(self, names=tuple(np.array(self.names)[present].tolist()), data=self.data[:, present])

    @property
    def known(self) -> np.ndarray:
        """A mask of the samples that have any reference."""
        if self.kind == "pairs":
            return np.isfinite(self.data).sum(axis=1) > 1
        return (self.data > 0 if self.kind == "classes" else np.isfinite(self.data)).sum(axis=1) > 0

    @property
    def classes(self) -> np.ndarray | None:
        """The index of each sample's class, or None if the targets are not classes."""
        return self.data.argmax(axis=1) if self.kind == "classes" else None

    @property
    def dimensions(self) -> int:
        """The number of dimensions that it takes to hold the targets or, for pairs, to draw them."""
        return {"values": len(self.names), "classes": max(len(self.names) - 1, 1), "pairs": 2}[self.kind]

    @property
    def standardised(self) -> np.ndarray:
        """The centred data. Values are also scaled to a standard deviation of 1."""
        centred = self.data - column_means(self.data)
        spreads = np.sqrt(column_means(centred**2)) if self.kind == "values" else np.ones(1)
        return centred / np.where(spreads > 0, spreads, 1)

    def distances(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the reference distance of each pair of samples.

        It is taken over the values that both samples have, and scaled up to all values. It is NaN if they share none.
        """
        if self.kind == "pairs":
            return self.data[first, second]
        points = self.standardised
        squares = np.square(points[first] - points[second])
        with np.errstate(invalid="ignore"):
            return np.sqrt(np.nansum(squares, axis=1) * points.shape[1] / np.isfinite(squares).sum(axis=1))

    def coordinates(self, count: int) -> np.ndarray:
        """Return the classical scaling of the targets: up to `count` columns that best keep their distances."""
        if self.kind != "pairs":
            left, sizes, _ = np.linalg.svd(np.nan_to_num(self.standardised), full_matrices=False)
            return (left * sizes)[:, : min(count, self.dimensions)]
        from sklearn.utils.extmath import randomized_svd

        inner = -0.5 * np.nan_to_num(self.data, nan=float(np.nanmean(self.data))) ** 2
        inner -= inner.mean(axis=0)
        inner -= inner.mean(axis=1, keepdims=True)
        # Dissimilarities that are no distances have negative eigenvalues too, which are passed over.
        left, sizes, right = randomized_svd(inner, min(2 * count + 4, len(inner)), random_state=0)
        positive = np.einsum("ij,ji->j", left, right) >= 0
        return (left * np.sqrt(sizes) * positive)[:, np.argsort(~positive, kind="stable")[:count]]


def refuse_too_many_pairs(samples: int) -> None:
    if samples > MAX_PAIRED:
        raise CubelensError(f"A table of all pairs takes at most {MAX_PAIRED:,} samples, not {samples:,}.")


def self_targets(x: np.ndarray, measure: Measure | None, progress: Progress) -> Targets:
    """Return the dissimilarities between the spectra under a measure or, without one, as 1 - Kendall's tau."""
    refuse_too_many_pairs(len(x))
    if measure is None:
        return Targets("pairs", "1 − Kendall's tau", (), _one_minus_tau(x, progress))
    pieces = progress.each(slices(len(x), max(1, 2**22 // x.size)))
    matrix = np.vstack([measure.pairwise(x[piece], x) for piece, _ in pieces])
    if flat := np.isnan(matrix.diagonal()).sum():
        raise CubelensError(f"{measure.label} is not defined for a flat spectrum, and there are {flat:,} of those.")
    return Targets("pairs", measure.title, (), (matrix + matrix.T) / 2 * ~np.eye(len(x), dtype=bool))


def _one_minus_tau(x: np.ndarray, progress: Progress) -> np.ndarray:
    """Return 1 - tau-b for every two spectra.

    Tau-b is the cosine between the two spectra's signs of difference, over all pairs of bands.
    """
    products = np.zeros((len(x), len(x)))
    for band, _ in progress.each(range(x.shape[1] - 1)):
        signs = np.sign(x[:, band + 1 :] - x[:, band, None]).astype(np.float32)
        products += signs @ signs.T
    lengths = np.sqrt(np.maximum(products.diagonal(), 1))
    return np.maximum(1 - products / lengths / lengths[:, None], 0) * ~np.eye(len(x), dtype=bool)
