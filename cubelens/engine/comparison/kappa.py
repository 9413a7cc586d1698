"""Fuzzy Cohen's and Fleiss' kappa, with the clusters matched so that it is highest.

An alignment is (runs, slots): the cluster of each run in each slot, with empty clusters as padding.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, reduce
from itertools import combinations, permutations, product
from math import factorial

import numpy as np

from cubelens.engine.comparison.chance import Chance
from cubelens.engine.comparison.partition import T_NORMS, Partition, contingency, thin_pixels
from cubelens.engine.core.parallel import map_threads, slices
from cubelens.engine.core.progress import SILENT, Progress

PIECE = 2**15
SEARCH_PIXELS = 20_000  # several runs are matched on this many
MAX_ALIGNMENTS, MAX_TUPLES = 2000, 256  # that are all tried
MAX_REFINEMENTS = 4


@dataclass(frozen=True)
class Kappa:
    observed: float
    chance: float

    @property
    def value(self) -> float | None:
        """The ratio (observed - chance) / (1 - chance), or None if all agreement is by chance."""
        return (self.observed - self.chance) / (1 - self.chance) if self.chance < 1 - 1e-12 else None


def observed_table(first: Partition, second: Partition, t_norm: str, progress: Progress = SILENT) -> np.ndarray:
    """Return the mean t-norm of each cluster of one run with each of another, as (clusters, clusters)."""
    if first.shares is None and second.shares is None:
        return contingency(first, second) / len(first)

    def piece_sums(piece: slice) -> np.ndarray:
        ours, theirs = first.columns(piece), second.columns(piece)
        # Where one side is 0 or 1, every t-norm is the product.
        if t_norm == "product" or first.shares is None or second.shares is None:
            return ours.astype(float, copy=False) @ theirs.T.astype(float, copy=False)
        scratch, others = np.empty_like(theirs, np.result_type(ours, theirs)), theirs if t_norm == "min" else 1 - theirs
        sums = np.array([np.minimum(column, others, out=scratch).sum(axis=1) for column in ours], float)
        return sums if t_norm == "min" else ours.sum(axis=1)[:, None] - sums

    size = max(PIECE * 4 // max(first.count, second.count, 4), 256)
    return np.sum(map_threads(piece_sums, slices(len(first), size), progress), axis=0) / len(first)


def match_by_name(first: Partition, second: Partition) -> dict[int, int]:
    """Return a map from each cluster of the first run to the cluster of the same name in the second."""
    ours, theirs = ({name: cluster for cluster, name in enumerate(part.names) if name} for part in (first, second))
    return {ours[name]: theirs[name] for name in ours.keys() & theirs.keys()}


def best_match(observed: np.ndarray, chance: np.ndarray, pins: dict[int, int]) -> tuple[np.ndarray, Kappa]:
    """Return the column for each row of the square tables that gives the highest kappa, and that kappa.

    `pins` fixes the columns of some rows. The most agreement need not give the highest kappa, hence the loop.
    """
    from scipy.optimize import linear_sum_assignment

    rows, bonus = np.arange(len(observed)), np.zeros_like(observed)
    bonus[list(pins), list(pins.values())] = 100
    best: tuple[np.ndarray, Kappa] | None = None
    while True:
        so_far = best[1].value or 0 if best else 0
        order = linear_sum_assignment(observed - (1 - so_far) * chance + bonus, maximize=True)[1]
        kappa = Kappa(float(observed[rows, order].sum()), float(chance[rows, order].sum()))
        if best and (kappa.value or 0) <= so_far + 1e-13:
            return best
        best = order, kappa


def pad_table(table: np.ndarray, count: int) -> np.ndarray:
    """Pad a table with zeros to (count, count)."""
    return np.pad(table, [(0, count - length) for length in table.shape])


def fleiss(
    parts: Sequence[Partition], alignment: np.ndarray, t_norm: str, chance: Chance, progress: Progress = SILENT
) -> Kappa:
    """Return fuzzy Fleiss' kappa in its published form, which asks for all runs to agree at once."""
    expected = sum(chance.of(clusters) for clusters, _ in progress.each(alignment.T.tolist()))
    if all(part.shares is None for part in parts):
        slots = np.argsort(alignment, axis=1).astype(np.uint16)
        first, *others = (own[part.labels] for part, own in zip(parts, slots, strict=True))
        return Kappa(float(np.mean(reduce(np.logical_and, (other == first for other in others)))), expected)
    observed = sum(_unanimity(parts, clusters, t_norm) for clusters, _ in progress.each(alignment.T.tolist()))
    return Kappa(observed, expected)


def pairwise_fleiss(observed: dict[tuple[int, int], np.ndarray], alignment: np.ndarray, chance: Chance) -> Kappa:
    """Return the form of kappa that is Fleiss' own on hard labels.

    `observed` holds the padded table of each pair of runs.
    """
    agreement = [observed[a, b][alignment[a], alignment[b]].sum() for a, b in combinations(range(len(alignment)), 2)]
    return Kappa(float(np.mean(agreement)), sum(map(chance.pooled, alignment.T.tolist())))


def align(
    parts: Sequence[Partition],
    orders: dict[tuple[int, int], np.ndarray],
    ranks: Sequence[np.ndarray],
    t_norm: str,
    progress: Progress,
) -> np.ndarray:
    """Return the alignment with the highest Fleiss' kappa, with the first run's clusters in their own order.

    `orders` holds the best match of each pair of runs, and `ranks` the order in which each run's clusters are tried.
    """
    count, runs = len(orders[0, 1]), range(len(parts))
    if len(parts) == 2:
        return np.array([np.arange(count), orders[0, 1]])
    few = [part[thin_pixels(len(part), SEARCH_PIXELS)] for part in parts]
    chance, pins = Chance(few, t_norm), {pair: match_by_name(parts[pair[0]], parts[pair[1]]) for pair in orders}

    @cache
    def slot(clusters: tuple[int, ...]) -> np.ndarray:
        progress.report(0.5)
        return np.array([_unanimity(few, clusters, t_norm), chance.of(clusters)])

    def merit(alignment: np.ndarray) -> tuple[int, float]:
        slots = np.argsort(alignment, axis=1)
        kept = sum(slots[a, ours] == slots[b, theirs] for (a, b), own in pins.items() for ours, theirs in own.items())
        return kept, round(Kappa(*np.sum([slot(tuple(own)) for own in alignment.T.tolist()], axis=0)).value or 0, 12)

    if count ** len(parts) <= MAX_TUPLES and factorial(count) ** (len(parts) - 1) <= MAX_ALIGNMENTS:
        tried = [np.array([ranks[0], *rest]) for rest in product(*map(permutations, ranks[1:]))]
    else:
        towards = {**orders, **{(b, a): np.argsort(order) for (a, b), order in orders.items()}}
        led = (np.array([towards.get((leader, run), np.arange(count)) for run in runs]) for leader in runs)
        tried = [alignment[:, rank] for alignment, rank in zip(led, ranks, strict=True)]
        tried.append(_refine_alignment(few, max(tried, key=merit), t_norm, progress))
    best = max(tried, key=merit)
    return best[:, np.argsort(best[0])]


def _unanimity(parts: Sequence[Partition], clusters: Sequence[int], t_norm: str) -> float:
    """Return the mean t-norm of the memberships in one cluster of every run."""
    columns = (part.column(cluster) for part, cluster in zip(parts, clusters, strict=True))
    return float(reduce(T_NORMS[t_norm], columns).mean(dtype=float))


def _refine_alignment(parts: Sequence[Partition], alignment: np.ndarray, t_norm: str, progress: Progress) -> np.ndarray:
    """Match each run in turn to what all the others agree on. Shuffled pixels stand in for chance."""
    rng, count, alignment = np.random.default_rng(0), alignment.shape[1], alignment.copy()
    pixels = thin_pixels(len(parts[0]), max(SEARCH_PIXELS * 12 // count, 500))
    parts = [part[pixels] for part in parts]
    shuffled = [part[rng.permutation(len(part))] for part in parts]

    def in_slots(part: Partition, run: int) -> np.ndarray:
        columns = part.columns().astype(np.float32 if part.shares is None else float, copy=False)
        return np.pad(columns, ((0, count - part.count), (0, 0)))[alignment[run]]

    def table(own: Sequence[Partition], columns: list[np.ndarray], run: int) -> np.ndarray:
        agreed = Partition(
            own[run].labels, ("",) * count, reduce(T_NORMS[t_norm], columns[:run] + columns[run + 1 :]).T
        )
        return pad_table(observed_table(agreed, own[run], t_norm), count)

    columns, shuffled_columns = ([in_slots(part, run) for run, part in enumerate(own)] for own in (parts, shuffled))
    for _ in range(MAX_REFINEMENTS):
        before = alignment.copy()
        for run in range(len(parts)):
            progress.report(0.5)
            observed, slots = table(parts, columns, run), np.arange(count)
            # An empty slot says nothing, and must not scramble what is there.
            observed[slots, alignment[run]] += 1e-9
            alignment[run] = best_match(observed, table(shuffled, shuffled_columns, run), {})[0]
            if not np.array_equal(before[run], alignment[run]):
                columns[run], shuffled_columns[run] = in_slots(parts[run], run), in_slots(shuffled[run], run)
        if np.array_equal(before, alignment):
            break
    return alignment


def majority_kappa(table: np.ndarray) -> Kappa:
    """Return the kappa after each finer cluster has gone to its majority among the coarser clusters.

    `table` counts the pixels by (finer, coarser) cluster. No pixel has a vote on itself, or tiny clusters would always
    agree.
    """
    confusion, sizes = np.zeros((table.shape[1],) * 2), table.sum(axis=0)
    for row in table[table.any(axis=1)]:
        present = np.flatnonzero(row)
        votes = row[present] - np.eye(len(present))
        if votes.any():
            winners = votes == votes.max(axis=1, keepdims=True)
            confusion[np.ix_(present, present)] += row[present, None] * winners / winners.sum(axis=1, keepdims=True)
        else:  # alone in its cluster, it is left to chance
            confusion[present[0]] += sizes / sizes.sum()
    confusion /= sizes.sum()
    return Kappa(float(np.trace(confusion)), float(confusion.sum(axis=0) @ confusion.sum(axis=1)))
