"""Splitting what a mask keeps into objects, by their outlines or by a tray's grid."""

from dataclasses import replace

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.selection.background import WithoutBackground
from cubelens.engine.selection.grid import lay_grid
from cubelens.engine.selection.images import EIGHT_CONNECTED, distance_to_edge, split_at_necks
from cubelens.engine.selection.objects import Layout, Objects, identify
from cubelens.engine.selection.places import place_objects
from cubelens.engine.selection.settings import GridSettings, OutlineSettings

MAX_OBJECTS = 20_000
NEGLIGIBLE = 0.001  # of the objects' pixels


def find_objects(
    cube: Cube,
    settings: OutlineSettings | GridSettings,
    geometry: Geometry,
    layout: Layout,
    earlier: Objects | None = None,
    progress: Progress = SILENT,
) -> Objects:
    """Find the objects inside a cube's mask.

    `layout` says how the tray lay in the scan that set the example, if any did. Objects inherit the ids of the
    `earlier` objects that they cover.
    """
    inside = cube.mask.inside.array if cube.mask.inside else None
    share = 0.7 * (inside is None)
    seen, rest = foreground_of(cube, progress.part(0, share)), progress.part(share, 1)
    if isinstance(settings, GridSettings):
        return lay_grid(cube.name, seen, inside, settings, layout, geometry, earlier, rest)
    return find_by_outlines(cube.name, seen, settings, geometry, layout, earlier, rest)


def foreground_of(cube: Cube, progress: Progress = SILENT) -> np.ndarray:
    """Mark the pixels that a cube's mask keeps, or those that the default mask would keep if it has none."""
    return (cube.mask.inside or WithoutBackground().step(cube, progress).inside).array


def find_by_outlines(
    scan: str,
    inside: np.ndarray,
    settings: OutlineSettings,
    geometry: Geometry,
    layout: Layout,
    earlier: Objects | None = None,
    progress: Progress = SILENT,
) -> Objects:
    """Find the connected parts of `inside`, and number them by their places in reading order as the scan is shown."""
    from scipy import ndimage

    labels, _ = ndimage.label(ndimage.binary_fill_holes(inside) if settings.fill_holes else inside, EIGHT_CONNECTED)
    labels = _drop_small(labels, settings.least_area, scan)
    if settings.separate:
        labels = _drop_small(_separate(labels, geometry, progress.part(0, 0.5)), settings.least_area, scan)
    progress.report(0.5)
    places, tray = place_objects(geometry.shown(labels), geometry.shown_stretch, progress.part(0.5, 0.8))
    if layout.tray and (doubt := layout.tray.doubt_about(tray, len(places))):
        places, tray = [replace(place, number_doubt=doubt) for place in places], layout.tray
    footprints = np.append(0, 1 + np.argsort([place.label for place in places])).astype(np.uint16)[labels]
    pixels = footprints.copy()
    for number, box in enumerate(ndimage.find_objects(footprints) if settings.erosion else (), 1):
        progress.report(0.8 + 0.1 * number / len(places))
        own = footprints[box] == number
        pixels[box][own & (distance_to_edge(own) <= settings.erosion)] = 0
    progress.report(0.9)
    return replace(identify(scan, settings, inside, footprints, pixels, places, earlier), layout=Layout(tray=tray))


def enclosed_pixels(objects: Objects) -> int:
    """Count the pixels within the objects' outlines that the mask has left out, unless they are too few to matter."""
    from scipy import ndimage

    covered = objects.footprints.array > 0
    count = 0 if objects.is_grid else int(np.count_nonzero(ndimage.binary_fill_holes(covered) & ~covered))
    return count if count > NEGLIGIBLE * np.count_nonzero(covered) else 0


def _drop_small(labels: np.ndarray, least_area: int, scan: str) -> np.ndarray:
    """Drop the objects below the smallest area, and number the others without gaps."""
    keep = np.bincount(labels.ravel()) >= least_area
    keep[0] = False
    if keep.sum() > MAX_OBJECTS:
        raise CubelensError(
            f"{scan} has {keep.sum():,} objects; the limit is {MAX_OBJECTS:,}. Raise the smallest area."
        )
    return (np.cumsum(keep, dtype=np.int32) * keep)[labels]


def _separate(labels: np.ndarray, geometry: Geometry, progress: Progress) -> np.ndarray:
    from scipy import ndimage

    separated, total = np.zeros_like(labels), 0
    for number, (box, step) in enumerate(progress.each(ndimage.find_objects(labels)), 1):
        own = labels[box] == number
        parts = split_at_necks(own, geometry.stretch, step)
        separated[box][own] = parts[own] + total
        total += int(parts.max())
    return separated
