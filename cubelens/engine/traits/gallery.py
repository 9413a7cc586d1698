"""The pictures of objects, arranged by group. All are on one scale, in size and in colour."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.cube import display
from cubelens.engine.cube.display import Window
from cubelens.engine.lab.places import Place
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.bands import kept_bands
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.legend import colour_table
from cubelens.engine.report.pictures import Plate
from cubelens.engine.selection.indices import Index
from cubelens.engine.selection.scan import Scan
from cubelens.engine.traits.from_runs import why_no_result

MAX_SIDE = 2000  # pixels of the whole plate
MAX_TILES, MAX_IN_CELL, MAX_CELLS = 240, 24, 120
PROPORTION = 1.9  # the width over the height that a plate comes nearest to
TILE_MARGIN, CELL_GAP = 0.08, 0.35  # of a tile's longer side

Subject = Index | Run | tuple[Run, int] | None
"""What the pictures show: an index, a run's labels, one of a run's layers, or with None the objects' colours."""
Cells = dict[tuple[int, int], list[Place]]
"""The objects in each row and column of a gallery."""


@dataclass(frozen=True, eq=False)
class Gallery:
    plate: Plate
    caption: str
    tiles: Sequence[tuple[Window, Place]]

    def object_at(self, row: int, column: int) -> Place | None:
        inside = (
            place
            for (down, across), place in self.tiles
            if down.start <= row < down.stop and across.start <= column < across.stop
        )
        return next(inside, None)


def gallery(
    scans: Sequence[Scan],
    cells: Cells,
    rows: Sequence[str],
    columns: Sequence[str],
    subject: Subject,
    progress: Progress = SILENT,
) -> Gallery:
    """Arrange the objects of each cell in their order. Of too many, some are taken evenly, and never by their looks."""
    if not 0 < len(rows) * len(columns) <= MAX_CELLS:
        raise CubelensError(
            f"Pictures are arranged for 1 to {MAX_CELLS} groups, and these are {len(rows) * len(columns)}."
        )
    largest = max(map(len, cells.values()), default=0)
    room = min(largest, MAX_IN_CELL, MAX_TILES // (len(rows) * len(columns)))
    shown = {
        key: [own[n * len(own) // room] for n in range(room)] if len(own) > room else own for key, own in cells.items()
    }
    by_name = {scan.name: scan for scan in scans}
    boxes = _boxes([place for own in shown.values() for place in own], by_name, subject, progress.part(0, 0.2))
    if not boxes:
        raise CubelensError(
            "There is no picture of any of these objects. Their scans may be offline, or not in the run."
        )

    in_mm = all(by_name[place.scan].geometry.pixel_area for place in boxes)
    sizes = {place: _shown_size(by_name[place.scan], box, in_mm=in_mm) for place, box in boxes.items()}
    tile = np.max(list(sizes.values()), axis=0)
    tile += TILE_MARGIN * tile.max()

    def extent(across: int) -> np.ndarray:
        return tile * (math.ceil(room / across), across) + CELL_GAP * tile.max()

    def misfit(across: int) -> float:
        height, width = extent(across) * (len(rows), len(columns))
        return abs(math.log(width / height / PROPORTION)) + (-room % across) / room

    across = min(range(1, room + 1), key=misfit)
    finest = min(
        min(by_name[place.scan].geometry.line_size, by_name[place.scan].geometry.sample_size) if in_mm else 1
        for place in boxes
    )
    pixel = max(finest, (extent(across) * (len(rows), len(columns))).max() / MAX_SIDE)
    cell, tile_pixels = np.ceil(extent(across) / pixel).astype(int), tile / pixel

    read, tiles = _reader(subject, by_name[next(iter(boxes)).scan]), []
    values = np.full((*cell * (len(rows), len(columns)), 3 if subject is None else 1), np.nan, np.float32)
    corners = {
        place: cell * key + CELL_GAP * tile_pixels.max() / 2 + tile_pixels * divmod(number, across)
        for key, own in shown.items()
        for number, place in enumerate(own)
    }
    for (place, box), _ in progress.part(0.2, 1).each(list(boxes.items())):
        scan, (height, width) = by_name[place.scan], np.maximum(np.rint(sizes[place] / pixel), 1).astype(int)
        assert scan.objects is not None
        own = scan.objects.pixels.array[box] == place.index + 1
        picture = scan.geometry.shown(np.where(own[..., None], np.atleast_3d(read(scan, box)), np.nan))
        top, left = (corners[place] + (tile_pixels - (height, width)) / 2).astype(int).tolist()
        window = slice(top, top + height), slice(left, left + width)
        values[window] = picture[
            np.ix_(np.arange(height) * len(picture) // height, np.arange(width) * picture.shape[1] // width)
        ]
        tiles.append((window, place))

    plate, what = _coloured(values, subject, by_name[next(iter(boxes)).scan])
    names = [
        [((number + 0.5) * side, name) for number, name in enumerate(own) if name]
        for own, side in zip((rows, columns), cell.tolist(), strict=True)
    ]
    plate = replace(plate, pixel_width=pixel * in_mm, row_names=names[0], column_names=names[1])
    some = f" Of groups with more than {room} objects, {room} were taken at even steps." * (largest > room)
    return Gallery(plate, f"The objects of each group, on one scale, in {what}.{some}", tiles)


def _boxes(
    places: Sequence[Place], scans: dict[str, Scan], subject: Subject, progress: Progress
) -> dict[Place, Window]:
    """Return the window around each object that can be pictured, with those of one scan together."""
    from scipy.ndimage import find_objects

    by_scan, run = defaultdict(list), subject[0] if isinstance(subject, tuple) else subject
    for place in places:
        by_scan[place.scan].append(place)
    boxes: dict[Place, Window] = {}
    for (name, own), _ in progress.each(list(by_scan.items())):
        scan = scans[name]
        if scan.objects and (not why_no_result(run, scan) if isinstance(run, Run) else scan.cube):
            found = find_objects(scan.objects.pixels.array, len(scan.objects.items))
            boxes |= {place: found[place.index] for place in own if found[place.index]}
    return boxes


def _shown_size(scan: Scan, box: Window, *, in_mm: bool) -> np.ndarray:
    """Return the height and width of a window as it is shown, in mm or else in pixels."""
    size = np.array([side.stop - side.start for side in box], float)
    size *= (scan.geometry.line_size, scan.geometry.sample_size) if in_mm else 1
    return size[::-1] if scan.geometry.turns % 2 else size


def _composite(scan: Scan) -> display.Composite:
    cube = scan.masked_cube()
    return display.choose_composite(cube, kept_bands(cube, PreparationSettings()))


def _reader(subject: Subject, example: Scan) -> Callable[[Scan, Window], np.ndarray]:
    if isinstance(subject, Index):
        return lambda scan, box: subject.image(scan.masked_cube(), box)
    if subject is not None:
        run, layer = subject if isinstance(subject, tuple) else (subject, None)
        results = {one.name: one for one in run.scans}
        if layer is None:
            return lambda scan, box: results[scan.name].labels[box]
        return lambda scan, box: results[scan.name].layers[layer].image(scan.cube, box)
    # The viewer stretches each scan by its own statistics, which would hide the differences between scans.
    axis = example.masked_cube().axis
    wanted = axis.positions[list(_composite(example).bands)]

    def colours(scan: Scan, box: Window) -> np.ndarray:
        cube = scan.masked_cube()
        bands = np.abs(cube.axis.in_unit(axis.unit).positions[:, None] - wanted).argmin(axis=0)
        reach = int(cube.shape[2] >= 48)  # neighbours are averaged where bands are narrow
        return np.dstack(
            [display.read_bands(cube, slice(max(band - reach, 0), band + reach + 1), box) for band in bands]
        )

    return colours


def _coloured(values: np.ndarray, subject: Subject, example: Scan) -> tuple[Plate, str]:
    """Make the plate of all the objects' values, and say what it shows."""
    if isinstance(subject, Index):
        return Plate(values[..., 0], label=subject.name, levels=finite_quantiles(values, 0.01, 0.99)), subject.name
    if isinstance(subject, tuple):
        layer = subject[0].model.layers[subject[1]]
        return Plate(values[..., 0], label=layer.title, levels=layer.levels), layer.title
    if subject is not None:
        labels, legend = np.nan_to_num(values[..., 0]).astype(int), subject.model.legend
        present = np.bincount(labels.ravel(), minlength=len(legend) + 1)[1:]
        key = tuple(entry for entry, size in zip(legend, present, strict=True) if size)
        return Plate(colour_table(legend)[labels], key=key), f"the colours of the run {subject.title}"
    if _composite(example).true_colour:
        top = finite_quantiles(values, 0, 0.995)[1]
        on_screen = np.maximum(values / (top or 1), 0) ** (1 / display.SCREEN_GAMMA)
        return Plate(display.paint(on_screen, (0, 1))), "true colour"
    low, high = np.transpose([finite_quantiles(values[..., channel], 0.005, 0.995) for channel in range(3)])
    return Plate(display.paint((values - low) / np.where(high > low, high - low, 1), (0, 1))), "false colour"
