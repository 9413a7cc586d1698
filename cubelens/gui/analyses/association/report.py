"""The report on the association mapping in view: its scores, its charts and the bands that it relies on."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy

from cubelens.engine.analyses.association.band_study import study_bands, why_no_band_study
from cubelens.engine.analyses.association.charts import MIXING_FORMS, shown_scores
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.tables import TABLES, applied_table, mixing_table
from cubelens.engine.core.wording import listed
from cubelens.engine.export.tables import write_table
from cubelens.engine.report.table import Table
from cubelens.gui.analyses.association.band_study import BandStudyPage
from cubelens.gui.analyses.association.excluding import exclude_samples
from cubelens.gui.analyses.run_pages import RunCharts
from cubelens.gui.analyses.study_page import start_study
from cubelens.gui.plots.panel_source import figure_tool_button
from cubelens.gui.widgets.controls import (
    action,
    button,
    column,
    enable,
    heading,
    row,
    set_text_or_hide,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.dialogs import show_text
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.text_table import TextTable
from cubelens.gui.workflows.exporting import TABLE_FILTERS, save_result
from cubelens.gui.workflows.saved_measures import ask_to_save_measure

OF_MEANS = "The scores are those of mean spectra. Single pixels may do far worse."


class AssociationReport(RunCharts):
    def lay_out(self) -> None:
        workspace = self._workspace
        self.outcome, self.target = heading(""), ChoiceBox({})
        self.cautions = text_label()
        self.scores = TextTable(fitted=True)
        self.scores.setToolTip(
            tooltip(
                "On the same held-out samples. For values, PLS is tuned over six pretreatments and up to 20 components"
            )
        )
        self.notes = button("Details", self._show_notes, "What was chosen, assumed or left out")
        self.exclude, self.bands = button("Exclude…", self._exclude), button("Which bands would do?", self._study_bands)
        self.sample = text_label(quiet=True, wrap=False)
        self.sample.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.save = QPushButton("Save")
        self.save.setMenu(menu := QMenu(self))
        menu.addAction(action(self, "This figure…", self.save_figure))
        for key, (title, make) in TABLES.items():
            menu.addAction(action(self, f"{title}…", partial(self._save_table, key, make)))
        menu.addAction(action(self, "Mixing matrix as a table…", self._save_mixing))
        self.for_table = action(self, "Predictions for the open table of spectra…", self._save_applied)
        menu.addAction(self.for_table)
        menu.addAction(
            action(self, "As a measure for clusters and maps…", lambda: ask_to_save_measure(self, self._workspace))
        )
        choices = row(
            self.choice, self.target, self.notes, figure_tool_button(self.view.plot), self.save, grow=self.choice
        )
        for control in (self.notes, self.save):
            control.setFixedWidth(self.fontMetrics().horizontalAdvance("Details") + 32)
        actions = row(self.sample, self.exclude, self.bands, grow=self.sample)
        self.setLayout(
            column(self.outcome, self.cautions, choices, self.view, actions, self.scores, grow=self.view, margin=6)
        )
        self.target.activated.connect(lambda index: workspace.show_picture(layer=index))
        self.view.plot.clicked.connect(self._pick)

    @property
    def model(self) -> AssociationModel | None:
        return self._workspace.model_of(AssociationModel)

    def refresh(self) -> None:
        super().refresh()
        workspace, model = self._workspace, self.model
        if model is None:
            return
        lab = workspace.lab
        enable(self.for_table, "" if lab and lab.spectra else "Open a table of spectra first.")
        validation = model.validation
        names = validation.names if validation.kind == "values" else ()
        target = workspace.view.picture.layer if names else 0
        if self._seen.is_new("scores", model, target):
            self.target.show_choices(dict(enumerate(names)), target)
            self.target.setVisible(len(names) > 1)
            self.outcome.setText(model.outcome_for(target))
            # A map of values says the same in its caption.
            of_means = [OF_MEANS] if model.has_classes and model.sample_kind != "spectra" else []
            set_text_or_hide(self.cautions, " ".join([*model.cautions, *of_means]))
            scores = shown_scores(model, target)
            self.scores.setVisible(bool(scores))
            self.scores.show_table(scores or [[]])
        self.view.plot.mark(picked := self._picked(model))
        self.sample.setText(listed(model.places[row].id for row in picked) or "Click a point to see its sample.")
        enable(self.exclude, "" if picked else "Click a point first.", "Leave it out of later fits, with a reason")
        self.bands.setVisible(validation.kind == "values")
        enable(self.bands, why_no_band_study(model), "Test simulated filter cameras of 2 to 32 bands")

    def _exclude(self) -> None:
        if model := self.model:
            exclude_samples(self, self._workspace, model, self._picked(model))

    def _study_bands(self) -> None:
        workspace = self._workspace
        if model := self.model:
            work = partial(study_bands, model, workspace.view.picture.layer)
            start_study(workspace, "Trying cameras", work, BandStudyPage)

    def _picked(self, model: AssociationModel) -> list[int]:
        """Return the samples of the selected objects or regions, or else those whose points were clicked."""
        workspace, selection = self._workspace, self._workspace.selection
        wanted = {(workspace.view.scan, name) for name in selection.regions if model.sample_kind == "regions"}
        for name, index in selection.objects if model.sample_kind == "objects" else ():
            if (scan := workspace.experiment.scan(name)) and scan.objects:
                wanted.add((name, scan.objects.items[index].id))
        found = [row for row, place in enumerate(model.places if wanted else ()) if (place.scan, place.id) in wanted]
        return found or list(selection.rows)

    def _pick(self, sample: int | None) -> None:
        """Pick a sample. One that is still in a scan is picked as that object or region, with its own spectrum."""
        model = self.model
        view: dict[str, Any] = {
            "rows": frozenset([] if sample is None else [sample]),
            "objects": frozenset(),
            "regions": frozenset(),
        }
        place = model.places[sample] if model and sample is not None else None
        if model and place and (scan := self._workspace.experiment.scan(place.scan)):
            ids = [item.id for item in scan.objects.items] if scan.objects and scan.cube else []
            view["scan"] = scan.name
            if model.sample_kind == "objects" and place.id in ids:
                view |= {"objects": frozenset([(scan.name, ids.index(place.id))]), "rows": frozenset()}
            elif model.sample_kind == "regions" and scan.cube and place.id in [region.name for region in scan.regions]:
                view |= {"regions": frozenset([place.id]), "rows": frozenset()}
        self._workspace.set_view(**view)

    def _show_notes(self) -> None:
        if model := self.model:
            validation = model.validation
            folds = f"{len(model.places):,} samples in {len(set(validation.groups)):,} independent groups."
            notes = [f"{model.summary} {folds}", *model.notes]
            if model.sample_kind != "spectra":
                notes.append(OF_MEANS)
            show_text(self, model.title, notes)

    def _save_table(self, name: str, make: Callable[[AssociationModel], Table]) -> None:
        if model := self.model:
            file = f"{model.title} - {name}.xlsx"
            save_result(self, self._workspace, "Save table", file, TABLE_FILTERS, lambda _: make(model), write_table)

    def _save_mixing(self) -> None:
        """Save the mixing matrix in the form that is showing, or else whitened."""
        form = key if (key := self.choice.currentData()) in MIXING_FORMS else "whitened"
        self._save_table(f"mixing, {form}", partial(mixing_table, form=form))

    def _save_applied(self) -> None:
        if table := self._workspace.lab:
            self._save_table(table.name, partial(applied_table, table=table))
