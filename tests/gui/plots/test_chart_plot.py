"""A chart is drawn on screen as its data describe it."""

import numpy as np

from cubelens.engine.report.charts import Chart, Series
from cubelens.gui.plots.chart_plot import ChartView


def test_a_chart_shows_its_own_range_and_keeps_a_number_with_its_name(qtbot):
    qtbot.addWidget(view := ChartView())
    points = Series("", "red", np.arange(3.0), np.array([0, 1e-7, 0]), samples=np.arange(3))
    view.show_chart(Chart("x", "y", [points], title="The mapping, r = 0.639", y_range=(-0.1, 0.1)))
    np.testing.assert_allclose(view.plot.box.viewRange()[1], (-0.11, 0.11))
    assert view.title.text().split(" ")[-1].split() == ["r", "=", "0.639"]
    view.show_chart(Chart("x", "y", [points]))
    assert np.ptp(view.plot.box.viewRange()[1]) < 1e-6
