"""A measure with a learned weight for each band inside its sums."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.feature_measures import ProductMeasure
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.preparation.bands import interpolate_weights


class LearnedMeasure(ProductMeasure):
    """The gamma divergence or the Euclidean distance, with a relevance for each band.

    Weighting the sums of either is the same as scaling the bands of both spectra, which is how it is computed.
    """

    id = "learned"

    base: ProductMeasure
    relevances: tuple[float, ...]
    positions: tuple[float, ...]
    """The positions of the bands, in nm or by number."""

    def __post_init__(self) -> None:
        sound = len(self.relevances) == len(self.positions) > 0 and all(0 < value < np.inf for value in self.relevances)
        if self.base.id not in ("gamma", "euclidean") or not sound:
            raise CubelensError("A learned measure is gamma or Euclidean, with a relevance above 0 for each band.")
        for trait in ("accepts", "scale_free", "symmetric"):
            object.__setattr__(self, trait, getattr(self.base, trait))
        object.__setattr__(self, "label", f"Learned {self.base.label.lower() if self.gamma else self.base.label}")

    @classmethod
    def from_stored(cls, values: Mapping[str, Any], make_plugin: MakePlugin) -> LearnedMeasure:
        """Rebuild a measure from what `values` returned."""
        base = make_plugin(Measure, values["base"], values["parameters"])
        relevances, positions = (tuple(map(float, values[key])) for key in ("relevances", "positions"))
        return cls(base=base, relevances=relevances, positions=positions)  # type: ignore[arg-type]

    def values(self) -> dict[str, Any]:
        base = {"base": self.base.id, "parameters": self.base.values()}
        return base | {"relevances": self.relevances, "positions": self.positions}

    @property
    def gamma(self) -> float | None:
        return self.base.values().get("gamma")

    @property
    def title(self) -> str:
        return f"{self.label} {self.gamma:.2g}" if self.gamma else self.label

    def for_bands(self, positions: np.ndarray) -> LearnedMeasure:
        if np.array_equal(self.positions, positions):
            return self
        relevances = interpolate_weights(np.array(self.relevances), self.positions, positions)
        return replace(self, relevances=tuple(relevances.tolist()), positions=tuple(positions.tolist()))

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        templates, offsets = self.base.templates(self._scale_bands(w))
        return self._scale_bands(templates), offsets

    def link(self, products: np.ndarray) -> np.ndarray:
        return self.base.link(products)

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        return self.base.pixel_term(self._scale_bands(x))

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self.base.update(self._scale_bands(x), h, self._scale_bands(w)) / self._scale

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self._scale_bands(self.base.gradient(self._scale_bands(x), g, self._scale_bands(w)))

    @cached_property
    def _scale(self) -> np.ndarray:
        return np.array(self.relevances) ** (1 / (1 + (self.gamma or 1)))

    def _scale_bands(self, x: np.ndarray) -> np.ndarray:
        if x.shape[1] != len(self._scale):
            raise CubelensError(f"This measure was learned on {len(self._scale)} bands, not {x.shape[1]}.")
        return x * self._scale
