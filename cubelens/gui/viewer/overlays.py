"""The overlays on the viewer's picture: clusters, the mask, saturation, regions, objects and pins."""

from functools import partial
from itertools import chain

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath, QPolygonF
from PySide6.QtWidgets import QGraphicsPathItem

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.display import UNFAMILIAR_GREY, Window
from cubelens.engine.model.run import Run
from cubelens.engine.report.legend import colour_table
from cubelens.engine.selection.scan import Scan
from cubelens.gui.plots.canvas import Canvas, Point
from cubelens.gui.state.view import Focus
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.viewer.preview_overlay import PreviewOverlay
from cubelens.gui.widgets.controls import ChangeTracker
from cubelens.gui.widgets.theme import PICKED, pen

SATURATED = np.array([[0, 0, 0, 0], *[[255, 0, 40, 255]] * 255], np.uint8)
MASKED = np.array([[15, 15, 20, 195], *[[0, 0, 0, 0]] * 255], np.uint8)
UNFAMILIAR = np.array([[0, 0, 0, 0], *[[*UNFAMILIAR_GREY, 255]] * 255], np.uint8)
DIMMED = (20, 20, 20, 220)
CASING = "#141414"
MAX_EDGES = 300_000
INSET = 0.08  # of an object's height


class Overlays:
    def __init__(self, canvas: Canvas, workspace: Workspace) -> None:
        self._canvas, self._workspace, self._seen = canvas, workspace, ChangeTracker()
        self.clusters, self.preview, self.shows_previews = canvas.add_layer(), PreviewOverlay(canvas, workspace), False
        self.unfamiliar, self.mask, self.selected, self.saturation, self.regions = (
            canvas.add_layer() for _ in range(5)
        )
        self.objects, self.picked_object = (canvas.add(QGraphicsPathItem()) for _ in range(2))
        self.objects.setPen(pen("white"))
        self.picked_object.setPen(pen(PICKED, width=3))
        self._outlines: list[tuple[QGraphicsPathItem, QGraphicsPathItem]] = []
        self._corners: dict[int, Point] = {}
        self.profile_lines = self._add_cased_line()
        self.profile_lines[1].setPen(pen("white", 2))
        self.pins = canvas.add(pg.ScatterPlotItem(size=11, pen=pen("white", width=1.5)))
        self.pins.setZValue(1)

    def draw(self, focus: Focus, scan: Scan, *, opacity: float, saturation: bool) -> None:
        window, workspace, result = self._canvas.visible_window, self._workspace, focus.result
        is_current, selection = scan is workspace.scan, workspace.selection
        self.clusters.setOpacity(opacity)
        labels = result.packed if result and focus.run and focus.run.model.has_labels else None
        self._show_packed(self.clusters, labels, self._colours(focus.run))
        if self.preview.draw(is_shown=self.shows_previews and is_current, opacity=opacity):
            self.clusters.hide()
        shows_layer = workspace.view.picture.mode == "layer"
        self._show_packed(self.unfamiliar, result.unfamiliar if result and shows_layer else None, UNFAMILIAR)
        self._show_packed(self.mask, scan.mask.inside, MASKED)
        self._show_packed(self.selected, pixels.inside if (pixels := selection.pixels_in(scan)) else None, MASKED)

        saturated = workspace.saturated if is_current else None
        self.saturation.setVisible(saturation and saturated is not None)
        state = scan.cube, workspace.kept.tobytes(), saturated is None, window
        if self._seen.is_new("saturation", *state) and saturated is not None:
            self._canvas.show_image(self.saturation, saturated[window].view(np.uint8), window, SATURATED)
        if self._seen.is_new("regions", scan.regions, selection.regions, window):
            self._draw_regions(scan, window)
        self._draw_objects(scan, window)
        if self._seen.is_new("pins", workspace.view.pins, scan.cube):
            pins = [pin for pin in workspace.view.pins if pin.cube is scan.cube]
            self.pins.setData([{"pos": (pin.sample + 0.5, pin.line + 0.5), "brush": pin.colour} for pin in pins])
        path = QPainterPath()
        path.addPolygon(QPolygonF([QPointF(x, y) for y, x in workspace.view.line if is_current]))
        for line in self.profile_lines:
            line.setPath(path)

    def _add_cased_line(self) -> tuple[QGraphicsPathItem, QGraphicsPathItem]:
        """Add a line over a wider dark one, which keeps it visible even on an area of its own colour."""
        casing, line = (self._canvas.add(QGraphicsPathItem()) for _ in range(2))
        casing.setPen(pen(CASING, 4))
        return casing, line

    def _show_packed(self, item: pg.ImageItem, image: PackedImage | None, colours: np.ndarray) -> None:
        """Show an image of labels. It is unpacked in the background, since that takes long for a large scan."""
        window, key = self._canvas.visible_window, f"overlay {id(item)}"
        item.setVisible(image is not None)
        if self._seen.is_new(key, image):
            self._workspace.views.cancel(key)
            item.clear()  # the last image must not pass for this one
        if self._seen.is_new(f"{key} drawn", image, window, colours.tobytes()) and image:

            def unpack(_: Progress) -> np.ndarray:
                labels = image.array[window]
                return labels.view(np.uint8) if labels.dtype == bool else labels

            show = partial(self._canvas.show_image, item, window=window, table=colours)
            self._workspace.views.submit(unpack, show, key=key)

    def _colours(self, run: Run | None) -> np.ndarray:
        """Return the colour of each label, with those that are not selected dimmed."""
        table = colour_table(run.model.legend if run else ())
        if run is self._workspace.run and (picked := self._workspace.selection.clusters):
            if self._workspace.has_lattice:  # its dark colours would not stand out from the dimmed rest
                table[:, :3] = 110 + 0.57 * table[:, :3]
            table[~np.isin(np.arange(len(table)), list(picked))] = DIMMED
        return table

    def _draw_regions(self, scan: Scan, window: Window) -> None:
        self.regions.setVisible(bool(scan.regions))
        while len(self._outlines) < len(scan.regions):
            self._outlines.append(self._add_cased_line())
        for outline in chain(*self._outlines[len(scan.regions) :]):
            outline.setPath(QPainterPath())
        numbers, table = np.broadcast_to(np.uint8(0), scan.shape)[window].copy(), np.zeros((256, 4), np.uint8)
        for number, (region, (casing, outline)) in enumerate(zip(scan.regions, self._outlines, strict=False), 1):
            inside, picked = region.inside.array[window], region.name in self._workspace.selection.regions
            np.copyto(numbers, np.uint8(number), where=inside)
            table[number] = *bytes.fromhex(region.colour[1:]), 130 if picked else 70
            if self._seen.is_new(f"outline {number}", region.inside, window) or outline.path().isEmpty():
                outline.setPath(outline_of(inside, window))
                casing.setPath(outline.path())
            casing.setPen(pen(CASING, width=5.5 if picked else 4))
            outline.setPen(pen(region.colour, width=3 if picked else 1.5))
        self._canvas.show_image(self.regions, numbers, window, table)

    def _draw_objects(self, scan: Scan, window: Window) -> None:
        objects, picked = scan.objects, self._workspace.selection.objects_in(scan)
        if self._seen.is_new("outlines of objects", objects and (objects.footprints, objects.pixels), window):
            image = _object_image(scan, window)
            self.objects.setPath(QPainterPath() if image is None else outline_of(image, window))
            self._corners = {} if image is None else corners_of(image, window)
        if self._seen.is_new("objects", objects, window):
            self._name_objects(scan)
        if self._seen.is_new("picked objects", objects, picked, window):
            image = _object_image(scan, window) if picked else None
            outline = QPainterPath() if image is None else outline_of(image * np.isin(image, np.add(picked, 1)), window)
            self.picked_object.setPath(outline)

    def _name_objects(self, scan: Scan) -> None:
        objects, corners = scan.objects, self._corners
        self._canvas.captions = [
            (corners[number], item.id.removeprefix(f"{scan.name}_") + " excluded" * bool(item.excluded))
            for number, item in enumerate(objects.items if objects else (), 1)
            if number in corners
        ]
        self._canvas.viewport().update()


def _object_image(scan: Scan, window: Window) -> np.ndarray | None:
    """Return the image of object numbers to outline. A tray's cells are whole; a leaf has only its measured pixels."""
    if (objects := scan.objects) is None:
        return None
    return (objects.footprints if objects.is_grid else objects.pixels).array[window]


def corners_of(image: np.ndarray, window: Window) -> dict[int, Point]:
    """Return a point just inside the first corner of each number's bounding box.

    A caption there hides little of a leaf or a kernel.
    """
    y, x = np.nonzero(image != np.pad(image, ((0, 0), (1, 0)))[:, :-1])  # where each stretch of a line begins
    numbers, count = image[y, x], int(image.max(initial=0)) + 1
    top, left, bottom = np.full(count, image.size), np.full(count, image.size), np.zeros(count, int)
    np.minimum.at(top, numbers, y)
    np.minimum.at(left, numbers, x)
    np.maximum.at(bottom, numbers, y)
    inset = INSET * (bottom - top)
    lines, samples = (part.start + (edge + inset) * part.step for part, edge in zip(window, (top, left), strict=True))
    return {number: (lines[number], samples[number]) for number in np.unique(numbers).tolist()}


def outline_of(image: np.ndarray, window: Window) -> QPainterPath:
    """Return the path along the pixel edges at which the value of `image` changes."""
    padded = np.pad(image, 1)
    y, x = np.nonzero(padded[1:-1, 1:] != padded[1:-1, :-1])
    upright = np.stack([x, y, x, y + 1], axis=1)
    y, x = np.nonzero(padded[1:, 1:-1] != padded[:-1, 1:-1])
    ends = np.vstack([upright, np.stack([x, y, x + 1, y], axis=1)])[:MAX_EDGES].reshape(-1, 2).astype(float)
    lines, samples = window
    return pg.arrayToQPath(samples.start + ends[:, 0] * samples.step, lines.start + ends[:, 1] * lines.step, "pairs")
