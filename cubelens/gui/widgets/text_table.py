"""A read-only table of text, whose cells may be shaded and whose titles may have a colour swatch."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QShowEvent

from cubelens.engine.core.wording import shortened
from cubelens.engine.report.legend import Entry
from cubelens.gui.widgets.controls import ROOT, Cell, Role, tooltip
from cubelens.gui.widgets.table_view import SortableModel, TableView
from cubelens.gui.widgets.theme import swatch

Titles = Sequence[str | Entry]
LONG_TEXT = 24  # characters; a longer cell is aligned left, and a much longer title is shortened


class _CellModel(SortableModel):
    rows: Titles = ()
    columns: Titles = ()
    text: Callable[[int, int], str]
    shade: Callable[[int, int], QColor | None] | None

    def sort_value(self, row: int, column: int) -> float | str | None:
        text = self.text(row, column)
        number = re.match(r"[-−<]?[\d,]*\.?\d+(e[-+]?\d+)?(?![\w])", text)
        return float(re.sub("[<,]", "", number[0]).replace("−", "-")) if number else text

    def rowCount(self, parent: Cell = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Cell = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        titles = self.columns if orientation == Qt.Orientation.Horizontal else self.rows
        if section >= len(titles):
            return None
        title = titles[section if orientation == Qt.Orientation.Horizontal else self.data_row(section)]
        if role == Role.DecorationRole:
            return swatch(title.colour).pixmap(10) if isinstance(title, Entry) else None
        name = title.name if isinstance(title, Entry) else title
        texts: dict[int, str] = {
            Role.DisplayRole: shortened(name, LONG_TEXT + 4),
            Role.AccessibleTextRole: name,
            Role.ToolTipRole: tooltip(name),
        }
        return texts.get(role)

    def data(self, cell: Cell, role: int = Role.DisplayRole) -> Any:
        if role == Role.BackgroundRole:
            return self.shade(self.data_row(cell.row()), cell.column()) if self.shade else None
        text = self.text(self.data_row(cell.row()), cell.column())
        if role == Role.TextAlignmentRole:
            is_prose = text.endswith(".") or len(text) > LONG_TEXT
            horizontal = Qt.AlignmentFlag.AlignLeft if is_prose else Qt.AlignmentFlag.AlignHCenter
            return Qt.AlignmentFlag.AlignVCenter | horizontal
        if role == Role.ToolTipRole:
            return tooltip(text)
        return text if role == Role.DisplayRole else None


class TextTable(TableView):
    """A read-only table. A `fitted` table is as tall as its rows, and shares its width among its columns."""

    def __init__(self, *, fitted: bool = False, by_cell: bool = False) -> None:
        super().__init__(cells := _CellModel())
        cells.setParent(self)
        self._fitted, self._needs_widths, self.cells = fitted, False, cells
        self.setAlternatingRowColors(not by_cell)
        if by_cell:
            self.setSelectionBehavior(self.SelectionBehavior.SelectItems)
        horizontal, vertical = self.horizontalHeader(), self.verticalHeader()
        horizontal.setSectionResizeMode(horizontal.ResizeMode.Stretch if fitted else horizontal.ResizeMode.Interactive)
        horizontal.setMinimumSectionSize(30)
        vertical.setMinimumSectionSize(height := self.fontMetrics().height() + 4)
        vertical.setDefaultSectionSize(height + 4 * (not fitted))

    def show_cells(
        self,
        rows: Titles,
        columns: Titles,
        text: Callable[[int, int], str],
        shade: Callable[[int, int], QColor | None] | None = None,
    ) -> None:
        """Show cells under the given titles. `text` and `shade` are called with a row and a column when needed."""
        cells = self.cells
        cells.beginResetModel()
        cells.rows, cells.columns, cells.text, cells.shade = rows, columns, text, shade
        cells.endResetModel()
        if self._fitted:
            height = self.horizontalHeader().sizeHint().height() + self.verticalHeader().length()
            self.setFixedHeight(height + 2 * self.frameWidth())
        else:
            self._needs_widths = len(columns) <= 120
            self._fit_columns()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._fit_columns()

    def _fit_columns(self) -> None:
        """Fit the columns to new cells. That is slow, so a table on a hidden tab waits until it is shown."""
        if self._needs_widths and self.isVisible():
            self._needs_widths = False
            self.resizeColumnsToContents()

    def show_table(self, table: Sequence[Sequence[object]], names: Titles = ()) -> None:
        """Show a table whose first row holds the column titles.

        Its first column holds the row titles, which `names` replaces if it is given.
        """
        titles, *rows = table
        self.show_cells(
            names or [str(row[0]) for row in rows],
            list(map(str, titles[1:])),
            lambda row, column: _text(rows[row][column + 1]),
        )


def _text(value: object) -> str:
    if isinstance(value, float):
        return "undefined" if math.isnan(value) else f"{value:z.3f}"
    return str(value)
