"""A window for the result of a study. The main window stays usable beside it."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from cubelens.gui.state.workspace import Workspace


class StudyWindow(QDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._workspace = workspace
        workspace.went_on.connect(self._close_with_project)

    def _close_with_project(self, another_project: bool) -> None:
        if another_project:
            self.close()
