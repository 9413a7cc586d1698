"""The table of each scan's factors, in which they are typed, and which previews those that names would give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QKeySequence

from cubelens.engine.lab.factors import factor_title
from cubelens.engine.lab.names import factors_in, named, path_of, titles_in
from cubelens.engine.selection.scan import Scan
from cubelens.gui.panels.editable_table import EditableTablePage, cell_grid
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ROOT, Cell, Role, button, column, row, text_label, widget_action
from cubelens.gui.widgets.dialogs import ask_for_text
from cubelens.gui.widgets.table_view import SortableModel
from cubelens.gui.widgets.theme import ACCENT, ALERT, NEUTRAL, with_alpha

FIXED = ("Scan", "Folders and file")
HINT = "What you type goes into all the selected cells of its column."
PREVIEW = "This is a preview. Press Use these names to keep it."


class ScanFactorModel(SortableModel):
    def __init__(self, page: "ScanFactorsPage") -> None:
        super().__init__(page)
        self._page, self.titles, self._previewed = page, list(FIXED), list[str]()
        self._rows: list[list[str]] = []
        self._misfits: set[int] = set()

    def show_scans(self, scans: Sequence[Scan], pattern: str, *, is_preview: bool) -> None:
        factors = list(dict.fromkeys([*titles_in(pattern), *(title for scan in scans for title in scan.factors)]))
        rows = [[scan.name, path_of(scan), *(scan.factors.get(title, "") for title in factors)] for scan in scans]
        is_same_shape = ([*FIXED, *factors], len(rows)) == (self.titles, len(self._rows))
        self.layoutAboutToBeChanged.emit() if is_same_shape else self.beginResetModel()
        self.titles, self._rows, self._previewed = [*FIXED, *factors], rows, titles_in(pattern) * is_preview
        self._misfits = {number for number, own in enumerate(rows) if pattern and not factors_in(pattern, own[1])}
        self.layoutChanged.emit() if is_same_shape else self.endResetModel()  # unlike a reset, that keeps the selection

    def sort_value(self, row: int, column: int) -> str:
        return self._rows[row][column]

    def rowCount(self, parent: Cell = ROOT) -> int:
        return 0 if parent.isValid() else len(self._rows)

    def columnCount(self, parent: Cell = ROOT) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        is_title = role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.titles[section] if is_title and section < len(self.titles) else None

    def data(self, cell: Cell, role: int = Role.DisplayRole) -> Any:
        row, section = self.data_row(cell.row()), cell.column()
        is_misfit = section == 1 and row in self._misfits
        if role == Role.BackgroundRole:
            is_previewed = section >= len(FIXED) and self.titles[section] in self._previewed
            return with_alpha(ALERT, 60) if is_misfit else with_alpha(ACCENT, 45) if is_previewed else None
        if role == Role.ToolTipRole:
            return "The pattern does not fit this name." if is_misfit else None
        if role == Role.ForegroundRole:
            return QColor(NEUTRAL) if section == 1 and not self._previewed else None
        return self._rows[row][section] if role in (Role.DisplayRole, Role.EditRole) else None

    def flags(self, cell: Cell) -> Qt.ItemFlag:
        is_editable = cell.column() >= len(FIXED) and not self._previewed
        return super().flags(cell) | (Qt.ItemFlag.ItemIsEditable if is_editable else Qt.ItemFlag.NoItemFlags)

    def setData(self, cell: Cell, value: Any, role: int = Role.EditRole) -> bool:
        if is_new := value != self.data(cell):
            selected = [other for other in self._page.cells.selectedIndexes() if other.column() == cell.column()]
            self._page.set_levels([cell, *selected], value.strip())
        return is_new


class ScanFactorsPage(EditableTablePage):
    id = "scan factors"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.model = ScanFactorModel(self)
        self.cells, self.hint = cell_grid(self.model, min_column_width=80), text_label(quiet=True)
        self.cells.verticalHeader().hide()
        clear = QKeySequence.StandardKey.Delete
        widget_action(self.cells, "Clear", lambda: self.set_levels(self.cells.selectedIndexes(), ""), clear)
        footer = row(self.hint, button("Add a factor…", self._ask_for_factor), grow=self.hint, margin=(6, 0, 6, 2))
        self.setLayout(column(self.cells, footer, grow=self.cells))

    def set_levels(self, cells: Sequence[Cell], level: str) -> None:
        """Give the scans in some cells a level. A factor goes once all its cells are cleared together."""
        scans = list(self._workspace.experiment.scans)
        if not (cells := [cell for cell in cells if self.model.flags(cell) & Qt.ItemFlag.ItemIsEditable]):
            return
        for cell in cells:
            scan, title = scans[number := self.model.data_row(cell.row())], self.model.titles[cell.column()]
            others = {name: own for name, own in scan.factors.items() if name != title}
            scans[number] = replace(scan, factors=scan.factors | {title: level} if level else others)
        self._workspace.edit_scans("Change factors", scans)

    def refresh(self) -> None:
        experiment, preview = self._workspace.experiment, self._workspace.view.names
        scans, pattern = experiment.scans, experiment.design.names
        is_listed = scans and (self._is_wanted or any(scan.factors for scan in scans))
        self.set_title("Factors of the scans" if is_listed else "")
        state = [(one.name, one.source, one.factors) for one in scans], pattern, preview
        if self.isVisible() and self._seen.is_new("scans", *state):
            shown = [named(scan, preview, pattern) for scan in scans] if preview else scans
            self.model.show_scans(shown, preview or pattern, is_preview=bool(preview))
            self.cells.resizeColumnsToContents()
            self.hint.setText(PREVIEW if preview else HINT)

    def _ask_for_factor(self) -> None:
        def add(typed: str) -> None:
            with self._workspace.showing_errors():
                title, scans = factor_title(typed, self.model.titles[len(FIXED) :]), self._workspace.experiment.scans
                added = (replace(scan, factors=scan.factors | {title: scan.factors.get(title, "")}) for scan in scans)
                self._workspace.edit_scans("Add a factor", added)

        ask_for_text(self, "Add a factor", "Its title, such as day or treatment", add)
