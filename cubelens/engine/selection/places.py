"""Numbering objects by their places in a tray, so that one that is missing or touches another shifts no id."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from cubelens.engine.core.wording import listed
from cubelens.engine.selection.images import on_border
from cubelens.engine.selection.necks import split_at_necks
from cubelens.engine.selection.trays import Tray, TrayShape, are_straight, lines_of, tray_axes

SMALL, LARGE, HUGE = 0.2, 1.5, 10.0  # times the usual area
CLUMP_CLAIM, CLAIM = 0.12, 0.25  # a clump, or any large object, covers each empty place that holds this share of it
CUT_OFF = "The edge of the scan cuts it off."


@dataclass(frozen=True)
class Placed:
    label: int
    """The object's number in the image."""
    name: str
    """What follows the scan's name in its id; empty where the objects are only counted through."""
    doubt: str = ""
    """Why it may not be one whole sample."""
    number_doubt: str = ""
    """Why its number may not be that of its place."""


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
    middles = np.array([own.mean(axis=0) for own in pixels])
    samples = np.ones(len(areas), int)
    for index in np.flatnonzero((areas >= LARGE) & (areas < HUGE)).tolist():
        parts = np.bincount(split_at_necks(labels[boxes[index]] == index + 1, stretch).ravel())[1:] / usual
        samples[index] = max(np.count_nonzero(parts > 0.4), 1)
    # Among samples of one size, one of twice that is two, even if they lie side by side with no neck.
    alike = areas[(areas > SMALL) & (areas < LARGE)]
    if len(alike) > max(3, 0.7 * len(areas)) and alike.max() < LARGE * alike.min():
        others, reach = middles[areas < LARGE], np.sqrt(usual)
        is_among = ((middles > others.min(axis=0) - reach) & (middles < others.max(axis=0) + reach)).all(axis=1)
        samples[(samples == 1) & (areas > 1.7) & (areas < 2.3) & is_among] = 2
    is_single = (areas > SMALL) & (areas < HUGE) & (samples == 1)
    if len(pixels) < 3 or is_single.sum() < 2:
        return _counted_through(_reading_order(pixels), samples), None
    axes, distance = tray_axes(middles[is_single])
    turned = [own @ axes for own in pixels]
    centres = np.array([own.mean(axis=0) for own in turned])
    spans = np.maximum(distance, np.median([np.ptp(own, axis=0) for own in compress(turned, is_single)], axis=0))
    # A pair with no neck between them would pull its row aside, so large objects have a say only if they must.
    for judges in (is_single & (areas < LARGE), is_single):
        tray = (
            Tray.of(centres[judges], areas[judges], spans, list(compress(turned, samples > 1)))
            if judges.sum() > 1
            else None
        )
        if tray and (judges is is_single or _has_room(tray, centres, is_single, judges)):
            return _with_cut_ones(_placed_in(tray, turned, areas, samples), labels), tray.shape
    rows = lines_of(centres[is_single, 0], spans[0])
    if are_straight(rows, spans[0]) and len(rows) <= is_single.sum() / 2:
        row_of = np.abs(centres[:, [0]] - [np.median(row) for row in rows]).argmin(axis=1)
        return _counted_through(np.lexsort((centres[:, 1], row_of)).tolist(), samples), None
    return _counted_through(_reading_order(pixels), samples), None


def _has_room(tray: Tray, centres: np.ndarray, is_single: np.ndarray, judges: np.ndarray) -> bool:
    """Whether the samples that had no say each find a place of their own."""
    others = tray.places_of(centres[is_single & ~judges]).tolist()
    return tray.sure_places == np.inf and len(set(others) - {-1, *tray.places_of(centres[judges]).tolist()}) == len(
        others
    )


def _placed_in(tray: Tray, pixels: list[np.ndarray], areas: np.ndarray, samples: np.ndarray) -> list[Placed]:
    """`areas` are in multiples of the usual one, and `samples` are how many each object seems to be."""
    claims = _claims(tray, pixels, areas, samples)
    rivals = defaultdict(list)
    for index, own in enumerate(claims):
        for place in own:
            rivals[place].append(index)
    placed, strays = list[Placed](), list[Placed]()
    for index in sorted(range(len(claims)), key=lambda index: claims[index][:1]):
        own = claims[index]
        largest = max((areas[other] for place in own for other in rivals[place] if other != index), default=0)
        if not own or 3 * areas[index] < largest:
            strays.append(Placed(index + 1, f"stray_{len(strays) + 1}", "It lies at no place of the tray."))
        elif len(own) == 1 and areas[index] <= 3 * largest:
            name = f"{own[0] + 1:02}_part_{rivals[own[0]].index(index) + 1}"
            placed.append(Placed(index + 1, name, f"Several objects lie at place {own[0] + 1:02}."))
        else:
            gap = "A sample may be missing before it, so its number is not known."
            placed.append(replace(_at(index, own), number_doubt=gap * bool(own[0] >= tray.sure_places)))
    # In so narrow a tray, the few single samples may have given too few places.
    if min(tray.shape.counts) < 3 and any(len(own) < count > 1 for own, count in zip(claims, samples, strict=True)):
        doubt = "Samples touch, and too few lie apart to show the tray's places."
        return [replace(one, doubt=doubt) for one in placed + strays]
    return placed + strays


def _claims(tray: Tray, pixels: list[np.ndarray], areas: np.ndarray, samples: np.ndarray) -> list[list[int]]:
    """The places of each object: its own, and the empty ones that it reaches far into."""
    places = tray.places_of(np.array([own.mean(axis=0) for own in pixels]))
    empty = set(range(tray.shape.places)) - set(places[(samples == 1) & (areas > SMALL)].tolist())
    claims = [[place] if place >= 0 else [] for place in places.tolist()]
    for index in np.flatnonzero(areas > 1.2).tolist() if empty else ():
        covered, counts = np.unique(tray.places_of(pixels[index]), return_counts=True)
        reached = empty & set(covered[counts >= (CLUMP_CLAIM if samples[index] > 1 else CLAIM) * counts.sum()].tolist())
        if samples[index] == 1:
            reached |= set(claims[index])
        elif len(reached) == 1:  # one has slid onto the other
            reached |= empty & set(tray.beside(*reached))
        claims[index] = sorted(reached) or claims[index]
    return claims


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


def _with_cut_ones(placed: list[Placed], labels: np.ndarray) -> list[Placed]:
    """Doubt the objects that the scan's edge cuts, unless most reach it, as strips and cores do."""
    areas = np.bincount(labels.ravel())
    contacts = np.bincount(on_border(labels), minlength=len(areas))
    is_cut = contacts > np.sqrt(areas) / 2
    if 2 * np.count_nonzero(contacts[1:]) > len(placed):
        return placed
    return [replace(one, doubt=CUT_OFF) if is_cut[one.label] and not one.doubt else one for one in placed]


def _reading_order(pixels: list[np.ndarray]) -> list[int]:
    """Indices row by row. A row holds the objects whose middles lie within the height of its topmost."""
    middles = [(own.min(axis=0) + own.max(axis=0)) / 2 for own in pixels]
    rows, bottom = {}, -np.inf
    for index in sorted(range(len(pixels)), key=lambda index: middles[index][0]):
        if middles[index][0] > bottom:
            bottom = pixels[index][:, 0].max()
        rows[index] = bottom
    return sorted(rows, key=lambda index: (rows[index], middles[index][1]))
