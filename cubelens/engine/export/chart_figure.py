"""Charts side by side, over one key."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cubelens.engine.charts import Chart, key_of
from cubelens.engine.export.style import WIDTH, saved_figure

MOST_COLUMNS = 3


def write_charts(charts: Sequence[Chart], title: str, path: Path) -> None:
    rows = math.ceil(len(charts) / MOST_COLUMNS)
    columns = math.ceil(len(charts) / rows)
    with saved_figure(path, WIDTH if columns > 1 else WIDTH / 2, 0.5 + rows * (2.1 if columns > 2 else 2.9)) as figure:
        figure.suptitle(textwrap.fill(title, 110 if columns > 1 else 55), fontsize="medium")
        for number, chart in enumerate(charts, 1):
            _draw(figure.add_subplot(rows, columns, number), chart)
        if key := key_of(charts):
            lines = [Line2D([], [], color=one.colour, linestyle="--" if one.dashed else "-") for one in key.values()]
            figure.legend(lines, list(key), loc="outside lower center", ncols=3 * columns, frameon=False)


def _draw(axes: Axes, chart: Chart) -> None:
    for one in chart.series:
        if one.spread is not None:
            axes.fill_between(one.x, one.y - one.spread, one.y + one.spread, color=one.colour, alpha=0.16, linewidth=0)
        axes.plot(one.x, one.y, "--" if one.dashed else "-", color=one.colour, linewidth=1.1)
    axes.set(xlabel=chart.x_title, ylabel=chart.y_title)
    axes.spines[["top", "right"]].set_visible(False)
    if chart.whole_x:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
