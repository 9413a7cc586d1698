"""Drawing a `Chart` in the window, with pyqtgraph."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Signal

from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.core.wording import shortened
from cubelens.engine.cube.display import paint
from cubelens.engine.report.charts import SPAN_COLOUR, Box, Chart, Series, with_numbers_tied
from cubelens.engine.report.composition import Panel
from cubelens.gui.plots.figure_view import FigureView
from cubelens.gui.plots.key import chart_key_text
from cubelens.gui.plots.named_axis import NamedAxis
from cubelens.gui.plots.panel_source import AsPanel, PanelJob, offer_panel, panel_job
from cubelens.gui.plots.plot import ThemedPlot, band_between, filled_area
from cubelens.gui.widgets.controls import set_text_or_hide
from cubelens.gui.widgets.theme import NEUTRAL, PICKED, colour_map, pen, text_colour, with_alpha

CLICK_RADIUS = 10  # screen pixels within which a click counts as on a point


class ChartPlot(ThemedPlot):
    clicked = Signal(object)
    """Emitted with the number of the sample whose point was clicked, or with None."""

    def __init__(self, chart: Chart | None = None) -> None:
        self._marks: list[pg.TextItem] = []
        self._spans: list[pg.LinearRegionItem] = []
        super().__init__(x_axis=(axis := NamedAxis()))
        self._axis = axis
        self.box.setMouseEnabled(False, False)
        self.ring = pg.ScatterPlotItem(size=15, brush=None, pen=pen(PICKED, 2.5), antialias=True)
        self.ring.setZValue(5)
        self.matrix = pg.ImageItem(axisOrder="row-major")
        self.scene().sigMouseClicked.connect(self._click)
        self.show_chart(chart or Chart("", "", []))
        offer_panel(self, self._panel_job)
        self.box.sigResized.connect(self._fit)

    def show_chart(self, chart: Chart, as_panel: AsPanel = Panel) -> None:
        """Show a chart. `as_panel` gives it its caption, methods and basis if it is added to the figure."""
        self.chart, self._as_panel = chart, as_panel
        self.box.clear()
        self.set_titles(shortened(chart.x_title, 40), chart.y_title)
        self._spans = [pg.LinearRegionItem(span, pen=pg.mkPen(None), movable=False) for span in chart.spans]
        self._shade_spans()
        for shading in self._spans:
            shading.setZValue(-5)
            self.box.addItem(shading, ignoreBounds=True)
        for box in chart.boxes:
            self._add_box(box)
        self._marks = [pg.TextItem(mark.text, text_colour(self), anchor=(0.5, 1.05)) for mark in chart.marks]
        for item, mark in zip(self._marks, chart.marks, strict=True):
            item.setPos(mark.x, mark.y)
            self.box.addItem(item, ignoreBounds=True)
        for series in chart.series:
            add = self._add_line if series.samples is None else self._add_points
            add(series)
        if matrix := chart.matrix:
            rgba = paint(matrix.values, (0, 1), colour_map("viridis"))
            left, right, bottom, top = matrix.extent
            self.matrix.setImage(
                rgba, levels=None, autoLevels=False, rect=QRectF(left, bottom, right - left, top - bottom)
            )
            self.box.addItem(self.matrix)
        ticks = chart.named_places
        if chart.whole_x:
            counts = np.unique(np.concatenate([series.x for series in chart.series])).astype(int).tolist()
            ticks = [(count, str(count)) for count in counts[:: 1 + len(counts) // 9]]
        self._axis.set_names(ticks)
        self.box.addItem(self.ring, ignoreBounds=True)
        self._fit()

    def follow_theme(self) -> None:
        super().follow_theme()
        for item in self._marks:
            item.setColor(text_colour(self))
        self._shade_spans()

    def mark(self, samples: Collection[int]) -> None:
        """Draw a ring around the points of these samples."""
        points, numbers = self._points()
        self.ring.setData(pos=points[np.isin(numbers, list(samples))])

    def _shade_spans(self) -> None:
        is_dark = self.palette().base().color().lightness() < 128  # there, strong shading drowns the curves
        for shading in self._spans:
            shading.setBrush(with_alpha(SPAN_COLOUR, 30 if is_dark else 70))

    def _panel_job(self) -> PanelJob | None:
        chart = self.chart
        return panel_job(chart, self._as_panel) if chart.series or chart.boxes or chart.matrix else None

    def _fit(self) -> None:
        """Show all the data, with headroom for the marks, and fit the names to the width."""
        chart = self.chart
        self.box.autoRange(padding=0 if chart.matrix else 0.05)
        (left, right), named = self.box.viewRange()[0], chart.named_range
        if named and not left <= named[0] <= named[1] <= right:
            self.box.setXRange(min(left, named[0]), max(right, named[1]), padding=0.03)
        if chart.y_range:
            self.box.setYRange(*chart.y_range, padding=0.05)
        if chart.marks:
            low, high = self.box.viewRange()[1]
            share = min((self.fontMetrics().height() + 10) / max(self.box.height(), 1), 0.5)
            top = low + (max(mark.y for mark in chart.marks) - low) / (1 - share)
            self.box.setYRange(low, max(high, top), padding=0)
        self._axis.fit_names()

    def _add_box(self, box: Box) -> None:
        (lower, median, upper), half = box.quartiles, box.width / 2
        fill, outline = with_alpha(box.colour, 60), pen(box.colour, 1.3)
        self.box.addItem(pg.BarGraphItem(x=[box.x], width=box.width, y0=[lower], y1=[upper], brush=fill, pen=outline))
        for end, quartile in zip(box.whiskers, (lower, upper), strict=True):
            x, y = box.x + half * np.array([0, 0, -0.5, 0.5]), np.array([quartile, end, end, end])
            self.box.addItem(pg.PlotCurveItem(x, y, pen=outline, connect="pairs"))
        self.box.addItem(pg.PlotCurveItem([box.x - half, box.x + half], [median, median], pen=pen(box.colour, 2.6)))

    def _points(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of all scatter points, and the number of each point's sample."""
        dotted = [series for series in self.chart.series if series.samples is not None]
        points = np.vstack([np.empty((0, 2)), *(np.column_stack([series.x, series.y]) for series in dotted)])
        samples = [series.samples for series in dotted if series.samples is not None]
        return points, np.concatenate([np.empty(0, int), *samples])

    def _add_line(self, series: Series) -> None:
        if series.spread is not None:
            band = filled_area()
            band.setPath(band_between(series.x, series.y - series.spread, series.y + series.spread))
            band.setBrush(with_alpha(series.colour, 38))
            self.box.addItem(band)
        stroke = pen(series.colour, 1.6, dashed=series.dashed)
        self.box.addItem(pg.PlotCurveItem(series.x, series.y, pen=stroke, connect="finite", antialias=True))

    def _add_points(self, series: Series) -> None:
        brush: Any = with_alpha(series.colour, 200)
        if series.values is not None:
            # Points of one colour share a brush, since pyqtgraph draws a symbol for every brush that it is given.
            rgba = paint(series.values, finite_quantiles(series.values, 0, 1), colour_map("viridis"))
            colours, indices = np.unique(rgba, axis=0, return_inverse=True)
            brushes = [pg.mkBrush(*colour.tolist()) if colour[3] else pg.mkBrush(brush) for colour in colours]
            brush = [brushes[index] for index in indices.ravel()]
        size, rim = (8, pen(NEUTRAL, 0.8)) if len(series.x) < 400 else (3, None)
        self.box.addItem(pg.ScatterPlotItem(series.x, series.y, size=size, brush=brush, pen=rim, antialias=True))

    def _click(self, event: Any) -> None:
        points, samples = self._points()
        if len(points):
            place = self.box.mapSceneToView(event.scenePos())
            distances = np.linalg.norm((points - (place.x(), place.y())) / self.box.viewPixelSize(), axis=1)
            sample = int(samples[distances.argmin()])
            self.clicked.emit(sample if distances.min() < CLICK_RADIUS and sample >= 0 else None)
        else:
            self.clicked.emit(None)


class ChartView(FigureView):
    """A chart with its title, its key and its colour bar."""

    def __init__(self) -> None:
        super().__init__(plot := ChartPlot())
        self.plot = plot

    def show_chart(self, chart: Chart, as_panel: AsPanel = Panel) -> None:
        self.plot.show_chart(chart, as_panel)
        self.title.setText(with_numbers_tied(chart.title))
        set_text_or_hide(self.key, chart_key_text([chart]))
        scales = [(finite_quantiles(each.values, 0, 1), each.name) for each in chart.series if each.values is not None]
        scales += [((0.0, 1.0), chart.matrix.label)] if chart.matrix else []
        self.colour_bar.setVisible(bool(scales))
        if scales:
            self.colour_bar.show_scale(colour_map("viridis"), *scales[0])
