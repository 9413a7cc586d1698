"""The leaves, kernels or wells of a scan, each with a text id that outlives segmenting again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.packed import PackedImage
from cubelens.engine.selection.settings import GridSettings, OutlineSettings

Box = tuple[int, int, int, int]
"""The first line, the one past the last, and the same for samples."""

MATCHED = 0.5  # two objects can be the same if they share this much of the smaller


@dataclass(frozen=True)
class Item:
    id: str
    centre: tuple[float, float]
    """(line, sample)"""
    typed: bool = False
    """Whether the user gave it its id."""


@dataclass(frozen=True, eq=False)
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
    box: Box | None = None
    """What a grid was laid over, unless that is the whole scan."""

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
        items = (*self.items[:index], replace(self.items[index], id=new_id, typed=True), *self.items[index + 1 :])
        return replace(self, items=items)


def identify(
    scan: str, footprints: np.ndarray, earlier: Objects | None, cells: Sequence[str] = ()
) -> tuple[tuple[Item, ...], tuple[Item, ...], PackedImage]:
    """Items for newly found objects; the earlier items that have no match; and where those lay.

    `cells` names objects by position, which only a typed id overrides.
    """
    known = _known(earlier)
    candidates = [
        (score, new, by_number[old])
        for image, by_number in known
        for score, new, old in _overlaps(footprints, image)
        if old in by_number and (by_number[old].typed or not cells)
    ]
    inherited: dict[int, Item] = {}
    taken: set[str] = set()
    for _, new, item in sorted(candidates, key=lambda candidate: -candidate[0]):
        if new not in inherited and item.id not in taken:
            inherited[new] = item
            taken.add(item.id)

    used = {item.id for _, by_number in known for item in by_number.values()}
    fresh = (name for n in count(1) if (name := f"{scan}_{n:02}") not in used)
    items = []
    for number, centre in enumerate(_centres(footprints, len(cells) or int(footprints.max())), 1):
        cell = f"{scan}_{cells[number - 1]}" if cells else ""
        if number in inherited:
            items.append(replace(inherited[number], centre=centre))
        else:
            items.append(Item(cell if cell and cell not in taken else next(fresh), centre))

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
    return tuple(items), tuple(lost), PackedImage.of(where)


def _known(earlier: Objects | None) -> list[tuple[np.ndarray, dict[int, Item]]]:
    """The images of lost and present objects, each with those of its items whose ids can be inherited."""
    if earlier is None:
        return []
    unmatched = set(earlier.unmatched)
    lost = {number: item for number, item in enumerate(earlier.lost, 1) if item.id in unmatched}
    # A cell's id is only its position.
    present = {number: item for number, item in enumerate(earlier.items, 1) if item.typed or not earlier.is_grid}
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
    areas = np.bincount(labels[where], minlength=number + 1)[1:]
    lines, samples = (np.bincount(labels[where], axis, number + 1)[1:] / areas + 0.5 for axis in where)
    return list(zip(lines.round(2).tolist(), samples.round(2).tolist(), strict=True))
