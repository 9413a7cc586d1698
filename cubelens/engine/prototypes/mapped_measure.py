"""The measure that a mapping defines: the squared distance between mapped spectra."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.feature_measures import L2Measure
from cubelens.engine.core.parallel import PIECE_VALUES, slices
from cubelens.engine.core.products import product
from cubelens.engine.core.statistics import row_lengths
from cubelens.engine.preparation.bands import band_step, interpolate_weights
from cubelens.engine.preparation.transforms import snv, through_snv

FORMS = ("plain", "root", "snv", "shape")


def to_form(x: np.ndarray, form: str) -> np.ndarray:
    """Return the spectra in one of `FORMS`. A 'shape' is the unit spectrum, followed by the log of its length."""
    if form == "root":
        return np.sqrt(np.maximum(x, 0))
    if form != "shape":
        return snv(x) if form == "snv" else x
    lengths = row_lengths(x)[:, None] + 1e-100
    return np.hstack([x / lengths, np.log(lengths)])


class MappedMeasure(L2Measure):
    """The measure  D(x || w) = |(f(x) - f(w)) L|^2,  where f is `to_form` and L is the `matrix`."""

    id = "mapped"
    label = "Learned mapping"

    form: str
    matrix: tuple[tuple[float, ...], ...]
    centre: tuple[float, ...]
    """The mapped mean spectrum. It is subtracted after mapping, so that little is lost to rounding."""
    positions: tuple[float, ...]

    def __post_init__(self) -> None:
        shape = len(self.positions) + (self.form == "shape"), len(self.centre)
        if self.form not in FORMS or self._matrix.shape != shape or not np.isfinite(self._matrix).all():
            raise CubelensError("A learned mapping needs a row of numbers for each band.")
        object.__setattr__(self, "scale_free", self.form == "snv")

    @classmethod
    def of(cls, form: str, mean: np.ndarray, matrix: np.ndarray, positions: np.ndarray) -> Self:
        return cls.from_stored({"form": form, "matrix": matrix, "centre": mean @ matrix, "positions": positions})

    @classmethod
    def from_stored(cls, values: Mapping[str, Any], _: object = None) -> Self:
        """Rebuild a measure from what `values` returned."""
        centre, positions = (tuple(map(float, values[key])) for key in ("centre", "positions"))
        matrix = tuple(tuple(map(float, row)) for row in values["matrix"])
        return cls(form=values["form"], matrix=matrix, centre=centre, positions=positions)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("form", "matrix", "centre", "positions")}

    @property
    def title(self) -> str:
        return self.label

    @property
    def relevances(self) -> tuple[float, ...]:
        """The sum of the squared weights of each band."""
        return tuple(np.square(self._matrix[: len(self.positions)]).sum(axis=1).tolist())

    def relevances_among(self, w: np.ndarray) -> np.ndarray:
        """Return each band's relevance to telling some spectra apart, which is little along where they are alike."""
        spreads = self.features(w).var(axis=0)
        return np.square(self._matrix[: len(self.positions)]) @ spreads if spreads.any() else np.array(self.relevances)

    @property
    def follows_wavelengths(self) -> bool:
        """Whether the matrix can be interpolated. One that was fitted to lab values has weights that nearly cancel."""
        return self.form in ("root", "shape")

    def for_bands(self, positions: np.ndarray) -> MappedMeasure:
        if len(positions) == len(self.positions) and np.allclose(positions, self.positions, 1e-4):
            return self
        if not self.follows_wavelengths:
            raise CubelensError(
                f"This measure was learned on {len(self.positions)} bands from {min(self.positions):.5g} to "
                f"{max(self.positions):.5g}, but these are {len(positions)} from {positions.min():.5g} to "
                f"{positions.max():.5g}. Use the preparation that it was learned with, or learn it again."
            )
        # A unit spectrum's values fall with the root of the number of bands, and the sum over them grows with it.
        bands, finer = len(self.positions), band_step(np.array(self.positions)) / (band_step(positions) or 1)
        size = (np.sqrt(len(positions) / bands) if self.form == "shape" else 1) / finer
        columns = [
            np.append(size * interpolate_weights(column[:bands], self.positions, positions), column[bands:])
            for column in self._matrix.T
        ]
        return self.from_stored(self.values() | {"matrix": np.transpose(columns), "positions": positions})

    def features(self, x: np.ndarray) -> np.ndarray:
        return self.parts(x)[0].astype(x.dtype, copy=False)

    def parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mapped spectra and their squared lengths, in double precision whatever that of `x`."""
        if x.shape[1] != len(self.positions):
            raise CubelensError(f"This measure was learned on {len(self.positions)} bands, not {x.shape[1]}.")
        pieces = slices(len(x), max(PIECE_VALUES // x.shape[1], 1)) or [slice(0)]
        mapped = np.hstack([self._map(x[piece]) for piece in pieces]).T - self.centre
        return mapped, np.einsum("ij,ij->i", mapped, mapped)

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return for each prototype a spectrum that maps to the weighted mean of the mapped pixels.

        A mean of unit spectra is too short, so it is lengthened within the null space of L.
        """
        means, bands = h.T @ to_form(x, self.form) / h.sum(axis=0)[:, None], x.shape[1]
        if self.form in ("plain", "root"):
            return means if self.form == "plain" else means**2
        from scipy.linalg import orth

        row_space = orth(self._matrix - self._matrix.mean(axis=0) if self.form == "snv" else self._matrix[:bands])
        seen = means[:, :bands] @ row_space @ row_space.T
        unmapped = means[:, :bands] - seen
        lacking = np.maximum((bands if self.form == "snv" else 1) - np.square(seen).sum(axis=1), 0)
        shapes = seen + unmapped * np.sqrt(lacking / np.maximum(np.square(unmapped).sum(axis=1), 1e-18))[:, None]
        return shapes if self.form == "snv" else shapes * np.exp(means[:, bands:])

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        slopes = 2 * (g.sum(axis=0)[:, None] * self.features(w) - g.T @ self.features(x)) @ self._matrix.T
        if self.form == "plain":
            return slopes
        if self.form == "root":
            return np.divide(slopes, 2 * to_form(w, "root"), out=np.zeros_like(slopes), where=w > 0)
        if self.form == "snv":
            return through_snv(w, slopes)
        bands, formed = w.shape[1], to_form(w, self.form)
        along = np.sum(slopes[:, :bands] * formed[:, :bands], axis=1, keepdims=True) - slopes[:, bands:]
        return (slopes[:, :bands] - along * formed[:, :bands]) / np.exp(formed[:, bands:])

    def _map(self, x: np.ndarray) -> np.ndarray:
        """Map spectra to (directions, spectra), in double precision, since the weights nearly cancel."""
        if self.form == "root":  # a root is exact to the last bit in any precision
            return product(self._matrix.T, to_form(x, "root").astype(float, copy=False))
        x = x.astype(float, copy=False)
        if self.form != "shape":
            return product(self._matrix.T, to_form(x, self.form))
        lengths = row_lengths(x) + 1e-100  # scaling the few products is quicker than scaling the many bands
        return product(self._matrix[:-1].T, x) / lengths + np.outer(self._matrix[-1], np.log(lengths))

    @cached_property
    def _matrix(self) -> np.ndarray:
        return np.array(self.matrix, ndmin=2)
