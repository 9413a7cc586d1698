"""Charts in the window."""

import html
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGraphicsPathItem, QLabel

from cubelens.engine.charts import Chart, key_of
from cubelens.gui.look import faded, pen
from cubelens.gui.panels.plots import ThemedPlot, band_between
from cubelens.gui.widgets import text_label


class ChartPlot(ThemedPlot):
    def __init__(self, chart: Chart | None = None) -> None:
        super().__init__()
        self.box.setMouseEnabled(False, False)
        self.chart = chart
        if chart:
            self.show_chart(chart)

    def show_chart(self, chart: Chart) -> None:
        self.chart = chart
        self.box.clear()
        self.set_titles(chart.x_title, chart.y_title)
        for one in chart.series:
            if one.spread is not None:
                band = QGraphicsPathItem(band_between(one.x, one.y - one.spread, one.y + one.spread))
                band.setPen(Qt.PenStyle.NoPen)
                band.setBrush(faded(one.colour, 38))
                self.box.addItem(band)
            stroke = pen(one.colour, 1.6, dashed=one.dashed)
            self.box.addItem(pg.PlotCurveItem(one.x, one.y, pen=stroke, connect="finite", antialias=True))
        counts = np.unique(np.concatenate([one.x for one in chart.series])).astype(int) if chart.whole_x else None
        ticks = None if counts is None else [[(count, str(count)) for count in counts[:: 1 + len(counts) // 9]]]
        self.getAxis("bottom").setTicks(ticks)
        self.box.autoRange()


def chart_key(charts: Sequence[Chart]) -> QLabel:
    label = text_label()
    label.setTextFormat(Qt.TextFormat.RichText)
    label.setText(key_text([(name, series.colour) for name, series in key_of(charts).items()]))
    return label


def key_text(entries: Sequence[tuple[str, str]]) -> str:
    """Names after dots of their colours, as markup."""
    return " &nbsp;".join(
        f"<span style='color: {colour}'>●</span>&nbsp;{html.escape(name).replace(' ', '&nbsp;')}"
        for name, colour in entries
    )
