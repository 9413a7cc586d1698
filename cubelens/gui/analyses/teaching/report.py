"""The report on a taught classifier: what it learned, and how each candidate did on held-out strokes."""

from dataclasses import replace

import numpy as np
from PySide6.QtGui import QColor

from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.core.wording import percent
from cubelens.gui.plots.chart_plot import ChartPlot
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, button, column, enable, heading, row, text_label
from cubelens.gui.widgets.forms import Collapsible
from cubelens.gui.widgets.result_page import ResultPage
from cubelens.gui.widgets.text_table import TextTable
from cubelens.gui.widgets.theme import ACCENT, ALERT, with_alpha
from cubelens.gui.workflows.figures import as_panel_of
from cubelens.gui.workflows.saved_measures import ask_to_save_measure


class TeachingReport(ResultPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.summary, self.save = heading(""), button("Save measure…", lambda: ask_to_save_measure(self, workspace))
        self.candidates, self.confusion, self.plot = TextTable(), TextTable(by_cell=True), ChartPlot()
        self.candidates.horizontalHeader().setStretchLastSection(True)
        self.candidates.verticalHeader().hide()
        mistakes = column(
            text_label("What each taught class (row) was taken for", quiet=True), self.confusion, grow=self.confusion
        )
        ways = Collapsible(self.candidates, "Details: every way of learning that was tried")
        self.setLayout(
            column(row(self.summary, self.save, grow=self.summary), views := row(mistakes, self.plot), ways, margin=6)
        )
        views.setStretch(0, 1)
        views.setStretch(1, 1)
        workspace.changed.connect(self._refresh)

    @property
    def model(self) -> TaughtModel | None:
        return self._workspace.model_of(TaughtModel)

    def _refresh(self) -> None:
        if not self._seen.is_new("model", model := self.model):
            return
        self.set_title("Teaching" if model else "")
        ranked = sorted(model.scores.items(), key=lambda pair: (pair[0] != model.chosen, -pair[1])) if model else []
        self.candidates.show_table(
            [["", "Right", "Way of learning"], *(["", percent(score), name] for name, score in ranked)]
        )
        self._show_confusion(model)
        learned = model.charts().get("relevance") if model else None
        self.plot.setVisible(learned is not None)
        if learned:
            self.plot.show_chart(learned.make(), as_panel_of(self._workspace, self._workspace.run))
        self.summary.setText(model.outcome if model else "")
        enable(
            self.save, "" if learned else "No measure was learned in this run.", "Add it to the measures for clustering"
        )

    def _show_confusion(self, model: TaughtModel | None) -> None:
        taught = np.flatnonzero(model.sample_sizes).tolist() if model else []
        classes = [model.legend[index] for index in taught] if model else []
        counts = model.confusion[np.ix_(taught, taught)] if model else np.empty((0, 0), int)

        def shade(row: int, column: int) -> QColor:
            share = counts[row, column] / max(counts[row].sum(), 1)
            return with_alpha(ACCENT if row == column else ALERT, round(130 * share**0.5))

        header = self.confusion.horizontalHeader()
        header.setSectionResizeMode(header.ResizeMode.Stretch)
        swatches = [replace(entry, name="") for entry in classes]  # the columns have the order and colours of the rows
        self.confusion.show_cells(classes, swatches, lambda row, column: str(counts[row, column] or ""), shade)
