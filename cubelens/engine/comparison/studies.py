"""Studies that fit a run again, either on other seeds and pixels or under other measures."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import product
from typing import TypeVar

import numpy as np

from cubelens.engine.comparison.agreement import Agreement, find_agreement
from cubelens.engine.comparison.labellings import Labelling, of_run
from cubelens.engine.comparison.models import ConsensusModel, vote
from cubelens.engine.comparison.settings import ComparisonSettings
from cubelens.engine.comparison.views import kappa_matrix, matched_legend
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.parallel import map_reporting, slices
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.applying import count_labels, label_together
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.report.table import Table

RESAMPLED = 1 - np.exp(-1)  # the share of the pixels that a bootstrap sample holds

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Stability:
    """The agreement between a run and its repeats, and the run that their vote gives."""

    agreement: Agreement
    consensus: Run
    confidence: dict[str, PackedImage]
    """An image for each scan of the percentage of runs that vote for the consensus, with 0 where unassigned."""


@dataclass(frozen=True, eq=False)
class MeasureStudy:
    """The agreement between clusterings of the same scans under several measures."""

    agreement: Agreement
    """The agreement of the runs, which go from best to worst. Any ground truth comes before them."""
    has_truth: bool
    notes: tuple[str, ...]

    @property
    def sentence(self) -> str:
        _, (title, kappa, *_), *others = self.ranking()
        if np.isnan(kappa):  # type: ignore[call-overload]
            return "These cannot be ranked: there is a single class on their pixels."
        reference = self.agreement.labellings[0].title
        against = f"agrees best with {reference if self.has_truth else 'the others'}"
        caution = "" if self.has_truth else " With no ground truth, that does not make it right."
        if others and f"{others[-1][1]:.2f}" == f"{kappa:.2f}":
            whom = reference if self.has_truth else "one another"
            return f"All {len(others) + 1} agree equally with {whom}, {self._merit} {kappa:.2f}.{caution}"
        last = f"; the last of {len(others) + 1} has {others[-1][1]:.2f}" if others else ""
        if tied := sum(f"{other[1]:.3f}" == f"{kappa:.3f}" for other in others):
            title, against = f"{title} and {counted(tied, 'other')}", against.replace("agrees", "agree", 1)
        return f"{title} {against}, {self._merit} {kappa:.2f}{last}.{caution}"

    @property
    def _merit(self) -> str:
        if self.has_truth and self.agreement.is_finer(1, 0, 1):
            return "kappa by majority"
        return "fuzzy kappa" if any(part.shares is not None for part in self.agreement.parts) else "kappa"

    def ranking(self) -> Table:
        """Tabulate the measures from best to worst.

        Returns
        -------
        list of lists
            A row of titles, and then a row for each measure. With ground truth, a row holds the measure's name, its
            kappa, its adjusted Rand index and its share of matching labels. Otherwise it holds the name and the mean
            kappa with the other measures.
        """
        titles, kappas = [one.title for one in self.agreement.labellings], _merits(self.agreement, self.has_truth)
        if not self.has_truth:
            return [["Run", f"Mean {self._merit} with the others"], *map(list, zip(titles, kappas, strict=True))]
        rows: Table = [["Run", self._merit.capitalize(), "Adjusted Rand", "Labels matching"]]
        for run in range(1, len(titles)):
            rand = self.agreement.pair_scores((0, run))["adjusted_rand"].value
            merged = self.agreement.is_finer(run, 0, 1)
            share = self.agreement.majority_kappa(0, run).observed if merged else self.agreement.matching_share(run)
            rows.append([titles[run], kappas[run], np.nan if rand is None else rand, share])
        return rows


def why_not_repeatable(model: Model, *, under_other_measures: bool = False) -> str:
    """Return the reason why the model cannot be fitted again, or an empty string if it can."""
    if model.can_change_measure if under_other_measures else model.can_refit and model.has_labels:
        return ""
    needed = "a clustering" if under_other_measures else "a clustering or a map"
    return f"This needs {needed} as Run gave it, and not {model.title}."


def study_stability(run: Run, repeats: int, settings: ComparisonSettings, progress: Progress = SILENT) -> Stability:
    """Fit a run again on other seeds and resampled pixels, compare the results, and let them vote."""
    model = run.model
    if why_not := why_not_repeatable(model):
        raise CubelensError(why_not)
    cubes, rng = _cubes(run), np.random.default_rng(model.seed)
    draws = [
        [
            cube.with_mask((one.labels > 0) & (rng.random(one.shape, np.float32) < RESAMPLED))
            for cube, one in zip(cubes, run.scans, strict=True)
        ]
        for _ in progress.part(0, 0.05).each(range(repeats))
    ]

    def refit(index: int, step: Progress) -> Model:
        return model.refit(draws[index], (model.seed + index + 1) % 2**31, step)

    models = map_reporting(refit, range(repeats), progress.part(0.05, 0.5, "Repeating"))
    others = _runs_of(models, cubes, progress.part(0.5, 0.85, "Labelling"))
    labellings = [of_run(run), *(replace(of_run(one), title=f"Repeat {n}") for n, one in enumerate(others, 1))]
    agreement = find_agreement(labellings, settings, progress.part(0.85, 0.95))
    new_labels = np.zeros((repeats, len(agreement.alignment[0]) + 1), int)
    new_labels[:, 1:] = np.argsort(agreement.alignment[1:], axis=1) + 1
    new_labels[new_labels > len(model.legend)] = 0
    voter = ConsensusModel(
        **{field.name: getattr(model, field.name) for field in fields(Model)},
        parent=model,
        repeats=tuple(models),
        new_labels=new_labels,
    )
    results, confidence = [], {}
    for index, _ in progress.part(0.95, 1, "Voting").each(range(len(cubes))):
        own = run.scans[index]
        labels, percentages = _voted(own.labels, [one.scans[index].labels for one in others], new_labels)
        sizes = count_labels(labels, len(model.legend), labels.size - own.sizes.sum())
        results.append(replace(own, packed=PackedImage.of(labels), sizes=sizes))
        confidence[own.name] = PackedImage.of(percentages)
    return Stability(agreement, Run(voter, tuple(results)), confidence)


def _voted(own: np.ndarray, others: Sequence[np.ndarray], new_labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels that a vote among label images gives, and the percentage of the votes that each has."""
    labels, percentages = np.empty_like(own), np.empty(own.shape, np.uint8)
    for lines in slices(len(own), 128):
        renumbered = (new.astype(own.dtype)[one[lines]] for new, one in zip(new_labels, others, strict=True))
        labels[lines], votes = vote(np.array([own[lines], *renumbered]))
        percentages[lines] = votes.astype(np.uint16) * 100 // (len(others) + 1) * (labels[lines] > 0)
    return labels, percentages


def study_measures(
    run: Run,
    measures: Sequence[Measure],
    truth: Labelling | None,
    settings: ComparisonSettings,
    progress: Progress = SILENT,
) -> MeasureStudy:
    """Cluster the run's scans under each measure, and rank the results.

    A measure that cannot work on these spectra is left out, with a note.
    """
    model = run.model
    if why_not := why_not_repeatable(model, under_other_measures=True):
        raise CubelensError(why_not)
    runs, notes = _under_each(model, measures, _cubes(run), progress.part(0, 0.85))
    first = [truth] if truth else []
    if len(first + runs) < 2:
        raise CubelensError(" ".join(["Too few measures work on these spectra.", *notes[:1]]))
    merits = _merits(find_agreement(first + runs, settings, progress.part(0.85, 0.9)), bool(truth))[len(first) :]
    ranked = [runs[index] for index in np.argsort(-merits, kind="stable")]
    if not truth:  # the first lends its names and colours to all, so it takes those that the user has given
        legend = matched_legend(find_agreement([of_run(run), ranked[0]], settings, progress.part(0.9, 0.9)), 1)
        ranked[0] = replace(ranked[0], legend=legend)
    # Anew, since all is matched to the first run, which may now be another.
    agreement = find_agreement(first + ranked, settings, progress.part(0.9, 0.95))
    for index, step in progress.part(0.95, 1).each(range(1, len(runs) + 1) if truth else ()):
        agreement.pair_scores((0, index), step)
    return MeasureStudy(agreement, bool(truth), tuple(notes))


def _under_each(
    model: Model, measures: Sequence[Measure], cubes: Sequence[Cube], progress: Progress
) -> tuple[list[Labelling], list[str]]:
    """Fit and apply a model under each measure. Return the results, and a note for each measure that fails."""
    errors: dict[int, CubelensError] = {}

    def attempt(index: int, work: Callable[[], Result]) -> Result | None:
        try:
            return work()
        except CubelensError as error:
            errors[index] = error
            return None

    def refit(index: int, step: Progress) -> Model | None:
        return attempt(index, partial(model.refit, cubes, model.seed, step, measures[index]))

    fitted = map_reporting(refit, range(len(measures)), progress.part(0, 0.5, "Clustering by each measure"))
    models, labelling = {index: one for index, one in enumerate(fitted) if one}, progress.part(0.5, 1, "Labelling")
    try:
        runs: Sequence[Run | None] = _runs_of(list(models.values()), cubes, labelling)
    except CubelensError:  # a plugin has failed on some pixel, so each is applied alone
        runs = [attempt(n, partial(models[n].apply, cubes, progress=step)) for n, step in labelling.each(list(models))]
    results = [replace(of_run(run), title=measures[n].title) for n, run in zip(models, runs, strict=True) if run]
    return results, [f"{measures[index].title} was left out. {errors[index]}" for index in sorted(errors)]


def _runs_of(models: Sequence[Model], cubes: Sequence[Cube], progress: Progress) -> list[Run]:
    """Apply the refits of one model. Their preparations differ in little, and those that agree share a pass."""
    alike, results = defaultdict(list), defaultdict(list)
    for model in models:
        alike[model.preparation.positive, model.preparation.needs_signal].append(model)
    for (group, cube), step in progress.each(list(product(alike.values(), cubes))):
        for model, result in zip(group, label_together(group, cube, step), strict=True):
            results[model].append(result)
    return [Run(model, tuple(results[model])) for model in models]


def _merits(agreement: Agreement, has_truth: bool) -> np.ndarray:
    """Return each run's kappa with the ground truth or, without one, its mean kappa with the others.

    Clusters beyond the truth's classes are no fault, so if there are any, each cluster goes to its majority.
    """
    if has_truth:
        against_truth = [agreement.fair_kappa(0, run, 1).value for run in range(1, len(agreement.parts))]
        return np.array([None, *against_truth], float)
    kappas = kappa_matrix(agreement)
    return np.nansum(kappas, axis=1) / (len(kappas) - 1)


def _cubes(run: Run) -> list[Cube]:
    """Return the run's scans, masked as they were for the run."""
    return [result.its_cube().with_mask(result.mask) for result in run.scans]
