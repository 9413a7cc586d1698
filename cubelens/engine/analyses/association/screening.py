"""Deciding which samples can be fitted on, which belong together, and whether there are enough of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.groups import group_equal_rows, merge_groups
from cubelens.engine.analyses.association.learning import SCORED_PAIRS
from cubelens.engine.analyses.association.pairs import Pairs
from cubelens.engine.analyses.association.rows import MAX_MISSING, prepared_rows
from cubelens.engine.analyses.association.samples import Samples, are_included
from cubelens.engine.analyses.association.targets import Targets, self_targets
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import column_means
from cubelens.engine.core.wording import counted, listed

MIN_SAMPLES = 8  # independent samples to fit on
MIN_VARIED_GROUPS = 4  # two outer folds, and two inner ones
RARE_SHARE = 1 / 16  # a value that so few samples share costs nothing to keep in one fold


@dataclass(frozen=True)
class SelfAssociation:
    """A request to take the dissimilarities between the spectra themselves as the target."""

    measure: Measure | None
    """The measure that gives the dissimilarities. None stands for 1 - Kendall's tau."""


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The samples and targets of a mapping, before they are screened."""

    samples: Samples
    targets: Targets | SelfAssociation
    groupings: Sequence[np.ndarray] = ()
    """Arrays of group numbers. Samples that share a number in any of them stay in one fold."""
    is_grouped: bool = False
    """Whether the user has said which samples belong together."""
    tested: np.ndarray | None = None
    """A mask of the samples in the user's own test set, if there is one."""
    exclusions: Sequence[str] = ()
    """The reason why the user has excluded each sample, or an empty string."""


@dataclass(frozen=True, eq=False)
class Screened:
    """The samples that have both a spectrum and a reference."""

    samples: Samples
    targets: Targets
    groups: np.ndarray
    """Samples that share a number stay in one fold."""
    replicates: np.ndarray
    """Samples that share a number and a value are surely one sample, and do not merely happen to agree."""
    tested: np.ndarray | None


def screen_samples(data: TrainingData, progress: Progress) -> Screened:
    """Leave out the samples that cannot be used, and find those that belong together.

    Replicates must not be split between training and testing. If the user gave no groups, samples with the same lab
    value may count as replicates.
    """
    rows, notes = _usable_rows(data)
    reasons = zip(data.samples.places, data.exclusions, strict=False)
    excluded = (*data.samples.excluded, *((place.id, reason) for place, reason in reasons if reason))
    if excluded:
        names = listed((f"{name} ({reason})" for name, reason in excluded), 12)
        notes.append(
            f"{counted(len(excluded), 'object' if data.samples.kind == 'objects' else 'sample')} excluded: {names}."
        )
    samples = replace(data.samples[rows], excluded=excluded)
    tested = None if data.tested is None else data.tested[rows]
    raw = samples.spectra[:, samples.preparation.kept]
    training = np.ones(len(rows), bool) if tested is None else ~tested
    if gaps := int(np.isnan(raw).any(axis=1).sum()):
        notes.append(f"{counted(gaps, 'sample')} had missing bands, filled from their other bands.")
    if isinstance(data.targets, SelfAssociation):
        x = prepared_rows(raw, Basis.of_incomplete(raw) if gaps else None, samples.preparation)
        measure = data.targets.measure
        targets = self_targets(x, measure and measure.for_bands(samples.preparation.positions), progress)
    else:
        targets = data.targets[rows].without_empty_classes()
    groups = alike = merge_groups(group_equal_rows(raw), *(grouping[rows] for grouping in data.groupings))
    if targets.kind == "values" and not data.is_grouped and training.any():
        # Pixels or replicates of one leaf can be recognised by their equal lab values.
        values, repeats = group_equal_rows(targets.data), -np.arange(1, len(rows) + 1)
        alike = merge_groups(groups, _group_replicates(raw, values, 0))
        repeats[training] = len(rows) + _group_replicates(raw[training], values[training], RARE_SHARE)
        if (by_value := merge_groups(groups, repeats)).max() < groups.max():
            notes.append("Samples of exactly equal value may be repeats, and were kept in one fold.")
            groups = by_value
    cautions = samples.cautions
    if shared := np.isin(alike[~training], alike[training]).sum():
        repeating = counted(shared, "test sample")
        cautions += (f"{repeating} repeat a training sample or share its group, which flatters the result.",)
    _check_targets(targets[np.flatnonzero(training)], groups[training], samples.kind)
    samples = replace(samples, notes=(*samples.notes, *notes), cautions=cautions)
    return Screened(samples, targets, groups, alike * len(rows) + groups, tested)


def _usable_rows(data: TrainingData) -> tuple[np.ndarray, list[str]]:
    """Return the rows that have both a spectrum and a reference, and notes on the others."""
    samples, targets = data.samples, data.targets
    raw, ids = samples.spectra[:, samples.preparation.kept], np.array([place.id for place in samples.places])
    gaps = np.isnan(raw)
    bridged = np.where(gaps & (gaps.mean(axis=1, keepdims=True) <= MAX_MISSING), column_means(raw), raw)
    has_spectrum = np.isfinite(prepared_rows(bridged, None, samples.preparation)).all(axis=1)
    has_reference = targets.known if isinstance(targets, Targets) else np.ones(len(raw), bool)
    is_wanted = are_included(data.exclusions, len(raw))
    has_spectrum, has_reference = has_spectrum | ~is_wanted, has_reference | ~is_wanted
    notes = [
        f"{counted(gone.sum(), 'sample')} left out, without {what}: {listed(ids[gone])}."
        for what, gone in (("a usable spectrum", ~has_spectrum), ("a reference", has_spectrum & ~has_reference))
        if gone.any()
    ]
    if len(rows := np.flatnonzero(has_spectrum & has_reference & is_wanted)) < MIN_SAMPLES:
        too_few = f"A mapping needs at least {MIN_SAMPLES} samples, and there are {len(rows)}."
        raise CubelensError(" ".join([too_few, *notes]))
    return rows, notes


def _group_replicates(raw: np.ndarray, values: np.ndarray, rare: float) -> np.ndarray:
    """Return group numbers that join the samples that are likely to be replicates.

    Samples of one value are joined if at most the share `rare` of all samples has it, or if their spectra lie closer
    together than to those of any other value. So the many zeros of a disease score stay apart.
    """
    from scipy.sparse import csr_array
    from sklearn.neighbors import NearestNeighbors

    _, owners, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(sizes) in (1, len(values)):
        return np.arange(len(values))
    x = np.nan_to_num(raw - column_means(raw))
    centres = csr_array((1 / sizes[owners], (owners, np.arange(len(x))))) @ x
    spreads = np.sqrt(np.bincount(owners, np.square(x - centres[owners]).sum(axis=1)) / np.maximum(sizes - 1, 1))
    is_tight = 2 * spreads < NearestNeighbors(n_neighbors=1).fit(centres).kneighbors()[0][:, 0]
    return np.where((is_tight | (sizes <= rare * len(x)))[owners], owners, len(x) + np.arange(len(x)))


def _check_targets(targets: Targets, groups: np.ndarray, kind: str) -> None:
    """Refuse targets that are constant, or that have too few independent samples."""

    def independent(rows: np.ndarray) -> int:
        return len(set(groups[rows]))

    def are_enough(rows: np.ndarray, values: np.ndarray) -> bool:
        """Fewer groups will do if each can be fitted on alone, as trays of different leaves can."""
        if (count := independent(rows)) >= MIN_SAMPLES or count < MIN_VARIED_GROUPS:
            return count >= MIN_SAMPLES
        return all(len(np.unique(values[rows & (groups == one)], axis=0)) > 1 for one in set(groups[rows]))

    if not are_enough(np.ones(len(groups), bool), targets.data):
        count = len(set(groups))
        raise CubelensError(
            f"A mapping needs at least {MIN_SAMPLES} independent samples to fit on, and there are {count}. "
            "The members of a group count as one, and so do like spectra of exactly equal value. "
            f"Or it needs {MIN_VARIED_GROUPS} groups, if the target varies within each."
        )
    for name, column in zip(targets.names, targets.data.T, strict=False):
        if targets.kind == "classes" and (count := independent(column > 0)) < 2:
            raise CubelensError(
                f"The class {name} has {counted(count, 'independent sample')} to fit on. Each needs at least 2."
            )
        if targets.kind == "values" and not are_enough(np.isfinite(column), column):
            count = independent(np.isfinite(column))
            raise CubelensError(
                f"{name} has a value for {counted(count, 'independent sample')}; it needs {MIN_SAMPLES}."
            )
        if np.nanmin(column) == np.nanmax(column):
            what, value = (targets.title, name) if targets.kind == "classes" else (name, f"{np.nanmin(column):g}")
            raise CubelensError(f"Every sample has {value} for {what}. A constant target cannot be predicted.")
    if not Pairs(targets, SCORED_PAIRS).distances_vary:
        raise CubelensError(f"All {kind} are equally far apart in {targets.title}, so there is nothing to map.")
