"""Teaching a classifier: the candidates are tried on held-out strokes, and the best is fitted on all strokes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.teaching.families import EuclideanFamily, Family, GammaFamily, MappedFamily
from cubelens.engine.analyses.teaching.label_sources import TrainingLabels
from cubelens.engine.analyses.teaching.learners import LEARNERS, Candidate, Classifier, Examples
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import STROKE_CAUTION, TeachSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.folds import deal_folds_within_classes
from cubelens.engine.core.measure import Measure, ProductMeasure
from cubelens.engine.core.parallel import map_threads, serial_blas
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import means_and_spreads
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.model import provenance
from cubelens.engine.preparation.novelty import NoveltyDetector, in_wide_bands
from cubelens.engine.preparation.preparation import Preparation, plan_preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.notes import Note

FOLDS = 5
NOVELTY_PIXELS = 10_000
MAPPING_PENALTIES = 1e-2, 1e-4


@dataclass(frozen=True)
class Measures:
    """The two measures whose band weights can be learned, and any others to try as they are."""

    gamma: Measure
    euclidean: Measure
    others: Sequence[Measure] = ()


def teach_model(
    cubes: Sequence[Cube],
    training_labels: TrainingLabels,
    preparation_settings: PreparationSettings,
    measures: Measures,
    settings: TeachSettings,
    progress: Progress = SILENT,
) -> TaughtModel:
    """Choose a classifier by cross-validation, and fit it to the labelled pixels.

    `cubes` are the scans that the model is meant for, which include the labelled ones.
    """
    signed = preparation_settings.goes_negative or any(cube.band_statistics.signed for cube in cubes)
    has_shapes = not signed and len(plan_preparation(cubes, preparation_settings).positions) > 1
    preparation = plan_preparation(cubes, preparation_settings, measures.gamma if has_shapes else None)
    rng = np.random.default_rng(settings.seed)
    examples, calibrated, points, strokes, notes = _gather_examples(
        training_labels, preparation, settings, rng, progress.part(0, 0.05, "Reading")
    )
    folds, single_stroke = deal_folds_within_classes(strokes, FOLDS, rng, examples.classes)
    if single_stroke:
        names = listed(training_labels.legend[index].name for index in single_stroke)
        caution = f"Only one stroke of {names}, so it was tested on neighbouring pixels, which flatters the score."
        notes.append(Note(caution, STROKE_CAUTION))

    def learn(candidate: Candidate, seen: Examples, step: Progress) -> Classifier:
        family = candidate.family.fit_measure(seen.x, seen.targets, seen.positions, step)
        return LEARNERS[settings.method](replace(candidate, family=family), seen, settings.seed, step)

    candidates = _candidates(measures, preparation, settings)

    def held_out(trial: tuple[int, int]) -> np.ndarray:
        number, fold = trial
        return learn(candidates[number], examples[folds != fold], progress.muted()).predict(examples[folds == fold])

    trials = [(number, fold) for number in range(len(candidates)) for fold in np.unique(folds)]
    shares = map_threads(held_out, trials, progress.part(0.05, 0.85, "Trying candidates"))
    predicted = np.empty((len(candidates), *examples.targets.shape))
    for (number, fold), own in zip(trials, shares, strict=True):
        predicted[number, folds == fold] = own
    scores = ((predicted.argmax(axis=2) == examples.classes) @ examples.weight).round(9)
    # With a few easy strokes, many candidates tie. The one with the smallest worst error in its shares wins.
    best = np.lexsort([np.abs(predicted - examples.targets).sum(axis=2).max(axis=1), -scores])[0]

    classes = len(training_labels.legend)
    with serial_blas():
        classifier = learn(candidates[best], examples, progress.part(0.85, 0.95, "Learning"))
        # Strokes show little of a class; what is familiar comes from all that the scans hold of it.
        scans = [PreparedCube(cube, preparation) for cube in cubes]
        sample = draw_sample(scans, NOVELTY_PIXELS, settings.seed, progress.part(0.95, 1))
        log_levels = _log_brightness(sample.level, preparation)
        unlabelled = Examples(sample.values, log_levels, np.empty(0), examples.positions)
        found = classifier.predict(unlabelled).argmax(axis=1)
    seen = [np.vstack([sample.coarse[found == index], points[examples.classes == index]]) for index in range(classes)]
    means, spreads = means_and_spreads(calibrated[examples.classes == index] for index in range(classes))
    confusion = np.bincount(examples.classes * classes + predicted[best].argmax(axis=1), minlength=classes**2)
    return TaughtModel(
        **provenance(cubes, preparation),
        **vars(classifier),
        legend=training_labels.legend,
        means=means,
        spreads=spreads,
        sample_sizes=np.bincount(examples.classes, minlength=classes),
        notes=(*preparation_notes(cubes[0], preparation), *training_labels.notes, *notes),
        settings=settings,
        novelty=NoveltyDetector.of([pixels if len(pixels) else points[:1] for pixels in seen]),
        scores={candidate.label: float(score) for candidate, score in zip(candidates, scores, strict=True)},
        chosen=candidates[best].label,
        confusion=confusion.reshape(classes, classes),
    )


def _candidates(measures: Measures, preparation: Preparation, settings: TeachSettings) -> list[Candidate]:
    """Return the combinations of measure, prototypes per class and brightness that suit the spectra."""
    gamma, euclidean, learns_measure = measures.gamma, measures.euclidean, settings.learns_measure
    assert isinstance(gamma, ProductMeasure)
    assert isinstance(euclidean, ProductMeasure)
    families = [GammaFamily(gamma) if learns_measure else Family(gamma)] if preparation.positive else []
    families.append(EuclideanFamily(euclidean) if learns_measure else Family(euclidean))
    for measure in measures.others:
        if learns_measure and not measure.fitted_as().has("gradient"):
            raise CubelensError(
                f"{measure.label} has no gradient, so only fuzzy labelled neural gas can teach with it."
            )
        if measure.accepts == "positive" and not preparation.positive:
            raise CubelensError(f"{measure.label} needs spectra above zero, and these are not.")
        families.append(Family(measure.for_bands(preparation.positions)))
    has_brightness = preparation.positive and not preparation.settings.normalises
    has_shapes = learns_measure and len(preparation.positions) > 1
    return [
        Candidate(family, per_class, brightness)
        for per_class in ((1, 3) if learns_measure else (3, 8))
        for family in dict.fromkeys(families)
        for brightness in ((False, True) if family.base.scale_free and has_brightness else (False,))
    ] + [Candidate(MappedFamily(euclidean, penalty), 1) for penalty in MAPPING_PENALTIES if has_shapes]


def _gather_examples(
    training_labels: TrainingLabels,
    preparation: Preparation,
    settings: TeachSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Examples, np.ndarray, np.ndarray, np.ndarray, list[str]]:
    """Draw the training pixels of each class evenly from its strokes, and read them.

    Return the examples, their calibrated spectra, their coarse spectra, their stroke numbers, and notes.
    """
    scans = [marked for marked in training_labels.scans if len(marked.positions)]
    if not scans:
        raise CubelensError("Nothing is painted yet. Teaching needs pixels of two or more classes.")
    classes = np.concatenate([marked.targets.argmax(axis=1) for marked in scans])
    strokes = np.concatenate([marked.strokes.astype(np.int64) * len(scans) + n for n, marked in enumerate(scans)])
    wanted = np.zeros(len(classes), bool)
    for index in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == index))
        members = members[np.argsort(strokes[members], kind="stable")]
        turn = np.arange(len(members)) - np.searchsorted(strokes[members], strokes[members])  # each stroke in turn
        wanted[members[np.lexsort([rng.random(len(members)), turn])[: settings.pixels_per_class]]] = True

    parts, ends = [], np.cumsum([len(marked.positions) for marked in scans])[:-1]
    by_scan = list(zip(scans, np.split(wanted, ends), np.split(strokes, ends), strict=True))
    for (marked, picks, own), _ in progress.each(by_scan):
        marked.cube.raster.check_unchanged()
        calibrated, spectra = PreparedCube(marked.cube, preparation).pixels(marked.positions[picks])
        usable = np.flatnonzero(spectra.usable)
        if usable.size:
            kept = (calibrated, in_wide_bands(spectra)[0], marked.targets[picks], own[picks])
            parts.append((*spectra.as_float64(usable), *(values[usable] for values in kept)))
    if not parts:
        raise CubelensError("The painted pixels are all saturated, invalid or black.")
    x, level, calibrated, points, targets, strokes = map(np.concatenate, zip(*parts, strict=True))
    counts = np.bincount(targets.argmax(axis=1), minlength=len(training_labels.legend))
    if short := [training_labels.legend[index].name for index in np.unique(classes) if counts[index] < 2]:
        raise CubelensError(f"{listed(short)} has fewer than 2 usable pixels. Saturated and black pixels do not count.")
    if np.count_nonzero(counts) < 2:
        raise CubelensError("Teaching needs two or more classes. Paint another, under another name.")
    unusable = int(wanted.sum()) - len(x)
    notes = [f"{counted(unusable, 'painted pixel')} left out: saturated, invalid or black."] if unusable else []
    examples = Examples(x, _log_brightness(level, preparation), targets.astype(np.float64), preparation.positions)
    return examples, calibrated, points, strokes, notes


def _log_brightness(level: np.ndarray, preparation: Preparation) -> np.ndarray:
    return np.log(level) if preparation.positive else np.zeros(len(level))
