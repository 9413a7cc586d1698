"""Showing a `Plate` in the window. The wheel zooms it, and a double click shows the whole of it again."""

import math
from typing import Any

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter

from cubelens.engine.core.geometry import Geometry
from cubelens.engine.cube.display import UNFAMILIAR_GREY, paint
from cubelens.engine.report.composition import Panel
from cubelens.engine.report.pictures import Plate
from cubelens.gui.plots.canvas import Canvas
from cubelens.gui.plots.figure_view import FigureView
from cubelens.gui.plots.key import key_text
from cubelens.gui.plots.panel_source import AsPanel, offer_panel, panel_job
from cubelens.gui.widgets.controls import set_text_or_hide
from cubelens.gui.widgets.theme import colour_map, text_colour

GAP, MIN_LEVEL_WIDTH, MAX_NAME_WIDTH = 6, 70, 150  # pixels
EMPTY = Plate(np.zeros((1, 1, 4), np.uint8))
Align = Qt.AlignmentFlag


class PlateView(FigureView):
    """A plate with its title, its key and its colour bar."""

    clicked = Signal(object)
    """Emitted with the (row, column) of the pixel that was clicked."""

    def __init__(self) -> None:
        super().__init__(canvas := _PlateCanvas())
        self.canvas = canvas
        self.canvas.clicked.connect(self._click)
        offer_panel(self.canvas, lambda: None if self.plate is EMPTY else panel_job(self.plate, self._as_panel))
        self.show_plate(self.plate)

    @property
    def plate(self) -> Plate:
        return self.canvas.plate

    def show_plate(self, plate: Plate, as_panel: AsPanel = Panel) -> None:
        """Show a plate. `as_panel` gives it its caption, methods and basis if it is added to the figure."""
        self._as_panel = as_panel
        self.canvas.show_plate(plate)
        self.title.setText(plate.title)
        set_text_or_hide(self.key, key_text((entry.name, entry.colour) for entry in plate.key if not entry.hidden))
        self.colour_bar.setVisible(plate.has_values)
        self.colour_bar.show_scale(colour_map(plate.colour_map), plate.levels, plate.label)

    def _click(self, event: Any) -> None:
        if event.double():
            self.canvas.fit()
        elif pixel := self.canvas.pixel_at(event.scenePos()):
            self.clicked.emit(pixel)


class _PlateCanvas(Canvas):
    """A canvas that keeps the names of the rows and columns in sight at any zoom."""

    plate = EMPTY
    is_upright = False
    """Whether the columns are too narrow for their names to be level."""
    _is_flat = False
    """Whether the rows are too low for names of several lines."""

    def __init__(self) -> None:
        super().__init__()
        self._layer = self.add_layer()

    def show_plate(self, plate: Plate) -> None:
        self.plate, (rows, columns), width = plate, plate.pixels.shape[:2], plate.pixel_width or 1.0
        self.has_scale_bar = bool(plate.pixel_width)
        self.set_scan((rows, columns), Geometry(sample_size=width, line_size=width * plate.stretch))
        colours = paint(plate.pixels, plate.levels, colour_map(plate.colour_map)) if plate.has_values else plate.pixels
        if plate.unfamiliar is not None:
            colours[plate.unfamiliar] = *UNFAMILIAR_GREY, 255
        self.show_image(self._layer, colours, (slice(0, rows, 1), slice(0, columns, 1)))
        if self._fitted:
            self._fit()

    def drawForeground(self, painter: QPainter, area: QRectF) -> None:
        super().drawForeground(painter, area)
        (left, top), picture, plate = self._margins(), self._picture_rect(), self.plate
        x, y = max(picture.left(), left), max(picture.top(), top)
        painter.fillRect(QRectF(0, 0, self.width(), top), self.palette().window())
        painter.fillRect(QRectF(0, 0, left, self.height()), self.palette().window())
        painter.setPen(text_colour(self))
        middles = [self.scene_point((0, place)).x() for place, _ in plate.column_names]
        room, line = np.diff(sorted(middles)).min(initial=self.width()), self.fontMetrics().height()
        step = math.ceil(0.8 * line / max(room, 1))  # names that would overlap wait until the user zooms in
        for middle, (_, name) in list(zip(middles, plate.column_names, strict=True))[::step]:
            painter.save()
            painter.translate(middle, y - GAP / 2)
            if self.is_upright:
                painter.rotate(-90)
                self._draw_name(painter, QRectF(0, -100, top - GAP / 2, 200), Align.AlignVCenter, name)
            else:
                box = QRectF((GAP - room) / 2, -top, room - GAP, top)
                self._draw_name(painter, box, Align.AlignHCenter | Align.AlignBottom, name)
            painter.restore()
        for middle, name in self.row_names_in_sight():
            box = QRectF(x - left, middle - 100, left - GAP, 200)
            self._draw_name(painter, box, Align.AlignRight | Align.AlignVCenter, name)

    def row_names_in_sight(self) -> list[tuple[float, str]]:
        """List the names of the rows with their heights on the screen. Low rows have one line each, or share one."""
        named = [(self.scene_point((place, 0)).y(), name) for place, name in self.plate.row_names]
        room, metrics = np.diff(sorted(y for y, _ in named)).min(initial=self.height()), self.fontMetrics()
        if self._is_flat:
            named = [(y, name.replace("\n", ", ")) for y, name in named]
        return named[:: math.ceil(0.8 * metrics.height() / max(room, 1))]

    def _draw_scale_bar(self, painter: QPainter) -> None:
        """Draw the bar below the picture, where it hides no object."""
        (length, text), picture, height = self.scale_bar, self._picture_rect(), self._foot()
        left, top = max(picture.left(), self._margins()[0]), min(picture.bottom(), self.height() - height)
        painter.fillRect(QRectF(0, top, self.width(), height), self.palette().window())
        painter.fillRect(QRectF(left, top + height / 2 - 1.5, length, 3), text_colour(self))
        painter.setPen(text_colour(self))
        painter.drawText(QRectF(left + length + GAP, top, self.width(), height), Align.AlignVCenter, text)

    def _draw_name(self, painter: QPainter, box: QRectF, alignment: Align, name: str) -> None:
        elide, middle = self.fontMetrics().elidedText, Qt.TextElideMode.ElideMiddle
        painter.drawText(box, alignment, "\n".join(elide(line, middle, int(box.width())) for line in name.split("\n")))

    def _margins(self) -> tuple[int, int]:
        """Return the room that the names take to the left of the image and above it."""
        size, plate = self.fontMetrics().size, self.plate
        rows = [size(0, name.replace("\n", ", ") if self._is_flat else name).width() for _, name in plate.row_names]
        sizes = [size(0, name) for _, name in plate.column_names]
        columns = [min(one.width(), MAX_NAME_WIDTH // 2) if self.is_upright else one.height() for one in sizes]
        left = max((min(width, MAX_NAME_WIDTH) + 2 * GAP for width in rows), default=0)
        return left, max((height + GAP for height in columns), default=0)

    def _foot(self) -> int:
        return (self.fontMetrics().height() + 2) * self.has_scale_bar

    def _fit(self) -> None:
        self._fitted, self.is_upright, self._is_flat = True, False, False
        size, plate, scale = self.fontMetrics().size, self.plate, self._fitting_scale()
        across, down = (
            np.diff(sorted(place for place, _ in names)).astype(float).min(initial=np.inf) / scale
            for names in (plate.column_names, plate.row_names)
        )
        self.is_upright = any(
            min(size(0, name).width(), MIN_LEVEL_WIDTH) > across - GAP for _, name in plate.column_names
        )
        self._is_flat = any(size(0, name).height() > down * self.stretch for _, name in plate.row_names)
        (left, top), scale = self._margins(), self._fitting_scale()
        whole = QRectF(0, 0, self.shape[1], self.shape[0] * self.stretch)
        self.box.setRange(whole.adjusted(-left * scale, -top * scale, 0, self._foot() * scale), padding=0.015)

    def _fitting_scale(self) -> float:
        """Return the number of the plate's pixels to one of the screen's at which all of it fits."""
        left, top = self._margins()
        width, height = max(self.width() - left, 1), max(self.height() - top - self._foot(), 1)
        return max(self.shape[1] / width, self.shape[0] * self.stretch / height)
