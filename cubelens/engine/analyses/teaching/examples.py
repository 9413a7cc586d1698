"""Reading the labelled pixels that a classifier learns from."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.analyses.teaching.classifier import Examples
from cubelens.engine.analyses.teaching.label_sources import TrainingLabels
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.prepared import PreparedCube


@dataclass(frozen=True, eq=False)
class TrainingPixels:
    """The examples, and what else is known of each of them."""

    examples: Examples
    calibrated: np.ndarray
    coarse: np.ndarray
    strokes: np.ndarray
    """The number of each pixel's stroke, which no stroke of another scan has."""
    places: np.ndarray
    """The index of each pixel's scan among the labelled ones, its line and its sample, as (pixels, 3)."""
    notes: list[str]


def read_training_pixels(
    training_labels: TrainingLabels,
    preparation: Preparation,
    per_class: int,
    rng: np.random.Generator,
    progress: Progress,
) -> TrainingPixels:
    """Draw up to `per_class` pixels of each class evenly from its strokes, and read them."""
    scans = training_labels.scans
    if not any(len(marked.positions) for marked in scans):
        raise CubelensError("Nothing is painted yet. Teaching needs pixels of two or more classes.")
    classes = np.concatenate([marked.targets.argmax(axis=1) for marked in scans])
    strokes = np.concatenate([marked.strokes.astype(np.int64) * len(scans) + n for n, marked in enumerate(scans)])
    wanted = np.zeros(len(classes), bool)
    for index in np.unique(classes):
        members = rng.permutation(np.flatnonzero(classes == index))
        members = members[np.argsort(strokes[members], kind="stable")]
        turn = np.arange(len(members)) - np.searchsorted(strokes[members], strokes[members])  # each stroke in turn
        wanted[members[np.lexsort([rng.random(len(members)), turn])[:per_class]]] = True

    parts, ends = [], np.cumsum([len(marked.positions) for marked in scans])[:-1]
    by_scan = zip(scans, np.split(wanted, ends), np.split(strokes, ends), range(len(scans)), strict=True)
    for (marked, picks, own, number), _ in progress.each([one for one in by_scan if one[1].any()]):
        marked.cube.raster.check_unchanged()
        calibrated, spectra = PreparedCube(marked.cube, preparation).pixels(marked.positions[picks])
        usable = np.flatnonzero(spectra.usable)
        if usable.size:
            lines, samples = np.divmod(marked.positions[picks], marked.cube.shape[1])
            places = np.column_stack([np.full(len(lines), number), lines, samples])
            kept = (calibrated, spectra.wide[0], marked.targets[picks], own[picks], places)
            parts.append((*spectra.as_float64(usable), *(values[usable] for values in kept)))
    if not parts:
        raise CubelensError("The painted pixels are all saturated, invalid or black.")
    x, level, calibrated, coarse, targets, strokes, places = map(np.concatenate, zip(*parts, strict=True))
    counts = np.bincount(targets.argmax(axis=1), minlength=len(training_labels.legend))
    if short := [training_labels.legend[index].name for index in np.unique(classes) if counts[index] < 2]:
        lack = f"{listed(short)} {'have' if short[1:] else 'has'} fewer than 2 usable pixels."
        raise CubelensError(f"{lack} Saturated and black pixels do not count.")
    if np.count_nonzero(counts) < 2:
        raise CubelensError("Teaching needs two or more classes. Paint another, under another name.")
    unusable = int(wanted.sum()) - len(x)
    notes = [f"{counted(unusable, 'painted pixel')} left out: saturated, invalid or black."] if unusable else []
    examples = Examples(x, log_brightness(level, preparation), targets.astype(np.float64), preparation.positions)
    return TrainingPixels(examples, calibrated, coarse, strokes, places, notes)


def log_brightness(level: np.ndarray, preparation: Preparation) -> np.ndarray:
    return np.log(level) if preparation.positive else np.zeros(len(level))
