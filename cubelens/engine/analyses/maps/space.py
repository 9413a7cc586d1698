"""The way in which each kind of map compares pixels with its units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubelens.engine.analyses.maps.settings import RULES, MapSettings
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.statistics import unit_length
from cubelens.engine.prototypes.objective import Objective, Prototypes

PIECE_VALUES = 2**20


def as_prototypes(weights: np.ndarray) -> Prototypes:
    """Return a map's weights as prototypes. Maps have no brightness term, so all log levels are 0."""
    return Prototypes(weights, np.zeros(len(weights)))


def in_degrees(chords: np.ndarray) -> np.ndarray:
    """Convert distances between unit vectors to the angles between them."""
    return np.degrees(2 * np.arcsin(np.minimum(chords / 2, 1)))


@dataclass(frozen=True, eq=False)
class Space:
    measure: Measure
    """The spectral angle for SIM, the Euclidean distance for the published rule, and any measure for a SOM."""
    settings: MapSettings

    @property
    def title(self) -> str:
        rule = RULES[self.settings.rule]
        if self.settings.rule == "som":
            return f"{self.measure.title} {rule}"
        return f"Published {rule}" if self.settings.published else rule

    def pixels(self, x: np.ndarray, weight: np.ndarray | None = None) -> Objective:
        return Objective.of(self.measure, x, np.zeros(len(x)), weight=weight)

    def compare(self, pixels: Objective, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores, of which the lowest wins, and the map's own distances. Both are (pixels, units)."""
        scores, costs = self._scores_and_costs(pixels, weights)
        return scores, self._distances(costs)

    def assign(self, pixels: Objective, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each pixel's winning unit, and its distance from that unit."""
        winners, errors = np.empty(len(pixels), np.intp), np.empty(len(pixels))
        for piece in self.pieces(pixels, weights):
            scores, costs = self._scores_and_costs(pixels[piece], weights)
            winners[piece] = scores.argmin(axis=1)
            errors[piece] = self._distances(costs[np.arange(len(scores)), winners[piece]])
        return winners, errors

    def unit_distances(self, weights: np.ndarray, others: np.ndarray | None = None) -> np.ndarray:
        """Return the distances between the units, or from them to `others`, averaged over both directions."""
        if others is None:
            one_way = self.compare(self.pixels(weights), weights)[1]
            return (one_way + one_way.T) / 2 * ~np.eye(len(weights), dtype=bool)
        return (self.compare(self.pixels(weights), others)[1] + self.compare(self.pixels(others), weights)[1].T) / 2

    def normalise(self, weights: np.ndarray) -> np.ndarray:
        """Return the weights at unit length if the map is spherical, since averaging shortens them."""
        return unit_length(weights) if self.settings.is_spherical else weights

    @staticmethod
    def pieces(pixels: Objective, weights: np.ndarray) -> list[slice]:
        """Return slices of the pixels that are small enough to compare with all units at once."""
        return slices(len(pixels), max(1, PIECE_VALUES // max(len(weights), 512)))

    def _scores_and_costs(self, pixels: Objective, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        costs = pixels.costs(as_prototypes(weights))
        return -pixels.x @ weights.T if self.settings.published else costs, costs

    def _distances(self, costs: np.ndarray) -> np.ndarray:
        """Convert costs to distances. Costs grow as squared distances do, and |u - w|^2 is twice 1 - cos."""
        return np.sqrt(np.maximum(costs, 0) * (2 if self.settings.is_spherical else 1))
