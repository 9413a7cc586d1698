"""The Traits page, on which the user picks the columns of the trait table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTreeWidgetItem, QWidget

from cubelens.engine.core.parameters import Parameters, parameter
from cubelens.engine.core.wording import sentence_case
from cubelens.engine.model.run import Run
from cubelens.engine.model.trait_choice import Cluster, TraitChoice
from cubelens.engine.traits.columns import Column
from cubelens.engine.traits.from_runs import cluster_name
from cubelens.engine.traits.shape import SHAPES
from cubelens.gui.panels.index_dialog import IndexDialog
from cubelens.gui.panels.trait_cells import column_tip
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, ItemList, button, column, enable, row, tooltip
from cubelens.gui.widgets.forms import ParameterForm
from cubelens.gui.widgets.theme import swatch

Toggle = Callable[[bool], None]
OF_RUNS = "fraction", "prediction", "interval"  # the kinds of column that a run gives


class SpotSettings(Parameters):
    smallest_spot: int = parameter(
        TraitChoice.smallest_spot,
        label="Smallest spot",
        help="Anything smaller is taken for noise",
        minimum=1,
        maximum=10**6,
        unit="px",
    )


class TraitsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self._toggles: list[Toggle] = []
        self._expanded: dict[str, bool] = {}
        self.tree = ItemList("Find objects first.")
        self.tree.setRootIsDecorated(True)
        self.tree.setIndentation(14)
        self.tree.add_delete_action("Remove this index", self._remove_index)
        self.spots = ParameterForm(SpotSettings)
        self.add_index = button("Add an index…", lambda: IndexDialog(self, workspace).open())
        self.run_button = button("Show the table", workspace.objects_found.emit, main=True)
        buttons = row(self.add_index, self.run_button, grow=self.run_button)
        self.setLayout(column(self.tree, self.spots, buttons, grow=self.tree, margin=8))
        self.tree.itemChanged.connect(self._toggle)
        self.tree.itemExpanded.connect(lambda item: self._expanded.update({item.text(0): True}))
        self.tree.itemCollapsed.connect(lambda item: self._expanded.update({item.text(0): False}))
        self.spots.edited.connect(lambda edit: self._change(smallest_spot=edit[1]))
        workspace.traits.changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    @property
    def _choice(self) -> TraitChoice:
        return self._workspace.experiment.traits

    def _refresh(self) -> None:
        table, sources = self._workspace.traits.table, self._workspace.traits.sources
        if not (self.isVisible() and self._seen.is_new("tree", self._workspace.traits.revision)):
            return
        why_not = "" if table.places else "Find objects first."
        enable(self.add_index, why_not, "A published index, or a formula of your own")
        enable(self.run_button, why_not)
        self.spots.show_values({"smallest_spot": sources.choice.smallest_spot})
        self.spots.setVisible(bool(sources.choice.spots))
        scrolled_to = self.tree.verticalScrollBar().value()
        with QSignalBlocker(self.tree):
            self.tree.clear()
            self._toggles = []
            if table.places:
                self._fill(table.columns, sources.runs, sources.choice)
        self.tree.doItemsLayout()
        self.tree.verticalScrollBar().setValue(scrolled_to)

    def _fill(self, columns: Sequence[Column], runs: Sequence[Run], choice: TraitChoice) -> None:
        def add_columns(group: QTreeWidgetItem, wanted: Callable[[Column], object]) -> None:
            for one in filter(wanted, columns):
                shown = partial(self._set_member, "hidden", one.title, inverted=True)
                self._add(group, one.title, one.title not in choice.hidden, shown, column_tip(one), one.colour)

        if choice.indices:
            add_columns(self._group("Indices", expanded=True), lambda one: one.kind == "index")
        for run in reversed(runs):
            if run.scans:
                group = self._group(run.title, expanded=run.id in choice.runs and not run.model.has_lattice)
                self._tick(group, run.id in choice.runs, partial(self._set_run, run.id))
                add_columns(group, lambda one, run=run: one.run is run and one.kind in OF_RUNS)  # type: ignore[misc]
                if run.model.has_labels and not run.model.has_lattice:
                    self._add_spots(group, run, choice)
        group = self._group("Size and shape", expanded=True)
        add_columns(group, lambda one: one.title in ("pixels", "area_mm2") and not one.is_blank)
        for name, shape in SHAPES.items():
            tip = tooltip(sentence_case(shape.about))
            self._add(group, name, name in choice.shapes, partial(self._set_member, "shapes", name), tip)
        for title, kind in (("Lab values", "lab"), ("Factors", "factor")):
            if any(one.kind == kind for one in columns):
                add_columns(self._group(title, expanded=False), lambda one, kind=kind: one.kind == kind)  # type: ignore[misc]
        self._tick(self._group("Mean spectrum, in saved tables"), choice.spectra, lambda on: self._change(spectra=on))

    def _add_spots(self, group: QTreeWidgetItem, run: Run, choice: TraitChoice) -> None:
        tip = tooltip("How many separate spots it forms, and their mean size")
        for label, entry in enumerate(run.model.legend, 1):
            cluster = Cluster(run.id, label)
            toggle = partial(self._set_member, "spots", cluster)
            self._add(group, f"{cluster_name(run, label)} spots", cluster in choice.spots, toggle, tip, entry.colour)

    def _group(self, title: str, *, expanded: bool = False) -> QTreeWidgetItem:
        group = QTreeWidgetItem(self.tree, [title])
        group.setToolTip(0, tooltip(title))
        group.setExpanded(self._expanded.get(title, expanded))
        font = group.font(0)
        font.setBold(True)
        group.setFont(0, font)
        return group

    def _add(self, group: QTreeWidgetItem, title: str, is_on: bool, toggle: Toggle, tip: str, colour: str = "") -> None:
        item = QTreeWidgetItem(group, [title])
        item.setToolTip(0, tip)
        if colour:
            item.setIcon(0, swatch(colour))
        self._tick(item, is_on, toggle)

    def _tick(self, item: QTreeWidgetItem, is_on: bool, toggle: Toggle) -> None:
        self.tree.set_checked(item, is_on)
        item.setData(0, Qt.ItemDataRole.UserRole, len(self._toggles))
        self._toggles.append(toggle)

    def _toggle(self, item: QTreeWidgetItem) -> None:
        self._toggles[item.data(0, Qt.ItemDataRole.UserRole)](item.checkState(0) == Qt.CheckState.Checked)

    def _change(self, **changes: Any) -> None:
        self._workspace.edit_traits("Change columns", replace(self._choice, **changes))

    def _set_member(self, field: str, member: object, is_on: bool, *, inverted: bool = False) -> None:
        others = tuple(other for other in getattr(self._choice, field) if other != member)
        self._change(**{field: (*others, member) if is_on != inverted else others})

    def _set_run(self, run: str, is_on: bool) -> None:
        """Add or remove a run. The others in the table become picked too, so that none makes way or steps in."""
        shown = set(self._workspace.traits.sources.choice.runs) - {run}
        others = {one.id for one in self._workspace.experiment.runs} - shown - {run}
        picked = tuple(sorted({*shown, run})) if is_on else tuple(key for key in self._choice.runs if key != run)
        self._change(runs=picked, refused_runs=tuple(sorted(others if is_on else {*others, run})))

    def _remove_index(self) -> None:
        title = item.text(0) if (item := self.tree.currentItem()) else ""
        if any(trait.title == title for trait in self._choice.indices):
            self._change(indices=tuple(trait for trait in self._choice.indices if trait.title != title))
