"""Splitting what a mask keeps into objects, by their outlines or by a tray's grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.geometry import Geometry
from cubelens.engine.packed import PackedImage
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.selection.objects import Box, Objects, identify
from cubelens.engine.selection.settings import GridSettings, OutlineSettings

MOST_OBJECTS = 20_000
NECK = 0.8  # two parts are separate objects if they join by a neck narrower than this share of the thinner one


def find_objects(
    scan: str,
    inside: np.ndarray,
    settings: OutlineSettings,
    geometry: Geometry,
    earlier: Objects | None = None,
    progress: Progress = SILENT,
) -> Objects:
    """Objects are numbered in reading order, as the scan is shown."""
    from scipy import ndimage

    labels, _ = ndimage.label(ndimage.binary_fill_holes(inside) if settings.fill_holes else inside, np.ones((3, 3)))
    labels = _large_enough(labels, settings.least_area, scan)
    if settings.separate:
        labels = _large_enough(_separated(labels, geometry, progress), settings.least_area, scan)
    footprints = np.append(0, 1 + np.argsort(_reading_order(geometry.shown(labels)))).astype(np.uint16)[labels]
    pixels = footprints.copy()
    for number, box in enumerate(ndimage.find_objects(footprints) if settings.erosion else (), 1):
        progress.report(1)
        own = footprints[box] == number
        pixels[box][own & (_depth(own) <= settings.erosion)] = 0
    return _objects(scan, settings, inside, footprints, pixels, earlier)


def lay_grid(
    scan: str,
    shape: tuple[int, int],
    box: Box | None,
    inside: np.ndarray | None,
    settings: GridSettings,
    geometry: Geometry,
    earlier: Objects | None = None,
) -> Objects:
    """Cells A1, A2... over `box`, or the whole scan. A cell of which the mask keeps nothing still counts."""
    top, bottom, left, right = box or (0, shape[0], 0, shape[1])
    if bottom > shape[0] or right > shape[1]:
        raise CubelensError(f"The grid reaches to line {bottom} and sample {right}, which is beyond {scan}.")
    footprints, extent = np.zeros(shape, np.uint16), np.zeros(shape, bool)
    extent[top:bottom, left:right] = True
    shown = geometry.shown(extent)
    row = _cells_along(shown.sum(axis=1), settings.rows, settings.margin)
    column = _cells_along(shown.sum(axis=0), settings.columns, settings.margin)
    geometry.shown(footprints)[:] = np.outer(row > 0, column > 0) * ((row[:, None] - 1) * settings.columns + column)
    if len(np.unique(footprints[footprints > 0])) < settings.rows * settings.columns:
        raise CubelensError(f"{scan} has too few pixels there for a grid of {settings.rows} × {settings.columns}.")
    letters = [*map(chr, range(65, 91))]
    letters += [first + second for first in "ABC" for second in letters]
    cells = [f"{letter}{column + 1}" for letter in letters[: settings.rows] for column in range(settings.columns)]
    pixels = footprints if inside is None else footprints * inside
    return replace(_objects(scan, settings, inside, footprints, pixels, earlier, cells), box=box)


def enclosed_pixels(objects: Objects) -> int:
    """How many pixels lie within the objects' outlines but were left out by the mask."""
    from scipy import ndimage

    covered = objects.footprints.array > 0
    return 0 if objects.is_grid else int(np.count_nonzero(ndimage.binary_fill_holes(covered) & ~covered))


def _objects(
    scan: str,
    settings: OutlineSettings | GridSettings,
    inside: np.ndarray | None,
    footprints: np.ndarray,
    pixels: np.ndarray,
    earlier: Objects | None,
    cells: Sequence[str] = (),
) -> Objects:
    items, lost, where_lost = identify(scan, footprints, earlier, cells)
    mask = "" if inside is None else PackedImage.of(inside).digest
    return Objects(settings, mask, items, PackedImage.of(footprints), PackedImage.of(pixels), lost, where_lost)


def _cells_along(covered: np.ndarray, count: int, margin: float) -> np.ndarray:
    """The cell of each pixel along one axis, from 1; 0 outside the cells."""
    first, last = np.flatnonzero(covered)[[0, -1]]
    cell, within = np.divmod((np.arange(len(covered)) + 0.5 - first) * count / (last + 1 - first), 1)
    return np.where((cell >= 0) & (cell < count) & (np.abs(within - 0.5) <= 0.5 - margin / 100), cell + 1, 0).astype(
        int
    )


def _large_enough(labels: np.ndarray, least_area: int, scan: str) -> np.ndarray:
    """Numbered without gaps."""
    keep = np.bincount(labels.ravel()) >= least_area
    keep[0] = False
    if keep.sum() > MOST_OBJECTS:
        raise CubelensError(
            f"{scan} has {keep.sum():,} objects; the limit is {MOST_OBJECTS:,}. Raise the smallest area."
        )
    return (np.cumsum(keep, dtype=np.int32) * keep)[labels]


def _depth(inside: np.ndarray, stretch: float = 1.0) -> np.ndarray:
    from scipy import ndimage

    return ndimage.distance_transform_edt(np.pad(inside, 1), sampling=(stretch, 1))[1:-1, 1:-1]


def _separated(labels: np.ndarray, geometry: Geometry, progress: Progress) -> np.ndarray:
    """A watershed of the depth inside each clump, from those peaks that stand clear of their saddles."""
    from scipy import ndimage
    from skimage.morphology import local_maxima, reconstruction
    from skimage.segmentation import watershed

    separated, total, boxes = np.zeros_like(labels), 0, ndimage.find_objects(labels)
    for number, box in enumerate(boxes, 1):
        progress.report(number / len(boxes))
        own = labels[box] == number
        depth = ndimage.gaussian_filter(_depth(own, geometry.stretch), 1)
        peaks, found = ndimage.label(local_maxima(reconstruction(NECK * depth - 0.5, depth)) & own, np.ones((3, 3)))
        parts = watershed(-depth, peaks, mask=own, connectivity=2) if found > 1 else own
        separated[box][own] = parts[own] + total
        total += max(found, 1)
    return separated


def _reading_order(labels: np.ndarray) -> list[int]:
    """Indices row by row. A row holds the objects whose middles lie within the height of its topmost."""
    from scipy import ndimage

    boxes = ndimage.find_objects(labels)
    middles = [[(side.start + side.stop) / 2 for side in box] for box in boxes]
    rows, bottom = {}, -1
    for index in sorted(range(len(boxes)), key=lambda index: middles[index][0]):
        if middles[index][0] >= bottom:
            bottom = boxes[index][0].stop
        rows[index] = bottom
    return sorted(rows, key=lambda index: (rows[index], middles[index][1]))
