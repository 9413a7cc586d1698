"""The legend of the current run, in which clusters are renamed, recoloured, merged, split or kept."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QSpinBox, QWidget

from cubelens.engine.analyses.clustering.splitting import split_cluster
from cubelens.engine.core.wording import counted, percent
from cubelens.engine.model.editing import merge_clusters, origin_of
from cubelens.engine.model.in_clusters import cluster_steps
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, column, enable, row, text_label
from cubelens.gui.widgets.swatch_list import Swatch, SwatchList

HINT = "Press Run to find clusters."
NO_SPLIT = "This kind of run cannot be split. Keep the pixels as a mask, and cluster those."
TITLES = {"name": "Rename cluster", "colour": "Recolour cluster", "hidden": "Show or hide cluster"}


class LegendPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.list = SwatchList(HINT, can_hide=True)
        self.outdated = text_label("The scan or its calibration has changed since this run.")
        self.outdated.setMargin(4)
        self.keep = button("Keep", self._keep)
        self.merge = button("Merge", self._merge)
        self.split = button("Split in", self._split)
        self.parts = QSpinBox(minimum=2, maximum=20)
        for control in (self.keep, self.merge, self.split):
            control.setMinimumWidth(50)
        actions = row(self.keep, self.merge, self.split, self.parts, margin=(4, 0, 4, 2))
        self.setLayout(column(self.outdated, self.list, actions))
        self.list.edited.connect(self._change)
        self.list.picked.connect(lambda rows: workspace.set_view(clusters=frozenset(row + 1 for row in rows)))
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        run, result, picked = self._workspace.run, self._workspace.result, self._workspace.selection.clusters
        is_of_rows = bool(run and run.is_of_rows)
        result = run.scans[0] if run and is_of_rows else result
        is_values = run and not run.model.has_labels
        self.list.hint = "This run gives values, and no clusters." if is_values else HINT
        if self._workspace.has_lattice or is_values:  # a map's legend is its lattice
            run, result, picked = None, None, frozenset()
        self.list.set_read_only((preview := self._workspace.previews.in_place_of_run) is not None)
        if preview:
            for control in (self.keep, self.merge, self.split, self.parts):
                enable(control, "This is a preview. Press Run first.")
            shares = map(percent, preview.shares[1:])
            self.list.show_swatches([Swatch(one.name, one.colour, next(shares)) for one in preview.model.legend], [])
            return
        swatches = [
            Swatch(
                entry.name,
                entry.colour,
                percent(result.shares[label]) if result else "",
                counted(result.sizes[label], "row" if is_of_rows else "pixel") if result else "",
                entry.hidden,
            )
            for label, entry in enumerate(run.model.legend if run else (), 1)
        ]
        self.list.show_swatches(swatches, [label - 1 for label in picked])
        self.outdated.setVisible(self._workspace.is_outdated)
        no_run = "" if result else "Press Run first."
        is_choice = len(self._to_keep()) not in (0, len(swatches))
        no_choice = "" if is_choice else "Pick the clusters to keep, or untick the others."
        tip = "Mask the scans to the picked clusters, or else the ticked ones"
        enable(
            self.keep, no_run or "A table has no mask." * is_of_rows or no_choice or self._workspace.why_outdated, tip
        )
        too_few = "Pick two or more clusters, with Ctrl." if len(picked) < 2 else ""
        enable(self.merge, no_run or too_few, "Make them one cluster")
        no_measure = "" if run and isinstance(origin_of(run.model), PrototypeModel) else NO_SPLIT
        not_one = "Pick one cluster." if len(picked) != 1 else ""
        for control in (self.split, self.parts):
            enable(control, no_run or no_measure or not_one, "Cluster its pixels again")

    def _to_keep(self) -> frozenset[int]:
        legend = self._workspace.run.model.legend if self._workspace.run else ()
        return self._workspace.selection.clusters or frozenset(
            n for n, entry in enumerate(legend, 1) if not entry.hidden
        )

    def _change(self, edit: tuple[int, dict[str, Any]]) -> None:
        (index, changes), run = edit, self._workspace.run
        if run and changes.get("name") in [entry.name for n, entry in enumerate(run.model.legend) if n != index]:
            self._workspace.show_error(f"There is already a cluster {changes['name']}. To make them one, merge them.")
            self._refresh()
        elif run and index < len(run.model.legend):
            legend = list(run.model.legend)
            legend[index] = replace(legend[index], **changes)
            # The double click that began a renaming also picked the cluster.
            view: dict[str, Any] = {"clusters": frozenset()} if "name" in changes else {}
            experiment = self._workspace.experiment.with_run(run.with_legend(tuple(legend)))
            self._workspace.edit(TITLES[next(iter(changes))], experiment, **view)

    def _keep(self) -> None:
        if run := self._workspace.run:
            work = partial(cluster_steps, run, self._to_keep())
            self._workspace.jobs.submit(work, self._workspace.narrow_masks, title="Masking")

    def _merge(self) -> None:
        if run := self._workspace.run:
            self._workspace.jobs.start_run(
                "Merge clusters", partial(merge_clusters, run, self._workspace.selection.clusters)
            )

    def _split(self) -> None:
        if run := self._workspace.run:
            run, (label,) = self._workspace.experiment.linked(run), self._workspace.selection.clusters
            self._workspace.jobs.start_run("Split cluster", partial(split_cluster, run, label, self.parts.value()))
