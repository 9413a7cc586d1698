"""The plot of spectra as the analysis will see them, which is redrawn as the preparation changes."""

from typing import cast

import numpy as np

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.lab.table import LabTable
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.gui.plots.spectrum_plot import Curve, SpectrumPlot
from cubelens.gui.state.view import Pixel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker
from cubelens.gui.widgets.theme import NEUTRAL


class PreparedPlot(SpectrumPlot):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self._prepared: PreparedCube | None = None
        self.marker.hide()
        self.hide()
        workspace.changed.connect(self._refresh)
        workspace.pointer.pointed.connect(self._show_live)

    def _refresh(self) -> None:
        cube, view, settings = self._workspace.cube, self._workspace.view, self._workspace.experiment.preparation
        table = None if cube else self._workspace.spectra_table
        is_whole = not any(step.why_missing for step in settings.further)  # a missing step says so itself
        wanted = view.preparing and bool(settings.transforms) and bool(cube or table) and is_whole
        self.setVisible(wanted)
        if not (self._seen.is_new("curves", wanted, cube, id(table), settings, view.pins) and wanted):
            return
        pins = self._workspace.comparable_pins

        def work(_: Progress) -> tuple[PreparedCube, np.ndarray, np.ndarray]:
            source = cube or cast(LabTable, table).as_cube()
            prepared = PreparedCube(source, plan_preparation([source], settings))
            return prepared, *prepared.preview(
                np.vstack([source.band_statistics.examples, *(pin.spectrum for pin in pins)])
            )

        def show(done: tuple[PreparedCube, np.ndarray, np.ndarray]) -> None:
            self._prepared, x, values = done
            styles = [(NEUTRAL, True)] * (len(values) - len(pins)) + [(pin.colour, False) for pin in pins]
            curves = [Curve("", colour, x, y, faint=faint) for (colour, faint), y in zip(styles, values, strict=True)]
            self.show_curves(curves, spreads=False)
            ranges = finite_quantiles(x, 0, 1), finite_quantiles(values, 0.0005, 0.9995)
            self.set_axes(self._prepared.cube.axis.title, "Prepared", *ranges)

        def failed(error: Exception) -> None:
            self.show_curves([], spreads=False)
            self._workspace.show_error(error)

        self._prepared = None
        self._workspace.views.submit(work, show, failed=failed, key="preview")

    def _show_live(self, pixel: Pixel | None) -> None:
        self.live.hide()
        if pixel and self.isVisible() and self._prepared and self._prepared.cube is pixel.cube:
            x, values = self._prepared.preview(pixel.spectrum[None])
            self.live.setData(x, values[0])
            self.live.show()
