"""The widget that paints a map's lattice, and reports which units are pointed at, clicked or lassoed."""

from collections.abc import Collection

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QApplication, QWidget

from cubelens.engine.core.wording import shortened
from cubelens.engine.report.drawing import Drawing
from cubelens.gui.widgets.theme import background_colour, text_colour, with_alpha

MARGIN = 8
NEAR = 9  # screen pixels from a small unit that still count as on it


class LatticeView(QWidget):
    hovered = Signal(object)
    """Emitted with the unit under the pointer, or with None."""
    picked = Signal(object)
    """Emitted with the new set of picked units."""

    def __init__(self) -> None:
        super().__init__(mouseTracking=True, focusPolicy=Qt.FocusPolicy.ClickFocus)
        self.setMinimumSize(120, 120)
        self.drawing: Drawing | None = None
        self.highlighted: int | None = None
        self._picked: frozenset[int] = frozenset()
        self._lasso: list[QPointF] = []
        self._painted: tuple[object, QPixmap] = None, QPixmap()

    def sizeHint(self) -> QSize:
        return QSize(300, 280)

    def show_drawing(self, drawing: Drawing | None) -> None:
        self.drawing, self.highlighted = drawing, None
        self.update()

    def show_picked(self, units: Collection[int]) -> None:
        self._picked = frozenset(units)
        self.update()

    def highlight(self, unit: int | None) -> None:
        self.highlighted = unit
        self.update()

    def on_screen(self, points: np.ndarray) -> np.ndarray:
        """Convert points of the drawing to the widget's coordinates."""
        assert self.drawing is not None
        bounds, titles = self.drawing.bounds, self.fontMetrics().height() if self.drawing.axis_titles else 0
        room = np.array([self.width(), self.height()]) - 2 * MARGIN - titles
        zoom = (room / np.maximum(np.ptp(bounds, axis=0), 1e-100)).min()
        return (points - bounds.mean(axis=0)) * zoom + room / 2 + MARGIN + (titles, 0)

    def unit_at(self, point: QPointF) -> int | None:
        if self.drawing is None:
            return None
        misses = np.linalg.norm(self.on_screen(self.drawing.centres) - (point.x(), point.y()), axis=1)
        unit = int(misses.argmin())
        inside = _polygon(self.on_screen(self.drawing.cells[unit])).containsPoint(point, Qt.FillRule.OddEvenFill)
        return unit if inside or misses[unit] < NEAR else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._lasso = [event.position()]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._lasso:
            self._lasso.append(event.position())
            self.update()
        else:
            self.hovered.emit(self.unit_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        lasso, self._lasso = QPolygonF(self._lasso), []
        self.update()
        if self.drawing is None or lasso.isEmpty():
            return
        adding = event.modifiers() & (Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.ShiftModifier)
        if max(lasso.boundingRect().size().toTuple()) >= QApplication.startDragDistance():
            centres = enumerate(self.on_screen(self.drawing.centres))
            caught = {unit for unit, xy in centres if lasso.containsPoint(QPointF(*xy), Qt.FillRule.WindingFill)}
            self.picked.emit(caught | self._picked if adding else caught)
        else:
            clicked = {self.unit_at(event.position())} - {None}
            self.picked.emit(clicked ^ self._picked if adding or clicked == self._picked else clicked)

    def leaveEvent(self, event: QEvent) -> None:
        self.hovered.emit(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            # What stays while the pointer moves is painted once.
            sharpness = painter.deviceTransform().m11()
            state = self.drawing, self._picked, self.size(), sharpness, background_colour(self)
            if state != self._painted[0]:
                self._painted = state, self._render_background(sharpness)
            painter.drawPixmap(0, 0, self._painted[1])
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.drawing and self.highlighted in range(len(self.drawing.cells)):
                for colour, width in (("black", 5), ("white", 2.5)):
                    painter.setPen(QPen(QColor(colour), width, j=Qt.PenJoinStyle.RoundJoin))
                    painter.drawPolygon(_polygon(self.on_screen(self.drawing.cells[self.highlighted])))
            painter.setPen(QPen(text_colour(self), 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(text_colour(self, 30))
            painter.drawPolygon(QPolygonF(self._lasso), Qt.FillRule.WindingFill)

    def _render_background(self, sharpness: float) -> QPixmap:
        pixmap = QPixmap(self.size() * sharpness)
        pixmap.setDevicePixelRatio(sharpness)
        pixmap.fill(background_colour(self))
        if self.drawing:
            with QPainter(pixmap) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setFont(self.font())
                self._paint_behind(painter, self.drawing)
                self._paint_units(painter, self.drawing)
                self._paint_on_top(painter, self.drawing)
        return pixmap

    def _paint_behind(self, painter: QPainter, drawing: Drawing) -> None:
        painter.setPen(QPen(text_colour(self, 60), 2))
        painter.drawPoints(_polygon(self.on_screen(drawing.cloud)))
        painter.setPen(QPen(text_colour(self, 150), 0.8))
        painter.drawLines([QLineF(*ends.ravel()) for ends in self.on_screen(drawing.centres[drawing.edges])])
        if drawing.axis_titles:
            painter.setPen(text_colour(self, 210))
            centred = Qt.AlignmentFlag.AlignHCenter
            painter.drawText(self.rect(), centred | Qt.AlignmentFlag.AlignBottom, drawing.axis_titles[0])
            painter.rotate(-90)
            painter.drawText(QRectF(-self.height(), 2, self.height(), 40), centred, drawing.axis_titles[1])
            painter.rotate(90)

    def _paint_units(self, painter: QPainter, drawing: Drawing) -> None:
        cells = list(map(_polygon, self.on_screen(drawing.cells)))
        for unit in sorted(range(len(cells)), key=self._picked.__contains__):
            fill = QColor(*drawing.colouring.fills[unit].tolist())
            is_tile = fill.alpha() == 255 and not len(drawing.edges)
            painter.setPen(QPen(background_colour(self) if is_tile else text_colour(self, 70), 0.8))
            if unit in self._picked:
                painter.setPen(QPen(text_colour(self), 1.6))
            elif self._picked:
                fill.setAlphaF(fill.alphaF() * 0.35)
            painter.setBrush(fill)
            painter.drawPolygon(cells[unit])
        painter.setPen(QPen(text_colour(self), 1))
        for curve in self.on_screen(drawing.curves):
            painter.drawPolyline(_polygon(curve[np.isfinite(curve[:, 1])]))

    def _paint_on_top(self, painter: QPainter, drawing: Drawing) -> None:
        centres = self.on_screen(drawing.centres)
        zoom = float(np.ptp(self.on_screen(np.eye(2))[:, 0]))
        for mark, radii in drawing.marked:
            painter.setPen(QPen(QColor("white"), 1.2))
            painter.setBrush(QColor(mark.colour))
            for unit in np.flatnonzero(radii):
                painter.drawEllipse(QPointF(*centres[unit]), radii[unit] * zoom, radii[unit] * zoom)
        painter.setPen(QColor("white"))
        for place, name in drawing.captions:
            text = shortened(name, 18)
            box = QRectF(0, 0, self.fontMetrics().horizontalAdvance(text) + 6, self.fontMetrics().height())
            box.moveCenter(QPointF(*self.on_screen(place)))
            box.moveTop(box.top() + box.height() * (0.8 if box.top() < box.height() else -0.8))  # beside its unit
            box.moveLeft(min(max(box.left(), 0), self.width() - box.width()))
            painter.fillRect(box, with_alpha("black", 150))
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, text)


def _polygon(points: np.ndarray) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])
