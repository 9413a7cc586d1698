"""The leaves, kernels or wells of a scan, each with a text id that outlives segmenting again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.selection.places import Placed
from cubelens.engine.selection.settings import GridSettings, OutlineSettings
from cubelens.engine.selection.trays import TrayShape

Box = tuple[int, int, int, int]
"""The first line, the one past the last, and the same for samples."""

MATCHED = 0.5  # two objects can be the same if they share this much of the smaller
STALE = "The scan has been replaced since its objects were found. Find them again, or confirm them."
RETYPED = "Its id was typed for an earlier capture."


@dataclass(frozen=True)
class Item:
    id: str
    centre: tuple[float, float]
    """(line, sample)"""
    typed: bool = False
    """Whether the user gave it its id."""
    doubt: str = ""
    """Why it may not be the one sample that its id names. It is then neither measured nor joined."""


@dataclass(frozen=True)
class Layout:
    """How the tray lay in the scan on which objects were first found."""

    box: Box | None = None
    """What a grid was laid over, unless that is the whole scan."""
    template: PackedImage | None = None
    """That scan's foreground, by which a grid follows its tray."""
    tray: TrayShape | None = None
    """The rows and columns of objects that were found by their outlines."""


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """In each image, item `i` of the list that it goes with has the number `i + 1`."""

    settings: OutlineSettings | GridSettings
    mask: str
    """The digest of the mask that they were found in."""
    items: tuple[Item, ...]
    footprints: PackedImage
    """Where each one lies: a whole leaf, or a cell of the tray."""
    pixels: PackedImage
    """What is measured of it: the leaf without its rim, or what the mask keeps of the cell."""
    lost: tuple[Item, ...]
    """Earlier objects that were not found again. Their ids wait for them, and go to no other."""
    lost_footprints: PackedImage
    layout: Layout = Layout()
    made_on: str = ""
    """The capture that they were found on, if the scan has since become another."""

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]

    @property
    def labels(self) -> np.ndarray:
        """(lines, samples), with `i + 1` where `ids[i]` lies."""
        return self.pixels.array.copy()

    @property
    def doubts(self) -> dict[str, str]:
        """By id, why an object is not measured."""
        return {item.id: doubt for item in self.items if (doubt := self.doubt_about(item))}

    @property
    def measured(self) -> np.ndarray:
        """`pixels` without the objects that are in doubt."""
        is_sure = np.array([False, *(not self.doubt_about(item) for item in self.items)])
        return self.pixels.array if is_sure[1:].all() else self.pixels.array * is_sure[self.pixels.array]

    def doubted(self, doubt: str) -> Objects:
        """With a doubt, if there is one, about all that have no other."""
        items = tuple(replace(item, doubt=item.doubt or doubt) for item in self.items) if doubt else self.items
        return replace(self, items=items)

    def doubt_about(self, item: Item) -> str:
        return STALE if self.made_on else item.doubt

    def __repr__(self) -> str:
        return f"<{counted(len(self.items), 'object')}: {listed(self.ids, 3)}>"

    @property
    def is_grid(self) -> bool:
        return isinstance(self.settings, GridSettings)

    @property
    def unmatched(self) -> tuple[str, ...]:
        """The ids of the lost, except those that the user has since typed for another."""
        present = {item.id for item in self.items}
        return tuple(item.id for item in self.lost if item.id not in present)

    def renamed(self, index: int, new_id: str) -> Objects:
        new_id = new_id.strip()
        if not new_id:
            raise CubelensError("An object's id cannot be empty.")
        if any(item.id == new_id for number, item in enumerate(self.items) if number != index):
            raise CubelensError(f"Another object of this scan already has the id {new_id}.")
        items = (
            *self.items[:index],
            replace(self.items[index], id=new_id, typed=True, doubt=""),
            *self.items[index + 1 :],
        )
        return replace(self, items=items)


def identify(
    scan: str,
    settings: OutlineSettings | GridSettings,
    inside: np.ndarray | None,
    footprints: np.ndarray,
    pixels: np.ndarray,
    places: Sequence[Placed],
    earlier: Objects | None,
) -> Objects:
    """Give ids to newly found objects, which the images number in the order of their `places`.

    An object keeps the id of the earlier one that it covers. A grid's cells, and the objects of another capture, keep
    only typed ids.
    """
    known, is_grid = _known(earlier), isinstance(settings, GridSettings)
    candidates = [
        (score, new, by_number[old])
        for image, by_number in known
        for score, new, old in _overlaps(footprints, image)
        if old in by_number and (by_number[old].typed or not (is_grid or places[new - 1].doubt))
    ]
    inherited: dict[int, Item] = {}
    taken: set[str] = set()
    for _, new, item in sorted(candidates, key=lambda candidate: -candidate[0]):
        if new not in inherited and item.id not in taken:
            inherited[new] = item
            taken.add(item.id)

    used = taken if is_grid else {item.id for _, by_number in known for item in by_number.values()}
    # A number below the last belongs to its place, even if that is empty.
    last = max((int(place.name) for place in places if place.name.isdecimal()), default=0)
    fresh = (name for n in count(last + 1) if (name := f"{scan}_{n:02}") not in used)
    was_replaced, items = earlier and earlier.made_on, []
    for number, (place, centre) in enumerate(zip(places, _centres(footprints, len(places)), strict=True), 1):
        if old := inherited.get(number):
            doubt = RETYPED if was_replaced or old.doubt == RETYPED else place.doubt
            items.append(replace(old, centre=centre, doubt=doubt))
        else:
            name = f"{scan}_{place.name}"
            items.append(
                Item(
                    next(fresh) if name in used or not place.name else name,
                    centre,
                    doubt=place.doubt or place.number_doubt,
                )
            )

    lost: list[Item] = []
    where = np.zeros(footprints.shape, np.uint32)
    present = {item.id for item in items}
    for image, by_number in known:
        new_numbers = np.zeros(int(image.max()) + 1, np.uint32)
        for number, item in by_number.items():
            if item.id not in present:
                lost.append(item)
                new_numbers[number : number + 1] = len(lost)  # a later one may have covered it entirely
        np.copyto(where, new_numbers[image], where=new_numbers[image] > 0)
    mask = "" if inside is None else PackedImage.of(inside).digest
    images = PackedImage.of(footprints), PackedImage.of(pixels)
    return Objects(settings, mask, tuple(items), *images, tuple(lost), PackedImage.of(where))


def _known(earlier: Objects | None) -> list[tuple[np.ndarray, dict[int, Item]]]:
    """The images of lost and present objects, each with those of its items whose ids can be inherited."""
    if earlier is None:
        return []
    unmatched = set(earlier.unmatched)
    lost = {n: item for n, item in enumerate(earlier.lost, 1) if item.id in unmatched and not earlier.made_on}
    # A cell's id is only its position.
    present = {
        number: item
        for number, item in enumerate(earlier.items, 1)
        if item.typed or not (earlier.is_grid or earlier.doubt_about(item))
    }
    return [(earlier.lost_footprints.array, lost), (earlier.footprints.array, present)]


def _overlaps(new: np.ndarray, old: np.ndarray) -> list[tuple[float, int, int]]:
    """Intersection over union, new number and old number, for each pair that can be the same object."""
    both = (new > 0) & (old > 0)
    pairs, shared = np.unique(new[both].astype(np.int64) << 32 | old[both], return_counts=True)
    ours, theirs = np.divmod(pairs, 1 << 32)
    our_areas, their_areas = np.bincount(new.ravel())[ours], np.bincount(old.ravel())[theirs]
    enough = shared >= MATCHED * np.minimum(our_areas, their_areas)
    scores = shared / (our_areas + their_areas - shared)
    return list(zip(*(values[enough].tolist() for values in (scores, ours, theirs)), strict=True))


def _centres(labels: np.ndarray, number: int) -> list[tuple[float, float]]:
    where = np.nonzero(labels)
    areas = np.maximum(np.bincount(labels[where], minlength=number + 1)[1:], 1)  # a cell may lie beyond the scan
    lines, samples = (np.bincount(labels[where], axis, number + 1)[1:] / areas + 0.5 for axis in where)
    return list(zip(lines.round(2).tolist(), samples.round(2).tolist(), strict=True))
