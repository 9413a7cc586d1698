"""The objective that clustering minimises: the weighted sum over the pixels of  D(x || w) + beta (z - c)^2.

Here x is a pixel's prepared spectrum and z its log brightness, while w and c are those of its prototype.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.feature_measures import PIECE_PIXELS, FeatureMeasure
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import map_threads, slices
from cubelens.engine.core.products import weighted_sums
from cubelens.engine.core.statistics import unit_sum

PIECE_VALUES = 2**20
MAX_ROUNDING = 0.003  # of the costs around one prototype; those of a cluster are some tens of times less


@dataclass(frozen=True, eq=False)
class Prototypes:
    spectra: np.ndarray
    """The spectra w, as (clusters, prepared bands), on the measure's own scale."""
    log_levels: np.ndarray
    """The log brightness c of each prototype."""

    def __len__(self) -> int:
        return len(self.spectra)

    def __getitem__(self, which: np.ndarray | slice | list[int]) -> Prototypes:
        return Prototypes(self.spectra[which], self.log_levels[which])

    def __add__(self, other: Prototypes) -> Prototypes:
        return Prototypes(np.vstack([self.spectra, other.spectra]), np.append(self.log_levels, other.log_levels))


@dataclass(frozen=True, eq=False)
class Objective:
    """A set of weighted pixels under a measure, with the parts of D that need computing only once."""

    measure: Measure
    beta: float
    x: np.ndarray
    z: np.ndarray
    weight: np.ndarray
    _parts: tuple[np.ndarray, np.ndarray] | None

    @classmethod
    def of(
        cls, measure: Measure, x: np.ndarray, z: np.ndarray, *, beta: float = 0.0, weight: np.ndarray | None = None
    ) -> Objective:
        measure = measure.fitted_as()
        parts = measure.parts(x) if isinstance(measure, FeatureMeasure) else None
        return cls(measure, beta, x, z, np.ones(len(x)) if weight is None else weight, parts)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def features(self) -> np.ndarray:
        """The pixels as the measure compares them, such as unit spectra for an angle."""
        return self.x if self._parts is None else self._parts[0]

    def __getitem__(self, pixels: np.ndarray | slice) -> Objective:
        x, parts = self.x[pixels], self._parts
        if parts is not None:
            parts = x if parts[0] is self.x else parts[0][pixels], parts[1][pixels]
        return replace(self, x=x, z=self.z[pixels], weight=self.weight[pixels], _parts=parts)

    def roughly(self, costs: np.ndarray, prototypes: Prototypes) -> Objective:
        """Return the objective in single precision, if that hardly changes its `costs` for some prototypes.

        That is several times quicker to fit. Nearly equal spectra need double precision, and keep it.
        """
        if not isinstance(self.measure, FeatureMeasure) or self._parts is None:
            return self
        with np.errstate(all="ignore"):
            x, pixel_term = self.x.astype(np.float32), self._parts[1].astype(np.float32)
            features = x if self._parts[0] is self.x else self._parts[0].astype(np.float32)
            some = slice(None, None, 1 + len(x) // 200)
            error = np.abs(self.measure.from_parts(features[some], pixel_term[some], prototypes.spectra) - costs[some])
        is_fine = error.max() <= MAX_ROUNDING * np.quantile(costs[some], 0.25) and np.isfinite(pixel_term).all()
        return replace(self, x=x, _parts=(features, pixel_term)) if is_fine else self

    def at(self, pixels: np.ndarray | list[int]) -> Prototypes:
        """Return prototypes that are copies of the given pixels."""
        return Prototypes(self.x[pixels].astype(float), self.z[pixels])

    def costs(self, prototypes: Prototypes) -> np.ndarray:
        """Return  D(x || w) + beta (z - c)^2  as (pixels, prototypes), without the pixels' weights."""
        costs = np.empty((len(prototypes), len(self)), self.x.dtype).T

        def fill(piece: slice) -> None:
            if isinstance(self.measure, FeatureMeasure) and self._parts is not None:
                features, pixel_term = self._parts
                costs[piece] = self.measure.from_parts(features[piece], pixel_term[piece], prototypes.spectra)
            else:
                costs[piece] = self.measure.pairwise(self.x[piece], prototypes.spectra)
            if self.beta:
                costs[piece] += brightness_costs(self.beta, self.z[piece].astype(costs.dtype), prototypes.log_levels).T

        # A plain formula makes temporaries of (pixels, prototypes, bands).
        size = PIECE_PIXELS if self._parts else max(1, PIECE_VALUES // prototypes.spectra.size)
        map_threads(fill, slices(len(self), size))
        if not np.isfinite(costs.sum()):
            raise CubelensError(f"{self.measure.label} gave values that are not finite for these spectra.")
        return costs

    def improve(self, prototypes: Prototypes, h: np.ndarray) -> Prototypes:
        """Return better prototypes for the shares `h`, (pixels, prototypes). One with no share stays where it is."""
        rows = np.multiply(h.T, self.weight, order="C")
        totals = rows.sum(axis=1)
        live = totals > 0
        rows = rows if live.all() else rows[live]
        rows /= totals[live, None]
        h = rows.astype(self.x.dtype, copy=False).T
        spectra, log_levels = prototypes.spectra.copy(), prototypes.log_levels.copy()
        if isinstance(self.measure, FeatureMeasure) and self._parts is not None:
            spectra[live] = self.measure.update_from(self._parts[0], self.x, h, spectra[live])
        else:
            spectra[live] = self.measure.update(self.x, h, spectra[live])
        log_levels[live] = rows @ self.z
        return Prototypes(spectra, log_levels)

    def centre(self) -> Prototypes:
        """Return the single prototype that serves all the pixels best."""
        start = (
            weighted_sums(np.full((1, len(self)), 1 / len(self)), self.x)
            if self.measure.has("update")
            else self.at([0]).spectra
        )
        centre = Prototypes(start, self.z[:1])
        return self.improve(centre, np.ones((len(self), 1)))


def brightness_costs(beta: float, z: np.ndarray, log_levels: np.ndarray) -> np.ndarray:
    """Return  beta (z - c)^2  as (prototypes, pixels), in the precision of `z`."""
    costs = z - log_levels[:, None].astype(z.dtype)
    costs *= costs
    costs *= beta
    return costs


def fuzzy_shares(costs: np.ndarray) -> np.ndarray:
    """Return the fuzzy c-means memberships for m = 2, which are in inverse proportion to the costs in each row."""
    costs = costs + np.finfo(costs.dtype).tiny
    return unit_sum(costs.min(axis=1, keepdims=True) / costs)
