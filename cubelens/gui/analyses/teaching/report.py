"""The report on a taught classifier: what it learned, and how each candidate did on held-out strokes."""

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem, QWidget

from cubelens.engine.analyses.association.mapped_measure import MappedMeasure
from cubelens.engine.analyses.teaching.learned_measure import LearnedMeasure
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.core.wording import percent, sentence_case
from cubelens.gui.plots.plot import ThemedPlot
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, ItemList, button, column, enable, row, text_label, tooltip
from cubelens.gui.widgets.theme import ACCENT, ALERT, pen, swatch, with_alpha
from cubelens.gui.workflows.saved_measures import ask_to_save_measure


class TeachingReport(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.candidates = ItemList("Run in the Teach tab.", columns=2)
        self.candidates.setHeaderHidden(False)
        self.candidates.setHeaderLabels(["Candidate", "Score"])
        self.candidates.setSelectionMode(ItemList.SelectionMode.NoSelection)
        self.confusion = QTableWidget()
        self.confusion.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        tip = "Held-out pixels: a row for each taught class, a column for what they were taken for"
        self.confusion.setToolTip(tooltip(tip))
        for header in (self.confusion.horizontalHeader(), self.confusion.verticalHeader()):
            header.setMinimumSectionSize(self.fontMetrics().height() + 3)
            header.setSectionResizeMode(header.ResizeMode.Stretch)
        self.confusion.verticalHeader().setMaximumWidth(100)
        self.plot = ThemedPlot()
        self.plot.box.setMouseEnabled(False, False)
        self.relevance = self.plot.plot(pen=pen(ACCENT, 1.6), antialias=True)
        self.summary, self.save = text_label(), button("Save measure…", self._ask_for_name)
        views = row(self.candidates, self.confusion, self.plot)
        for number, share in enumerate((9, 8, 7)):
            views.setStretch(number, share)
        self.setLayout(column(views, row(self.summary, self.save, grow=self.summary, margin=(6, 0, 6, 2))))
        workspace.changed.connect(self._refresh)
        self._refresh()

    def sizeHint(self) -> QSize:
        return QSize(380, 180)

    @property
    def model(self) -> TaughtModel | None:
        return self._workspace.model_of(TaughtModel)

    def _refresh(self) -> None:
        if not self._seen.is_new("model", model := self.model):
            return
        ranked = sorted(model.scores.items(), key=lambda pair: (pair[0] != model.chosen, -pair[1])) if model else []
        for item, (name, score) in zip(self.candidates.set_item_count(len(ranked)), ranked, strict=True):
            font = self.font()
            font.setBold(name == ranked[0][0])
            tip = tooltip(name, "The mean share of each class's held-out pixels that it got right.")
            for part, text in enumerate((sentence_case(name.removeprefix("Learned ")), percent(score))):
                item.setText(part, text)
                item.setFont(part, font)
                item.setToolTip(part, tip)
        self._show_confusion(model)
        measure = model.measure if model else None
        learned = measure if isinstance(measure, LearnedMeasure | MappedMeasure) else None
        self.plot.setVisible(learned is not None)
        if model and learned:
            axis = model.preparation.axis
            self.plot.set_titles(axis.title, "Relevance")
            relevances = np.array(learned.relevances) / np.mean(learned.relevances)
            self.relevance.setData(axis.from_nm(np.array(learned.positions)), relevances)
            self.plot.box.setYRange(0, relevances.max())
        self.summary.setText(model.outcome if model else "")
        enable(
            self.save, "" if learned else "No measure was learned in this run.", "Add it to the measures for clustering"
        )

    def _show_confusion(self, model: TaughtModel | None) -> None:
        taught = np.flatnonzero(model.sample_sizes).tolist() if model else []
        self.confusion.setRowCount(len(taught))
        self.confusion.setColumnCount(len(taught))
        for place, index in enumerate(taught):
            assert model is not None
            entry, counts = model.legend[index], model.confusion[index, taught]
            self.confusion.setVerticalHeaderItem(place, QTableWidgetItem(swatch(entry.colour).pixmap(10), entry.name))
            self.confusion.setHorizontalHeaderItem(place, QTableWidgetItem(swatch(entry.colour).pixmap(10), ""))
            for other, count in enumerate(counts):
                cell = QTableWidgetItem(str(count or ""))
                cell.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                alpha = round(130 * (count / counts.sum()) ** 0.5)
                cell.setBackground(with_alpha(ACCENT if other == place else ALERT, alpha))
                cell.setToolTip(tooltip(f"{count} of {entry.name} taken for {model.legend[taught[other]].name}"))
                self.confusion.setItem(place, other, cell)

    def _ask_for_name(self) -> None:
        if model := self.model:
            ask_to_save_measure(self, self._workspace, model.measure)
