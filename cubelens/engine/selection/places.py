"""Numbering objects by their places in a tray, so that one that is missing or touches another shifts no id."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress, product

import numpy as np

from cubelens.engine.selection.necks import split_at_necks
from cubelens.engine.wording import listed

MOST_ASKEW, MOST_SHEAR = 24, 15  # degrees; pixels that are not square shear a tray that is turned
JUDGES = 150  # objects from which the tray's axes are found
ALIGNED = 0.12  # of the distance between neighbours
APART = 0.4  # two rows are at least this share of that distance apart
SMALL, LARGE, HUGE = 0.25, 1.6, 5.0  # times the usual area
LEAST_FILLED = 0.6  # of a tray's places; with fewer, the objects do not lie in rows and columns
MOST_STRAYS = 0.1  # of the objects of usual size
TOLERANCE = 0.2  # of the step from one row to the next
CLAIM = 0.15  # a clump covers each free place that holds this share of it


@dataclass(frozen=True)
class TrayShape:
    """The rows and columns of a tray. Each field has the rows' figure first, and lengths are in pixels."""

    counts: tuple[int, int]
    starts: tuple[float, float]
    steps: tuple[float, float]

    def doubt(self, usual: TrayShape) -> str:
        """Why its places may not be numbered as the `usual` ones are, if it is that tray with a whole side empty."""
        steps = [(ours, theirs) for ours, theirs in zip(self.steps, usual.steps, strict=True) if ours]
        if not steps or any(abs(ours - theirs) > TOLERANCE * theirs for ours, theirs in steps):
            return ""
        fewer = np.less(self.counts, usual.counts)
        is_displaced = np.subtract(self.starts, usual.starts) > np.divide(usual.steps, 2)
        if (fewer & is_displaced).any() or (fewer[1] and self.counts[0] > 1):
            sizes = (f"{rows} × {columns}" for rows, columns in (self.counts, usual.counts))
            return "Only {} of the tray's {} places are seen, so its number is not known.".format(*sizes)
        return ""


@dataclass(frozen=True)
class Placed:
    label: int
    """The object's number in the image."""
    name: str
    """What follows the scan's name in its id; empty where the objects are only counted through."""
    doubt: str = ""


def place_objects(labels: np.ndarray, stretch: float) -> tuple[list[Placed], TrayShape | None]:
    """The objects of a label image in reading order, and their tray if they lie in one."""
    from scipy import ndimage

    boxes = ndimage.find_objects(labels)
    pixels = [
        (np.argwhere(labels[box] == label) + [side.start for side in box]) * (stretch, 1)
        for label, box in enumerate(boxes, 1)
    ]
    if len(pixels) < 2:
        return [Placed(1, "")] * len(pixels), None
    areas = np.array([len(own) for own in pixels])
    areas = areas / (usual := np.quantile(areas[areas > 0.1 * np.quantile(areas, 0.75)], 0.5, method="lower"))
    samples = np.ones(len(areas), int)
    for index in np.flatnonzero((areas >= LARGE) & (areas < 2 * HUGE)).tolist():
        parts = np.bincount(split_at_necks(labels[boxes[index]] == index + 1, stretch).ravel())[1:] / usual
        samples[index] = max(np.count_nonzero((parts > 0.5) & (parts < LARGE)), 1)
    is_usual, centres = (areas > SMALL) & (areas < LARGE), np.array([own.mean(axis=0) for own in pixels])
    if len(pixels) > 2 and is_usual.sum() > 1:
        axes, distance = _axes(centres[is_usual])
        turned = [own @ axes for own in pixels]
        spans = np.maximum(distance, np.median([np.ptp(own, axis=0) for own in compress(turned, is_usual)], axis=0))
        rows, columns = map(_lines, (centres[is_usual] @ axes).T, APART * spans)
        if tray := _Tray.of(rows, columns, centres[is_usual] @ axes, spans, samples[samples > 1].sum()):
            tray = tray.widened(list(compress(turned, ~is_usual)), areas[~is_usual], samples[~is_usual] > 1)
            return _with_cut_ones(tray.place(turned, areas, samples), labels), tray.shape
        if _is_tight(rows, spans[0]) and len(rows) <= is_usual.sum() / 2:
            pixels = turned
    return _counted_through(_reading_order(pixels), samples), None


def _counted_through(order: list[int], samples: np.ndarray) -> list[Placed]:
    """Outside a tray, a clump takes a number for each of its samples."""
    if samples.max() == 1:
        return [Placed(index + 1, "") for index in order]
    ends = np.cumsum(samples[order]).tolist()
    return [_at(index, range(end - samples[index], end)) for index, end in zip(order, ends, strict=True)]


def _at(index: int, places: Sequence[int]) -> Placed:
    numbers = [f"{place + 1:02}" for place in places]
    doubt = f"It may be the samples {listed(numbers)}, which touch." if numbers[1:] else ""
    return Placed(index + 1, "+".join(numbers[:4]), doubt)


def _axes(centres: np.ndarray) -> tuple[np.ndarray, float]:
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
    both = scores.sum(axis=0) * (np.abs(degrees) <= MOST_ASKEW) * (1 - 0.002 * np.abs(degrees))
    shear = np.abs(degrees - degrees[both.argmax()])
    best = ((scores + 0.01 * both.max()) * (shear <= MOST_SHEAR) * (1 - 0.01 * shear)).argmax(axis=1)
    return np.column_stack([normals[0][:, best[0]], normals[1][:, best[1]]]), distance


def _lines(positions: np.ndarray, gap: float) -> list[np.ndarray]:
    """The positions across some rows, split into those rows."""
    positions = np.sort(positions)
    return np.split(positions, np.flatnonzero(np.diff(positions) > gap) + 1)


def _middles(lines: list[np.ndarray]) -> np.ndarray:
    return np.array([np.median(line) for line in lines])


def _is_tight(lines: list[np.ndarray], span: float) -> bool:
    return bool(max(map(np.ptp, lines)) < 0.75 * np.diff(_middles(lines)).min(initial=np.inf if lines[1:] else span))


def _positions(lines: list[np.ndarray], span: float) -> np.ndarray:
    """The middles of the rows, with the empty rows between them, and without lone objects that are out of step."""
    middles, is_lone = _middles(lines), np.array([3 * len(line) <= max(map(len, lines)) for line in lines])
    if np.count_nonzero(~is_lone) < 2:
        return middles
    step = np.quantile(np.diff(middles[~is_lone]), 0.3, method="lower")
    # A row may be left with one object. It lies as far from the next as objects usually do, and a stray lies nearer.
    if 0.8 * span < (least := np.diff(middles).min()) < 0.6 * step:
        step /= round(step / least)

    def is_in_step(gap: np.ndarray) -> np.ndarray:
        return (np.abs(gap / step - np.round(gap / step)) < TOLERANCE) & (np.abs(gap) > step / 2)

    nearest = middles[~is_lone][np.abs(middles[:, None] - middles[~is_lone]).argmin(axis=1)]
    middles = middles[~is_lone | is_in_step(middles - nearest)]
    gaps = np.diff(middles)
    # An aisle between two blocks of samples is no empty row, unless it is just as wide as one.
    counts = np.where(is_in_step(gaps / np.maximum(np.round(gaps / step), 1)), np.round(gaps / step), 1).astype(int)
    return np.interp(np.arange(counts.sum() + 1), np.append(0, np.cumsum(counts)), middles)


@dataclass(frozen=True, eq=False)
class _Tray:
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def of(
        cls, rows: list[np.ndarray], columns: list[np.ndarray], centres: np.ndarray, spans: np.ndarray, clumped: int
    ) -> _Tray | None:
        """None if the objects, whose positions are given by row and by column, do not fill a tray.

        `spans` are the usual distances between them, and `clumped` counts the further samples that touch.
        """
        tray = cls(*map(_positions, (rows, columns), spans))
        count = len(set(tray._places(centres).tolist()) - {-1})
        # The last row may have only begun.
        places = len(tray.columns) * max(len(tray.rows) - 0.5, 1)
        is_filled = count >= max(LEAST_FILLED * places - clumped, len(centres) - max(1, MOST_STRAYS * len(centres)))
        lines = [[line for line in own if 3 * len(line) > max(map(len, own))] for own in (rows, columns)]
        offsets = [
            np.abs(along[:, None] - own).min(axis=1)
            for along, own in zip(centres.T, (tray.rows, tray.columns), strict=True)
        ]
        is_neat = np.quantile((np.transpose(offsets) / spans).max(axis=1), 0.75) < 0.3
        return tray if is_filled and is_neat and all(map(_is_tight, lines, spans)) else None

    @property
    def shape(self) -> TrayShape:
        rows, columns = (float(np.median(np.diff(own))) if len(own) > 1 else 0.0 for own in (self.rows, self.columns))
        return TrayShape(
            (len(self.rows), len(self.columns)), (float(self.rows[0]), float(self.columns[0])), (rows, columns)
        )

    def widened(self, pixels: list[np.ndarray], areas: np.ndarray, is_clump: np.ndarray) -> _Tray:
        """With the outer rows and columns that hold only these objects, which are of unusual size."""
        lines, steps = [self.rows, self.columns], self.shape.steps
        lows, highs = (np.reshape([end(own, axis=0) for own in pixels], (-1, 2)) for end in (np.min, np.max))
        for axis, end in product((0, 1), (0, -1)):
            while steps[axis]:
                beyond, others = lines[axis][end] + (steps[axis] if end else -steps[axis]), lines[1 - axis]
                margins = TOLERANCE * steps[axis]
                starts, stops = lows - margins, highs + margins
                covers = (starts[:, [axis]] <= beyond) & (beyond <= stops[:, [axis]])
                covers = covers & (starts[:, [1 - axis]] <= others) & (others <= stops[:, [1 - axis]])
                # One speck of dust or one panel makes no row.
                large, small = covers[(areas > SMALL) & (areas < HUGE)].any(axis=0), covers[areas <= SMALL].any(axis=0)
                if not (
                    covers[is_clump].any()
                    or 3 * large.sum() > len(others)
                    or 2 * (large | small).sum() > max(len(others), 2)
                ):
                    break
                lines[axis] = np.sort(np.append(lines[axis], beyond))
        return _Tray(*lines)

    def place(self, pixels: list[np.ndarray], areas: np.ndarray, samples: np.ndarray) -> list[Placed]:
        """`areas` are in multiples of the usual one, and `samples` are how many each object seems to be."""
        places = self._places(np.array([own.mean(axis=0) for own in pixels]))
        is_large = areas >= LARGE
        free = set(range(len(self.rows) * len(self.columns))) - set(places[~is_large & (areas > SMALL)].tolist())
        claims = {index: [int(place)] for index, place in enumerate(places) if place >= 0}
        for index in np.flatnonzero(is_large).tolist():
            covered, counts = np.unique(self._places(pixels[index]), return_counts=True)
            own = [place for place in covered[counts >= CLAIM * counts.sum()].tolist() if place in free]
            if len(own) == 1 and (samples[index] > 1 or areas[index] > 1.1 * LARGE):  # one may have slid onto the other
                own = sorted([*own, *filter(free.__contains__, self._beside(own[0]))])
            claims[index] = own or claims.get(index, [])
        rivals = defaultdict(list)
        for index, own in claims.items():
            for place in own:
                rivals[place].append(index)
        placed, strays = list[tuple[int, Placed]](), list[Placed]()
        for index in range(len(pixels)):
            own = claims.get(index, [])
            others = [areas[other] for place in own for other in rivals[place] if other != index]
            numbers = [f"{place + 1:02}" for place in own]
            if not own or 3 * areas[index] < max(others, default=0):
                strays.append(Placed(index + 1, f"stray_{len(strays) + 1}", "It lies at no place of the tray."))
            elif len(own) > 1:
                placed.append((own[0], _at(index, own)))
            elif areas[index] <= 3 * max(others, default=0):
                name = f"{numbers[0]}_part_{rivals[own[0]].index(index) + 1}"
                placed.append((own[0], Placed(index + 1, name, f"Several objects lie at place {numbers[0]}.")))
            else:
                placed.append((own[0], Placed(index + 1, numbers[0])))
        found = [one for _, one in sorted(placed, key=lambda entry: entry[0])] + strays
        # In so narrow a tray, the few single samples may have given too few places.
        if min(self.shape.counts) < 3 and any(
            len(claims.get(index, ())) < count > 1 for index, count in enumerate(samples)
        ):
            return [
                replace(one, doubt="Samples touch, and too few lie apart to show the tray's places.") for one in found
            ]
        return found

    def _places(self, points: np.ndarray) -> np.ndarray:
        """The place of each point, from 0; -1 beyond the tray."""
        steps, indices, is_within = self.shape.steps, [], np.ones(len(points), bool)
        for along, lines, step in zip(points.T, (self.rows, self.columns), steps, strict=True):
            indices.append(np.searchsorted((lines[1:] + lines[:-1]) / 2, along))
            reach = (step or max(steps) or np.inf) / 2
            is_within &= (along > lines[0] - reach) & (along < lines[-1] + reach)
        return np.where(is_within, indices[0] * len(self.columns) + indices[1], -1)

    def _beside(self, place: int) -> list[int]:
        width = len(self.columns)
        return [
            place - width,
            place + width,
            *(one for one in (place - 1, place + 1) if one // width == place // width),
        ]


def _with_cut_ones(placed: list[Placed], labels: np.ndarray) -> list[Placed]:
    """Doubt the objects that the scan's edge cuts, unless most reach it, as strips and cores do."""
    areas = np.bincount(labels.ravel())
    contacts = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]), minlength=len(areas))
    is_cut = contacts > np.sqrt(areas) / 2
    if 2 * np.count_nonzero(contacts[1:]) > len(placed):
        return placed
    doubt = "The edge of the scan cuts it off."
    return [replace(one, doubt=doubt) if is_cut[one.label] and not one.doubt else one for one in placed]


def _reading_order(pixels: list[np.ndarray]) -> list[int]:
    """Indices row by row. A row holds the objects whose middles lie within the height of its topmost."""
    middles = [(own.min(axis=0) + own.max(axis=0)) / 2 for own in pixels]
    rows, bottom = {}, -np.inf
    for index in sorted(range(len(pixels)), key=lambda index: middles[index][0]):
        if middles[index][0] > bottom:
            bottom = pixels[index][:, 0].max()
        rows[index] = bottom
    return sorted(rows, key=lambda index: (rows[index], middles[index][1]))
