"""A window for the result of a study. The main window stays usable beside it."""

from PySide6.QtWidgets import QWidget

from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.dialogs import Dialog


class StudyWindow(Dialog):
    """A dialog that closes when another project is opened."""

    def __init__(self, parent: QWidget, workspace: Workspace, title: str) -> None:
        super().__init__(parent, title)
        self._workspace = workspace
        workspace.project_switched.connect(self.close)
