"""Keeping two widgets equally high, so that what lies above or below them is level."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QWidget

CHANGES = (QEvent.Type.Show, QEvent.Type.Hide, QEvent.Type.Resize, QEvent.Type.LayoutRequest)


class EqualHeights(QObject):
    """Gives two widgets the height that the higher one needs, while they and all of `while_shown` are on screen."""

    def __init__(self, first: QWidget, second: QWidget, while_shown: Sequence[QWidget] = ()) -> None:
        super().__init__(first)
        self._pair, self._watched = (first, second), (first, second, *while_shown)
        self._soon = QTimer(self, singleShot=True, interval=0)  # not in the midst of a layout's work
        self._soon.timeout.connect(self._equalise)
        for widget in self._watched:
            widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in CHANGES:
            self._soon.start()
        return False

    def _equalise(self) -> None:
        are_shown = all(widget.isVisible() for widget in self._watched)
        height = max(map(_needed_height, self._pair)) if are_shown else 0
        for widget in self._pair:
            widget.setMinimumHeight(height)


def _needed_height(widget: QWidget) -> int:
    return widget.heightForWidth(widget.width()) if widget.hasHeightForWidth() else widget.sizeHint().height()
