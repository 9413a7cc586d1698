"""Training a map on pixels that are drawn from scans."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cubelens.engine.analyses.maps.balancing import even_chances, redrawn
from cubelens.engine.analyses.maps.colour_code import colour_code, unit_legend
from cubelens.engine.analyses.maps.drawing import MapSnapshot
from cubelens.engine.analyses.maps.fusion import fuse, train_ensemble
from cubelens.engine.analyses.maps.lattice import Codebook, Lattice
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.analyses.maps.plane import Plane
from cubelens.engine.analyses.maps.quality import evaluate_map
from cubelens.engine.analyses.maps.rules import Trainer
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.maps.space import Space, as_prototypes
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import map_threads, serial_blas
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.model import provenance
from cubelens.engine.preparation.novelty import NoveltyDetector
from cubelens.engine.preparation.preparation import Preparation, plan_preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import PixelSample, draw_sample
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.prototypes.methods import medoid_note, spread_out
from cubelens.engine.prototypes.objective import Objective
from cubelens.engine.prototypes.scene_adapted import SceneAdapted, adapt, can_adapt, needs_neighbours

FOLDS = 5  # one is held out
CLOUD_PIXELS = 2000
ZONES = 8
MIN_HELD_OUT_PER_UNIT = 10  # with fewer held-out pixels, units would count as dead by chance


def fit_map(
    cubes: Sequence[Cube],
    preparation_settings: PreparationSettings,
    measure: Measure,
    settings: MapSettings,
    progress: Progress = SILENT,
) -> MapModel:
    """Train a map on a pixel sample of the scans, and measure its quality on a part that is held out."""
    preparation, space, sample, chances = map_sample(
        cubes, preparation_settings, measure, settings, progress.part(0, 0.1)
    )
    rng = np.random.default_rng([settings.seed, 1])
    held_out, training = np.split(rng.permutation(len(sample.values)), [len(sample.values) // FOLDS])
    held_out, training = redrawn(held_out, chances, rng), redrawn(training, chances, rng)
    with serial_blas():
        pixels = space.pixels(sample.values)
        trainer = trainer_for(space, pixels[training])
        cloud = trainer.plane.project(sample.values[training[:CLOUD_PIXELS]])
        trainer = replace(trainer, watch=lambda codebook: MapSnapshot(codebook, space, trainer.plane, cloud))
        codebook, unfused_error = _train(trainer, rng, progress.part(0.1, 0.9, "Training the map"))
        quality = evaluate_map(codebook, pixels[held_out], space)
        winners, errors = space.assign(pixels, codebook.weights)
        hits = np.bincount(winners, minlength=len(codebook.lattice))
        # One typical pixel joins each unit's own, so that a unit with few or none has a sound scatter too.
        scatters = (np.bincount(winners, errors, len(hits)) + max(errors.mean(), 1e-50)) / (hits + 1)
        code = colour_code(codebook.lattice, space.unit_distances(codebook.weights), scatters)
        zones = _zones(codebook, hits, space, rng)
    notes = preparation_notes(cubes[0], preparation)
    if len(held_out) < MIN_HELD_OUT_PER_UNIT * len(hits):
        quality = replace(quality, dead_share=float(np.mean(hits == 0)))
        notes.append("There are few pixels for so many units, so dead ones were counted on the training pixels too.")
    drawn = "" if chances is None else ", drawn evenly over the spectra like those that it learned from"
    notes.append(f"On {counted(len(held_out), 'held-out pixel')}{drawn}: {quality}")
    if errors[training].mean() > 1.1 * unfused_error:
        loss = f"{errors[training].mean() / unfused_error - 1:.0%}"
        notes.append(f"The quantisation error is {loss} worse than that of the single maps. Fuse more maps, or none.")
    if settings.published and quality.dead_share > 0.5:
        notes.append("The map has collapsed, as the published rule does on data that is not centred on zero.")
    if not measure.has("update"):
        notes.append(medoid_note(measure))
    members = np.split(np.argsort(winners, kind="stable"), np.cumsum(hits)[:-1])
    summaries = map_threads(sample.mean_and_spread, members, progress.part(0.9, 1))
    means, spreads = map(np.array, zip(*summaries, strict=True))
    return MapModel(
        **provenance(cubes, preparation),
        legend=unit_legend(code),
        means=means,
        spreads=spreads,
        sample_sizes=hits,
        notes=tuple(notes),
        settings=settings,
        is_even=chances is not None,
        is_adapted=isinstance(measure, SceneAdapted),
        measure=space.measure,
        prototypes=as_prototypes(codebook.weights),
        beta=0.0,
        novelty=NoveltyDetector.of([sample.coarse[zones[winners] == zone] for zone in range(zones.max() + 1)]),
        lattice=codebook.lattice,
        plane=trainer.plane,
        cloud=cloud,
        zones=zones,
        code=code,
        scatters=scatters,
        held_out=quality,
        masked=any(cube.mask.steps for cube in cubes),
    )


def map_sample(
    cubes: Sequence[Cube],
    preparation_settings: PreparationSettings,
    measure: Measure,
    settings: MapSettings,
    progress: Progress,
) -> tuple[Preparation, Space, PixelSample, np.ndarray | None]:
    """Plan the preparation of the scans, and return it with the map's space, a pixel sample and the pixels' chances.

    There are no chances if all pixels have the same, as in a table, which has no neighbours to tell noise by.
    """
    preparation = plan_preparation(cubes, preparation_settings, measure)
    scans = [PreparedCube(cube, preparation) for cube in cubes]
    neighbours, sampling = settings.even or needs_neighbours(measure), progress.part(0, 1, "Sampling")
    sample = draw_sample(scans, settings.sample_size, settings.seed, sampling, neighbours=neighbours)
    if len(sample.values) < FOLDS:
        raise CubelensError(f"A map needs at least {FOLDS} usable spectra, and there are {len(sample.values)}.")
    with serial_blas():
        measure = adapt(measure, sample, preparation.positions)
        chances = even_chances(sample, measure, preparation.positions) if settings.even and can_adapt(sample) else None
    return preparation, Space(measure, settings), sample, chances


def trainer_for(space: Space, pixels: Objective) -> Trainer:
    """Return a trainer for some pixels, which must be in random order."""
    lattice = Lattice.of(space.settings.lattice, space.settings.shape)
    return Trainer(space, lattice, pixels, Plane.of(pixels.x[:CLOUD_PIXELS], space.measure))


def train_single(trainer: Trainer, rng: np.random.Generator, progress: Progress) -> Codebook:
    return Codebook(trainer.lattice, trainer.train(np.arange(len(trainer.pixels)), rng, progress))


def _train(trainer: Trainer, rng: np.random.Generator, progress: Progress) -> tuple[Codebook, float]:
    """Train one map or a fused ensemble. Return it with the members' mean error, which is infinite for one map."""
    settings = trainer.space.settings
    if settings.ensemble == 1:
        return train_single(trainer, rng, progress), np.inf
    members = train_ensemble(trainer, settings.ensemble, rng, progress)
    fused = fuse(members, settings.fusion, trainer.lattice, trainer.space)
    return fused, float(np.mean([one.errors for one in members]))


def _zones(codebook: Codebook, hits: np.ndarray, space: Space, rng: np.random.Generator) -> np.ndarray:
    """Return each unit's zone, counted from 0. Every zone has pixels."""
    units = space.pixels(codebook.weights, weight=hits.astype(float))
    costs = units.costs(spread_out(units, min(ZONES, int(np.count_nonzero(hits))), rng, SILENT))
    return costs[:, np.unique(costs[hits > 0].argmin(axis=1))].argmin(axis=1)
