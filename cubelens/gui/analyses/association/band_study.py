"""The page that shows how the error of a mapping goes with the number of bands of a filter camera."""

from cubelens.engine.analyses.association.band_study import BandStudy
from cubelens.gui.analyses.study_page import StudyPage
from cubelens.gui.plots.chart_plot import ChartView
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import column, heading, row, text_label

HINT = "The filters are simulated from these spectra, and spread evenly. A real camera adds noise of its own."


class BandStudyPage(StudyPage):
    def __init__(self, workspace: Workspace, study: BandStudy) -> None:
        super().__init__(workspace, f"Which bands would do for {study.name}?")
        self.outcome, self.view = heading(study.outcome), ChartView()
        self.view.show_chart(study.chart())
        top = row(self.outcome, self.close_button, grow=self.outcome)
        footer = row(None, *self.saving_buttons("filters.xlsx", study.table(), [self.view.plot]))
        self.setLayout(column(top, self.view, text_label(HINT, quiet=True), footer, grow=self.view, margin=8))
