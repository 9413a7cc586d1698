"""The page that plots cost and silhouette against the number of clusters. A click opens that run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt

from cubelens.engine.analyses.clustering.sweep import SweepPoint
from cubelens.engine.cube.cube import Cube
from cubelens.engine.report.charts import Chart, Series
from cubelens.gui.analyses.study_page import StudyPage
from cubelens.gui.plots.panel_source import offer_panel, panel_job
from cubelens.gui.plots.plot import ThemedPlot
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import column, heading, row, text_label
from cubelens.gui.widgets.theme import ACCENT, pen


class SweepPage(StudyPage):
    needs_image = True

    def __init__(self, workspace: Workspace, cubes: Sequence[Cube], points: Sequence[SweepPoint]) -> None:
        super().__init__(workspace, f"Number of clusters: {points[0].model.measure.title}")
        self._cubes, self._points = cubes, points
        self._counts = np.array([len(point.model.legend) for point in points])
        self.plots = ThemedPlot("Clusters", "Cost"), ThemedPlot("Clusters", "Silhouette")
        silhouettes = [point.silhouette for point in points]
        style = {"pen": pen(ACCENT, 1.6), "symbol": "o", "symbolBrush": ACCENT, "symbolPen": None, "antialias": True}
        for plot, values in zip(self.plots, ([point.cost for point in points], silhouettes), strict=True):
            plot.plot(self._counts, values, **style)
            line = Series("", ACCENT, self._counts, np.array(values))
            series = [line, replace(line, samples=np.arange(len(points)))]
            chart = Chart("Clusters", plot.getAxis("left").labelText, series, whole_x=True, title=self.title)
            offer_panel(plot, partial(panel_job, chart))
            plot.getAxis("bottom").setTicks([[(count, str(count)) for count in self._counts[:: 1 + len(points) // 14]]])
            plot.box.setMouseEnabled(False, False)
            plot.setCursor(Qt.CursorShape.PointingHandCursor)
            plot.scene().sigMouseClicked.connect(partial(self._open, plot))
        hint = "Look for a bend in the cost, and the last high silhouette. Click a number to open that run."
        self.setLayout(column(row(heading(self.title), self.close_button), *self.plots, text_label(hint), margin=8))

    def _open(self, plot: ThemedPlot, event: Any) -> None:
        model = self._points[np.abs(self._counts - plot.box.mapSceneToView(event.scenePos()).x()).argmin()].model
        # Renaming a cluster makes a new model, but with the same prototypes.
        runs = self._workspace.experiment.runs
        if same := [run for run in runs if getattr(run.model, "prototypes", None) is model.prototypes]:
            self._workspace.show_run(same[0])
        else:
            self._workspace.jobs.start_run(
                "Cluster", lambda progress: model.apply(list(self._cubes), progress=progress)
            )
