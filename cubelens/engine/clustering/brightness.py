"""How far brightness counts beside shape, under a measure that ignores it."""

from dataclasses import replace

import numpy as np

from cubelens.engine.clustering.objective import Objective, Prototypes
from cubelens.engine.clustering.settings import ClusterSettings
from cubelens.engine.measure import Measure
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.sampling import Sample

LEAST_SPREAD = 0.1  # of log brightness; less is mere noise in it
MATERIAL_SPREAD = 1.0  # about that of a scene with dark and bright materials
JUDGED_PIXELS = 500
DEEPEST_SHADE = 3  # times darker
IF_SHADE = "If that is shade, ask for fewer clusters or set Brightness to 0."


def weighed(sample: Sample, measure: Measure, settings: ClusterSettings, preparation: Preparation) -> Objective:
    if not (measure.scale_free and preparation.needs_signal):
        return Objective.of(measure, sample.values, np.zeros(len(sample.values)))
    weight = np.sqrt(sample.level / sample.level.mean()) if settings.discount_dark else None
    objective = Objective.of(measure, sample.values, np.log(sample.level), weight=weight)
    if not settings.brightness or preparation.settings.normalises:
        return objective
    # Brightness is given a set share of what shape costs around a single prototype.
    centre = objective.centre()
    shape_cost = np.average(objective.costs(centre)[:, 0], weights=objective.weight)
    variance = np.average((objective.z - centre.log_levels) ** 2, weights=objective.weight)
    # With the background masked out, shade may be all that is left of brightness, and must not be magnified.
    may_be_shade = np.ptp(np.quantile(objective.z, [0.05, 0.95])) < np.log(DEEPEST_SHADE)
    least = MATERIAL_SPREAD if may_be_shade and _shapes_differ(sample) else LEAST_SPREAD
    # The floor under the cost parts spectra of exactly one shape.
    return replace(objective, beta=float(settings.brightness * max(shape_cost, 1e-9) / max(variance, least**2)))


def shade_notes(objective: Objective, prototypes: Prototypes) -> list[str]:
    """Names two clusters of one shape, whose brightness differs by no more than shade could cause."""
    if not objective.beta:
        return []
    apart = np.abs(prototypes.log_levels[:, None] - prototypes.log_levels)
    by_shape = objective.measure.pairwise(prototypes.spectra, prototypes.spectra)
    twins = np.argwhere(np.triu((objective.beta * apart**2 > 2 * by_shape) & (apart < np.log(DEEPEST_SHADE)), 1)) + 1
    return [f"Clusters {first} and {second} differ mainly in brightness. {IF_SHADE}" for first, second in twins[:1]]


def _shapes_differ(sample: Sample) -> bool:
    """Whether most of what varies in them is more than noise, which neighbouring bands do not share."""
    some = sample.values[:: 1 + len(sample.values) // JUDGED_PIXELS]
    # What is left beside the common shape, at each pixel's own scale, so that the noise of dark ones counts little.
    common = some.sum(axis=0) / (np.linalg.norm(some.sum(axis=0)) or 1)
    rest = some - np.outer(some @ common, common)
    shared, total = np.sum(rest[:, 1:] * rest[:, :-1]), np.sum(rest**2)
    return bool(shared > total / 2 and total > 1e-12 * np.sum(some**2))
