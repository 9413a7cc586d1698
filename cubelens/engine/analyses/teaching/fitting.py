"""Teaching a classifier: the candidates are tried on held-out strokes, and the best is fitted on all strokes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cubelens.engine.analyses.teaching.candidates import Measures, has_brightness, list_candidates
from cubelens.engine.analyses.teaching.classifier import Candidate, Classifier, Examples
from cubelens.engine.analyses.teaching.examples import TrainingPixels, log_brightness, read_training_pixels
from cubelens.engine.analyses.teaching.label_sources import TrainingLabels
from cubelens.engine.analyses.teaching.learners import flng, frslvq, glvq
from cubelens.engine.analyses.teaching.model import Contradiction, TaughtModel
from cubelens.engine.analyses.teaching.network import rbf_network
from cubelens.engine.analyses.teaching.settings import CONTRADICTED, STROKE_CAUTION, TeachSettings
from cubelens.engine.analyses.teaching.tuning import tune
from cubelens.engine.analyses.teaching.validation import Trial, try_candidates
from cubelens.engine.core.folds import deal_folds_within_classes
from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import means_and_spreads
from cubelens.engine.core.wording import joined
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.context import Context
from cubelens.engine.model.model import provenance
from cubelens.engine.preparation.novelty import NoveltyDetector
from cubelens.engine.preparation.preparation import Preparation, plan_preparation, preparation_notes
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import PixelSample, draw_sample
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.notes import Note

FOLDS = 5
SCENE_PIXELS = 10_000
MAX_CONTRADICTIONS = 5
LEARNERS = {"rbf": rbf_network, "glvq": glvq, "frslvq": frslvq, "flng": flng}


@dataclass(frozen=True, eq=False)
class Teacher:
    """All that teaching needs of some scans apart from their labels, so that it can be kept from stroke to stroke."""

    cubes: Sequence[Cube]
    """The scans that the model is meant for, which include the labelled ones."""
    settings: TeachSettings
    preparation: Preparation
    sample: PixelSample
    candidates: list[Candidate]
    context: Context | None

    @classmethod
    def of(
        cls,
        cubes: Sequence[Cube],
        preparation_settings: PreparationSettings,
        measures: Measures,
        settings: TeachSettings,
        progress: Progress = SILENT,
    ) -> Teacher:
        signed = preparation_settings.goes_negative or any(cube.band_statistics.signed for cube in cubes)
        has_shapes = not signed and len(plan_preparation(cubes, preparation_settings).positions) > 1
        preparation = plan_preparation(cubes, preparation_settings, measures.gamma if has_shapes else None)
        scans = [PreparedCube(cube, preparation) for cube in cubes]
        sample = draw_sample(scans, SCENE_PIXELS, settings.seed, progress, neighbours=True)
        with serial_blas():
            candidates = list_candidates(measures, preparation, sample, settings)
            return cls(cubes, settings, preparation, sample, candidates, Context.of(sample, settings.context))

    def teach(self, labels: TrainingLabels, progress: Progress = SILENT) -> TaughtModel:
        """Choose a candidate by cross-validation, and fit it to all the labelled pixels."""
        rng = np.random.default_rng(self.settings.seed)
        pixels = self._read(labels, rng, progress.part(0, 0.05, "Reading"))
        examples, classes, notes = pixels.examples, len(labels.legend), []
        folds, single_stroke = deal_folds_within_classes(pixels.strokes, FOLDS, rng, examples.classes)
        if single_stroke:
            names = joined([labels.legend[index].name for index in single_stroke])
            who = "it was" if len(single_stroke) == 1 else "they were"
            caution = f"Only one stroke of {names}, so {who} tested on neighbouring pixels, which flatters the score."
            notes.append(Note(caution, STROKE_CAUTION))
        with self._serial_blas():
            tried = self._try(examples, folds, progress.part(0.05, 0.85))
        candidate, best = max(tried, key=lambda pair: pair[1].merit)
        contradictions = _contradictions(labels, pixels, best)
        notes += [Note(one.sentence(labels.legend), CONTRADICTED) for one in contradictions]
        confusion = np.bincount(examples.classes * classes + best.classes, minlength=classes**2)
        return self._fit(
            labels,
            pixels,
            candidate,
            notes,
            progress.part(0.85, 1, "Learning"),
            scores={one.label: trial.score for one, trial in tried},
            confusion=confusion.reshape(classes, classes),
            contradictions=contradictions,
        )

    def sketch(self, labels: TrainingLabels, chosen: str = "", progress: Progress = SILENT) -> TaughtModel:
        """Fit at once the candidate with the label `chosen`, or else the first. The model has no scores."""
        pixels = self._read(labels, np.random.default_rng(self.settings.seed), progress)
        candidate = next((one for one in self.candidates if one.label == chosen), self.candidates[0])
        return self._fit(labels, pixels, candidate, [], progress, scores={}, confusion=np.empty((0, 0), int))

    def _try(self, examples: Examples, folds: np.ndarray, progress: Progress) -> list[tuple[Candidate, Trial]]:
        """Try every candidate on held-out strokes. Tuning adds one for each given measure that it improves."""

        trials = partial(
            try_candidates, self._learn, examples=examples, folds=folds, can_be_shaded=has_brightness(self.preparation)
        )
        share = 0.4 if self.settings.tune else 1
        first = trials(self.candidates, progress=progress.part(0, share, "Trying candidates"))
        tried = list(zip(self.candidates, first, strict=True))
        ranked = sorted(tried, key=lambda pair: pair[1].merit) if self.settings.tune else []
        best_of_each = {one.family.label: (one, trial) for one, trial in ranked if one.family.given}
        for (one, trial), step in progress.part(share, 1, "Tuning").each(list(best_of_each.values())):
            tuned = tune(one, trial, examples.positions, lambda other, own: trials([other], progress=own)[0], step)
            tried += [] if tuned[0] is one else [tuned]
        return tried

    def _serial_blas(self) -> AbstractContextManager[None]:
        """Hold BLAS to one thread, and SciPy's too if the method uses its optimiser."""
        return serial_blas(with_scipy=self.settings.method != "rbf")

    def _read(self, labels: TrainingLabels, rng: np.random.Generator, progress: Progress) -> TrainingPixels:
        return read_training_pixels(labels, self.preparation, self.settings.pixels_per_class, rng, progress)

    def _learn(self, candidate: Candidate, examples: Examples, progress: Progress) -> Classifier:
        family = candidate.family.fit_measure(examples.x, examples.targets, examples.positions, progress)
        return LEARNERS[self.settings.method](replace(candidate, family=family), examples, self.settings.seed, progress)

    def _fit(
        self,
        labels: TrainingLabels,
        pixels: TrainingPixels,
        candidate: Candidate,
        notes: Sequence[str],
        progress: Progress,
        **validation: Any,
    ) -> TaughtModel:
        examples, sample = pixels.examples, self.sample
        with self._serial_blas():
            classifier = self._learn(candidate, examples, progress)
            # Strokes show little of a class; what is familiar comes from all that the scans hold of it.
            log_levels = log_brightness(sample.level, self.preparation)
            scene = Examples(sample.values, log_levels, np.empty(0), examples.positions)
            found = classifier.predict(scene).argmax(axis=1)
        members = [examples.classes == index for index in range(len(labels.legend))]
        seen = [np.vstack([sample.coarse[found == index], pixels.coarse[own]]) for index, own in enumerate(members)]
        means, spreads = means_and_spreads(pixels.calibrated[own] for own in members)
        return TaughtModel(
            **provenance(self.cubes, self.preparation),
            **vars(classifier),
            **validation,
            legend=labels.legend,
            means=means,
            spreads=spreads,
            sample_sizes=np.sum(members, axis=1),
            notes=(*preparation_notes(self.cubes[0], self.preparation), *labels.notes, *pixels.notes, *notes),
            settings=self.settings,
            novelty=NoveltyDetector.of([points if len(points) else pixels.coarse[:1] for points in seen]),
            edge_axes=self.context.axes if self.context else None,
            chosen=candidate.label,
        )


def _contradictions(labels: TrainingLabels, pixels: TrainingPixels, trial: Trial) -> tuple[Contradiction, ...]:
    """Return the largest strokes that the others contradict. Shares come in tiles, which no one has painted."""
    if (pixels.examples.targets.max(axis=1) < 1).any():
        return ()
    found = []
    for wrong, other in sorted(trial.contradicted(pixels.strokes), key=lambda pair: -len(pair[0])):
        scan, line, sample = pixels.places[middle := wrong[len(wrong) // 2]].tolist()
        taught = int(pixels.examples.classes[middle])
        found.append(Contradiction(labels.scans[scan].cube.name, line, sample, taught + 1, other + 1))
    return tuple(found[:MAX_CONTRADICTIONS])
