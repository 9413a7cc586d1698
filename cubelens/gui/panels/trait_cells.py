"""The Qt model of the trait table's cells."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont

from cubelens.engine.core.wording import percent, sentence_case, shortened
from cubelens.engine.lab.places import Place
from cubelens.engine.lab.table import EXCLUDED
from cubelens.engine.traits.columns import Column
from cubelens.engine.traits.table import NOTE, TraitTable
from cubelens.gui.plots.number_format import number_format
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ROOT, Cell, Role, tooltip
from cubelens.gui.widgets.table_view import SortableModel
from cubelens.gui.widgets.theme import swatch

RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
ONE_LINE, MAX_TITLE = 10, 48  # letters


def column_tip(column: Column) -> str:
    about = column.about.text and f"{sentence_case(column.about.text).rstrip('.')}."
    return tooltip(column.title, about, f"From the run {column.run.title}." if column.run else "")


class TraitModel(SortableModel):
    """The columns that are worth the room on a screen. An object's scan, place and note are in its tooltip."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self.table = workspace, TraitTable()
        self.columns: list[Column] = []
        self._formats: list[Callable[[Any], str]] = []

    def show_table(self, table: TraitTable, whole: TraitTable) -> None:
        """Show some rows of the `whole` table."""

        def is_shown(column: Column) -> bool:
            if column.kind in ("name", "position", "remark"):
                return column.title in ("id", EXCLUDED)
            # An index stays in sight even if it is empty, since the user has asked for it.
            return column.kind in ("index", "prediction", "spots") or not column.is_blank

        self.beginResetModel()
        titles, old = [column.title for column in whole.chosen if is_shown(column)], self.columns
        self.table, self.columns = table, [table.by_title[title] for title in titles]
        self._formats = [_format_for(whole.by_title[title]) for title in titles]
        if (section := self._sorted_by[0]) in range(len(old)):  # the order goes with its column
            self._sorted_by = (
                titles.index(old[section].title) if old[section].title in titles else -1,
                self._sorted_by[1],
            )
        self.endResetModel()

    def place(self, shown: int) -> Place:
        return self.table.places[self.data_row(shown)]

    def sort_value(self, row: int, column: int) -> float | str:
        return self.columns[column].values[row]

    def rowCount(self, parent: Cell = ROOT) -> int:
        return 0 if parent.isValid() else len(self.table.places)

    def columnCount(self, parent: Cell = ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == Role.DecorationRole:
            return swatch(column.colour).pixmap(10) if column.colour else None
        if role == Role.AccessibleTextRole:
            return column.title
        if role == Role.ToolTipRole:
            return column_tip(column)
        return _in_two_lines(column.title) if role == Role.DisplayRole else None

    def data(self, cell: Cell, role: int = Role.DisplayRole) -> Any:
        row, column = self.data_row(cell.row()), self.columns[cell.column()]
        if role in (Role.DisplayRole, Role.EditRole):
            value = column.values[row]
            return self._formats[cell.column()](value) if value == value else ""
        if role == Role.TextAlignmentRole:
            return None if column.is_text else RIGHT
        if role == Role.AccessibleTextRole and not column.is_text:  # a plain number, for copying
            return "" if math.isnan(column.values[row]) else f"{column.values[row]:.8g}"
        reason, note = self.table.text(EXCLUDED, row), self.table.text(NOTE, row)
        if role == Role.ToolTipRole:
            place, hint = self.table.places[row], "Double-click the id to change it." * (column.title == "id")
            return tooltip(f"{place.id}, in {place.scan}", reason and f"Excluded: {reason}", note, hint)
        if role == Role.FontRole and reason and column.title == "id":
            (font := QFont()).setStrikeOut(True)
            return font
        return QColor("gray") if role == Role.ForegroundRole and (reason or note) else None

    def flags(self, cell: Cell) -> Qt.ItemFlag:
        is_id = cell.isValid() and self.columns[cell.column()].title == "id"
        return super().flags(cell) | (Qt.ItemFlag.ItemIsEditable if is_id else Qt.ItemFlag.NoItemFlags)

    def setData(self, cell: Cell, value: Any, role: int = Role.EditRole) -> bool:
        place = self.place(cell.row())
        scan = self._workspace.experiment.scan(place.scan)
        if scan and scan.objects is not None and value != place.id:
            with self._workspace.showing_errors():
                renamed = scan.objects.renamed(place.index, value)
                self._workspace.edit_scans("Rename object", [replace(scan, objects=renamed)])
                return True
        return False


def _in_two_lines(title: str) -> str:
    """Break a long title at the space nearest to its middle, since the numbers under it are short."""
    title = shortened(title, MAX_TITLE)
    spaces = [place for place, letter in enumerate(title) if letter == " "]
    if len(title) <= ONE_LINE or not spaces:
        return title
    place = min(spaces, key=lambda place: abs(2 * place - len(title)))
    return f"{title[:place]}\n{title[place + 1 :]}"


def _format_for(column: Column) -> Callable[[Any], str]:
    return str if column.is_text else percent if column.kind == "fraction" else number_format(column.values)
