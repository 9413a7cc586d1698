"""Regions that the user draws. Points are (line, sample), with pixel centres at halves."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.report.legend import Entry, Legend
from cubelens.engine.selection.objects import Box

Shape = tuple[int, int]
MAX_REGIONS = 250  # of one scan


@dataclass(frozen=True, eq=False)
class Region:
    """A named set of pixels in one scan."""

    name: str
    colour: str
    inside: PackedImage
    area: int
    made_on: str = ""
    """The capture that the region was drawn on, if the scan has since been replaced by another."""

    @classmethod
    def of(cls, name: str, colour: str, inside: np.ndarray) -> Region:
        return cls(name, colour, PackedImage.of(inside), int(np.count_nonzero(inside)))

    def painted(self, stroke: np.ndarray, *, erase: bool = False) -> Region:
        inside = self.inside.array & ~stroke if erase else self.inside.array | stroke
        return replace(self, inside=PackedImage.of(inside), area=int(np.count_nonzero(inside)))


def with_region(regions: tuple[Region, ...], new: Region) -> tuple[Region, ...]:
    """Return the regions with a new one, which is merged into the region of the same name if there is one."""
    if any(region.name == new.name for region in regions):
        return tuple(region.painted(new.inside.array) if region.name == new.name else region for region in regions)
    if len(regions) == MAX_REGIONS:
        raise CubelensError(f"A scan can have at most {MAX_REGIONS} regions.")
    return *regions, new


def union_of(regions: Sequence[Region]) -> np.ndarray:
    """Mark the pixels that lie in any of the regions."""
    return np.logical_or.reduce([region.inside.array for region in regions])


def apply_stroke(
    regions: Sequence[Region], picked: Collection[str], stroke: np.ndarray, *, erase: bool
) -> tuple[Region, ...]:
    """Paint or erase a stroke in the picked regions.

    An eraser that misses the picked regions acts on all of them. A region that becomes empty is dropped.
    """
    on_all = erase and not any((one.inside.array & stroke).any() for one in regions if one.name in picked)
    changed = (one.painted(stroke, erase=erase) if on_all or one.name in picked else one for one in regions)
    return tuple(region for region in changed if region.area)


def erase_from_others(regions: Sequence[Region], name: str, stroke: np.ndarray) -> tuple[Region, ...]:
    """Erase a stroke from all regions but the named one. A region that becomes empty is dropped."""
    touched = {one.name for one in regions if one.name != name and (one.inside.array & stroke).any()}
    changed = (one.painted(stroke, erase=True) if one.name in touched else one for one in regions)
    return tuple(region for region in changed if region.area)


def bounding_box(inside: np.ndarray) -> Box:
    lines, samples = (np.flatnonzero(inside.any(axis=axis)).tolist() for axis in (1, 0))
    return (lines[0], lines[-1] + 1, samples[0], samples[-1] + 1) if lines else (0, 0, 0, 0)


def painted_classes(scans: Sequence[tuple[Shape, Sequence[Region]]]) -> tuple[Legend, Iterator[np.ndarray]]:
    """Return a legend with one class for each region name, and a label image for each scan.

    A label is 0 where no class is painted, and -1 where two classes claim the pixel.
    """
    colours: dict[str, str] = {}
    for region in (region for _, regions in scans for region in regions):
        colours.setdefault(region.name, region.colour)

    def labels_of(shape: Shape, regions: Sequence[Region]) -> np.ndarray:
        labels = np.zeros(shape, np.int16)
        for region in regions:
            inside = region.inside.array
            labels[inside] = np.where(labels[inside], -1, list(colours).index(region.name) + 1)
        return labels

    return tuple(Entry(*named) for named in colours.items()), (labels_of(*scan) for scan in scans)


def rectangle(shape: Shape, corners: np.ndarray) -> np.ndarray:
    inside = np.zeros(shape, bool)
    box, _, _ = _around(shape, corners)
    inside[box] = True
    return inside


def ellipse(shape: Shape, corners: np.ndarray) -> np.ndarray:
    """Mark the ellipse that fills the box between two corners."""
    inside = np.zeros(shape, bool)
    box, lines, samples = _around(shape, corners)
    centre, radii = corners.mean(axis=0), np.maximum(np.ptp(corners, axis=0) / 2, 1e-9)
    inside[box] = np.hypot((lines - centre[0]) / radii[0], (samples - centre[1]) / radii[1]) <= 1
    return inside


def polygon(shape: Shape, corners: np.ndarray) -> np.ndarray:
    from skimage.draw import polygon2mask

    return polygon2mask(shape, corners - 0.5)


def stroke(shape: Shape, path: np.ndarray, radius: float, stretch: float = 1.0) -> np.ndarray:
    """Mark the pixels that a brush covers along a path.

    `radius` is in samples. The brush is round on the screen, where a line is `stretch` times as tall as a sample is
    wide.
    """
    inside, scale = np.zeros(shape, bool), np.array([stretch, 1.0])
    for start, end in pairwise([path[0], *path]):
        reach = radius / scale
        box, lines, samples = _around(shape, np.array([start - reach, start + reach, end - reach, end + reach]))
        y, x, (dy, dx) = (lines - start[0]) * stretch, samples - start[1], (end - start) * scale
        along = np.clip((y * dy + x * dx) / (dy * dy + dx * dx or 1), 0, 1)
        inside[box] |= np.hypot(y - along * dy, x - along * dx) <= radius
    return inside


def _around(shape: Shape, points: np.ndarray) -> tuple[tuple[slice, slice], np.ndarray, np.ndarray]:
    """Return the box of pixels whose centres lie within the extent of `points`, and those centres on each axis."""
    corners = np.floor([points.min(axis=0) + 0.5, points.max(axis=0) + 0.5])
    (top, left), (bottom, right) = np.clip(corners, 0, shape).astype(int)
    return (slice(top, bottom), slice(left, right)), np.arange(top, bottom)[:, None] + 0.5, np.arange(left, right) + 0.5
