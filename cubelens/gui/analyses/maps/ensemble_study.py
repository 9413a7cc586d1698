"""The page that plots the quality of maps against the size of their ensemble."""

from PySide6.QtWidgets import QGridLayout, QWidget

from cubelens.engine.analyses.maps.study import EnsembleStudy
from cubelens.engine.report.charts import Chart
from cubelens.gui.analyses.study_page import StudyPage
from cubelens.gui.plots.chart_plot import ChartPlot
from cubelens.gui.plots.key import chart_key_text, key_label
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import as_widget, check_box, column, heading, row, text_label

HINT = (
    "Lower is better. Lines are means over five held-out folds, shaded by their standard error. "
    "Voronoi fusion has more units, so its scores cannot be ranked against the others."
)


class EnsemblePage(StudyPage):
    def __init__(self, workspace: Workspace, study: EnsembleStudy) -> None:
        super().__init__(workspace, f"Ensemble study: {study.title}")
        charts, grid = study.charts(), QGridLayout()
        self.plots = [ChartPlot(chart) for chart in charts]
        self.key, self.outcome = key_label(chart_key_text(charts)), text_label(study.outcome)
        self.voronoi = check_box("Voronoi similarity", checked=True, tip="Untick it to see the others more closely")
        self.voronoi.toggled.connect(lambda shown: self._show(study.charts(without="" if shown else "voronoi")))
        words = as_widget(column(self.key, self.outcome, text_label(HINT, quiet=True), None, margin=6))
        cells: list[QWidget] = [*self.plots, words]
        for number, cell in enumerate(cells):
            grid.addWidget(cell, *divmod(number, 3))
            grid.setColumnStretch(number % 3, 1)
        footer = row(self.voronoi, None, *self.saving_buttons("ensembles.xlsx", study.table(), self.plots))
        self.setLayout(column(row(heading(self.title), self.close_button), grid, footer, margin=10))

    def _show(self, charts: list[Chart]) -> None:
        for plot, chart in zip(self.plots, charts, strict=True):
            plot.show_chart(chart)
