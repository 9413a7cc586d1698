"""Numbering objects by their places in a tray, so that one that is missing or touches another shifts no id."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.wording import listed

MOST_ASKEW, MOST_SHEAR = 24, 15  # degrees; pixels that are not square shear a tray that is turned
JUDGES = 150  # objects from which the tray's axes are found
ALIGNED = 0.12  # of the distance between neighbours
APART = 0.4  # two rows are at least this share of that distance apart
SMALL, LARGE = 0.25, 1.6  # times the usual area
LEAST_FILLED = 0.6  # of a tray's places; with fewer, the objects do not lie in rows and columns
TOLERANCE = 0.15  # of the step from one row to the next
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
    """What follows the scan's name in its id."""
    doubt: str = ""


def place_objects(labels: np.ndarray, stretch: float) -> tuple[list[Placed], TrayShape | None]:
    """The objects of a label image in reading order, and their tray if they lie in one."""
    from scipy import ndimage

    boxes = ndimage.find_objects(labels)
    pixels = [
        (np.argwhere(labels[box] == label) + [side.start for side in box]) * (stretch, 1)
        for label, box in enumerate(boxes, 1)
    ]
    if len(pixels) > 2:
        areas = np.array([len(own) for own in pixels])
        areas = areas / np.median(areas[areas > 0.1 * np.quantile(areas, 0.75)])
        is_usual, centres = (areas > SMALL) & (areas < LARGE), np.array([own.mean(axis=0) for own in pixels])
        if is_usual.sum() > 1:
            axes, distance = _axes(centres[is_usual])
            turned = [own @ axes for own in pixels]
            sizes = np.median([np.ptp(turned[index], axis=0) for index in np.flatnonzero(is_usual)], axis=0)
            rows, columns = (
                _lines(along, APART * max(distance, size))
                for along, size in zip((centres[is_usual] @ axes).T, sizes, strict=True)
            )
            if tray := _Tray.of(rows, columns):
                return _with_cut_ones(tray.place(turned, areas), labels), tray.shape
            if _is_tight(rows) and len(rows) <= is_usual.sum() / 2:
                pixels = turned
    return [Placed(index + 1, f"{n:02}") for n, index in enumerate(_reading_order(pixels), 1)], None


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


def _is_tight(lines: list[np.ndarray]) -> bool:
    return len(lines) < 2 or max(map(np.ptp, lines)) < 0.75 * np.diff(_middles(lines)).min()


def _positions(lines: list[np.ndarray]) -> np.ndarray:
    """The middles of the rows, with the empty rows between them, and without lone objects that are out of step."""
    middles, is_lone = _middles(lines), np.array([3 * len(line) <= max(map(len, lines)) for line in lines])
    if np.count_nonzero(~is_lone) < 2:
        return middles
    gaps = np.diff(middles[~is_lone])
    step = np.quantile(gaps, 0.5, method="lower")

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
    def of(cls, rows: list[np.ndarray], columns: list[np.ndarray]) -> _Tray | None:
        """None if the objects, whose positions are given by row and by column, do not fill a tray."""
        tray, count = cls(_positions(rows), _positions(columns)), sum(map(len, rows))
        # The last row may have only begun.
        places = len(tray.columns) * max(len(tray.rows) - 0.5, 1)
        is_filled = LEAST_FILLED * places <= count <= 1.2 * len(tray.rows) * len(tray.columns) + 1
        lines = [[line for line in own if 3 * len(line) > max(map(len, own))] for own in (rows, columns)]
        return tray if is_filled and all(map(_is_tight, lines)) else None

    @property
    def shape(self) -> TrayShape:
        rows, columns = (float(np.median(np.diff(own))) if len(own) > 1 else 0.0 for own in (self.rows, self.columns))
        return TrayShape(
            (len(self.rows), len(self.columns)), (float(self.rows[0]), float(self.columns[0])), (rows, columns)
        )

    def place(self, pixels: list[np.ndarray], areas: np.ndarray) -> list[Placed]:
        """`areas` are in multiples of the usual one."""
        places = self._places(np.array([own.mean(axis=0) for own in pixels]))
        is_large = areas >= LARGE
        free = set(range(len(self.rows) * len(self.columns))) - set(places[~is_large & (areas > SMALL)].tolist())
        claims = {index: [int(place)] for index, place in enumerate(places) if place >= 0}
        for index in np.flatnonzero(is_large).tolist():
            covered, counts = np.unique(self._places(pixels[index]), return_counts=True)
            own = [place for place in covered[counts >= CLAIM * counts.sum()].tolist() if place in free]
            if len(own) == 1 and areas[index] > 1.1 * LARGE:  # one may have slid onto the other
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
                doubt = f"It may be the samples of places {listed(numbers)}, which touch."
                placed.append((own[0], Placed(index + 1, "+".join(numbers[:4]), doubt)))
            elif areas[index] <= 3 * max(others, default=0):
                name = f"{numbers[0]}_part_{rivals[own[0]].index(index) + 1}"
                placed.append((own[0], Placed(index + 1, name, f"Several objects lie at place {numbers[0]}.")))
            else:
                placed.append((own[0], Placed(index + 1, numbers[0])))
        return [one for _, one in sorted(placed, key=lambda entry: entry[0])] + strays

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
