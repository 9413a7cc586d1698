"""The page of the result area that shows a study."""

from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import tool_button
from cubelens.gui.widgets.result_page import ResultPage


class StudyPage(ResultPage):
    """It stays until it is closed, another study of its kind is made, or another project is opened."""

    def __init__(self, workspace: Workspace, title: str) -> None:
        super().__init__()
        self._workspace, self.title = workspace, title
        self.close_button = tool_button("close", "Close this study", self.dismiss)
        workspace.project_switched.connect(self.dismiss)
