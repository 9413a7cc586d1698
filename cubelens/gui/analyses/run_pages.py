"""The tables and the charts of any run, which its model lists."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QShowEvent

from cubelens.engine.core.progress import Progress
from cubelens.engine.export.tables import write_table
from cubelens.engine.model.model import Model
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.report.charts import Chart
from cubelens.engine.report.table import Table
from cubelens.gui.plots.chart_plot import ChartView
from cubelens.gui.plots.panel_source import figure_button
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, button, column, row
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.result_page import TABLE, ResultPage
from cubelens.gui.widgets.text_table import TextTable
from cubelens.gui.workflows.exporting import TABLE_FILTERS, save_charts, save_result
from cubelens.gui.workflows.figures import as_panel_of
from cubelens.gui.workflows.saved_measures import ask_to_save_measure


class RunTables(ResultPage):
    """The tables of the run in view. One is made only while it shows, since that may take a pass through the scans."""

    tab = TABLE

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.choice, self.table = ChoiceBox({}, letters=24), TextTable()
        self.choice.setAccessibleName("Table of the run")
        footer = row(self.choice, None, button("Save this table…", self._save), margin=(6, 0, 6, 2))
        self.setLayout(column(self.table, footer, grow=self.table))
        self.choice.currentIndexChanged.connect(self._refresh)
        workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        workspace, run = self._workspace, self._workspace.run
        if self._seen.is_new("run", run):
            titles = {key: table.title for key, table in run.model.tables(run).items()} if run else {}
            self.choice.show_choices(titles, "rows" if "rows" in titles else self.choice.currentData() or "clusters")
            self.set_title("This run" if titles else "")
        if self.isVisible() and self.title and self._seen.is_new("table", run, self.choice.currentData()):
            self.table.show_table([[]])
            workspace.checks.cancel("run table")
            workspace.checks.submit(self._maker(), self._show, key="run table")

    def _maker(self) -> Callable[[Progress], Table]:
        assert self._workspace.run is not None
        run, key = self._workspace.experiment.linked(self._workspace.run), self.choice.currentData()
        return lambda progress: run.model.tables(run, progress)[key].make()

    def _show(self, table: Table) -> None:
        self.table.show_table([["", *table[0]], *([number, *row] for number, row in enumerate(table[1:], 1))])
        self.table.verticalHeader().hide()

    def _save(self) -> None:
        name = f"{self.choice.currentData()}.xlsx"
        save_result(self, self._workspace, "Save table", name, TABLE_FILTERS, self._maker(), write_table)


class RunCharts(ResultPage):
    """The charts of the model in view, one at a time, unless its kind has a page of its own."""

    def __init__(self, workspace: Workspace, has_own_page: tuple[type[Model], ...] = ()) -> None:
        super().__init__()
        self._workspace, self._seen, self._has_own_page = workspace, ChangeTracker(), has_own_page
        self.choice, self.view = ChoiceBox({}, letters=24), ChartView()
        self.lay_out()
        self.choice.currentIndexChanged.connect(self.refresh)
        workspace.changed.connect(self.refresh)

    def lay_out(self) -> None:
        ask = partial(ask_to_save_measure, self, self._workspace)
        save_measure = button("Save measure…", ask, "Add it to the measures for clustering")
        saving = figure_button(self.view.plot), button("Save figure…", self.save_figure)
        self.setLayout(column(self.view, row(self.choice, None, save_measure, *saving), grow=self.view, margin=6))
        self._workspace.changed.connect(lambda: save_measure.setVisible(isinstance(self.model, PrototypeModel)))

    @property
    def model(self) -> Model | None:
        return None if isinstance(self._workspace.model, self._has_own_page) else self._workspace.model

    def refresh(self) -> None:
        model, layer = self.model, self._workspace.view.picture.layer
        if self._seen.is_new("model", model, layer):
            self._charts = model.charts(layer) if model else {}
            self.choice.show_choices(
                {key: chart.title for key, chart in self._charts.items()}, self.choice.currentData()
            )
            self.set_title("This run" if self._charts else "")
        if self._charts and self._seen.is_new("chart", model, layer, key := self.choice.currentData()):
            make = self._charts[key].make
            self._workspace.views.submit(lambda _: make(), self._show, key=f"chart {id(self)}")

    def save_figure(self) -> None:
        if model := self.model:
            name = f"{model.title} - {self.choice.currentText()}"
            save_charts(self, self._workspace, [self.view.plot.chart], model.title, name)

    def _show(self, chart: Chart) -> None:
        run = self._workspace.run
        caption = f"{self.choice.currentText()}: {run.title}." if run else ""
        self.view.show_chart(chart, as_panel_of(self._workspace, run, caption=caption))
        self.refresh()
