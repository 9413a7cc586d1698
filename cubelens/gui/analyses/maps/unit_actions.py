"""The buttons that turn a map's units into named groups, a clustering, a mask or a class."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from PySide6.QtWidgets import QSpinBox, QWidget

from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.maps.grouping import clusters_from_groups, group_units, name_units
from cubelens.engine.analyses.maps.groups import groups_of
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.core.progress import Progress
from cubelens.engine.model.in_clusters import cluster_steps, pixels_in
from cubelens.engine.report.legend import MAX_CLUSTERS
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, action, button, column, enable, row, tooltip
from cubelens.gui.widgets.dialogs import ask_for_text
from cubelens.gui.workflows.regions import ask_for_class

BY_GROUPS = 1  # the lowest number of clusters stands for the named groups


class UnitActions(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.group, self.keep = button("Group…", self._ask_for_group), button("Keep", self._keep)
        self.teach, self.cluster = button("Class…", self._ask_for_class), button("Cluster in", self._cluster)
        self.count = QSpinBox(minimum=BY_GROUPS, maximum=MAX_CLUSTERS, value=ClusterSettings.clusters)
        self.count.setToolTip(tooltip("How many clusters; at the lowest, one for each group that you have named"))
        self.count.setMinimumWidth(self.fontMetrics().horizontalAdvance("groups") + 30)
        self.ungroup = action(self, "Take out of its group", partial(self._name, None))
        for control in (self.group, self.keep, self.teach, self.cluster):
            control.setMinimumWidth(self.fontMetrics().horizontalAdvance(control.text()) + 12)
        self.setLayout(
            column(
                row(self.group, self.keep, self.teach, spacing=3), row(self.cluster, self.count, spacing=3), spacing=3
            )
        )
        workspace.changed.connect(self._refresh)
        self._refresh()

    @property
    def _groups(self) -> list[str]:
        model = self._workspace.model_of(MapModel)
        return [entry.name for entry in groups_of(model.legend)] if model else []

    def _refresh(self) -> None:
        workspace, model = self._workspace, self._workspace.model_of(MapModel)
        no_units = "" if model and workspace.selection.clusters else "Click units, or draw around them. Ctrl adds more."
        of_rows = "This map is of a table, and not of scans." if workspace.run and workspace.run.is_of_rows else ""
        no_pixels = no_units or of_rows or workspace.why_outdated
        enable(self.group, no_units, "Give the picked units one name and colour")
        enable(self.ungroup, no_units)
        enable(self.keep, no_pixels, "Mask the scans to the pixels of the picked units")
        enable(self.teach, no_pixels, "Make the pixels of the picked units a region in each scan, for teaching")
        enable(
            self.cluster, "" if model else "Run under Lattice first.", "Gather the units into clusters, as a new run"
        )
        if self._seen.is_new("groups", has_groups := bool(self._groups)):
            self.count.setSpecialValueText("groups" if has_groups else "")
            self.count.setValue(BY_GROUPS if has_groups else ClusterSettings.clusters)

    def _ask_for_group(self) -> None:
        ask_for_text(self, "Group units", "Name of a new group, or one to add to", self._name, self._groups)

    def _name(self, name: str | None) -> None:
        workspace = self._workspace
        if workspace.run and workspace.model_of(MapModel):
            with workspace.showing_errors():
                run = name_units(workspace.run, workspace.selection.clusters, name)
                workspace.edit("Group units", workspace.experiment.with_run(run), clusters=frozenset())

    def _keep(self) -> None:
        if run := self._workspace.run:
            work = partial(cluster_steps, run, self._workspace.selection.clusters)
            self._workspace.jobs.submit(work, self._workspace.narrow_masks, title="Masking")

    def _ask_for_class(self) -> None:
        results, labels = self._workspace.run.scans if self._workspace.run else (), self._workspace.selection.clusters

        def pixels(progress: Progress) -> Iterator[tuple[str, np.ndarray]]:
            return ((result.name, pixels_in(result, labels)) for result, _ in progress.each(results))

        ask_for_class(self, self._workspace, pixels, clusters=frozenset())

    def _cluster(self) -> None:
        if run := self._workspace.run:
            self.count.interpretText()
            by_groups = self.count.value() == BY_GROUPS and self._groups
            work = partial(clusters_from_groups, run) if by_groups else partial(group_units, run, self.count.value())
            self._workspace.jobs.start_run("Cluster units", work)
