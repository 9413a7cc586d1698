"""What the pages share whose cells are typed into: the lab sheets, and the factors of the scans."""

from typing import ClassVar

from PySide6.QtGui import QShowEvent

from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker
from cubelens.gui.widgets.result_page import TABLE, ResultPage
from cubelens.gui.widgets.table_view import SortableModel, TableView


class EditableTablePage(ResultPage):
    """A page that the user can ask for by its `id` while it is still empty, in order to fill it."""

    tab = TABLE
    id: ClassVar[str]

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen, self._is_wanted = workspace, ChangeTracker(), False
        workspace.changed.connect(self.refresh)
        workspace.page_requested.connect(self._come_up)
        workspace.project_switched.connect(lambda: setattr(self, "_is_wanted", False))

    def refresh(self) -> None:
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _come_up(self, page: str) -> None:
        if page == self.id:
            self._is_wanted = True
            self.refresh()
            self.raised.emit()


def cell_grid(model: SortableModel, min_column_width: int) -> TableView:
    """Make a table in which single cells are selected, as in a spreadsheet."""
    cells = TableView(model)
    cells.setSelectionBehavior(TableView.SelectionBehavior.SelectItems)
    cells.setShowGrid(True)
    cells.horizontalHeader().setMinimumSectionSize(min_column_width)
    return cells
