"""The Associate page, on which the user chooses what an association mapping predicts and how it is tested."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.analysis import Analysis
from cubelens.engine.analyses.association.analysis import AssociationInputs
from cubelens.engine.analyses.association.from_table import TargetChoice, build_training_data
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.screening import SelfAssociation
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.lab.table import EXCLUDED, LabTable
from cubelens.engine.model.applying import fitted_to
from cubelens.engine.model.run import Run
from cubelens.engine.selection.scan import masked_cubes
from cubelens.gui.analyses.measure_picker import MeasurePicker
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    ItemList,
    as_widget,
    button,
    check_box,
    column,
    enable,
    row,
    scroll_area,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.dialogs import ask_for_paths
from cubelens.gui.widgets.forms import ChoiceBox, Collapsible, Form, ParameterForm
from cubelens.gui.workflows.lab_tables import LAB_FILTER, ask_for_tables, sheet_status
from cubelens.plugins.registry import make_measure

REFERENCES = {
    "columns": "Lab values",
    "measure": "The spectra, by a measure",
    "kendall": "The spectra, by Kendall's tau",
    "file": "A file of dissimilarities…",
}


ADAPT_TIP = "Correct the mapping last in view for another instrument or season, by a few new samples with values"
CONTINUE_TIP = "Keeps its choices, for when samples were added"


class AssociatePage(QWidget):
    def __init__(self, analysis: Analysis, workspace: Workspace) -> None:
        super().__init__()
        self._analysis, self._workspace, self._seen = analysis, workspace, ChangeTracker()
        self._ticked: list[str] = []
        self._numeric: set[str] = set()
        self.open = button("Open lab table…", lambda: ask_for_tables(self, workspace))
        self.edit = button("", lambda: workspace.page_requested.emit("lab table"))
        self.state = text_label()
        self.reference, self.group, self.test = ChoiceBox(dict(REFERENCES)), ChoiceBox({}), ChoiceBox({})
        self.columns = ItemList("The table's columns are listed here.", columns=2)
        self.picker = MeasurePicker(workspace)
        self.columns.setSelectionMode(ItemList.SelectionMode.NoSelection)
        self.columns.setFixedHeight(4 * (self.fontMetrics().height() + 7) + 4)
        self.as_classes = check_box("The numbers are classes", tip="A column of words is classes in any case")
        self.warm_start = check_box("Continue from the mapping in view", tip=CONTINUE_TIP)
        self.plain, self.advanced = (ParameterForm(AssociationSettings, advanced=one) for one in (False, True))
        self.run_button, self.adapt = button("Run", self._run, main=True), button("Adapt", self._adapt)
        upper, lower = Form(), Form()
        upper.add("Map to", self.reference, "What distances between the mapped spectra should follow")
        lower.add("Keep together", self.group, "Samples of one plant, batch or day must not be tested on each other")
        lower.add("Test on", self.test, "A column that says train or test")
        advanced = Collapsible(as_widget(column(self.as_classes, self.warm_start, self.advanced)))
        parts = row(self.open, self.edit), self.state, upper, self.columns, self.picker, self.plain, lower, advanced
        self.setLayout(
            column(
                scroll_area(column(*parts, None, margin=8)),
                row(self.run_button, self.adapt, grow=self.run_button, margin=8),
            )
        )
        self.columns.itemClicked.connect(lambda item: self._tick(item.text(0)))
        for changed in (
            workspace.changed,
            workspace.traits.changed,
            self.reference.currentIndexChanged,
            self.as_classes.toggled,
        ):
            changed.connect(self._refresh)
        self._refresh()

    def _tick(self, title: str) -> None:
        """Tick or untick a column. Columns of values can be ticked together, but a column of classes only alone."""
        if title in self._ticked:
            self._ticked.remove(title)
        else:
            self._ticked = [*(other for other in self._ticked if {other, title} <= self._numeric), title]
        self._refresh()

    def _refresh(self) -> None:
        workspace, reference = self._workspace, self.reference.currentData()
        experiment, table = workspace.experiment, workspace.lab
        if workspace.traits.is_current and self._seen.is_new("join", workspace.traits.revision, workspace.sheet_index):
            state, problems = sheet_status(workspace, workspace.sheet_index)
            self.state.setText(" ".join([state, *problems]))
            self.state.setToolTip(tooltip(*problems.values()))
            self._fill_choices(table)
        for item in self.columns.all_items():
            self.columns.set_checked(item, item.text(0) in self._ticked)
        self.edit.setText("View and edit…" if table else "Type values…")
        self.columns.setVisible(reference == "columns")
        self.picker.setVisible(reference == "measure")
        enable(
            self.warm_start,
            "" if workspace.model_of(AssociationModel) else "Select a mapping under Runs.",
            CONTINUE_TIP,
        )
        has_objects = any(scan.objects for scan in experiment.scans)
        if reference == "columns" and not (table and self._ticked):
            why_not = "Tick a column to predict." if table else "Open a lab table, or type values."
        elif not (table or has_objects):
            why_not = "Find objects, or open a table of spectra."
        else:
            why_not = self.picker.problem if reference == "measure" else ""
        enable(self.run_button, why_not, "Fit and test a mapping, and apply it to the ticked scans (Ctrl+R)")
        self.plain.setVisible(self._is_for_values)
        self.adapt.setVisible(self._adaptable is not None)
        enable(self.adapt, why_not if self._is_for_values else "Tick the column of values first.", ADAPT_TIP)

    @property
    def _adaptable(self) -> AssociationModel | None:
        """The mapping to values that is in view, or that was until the user turned to a scan that it does not cover."""
        run = self._workspace.experiment.run(self._workspace.last_run)
        model = run.model if run else None
        return model if isinstance(model, AssociationModel) and model.validation.kind == "values" else None

    @property
    def _is_for_values(self) -> bool:
        is_columns = self.reference.currentData() == "columns" and not self.as_classes.isChecked()
        return is_columns and set(self._ticked) <= self._numeric

    def _fill_choices(self, table: LabTable | None) -> None:
        """Offer the columns of all the sheets that describe the same samples as the one in hand."""
        workspace = self._workspace
        samples = workspace.traits.samples.get(table.joined_to if table else "objects")
        sheets = [workspace.experiment.design.sheets[index] for index in sorted(samples.joins)] if samples else []
        sheets = sheets or ([table] if table else [])
        keys = (
            {title for joined in samples.joins.values() for title, _ in joined.keys}
            if samples and samples.places
            else set()
        )
        others = list(dict.fromkeys(title for sheet in sheets for title in sheet.others if title not in keys))
        self._numeric = {title for sheet in sheets for title in sheet.numeric}
        # Neither a split nor the reasons for exclusion are a target.
        titles = [title for title in others if table and title not in (table.test_column, EXCLUDED)]
        groups = dict.fromkeys([*(samples.factors if samples else table.factors if table else ()), *titles])
        self._ticked = [title for title in self._ticked if title in titles] or titles[: len(titles) == 1]
        with QSignalBlocker(self.columns):
            for item, title in zip(self.columns.set_item_count(len(titles)), titles, strict=True):
                item.setText(0, title)
                item.setToolTip(0, tooltip(title))
                item.setText(1, "values" if title in self._numeric else "classes")
                item.setForeground(1, self.palette().placeholderText())
        self.group.set_choices({None: "Repeats of an id or a plant", **{title: title for title in groups}})
        splits = [title for sheet in sheets for title in sheet.others if title in others and _can_split(sheet, title)]
        self.test.set_choices({None: "Each fold in turn", **{title: f"{title}: its test rows" for title in splits}})
        if self._seen.is_new("test", table and (table.name, table.test_column)):
            self.test.setCurrentIndex(max(self.test.findData(table and table.test_column), 0))

    def _run(self) -> None:
        self.picker.commit()
        if (reference := self.reference.currentData()) == "file":
            title = "Dissimilarities, titled by id"
            ask_for_paths(self, title, lambda paths: self._associate(paths[0]), filters=LAB_FILTER)
        elif reference == "columns":
            self._associate(tuple(self._ticked))
        else:
            self._associate(SelfAssociation(self._workspace.view.measure if reference == "measure" else None))

    def _adapt(self) -> None:
        self._associate(tuple(self._ticked), adapts=True)

    def _associate(self, about: tuple[str, ...] | SelfAssociation | Path, *, adapts: bool = False) -> None:
        workspace = self._workspace
        settings = AssociationSettings(**self.advanced.values(), **(self.plain.values() if self._is_for_values else {}))
        question = TargetChoice(about, self.as_classes.isChecked(), self.group.currentData(), self.test.currentData())
        question = TargetChoice(about) if adapts else question
        continued = workspace.model_of(AssociationModel) if self.warm_start.isChecked() else None
        earlier = self._adaptable if adapts else continued
        names, table = [scan.name for scan in workspace.active_scans], workspace.lab
        workspace.jobs.renew_masks()

        def work(progress: Progress) -> Run:
            experiment, scans = workspace.experiment, workspace.scans_named(names)
            preparation = experiment.preparation
            cubes = [] if table and table.spectra and table.joined_to == "spectra" else masked_cubes(scans)
            data = partial(build_training_data, table, scans, question, preparation, design=experiment.design)
            inputs = AssociationInputs(
                cubes, preparation, make_measure, training_data=data, earlier=earlier, adapts=adapts
            )
            run = self._analysis.run(inputs, settings, progress.part(0, 0.9))
            pairs = progress.part(0.9, 1).each(list(zip(run.scans, scans, strict=False)))
            return replace(
                run, scans=tuple(fitted_to(run.model, one, scan.objects, step) for (one, scan), step in pairs)
            )

        workspace.jobs.start_run(self._analysis.title, work)


def _can_split(sheet: LabTable, title: str) -> bool:
    """Tell whether a column names test rows. The sheet's own split counts even with a slip, which Run then names."""
    try:
        return title == sheet.test_column or bool(sheet.tested(title).any())
    except CubelensError:
        return False
