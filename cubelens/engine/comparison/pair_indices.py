"""Indices of agreement over pairs of pixels: Campello's, and Hullermeier and Rifqi's.

Campello's are functions of four fuzzy counts of pairs: a are together in both runs, b only in the first, c only in the
second, and d in neither.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cubelens.engine.comparison.partition import T_NORMS, Partition, contingency
from cubelens.engine.core.parallel import map_threads, slices
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import standard_error

MAX_PAIRS = 1_000_000
PIECE_VALUES = 2**17
BATCHES = 32


def _ratio(top: float, bottom: float) -> float | None:
    return float(top / bottom) if bottom > 0 else None


CAMPELLO: dict[str, Callable[[float, float, float, float], float | None]] = {
    "rand": lambda a, b, c, d: _ratio(a + d, a + b + c + d),
    "adjusted_rand": lambda a, b, c, d: _ratio(2 * (a * d - b * c), (a + b) * (b + d) + (a + c) * (c + d)),
    "jaccard": lambda a, b, c, d: _ratio(a, a + b + c),
    "fowlkes_mallows": lambda a, b, c, d: _ratio(a, ((a + b) * (a + c)) ** 0.5),
    "minkowski": lambda a, b, c, d: _ratio((b + c) ** 0.5, (a + b) ** 0.5),
    "gamma": lambda a, b, c, d: _ratio(a * d - b * c, ((a + b) * (a + c) * (b + d) * (c + d)) ** 0.5),
}


@dataclass(frozen=True)
class Score:
    value: float | None
    """The value of the index, or None if it is undefined."""
    error: float | None = None
    """The standard error, or None if the value is exact."""
    ceiling: float | None = None
    """The score of the first run against itself, or None unless both runs are fuzzy."""


def pair_scores(
    first: Partition,
    second: Partition,
    t_norm: str,
    progress: Progress = SILENT,
    *,
    is_sample: bool = False,
    max_pairs: int = MAX_PAIRS,
) -> dict[str, Score]:
    """Return every index over pairs of pixels, by name. Above `max_pairs` pairs, they are estimated from a draw.

    `is_sample` says that the pixels were drawn from more, so that no index is exact.
    """
    pairs = len(first) * (len(first) - 1) / 2
    if not pairs:
        return dict.fromkeys([*CAMPELLO, "hullermeier"], Score(None))
    if first.shares is None and second.shares is None and not is_sample:
        counts = _product_counts(first, second)
        return {name: Score(index(*counts)) for name, index in (CAMPELLO | {"hullermeier": CAMPELLO["rand"]}).items()}
    pieces = _pieces(len(first), max_pairs, max(PIECE_VALUES // max(first.count, second.count), 256))
    sums = np.array(map_threads(lambda piece: _sums(first, second, t_norm, *piece), pieces, progress))
    total, is_exact = sums.sum(axis=0), pairs <= max_pairs and not is_sample
    batches = [sums[start::BATCHES].sum(axis=0) for start in range(min(BATCHES, len(sums)))]

    def score(index: Callable[..., float | None], among: slice, ceiling: float | None = None) -> Score:
        spread = [value for batch in batches if (value := index(*batch[among])) is not None]
        error = None if is_exact or len(spread) < 2 else float(standard_error(np.array(spread)))
        return Score(index(*total[among]), error, ceiling)

    exact = _product_counts(first, second) if t_norm == "product" and not is_sample else None
    scores = {}
    for name, index in CAMPELLO.items():
        ceiling = None if first.shares is None or second.shares is None else index(*total[4:8])
        scores[name] = Score(index(*exact), None, ceiling) if exact else score(index, slice(4), ceiling)
    return scores | {"hullermeier": score(lambda differences, count: float(1 - differences / count), slice(8, 10))}


def _product_counts(first: Partition, second: Partition) -> tuple[float, ...]:
    """Return a, b, c and d over all pairs under the product t-norm, from small tables.

    On hard labels, they are the counts of every t-norm.
    """
    count = len(first)
    if first.shares is None and second.shares is None:
        table = contingency(first, second).astype(object)  # whole numbers of any size
        both, ours, theirs = (((own**2).sum() - count) // 2 for own in (table, table.sum(axis=1), table.sum(axis=0)))
    else:
        table, selves = np.zeros((first.count, second.count)), np.zeros(3)
        for piece in slices(count, 2**14):
            u, v = first.columns(piece).astype(float), second.columns(piece).astype(float)
            own, other = np.einsum("ij,ij->j", u, u), np.einsum("ij,ij->j", v, v)
            table, selves = table + u @ v.T, selves + np.array([own @ other, own.sum(), other.sum()])
        squares = np.array([np.sum(own**2) for own in (table, table.sum(axis=1), table.sum(axis=0))])
        both, ours, theirs = (squares - selves) / 2
    neither = count * (count - 1) // 2 - ours - theirs + both
    return tuple(float(max(n, 0)) for n in (both, ours - both, theirs - both, neither))


def _pieces(count: int, max_pairs: int, size: int) -> list[tuple[np.ndarray, np.ndarray | None]]:
    """Return the pairs in pieces, each as (pixels, partners).

    Where the partners are None, the pixels form a chain in which each is the partner of the one before.
    """
    if count * (count - 1) / 2 <= max_pairs:
        first, second = np.triu_indices(count, 1)
        return [(first[piece], second[piece]) for piece in slices(len(first), size)]
    rng, length = np.random.default_rng(0), min(count, max_pairs)
    chain = np.concatenate([rng.choice(count, length, replace=False) for _ in range(-(-max_pairs // length))])
    chain = chain[np.append(True, np.diff(chain) != 0)]
    pieces = slices(len(chain) - 1, min(size, max_pairs // BATCHES))
    return [(chain[piece.start : piece.stop + 1], None) for piece in pieces]


def _sums(
    first: Partition, second: Partition, t_norm: str, pixels: np.ndarray, partners: np.ndarray | None
) -> list[float]:
    """Return ten sums over some pairs.

    They are a to d, the same four for the first run against itself, the summed difference between the two runs'
    distances, and the number of pairs.
    """
    (*ours, apart), (*theirs, other_apart) = (_relations(part, t_norm, pixels, partners) for part in (first, second))
    counts = [T_NORMS[t_norm](one, other).sum(dtype=float) for side in (theirs, ours) for one in ours for other in side]
    return [*counts, np.abs(apart - other_apart).sum(dtype=float), len(apart)]


def _relations(part: Partition, t_norm: str, pixels: np.ndarray, partners: np.ndarray | None) -> list[np.ndarray]:
    """Return how far each pair is in the same cluster, how far in different ones, and its distance."""

    def ends(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        own = np.ascontiguousarray(values.take(pixels, axis=0).T)
        if partners is None:
            return own[..., :-1], own[..., 1:]
        return own, np.ascontiguousarray(values.take(partners, axis=0).T)

    is_same = np.equal(*ends(part.labels))
    if part.shares is None:
        return [1.0 * is_same, 1.0 - is_same, 1.0 - is_same]
    u, v = ends(part.shares)
    common = np.minimum(u, v)
    apart = 1 - common.sum(axis=0)
    if t_norm == "product":
        return [same := np.einsum("ij,ij->j", u, v), 1 - same, apart]
    # Only a pixel's largest memberships can count, which saves trying every two clusters.
    (u_first, u_second), (v_first, v_second) = _top_two(u), _top_two(v)
    if t_norm == "min":
        crossed = np.maximum(np.minimum(u_first, v_second), np.minimum(u_second, v_first))
        return [common.max(axis=0), np.where(is_same, crossed, np.minimum(u_first, v_first)), apart]
    both = T_NORMS[t_norm]
    same = both(u, v).sum(axis=0)
    different = both(u_first, v).sum(axis=0) + both(u, v_first).sum(axis=0) - both(u_first, v_first) - same
    return [same, np.maximum(different, 0), apart]


def _top_two(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the largest and the second largest membership of each pixel, from (clusters, pixels)."""
    first, second = columns[0], np.zeros_like(columns[0])
    for column in columns[1:]:
        first, second = np.maximum(first, column), np.maximum(second, np.minimum(first, column))
    return first, second
