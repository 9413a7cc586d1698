"""The quick part of a comparison: which clusters of the runs match, their kappas, and where they differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations

import numpy as np

from cubelens.engine.comparison.chance import Chance
from cubelens.engine.comparison.kappa import (
    Kappa,
    align,
    best_match,
    fleiss,
    majority_kappa,
    match_by_name,
    observed_table,
    pad_table,
    pairwise_fleiss,
)
from cubelens.engine.comparison.labellings import ARRAY, Labelling, Pixels
from cubelens.engine.comparison.pair_indices import MAX_PAIRS, Score, pair_scores
from cubelens.engine.comparison.partition import Partition, contingency, thin_pixels
from cubelens.engine.comparison.settings import ComparisonSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed

MAX_RUNS = 60
MAX_SHARES = 24_000_000  # memberships that are read from scans; beyond, they are a sample
FINER = 2  # times as many clusters, beyond which one-to-one matching says little

Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Agreement:
    """The matching and the kappas of some runs. Its dictionaries are keyed by pairs of runs, the earlier first."""

    labellings: tuple[Labelling, ...]
    t_norm: str
    scans: tuple[str, ...]
    pixels: int
    """The number of pixels that all runs have assigned."""
    left_out: int
    """The number of pixels that only some runs have assigned."""
    parts: tuple[Partition, ...]
    """The partition by each run, from which the indices are computed."""
    overlaps: dict[Pair, np.ndarray]
    """The contingency table of each pair's hard labels."""
    orders: dict[Pair, np.ndarray]
    """The later run's cluster for each cluster of the earlier run. Both are padded with empty clusters."""
    kappas: dict[Pair, Kappa]
    alignment: np.ndarray
    fleiss: Kappa
    pairwise_fleiss: Kappa
    own_kappa: Kappa
    """The kappa of the first run against itself."""
    _pair_scores: dict[Pair, dict[str, Score]] = field(default_factory=dict)

    @property
    def is_sample(self) -> bool:
        return len(self.parts[0]) < self.pixels

    def overlap(self, first: int, second: int) -> np.ndarray:
        return self.overlaps[first, second] if first < second else self.overlaps[second, first].T

    def partners(self, first: int, second: int) -> np.ndarray:
        """Return the cluster of `first` that each cluster of `second` stands for.

        A cluster without a match gets an index beyond the clusters of `first`.
        """
        if first == second:
            return np.arange(self.parts[first].count)
        if self.is_finer(second, first):
            table = self.overlap(first, second)
            return np.where(table.any(axis=0), table.argmax(axis=0), len(table))
        order = np.argsort(self.orders[first, second]) if first < second else self.orders[second, first]
        return order[: self.parts[second].count]

    def agreeing(self, first: int, second: int) -> np.ndarray:
        """Return a mask of the cells of the two runs' overlap whose clusters stand for one another."""
        if self.is_finer(first, second):
            return self.agreeing(second, first).T
        return self.partners(first, second) == np.arange(self.parts[first].count)[:, None]

    def matching_share(self, run: int) -> float:
        """Return the share of the pixels whose label in `run` stands for their label in the first run."""
        return float(self.overlap(0, run)[self.agreeing(0, run)].sum() / self.pixels)

    def is_finer(self, run: int, than: int, by: int = FINER) -> bool:
        """Return whether `run` has more than `by` times the clusters of `than`, and none of them match by name."""
        ours, theirs = (np.count_nonzero(self.parts[one].means) for one in (run, than))
        return bool(ours > by * theirs > by) and not match_by_name(self.parts[run], self.parts[than])

    def majority_kappa(self, first: int, second: int) -> Kappa:
        """Return the kappa after each cluster of the run with more clusters has gone to its majority in the other."""
        pair = (first, second) if self.is_finer(first, second, 1) else (second, first)
        return majority_kappa(self.overlap(*pair))

    def fair_kappa(self, first: int, second: int, by: int = FINER) -> Kappa:
        """Return the one-to-one kappa, or the majority kappa if one run has over `by` times the other's clusters."""
        uneven = self.is_finer(first, second, by) or self.is_finer(second, first, by)
        return self.majority_kappa(first, second) if uneven else self.kappas[first, second]

    def pair_scores(self, pair: Pair, progress: Progress = SILENT) -> dict[str, Score]:
        """Return the slower indices over pairs of pixels for two runs. They are computed only once."""
        if pair not in self._pair_scores:
            first, second = (self.parts[run] for run in pair)
            max_pairs = max(MAX_PAIRS // len(self.kappas), MAX_PAIRS // 10)
            with serial_blas():
                self._pair_scores[pair] = pair_scores(
                    first, second, self.t_norm, progress, is_sample=self.is_sample, max_pairs=max_pairs
                )
        return self._pair_scores[pair]


def find_agreement(
    labellings: Sequence[Labelling], settings: ComparisonSettings, progress: Progress = SILENT
) -> Agreement:
    """Match the clusters of the runs on the pixels that all have assigned, and compute their kappas."""
    labellings, scans = _on_common_scans(labellings)
    hard, positions, left_out = _common_pixels(labellings, scans, progress.part(0, 0.1))
    # A fuzzy method scores poorly even against its own labels, so beside a crisp run those are what counts.
    given = [one.run is None or not one.run.model.labels_any_scan for one in labellings]
    all_fuzzy = all(one.is_fuzzy for one in labellings)
    wanted = [settings.on == "memberships" or (settings.on == "auto" and (all_fuzzy or is_given)) for is_given in given]
    fuzzy = [is_wanted and one.shares_at is not None for one, is_wanted in zip(labellings, wanted, strict=True)]
    parts = _with_memberships(labellings, hard, fuzzy, positions, progress.part(0.1, 0.5, "Reading memberships"))
    count, t_norm, pairs = max(part.count for part in parts), settings.t_norm, list(combinations(range(len(parts)), 2))
    ranks = [_natural_order(part, count) for part in parts]
    overlaps, observed, orders, kappas = {}, {}, {}, {}
    with serial_blas():
        chance = Chance(parts, t_norm, progress.part(0.5, 0.65, "Matching clusters"))
        for (a, b), step in progress.part(0.65, 0.9, "Matching clusters").each(pairs):
            overlaps[a, b] = contingency(hard[a], hard[b])
            is_counted = parts[a] is hard[a] and parts[b] is hard[b]
            table = overlaps[a, b] / len(hard[a]) if is_counted else observed_table(parts[a], parts[b], t_norm, step)
            observed[a, b] = pad_table(table, count)
            size = max(parts[a].count, parts[b].count)
            rows, columns = ranks[a][:size], ranks[b][:size]
            named = match_by_name(parts[a], parts[b]).items()
            pins = {int(np.argmax(rows == ours)): int(np.argmax(columns == theirs)) for ours, theirs in named}
            cells = np.ix_(rows, columns)
            order, kappas[a, b] = best_match(observed[a, b][cells], chance.table(a, b)[cells], pins)
            orders[a, b] = np.append(columns[order][np.argsort(rows)], np.arange(size, count))
        alignment = align(parts, orders, ranks, t_norm, progress.part(0.9, 0.95))
        together = kappas[0, 1] if len(parts) == 2 else fleiss(parts, alignment, t_norm, chance, progress.part(0.95, 1))
        own = Kappa(1, 0)
        if t_norm != "min":
            own = Kappa(np.trace(observed_table(parts[0], parts[0], t_norm)), np.trace(chance.table(0, 0)))
        classical = pairwise_fleiss(observed, alignment, chance)
    return Agreement(
        tuple(labellings),
        t_norm,
        scans,
        len(hard[0]),
        left_out,
        tuple(parts),
        overlaps,
        orders,
        kappas,
        alignment,
        together,
        classical,
        own,
    )


def _natural_order(part: Partition, count: int) -> np.ndarray:
    """Order the clusters by size and then by where their pixels lie, with the padding last.

    Ties in matching then fall alike however the clusters are numbered.
    """
    few = part[thin_pixels(len(part), 20_000)]
    places = few.columns() @ np.sqrt(np.arange(2, len(few) + 2))
    return np.append(np.lexsort([places.round(6), -part.means.round(9)]), np.arange(part.count, count))


def _on_common_scans(labellings: Sequence[Labelling]) -> tuple[list[Labelling], tuple[str, ...]]:
    """Check that the runs can be compared, and return them with distinct titles, and the scans that all cover."""
    if not 2 <= len(labellings) <= MAX_RUNS:
        raise CubelensError(f"A comparison takes from 2 to {MAX_RUNS} runs, not {len(labellings)}.")
    titles = _distinct_titles(labellings)
    named = {scan for one in labellings for scan in one.images} - {ARRAY}
    # An array does not say which scan it is of.
    labellings = [
        replace(one.on_scan(min(named)) if len(named) == 1 and list(one.images) == [ARRAY] else one, title=title)
        for one, title in zip(labellings, titles, strict=True)
    ]
    if not (scans := tuple(scan for scan in labellings[0].images if all(scan in one.images for one in labellings))):
        where = (f"{one.title} is on {listed(one.images, 3)}" for one in labellings)
        raise CubelensError(f"These have no scan in common: {'; '.join(where)}.")
    for scan in scans:
        if len(shapes := {one.labels(scan).shape: one.title for one in labellings}) > 1:
            sizes = (f"{title} has {' × '.join(map(str, shape))}" for shape, title in shapes.items())
            raise CubelensError(f"These are not of the same pixels: {', and '.join(sizes)}.")
    return labellings, scans


def _distinct_titles(labellings: Sequence[Labelling]) -> list[str]:
    """Return the runs' titles. Equal titles get the settings in which the runs differ, or else a number."""
    titles: list[str] = []
    for one in labellings:
        twins = [other for other in labellings if other.title == one.title]
        differing = [
            f"{name.lower()} {value}"
            for name, value in one.settings.items()
            if any(twin.settings.get(name) != value for twin in twins)
        ]
        title = ", ".join([one.title, *differing[:2]])
        titles.append(f"{title} ({len(titles) + 1})" if title in titles else title)
    return titles


def _common_pixels(
    labellings: Sequence[Labelling], scans: Sequence[str], progress: Progress
) -> tuple[list[Partition], dict[str, np.ndarray], int]:
    """Find the pixels that all runs have assigned.

    Return each run's labels on them, a mask of them for each scan as packed bits, and the number of pixels left out.
    """
    labels: list[list[np.ndarray]] = [[] for _ in labellings]
    common, left_out = {}, 0
    for scan, _ in progress.each(scans):
        images = [one.labels(scan).ravel() for one in labellings]
        shared = reduce(np.logical_and, images)
        left_out += int(np.count_nonzero(reduce(np.logical_or, images)) - np.count_nonzero(shared))
        common[scan] = np.packbits(shared)
        for own, image in zip(labels, images, strict=True):
            own.append(image[shared] - 1)
    parts = [Partition(np.concatenate(own), one.names) for own, one in zip(labels, labellings, strict=True)]
    if not len(parts[0]):
        raise CubelensError("These have no pixel in common: wherever one has a label, another has none.")
    return parts, common, left_out


def _with_memberships(
    labellings: Sequence[Labelling],
    hard: list[Partition],
    fuzzy: list[bool],
    common: dict[str, np.ndarray],
    progress: Progress,
) -> list[Partition]:
    """Return the partitions with memberships for the `fuzzy` runs, on a pixel sample if all would be too many."""
    if not any(fuzzy):
        return hard
    columns = sum(len(one.legend) for one, is_fuzzy in zip(labellings, fuzzy, strict=True) if is_fuzzy and one.run)
    drawn = thin_pixels(len(hard[0]), MAX_SHARES // columns if columns else len(hard[0]))
    chosen: dict[str, Pixels] = {}
    start = 0
    for scan, bits in common.items():
        positions, size = np.flatnonzero(np.unpackbits(bits)), labellings[0].labels(scan).size
        own = drawn if isinstance(drawn, slice) else drawn[(drawn >= start) & (drawn < start + len(positions))] - start
        chosen[scan], start = slice(None) if len(positions[own]) == size else positions[own], start + len(positions)
    parts = []
    for (one, part, is_fuzzy), step in progress.each(list(zip(labellings, hard, fuzzy, strict=True))):
        if is_fuzzy and one.shares_at:
            pieces = [one.shares_at(scan, chosen[scan], bit) for scan, bit in step.each(list(chosen))]
            shares = pieces[0] if len(pieces) == 1 else np.vstack(pieces)
            # The indices take the label for the largest membership, which a merged run's need not be.
            parts.append(Partition(shares.argmax(axis=1) if one.run else part.labels[drawn], part.names, shares))
        else:
            parts.append(part if isinstance(drawn, slice) else part[drawn])
    return parts
