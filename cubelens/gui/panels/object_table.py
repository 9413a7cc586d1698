"""The table of the objects of all scans. Picking a row picks that object in the viewer, and the other way round."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QColor

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, percent
from cubelens.engine.export.object_table import ObjectRow, Predictions, object_predictions, object_rows, object_table
from cubelens.engine.export.tables import write_table
from cubelens.engine.model.layers import ObjectPrediction
from cubelens.engine.model.model import Model
from cubelens.engine.report.legend import UNASSIGNED, Legend
from cubelens.engine.report.table import Table
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ROOT,
    Cell,
    ChangeTracker,
    Role,
    button,
    column,
    enable,
    row,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.result_page import TABLE, ResultPage
from cubelens.gui.widgets.table_view import SortableModel, TableView
from cubelens.gui.widgets.theme import swatch
from cubelens.gui.workflows.exporting import TABLE_FILTERS, save_result

MAX_MEASURED = 10
AS_A_WHOLE = "Class, as a whole"
OF_SPECTRUM = "From its mean spectrum, which is what was tested."


class ObjectModel(SortableModel):
    """A row for each object, with its id, its area, its predicted values or class, and its shares of the clusters.

    A cluster that occurs in no object has no column.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self.rows: list[ObjectRow] = []
        self._legend: Legend = ()
        self._labels: list[int] = []
        self._predictions: Predictions = {}
        self._titles, self._has_sizes = ["Id", "Area"], False

    def show_rows(self, rows: list[ObjectRow], model: Model | None) -> None:
        self.beginResetModel()
        self.rows, self._legend = rows, model.legend if model else ()
        self._has_sizes = not any(math.isnan(entry.square_mm) for entry in rows if entry.area is not None)
        layers, columns = (model.layers, model.object_columns) if model else ((), [])
        self._titles = ["Id", "Area", *(f"Mean {layer.name}" for layer in layers)]
        self._titles += [AS_A_WHOLE] * len(columns[len(layers) :])
        clusters = range(1, len(model.legend) + 1) if model and model.has_labels else ()
        labels = (*clusters, 0) if model else ()
        self._labels = [label for label in labels if any(entry.fractions[label] > 0 for entry in rows)]
        self._titles += [self._legend[label - 1].name if label else UNASSIGNED for label in self._labels]
        self.endResetModel()

    def show_predictions(self, predictions: Predictions) -> None:
        self._predictions = predictions
        self.sort(*self._sorted_by)

    def entry(self, shown: int) -> ObjectRow:
        return self.rows[self.data_row(shown)]

    def sort_value(self, row: int, column: int) -> float | str | None:
        entry = self.rows[row]
        if column < 2:
            return (entry.id, entry.area)[column]
        if (label := self._label_in(column)) is not None:
            return float(entry.fractions[label])
        return next(iter(self._prediction(entry).cells[column - 2 :]), None)

    def note_of(self, entry: ObjectRow) -> str:
        return f"{entry.note} {self._prediction(entry).note}".strip()

    def _prediction(self, entry: ObjectRow) -> ObjectPrediction:
        return self._predictions.get((entry.scan, entry.index), ObjectPrediction())

    def rowCount(self, parent: Cell = ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Cell = ROOT) -> int:
        return 0 if parent.isValid() else len(self._titles)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or section >= self.columnCount():
            return None
        if role == Role.DisplayRole:
            return self._titles[section]
        if role == Role.AccessibleTextRole and section == 1:
            return "Area (mm²)" if self._has_sizes else "Area (pixels)"
        label = self._label_in(section)
        if role == Role.ToolTipRole and label is None and section > 1:
            return tooltip(OF_SPECTRUM)
        return swatch(self._legend[label - 1].colour).pixmap(10) if role == Role.DecorationRole and label else None

    def data(self, cell: Cell, role: int = Role.DisplayRole) -> Any:
        entry, section = self.entry(cell.row()), cell.column()
        if role == Role.TextAlignmentRole and section:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Role.ToolTipRole:
            area = "" if entry.area is None else f": {counted(entry.area, 'pixel')}"
            return tooltip(
                f"{entry.id}, in {entry.scan}{area}", self.note_of(entry), "Double-click the id to change it."
            )
        if role == Role.ForegroundRole and self.note_of(entry):
            return QColor("gray")
        if role == Role.AccessibleTextRole and section == 1 and entry.area is not None:  # a plain number, for copying
            return f"{entry.square_mm:.6g}" if self._has_sizes else str(entry.area)
        if role not in (Role.DisplayRole, Role.EditRole):
            return None
        if section == 0:
            return entry.id
        if entry.area is None:
            return ""
        if section == 1:
            digits = ",.1f" if entry.square_mm >= 10 else ".3g"
            return f"{entry.area:,} px" if math.isnan(entry.square_mm) else f"{entry.square_mm:{digits}} mm²"
        if (label := self._label_in(section)) is not None:
            return "" if math.isnan(entry.fractions[label]) else percent(entry.fractions[label])
        cells = self._prediction(entry).cells[section - 2 :]
        return "" if not cells else cells[0] if isinstance(cells[0], str) else f"{cells[0]:.4g}"

    def _label_in(self, section: int) -> int | None:
        """Return the label whose shares a column holds, or None if it holds something else."""
        first = len(self._titles) - len(self._labels)
        return self._labels[section - first] if section >= first else None

    def flags(self, cell: Cell) -> Qt.ItemFlag:
        return super().flags(cell) | (Qt.ItemFlag.ItemIsEditable if cell.column() == 0 else Qt.ItemFlag.NoItemFlags)

    def setData(self, cell: Cell, value: Any, role: int = Role.EditRole) -> bool:
        entry = self.entry(cell.row())
        scan = self._workspace.experiment.scan(entry.scan)
        if scan and scan.objects is not None and value != entry.id:
            with self._workspace.showing_errors():
                renamed = scan.objects.renamed(entry.index, value)
                self._workspace.edit_scans("Rename object", [replace(scan, objects=renamed)])
                return True
        return False


class ObjectTable(ResultPage):
    tab = TABLE

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.model = ObjectModel(workspace)
        self.table = TableView(self.model)
        self.table.verticalHeader().hide()
        self.count, self.export = text_label(quiet=True), button("Save table…", self._export)
        self.setLayout(column(self.table, row(self.count, self.export, grow=self.count, margin=(6, 0, 6, 2))))
        self.table.selectionModel().selectionChanged.connect(self._pick)
        workspace.changed.connect(self._refresh)
        workspace.objects_found.connect(self.raised)
        self._show([], None)

    def _refresh(self) -> None:
        scans, run = self._workspace.experiment.scans, self._workspace.run
        if self._seen.is_new("rows", [scan for scan in scans if scan.objects], run):
            show = partial(self._show, model=run.model if run else None)
            self._workspace.views.submit(partial(object_rows, scans, run), show, key="objects")
        self.set_title("Objects" if any(scan.objects for scan in scans) else "")
        measured = [(scan.cube, scan.objects, scan.mask) for scan in scans if scan.objects]
        # A new colour must not read the cubes again.
        names = run and (run.id, [entry.name for entry in run.model.legend])
        if self._seen.is_new("predictions", measured, names):
            self.model.show_predictions({})
            self._workspace.checks.cancel("predictions")
            work = partial(object_predictions, scans, run)
            self._workspace.checks.submit(work, self._show_predictions, key="predictions")
        self._show_picked()

    def _show(self, rows: list[ObjectRow], model: Model | None) -> None:
        scrolled_to = self.table.verticalScrollBar().value()
        self.model.show_rows(rows, model)
        for section in range(self.model.columnCount()):  # a map has a hundred columns, too many to measure
            if section < MAX_MEASURED:
                self.table.resizeColumnToContents(section)
            else:
                self.table.setColumnWidth(section, self.table.horizontalHeader().sectionSizeHint(section))
        self.table.verticalScrollBar().setValue(scrolled_to)
        self._show_count()

    def _show_predictions(self, predictions: Predictions) -> None:
        self.model.show_predictions(predictions)
        self._show_count()

    def _show_count(self) -> None:
        rows = self.model.rows
        found = f"{counted(len(rows), 'object')} in {counted(len({entry.scan for entry in rows}), 'scan')}"
        note = next(filter(None, map(self.model.note_of, rows)), "")
        self.count.setText(f"Grey rows: {note}" if note else found)
        enable(self.export, "" if rows else "There are no objects yet.", "With each object's mean spectrum")
        self._show_picked()

    def _selected(self) -> frozenset[tuple[str, int]]:
        entries = (self.model.entry(row) for row in self.table.selected_rows())
        return frozenset((entry.scan, entry.index) for entry in entries)

    def _show_picked(self) -> None:
        if (wanted := self._workspace.selection.objects) != self._selected():
            entries = map(self.model.entry, range(len(self.model.rows)))
            with QSignalBlocker(self):
                self.table.select_rows([n for n, entry in enumerate(entries) if (entry.scan, entry.index) in wanted])

    def _pick(self) -> None:
        if not self.signalsBlocked() and (objects := self._selected()) != self._workspace.selection.objects:
            current = self.table.currentIndex().row()
            scan = self.model.entry(current).scan if objects and current >= 0 else self._workspace.view.scan
            self._workspace.set_view(scan=scan, objects=objects)

    def _export(self) -> None:
        def table(progress: Progress) -> Table:
            return object_table(self._workspace.experiment.scans, self._workspace.run, progress)

        save_result(self, self._workspace, "Save objects", "objects.xlsx", TABLE_FILTERS, table, write_table)
