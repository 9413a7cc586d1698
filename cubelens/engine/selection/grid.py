"""A tray's grid of cells, which follows the tray from scan to scan."""

from dataclasses import replace
from string import ascii_uppercase

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.selection.alignment import cuts_through, find_motion
from cubelens.engine.selection.images import border_values
from cubelens.engine.selection.objects import Layout, Objects, identify
from cubelens.engine.selection.places import CUT_OFF, Placement
from cubelens.engine.selection.settings import GridSettings

FEATURELESS = 0.01  # a scan with less than this share of foreground, or of background, shows no tray
LOST = "The tray does not lie where the grid was laid, and could not be found again."


def lay_grid(
    scan: str,
    seen: np.ndarray,
    inside: np.ndarray | None,
    settings: GridSettings,
    layout: Layout,
    geometry: Geometry,
    earlier: Objects | None = None,
    progress: Progress = SILENT,
) -> Objects:
    """Lay the cells A1, A2 and so on over the tray whose foreground is `seen`.

    A cell of which the mask keeps nothing is still an object.
    """
    template = layout.template.array if layout.template else None
    if template is not None and not FEATURELESS < template.mean() < 1 - FEATURELESS:
        template = seen
    laid = footprints = _cells(scan, seen.shape if template is None else template.shape, settings, layout, geometry)
    no_margin = replace(settings, margin=0)
    if template is None:  # a model of format 1 does not say how its tray looked
        is_lost = cuts_through(_cells(scan, seen.shape, no_margin, layout, geometry), seen)
    elif np.array_equal(template, seen):
        is_lost = False
    else:
        whole = _cells(scan, template.shape, no_margin, layout, geometry)
        cell = np.ptp(np.argwhere(whole == 1), axis=0) + 1
        motion = find_motion(template, seen, whole > 0, cell, geometry.stretch, progress.part(0.1, 0.8))
        footprints = motion.apply(laid, seen.shape) if motion else _crop_or_pad(laid, seen.shape)
        is_lost = motion is None
    progress.report(0.9)
    count = settings.rows * settings.columns
    whole, kept = (np.bincount(image.ravel(), minlength=count + 1) for image in (laid, footprints))
    edge = border_values(footprints * seen)
    is_cut = (kept < whole / 2) | ((kept < 0.95 * whole) & (np.bincount(edge, minlength=count + 1) > 0))
    letters = [first + second for first in ("", "A", "B", "C") for second in ascii_uppercase]
    names = [f"{letter}{column + 1}" for letter in letters[: settings.rows] for column in range(settings.columns)]
    doubts = [LOST if is_lost else CUT_OFF if cut else "" for cut in is_cut]
    cells = [Placement(label, name, doubts[label]) for label, name in enumerate(names, 1)]
    pixels = footprints if inside is None else footprints * inside
    return replace(identify(scan, settings, inside, footprints, pixels, cells, earlier), layout=layout)


def _cells(scan: str, shape: tuple[int, ...], settings: GridSettings, layout: Layout, geometry: Geometry) -> np.ndarray:
    """Return the label image of the cells, numbered in reading order as the scan is shown."""
    top, bottom, left, right = layout.box or (0, shape[0], 0, shape[1])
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
    return footprints


def _cells_along(covered: np.ndarray, count: int, margin: float) -> np.ndarray:
    """Return the cell of each pixel along one axis, counted from 1, with 0 outside the cells."""
    first, last = np.flatnonzero(covered)[[0, -1]]
    cell, within = np.divmod((np.arange(len(covered)) + 0.5 - first) * count / (last + 1 - first), 1)
    is_inside = (cell >= 0) & (cell < count) & (np.abs(within - 0.5) <= 0.5 - margin / 100)
    return np.where(is_inside, cell + 1, 0).astype(int)


def _crop_or_pad(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.pad(image, [(0, length) for length in shape])[: shape[0], : shape[1]]
