"""A study of whether an ensemble pays on some data: the cross-validated quality against the number of maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.maps.balancing import redrawn
from cubelens.engine.analyses.maps.fitting import FOLDS, map_sample, train_single, trainer_for
from cubelens.engine.analyses.maps.fusion import fuse, train_ensemble
from cubelens.engine.analyses.maps.lattice import Codebook, Lattice
from cubelens.engine.analyses.maps.quality import TITLES, evaluate_map
from cubelens.engine.analyses.maps.settings import FUSIONS, MAX_COMPARED, MapSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import map_reporting
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import standard_error
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.charts import Chart, Series
from cubelens.engine.report.legend import PALETTE
from cubelens.engine.report.table import Table

MAX_MAPS = 15
STUDY_PIXELS = 10_000
STUDIED = ("wevos", "distance", "voronoi")
NAMES = {"single": "Single map", **FUSIONS}
COLOURS = dict(zip(NAMES, ("#808080", PALETTE[0], PALETTE[1], PALETTE[6], PALETTE[2]), strict=True))


@dataclass(frozen=True, eq=False)
class EnsembleStudy:
    title: str
    in_degrees: bool
    scores: dict[str, np.ndarray]
    """An array of (folds, ensemble sizes from 1, quality measures) for each fusion and for 'single'.

    It holds NaN for the sizes that were not tried.
    """

    @property
    def titles(self) -> list[str]:
        first, *others = TITLES.values()
        return [f"{first} (°)" if self.in_degrees else first, *others]

    def charts(self, *, without: str = "") -> list[Chart]:
        """Return a chart for each quality measure, of its mean over the folds with the standard error."""

        def series(key: str, scores: np.ndarray) -> Series:
            sizes, error = np.arange(1, scores.shape[1] + 1), standard_error(scores)
            return Series(NAMES[key], COLOURS[key], sizes, scores.mean(axis=0), error, dashed=key == "single")

        shown = [(key, self.scores[key]) for key in (*list(self.scores)[1:], "single") if key != without]
        return [
            Chart("Maps", title, [series(key, scores[..., index]) for key, scores in shown], whole_x=True)
            for index, title in enumerate(self.titles)
        ]

    def table(self) -> Table:
        rows: Table = [["Fusion", "Maps", "Fold", *self.titles]]
        for key, scores in self.scores.items():
            for size, fold in np.ndindex(scores.shape[1::-1]):
                rows.append([NAMES[key], size + 1, fold + 1, *scores[fold, size]])
        return rows

    @property
    def outcome(self) -> str:
        """A sentence on what the largest WeVoS changes by more than twice the standard error."""
        single, changes = self.scores["single"][:, -1], []
        for title, before, after in zip(self.titles, single.T, self.scores["wevos"][:, -1].T, strict=True):
            if abs(change := np.mean(after - before)) > 2 * standard_error(after - before):
                verdict = "worse" if change > 0 else "better"
                changes.append(f"{title.lower()} {before.mean():.3g} to {after.mean():.3g} ({verdict})")
        found = ", ".join(changes) or "no clear difference"
        return f"From a single map to a WeVoS of {self.scores['wevos'].shape[1]}: {found}."


def study_ensembles(
    cubes: Sequence[Cube],
    preparation: PreparationSettings,
    measure: Measure,
    settings: MapSettings,
    progress: Progress = SILENT,
    *,
    fusions: Sequence[str] = STUDIED,
) -> EnsembleStudy:
    """Cross-validate each fusion for every ensemble size up to `MAX_MAPS`.

    The settings' own ensemble size and fusion are ignored. An ensemble of one is the single map.
    """
    fusions = [fusions] if isinstance(fusions, str) else fusions
    if unknown := set(fusions) - FUSIONS.keys():
        raise CubelensError(f"There is no fusion {listed(sorted(unknown))}. The fusions are: {listed(FUSIONS)}.")
    fusions = list(dict.fromkeys(["wevos", *fusions]))
    settings = replace(settings, sample_size=min(settings.sample_size, STUDY_PIXELS))
    _, space, sample, chances = map_sample(cubes, preparation, measure, settings, progress.part(0, 0.02))
    folds = np.array_split(np.random.default_rng([settings.seed, 1]).permutation(len(sample.values)), FOLDS)

    def on_fold(fold: int, progress: Progress) -> np.ndarray:
        rng = np.random.default_rng([settings.seed, 2, fold])
        held_out = space.pixels(sample.values[redrawn(folds[fold], chances, rng)])
        trainer = trainer_for(
            space, space.pixels(sample.values[redrawn(np.concatenate(folds[:fold] + folds[fold + 1 :]), chances, rng)])
        )

        def score(codebook: Codebook) -> list[float]:
            quality = evaluate_map(codebook, held_out, space)
            error, *others = (getattr(quality, name) for name in TITLES)
            return [error if quality.degrees is None else quality.degrees, *others]

        single = score(train_single(trainer, rng, progress.part(0, 0.04)))
        scores = np.tile(single, (1 + len(fusions), MAX_MAPS, 1))
        members = train_ensemble(trainer, MAX_MAPS, rng, progress.part(0.04, 0.6))
        for size, _ in progress.part(0.6, 1).each(range(2, MAX_MAPS + 1)):
            for row, fusion in enumerate(fusions, 1):
                if fusion == "voronoi" and size * settings.size > MAX_COMPARED:
                    scores[row, size - 1] = np.nan
                else:
                    scores[row, size - 1] = score(fuse(members[:size], fusion, trainer.lattice, space))
        return scores

    scores = np.stack(map_reporting(on_fold, range(FOLDS), progress.part(0.02, 1)), axis=1)
    title = f"{space.title} {Lattice.of(settings.lattice, settings.shape).title}"
    return EnsembleStudy(title, settings.is_spherical, dict(zip(("single", *fusions), scores, strict=True)))
