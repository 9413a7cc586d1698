"""Fitting a clustering to pixels that are drawn from scans."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cubelens.engine.analyses.clustering import library_start
from cubelens.engine.analyses.clustering.brightness import build_objective, shade_notes
from cubelens.engine.analyses.clustering.denoising import remove_band_noise
from cubelens.engine.analyses.clustering.model import ClusterModel
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.clustering.small_materials import find_small_materials
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import map_threads, serial_blas
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import row_means
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import Library
from cubelens.engine.model.colours import with_suited_colours
from cubelens.engine.model.context import Context
from cubelens.engine.model.model import provenance
from cubelens.engine.preparation.floor import apply_floor
from cubelens.engine.preparation.novelty import NoveltyDetector
from cubelens.engine.preparation.preparation import Preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import PixelSample, draw_sample
from cubelens.engine.prototypes.methods import METHODS, medoid_note, rearrange, spread_out
from cubelens.engine.prototypes.objective import Objective, Prototypes
from cubelens.engine.prototypes.scene_adapted import SceneAdapted, adapt, needs_neighbours
from cubelens.engine.report.legend import default_legend

SEARCH_PIXELS = 3000  # the method searches among this many; the result is then refined on the whole sample
SEARCH_PIXELS_PER_CLUSTER = 100


def fit_clusters(
    cubes: Sequence[Cube],
    preparation: Preparation,
    measure: Measure,
    settings: ClusterSettings,
    progress: Progress,
    library: Library = (),
) -> ClusterModel:
    sample = cluster_sample(cubes, preparation, measure, settings, progress.part(0, 0.3, "Sampling"))
    fitting = progress.part(0.3, 1, "Finding clusters")
    return fit_sample(cubes, sample, preparation, measure, settings, fitting, library)[0]


def wants_neighbours(measure: Measure, settings: ClusterSettings) -> bool:
    return needs_neighbours(measure) or settings.context > 0


def cluster_sample(
    cubes: Sequence[Cube], preparation: Preparation, measure: Measure, settings: ClusterSettings, progress: Progress
) -> PixelSample:
    scans, neighbours = [PreparedCube(cube, preparation) for cube in cubes], wants_neighbours(measure, settings)
    return draw_sample(scans, settings.sample_size, settings.seed, progress, neighbours=neighbours)


def fit_sample(
    cubes: Sequence[Cube],
    sample: PixelSample,
    preparation: Preparation,
    measure: Measure,
    settings: ClusterSettings,
    progress: Progress,
    library: Library = (),
) -> tuple[ClusterModel, np.ndarray, np.ndarray]:
    """Cluster a pixel sample. Return the model, the pixels' costs to its prototypes, and the pixels' weights."""
    settings = replace(settings, clusters=max(settings.clusters, len(library)))
    if len(sample.values) < settings.clusters:
        usable = counted(len(sample.values), "usable pixel")
        raise CubelensError(f"{settings.clusters} clusters cannot be made of {usable}. Ask for fewer.")
    rng, is_adapted = np.random.default_rng([settings.seed, 1]), isinstance(measure, SceneAdapted)
    with serial_blas():
        measure, context = adapt(measure, sample, preparation.positions), Context.of(sample, settings.context)
        objective, as_shade = build_objective(sample, measure, settings, preparation)
        if library:
            to_known = library_start.library_costs(objective, library, cubes[0], preparation)
            start = library_start.initial_prototypes(objective, to_known)
            start = spread_out(objective, settings.clusters, rng, progress.part(0, 0.3), start)
            prototypes, costs = METHODS[settings.method].finish(objective, start, progress.part(0.3, 1))
        else:
            prototypes, costs = _fit(objective, preparation, settings, rng, progress)
    winners = costs.argmin(axis=1)

    # Clusters are numbered from dark to bright, so that colours repeat from run to run.
    members = {index: np.flatnonzero(winners == index) for index in np.unique(winners)}
    order = sorted(members, key=lambda index: sample.level[members[index]].mean())

    summaries = map_threads(lambda index: sample.mean_and_spread(members[index]), order)
    means, spreads = map(np.array, zip(*summaries, strict=True))
    notes = preparation_notes(cubes[0], preparation)
    if len(order) < settings.clusters:
        notes.append(f"The spectra are too alike for {settings.clusters} clusters; {len(order)} were found.")
    if not measure.has("update") and not METHODS[settings.method].on_pixels:
        notes.append(medoid_note(measure))
    notes += as_shade + shade_notes(objective, prototypes[order])
    sizes = np.bincount(winners)[order]
    legend = with_suited_colours(default_legend(len(order)), means, sizes, preparation)
    if library:
        legend, library_notes = library_start.name_clusters(legend, costs[:, order], to_known, library)
        notes += library_notes
    model = ClusterModel(
        **provenance(cubes, preparation),
        legend=legend,
        library=library,
        means=means,
        spreads=spreads,
        sample_sizes=sizes,
        notes=tuple(notes),
        settings=settings,
        measure=measure,
        prototypes=prototypes[order],
        beta=objective.beta,
        novelty=NoveltyDetector.of([sample.coarse[members[index]] for index in order]),
        edge_axes=context.axes if context else None,
        is_adapted=is_adapted,
        masked=any(cube.mask.steps for cube in cubes),
    )
    return model, costs[:, order], objective.weight


def _fit(
    objective: Objective,
    preparation: Preparation,
    settings: ClusterSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Prototypes, np.ndarray]:
    """Return the prototypes, and their costs for each pixel. Small materials get prototypes of their own."""
    method = METHODS[settings.method]
    max_small = settings.clusters // 3 if settings.small_materials else 0
    small = find_small_materials(objective, max_small, rng, progress.part(0, 0.2))
    count = settings.clusters - len(small)
    ordinary = np.ones(len(objective), bool)
    for pixels in small:
        ordinary[pixels] = False

    rest = replace(objective, weight=objective.weight * ordinary)
    search = _coreset(rest, max(SEARCH_PIXELS, SEARCH_PIXELS_PER_CLUSTER * count), rng)
    if settings.ignore_noise and objective.measure.scale_free and objective.measure.has("update"):
        cleaned = remove_band_noise(search.x)
        if preparation.positive:
            apply_floor(cleaned, row_means(search.x))
        search = Objective.of(search.measure, cleaned, search.z, beta=search.beta, weight=search.weight)
    prototypes = method.search(search, count, rng, progress.part(0.2, 0.55))
    prototypes = rearrange(search, prototypes, rng, progress.part(0.55, 0.7))
    prototypes, costs = method.finish(rest, prototypes, progress.part(0.7, 1))

    for pixels in small:
        reserved, _ = method.finish(objective[pixels], objective[pixels].centre(), progress.part(1, 1))
        prototypes, costs = prototypes + reserved, np.hstack([costs, objective.costs(reserved)])
    return prototypes, costs


def _coreset(objective: Objective, size: int, rng: np.random.Generator) -> Objective:
    """Return about `size` pixels, weighted so that any prototypes cost nearly what they cost on all the pixels.

    Pixels far from the centre are taken more often and weigh less. In an even draw, the few of them that are taken by
    chance decide where the prototypes go.
    """
    losses = objective.weight * objective.costs(objective.centre())[:, 0]
    shares = objective.weight / objective.weight.sum() + losses / (losses.sum() or 1)
    chances = np.minimum(size * shares / shares.sum(), 1) if len(objective) > size else (objective.weight > 0) * 1.0
    taken = rng.permutation(np.flatnonzero(rng.random(len(objective)) < chances))
    return replace(objective[taken], weight=objective.weight[taken] / chances[taken])
