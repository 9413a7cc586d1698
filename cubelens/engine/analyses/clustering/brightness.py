"""Choosing how much brightness counts beside shape, under a measure that ignores brightness."""

from dataclasses import replace

import numpy as np

from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.sampling import PixelSample
from cubelens.engine.prototypes.methods import METHODS, lloyd, spread_out
from cubelens.engine.prototypes.objective import Objective, Prototypes
from cubelens.engine.prototypes.scene_adapted import AdaptedMeasure, purity
from cubelens.engine.report.notes import Note

MIN_SPREAD = 0.1  # of log brightness; less is mere noise in it
MATERIAL_SPREAD = 1.0  # about that of a scene with dark and bright materials
MAX_STRAYS, PIXELS_PER_STRAY = 4, 1000  # in a small table, one odd spectrum may well deserve a cluster
SHADE_TEST_PIXELS, SHADE_TEST_SHAPES = 600, 8
SHADED_SPREAD, SHADED_SHARE = 0.6, 0.75
MAX_SHADE_RATIO = 3  # times darker
AS_SHADE = "Brightness varies alike in all materials, so it was taken for shade and counts little."
IF_SHADE = "If that is shade, ask for fewer clusters or set Brightness to 0."
MAYBE_SHADE = "maybe-shade"  # the code of the note that ends with IF_SHADE


def build_objective(
    sample: PixelSample, measure: Measure, settings: ClusterSettings, preparation: Preparation
) -> tuple[Objective, list[str]]:
    """Build the clustering objective and choose its brightness weight.

    The list that is returned with it holds a note if brightness was taken for shade.
    """
    by_shape = measure.scale_free and preparation.needs_signal
    weight = np.sqrt(sample.level / sample.level.mean()) if by_shape and settings.discount_dark else None
    if isinstance(measure, AdaptedMeasure):
        weight = purity(measure, sample)
    z = np.log(sample.level) if by_shape else np.zeros(len(sample.values))
    objective = Objective.of(measure, sample.values, z, weight=weight)
    centre = objective.centre()
    costs = objective.costs(centre)[:, 0]
    if (
        objective.measure.has("update") and not METHODS[settings.method].on_pixels
    ):  # a medoid is a pixel to the last bit
        objective = objective.roughly(costs[:, None], centre)
    objective = replace(objective, weight=_without_strays(objective.weight, costs))
    if not (by_shape and settings.brightness) or preparation.settings.normalises:
        return objective, []
    # Brightness is given a set share of what shape costs around a single prototype.
    shape_cost = np.average(costs, weights=objective.weight)
    variance = np.average((objective.z - centre.log_levels) ** 2, weights=objective.weight)
    # With the background masked out, shade may be all that is left of brightness, and must not be magnified.
    tested = slice(None, None, 1 + len(objective) // SHADE_TEST_PIXELS)
    is_shade = _varies_like_shade(objective[tested]) and _shapes_differ(sample.calibrated[tested, preparation.kept])
    min_spread = MATERIAL_SPREAD if is_shade else MIN_SPREAD
    # The floor under the cost lets brightness separate spectra that have exactly the same shape.
    beta = settings.brightness * max(shape_cost, 1e-9) / max(variance, min_spread**2)
    return replace(objective, beta=float(beta)), [AS_SHADE] if is_shade else []


def shade_notes(objective: Objective, prototypes: Prototypes) -> list[str]:
    """Return a note on the first two clusters of one shape whose brightness differs no more than shade could cause."""
    if not objective.beta:
        return []
    apart = np.abs(prototypes.log_levels[:, None] - prototypes.log_levels)
    by_shape = objective.measure.pairwise(prototypes.spectra, prototypes.spectra)
    twins = np.argwhere(np.triu((objective.beta * apart**2 > 2 * by_shape) & (apart < np.log(MAX_SHADE_RATIO)), 1)) + 1
    return [Note(f"Clusters {a} and {b} differ mainly in brightness. {IF_SHADE}", MAYBE_SHADE) for a, b in twins[:1]]


def _without_strays(weight: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Lower the weights of the few oddest pixels, so that a defective one costs too little to take a cluster."""
    losses, strays = weight * costs, min(len(costs) // PIXELS_PER_STRAY, MAX_STRAYS)
    limit = np.partition(losses, -1 - strays)[-1 - strays]
    return weight * np.divide(limit, losses, out=np.ones_like(losses), where=(losses > limit) & (limit > 0))


def _varies_like_shade(pixels: Objective) -> bool:
    """Return whether brightness varies as shade does, which is shallow and falls on every material.

    Pixels are sorted into finer shapes than a scene has materials. Under shade, nearly all of these vary in brightness
    as the whole scene does. In contrast, darker materials leave each shape even, or all but one.
    """
    if not MIN_SPREAD < np.ptp(np.quantile(pixels.z, [0.05, 0.95])) < np.log(MAX_SHADE_RATIO):
        return False
    start = spread_out(pixels, min(SHADE_TEST_SHAPES, len(pixels)), np.random.default_rng(0), SILENT)
    shapes = lloyd(pixels, start, SILENT)[1].argmin(axis=1)
    groups = (pixels.z[shapes == shape] for shape in np.unique(shapes))
    return sum(len(z) for z in groups if z.std() > SHADED_SPREAD * pixels.z.std()) > SHADED_SHARE * len(pixels)


def _shapes_differ(calibrated: np.ndarray) -> bool:
    """Return whether the shapes of the spectra differ by more than noise.

    Neighbouring bands do not share noise until they are smoothed, so the test is made on unprepared spectra.
    """
    spectra = calibrated[np.isfinite(calibrated).all(axis=1)].astype(float)
    # What is left beside the common shape, at each pixel's own scale, so that the noise of dark ones counts little.
    common = spectra.sum(axis=0) / (np.linalg.norm(spectra.sum(axis=0)) or 1)
    rest = spectra - np.outer(spectra @ common, common)
    shared, total = np.sum(rest[:, 1:] * rest[:, :-1]), np.sum(rest**2)
    return bool(shared > total / 2 and total > 1e-12 * np.sum(spectra**2))
