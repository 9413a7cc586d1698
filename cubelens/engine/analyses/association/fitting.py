"""Fitting a mapping to samples and their references, and testing it by nested cross-validation.

The reported errors come from samples that none of the mapping's choices has seen.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.building import Fit, build_model
from cubelens.engine.analyses.association.groups import are_among
from cubelens.engine.analyses.association.learning import MAPPING, PLS, SCORED_PAIRS, Learner, Predictor, best_learner
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.pairs import draw_pairs, pair_distances
from cubelens.engine.analyses.association.rows import prepared_rows
from cubelens.engine.analyses.association.samples import Samples, are_included
from cubelens.engine.analyses.association.screening import TrainingData, screen_samples
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.targets import Targets
from cubelens.engine.analyses.association.treatments import Treated, treatments_for
from cubelens.engine.analyses.association.validation import METHODS, Validation
from cubelens.engine.analyses.association.values import fit_values
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.folds import deal_folds
from cubelens.engine.core.parallel import map_reporting, serial_blas
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import column_means
from cubelens.engine.core.wording import joined
from cubelens.engine.cube.opening import open_table
from cubelens.engine.lab.spelling import normalise_text


def fit_mapping(
    data: TrainingData,
    settings: AssociationSettings,
    earlier: AssociationModel | None = None,
    progress: Progress = SILENT,
) -> AssociationModel:
    """Fit a mapping to some training data, and test it on held-out samples.

    With `earlier`, the final fit keeps that mapping's choices and starts from its matrix. The test always starts
    afresh.
    """
    if settings.start == "published" and settings.snv == "yes":
        raise CubelensError("The published start maps SNV spectra to zero. Start from ridge regression.")
    if earlier and settings.method not in ("auto", "mapping"):
        raise CubelensError("Only the association mapping can be continued. Choose that method, or start afresh.")
    with serial_blas(with_scipy=True):
        screened = screen_samples(data, progress.part(0, 0.1))
        samples, targets, groups, tested = screened.samples, screened.targets, screened.groups, screened.tested
        if targets.kind != "values" and settings.method not in ("auto", "mapping"):
            raise CubelensError(f"{settings.labelled()['Method']} is for values. Choose the association mapping.")
        settings = replace(settings, method="mapping") if earlier else settings
        folds, averagings = _outer_folds(groups, targets, tested, settings), samples.averagings(settings.pixels)
        training = np.ones(len(targets), bool) if tested is None else ~tested
        treatments = treatments_for(samples.preparation.shown_positions) if targets.kind == "values" else []
        # The final fit has no fold. With the user's own test set it is not needed, since the tested mapping is kept.
        final = [] if tested is not None and not earlier else [None]

        @cache
        def treated_for_all(averaging: int) -> Treated:
            return [(one, one.apply(_prepare_spectra(averagings[averaging], training))) for one in treatments]

        def fit(fold: int | None, step: Progress) -> Fit:
            rows = training if fold is None else folds != fold
            xs = [_prepare_spectra(averaging, rows) for averaging in averagings]
            learners = [
                Learner(x[rows], targets[np.flatnonzero(rows)], groups[rows], settings, bool(samples.cubes)) for x in xs
            ]
            if fold is None and earlier:
                averaging = len(averagings) - 1 if earlier.of_all_pixels else 0
                predictor = _continue_fit(learners[averaging], earlier, samples, step)
                return Fit({MAPPING: predictor}, [], averaging, xs[averaging])
            methods = [MAPPING] if fold is None or treatments else [MAPPING, PLS]
            averaging, search = best_learner(learners, methods, step.part(0, 0.3))
            learner, values = learners[averaging], []
            if search.errors is not None:
                if np.isnan(averagings[averaging].spectra[:, samples.preparation.kept]).any():  # filled fold by fold
                    treated = [(one, one.apply(learner.x)) for one in treatments]
                else:
                    treated = [(one, x[rows]) for one, x in treated_for_all(averaging)]
                values = fit_values(learner, treated, screened.replicates[rows], search.errors, step.part(0.3, 0.9))
            is_needed = fold is None or not final or not values or any(one.chosen == "mapping" for one in values)
            choices = search.choices if is_needed else {}
            predictors = {method: learner.fit(method, choice, step.part(0.9, 1)) for method, choice in choices.items()}
            return Fit(predictors, values, averaging, xs[averaging])

        fits = map_reporting(fit, [*final, *range(folds.max() + 1)], progress.part(0.1, 0.97, "Fitting and testing"))
        validation = _validation(targets, groups, folds, fits[len(final) :])
        continued = [f"Continued from {earlier.title}, with its choices. The test made its own."] if earlier else []
        chosen = averagings[fits[0].averaging]
        samples = replace(chosen, notes=(*chosen.notes, *continued))
        return build_model(samples, targets, training, fits[0], validation, settings, progress.part(0.97, 1))


def _prepare_spectra(samples: Samples, known: np.ndarray) -> np.ndarray:
    """Return the prepared spectra of all samples, with their gaps filled from the `known` rows alone."""
    raw = samples.spectra[:, samples.preparation.kept]
    x = prepared_rows(raw, Basis.of_incomplete(raw[known]) if np.isnan(raw).any() else None, samples.preparation)
    return np.where(np.isnan(x), column_means(x[known]), x)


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
        outputs = fit.predict(rows)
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


def adapt_mapping(model: AssociationModel, data: TrainingData) -> AssociationModel:
    """Adapt a mapping to the new samples among some training data, which are averaged as the mapping's own were.

    Samples that it was fitted on are passed over. They would dilute the correction, and flatter its error.
    """
    targets, names = data.targets, model.validation.names
    if model.validation.kind != "values":
        raise CubelensError(f"Only a mapping to values can be adapted, and {model.title} is none.")
    if not isinstance(targets, Targets) or targets.kind != "values":
        raise CubelensError(f"To adapt {model.title}, choose a column of numbers for each value that it predicts.")
    given = list(map(normalise_text, targets.names))
    if sorted(given) != sorted(wanted := list(map(normalise_text, names))):
        raise CubelensError(
            f"To adapt {model.title}, choose {joined(names)}, and not {joined(targets.names)}. "
            "The columns must have the titles that it was fitted with."
        )
    samples = data.samples.averagings("all" if model.of_all_pixels else "typical")[0]
    if not (is_new := ~are_among(samples.spectra, model.spectra[model.training])).any():
        raise CubelensError(f"{model.title} was fitted on these very samples. Open new ones to adapt it to.")
    rows, axis = is_new & are_included(data.exclusions, len(targets)), samples.preparation.axis
    if not rows.any():
        raise CubelensError(f"All the samples that are new to {model.title} are excluded.")
    spectra = open_table(samples.spectra[rows], None if axis.wavelengths is None else axis)
    return model.adapted(spectra, targets.data[rows][:, list(map(given.index, wanted))])
