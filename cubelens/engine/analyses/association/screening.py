"""Which samples can be fitted on, which belong together, and whether they are enough."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.folds import equal_rows, joined
from cubelens.engine.analyses.association.learning import JUDGED_PAIRS
from cubelens.engine.analyses.association.model import MOST_MISSING, prepared_rows
from cubelens.engine.analyses.association.pairs import Pairs
from cubelens.engine.analyses.association.samples import Samples
from cubelens.engine.analyses.association.targets import Targets, self_targets
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import column_means
from cubelens.engine.core.wording import counted, listed

FEWEST = 8  # independent samples to fit on
RARE = 1 / 16  # a value that so few samples share costs nothing to keep in one fold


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


def screened(problem: Problem, progress: Progress) -> tuple[Samples, Targets, np.ndarray, np.ndarray | None]:
    """The samples that have both a spectrum and a reference, with their groups and the user's test set."""
    rows, notes = _usable(problem)
    samples, tested = problem.samples[rows], None if problem.tested is None else problem.tested[rows]
    raw = samples.spectra[:, samples.preparation.kept]
    training = np.ones(len(rows), bool) if tested is None else ~tested
    if gaps := int(np.isnan(raw).any(axis=1).sum()):
        notes.append(f"{counted(gaps, 'sample')} had missing bands, filled from their other bands.")
    if isinstance(problem.targets, SelfAssociation):
        x = prepared_rows(raw, Basis.despite_gaps(raw) if gaps else None, samples.preparation)
        measure = problem.targets.measure
        targets = self_targets(x, measure and measure.for_bands(samples.preparation.positions), progress)
    else:
        targets = problem.targets[rows].without_empty_classes()
    groups = alike = joined(equal_rows(raw), *(grouping[rows] for grouping in problem.groupings))
    if targets.kind == "values" and not problem.is_grouped and training.any():
        # Pixels or repeats of one leaf give themselves away by their one lab value.
        values, repeats = equal_rows(targets.data), -np.arange(1, len(rows) + 1)
        alike = joined(groups, _repeats(raw, values, 0))
        repeats[training] = len(rows) + _repeats(raw[training], values[training], RARE)
        if (by_value := joined(groups, repeats)).max() < groups.max():
            notes.append("Samples of exactly equal value may be repeats, and were kept in one fold.")
            groups = by_value
    cautions = samples.cautions
    if shared := np.isin(alike[~training], alike[training]).sum():
        repeating = counted(shared, "test sample")
        cautions += (f"{repeating} repeat a training sample or share its group, which flatters the result.",)
    _check(targets[np.flatnonzero(training)], groups[training], samples.kind)
    return (replace(samples, notes=(*samples.notes, *notes), cautions=cautions), targets, groups, tested)


def _usable(problem: Problem) -> tuple[np.ndarray, list[str]]:
    samples, targets = problem.samples, problem.targets
    raw, ids = samples.spectra[:, samples.preparation.kept], np.array([place.id for place in samples.places])
    gaps = np.isnan(raw)
    bridged = np.where(gaps & (gaps.mean(axis=1, keepdims=True) <= MOST_MISSING), column_means(raw), raw)
    has_spectrum = np.isfinite(prepared_rows(bridged, None, samples.preparation)).all(axis=1)
    has_reference = targets.known if isinstance(targets, Targets) else np.ones(len(raw), bool)
    notes = [
        f"{counted(gone.sum(), 'sample')} left out, without {what}: {listed(ids[gone])}."
        for what, gone in (("a usable spectrum", ~has_spectrum), ("a reference", has_spectrum & ~has_reference))
        if gone.any()
    ]
    if len(rows := np.flatnonzero(has_spectrum & has_reference)) < FEWEST:
        raise CubelensError(
            " ".join([f"A mapping needs at least {FEWEST} samples, and there are {len(rows)}.", *notes])
        )
    return rows, notes


def _repeats(raw: np.ndarray, values: np.ndarray, rare: float) -> np.ndarray:
    """Samples of one value get one number if it is rare, or if their spectra lie closer together than to any others'.

    So the many zeros of a disease score stay apart.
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


def _check(targets: Targets, groups: np.ndarray, kind: str) -> None:
    def independent(rows: np.ndarray) -> int:
        return len(set(groups[rows]))

    if (count := len(set(groups))) < FEWEST:
        raise CubelensError(
            f"A mapping needs at least {FEWEST} independent samples to fit on, and there are {count}. "
            "The members of a group count as one, and so do like spectra of exactly equal value."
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
