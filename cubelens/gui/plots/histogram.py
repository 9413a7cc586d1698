"""The histogram of the picture, with handles for its contrast and for the threshold of a mask."""

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPolygonF
from PySide6.QtWidgets import QWidget

from cubelens.gui.widgets.controls import tooltip
from cubelens.gui.widgets.theme import ACCENT, ALERT, background_colour, pen, text_colour

SPAN = (-0.25, 1.5)  # of the axis, in shares of the range that holds most pixels
USUAL_CONTRAST = (0.0, 1.0)
BINS, MAX_COUNTED = 70, 40_000
MARGIN, MIN_GAP, KEY_STEP = 5, 0.02, 0.05
Levels = tuple[float, float]


def count_values(values: np.ndarray, usual: Levels) -> np.ndarray:
    """Count an image's values along the histogram's axis. Of a large image, an even grid of pixels is counted."""
    step = 1 + int((values.size / MAX_COUNTED) ** 0.5)
    shares = (values[::step, ::step] - usual[0]) / ((usual[1] - usual[0]) or 1)
    return np.histogram(shares[np.isfinite(shares)].clip(*SPAN), BINS, SPAN)[0]


class Histogram(QWidget):
    """The contrast is kept in shares of the usual range, so that it carries over from one band to the next."""

    contrast_changed = Signal()
    threshold_moved = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.contrast: Levels = USUAL_CONTRAST
        self.counts, self.usual = np.zeros(BINS), USUAL_CONTRAST
        self.threshold: float | None = None
        self.has_units = False  # a colour picture's values are only shares of its contrast
        self._held = 1
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setCursor(Qt.CursorShape.SizeHorCursor)
        self.setAccessibleName("Contrast")
        self.setMinimumSize(100, self.sizeHint().height())
        self.setToolTip(tooltip("Drag the blue handles to change the contrast; double-click to reset it."))

    def sizeHint(self) -> QSize:
        return QSize(280, 2 * self.fontMetrics().height())

    def show_counts(self, counts: np.ndarray, usual: Levels) -> None:
        self.counts, self.usual = counts, usual
        self.update()

    def show_threshold(self, threshold: float | None) -> None:
        if threshold != self.threshold:
            self.threshold = threshold
            self.update()

    def x_of(self, share: float) -> float:
        return float(np.interp(share, SPAN, (MARGIN, self.width() - MARGIN)))

    @property
    def handles(self) -> list[float]:
        """The shares at which the handles stand: the darkest value, the brightest, and any threshold."""
        low, high = self.usual
        return [*self.contrast, *([] if self.threshold is None else [(self.threshold - low) / ((high - low) or 1)])]

    def paintEvent(self, event: QPaintEvent) -> None:
        floor, heights = self.height() - 1, np.sqrt(self.counts / max(self.counts.max(), 1))
        xs = np.linspace(MARGIN, self.width() - MARGIN, BINS + 1).repeat(2)
        ys = floor - (floor - 3) * np.pad(heights.repeat(2), 1)
        with QPainter(self) as painter:
            left, right = map(self.x_of, self.contrast)
            painter.fillRect(QRectF(left, 0, right - left, self.height()), background_colour(self))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(text_colour(self, 120 if self.isEnabled() else 50))
            painter.drawPolygon(QPolygonF(list(map(QPointF, xs, ys))))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for share, colour in zip(self.handles, (ACCENT, ACCENT, ALERT), strict=False):
                painter.setPen(pen(colour, 2 / self.devicePixelRatioF()))
                painter.drawLine(QPointF(x := self.x_of(share), 0), QPointF(x, floor))
                painter.setBrush(painter.pen().color())
                painter.drawRoundedRect(QRectF(x - 2.5, floor / 2 - 5, 5, 10), 2, 2)
            if self.has_units:
                self._write_values(painter)

    def _write_values(self, painter: QPainter) -> None:
        """Write the threshold beside its handle, or else the values at the two ends of the contrast."""
        font = self.font()
        font.setPointSizeF(0.8 * font.pointSizeF())
        painter.setFont(font)
        painter.setPen(text_colour(self))
        (low, high), metrics = self.usual, painter.fontMetrics()
        for share in self.handles[2:] or self.handles:
            width = metrics.horizontalAdvance(text := f"{low + share * (high - low):.3g}")
            left = self.x_of(share) + (5 if self.x_of(share) + width + 5 < self.width() else -width - 5)
            painter.drawText(QPointF(left, metrics.ascent()), text)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        misses = [abs(self.x_of(share) - event.position().x()) for share in self.handles]
        self._held = len(misses) - 1 - int(np.argmin(misses[::-1]))  # on a tie, the threshold lies on top
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._move(float(np.interp(event.position().x(), (MARGIN, self.width() - MARGIN), SPAN)))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.set_contrast(USUAL_CONTRAST)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Move the handle that was last held with Left and Right, and go to the next with Space."""
        self._held = (self._held + (event.key() == Qt.Key.Key_Space)) % len(self.handles)
        if direction := (event.key() == Qt.Key.Key_Right) - (event.key() == Qt.Key.Key_Left):
            self._move(float(np.clip(self.handles[self._held] + direction * KEY_STEP, *SPAN)))
        else:
            super().keyPressEvent(event)

    def set_contrast(self, contrast: Levels) -> None:
        self.contrast = contrast
        self.update()
        self.contrast_changed.emit()

    def _move(self, share: float) -> None:
        (low, high), (start, end) = self.contrast, self.usual
        if self._held == 2:
            self.threshold_moved.emit(float(f"{start + share * (end - start):.3g}"))
        else:
            self.set_contrast((low, max(share, low + MIN_GAP)) if self._held else (min(share, high - MIN_GAP), high))
