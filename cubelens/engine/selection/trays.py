"""Finding the rows and columns in which samples lie.

Plain reading order is right for most trays, so a place counts as empty only where the others leave no other reading.
Here a "line" is a row or a column of the tray, and what is said of rows holds for columns too. A "clump" is an object
that consists of several samples that touch.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

# Finding the tray's axes. Angles are in degrees.
MAX_ASKEW = 24  # how far a tray may be turned
MAX_SHEAR = 20  # between the turns of rows and columns; pixels that are not square shear a tray that is turned
SHEAR_SLACK = 4  # the shear that is allowed even in a straight tray
ANGLE_STEP = 0.25
SHEAR_COST, TURN_COST = 0.004, 0.002  # of the score, for each degree, so that a straight tray wins a tie
AXIS_OBJECTS, AXIS_NEIGHBOURS = 150, 25  # about so many objects are compared with so many of their nearest
ALIGNED = 0.12  # neighbours are in line to within about this share of the spacing

# Finding rows. Lengths are shares of the spacing, which is the usual distance between neighbours.
MIN_ROW_GAP, MIN_ROW_STEP = 0.35, 0.68  # between the nearest objects of two rows, and between the rows' middles
STRAIGHT_SHARE, MAX_ROW_WIDTH = 0.8, 0.75  # so many rows must be narrower than this share of the least row step
MAX_COLUMN_WIDTH = 0.33  # a wider column is too ragged to show where a sample is missing
STEP_TOLERANCE = 0.2  # steps between rows that differ by a smaller share are the same
WIDE_STEP = 1.7  # a step this many times the usual one may hide an empty row
SHORT_STEP_QUANTILE = 0.3  # the step at this quantile is taken to hide none
EVEN_STEPS, CLUMP_SLACK = 0.12, 0.1  # the steps of an even row are within this share, plus this if it holds a clump
MAX_OVERHANG = 0.6  # of a step; a point further beyond the outer row is not in the tray

# Deciding whether the objects fill a tray. Areas are multiples of the usual one.
MIN_FILLED = 0.6  # of a tray's places; with fewer, the objects do not lie in rows and columns
MAX_STRAYS = 0.1  # the share of the objects that may lie outside the tray or crowd a place
MIN_PLACES = 6  # fewer objects may seem to lie in a tray by chance
WHOLE_AREA = 0.7  # a smaller object may be half of a broken sample
ALIKE_AREAS, ALIKE_IN_TWO_ROWS = (0.5, 2), (0.6, 1.5)  # a lone object outside this range is no sample
FULL_SHARE = 0.9  # beside a tray with so many places filled, a lone object starts no new row
CENTRED_SHARE = 0.75  # so many objects must lie near the middle of their places...
MAX_OFFSET, MAX_OFFSET_IF_SPARSE = 0.35, 0.18  # ...within this share of the spacing, or this if no row is full
LINED_UP_SHARE = 0.7  # so many objects of the short rows must line up with the columns of the longest rows...
SCATTER_FACTOR, LINED_UP_RANGE = 6, (0.22, 0.4)  # ...within so many mean offsets across the rows, kept in this range


@dataclass(frozen=True)
class TrayShape:
    """The rows and columns of a tray. Each field gives the figure for the rows first, and lengths are in pixels."""

    counts: tuple[int, int]
    starts: tuple[float, float]
    steps: tuple[float, float]

    @property
    def places(self) -> int:
        return self.counts[0] * self.counts[1]

    def doubt_about(self, seen: TrayShape | None, objects: int) -> str:
        """Return why another scan's objects cannot be numbered by this tray's places, or "" if they can.

        `seen` is the tray that was found in that scan, if any, and `objects` is how many objects the scan has.
        """
        rows, columns = self.counts
        too_few = (
            f"The tray's {rows} × {columns} places cannot be told from so few samples, so its number is not known."
        )
        if seen is None:
            return too_few if min(self.counts) > 1 and objects < self.places and self.places >= MIN_PLACES else ""
        if not self._has_steps_of(seen):
            return ""
        fewer = np.less(seen.counts, self.counts)
        is_displaced = np.subtract(seen.starts, self.starts) > np.divide(self.steps, 2)
        # A row or a column between the others is empty if they reach as far with fewer.
        reaches = [np.multiply(np.subtract(one.counts, 1), one.steps) for one in (self, seen)]
        is_spread = reaches[1] > reaches[0] * np.subtract(seen.counts, 0.5) / np.maximum(np.subtract(self.counts, 1), 1)
        if (fewer & (is_displaced | is_spread)).any() or (fewer[1] and seen.counts[0] > 1):
            return too_few
        if np.greater(seen.counts, self.counts).any() and objects < seen.places - 1 and objects <= self.places + 1:
            return "Something lies beside the tray, so its number is not known."
        return ""

    def _has_steps_of(self, seen: TrayShape) -> bool:
        """Return whether `seen` can be the same tray. Empty rows make its steps longer, but never shorter."""
        steps = zip(self.steps, seen.steps, strict=True)
        ratios = np.array([theirs / ours for ours, theirs in steps if ours and theirs])
        if not ratios.size or ratios.min() <= 1 - STEP_TOLERANCE:
            return False
        return min(self.counts) == 1 or bool((np.abs(ratios - ratios.round()) < STEP_TOLERANCE).any())


def tray_axes(centres: np.ndarray) -> tuple[np.ndarray, float]:
    """Return a matrix that turns points onto the tray's axes, and the usual distance between neighbours."""
    from scipy.spatial import KDTree

    tree = KDTree(centres)
    distances, near = tree.query(centres[:: 1 + len(centres) // AXIS_OBJECTS], min(len(centres), AXIS_NEIGHBOURS))
    distance = float(np.median(distances[:, 1]))
    steps = (centres[near[:, 1:]] - centres[near[:, :1]]).reshape(-1, 2)
    degrees = np.arange(-MAX_ASKEW - MAX_SHEAR, MAX_ASKEW + MAX_SHEAR + ANGLE_STEP, ANGLE_STEP)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    # Near neighbours count most, or a diagonal would pass for a row.
    weights = 1 / np.maximum(np.linalg.norm(steps, axis=1), distance)
    normals = np.array([[cos, -sin], [sin, cos]])
    scores = np.array([weights @ np.exp(-0.5 * (steps @ normal / (ALIGNED * distance)) ** 2) for normal in normals])
    # Rows and columns lean the same way, and by angles that differ only as far as the pixels are not square.
    first, second = np.meshgrid(degrees, degrees, indexing="ij", sparse=True)
    shear, least = np.abs(first - second), np.minimum(np.abs(first), np.abs(second))
    allowed = np.minimum(SHEAR_SLACK + 2 * least * (first * second > 0), MAX_SHEAR)
    is_possible = (shear <= allowed) & (least <= MAX_ASKEW)
    both = (scores[0][:, None] + scores[1]) * is_possible * (1 - SHEAR_COST * shear - TURN_COST * least)
    best = np.unravel_index(both.argmax(), both.shape)
    return np.column_stack([normals[0][:, best[0]], normals[1][:, best[1]]]), distance


def split_into_rows(positions: np.ndarray, spacing: float) -> list[np.ndarray]:
    """Group positions, measured across the rows, into rows. `spacing` is the usual distance between neighbours."""
    positions = np.sort(positions)
    lines = np.split(positions, np.flatnonzero(np.diff(positions) > MIN_ROW_GAP * spacing) + 1)
    while len(lines) > 1 and (steps := np.diff(row_middles(lines))).min() < MIN_ROW_STEP * spacing:
        first = int(steps.argmin())
        lines[first : first + 2] = [np.concatenate(lines[first : first + 2])]
    return lines


def are_straight(lines: list[np.ndarray], spacing: float) -> bool:
    """Return whether most rows are clearly narrower than the step from one row to the next."""
    step = np.diff(row_middles(lines)).min() if lines[1:] else spacing
    return bool(np.quantile([np.ptp(line) for line in lines], STRAIGHT_SHARE) < MAX_ROW_WIDTH * step)


@dataclass(frozen=True, eq=False)
class Tray:
    """The middles of a tray's rows and columns, along its own axes."""

    rows: np.ndarray
    columns: np.ndarray
    sure_places: float = np.inf
    """The number of places before the first gap in a single row that may or may not be an empty place."""

    @classmethod
    def of(cls, centres: np.ndarray, areas: np.ndarray, spacings: np.ndarray, clumps: list[np.ndarray]) -> Tray | None:
        """Fit a tray to the centres of single samples, or return None if reading order describes them better.

        `areas` are multiples of the usual area, `spacings` are the distances between neighbours along each axis, and
        `clumps` hold the pixels of each clump.
        """
        lines = list(map(split_into_rows, centres.T, spacings))
        if not all(map(are_straight, lines, spacings)):
            return None
        # As many in each row is a full tray, however unevenly they lie; unless the columns show neat gaps.
        in_rows, in_columns = ([len(line) for line in own] for own in lines)
        has_equal_rows = len(in_rows) > 1 and len(set(in_rows)) == 1 and not clumps
        is_full_grid = in_columns == [len(in_rows)] * in_rows[0]
        has_neat_gaps = len(in_columns) > in_rows[0] and max(map(np.ptp, lines[1])) <= MAX_COLUMN_WIDTH * spacings[1]
        if has_equal_rows and not (is_full_grid or has_neat_gaps):
            return None
        rows, columns = (
            _without_strays(own, centres[:, axis], areas, len(lines[1 - axis]), is_last_kept=axis == 0)
            for axis, own in enumerate(lines)
        )
        tray = cls(rows, columns)._with_gaps(clumps, spacings)._with_clump_rows(clumps)
        places = tray.places_of(centres)
        filled = len(set(places.tolist()) - {-1})
        # The halves of a broken sample share a place, and the last row may have only begun.
        crowded = np.count_nonzero(np.bincount(places[(places >= 0) & (areas > WHOLE_AREA)]) > 1) + np.sum(places < 0)
        room = len(tray.columns) * max(len(tray.rows) - 0.5, 1)
        is_filled = filled + 2 * len(clumps) >= MIN_FILLED * room
        is_orderly = crowded <= max(1, MAX_STRAYS * len(centres))
        return tray if is_filled and is_orderly and tray._fits(centres, spacings) else None

    @cached_property
    def shape(self) -> TrayShape:
        rows, columns = (float(np.median(np.diff(own))) if len(own) > 1 else 0.0 for own in (self.rows, self.columns))
        starts = float(self.rows[0]), float(self.columns[0])
        return TrayShape((len(self.rows), len(self.columns)), starts, (rows, columns))

    def places_of(self, points: np.ndarray) -> np.ndarray:
        """Return the place of each point, counted from 0 in reading order, or -1 for a point beyond the tray."""
        steps, indices, is_within = self.shape.steps, [], np.ones(len(points), bool)
        for along, lines, step in zip(points.T, (self.rows, self.columns), steps, strict=True):
            indices.append(np.searchsorted((lines[1:] + lines[:-1]) / 2, along))
            reach = MAX_OVERHANG * (step or max(steps) or np.inf)
            is_within &= (along > lines[0] - reach) & (along < lines[-1] + reach)
        return np.where(is_within, indices[0] * len(self.columns) + indices[1], -1)

    def neighbours(self, place: int) -> list[int]:
        """Return the places above, below and on either side of a place. Some may lie beyond the tray."""
        width = len(self.columns)
        in_row = (one for one in (place - 1, place + 1) if one // width == place // width)
        return [place - width, place + width, *in_row]

    def _fits(self, centres: np.ndarray, spacings: np.ndarray) -> bool:
        """Return whether the objects lie close enough to their places.

        Rows that were laid by hand leave holes in any grid, so short rows must line up with the longest ones.
        """
        places = self.places_of(centres)
        (rows, columns), centres = np.divmod(places[places >= 0], len(self.columns)), centres[places >= 0]
        offsets = np.abs(centres - np.column_stack([self.rows[rows], self.columns[columns]])) / spacings
        counts = np.bincount(rows)
        has_full_row = counts.max() >= len(self.columns)
        if np.quantile(offsets.max(axis=1), CENTRED_SHARE) > (MAX_OFFSET if has_full_row else MAX_OFFSET_IF_SPARSE):
            return False
        is_short = counts[rows] < counts.max()
        if not has_full_row or not is_short.any():
            return True
        # Samples stray as far along their rows as across them.
        longest = np.array([np.sort(centres[rows == row, 1]) for row in np.flatnonzero(counts == counts.max())])
        apart = np.abs(centres[is_short, 1][:, None] - longest.mean(axis=0)).min(axis=1) / spacings[1]
        allowed = np.clip(SCATTER_FACTOR * np.mean(offsets[:, 0]), *LINED_UP_RANGE)
        return bool(np.quantile(apart, LINED_UP_SHARE) < allowed)

    def _with_gaps(self, clumps: list[np.ndarray], spacings: np.ndarray) -> Tray:
        """Return the tray with the empty rows that lie between its own.

        A wide gap is taken for an aisle, unless the tray is a single row or a clump lies in the gap.
        """
        lines, sure = [self.rows, self.columns], np.inf
        for axis, own in enumerate((self.rows, self.columns)):
            if len(gaps := np.diff(own)) < 1:
                continue
            is_single = len(lines[1 - axis]) == 1
            clumped = np.searchsorted(own, [clump[:, axis].mean() for clump in clumps]) - 1
            has_clump = np.isin(np.arange(len(gaps)), clumped)
            plain = gaps[gaps < WIDE_STEP * np.quantile(gaps, SHORT_STEP_QUANTILE, method="lower")]
            step = spacings[axis] if has_clump.all() and not is_single else np.median(plain)
            counts = np.where((has_clump | is_single) & (gaps > WIDE_STEP * step), np.round(gaps / step), 1).astype(int)
            unevenness = np.abs(gaps / counts / step - 1).max()
            is_even = len(plain) > 2 and unevenness < EVEN_STEPS + CLUMP_SLACK * has_clump.any()
            if not is_even and (open_gaps := np.flatnonzero((counts > 1) & ~has_clump)).size:
                sure = counts[: open_gaps[0]].sum() + 1
            lines[axis] = np.interp(np.arange(counts.sum() + 1), np.append(0, np.cumsum(counts)), own)
        return Tray(lines[0], lines[1], sure)

    def _with_clump_rows(self, clumps: list[np.ndarray]) -> Tray:
        """Return the tray with the outer rows and columns in which only clumps lie."""
        lines, steps, sure = [self.rows, self.columns], self.shape.steps, self.sure_places
        for axis, end in product((0, 1), (0, -1)):
            while steps[axis]:
                beyond = lines[axis][end] + (steps[axis] if end else -steps[axis])
                margin = STEP_TOLERANCE * steps[axis]
                if not any(own[:, axis].min() - margin <= beyond <= own[:, axis].max() + margin for own in clumps):
                    break
                lines[axis], sure = np.sort(np.append(lines[axis], beyond)), sure + (end == 0)
        return Tray(lines[0], lines[1], sure)


def row_middles(lines: list[np.ndarray]) -> np.ndarray:
    return np.array([np.median(line) for line in lines])


def _without_strays(
    lines: list[np.ndarray], positions: np.ndarray, areas: np.ndarray, across: int, *, is_last_kept: bool
) -> np.ndarray:
    """Return the middles of the rows, less an outer row that is only a panel, a label or a crumb beside the tray.

    `across` is the number of columns. `is_last_kept` allows for a last row that has only been begun.
    """
    middles, kept = row_middles(lines), np.ones(len(lines), bool)
    if across <= 2:
        return middles
    if is_last_kept and len(lines) == 2 and len(lines[0]) == 1:
        return middles if ALIKE_IN_TWO_ROWS[0] < areas[positions.argmin()] < ALIKE_IN_TWO_ROWS[1] else middles[1:]
    for end, inner in ((0, 1), (-1, -2)) if len(lines) > 2 else ():
        others = np.delete(middles, end)
        is_in_step = abs(abs(middles[end] - middles[inner]) / np.median(np.diff(others)) - 1) < STEP_TOLERANCE
        is_alike = ALIKE_AREAS[0] < areas[np.abs(positions - middles[end]).argmin()] < ALIKE_AREAS[1]
        is_rest_full = len(positions) > FULL_SHARE * len(others) * across and across > 3 and not (end and is_last_kept)
        kept[end] = len(lines[end]) > 1 or (is_in_step and is_alike and not is_rest_full)
    return middles[kept]
