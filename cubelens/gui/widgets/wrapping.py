"""Letting a row of controls take two lines when it is short of room."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QBoxLayout, QWidget

from cubelens.gui.widgets.controls import row


class RowWrapper(QObject):
    """Moves some neighbours in the top row of a panel to a row below it, while the panel is too narrow for one."""

    def __init__(self, panel: QWidget, top: QBoxLayout, parts: Sequence[QWidget]) -> None:
        super().__init__(panel)
        self._panel, self._top, self._parts, self._place = panel, top, parts, top.indexOf(parts[0])
        self._below = row(None, margin=(0, 0, top.contentsMargins().right(), 0))
        rows = panel.layout()
        assert isinstance(rows, QBoxLayout)
        self._rows = rows
        rows.insertLayout(1, self._below)
        panel.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            needed = self._top.sizeHint().width()
            if not self._below.isEmpty():  # with room to spare, or at one width the parts would go back and forth
                needed += self._below.sizeHint().width() + 2 * self._top.spacing()
            wanted, place = (self._below, 1) if needed > self._panel.width() else (self._top, self._place)
            if wanted.indexOf(self._parts[0]) < 0:
                for offset, part in enumerate(self._parts):
                    wanted.insertWidget(place + offset, part)
                # Rows that are laid out before the panel has grown stay squeezed.
                self._rows.invalidate()
                self._panel.resize(self._panel.width(), self._panel.sizeHint().height())
        return False
