"""The page on which a lab sheet is joined to the scans, and its cells are typed or pasted."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QAbstractItemDelegate, QApplication, QPlainTextEdit, QWidget

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.grids import split_text
from cubelens.engine.io.numbers import is_missing, is_number, plain_cells
from cubelens.engine.lab.places import PLACES, choose_ids, places
from cubelens.engine.lab.reading import lab_table
from cubelens.engine.lab.spelling import normalise_text
from cubelens.engine.lab.table import LabTable
from cubelens.gui.panels.editable_table import EditableTablePage, cell_grid
from cubelens.gui.panels.join_dialog import JoinDialog
from cubelens.gui.panels.lab_cells import BLANK, LabModel
from cubelens.gui.panels.spectra_columns import SpectraColumns
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, column, enable, row, text_label, tooltip, widget_action
from cubelens.gui.widgets.dialogs import ask_for_text
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.notices import error_notice
from cubelens.gui.workflows.lab_tables import sheet_status

HINT = "Type or paste values. Pasted with its titles into the first cell, a whole table takes this one's place."


class LabTablePage(EditableTablePage):
    id = "lab table"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._gaps: list[str] = []
        self.sheet, self.ids, self.places = (ChoiceBox({}, letters=letters) for letters in (18, 10, 10))
        self.sheet.setAccessibleName("Sheet")
        self.keys = button("Join on…", lambda: JoinDialog(self, workspace, self._table).open())
        self.model = LabModel(self, self._put)
        self.cells = cell_grid(self.model, min_column_width=70)
        self.cells.itemDelegate().closeEditor.connect(self._move_down)
        self.cells.horizontalHeader().setResizeContentsPrecision(60)
        keys = QKeySequence.StandardKey
        widget_action(self.cells, "Paste", self._paste, keys.Paste)
        widget_action(self.cells, "Clear", self._clear, keys.Delete)
        self.preview = QPlainTextEdit(readOnly=True)
        self.preview.setFixedHeight(4 * self.fontMetrics().lineSpacing())
        self.add_rows = button("Add missing ids", self._add_rows)
        self.remove = button("Remove sheet", lambda: workspace.edit_lab("Remove lab sheet", None))
        buttons = self.add_rows, button("Add column…", self._ask_for_column), self.remove
        self._named_in = text_label("named in", wrap=False)
        joining = row(
            self.sheet, text_label("Its rows are", wrap=False), self.places, self._named_in, self.ids, self.keys, None
        )
        self.spectra = SpectraColumns(workspace, lambda error: self.preview.setPlainText(error_notice(error).text))
        hint, footer = text_label(HINT, quiet=True), row(*buttons, None)
        self.setLayout(column(joining, self.spectra, self.preview, self.cells, hint, footer, grow=self.cells, margin=6))
        self.ids.currentIndexChanged.connect(self._rejoin)
        self.places.currentIndexChanged.connect(self._rejoin)
        self.cells.selectionModel().selectionChanged.connect(self._select_spectra)
        self.sheet.activated.connect(lambda index: workspace.set_view(sheet=index))
        workspace.traits.changed.connect(self.refresh)

    @property
    def _table(self) -> LabTable:
        """The lab table or, until there is one, a blank table with a row for each object, region or scan."""
        if table := self._workspace.lab:
            return table
        scans = self._workspace.experiment.scans
        kind = next((kind for kind in ("objects", "regions") if any(getattr(scan, kind) for scan in scans)), "scans")
        return _with_ids(replace(BLANK, joined_to=kind), [place.id for place in places(scans, kind)])

    def _select_spectra(self) -> None:
        """Select the rows of a table of spectra, which the inspector then draws."""
        if self.model.table.spectra and not self._workspace.run:
            self._workspace.set_view(rows=frozenset(map(self.model.data_row, self.cells.selected_rows())))

    def refresh(self) -> None:
        workspace, index = self._workspace, self._workspace.sheet_index
        experiment, lab, joined = workspace.experiment, workspace.lab, workspace.traits.join_of(index)
        self.set_title("Lab sheets" if lab or self._is_wanted else "")
        state = experiment.design, index, experiment.scans, id(joined)
        if not (self.isVisible() and self._seen.is_new("table", *state)):
            return
        table, current = self._table, self.cells.currentIndex()
        problems = dict.fromkeys(joined.without_place if joined else (), "Nothing here matches this row.")
        problems |= dict.fromkeys(joined.repeated if joined else (), "This row is repeated with other values.")
        keys = dict(joined.keys) if joined else {}
        self.model.show_table(table, problems, keys)
        if self._seen.is_new("cells", table):
            self.spectra.show_table(lab)
            self.cells.setCurrentIndex(self.model.index(current.row(), current.column()))
            self.cells.resizeColumnsToContents()
            self._gaps = [table.gaps(title) for title in table.others if title in table.numeric]
        self.cells.viewport().update()
        self.sheet.show_choices(dict(enumerate(sheet.name for sheet in experiment.design.sheets)), index)
        self.sheet.setVisible(self.sheet.count() > 1)
        own = {"spectra": "its own spectra"} if table.spectra else {}
        no_column = {} if table.id_column else {None: "their numbers"}
        self.ids.show_choices(no_column | {title: title for title in table.titles}, table.id_column)
        self.places.show_choices(own | {kind: kind for kind in PLACES if table.id_column}, table.joined_to)
        by_factors = bool(keys) and keys.get(table.id_column or "") not in ("id", "scan")
        for widget in (self._named_in, self.ids) if joined or table.spectra or not lab else ():
            widget.setVisible(not by_factors)
        self.keys.setVisible(bool(lab) and table.joined_to != "spectra")
        self.keys.setToolTip(tooltip("Choose the columns that say which sample a row belongs to"))
        status, notes = sheet_status(workspace, index)
        self.preview.setPlainText("\n".join(filter(None, [status, *notes.values(), *self._gaps])))
        why_not = "It is joined by factors, and not by ids." if by_factors or len(keys) > 1 else ""
        why_not = "Everything has its row." if not (joined and joined.without_row) else why_not
        enable(self.add_rows, why_not, f"A row for each of the {table.joined_to} without one")
        enable(self.remove, "" if lab else "There is no sheet yet.", "From the project; its file stays")

    def _move_down(self, _: QWidget, hint: QAbstractItemDelegate.EndEditHint) -> None:
        """Move to the cell below after Enter, as a spreadsheet does."""
        current = self.cells.currentIndex()
        if hint == hint.SubmitModelCache and (below := current.siblingAtRow(current.row() + 1)).isValid():
            self.cells.setCurrentIndex(below)

    def _edit(self, title: str, change: Callable[[], LabTable]) -> None:
        try:
            self._workspace.edit_lab(title, change())
        except CubelensError as error:
            self.preview.setPlainText(str(error))

    def _rejoin(self) -> None:
        id_column, joined_to = self.ids.currentData(), self.places.currentData()
        self._edit("Join lab table", lambda: replace(self._table, id_column=id_column, joined_to=joined_to, keys=()))

    def _put(self, top: int, left: int, rows: list[list[str]]) -> None:
        """Write rows of text into the table, starting at the given cell."""

        def changed() -> LabTable:
            table = self._table
            cells: dict[tuple[int, int], str] = {}
            if left + max(map(len, rows)) > len(table.titles):
                raise CubelensError("There are too few columns to paste that here. Add columns first.")
            for across, title in enumerate(table.titles[left : left + max(map(len, rows))]):
                texts = [own[across] if across < len(own) else "" for own in rows]
                texts = texts if title == table.id_column else plain_cells(texts, {".", ","}, title)
                cells |= {(self.model.data_row(top + down), left + across): text for down, text in enumerate(texts)}
            return table.with_cells(cells)

        self._edit("Change lab values", changed)

    def _paste(self) -> None:
        """Paste from the first selected cell on. Empty rows stay, or the values under them would move to other ids."""
        text = QApplication.clipboard().text()
        corner = min(self.cells.selectedIndexes(), default=self.model.index(0, 0))
        try:
            grid = split_text(text, "The clipboard", "\t")
            rows = [list(map(str, own)) or [""] for own in grid.rows]
            is_block_at_top = len(rows) > 1 and len(rows[0]) > 1 and (corner.row(), corner.column()) == (0, 0)
            is_whole = is_block_at_top and self._are_titles(rows[0])
        except CubelensError as error:
            self.preview.setPlainText(str(error))
            return
        if is_whole:
            scans = self._workspace.experiment.scans
            self._edit("Paste lab table", lambda: choose_ids(lab_table(grid, "Pasted values"), scans))
        elif rows:
            left = max(corner.column(), 0)
            self._put(max(corner.row(), 0), left, rows[self._is_title(rows, left) :])

    def _is_title(self, rows: list[list[str]], left: int) -> bool:
        """Return whether the first pasted row is the title of the column, copied with its values."""
        title, top = self._table.titles[left], rows[0][-1]
        is_id = title == self._table.id_column and len(rows[0]) == 1
        over_numbers = not (is_id or is_number(top) or is_missing(top)) and any(is_number(own[-1]) for own in rows[1:])
        return len(rows) > 1 and (over_numbers or normalise_text(rows[0][0]) == normalise_text(title))

    def _are_titles(self, cells: list[str]) -> bool:
        """Return whether a row holds column titles. A row of values has a known id, or a number."""
        scans = self._workspace.experiment.scans
        known = {*self._table.ids, *(place.id for kind in PLACES for place in places(scans, kind))}
        return not known & set(cells) and (len(cells) > len(self._table.titles) or not any(map(is_number, cells[1:])))

    def _clear(self) -> None:
        if cells := {
            (self.model.data_row(cell.row()), cell.column()): "" for cell in self.cells.selectedIndexes() if cell.data()
        }:
            self._edit("Clear lab values", lambda: self._table.with_cells(cells))

    def _add_rows(self) -> None:
        if joined := self._workspace.traits.join_of(self._workspace.sheet_index):
            self._edit("Add rows", lambda: _with_ids(self._table, joined.without_row))

    def _ask_for_column(self) -> None:
        def add(title: str) -> None:
            self._edit("Add column", lambda: self._table.with_column(title))

        ask_for_text(self, "Add a column", "Its title", add)


def _with_ids(table: LabTable, ids: Sequence[str]) -> LabTable:
    """Return the table with a row added for each id."""
    place, rows = table.titles.index(table.id_column or ""), enumerate(dict.fromkeys(ids), len(table.rows))
    return table.with_cells({(row, place): name for row, name in rows}) if ids else table
