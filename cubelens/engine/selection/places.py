"""Numbering objects by their places in a tray, so that one that is missing or touches another shifts no id."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.selection.images import border_values, split_at_necks
from cubelens.engine.selection.trays import Tray, TrayShape, are_straight, row_middles, split_into_rows, tray_axes

# Areas are multiples of the usual area, which is the median area of the objects that are not dust.
DUST_SHARE = 0.1  # of the upper quartile of the areas
SMALL, LARGE, HUGE = 0.2, 1.5, 10.0  # a small object is a crumb, a large one may be a clump, and a huge one is neither
MIN_PART_AREA = 0.4  # a part between necks counts as a sample from this area
UNIFORM_SHARE = 0.7  # with so many objects of one size...
PAIR_AREAS = (1.7, 2.3)  # ...an object in this range is two samples, even without a neck
MIN_SPANNING_AREA = 1.2  # a smaller object covers only one place
CLUMP_CLAIM, CLAIM = 0.12, 0.25  # a clump, or any large object, covers each empty place that holds this share of it
DOMINANCE = 3  # an object this many times as large as the others at its place has the place to itself
MAX_NUMBERS_IN_ID = 4  # a clump's id lists no more of its places
CUT_OFF = "The edge of the scan cuts it off."


@dataclass(frozen=True)
class Placement:
    """The place that one object has among the others, and any doubt about it."""

    label: int
    """The object's number in the image."""
    name: str
    """The part of the object's id after the scan's name. It is empty where objects are only numbered in order."""
    doubt: str = ""
    """The reason why the object may not be one whole sample."""
    number_doubt: str = ""
    """The reason why the object's number may not be that of its place."""


def place_objects(
    labels: np.ndarray, stretch: float, progress: Progress = SILENT
) -> tuple[list[Placement], TrayShape | None]:
    """Return the objects of a label image in reading order, and the shape of their tray if they lie in one."""
    from scipy import ndimage

    boxes = ndimage.find_objects(labels)
    pixels = [
        (np.argwhere(labels[box] == label) + [side.start for side in box]) * (stretch, 1)
        for label, box in enumerate(boxes, 1)
    ]
    if len(pixels) < 2:
        return [Placement(1, "")] * len(pixels), None
    areas = np.array([len(own) for own in pixels])
    usual = np.quantile(areas[areas > DUST_SHARE * np.quantile(areas, 0.75)], 0.5, method="lower")
    areas = areas / usual
    middles = np.array([own.mean(axis=0) for own in pixels])
    samples = np.ones(len(areas), int)  # how many samples each object seems to be
    for index, step in progress.part(0.2, 0.6).each(np.flatnonzero((areas >= LARGE) & (areas < HUGE)).tolist()):
        parts = np.bincount(split_at_necks(labels[boxes[index]] == index + 1, stretch, step).ravel())[1:] / usual
        samples[index] = max(np.count_nonzero(parts > MIN_PART_AREA), 1)
    # Among samples of one size, one of twice that is two, even if they lie side by side with no neck.
    alike = areas[(areas > SMALL) & (areas < LARGE)]
    if len(alike) > max(3, UNIFORM_SHARE * len(areas)) and alike.max() < LARGE * alike.min():
        others, reach = middles[areas < LARGE], np.sqrt(usual)
        is_among = ((middles > others.min(axis=0) - reach) & (middles < others.max(axis=0) + reach)).all(axis=1)
        samples[(samples == 1) & (areas > PAIR_AREAS[0]) & (areas < PAIR_AREAS[1]) & is_among] = 2
    is_single = (areas > SMALL) & (areas < HUGE) & (samples == 1)
    if len(pixels) < 3 or is_single.sum() < 2:
        return _number_in_order(_reading_order(pixels), samples), None
    progress.report(0.6)
    axes, distance = tray_axes(middles[is_single])
    progress.report(0.8)
    turned = [own @ axes for own in pixels]
    centres = np.array([own.mean(axis=0) for own in turned])
    spacings = np.maximum(distance, np.median([np.ptp(own, axis=0) for own in compress(turned, is_single)], axis=0))
    # A pair with no neck between them would pull its row aside, so large objects are fitted only if need be.
    clumps = list(compress(turned, samples > 1))
    for fitted in (is_single & (areas < LARGE), is_single):
        tray = Tray.of(centres[fitted], areas[fitted], spacings, clumps) if fitted.sum() > 1 else None
        if tray and (fitted is is_single or _has_room(tray, centres, is_single, fitted)):
            return _flag_cut_off(_place_in_tray(tray, turned, areas, samples), labels), tray.shape
    rows = split_into_rows(centres[is_single, 0], spacings[0])
    if are_straight(rows, spacings[0]) and len(rows) <= is_single.sum() / 2:
        row_of = np.abs(centres[:, [0]] - row_middles(rows)).argmin(axis=1)
        return _number_in_order(np.lexsort((centres[:, 1], row_of)).tolist(), samples), None
    return _number_in_order(_reading_order(pixels), samples), None


def _has_room(tray: Tray, centres: np.ndarray, is_single: np.ndarray, fitted: np.ndarray) -> bool:
    """Return whether each sample that the tray was not fitted to finds a place of its own in it."""
    others = tray.places_of(centres[is_single & ~fitted]).tolist()
    taken = {-1, *tray.places_of(centres[fitted]).tolist()}
    return tray.sure_places == np.inf and len(set(others) - taken) == len(others)


def _place_in_tray(tray: Tray, pixels: list[np.ndarray], areas: np.ndarray, samples: np.ndarray) -> list[Placement]:
    """Name each object after the places that it covers, in the order of those places.

    `areas` are multiples of the usual area, and `samples` are how many samples each object seems to be.
    """
    claims = _claimed_places(tray, pixels, areas, samples)
    rivals = defaultdict(list)
    for index, own in enumerate(claims):
        for place in own:
            rivals[place].append(index)
    placed, strays = list[Placement](), list[Placement]()
    for index in sorted(range(len(claims)), key=lambda index: claims[index][:1]):
        own = claims[index]
        largest = max((areas[other] for place in own for other in rivals[place] if other != index), default=0)
        if not own or DOMINANCE * areas[index] < largest:
            strays.append(Placement(index + 1, f"stray_{len(strays) + 1}", "It lies at no place of the tray."))
        elif len(own) == 1 and areas[index] <= DOMINANCE * largest:
            name = f"{own[0] + 1:02}_part_{rivals[own[0]].index(index) + 1}"
            placed.append(Placement(index + 1, name, f"Several objects lie at place {own[0] + 1:02}."))
        else:
            gap = "A sample may be missing before it, so its number is not known."
            placed.append(replace(_place_at(index, own), number_doubt=gap if own[0] >= tray.sure_places else ""))
    # In so narrow a tray, the few single samples may have given too few places.
    is_short_of_places = (count > max(len(own), 1) for own, count in zip(claims, samples, strict=True))
    if min(tray.shape.counts) < 3 and any(is_short_of_places):
        doubt = "Samples touch, and too few lie apart to show the tray's places."
        return [replace(one, doubt=doubt) for one in placed + strays]
    return placed + strays


def _claimed_places(tray: Tray, pixels: list[np.ndarray], areas: np.ndarray, samples: np.ndarray) -> list[list[int]]:
    """Return the places of each object: its own, and the empty ones that it reaches far into."""
    places = tray.places_of(np.array([own.mean(axis=0) for own in pixels]))
    empty = set(range(tray.shape.places)) - set(places[(samples == 1) & (areas > SMALL)].tolist())
    claims = [[place] if place >= 0 else [] for place in places.tolist()]
    for index in np.flatnonzero(areas > MIN_SPANNING_AREA).tolist() if empty else ():
        covered, counts = np.unique(tray.places_of(pixels[index]), return_counts=True)
        reached = empty & set(covered[counts >= (CLUMP_CLAIM if samples[index] > 1 else CLAIM) * counts.sum()].tolist())
        if samples[index] == 1:
            reached |= set(claims[index])
        elif len(reached) == 1:  # one has slid onto the other
            reached |= empty & set(tray.neighbours(*reached))
        claims[index] = sorted(reached) or claims[index]
    return claims


def _number_in_order(order: list[int], samples: np.ndarray) -> list[Placement]:
    """Number objects that lie in no tray. A clump takes one number for each of its samples."""
    if samples.max() == 1:
        return [Placement(index + 1, "") for index in order]
    ends = np.cumsum(samples[order]).tolist()
    return [_place_at(index, range(end - samples[index], end)) for index, end in zip(order, ends, strict=True)]


def _place_at(index: int, places: Sequence[int]) -> Placement:
    """Name an object after its places, with a doubt if it has several."""
    numbers = [f"{place + 1:02}" for place in places]
    doubt = f"It may be the samples {listed(numbers)}, which touch." if numbers[1:] else ""
    return Placement(index + 1, "+".join(numbers[:MAX_NUMBERS_IN_ID]), doubt)


def _flag_cut_off(placed: list[Placement], labels: np.ndarray) -> list[Placement]:
    """Put the objects that the scan's edge cuts in doubt, unless most reach the edge, as strips and cores do."""
    areas = np.bincount(labels.ravel())
    contacts = np.bincount(border_values(labels), minlength=len(areas))
    is_cut = contacts > np.sqrt(areas) / 2  # it meets the edge along about half its width
    if 2 * np.count_nonzero(contacts[1:]) > len(placed):
        return placed
    return [replace(one, doubt=CUT_OFF) if is_cut[one.label] and not one.doubt else one for one in placed]


def _reading_order(pixels: list[np.ndarray]) -> list[int]:
    """Return the indices row by row. A row holds the objects whose middles lie within the height of its topmost."""
    middles = [(own.min(axis=0) + own.max(axis=0)) / 2 for own in pixels]
    rows, bottom = {}, -np.inf
    for index in sorted(range(len(pixels)), key=lambda index: middles[index][0]):
        if middles[index][0] > bottom:
            bottom = pixels[index][:, 0].max()
        rows[index] = bottom
    return sorted(rows, key=lambda index: (rows[index], middles[index][1]))
