"""The report on the association mapping in view: its scores, its charts and the bands that it relies on."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from cubelens.engine.analyses.association.charts import MIXING_FORMS, shown_scores
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.tables import TABLES, applied_table, mixing_table
from cubelens.engine.export.tables import write_table
from cubelens.engine.report.charts import Chart
from cubelens.engine.report.table import Table
from cubelens.gui.plots.chart_plot import ChartView
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    action,
    button,
    column,
    enable,
    heading,
    row,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.dialogs import show_text
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.text_table import TextTable
from cubelens.gui.workflows.exporting import TABLE_FILTERS, save_charts, save_result
from cubelens.gui.workflows.saved_measures import ask_to_save_measure

OF_MEANS = "The scores are those of mean spectra. Single pixels may do far worse."


class AssociationReport(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.outcome, self.choice, self.target = heading(""), ChoiceBox({}), ChoiceBox({})
        self.cautions = text_label()
        self.view, self.scores = ChartView(), TextTable(fitted=True)
        self.scores.setToolTip(tooltip("On the same held-out samples. PLS gets the same choices of SNV and link"))
        self.notes = button("Notes", self._show_notes, "What was chosen, assumed or left out")
        self.save = QPushButton("Save")
        self.save.setMenu(menu := QMenu(self))
        menu.addAction(action(self, "This figure…", self._save_figure))
        for key, (title, make) in TABLES.items():
            menu.addAction(action(self, f"{title}…", partial(self._save_table, key, make)))
        menu.addAction(action(self, "Mixing matrix as a table…", self._save_mixing))
        self.for_table = action(self, "Predictions for the open table of spectra…", self._save_applied)
        menu.addAction(self.for_table)
        menu.addAction(action(self, "As a measure for clusters and maps…", self._save_measure))
        choices = row(self.choice, self.target, self.notes, self.save, grow=self.choice)
        for control in (self.notes, self.save):
            control.setFixedWidth(self.fontMetrics().horizontalAdvance("Notes") + 32)
        self.setLayout(column(self.outcome, self.cautions, choices, self.view, self.scores, grow=self.view, margin=6))
        self.choice.currentIndexChanged.connect(self._refresh)
        self.target.activated.connect(lambda index: workspace.set_view(layer=index))
        self.view.plot.clicked.connect(self._pick)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace, model = self._workspace, self._workspace.model_of(AssociationModel)
        self.setVisible(model is not None)
        if model is None:
            return
        lab = workspace.experiment.lab
        enable(self.for_table, "" if lab and lab.spectra else "Open a table of spectra first.")
        validation = model.validation
        names = validation.names if validation.kind == "values" else ()
        target = workspace.view.layer if names else 0
        charts = model.charts(target)
        if self._seen.is_new("model", model, target):
            self.choice.set_choices({key: chart.title for key, chart in charts.items()})
            self.target.show_choices(dict(enumerate(names)), target)
            self.target.setVisible(len(names) > 1)
            self.outcome.setText(validation.outcome(model.subject, target))
            # A map of values says the same in its caption.
            of_means = [OF_MEANS] if model.has_classes and model.sample_kind != "spectra" else []
            self.cautions.setText(" ".join([*model.cautions, *of_means]))
            self.cautions.setVisible(bool(self.cautions.text()))
            scores = shown_scores(model, target)
            self.scores.setVisible(bool(scores))
            self.scores.show_table(scores or [[]])
        if self._seen.is_new("chart", model, target, self.choice.currentData()):
            make = charts[self.choice.currentData()].make
            workspace.views.submit(lambda _: make(), self._show, key="mapping chart")
        self.view.plot.mark(self._picked(model))

    def _show(self, chart: Chart) -> None:
        self.view.show_chart(chart)
        self._refresh()

    def _picked(self, model: AssociationModel) -> list[int]:
        """Return the samples of the picked object or regions, or else the sample whose point was clicked."""
        scan, view = self._workspace.scan, self._workspace.view
        ids = view.regions if model.sample_kind == "regions" else set[str]()
        if model.sample_kind == "objects" and scan and scan.objects and view.object is not None:
            ids = {scan.objects.items[view.object].id}
        found = [
            row for row, place in enumerate(model.places if ids else ()) if place.id in ids and place.scan == view.scan
        ]
        return found or ([] if view.sample is None else [view.sample])

    def _pick(self, sample: int | None) -> None:
        """Pick a sample. One that is still in a scan is picked as that object or region, with its own spectrum."""
        model = self._workspace.model_of(AssociationModel)
        view: dict[str, Any] = {"sample": sample, "object": None, "regions": frozenset()}
        place = model.places[sample] if model and sample is not None else None
        if model and place and (scan := self._workspace.experiment.scan(place.scan)):
            ids = [item.id for item in scan.objects.items] if scan.objects and scan.cube else []
            view["scan"] = scan.name
            if model.sample_kind == "objects" and place.id in ids:
                view |= {"object": ids.index(place.id), "sample": None}
            elif model.sample_kind == "regions" and scan.cube and place.id in [region.name for region in scan.regions]:
                view |= {"regions": frozenset([place.id]), "sample": None}
        self._workspace.set_view(**view)

    def _show_notes(self) -> None:
        if model := self._workspace.model_of(AssociationModel):
            validation = model.validation
            folds = f"{len(model.places):,} samples in {len(set(validation.groups)):,} independent groups."
            notes = [f"{model.summary} {folds}", *model.notes]
            if model.sample_kind != "spectra":
                notes.append(OF_MEANS)
            show_text(self, model.title, notes)

    def _save_figure(self) -> None:
        if model := self._workspace.model_of(AssociationModel):
            name = f"{model.title} - {self.choice.currentText()}"
            save_charts(self, self._workspace, [self.view.plot.chart], model.title, name)

    def _save_table(self, name: str, make: Callable[[AssociationModel], Table]) -> None:
        if model := self._workspace.model_of(AssociationModel):
            file = f"{model.title} - {name}.xlsx"
            save_result(self, self._workspace, "Save table", file, TABLE_FILTERS, lambda _: make(model), write_table)

    def _save_mixing(self) -> None:
        """Save the mixing matrix in the form that is showing, or else whitened."""
        form = key if (key := self.choice.currentData()) in MIXING_FORMS else "whitened"
        self._save_table(f"mixing, {form}", partial(mixing_table, form=form))

    def _save_applied(self) -> None:
        if table := self._workspace.experiment.lab:
            self._save_table(table.name, partial(applied_table, table=table))

    def _save_measure(self) -> None:
        if model := self._workspace.model_of(AssociationModel):
            ask_to_save_measure(self, self._workspace, model.measure)
