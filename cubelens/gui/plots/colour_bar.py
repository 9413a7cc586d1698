"""The colour bar beside a single-channel image."""

import numpy as np
from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from cubelens.gui.widgets.controls import tooltip

MAX_TICKS = 7
BAR_WIDTH, GAP = 14, 7


class ColourBar(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.levels = (0.0, 1.0)
        self._image, self._title = QImage(), ""
        self._fit_numbers()

    def show_scale(self, colours: np.ndarray, levels: tuple[float, float], title: str) -> None:
        self._image = QImage(colours[::-1].tobytes(), 1, 256, 3, QImage.Format.Format_RGB888).copy()
        self.levels, self._title = levels, title
        self.setToolTip(tooltip(title))
        self._fit_numbers()
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        line = self.fontMetrics().height()
        bar = QRect(2, line // 2, BAR_WIDTH, self.height() - line)
        with QPainter(self) as painter:
            painter.drawImage(bar, self._image)
            for value, text in self._ticks().items():
                y = round(np.interp(value, self.levels, (bar.bottom(), bar.top())))
                painter.drawLine(bar.right(), y, bar.right() + 3, y)
                painter.drawText(bar.right() + GAP, y + line // 4, text)
            title = self.fontMetrics().elidedText(self._title, Qt.TextElideMode.ElideRight, self.height())
            painter.rotate(-90)
            upright = QRect(-self.height(), self.width() - line - 2, self.height(), line)
            painter.drawText(upright, Qt.AlignmentFlag.AlignCenter, title)

    def _ticks(self) -> dict[float, str]:
        return {value: f"{value + 0:g}" for value in tick_values(*self.levels)}

    def _fit_numbers(self) -> None:
        """Fit the width to the tick labels, and at least to '0.00', so that the image stays put between bands."""
        metrics = self.fontMetrics()
        numbers = max(map(metrics.horizontalAdvance, ["0.00", *self._ticks().values()]))
        self.setFixedWidth(BAR_WIDTH + GAP + numbers + 4 + (metrics.height() if self._title else 0))


def tick_values(low: float, high: float) -> np.ndarray:
    """Return a few tick values between `low` and `high`, in steps of 1, 2 or 5 times a power of ten."""
    if not high > low:
        return np.array([low])
    steps = 10 ** np.floor(np.log10((high - low) / MAX_TICKS)) * np.array([1, 2, 5, 10])
    step = steps[(high - low) / steps <= MAX_TICKS][0]
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
