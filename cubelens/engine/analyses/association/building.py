"""Making a model of a finished fit, with the views of its samples and what it needs in order to paint pixels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.domain import as_means
from cubelens.engine.analyses.association.learning import MAPPING, PLS, SCORED_PAIRS, Predictor
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.pairs import correlation, draw_pairs, pair_distances
from cubelens.engine.analyses.association.samples import Samples
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.targets import Targets
from cubelens.engine.analyses.association.validation import Validation
from cubelens.engine.analyses.association.values import InnerErrors, Regressions, ValueFit, for_pixels, predict_values
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import means_and_spreads, unit_length
from cubelens.engine.model.model import provenance
from cubelens.engine.preparation.novelty import NoveltyDetector
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import PixelSample, draw_sample
from cubelens.engine.report.legend import PALETTE, Entry, colour

NOVELTY_PIXELS = 4000
MISTAKE = "For {name}, {sample} is far from what the others suggest, so the fit left it out. Check it."
PREDICTED = Entry("Predicted", PALETTE[0])


@dataclass(frozen=True, eq=False)
class Fit:
    """What was fitted on one training set."""

    predictors: dict[str, Predictor]
    """The mapping and, for classes and pairs, PLS. The mapping is left out where nothing needs it."""
    values: list[ValueFit]
    averaging: int
    """The index, in `Samples.averagings`, of the way of averaging pixels that was chosen."""
    x: np.ndarray
    """The spectra of all samples under that averaging. Their gaps are filled from the training set alone."""

    @property
    def regressions(self) -> Regressions:
        return tuple(one.regressions[one.chosen] for one in self.values)

    def predict(self, rows: np.ndarray) -> list[np.ndarray]:
        """Return the outputs for some samples of what was chosen, and of PLS."""
        x, rivals = self.x[rows], tuple(one.regressions["pls"] for one in self.values)
        own = predict_values(x, self.regressions, self.predictors.get(MAPPING))
        return [own, predict_values(x, rivals, self.predictors.get(PLS))]


def build_model(
    samples: Samples,
    targets: Targets,
    training: np.ndarray,
    fit: Fit,
    validation: Validation,
    settings: AssociationSettings,
    progress: Progress,
) -> AssociationModel:
    predictor, is_classes = fit.predictors[MAPPING], targets.kind == "classes"
    raw = samples.spectra[np.ix_(training, samples.preparation.kept)]
    basis, members = Basis.of_incomplete(raw), (targets.data.T > 0) & training if is_classes else training[None]
    means, spreads = means_and_spreads(samples.spectra[own] for own in members)
    # SNV magnifies the noise of dark pixels, and leaves only shape to be familiar with.
    by_shape = samples.preparation.needs_signal or (predictor.choice.snv and bool(np.nanmean(raw, axis=1).min() > 0))
    preparation = replace(samples.preparation, needs_signal=by_shape)
    projections, projection_fits = _projections(predictor, fit.x, targets)
    class_legend = tuple(Entry(name, colour(index)) for index, name in enumerate(targets.names))
    pixels = None
    if scans := [PreparedCube(cube, preparation) for cube in samples.measured]:
        pixels = draw_sample(scans, NOVELTY_PIXELS, 0, progress, neighbours=bool(fit.values))
    pairs = (pixels.values[pixels.paired], pixels.neighbours[pixels.paired]) if pixels and fit.values else None
    ids = np.array([place.id for place in samples.places])[training]
    fits = zip(targets.names, fit.values, strict=False)
    mistakes = tuple(
        (name, str(ids[one.mistake])) for name, one in fits if one.chosen == "gp" and one.mistake is not None
    )
    cautions = *samples.cautions, *(MISTAKE.format(name=name, sample=sample) for name, sample in mistakes)
    return AssociationModel(
        **(provenance(samples.cubes, preparation) if samples.cubes else {"preparation": preparation}),
        legend=class_legend if is_classes else (PREDICTED,),
        means=means,
        spreads=spreads,
        sample_sizes=members.sum(axis=1),
        notes=(*cautions, *samples.notes),
        cautions=cautions,
        mistakes=mistakes,
        settings=settings,
        subject=targets.title,
        predictor=predictor,
        basis=basis,
        novelty=_novelty_detector(basis.fill_gaps(raw), pixels, preparation, of_all_pixels=samples.of_all_pixels),
        validation=validation,
        sample_kind=samples.kind,
        of_all_pixels=samples.of_all_pixels,
        places=samples.places,
        spectra=samples.spectra.astype(np.float32),
        projections=projections,
        projection_fits=projection_fits,
        loadings=_loadings(predictor, fit.x[training]),
        regressions=fit.regressions,
        pixel_regressions=for_pixels(fit.values, predictor, pairs or (fit.x[:0], fit.x[:0])) if fit.values else None,
        inner=InnerErrors.of(fit.values) if fit.values else None,
        is_training=training,
        excluded=samples.excluded,
    )


def _novelty_detector(
    spectra: np.ndarray, sample: PixelSample | None, preparation: Preparation, *, of_all_pixels: bool
) -> NoveltyDetector:
    points, _ = as_means(spectra, preparation).wide
    if sample is None:
        return NoveltyDetector.of([points])
    pixels = sample.coarse
    # What is painted must be what was averaged, or the map would not add up to the values that were tested.
    return NoveltyDetector.of([pixels]) if of_all_pixels else NoveltyDetector.of([points]).widened_for(pixels)


def _projections(predictor: Predictor, x: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples in three planes, as (3, samples, 2), and how well each follows the reference distances.

    The planes are those of the mapping, of PCA and of PCoA. The PCoA is of the reference where that holds
    dissimilarities, and otherwise of the angles between the spectra.
    """

    def plane(points: np.ndarray) -> np.ndarray:
        return np.pad(Basis.of(points).scores(points)[:, :2], ((0, 0), (0, 1)))[:, :2]

    seen, y = predictor.choice.scale(x), predictor.project(x)
    if y.shape[1] == 1:  # the second axis spreads the points by what the mapping leaves of the spectra
        design = np.column_stack([np.ones(len(y)), y])
        mapped = np.column_stack([y, plane(seen - design @ np.linalg.lstsq(design, seen)[0])[:, 0]])
    else:
        mapped = plane(y)
    pcoa = targets.coordinates(2) if targets.kind == "pairs" else plane(unit_length(x))
    planes = np.array([mapped, plane(seen), pcoa])
    first, second = draw_pairs(len(x), 10 * SCORED_PAIRS)
    apart = np.array([pair_distances(points, first, second) for points in (y, *planes[1:])])
    return planes, correlation(apart, targets.distances(first, second))


def _loadings(predictor: Predictor, x: np.ndarray) -> np.ndarray:
    """Return the mapping's matrix in three forms, as (3, bands, dimensions).

    The first is whitened with the symmetric root of the covariance, the second is multiplied by each band's standard
    deviation, and the third is raw.
    """
    seen, matrix = predictor.choice.scale(x), predictor.matrix
    basis = Basis.of(seen)
    whitened = basis.axes * np.sqrt(basis.variances) @ (basis.axes.T @ matrix)
    return np.array([whitened, seen.std(axis=0)[:, None] * matrix, matrix])
