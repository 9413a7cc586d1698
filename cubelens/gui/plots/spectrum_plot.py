"""A plot of spectra that keeps its curves between redraws and follows the theme."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGraphicsPathItem

from cubelens.engine.preparation.bands import band_edges, true_slices
from cubelens.engine.report.charts import Chart, Series
from cubelens.engine.report.composition import Panel
from cubelens.gui.plots.panel_source import AsPanel, offer_panel, panel_job
from cubelens.gui.plots.plot import ThemedPlot, band_between, filled_area
from cubelens.gui.widgets.theme import ACCENT, has_low_contrast, pen, text_colour, with_alpha

IMPORTANCE_COLOUR = "#e69f00"
FAINT = "5a"  # the opacity that ends the colour of a faint curve in a figure


@dataclass(frozen=True, eq=False)
class Curve:
    """A spectrum to draw, with the `spread` that is shaded on either side of it."""

    name: str
    colour: str
    x: np.ndarray
    mean: np.ndarray
    spread: np.ndarray | None = None
    faint: bool = False
    dashed: bool = False


class SpectrumPlot(ThemedPlot):
    clicked = Signal(float)
    """Emitted with the x position of a left click."""

    def __init__(self) -> None:
        super().__init__()
        self.curves: Sequence[Curve] = ()
        self._spreads = True
        self.shades: list[pg.LinearRegionItem] = []
        self._drawn: list[tuple[pg.PlotCurveItem, QGraphicsPathItem]] = []
        self._full_range: tuple[tuple[float, float], tuple[float, float]] = ((0, 1), (0, 1))
        self.live = pg.PlotCurveItem(connect="finite", antialias=True)
        self.live.setZValue(10)
        self.marker = pg.InfiniteLine()
        self.importance = filled_area(z_value=-8)
        self.importance.setBrush(with_alpha(IMPORTANCE_COLOUR, 110))
        for item in (self.importance, self.live, self.marker):
            self.box.addItem(item)
        self.box.disableAutoRange()
        self.scene().sigMouseClicked.connect(self._click)
        self.getAxis("left").setWidth(58)
        self.follow_theme()
        self.as_panel: AsPanel = Panel
        self._titles = "", ""
        offer_panel(self, lambda: panel_job(self.as_chart(), self.as_panel) if self.curves else None)

    def sizeHint(self) -> QSize:
        return QSize(380, 180)

    def set_axes(self, x_title: str, y_title: str, x: tuple[float, float], y: tuple[float, float]) -> None:
        """Set the axis titles and the full ranges. The user's zoom is kept unless the ranges change."""
        self.set_titles(x_title, y_title)
        self._titles = x_title, y_title
        if (x, y) != self._full_range:
            self._full_range = x, y
            self.fit()

    def show_importance(self, x: np.ndarray, shares: np.ndarray) -> None:
        """Draw the importance of each band along the foot of the plot, up to two fifths of its height."""
        low, high = self._full_range[1]
        self.importance.setPath(band_between(x, low + 0 * shares, low + 0.4 * (high - low) * shares))

    def add_handle(self, dropped: Callable[[], object]) -> pg.InfiniteLine:
        """Add a vertical line that the user can drag, and call `dropped` when a drag ends."""
        handle = pg.InfiniteLine(movable=True, pen=pen(ACCENT, width=2), hoverPen=pen(ACCENT, width=4))
        handle.addMarker("<|>", 0.9, 14)
        handle.setCursor(Qt.CursorShape.SizeHorCursor)
        handle.setZValue(30)
        handle.sigPositionChangeFinished.connect(lambda: dropped())
        self.box.addItem(handle)
        return handle

    def fit(self) -> None:
        self.box.setXRange(*self._full_range[0], padding=0.025)
        self.box.setYRange(*self._full_range[1], padding=0.05)

    def shade(self, x: np.ndarray, left_out: np.ndarray) -> None:
        """Dim the ranges of the bands that are left out."""
        for region in self.shades:
            self.box.removeItem(region)
        edges = band_edges(x)
        spans = [(edges[gap.start], edges[gap.stop]) for gap in true_slices(left_out)]
        style = {"movable": False, "brush": self._shade_colour(), "pen": pg.mkPen(None)}
        self.shades = [pg.LinearRegionItem(span, **style) for span in spans]
        for region in self.shades:
            region.setZValue(20)  # over the curves, to dim their noise
            self.box.addItem(region)

    def show_curves(self, curves: Sequence[Curve], *, spreads: bool) -> None:
        self.curves, self._spreads = curves, spreads
        while len(self._drawn) < len(curves):
            self._drawn.append((pg.PlotCurveItem(connect="finite", antialias=True), filled_area(z_value=-5)))
            for item in self._drawn[-1]:
                self.box.addItem(item)
        for line, band in self._drawn:
            line.hide()
            band.hide()
        for curve, (line, band) in zip(curves, self._drawn, strict=False):
            width = 1 if curve.spread is None and not curve.dashed else 1.6
            stroke = pen(with_alpha(curve.colour, 90 if curve.faint else 255), width, dashed=curve.dashed)
            needs_halo = has_low_contrast(curve.colour, self) and not curve.faint
            halo = pen(text_colour(self, 130), width + 1.6, dashed=curve.dashed) if needs_halo else None
            line.setData(curve.x, curve.mean, pen=stroke, shadowPen=halo)
            line.show()
            if spreads and curve.spread is not None and not curve.faint:
                band.setPath(band_between(curve.x, curve.mean - curve.spread, curve.mean + curve.spread))
                band.setBrush(with_alpha(curve.colour, 38))
                band.show()

    def as_chart(self) -> Chart:
        """Return the curves as a chart. They are broken at the bands that are left out, which are mostly noise."""
        spans, series = [region.getRegion() for region in self.shades], []
        for curve in self.curves:
            y = np.array(curve.mean, float)
            for start, stop in spans:
                y[(curve.x > start) & (curve.x < stop)] = np.nan
            name, colour = ("", curve.colour + FAINT) if curve.faint else (curve.name, curve.colour)
            spread = curve.spread if self._spreads and not curve.faint else None
            series.append(Series(name, colour, curve.x, y, spread, curve.dashed))
        y_title = self._titles[1] + " (mean ± SD)" * any(one.spread is not None for one in series)
        return Chart(self._titles[0], y_title, series, title="Spectra", spans=spans, span_name="Bands left out")

    def _shade_colour(self) -> QColor:
        return with_alpha(self.palette().window().color().darker(106), 190)

    def follow_theme(self) -> None:
        for region in self.shades:
            region.setBrush(self._shade_colour())
        super().follow_theme()
        self.show_curves(self.curves, spreads=self._spreads)
        self.live.setPen(pen(text_colour(self)))
        self.marker.setPen(pen(text_colour(self, 150), dashed=True))

    def _click(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and self.box.sceneBoundingRect().contains(event.scenePos()):
            self.clicked.emit(self.box.mapSceneToView(event.scenePos()).x())
