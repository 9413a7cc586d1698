"""The scene-adapted measure, which learns from neighbouring pixels what to ignore.

Neighbours are nearly always of one material, so what differs between them is noise, texture and shade. The measure
counts most the directions in which the whole scene varies much, and neighbours little. It needs no labels.
"""

from __future__ import annotations

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.feature_measures import L2Measure
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.pca import contrast_axes, leading_space
from cubelens.engine.preparation.sampling import PixelSample
from cubelens.engine.prototypes.mapped_measure import MappedMeasure, to_form

MAX_PAIRS, MIN_PAIRS = 12_000, 20
DIRECTIONS, CANDIDATE_DIRECTIONS = 12, 48
SHRINKAGE = 0.01
DAMPING = 0.25  # the power of its ratio by which a direction is scaled down, or the first would be all that counts
MIXED = 0.1  # of the total variance; a pixel that differs this much from its neighbour counts half
SIGNED = 0.25  # with a greater share of values below zero, spectra have no useful root


class SceneAdapted(L2Measure):
    """The scene-adapted measure as it is chosen. Until `adapt` has shown it a scene, it weighs all roots alike."""

    id = "scene-adapted"
    label = "Scene-adapted"
    summary = "Learns from neighbouring pixels what to ignore. It often finds what gamma misses."

    def features(self, x: np.ndarray) -> np.ndarray:
        return np.sign(x) * np.sqrt(np.abs(x))

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        roots = h.T @ self.features(x) / h.sum(axis=0)[:, None]
        return roots * np.abs(roots)


class AdaptedMeasure(MappedMeasure):
    """The scene-adapted measure as it was learned on a scene."""

    id = "adapted"
    label = SceneAdapted.label

    @property
    def follows_wavelengths(self) -> bool:
        return True


def needs_neighbours(measure: Measure) -> bool:
    return isinstance(measure, SceneAdapted | AdaptedMeasure)


def adapt(measure: Measure, sample: PixelSample, positions: np.ndarray) -> Measure:
    """Return the measure to use on a scene, of which `sample` holds some pixels with bands at `positions`."""
    if not isinstance(measure, SceneAdapted):
        return measure.for_bands(positions)
    if not can_adapt(sample):
        raise CubelensError(
            f"The scene-adapted measure learns from at least {MIN_PAIRS} pairs of neighbouring pixels, and there are "
            f"{len(sample.paired)}. Choose another measure."
        )
    pairs = sample.paired[:: -(-len(sample.paired) // MAX_PAIRS)]
    x, neighbours = sample.values[pairs], sample.neighbours[pairs]
    form = "plain" if np.mean(x < 0) > SIGNED else "root"
    formed = to_form(x, form)
    mean, steps = formed.mean(axis=0), (formed - to_form(neighbours, form)) / np.sqrt(2)
    centred = formed - mean
    squares, space = np.einsum("ij,ij->i", steps, steps), leading_space(centred, CANDIDATE_DIRECTIONS)
    if space is not None:
        centred, steps = centred @ space, steps @ space
    total = centred.T @ centred / len(x)

    def solve(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weighted = steps * np.sqrt(weights := weights / weights.sum())[:, None]
        nuisance = weighted.T @ weighted
        # The shrinkage goes by the noise in all directions, also in those that have been left out.
        ratios, axes = contrast_axes(total, nuisance, SHRINKAGE * (weights @ squares) / (nuisance.trace() or 1))
        return ratios[:DIRECTIONS], axes[:, :DIRECTIONS]

    # The second time, pairs that straddle an edge count little, since an edge is no noise.
    sizes = np.square(steps @ solve(np.ones(len(x)))[1]).sum(axis=1)
    ratios, axes = solve(1 / (1 + sizes / (np.median(sizes) or sizes.mean() or 1)))
    axes = axes if space is None else space @ axes
    return AdaptedMeasure.of(form, mean, axes / np.maximum(ratios, 1) ** DAMPING, positions)


def can_adapt(sample: PixelSample) -> bool:
    return len(sample.paired) >= MIN_PAIRS


def purity(measure: AdaptedMeasure, sample: PixelSample) -> np.ndarray:
    """Return a weight for each pixel, which is low where it differs from its neighbour, as mixed pixels do."""
    points, paired = measure.features(sample.values), sample.paired
    steps = np.square(points[paired] - measure.features(sample.neighbours[paired])).sum(axis=1)
    known = 1 / (1 + steps / (MIXED * points.var(axis=0).sum() or 1))
    weights = np.full(len(points), known.mean() if len(known) else 1)
    weights[paired] = known
    return weights
