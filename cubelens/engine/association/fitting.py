"""From samples and their references to a mapping, with errors from samples that none of its choices has seen."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.association.basis import Basis, snv
from cubelens.engine.association.folds import deal_folds, equal_rows, joined
from cubelens.engine.association.learning import JUDGED_PAIRS, MAPPING, PLS, Learner, Predictor
from cubelens.engine.association.model import Mapping, prepared_rows
from cubelens.engine.association.pairs import Pairs, correlation, draw_pairs
from cubelens.engine.association.samples import Samples
from cubelens.engine.association.settings import AssociationSettings
from cubelens.engine.association.targets import Targets, column_means, self_targets
from cubelens.engine.association.validation import METHODS, Validation
from cubelens.engine.errors import CubelensError
from cubelens.engine.familiarity import Familiarity, coarse
from cubelens.engine.legend import PALETTE, Entry, colour
from cubelens.engine.maps.space import unit_length
from cubelens.engine.measure import Measure
from cubelens.engine.model import provenance
from cubelens.engine.parallel import map_reporting, serial_blas
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.prepared import PreparedCube, Spectra
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.statistics import mean_and_spread
from cubelens.engine.wording import counted, listed

FEWEST = 8  # independent samples to fit on
FAMILIAR_PIXELS = 4000
PREDICTED = Entry("Predicted", PALETTE[0])


@dataclass(frozen=True)
class SelfAssociation:
    measure: Measure | None
    """None stands for 1 - Kendall's tau."""


@dataclass(frozen=True, eq=False)
class Problem:
    samples: Samples
    targets: Targets | SelfAssociation
    groupings: Sequence[np.ndarray] = ()
    is_grouped: bool = False
    """Whether the user has said what belongs together."""
    tested: np.ndarray | None = None
    """The user's own test set."""


def fit_mapping(
    problem: Problem, settings: AssociationSettings, earlier: Mapping | None = None, progress: Progress = SILENT
) -> Mapping:
    """With `earlier`, the final fit keeps its choices and goes on from its matrix. The test always starts afresh."""
    if settings.start == "published" and settings.snv == "yes":
        raise CubelensError("The published start maps SNV spectra to zero. Start from ridge regression.")
    with serial_blas():
        samples, targets, groups, tested = _usable(problem, progress.part(0, 0.1))
        training = np.ones(len(targets), bool) if tested is None else ~tested
        _check(targets[np.flatnonzero(training)], groups[training], samples.kind)
        folds = _outer_folds(groups, targets, tested, settings)
        raw, preparation = samples.spectra[:, samples.preparation.kept], samples.preparation
        whole = prepared_rows(raw, basis := Basis.despite_gaps(raw[training]), preparation)

        def learner(rows: np.ndarray) -> tuple[Learner, np.ndarray]:
            """For some samples; and all the spectra, with their gaps filled from those alone."""
            x = prepared_rows(raw, Basis.despite_gaps(raw[rows]), preparation) if np.isnan(raw).any() else whole
            x = np.where(np.isnan(x), whole, x)
            return Learner(x[rows], targets[np.flatnonzero(rows)], groups[rows], settings), x

        def fit(fold: int | None, step: Progress) -> tuple[dict[str, Predictor], np.ndarray]:
            own, x = learner(training if fold is None else folds != fold)
            if fold is None and earlier:
                return {MAPPING: _continued(own, earlier, samples, step)}, x
            return own.learn([MAPPING] if fold is None else [MAPPING, PLS], step), x

        # With the user's own test set, the mapping that is tested is the final one.
        final = [] if tested is not None and not earlier else [None]
        fits = map_reporting(fit, [*final, *range(folds.max() + 1)], progress.part(0.1, 0.97, "Fitting and testing"))
        predictor = fits[0][0][MAPPING]
        validation = _validation(targets, groups, folds, fits[len(final) :])
        projections, projection_fits = _projections(predictor, whole, targets)
        loadings = _loadings(predictor, whole[training])
    is_classes = targets.kind == "classes"
    members = (targets.data.T > 0) & training if is_classes else training[None]
    means, spreads = map(np.array, zip(*(mean_and_spread(samples.spectra[own]) for own in members), strict=True))
    # SNV magnifies the noise of dark pixels, and leaves only shape to be familiar with.
    by_shape = preparation.needs_signal or (predictor.choice.snv and bool(np.nanmean(raw, axis=1).min() > 0))
    preparation = replace(preparation, needs_signal=by_shape)
    return Mapping(
        **(provenance(samples.cubes, preparation) if samples.cubes else {"preparation": preparation}),
        legend=tuple(Entry(name, colour(index)) for index, name in enumerate(targets.names))
        if is_classes
        else (PREDICTED,),
        means=means,
        spreads=spreads,
        sample_sizes=members.sum(axis=1),
        notes=(
            *samples.notes,
            *([f"Continued from {earlier.title}, with its choices. The test made its own."] if earlier else []),
        ),
        settings=settings,
        subject=targets.title,
        predictor=predictor,
        basis=basis,
        familiarity=_familiarity(basis.filled(raw[training]), samples, preparation, progress.part(0.97, 1)),
        validation=validation,
        sample_kind=samples.kind,
        places=samples.places,
        spectra=samples.spectra.astype(np.float32),
        projections=projections,
        projection_fits=projection_fits,
        loadings=loadings,
    )


def _usable(problem: Problem, progress: Progress) -> tuple[Samples, Targets, np.ndarray, np.ndarray | None]:
    """The samples that have both a spectrum and a reference, with their groups and the user's test set."""
    samples, targets = problem.samples, problem.targets
    raw = samples.spectra[:, samples.preparation.kept]
    bridged = np.where(np.isnan(raw) & (np.isnan(raw).mean(axis=1, keepdims=True) <= 0.5), column_means(raw), raw)
    has_spectrum = np.isfinite(prepared_rows(bridged, None, samples.preparation)).all(axis=1)
    has_reference = targets.known if isinstance(targets, Targets) else np.ones(len(raw), bool)
    ids = np.array([place.id for place in samples.places])
    notes = [
        f"{counted(gone.sum(), 'sample')} left out, without {what}: {listed(ids[gone])}."
        for what, gone in (("a usable spectrum", ~has_spectrum), ("a reference", has_spectrum & ~has_reference))
        if gone.any()
    ]
    rows = np.flatnonzero(has_spectrum & has_reference)
    if len(rows) < FEWEST:
        raise CubelensError(
            " ".join([f"A mapping needs at least {FEWEST} samples, and there are {len(rows)}.", *notes])
        )
    samples, raw, tested = samples[rows], raw[rows], None if problem.tested is None else problem.tested[rows]
    if gaps := int(np.isnan(raw).any(axis=1).sum()):
        notes.append(f"{counted(gaps, 'sample')} had missing bands, filled from their other bands.")
    if isinstance(targets, SelfAssociation):
        x = prepared_rows(raw, Basis.despite_gaps(raw) if gaps else None, samples.preparation)
        measure = targets.measure and targets.measure.for_bands(samples.preparation.positions)
        targets = self_targets(x, measure, progress)
    else:
        targets = targets[rows]
    if targets.kind == "classes":
        present = targets.data.any(axis=0)
        targets = replace(
            targets, names=tuple(np.array(targets.names)[present].tolist()), data=targets.data[:, present]
        )
    groups = joined(equal_rows(raw), *(grouping[rows] for grouping in problem.groupings))
    if tested is not None and (shared := np.isin(groups[tested], groups[~tested]).sum()):
        notes.append(
            f"{counted(shared, 'test sample')} share a spectrum or a group with training, which flatters the result."
        )
    if targets.kind == "values" and not problem.is_grouped:
        # Pixels or repeats of one leaf give themselves away by their one lab value.
        by_value = joined(groups, equal_rows(targets.data))
        if len(set(by_value if tested is None else by_value[~tested])) >= FEWEST and by_value.max() < groups.max():
            notes.append("Samples of exactly equal value may be repeats, and were kept in one fold.")
            groups = by_value
    return replace(samples, notes=(*samples.notes, *notes)), targets, groups, tested


def _check(targets: Targets, groups: np.ndarray, kind: str) -> None:
    def independent(rows: np.ndarray) -> int:
        return len(set(groups[rows]))

    if (count := len(set(groups))) < FEWEST:
        raise CubelensError(
            f"A mapping needs at least {FEWEST} independent samples to fit on, and there are {count}. "
            "Repeats, equal spectra and the members of a group count as one."
        )
    for name, column in zip(targets.names, targets.data.T, strict=False):
        if targets.kind == "classes" and (count := independent(column > 0)) < 2:
            raise CubelensError(
                f"The class {name} has {counted(count, 'independent sample')} to fit on. Each needs at least 2."
            )
        if targets.kind == "values" and (count := independent(np.isfinite(column))) < FEWEST:
            raise CubelensError(f"{name} has a value for {counted(count, 'independent sample')}; it needs {FEWEST}.")
        if np.nanmin(column) == np.nanmax(column):
            what, value = (targets.title, name) if targets.kind == "classes" else (name, f"{np.nanmin(column):g}")
            raise CubelensError(f"Every sample has {value} for {what}. A constant target cannot be predicted.")
    if not Pairs(targets, JUDGED_PAIRS).vary:
        raise CubelensError(f"All {kind} are equally far apart in {targets.title}, so there is nothing to map.")


def _outer_folds(
    groups: np.ndarray, targets: Targets, tested: np.ndarray | None, settings: AssociationSettings
) -> np.ndarray:
    if tested is None:
        return (
            deal_folds(groups, targets, settings.folds, settings.seed + 1)
            if settings.folds > 1
            else np.full(len(groups), -1)
        )
    if tested.sum() < 2:
        raise CubelensError(f"A test set needs at least 2 samples with a reference, and this one has {tested.sum()}.")
    return tested - 1


def _continued(learner: Learner, earlier: Mapping, samples: Samples, progress: Progress) -> Predictor:
    ours, theirs, old = samples.preparation, earlier.preparation, earlier.predictor
    same_bands = old.matrix.shape[0] == len(ours.positions) and np.allclose(ours.positions, theirs.positions)
    if not same_bands or ours.settings != theirs.settings:
        raise CubelensError(
            f"{earlier.title} was fitted on other bands or with another preparation, and cannot be continued."
        )
    if earlier.validation.kind != learner.targets.kind or old.matrix.shape[1] != learner.dimensions:
        raise CubelensError(f"{earlier.title} has another kind of target or other dimensions, and cannot be continued.")
    return learner.fit(MAPPING, old.choice, progress, old.matrix)


def _validation(
    targets: Targets, groups: np.ndarray, folds: np.ndarray, fits: Sequence[tuple[dict[str, Predictor], np.ndarray]]
) -> Validation:
    predicted = np.full((len(METHODS), len(targets), len(targets.names)), np.nan)
    distances = [np.empty((len(METHODS) + 1, 0))]
    for fold, (predictors, x) in enumerate(fits):
        rows = np.flatnonzero(folds == fold)
        outputs = [predictors[method].predict(x[rows]) for method in (MAPPING, PLS)]
        if targets.kind == "pairs":
            first, second = draw_pairs(len(rows), JUDGED_PAIRS // len(fits))
            mapped = [np.linalg.norm(y[first] - y[second], axis=1) for y in outputs]
            distances.append(np.array([targets[rows].distances(first, second), *mapped, np.zeros(len(first))]))
        else:
            predicted[:2, rows], predicted[2, rows] = outputs, column_means(targets.data[folds != fold])
    measured = targets.coordinates(2) if targets.kind == "pairs" else targets.data
    return Validation(targets.kind, targets.names, measured, groups, folds, predicted, np.hstack(distances))


def _familiarity(spectra: np.ndarray, samples: Samples, preparation: Preparation, progress: Progress) -> Familiarity:
    points, _ = coarse(
        Spectra(preparation, spectra, spectra, spectra.mean(axis=1), np.ones(len(spectra), bool), Counter())
    )
    if not samples.measured:
        return Familiarity.of([points])
    scans = [PreparedCube(cube, preparation) for cube in samples.measured]
    return Familiarity.of([points]).widened_for(draw_sample(scans, FAMILIAR_PIXELS, 0, progress).coarse)


def _projections(predictor: Predictor, x: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """The PCoA is of the reference where that is dissimilarities, and otherwise of the spectra's angles."""

    def plane(points: np.ndarray) -> np.ndarray:
        return np.pad(Basis.of(points).scores(points)[:, :2], ((0, 0), (0, 1)))[:, :2]

    seen, y = snv(x) if predictor.choice.snv else x, predictor.project(x)
    if y.shape[1] == 1:  # the second axis spreads the points by what the mapping leaves of the spectra
        design = np.column_stack([np.ones(len(y)), y])
        mapped = np.column_stack([y, plane(seen - design @ np.linalg.lstsq(design, seen)[0])[:, 0]])
    else:
        mapped = plane(y)
    planes = np.array(
        [mapped, plane(seen), targets.coordinates(2) if targets.kind == "pairs" else plane(unit_length(x))]
    )
    first, second = draw_pairs(len(x), 10 * JUDGED_PAIRS)
    apart = np.array([np.linalg.norm(points[first] - points[second], axis=1) for points in (y, *planes[1:])])
    return planes, correlation(apart, targets.distances(first, second))


def _loadings(predictor: Predictor, x: np.ndarray) -> np.ndarray:
    """Whitened with the symmetric root of the covariance, times each band's deviation, and raw."""
    seen, matrix = snv(x) if predictor.choice.snv else x, predictor.matrix
    basis = Basis.of(seen)
    return np.array(
        [basis.axes * np.sqrt(basis.variances) @ (basis.axes.T @ matrix), seen.std(axis=0)[:, None] * matrix, matrix]
    )
