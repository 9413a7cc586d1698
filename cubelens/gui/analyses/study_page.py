"""The page of the result area that shows a study."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from PySide6.QtWidgets import QPushButton

from cubelens.engine.core.progress import Progress
from cubelens.engine.export.tables import write_table
from cubelens.engine.report.table import Table
from cubelens.gui.plots.chart_plot import ChartPlot
from cubelens.gui.plots.panel_source import figure_button
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, tool_button
from cubelens.gui.widgets.result_page import ResultPage
from cubelens.gui.workflows.exporting import TABLE_FILTERS, save_charts, save_one_file

Study = TypeVar("Study")


class StudyPage(ResultPage):
    """A page that stays until it is closed, another study of its kind is made, or another project opens."""

    def __init__(self, workspace: Workspace, title: str) -> None:
        super().__init__()
        self._workspace, self.title = workspace, title
        self.close_button = tool_button("close", "Close this study", self.dismiss)
        workspace.project_switched.connect(self.dismiss)

    def saving_buttons(self, file_name: str, table: Table, plots: Sequence[ChartPlot]) -> list[QPushButton]:
        """Make the buttons that save a table, add some charts to the figure, and save those charts."""
        workspace, write = self._workspace, partial(write_table, table=table)
        return [
            button(
                "Save table…", lambda: save_one_file(self, workspace, "Save table", file_name, TABLE_FILTERS, write)
            ),
            figure_button(*plots),
            button("Save figure…", lambda: save_charts(self, workspace, [plot.chart for plot in plots], self.title)),
        ]


def start_study(
    workspace: Workspace, title: str, job: Callable[[Progress], Study], page: Callable[[Workspace, Study], StudyPage]
) -> None:
    """Run a job, and show what it returns on a new `page`."""
    workspace.jobs.submit(job, lambda study: workspace.study_finished.emit(page(workspace, study)), title=title)
