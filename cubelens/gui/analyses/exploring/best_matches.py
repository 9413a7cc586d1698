"""The library spectra that are nearest to the selected cluster or pixel, and naming the cluster after one."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.wording import unused_name
from cubelens.engine.prototypes.known import best_matches
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, ItemList, button, column, enable, text_label

LISTED, KEY = 10, "best matches"


class BestMatches(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.title, self.list = text_label(), ItemList("", columns=2, wide=0)
        self.list.setFixedHeight(4 * (self.fontMetrics().height() + 7))
        self.name = button("Name the cluster", self._name)
        self.setLayout(column(self.title, self.list, self.name))
        workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    @property
    def _label(self) -> int:
        """The label of the one selected cluster, or 0."""
        clusters = self._workspace.selection.clusters
        return min(clusters) if len(clusters) == 1 and not self._workspace.is_outdated else 0

    def _subject(self) -> tuple[str, np.ndarray] | None:
        """Return the name and the spectrum of the selected cluster, or else of the last pin."""
        model, cube = self._workspace.model, self._workspace.cube
        if model and cube and self._label and np.array_equal(model.preparation.axis.positions, cube.axis.positions):
            return model.legend[self._label - 1].name, model.means[self._label - 1]
        pins = self._workspace.comparable_pins
        return (pins[-1].name, pins[-1].spectrum) if pins else None

    def _refresh(self) -> None:
        workspace, cube, subject = self._workspace, self._workspace.cube, self._subject()
        library, settings = workspace.experiment.library, workspace.experiment.preparation
        measure = workspace.view.measure
        state = subject and (subject[0], subject[1].tobytes()), id(library), cube, settings, measure
        if not (self.isVisible() and self._seen.is_new("matches", *state)):
            return
        workspace.checks.cancel(KEY)
        self._show("Click a pixel or a cluster to list its best matches in the library.", [])
        if subject and cube:
            work = partial(best_matches, subject[1], library, cube, settings, measure)
            show = partial(self._show, f"Best matches for {subject[0]}:")
            workspace.checks.submit(work, show, failed=lambda error: self._show(str(error), []), key=KEY)

    def _show(self, title: str, matches: list[tuple[str, float]]) -> None:
        self.title.setText(title)
        for item, (name, distance) in zip(self.list.set_item_count(len(matches[:LISTED])), matches, strict=False):
            item.setText(0, name)
            item.setText(1, f"{distance:.3g}")
        self.list.setVisible(bool(matches))
        self.list.setCurrentIndex(self.list.model().index(0, 0))
        self.name.setVisible(bool(matches))
        enable(self.name, "" if self._label else "Pick one cluster first.", "Give it the name that is picked here")

    def _name(self) -> None:
        if (run := self._workspace.run) and (label := self._label) and (item := self.list.currentItem()):
            legend = list(run.model.legend)
            others = (entry.name for number, entry in enumerate(legend, 1) if number != label)
            legend[label - 1] = replace(legend[label - 1], name=unused_name(item.text(0), others))
            self._workspace.edit("Rename cluster", self._workspace.experiment.with_run(run.with_legend(tuple(legend))))
