"""Fitting a mapping to samples and their references, and testing it by nested cross-validation.

The reported errors come from samples that none of the mapping's choices has seen.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.learning import MAPPING, PLS, SCORED_PAIRS, Learner, Predictor, learn
from cubelens.engine.analyses.association.model import AssociationModel, prepared_rows
from cubelens.engine.analyses.association.pairs import correlation, draw_pairs, pair_distances
from cubelens.engine.analyses.association.samples import Samples
from cubelens.engine.analyses.association.screening import TrainingData, screen_samples
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.targets import Targets
from cubelens.engine.analyses.association.validation import METHODS, Validation
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.folds import deal_folds
from cubelens.engine.core.parallel import map_reporting, serial_blas
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import column_means, means_and_spreads, unit_length
from cubelens.engine.model.model import provenance
from cubelens.engine.preparation.novelty import NoveltyDetector, in_wide_bands
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.prepared import PreparedCube, Spectra
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.report.legend import PALETTE, Entry, colour

NOVELTY_PIXELS = 4000
PREDICTED = Entry("Predicted", PALETTE[0])


@dataclass(frozen=True, eq=False)
class Fit:
    """The predictors, by method, that were fitted on one training set."""

    predictors: dict[str, Predictor]
    averaging: int
    """The index, in `Samples.averagings`, of the way of averaging pixels that was chosen."""
    x: np.ndarray
    """The spectra of all samples under that averaging. Their gaps are filled from the training set alone."""


def fit_mapping(
    problem: TrainingData,
    settings: AssociationSettings,
    earlier: AssociationModel | None = None,
    progress: Progress = SILENT,
) -> AssociationModel:
    """Fit a mapping to the problem, and test it on held-out samples.

    With `earlier`, the final fit keeps that mapping's choices and starts from its matrix. The test always starts
    afresh.
    """
    if settings.start == "published" and settings.snv == "yes":
        raise CubelensError("The published start maps SNV spectra to zero. Start from ridge regression.")
    with serial_blas():
        samples, targets, groups, tested = screen_samples(problem, progress.part(0, 0.1))
        folds, averagings = _outer_folds(groups, targets, tested, settings), samples.averagings(settings.pixels)
        training = np.ones(len(targets), bool) if tested is None else ~tested

        def fit(fold: int | None, step: Progress) -> Fit:
            rows = training if fold is None else folds != fold
            xs = [_prepare_spectra(averaging, rows) for averaging in averagings]
            learners = [
                Learner(x[rows], targets[np.flatnonzero(rows)], groups[rows], settings, bool(samples.cubes)) for x in xs
            ]
            if fold is None and earlier:
                averaging = len(averagings) - 1 if earlier.of_all_pixels else 0
                predictor = _continue_fit(learners[averaging], earlier, samples, step)
                return Fit({MAPPING: predictor}, averaging, xs[averaging])
            averaging, predictors = learn(learners, [MAPPING] if fold is None else [MAPPING, PLS], step)
            return Fit(predictors, averaging, xs[averaging])

        # With the user's own test set, the mapping that is tested is the final one.
        untested = [] if tested is not None and not earlier else [None]
        fits = map_reporting(fit, [*untested, *range(folds.max() + 1)], progress.part(0.1, 0.97, "Fitting and testing"))
        validation = _validation(targets, groups, folds, fits[len(untested) :])
        continued = [f"Continued from {earlier.title}, with its choices. The test made its own."] if earlier else []
        chosen = averagings[fits[0].averaging]
        samples = replace(chosen, notes=(*chosen.notes, *continued))
        return _build_model(samples, targets, training, fits[0], validation, settings, progress.part(0.97, 1))


def _prepare_spectra(samples: Samples, known: np.ndarray) -> np.ndarray:
    """Return the prepared spectra of all samples, with their gaps filled from the `known` rows alone."""
    raw = samples.spectra[:, samples.preparation.kept]
    x = prepared_rows(raw, Basis.of_incomplete(raw[known]) if np.isnan(raw).any() else None, samples.preparation)
    return np.where(np.isnan(x), column_means(x[known]), x)


def _build_model(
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
    return AssociationModel(
        **(provenance(samples.cubes, preparation) if samples.cubes else {"preparation": preparation}),
        legend=class_legend if is_classes else (PREDICTED,),
        means=means,
        spreads=spreads,
        sample_sizes=members.sum(axis=1),
        notes=(*samples.cautions, *samples.notes),
        cautions=samples.cautions,
        settings=settings,
        subject=targets.title,
        predictor=predictor,
        basis=basis,
        novelty=_novelty_detector(basis.fill_gaps(raw), samples, preparation, progress),
        validation=validation,
        sample_kind=samples.kind,
        of_all_pixels=samples.of_all_pixels,
        places=samples.places,
        spectra=samples.spectra.astype(np.float32),
        projections=projections,
        projection_fits=projection_fits,
        loadings=_loadings(predictor, fit.x[training]),
    )


def _outer_folds(
    groups: np.ndarray, targets: Targets, tested: np.ndarray | None, settings: AssociationSettings
) -> np.ndarray:
    """Return the fold in which each sample is tested, or -1 for a sample that is never tested."""
    if tested is None and settings.folds == 1:
        return np.full(len(groups), -1)
    if tested is None:
        return deal_folds(groups, settings.folds, settings.seed + 1, targets.classes)
    if tested.sum() < 2:
        raise CubelensError(f"A test set needs at least 2 samples with a reference, and this one has {tested.sum()}.")
    return tested - 1


def _continue_fit(learner: Learner, earlier: AssociationModel, samples: Samples, progress: Progress) -> Predictor:
    ours, theirs, old = samples.preparation, earlier.preparation, earlier.predictor
    same_bands = old.matrix.shape[0] == len(ours.positions) and np.allclose(ours.positions, theirs.positions)
    if not same_bands or ours.settings != theirs.settings:
        raise CubelensError(
            f"{earlier.title} was fitted on other bands or with another preparation, and cannot be continued."
        )
    if earlier.validation.kind != learner.targets.kind or old.matrix.shape[1] != learner.dimensions:
        raise CubelensError(f"{earlier.title} has another kind of target or other dimensions, and cannot be continued.")
    return learner.fit(MAPPING, old.choice, progress, old.matrix)


def _validation(targets: Targets, groups: np.ndarray, folds: np.ndarray, fits: Sequence[Fit]) -> Validation:
    predicted = np.full((len(METHODS), len(targets), len(targets.names)), np.nan)
    distances = [np.empty((len(METHODS) + 1, 0))]
    for fold, fit in enumerate(fits):
        rows = np.flatnonzero(folds == fold)
        outputs = [fit.predictors[method].predict(fit.x[rows]) for method in (MAPPING, PLS)]
        if targets.kind == "pairs":
            first, second = draw_pairs(len(rows), SCORED_PAIRS // len(fits))
            mapped = [pair_distances(y, first, second) for y in outputs]
            distances.append(np.array([targets[rows].distances(first, second), *mapped, np.zeros(len(first))]))
        else:
            # Shares of classes that changed from fold to fold would give the guess a ROC curve of its own.
            guess = column_means(targets.data if targets.kind == "classes" else targets.data[folds != fold])
            predicted[:2, rows], predicted[2, rows] = outputs, guess
    measured = targets.coordinates(2) if targets.kind == "pairs" else targets.data
    return Validation(targets.kind, targets.names, measured, groups, folds, predicted, np.hstack(distances))


def _novelty_detector(
    spectra: np.ndarray, samples: Samples, preparation: Preparation, progress: Progress
) -> NoveltyDetector:
    usable = np.ones(len(spectra), bool)
    points, _ = in_wide_bands(Spectra(preparation, spectra, spectra, spectra.mean(axis=1), usable, Counter()))
    if not samples.measured:
        return NoveltyDetector.of([points])
    scans = [PreparedCube(cube, preparation) for cube in samples.measured]
    pixels = draw_sample(scans, NOVELTY_PIXELS, 0, progress).coarse
    # What is painted must be what was averaged, or the map would not add up to the values that were tested.
    return NoveltyDetector.of([pixels]) if samples.of_all_pixels else NoveltyDetector.of([points]).widened_for(pixels)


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
