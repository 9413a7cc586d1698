"""The values of the picture along a line that the user has drawn."""

import math
from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.display import Composite
from cubelens.engine.export.tables import write_table
from cubelens.engine.report.charts import Chart, Series
from cubelens.engine.report.composition import Panel
from cubelens.engine.report.table import Table
from cubelens.gui.plots.canvas import Point
from cubelens.gui.plots.chart_plot import ChartPlot
from cubelens.gui.plots.key import key_label, key_text
from cubelens.gui.plots.panel_source import figure_tool_button
from cubelens.gui.state.pictures import ImageSource, layer_source
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.viewer.viewer import Viewer
from cubelens.gui.widgets.controls import ChangeTracker, column, row, tool_button
from cubelens.gui.widgets.theme import ACCENT
from cubelens.gui.workflows.exporting import TABLE_FILTERS, save_one_file

CHANNEL_COLOURS = ("#d55e00", "#009e73", "#0072b2")
PIECE = 256  # points; reading their bounding box keeps a long diagonal from reading the whole scan


def profile_chart(source: ImageSource, ends: tuple[Point, ...], geometry: Geometry, progress: Progress) -> Chart:
    """Chart the nearest pixel at each step along a line. Of a colour picture, its three channels are charted."""
    cube, (start, end) = source.cube, np.floor(np.clip(ends, 0, np.subtract(source.cube.shape[:2], 1)))
    shares = np.linspace(0, 1, int(np.abs(end - start).max()) + 1)
    lines, samples = np.rint(start + shares[:, None] * (end - start)).astype(int).T
    sizes = (geometry.line_size, geometry.sample_size) if geometry.pixel_area else (1, 1)
    x = shares * math.hypot(*(end - start) * sizes)
    title = f"Distance ({'mm' if geometry.pixel_area else 'pixels'})"
    if isinstance(source.subject, Composite):
        order, bands = np.argsort(lines * cube.shape[1] + samples), source.subject.bands
        spectra = cube.pixels(lines[order], samples[order])[np.argsort(order)]
        y_title, names, curves = cube.quantity.label, list(map(cube.axis.band_name, bands)), spectra.T[list(bands)]
    else:
        layers = source.subject if isinstance(source.subject, tuple) else ()
        sources = [layer_source(cube, image) for image in layers] or [source]
        y_title, names = source.title or "Value", [one.title for one in sources]
        curves = np.array([_values_at(one, lines, samples, step) for one, step in progress.each(sources)])
    colours = CHANNEL_COLOURS if len(names) > 1 else [ACCENT]
    series = [Series(name, colour, x, y) for name, colour, y in zip(names, colours, curves, strict=True)]
    return Chart(title, y_title, series)


def _values_at(source: ImageSource, lines: np.ndarray, samples: np.ndarray, progress: Progress) -> np.ndarray:
    values = []
    for first, step in progress.each(range(0, len(lines), PIECE)):
        ys, xs = lines[first : first + PIECE], samples[first : first + PIECE]
        box = slice(ys.min(), ys.max() + 1, 1), slice(xs.min(), xs.max() + 1, 1)
        values.append(source.read(box, step)[ys - ys.min(), xs - xs.min()])
    return np.concatenate(values)


class ProfilePanel(QWidget):
    def __init__(self, workspace: Workspace, viewer: Viewer) -> None:
        super().__init__()
        self._workspace, self._viewer, self._seen = workspace, viewer, ChangeTracker()
        self.plot, self.key = ChartPlot(), key_label()
        close = tool_button("close", "Close the profile", lambda: workspace.set_view(line=()))
        buttons = column(
            close,
            tool_button("export", "Save the profile…", self._save),
            figure_tool_button(self.plot),
            None,
            spacing=0,
        )
        self.setLayout(row(column(self.plot, self.key, grow=self.plot, spacing=0), buttons, spacing=0))
        self.hide()
        viewer.appearance_changed.connect(self._refresh)

    def _refresh(self) -> None:
        workspace, source = self._workspace, self._viewer.image.source
        scan, line = workspace.scan, workspace.view.line
        if self._seen.is_new("shown", is_shown := bool(line and source)):
            self.setVisible(is_shown)
        if scan and source and line and self._seen.is_new("chart", source, line, scan.geometry):
            work = partial(profile_chart, source, line, scan.geometry)
            workspace.checks.cancel("profile")
            workspace.checks.submit(work, self._show, key="profile")

    def _show(self, chart: Chart) -> None:
        self.plot.show_chart(chart, partial(Panel, title=f"Profile in {self._workspace.view.scan}"))
        self.key.setText(key_text([(series.name, series.colour) for series in chart.series]))
        self.key.setVisible(len(chart.series) > 1)

    def _save(self) -> None:
        chart = self.plot.chart
        columns = [*(series.x for series in chart.series[:1]), *(series.y for series in chart.series)]
        table: Table = [
            [chart.x_title, *(series.name for series in chart.series)],
            *map(list, zip(*columns, strict=True)),
        ]
        save_one_file(
            self, self._workspace, "Save profile", "profile.xlsx", TABLE_FILTERS, partial(write_table, table=table)
        )
