"""What every learner takes and gives: a candidate and examples, and a classifier."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubelens.engine.analyses.teaching.families import Family
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.products import product
from cubelens.engine.core.statistics import softmax, unit_sum
from cubelens.engine.core.wording import counted
from cubelens.engine.prototypes.objective import Objective, Prototypes, fuzzy_shares

FARTHEST = 8  # in units of the softness; beyond it a network's answer would be lost in rounding


@dataclass(frozen=True)
class Candidate:
    """One setup to try: a family of measures, the prototypes per class, and whether brightness counts."""

    family: Family
    per_class: int = 0
    """It is 0 for a learner that chooses the number itself."""
    brightness: bool = False

    @property
    def label(self) -> str:
        measure = f"{self.family.label}{' + brightness' if self.brightness else ''}"
        return f"{measure}, {counted(self.per_class, 'prototype')} per class" if self.per_class else measure


@dataclass(frozen=True, eq=False)
class Examples:
    """The training pixels, with their prepared spectra `x`, (pixels, bands), and their log brightness `z`."""

    x: np.ndarray
    z: np.ndarray
    targets: np.ndarray
    """The class shares, as (pixels, classes). Each row sums to 1."""
    positions: np.ndarray
    """The positions of the bands, in nm or by number."""

    def __getitem__(self, pixels: np.ndarray) -> Examples:
        return Examples(self.x[pixels], self.z[pixels], self.targets[pixels], self.positions)

    def in_shade(self) -> Examples:
        """Return the same pixels in half the light."""
        return Examples(self.x / 2, self.z - np.log(2), self.targets, self.positions)

    @property
    def classes(self) -> np.ndarray:
        return self.targets.argmax(axis=1)

    @property
    def weight(self) -> np.ndarray:
        """The weight of each pixel. The weights sum to 1, and each class gets the same however much was painted."""
        weight = 1 / np.bincount(self.classes)[self.classes]
        return weight / weight.sum()


@dataclass(frozen=True, eq=False)
class Classifier:
    measure: Measure
    beta: float
    prototypes: Prototypes
    label_vectors: np.ndarray
    """The class shares of each prototype, as (prototypes, classes)."""
    softness: float = 0.0
    """The cost at which a prototype's say has fallen by a factor of e, or 0 if the nearest prototype alone decides."""
    prior: np.ndarray | None = None
    """For a network, the class shares far from all prototypes. Its `label_vectors` are then weights of either sign."""

    def costs(self, examples: Examples) -> np.ndarray:
        return Objective.of(self.measure, examples.x, examples.z, beta=self.beta).costs(self.prototypes)

    def predict(self, examples: Examples) -> np.ndarray:
        """Return the class shares of the pixels, as (pixels, classes)."""
        return self.shares(self.costs(examples))

    def shares(self, costs: np.ndarray) -> np.ndarray:
        """Turn costs, (pixels, prototypes), into class shares, (pixels, classes).

        A network adds up its prototypes' weights, and soft prototypes vote through a softmax. Of prototypes with fuzzy
        labels, the winner gives its label vector. Crisp ones give fuzzy c-means memberships, from the nearest prototype
        of each class.
        """
        y = self.label_vectors
        if self.prior is not None:
            activations = costs * (-1 / self.softness)
            activations -= np.minimum(activations.max(axis=1, keepdims=True) + FARTHEST, 0)
            sums = product(y.T, np.exp(activations, out=activations))  # (classes, pixels), which is quicker to sum
            sums += self.prior[:, None]
            return unit_sum(np.maximum(sums, 0, out=sums).T)
        if self.softness:
            return softmax(-costs / self.softness) @ y
        if (y.max(axis=1) < 1).any():
            return y[costs.argmin(axis=1)]
        return fuzzy_shares(np.transpose([costs[:, own == 1].min(axis=1, initial=np.inf) for own in y.T]))
