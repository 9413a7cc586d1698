"""The rows and columns in which samples lie.

Plain reading order is right for most trays, so a place counts as empty only where the others leave no other reading.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

MOST_ASKEW, MOST_SHEAR, SLACK = 24, 20, 4  # degrees; pixels that are not square shear a tray that is turned
JUDGES = 150  # objects from which the tray's axes are found
ALIGNED = 0.12  # of the distance between neighbours
GAP, APART = 0.35, 0.68  # of that distance: the least gap between two rows, and the least step between their middles
LEAST_FILLED = 0.6  # of a tray's places; with fewer, the objects do not lie in rows and columns
MOST_STRAYS = 0.1  # of the objects
TOLERANCE = 0.2  # of the step from one row to the next
EVEN, WIDE = 0.12, 1.7  # a single row is even if its steps are within this share; a step this many times theirs is wide
FEWEST_PLACES = 6  # fewer objects may seem to lie in a tray by chance


@dataclass(frozen=True)
class TrayShape:
    """The rows and columns of a tray. Each field has the rows' figure first, and lengths are in pixels."""

    counts: tuple[int, int]
    starts: tuple[float, float]
    steps: tuple[float, float]

    @property
    def places(self) -> int:
        return self.counts[0] * self.counts[1]

    def doubt_about(self, seen: TrayShape | None, objects: int) -> str:
        """Why the objects of another scan may not be numbered as this tray's places are, if they lie in such a tray."""
        doubt = "The tray's {} × {} places cannot be told from so few samples, so its number is not known.".format(
            *self.counts
        )
        if seen is None:
            return doubt * (min(self.counts) > 1 and objects < self.places >= FEWEST_PLACES)
        steps = [(ours, theirs) for ours, theirs in zip(self.steps, seen.steps, strict=True) if ours and theirs]
        # Empty rows make steps longer, but never shorter.
        ratios = np.array([theirs / ours for ours, theirs in steps])
        is_alike = bool(steps) and ratios.min() > 1 - TOLERANCE
        is_alike &= min(self.counts) == 1 or bool((np.abs(ratios - ratios.round()) < TOLERANCE).any())
        fewer = np.less(seen.counts, self.counts)
        is_displaced = np.subtract(seen.starts, self.starts) > np.divide(self.steps, 2)
        # A row or a column between the others is empty if they reach as far with fewer.
        reaches = [np.multiply(np.subtract(one.counts, 1), one.steps) for one in (self, seen)]
        is_spread = reaches[1] > reaches[0] * np.subtract(seen.counts, 0.5) / np.maximum(np.subtract(self.counts, 1), 1)
        if is_alike and ((fewer & (is_displaced | is_spread)).any() or (fewer[1] and seen.counts[0] > 1)):
            return doubt
        is_wider = (
            np.greater(seen.counts, self.counts).any() and objects < seen.places - 1 and objects <= self.places + 1
        )
        return "Something lies beside the tray, so its number is not known." * bool(is_alike and is_wider)


def tray_axes(centres: np.ndarray) -> tuple[np.ndarray, float]:
    """A matrix that takes points to the tray's rows and columns, and the usual distance between neighbours."""
    from scipy.spatial import KDTree

    tree = KDTree(centres)
    distances, near = tree.query(centres[:: 1 + len(centres) // JUDGES], min(len(centres), 25))
    distance = float(np.median(distances[:, 1]))
    steps = (centres[near[:, 1:]] - centres[near[:, :1]]).reshape(-1, 2)
    degrees = np.arange(-MOST_ASKEW - MOST_SHEAR, MOST_ASKEW + MOST_SHEAR + 0.25, 0.25)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    # Near neighbours count most, or a diagonal would pass for a row.
    weights = 1 / np.maximum(np.linalg.norm(steps, axis=1), distance)
    normals = np.array([[cos, -sin], [sin, cos]])
    scores = np.array([weights @ np.exp(-0.5 * (steps @ normal / (ALIGNED * distance)) ** 2) for normal in normals])
    # Rows and columns lean the same way, and by angles that differ only as far as the pixels are not square.
    first, second = np.meshgrid(degrees, degrees, indexing="ij", sparse=True)
    shear, least = np.abs(first - second), np.minimum(np.abs(first), np.abs(second))
    is_possible = (shear <= np.minimum(SLACK + 2 * least * (first * second > 0), MOST_SHEAR)) & (least <= MOST_ASKEW)
    both = (scores[0][:, None] + scores[1]) * is_possible * (1 - 0.004 * shear - 0.002 * least)
    best = np.unravel_index(both.argmax(), both.shape)
    return np.column_stack([normals[0][:, best[0]], normals[1][:, best[1]]]), distance


def lines_of(positions: np.ndarray, span: float) -> list[np.ndarray]:
    """Split the positions across some rows into those rows. `span` is the usual distance between neighbours."""
    positions = np.sort(positions)
    lines = np.split(positions, np.flatnonzero(np.diff(positions) > GAP * span) + 1)
    while len(lines) > 1 and (steps := np.diff(_middles(lines))).min() < APART * span:
        first = int(steps.argmin())
        lines[first : first + 2] = [np.concatenate(lines[first : first + 2])]
    return lines


def are_straight(lines: list[np.ndarray], span: float) -> bool:
    step = np.diff(_middles(lines)).min() if lines[1:] else span
    return bool(np.quantile([np.ptp(line) for line in lines], 0.8) < 0.75 * step)


@dataclass(frozen=True, eq=False)
class Tray:
    rows: np.ndarray
    columns: np.ndarray
    sure_places: float = np.inf
    """In a single row, the places after a gap that may or may not be an empty one are not sure."""

    @classmethod
    def of(cls, centres: np.ndarray, areas: np.ndarray, spans: np.ndarray, clumps: list[np.ndarray]) -> Tray | None:
        """None if the samples do not fill a tray. `areas` are in multiples of the usual one; `clumps` are pixels."""
        lines = list(map(lines_of, centres.T, spans))
        if not all(map(are_straight, lines, spans)):
            return None
        # As many in each row is a full tray, however unevenly they lie; unless the columns show neat gaps.
        sizes = [len(row) for row in lines[0]]
        if (
            len(sizes) > 1
            and len(set(sizes)) == 1
            and not clumps
            and list(map(len, lines[1])) != [len(sizes)] * sizes[0]
            and (max(map(np.ptp, lines[1])) > 0.33 * spans[1] or len(lines[1]) <= sizes[0])
        ):
            return None
        rows, columns = (
            _without_strays(own, centres[:, axis], areas, len(lines[1 - axis]), is_last_kept=axis == 0)
            for axis, own in enumerate(lines)
        )
        tray = cls(rows, columns)._with_gaps(clumps, spans)._widened(clumps)
        places = tray.places_of(centres)
        filled = len(set(places.tolist()) - {-1})
        # The halves of a broken sample share a place, and the last row may have only begun.
        crowded = np.count_nonzero(np.bincount(places[(places >= 0) & (areas > 0.7)]) > 1) + np.sum(places < 0)
        room = len(tray.columns) * max(len(tray.rows) - 0.5, 1)
        is_filled = filled + 2 * len(clumps) >= LEAST_FILLED * room
        return (
            tray if is_filled and crowded <= max(1, MOST_STRAYS * len(centres)) and tray._fits(centres, spans) else None
        )

    @cached_property
    def shape(self) -> TrayShape:
        rows, columns = (float(np.median(np.diff(own))) if len(own) > 1 else 0.0 for own in (self.rows, self.columns))
        starts = float(self.rows[0]), float(self.columns[0])
        return TrayShape((len(self.rows), len(self.columns)), starts, (rows, columns))

    def places_of(self, points: np.ndarray) -> np.ndarray:
        """The place of each point, from 0; -1 beyond the tray."""
        steps, indices, is_within = self.shape.steps, [], np.ones(len(points), bool)
        for along, lines, step in zip(points.T, (self.rows, self.columns), steps, strict=True):
            indices.append(np.searchsorted((lines[1:] + lines[:-1]) / 2, along))
            reach = 0.6 * (step or max(steps) or np.inf)
            is_within &= (along > lines[0] - reach) & (along < lines[-1] + reach)
        return np.where(is_within, indices[0] * len(self.columns) + indices[1], -1)

    def beside(self, place: int) -> list[int]:
        width = len(self.columns)
        in_row = (one for one in (place - 1, place + 1) if one // width == place // width)
        return [place - width, place + width, *in_row]

    def _fits(self, centres: np.ndarray, spans: np.ndarray) -> bool:
        """Rows that were laid by hand leave holes in any grid, so short rows must line up with the longest ones."""
        places = self.places_of(centres)
        (rows, columns), centres = np.divmod(places[places >= 0], len(self.columns)), centres[places >= 0]
        offsets = np.abs(centres - np.column_stack([self.rows[rows], self.columns[columns]])) / spans
        counts = np.bincount(rows)
        if np.quantile(offsets.max(axis=1), 0.75) > (0.35 if counts.max() >= len(self.columns) else 0.18):
            return False
        is_short = counts[rows] < counts.max()
        if counts.max() < len(self.columns) or not is_short.any():
            return True
        # Samples stray as far along their rows as across them.
        longest = np.array([np.sort(centres[rows == row, 1]) for row in np.flatnonzero(counts == counts.max())])
        apart = np.abs(centres[is_short, 1][:, None] - longest.mean(axis=0)).min(axis=1) / spans[1]
        return bool(np.quantile(apart, 0.7) < np.clip(6 * np.mean(offsets[:, 0]), 0.22, 0.4))

    def _with_gaps(self, clumps: list[np.ndarray], spans: np.ndarray) -> Tray:
        """With the empty rows between its own. Unless it is a single row or a clump lies there, a gap is an aisle."""
        lines, sure = [self.rows, self.columns], np.inf
        for axis, own in enumerate((self.rows, self.columns)):
            if len(gaps := np.diff(own)) < 1:
                continue
            is_single = len(lines[1 - axis]) == 1
            clumped = np.searchsorted(own, [clump[:, axis].mean() for clump in clumps]) - 1
            has_clump = np.isin(np.arange(len(gaps)), clumped)
            plain = gaps[gaps < WIDE * np.quantile(gaps, 0.3, method="lower")]
            step = spans[axis] if has_clump.all() and not is_single else np.median(plain)
            counts = np.where((has_clump | is_single) & (gaps > WIDE * step), np.round(gaps / step), 1).astype(int)
            is_even = len(plain) > 2 and np.abs(gaps / counts / step - 1).max() < EVEN + 0.1 * has_clump.any()
            if not is_even and (open_gaps := np.flatnonzero((counts > 1) & ~has_clump)).size:
                sure = counts[: open_gaps[0]].sum() + 1
            lines[axis] = np.interp(np.arange(counts.sum() + 1), np.append(0, np.cumsum(counts)), own)
        return Tray(lines[0], lines[1], sure)

    def _widened(self, clumps: list[np.ndarray]) -> Tray:
        """With the outer rows and columns in which only clumps lie."""
        lines, steps, sure = [self.rows, self.columns], self.shape.steps, self.sure_places
        for axis, end in product((0, 1), (0, -1)):
            while steps[axis]:
                beyond, margin = lines[axis][end] + (steps[axis] if end else -steps[axis]), TOLERANCE * steps[axis]
                if not any(own[:, axis].min() - margin <= beyond <= own[:, axis].max() + margin for own in clumps):
                    break
                lines[axis], sure = np.sort(np.append(lines[axis], beyond)), sure + (end == 0)
        return Tray(lines[0], lines[1], sure)


def _middles(lines: list[np.ndarray]) -> np.ndarray:
    return np.array([np.median(line) for line in lines])


def _without_strays(
    lines: list[np.ndarray], positions: np.ndarray, areas: np.ndarray, across: int, *, is_last_kept: bool
) -> np.ndarray:
    """The middles of the rows, less an outer one that is only a panel, a label or a crumb beside the tray."""
    middles, kept = _middles(lines), np.ones(len(lines), bool)
    if (
        is_last_kept
        and len(lines) == 2
        and len(lines[0]) == 1
        and across > 2
        and not 0.6 < areas[positions.argmin()] < 1.5
    ):
        return middles[1:]
    for end, inner in ((0, 1), (-1, -2)) if len(lines) > 2 and across > 2 else ():
        others = np.delete(middles, end)
        is_in_step = abs(abs(middles[end] - middles[inner]) / np.median(np.diff(others)) - 1) < TOLERANCE
        is_like = 0.5 < areas[np.abs(positions - middles[end]).argmin()] < 2
        is_rest_full = len(positions) > 0.9 * len(others) * across and across > 3 and not (end and is_last_kept)
        kept[end] = len(lines[end]) > 1 or (is_in_step and is_like and not is_rest_full)
    return middles[kept]
