"""A few rows of text, as tall as they need."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem

from cubelens.gui.widgets import tooltip


class TextTable(QTableWidget):
    def __init__(self, *, fitted: bool = True) -> None:
        """One that is not `fitted` scrolls."""
        super().__init__()
        self._fitted = fitted
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWordWrap(False)
        self.horizontalHeader().setSectionResizeMode(self.horizontalHeader().ResizeMode.Stretch)
        self.horizontalHeader().setMinimumSectionSize(30)
        self.verticalHeader().setMinimumSectionSize(height := self.fontMetrics().height() + 4)
        self.verticalHeader().setDefaultSectionSize(height)

    def show_rows(self, titles: Sequence[str], rows: Sequence[tuple[str, Sequence[str]]]) -> None:
        """Each row has a name and its cells."""
        self.clear()
        self.setColumnCount(len(titles))
        self.setRowCount(len(rows))
        self.setHorizontalHeaderLabels(list(titles))
        self.setVerticalHeaderLabels([name for name, _ in rows])
        for row, (_, cells) in enumerate(rows):
            for column, text in enumerate(cells):
                self.setItem(row, column, item := QTableWidgetItem(text))
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                item.setToolTip(tooltip(text))
        if self._fitted:
            self.setFixedHeight(
                self.horizontalHeader().sizeHint().height() + self.verticalHeader().length() + 2 * self.frameWidth()
            )
