"""The view that shows a scan in its chosen orientation, as layers of images that can be panned and zoomed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QTransform

from cubelens.engine.core.geometry import Geometry, round_length
from cubelens.engine.cube.display import Window
from cubelens.engine.model.preview import thinned
from cubelens.gui.widgets.clipboard import add_copy_action

MAX_PIXELS = 2_100_000  # of a larger scan, only what the screen can show is read
MAX_ASPECT = 12  # a narrower scan is stretched, or it would be a line
MAX_CAPTIONS = 300

Point = tuple[float, float]
"""A position as (line, sample), in which pixel centres lie at halves."""


class DrawingBox(pg.ViewBox):
    """A view box that emits left-button drags while a drawing tool is chosen. The middle button still pans."""

    dragged = Signal(object)
    drawing = False

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        if self.drawing and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            self.dragged.emit(event)
        else:
            super().mouseDragEvent(event, axis)


class Canvas(pg.GraphicsView):
    pointed = Signal(object)
    """Emitted with the (line, sample) of the pixel under the pointer, or with None."""
    clicked = Signal(object)
    """Emitted with pyqtgraph's event for a left click."""
    window_changed = Signal()
    """Emitted when `visible_window`, the part of the scan that must be read, has changed."""

    def __init__(self, *, has_scale_bar: bool = False) -> None:
        super().__init__(background=None)
        self.has_scale_bar = has_scale_bar
        self.box = DrawingBox(lockAspect=True, invertY=True, enableMenu=False)
        self.setCentralItem(self.box)
        add_copy_action(self)
        self.frame = pg.ItemGroup()  # its children are placed by (sample, line)
        self.box.addItem(self.frame)
        self.box.disableAutoRange()
        self.shape, self.stretch = (1, 1), 1.0
        self.visible_window: Window = (slice(0, 1, 1), slice(0, 1, 1))
        self.captions: Sequence[tuple[Point, str]] = ()
        self._fitted, self._linked = True, list[Canvas]()
        self._pixel_size, self._unit = 1.0, "px"
        self._position: tuple[int, int] | None = None
        self.setCacheMode(self.CacheModeFlag.CacheNone)  # a cached background would stay in an earlier theme
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.scene().sigMouseMoved.connect(lambda point: self._set_pointer_pixel(self.pixel_at(point)))
        self.scene().sigMouseClicked.connect(self._click)
        self.box.sigRangeChangedManually.connect(self._leave_fit)
        self.box.sigRangeChangedManually.connect(self.share_zoom)
        self.box.sigResized.connect(lambda: self._fit() if self._fitted else None)
        self.box.sigRangeChanged.connect(self._update_window)

    def add(self, item: Any) -> Any:
        """Add a graphics item on top of the others, and return it."""
        item.setParentItem(self.frame)
        return item

    def add_layer(self) -> pg.ImageItem:
        return self.add(pg.ImageItem(axisOrder="row-major"))

    def show_image(
        self, layer: pg.ImageItem, image: np.ndarray, window: Window, table: np.ndarray | None = None
    ) -> None:
        """Show the scan's `window` in a layer. `image` holds RGBA bytes, or labels to look up in `table`."""
        lines, samples = window
        if table is not None and image.dtype != np.uint8:  # pyqtgraph looks up only bytes as they are
            image, table = table.take(image, axis=0), None
        layer.setImage(image, levels=None, lut=table, autoLevels=False)
        layer.setRect(QRectF(samples.start, lines.start, image.shape[1] * samples.step, image.shape[0] * lines.step))

    def set_scan(self, shape: tuple[int, int], geometry: Geometry) -> None:
        lines, samples = shape
        stretch = float(np.clip(geometry.stretch, samples / lines / MAX_ASPECT, samples / lines * MAX_ASPECT))
        transform = QTransform().rotate(90 * geometry.turns).scale(-1 if geometry.mirrored else 1, stretch)
        across = geometry.line_size / stretch if geometry.turns % 2 else geometry.sample_size
        self._pixel_size, self._unit = (across, "mm") if across else (1 / stretch if geometry.turns % 2 else 1, "px")
        if (shape, transform) != (self.shape, self.frame.transform()):
            self.shape, self.stretch = shape, stretch
            self.frame.setTransform(transform)
            self.fit()
            self._update_window()

    def link(self, other: "Canvas") -> None:
        """Make two canvases pan and zoom together."""
        self._linked.append(other)
        other._linked.append(self)

    def share_zoom(self) -> None:
        for other in self._linked:
            if self._fitted:
                other._fit()
            else:
                other.zoom_to(self.box.viewRect())

    def fit(self) -> None:
        self._fit()
        self.share_zoom()

    def _fit(self) -> None:
        self._fitted = True
        self.box.setRange(self.frame.transform().mapRect(QRectF(0, 0, self.shape[1], self.shape[0])), padding=0.015)

    def zoom(self, factor: float) -> None:
        self._leave_fit()
        self.box.scaleBy((1 / factor, 1 / factor))
        self.share_zoom()

    def zoom_to(self, area: QRectF) -> None:
        self._leave_fit()
        self.box.setRange(area, padding=0)

    def point_at(self, scene_point: QPointF) -> Point:
        point = self.frame.mapFromScene(scene_point)
        return point.y(), point.x()

    def scene_point(self, point: Point) -> QPointF:
        return self.frame.mapToScene(QPointF(point[1], point[0]))

    def pixel_at(self, scene_point: QPointF) -> tuple[int, int] | None:
        line, sample = map(math.floor, self.point_at(scene_point))
        return (line, sample) if 0 <= line < self.shape[0] and 0 <= sample < self.shape[1] else None

    def spans_in_view(self) -> tuple[tuple[int, int], tuple[int, int]] | None:
        """Return where the lines and the samples that are in view start and stop, or None if there are none."""
        seen = self.frame.transform().inverted()[0].mapRect(self.box.viewRect()).toAlignedRect()
        whole = QRect(0, 0, self.shape[1], self.shape[0])
        seen = whole if self._fitted else seen & whole
        return None if seen.isEmpty() else ((seen.top(), seen.bottom() + 1), (seen.left(), seen.right() + 1))

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self._set_pointer_pixel(None)

    def drawForeground(self, painter: QPainter, area: QRectF) -> None:
        """Draw the captions upright and at one size. Any that would overlap are left out until the user zooms in."""
        places = [(place, text) for point, text in self.captions if area.contains(place := self.scene_point(point))]
        drawn: list[QRectF] = []
        painter.setFont(self.font())
        painter.setPen(Qt.GlobalColor.white)
        for place, text in places if len(places) <= MAX_CAPTIONS else ():
            box = QRectF(0, 0, self.fontMetrics().horizontalAdvance(text) + 6, self.fontMetrics().height())
            box.moveCenter(place)
            if not any(map(box.intersects, drawn)):
                drawn.append(box)
                painter.fillRect(box, QColor(0, 0, 0, 150))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)

        if self.has_scale_bar and not self._picture_rect().isEmpty():
            self._draw_scale_bar(painter)

    @property
    def scale_bar(self) -> tuple[float, str]:
        """The length on the screen of a bar of a round size, about a sixth of the picture's width, and its text."""
        across = self.box.viewRect().width() / max(self.box.width(), 1) * self._pixel_size
        length = round_length(max(self._picture_rect().width() / 6 * across, 1 if self._unit == "px" else 1e-6))
        return length / across, f"{length:g} {self._unit}"

    def _picture_rect(self) -> QRectF:
        """Return the part of the canvas that the scan covers."""
        return self.frame.mapRectToScene(QRectF(0, 0, self.shape[1], self.shape[0])) & QRectF(self.rect())

    def _draw_scale_bar(self, painter: QPainter) -> None:
        (length, text), corner, height = self.scale_bar, self._picture_rect().bottomLeft(), self.fontMetrics().height()
        box = QRectF(
            corner.x() + 4,
            corner.y() - height - 6,
            length + self.fontMetrics().horizontalAdvance(text) + 16,
            height + 2,
        )
        if self._picture_rect().contains(box):
            painter.fillRect(box, QColor(0, 0, 0, 130))
            painter.fillRect(QRectF(box.left() + 5, box.center().y() - 1.5, length, 3), Qt.GlobalColor.white)
            painter.drawText(
                box.adjusted(0, 0, -5, 0), Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter, text
            )

    def _leave_fit(self) -> None:
        self._fitted = False

    def _set_pointer_pixel(self, position: tuple[int, int] | None) -> None:
        if position != self._position:
            self._position = position
            self.pointed.emit(position)

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(event)

    def _update_window(self) -> None:
        spans = [(0, length) for length in self.shape]
        if math.prod(self.shape) > MAX_PIXELS:
            seen = self.frame.transform().inverted()[0].mapRect(self.box.viewRect())
            spans = [
                _snap_to_grid(seen.top(), seen.bottom(), self.shape[0]),
                _snap_to_grid(seen.left(), seen.right(), self.shape[1]),
            ]
        if (window := thinned((spans[0], spans[1]), MAX_PIXELS)) != self.visible_window:
            self.visible_window = window
            self.window_changed.emit()


def _snap_to_grid(low: float, high: float, length: int) -> tuple[int, int]:
    """Widen the visible range of an axis to a coarse grid, so that a small pan needs no new image."""
    grid = 2 ** math.ceil(math.log2(max((high - low) / 4, 64)))
    start = int(np.clip(low // grid * grid, 0, length - 1))
    return start, int(np.clip(-(-high // grid) * grid, start + 1, length))
