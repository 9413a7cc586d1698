"""Figures of charts side by side. Their legend stands under them all, where it covers no data."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cubelens.engine.export.layout import add_legend
from cubelens.engine.export.page import USUAL_PAGE, Page
from cubelens.engine.export.style import saved_figure
from cubelens.engine.export.text import elided, text_width
from cubelens.engine.report.charts import Chart, Series, key_of

MAX_COLUMNS, MIN_LETTERS = 3, 32
MAX_HEIGHT = 9.0  # inches of a journal's page, unless the charts would get too flat to read


def write_charts(charts: Sequence[Chart], title: str, path: Path, page: Page | None = None) -> None:
    """Write the charts as one figure. Without a `page`, a single chart is narrower than several."""
    page = page or (USUAL_PAGE if charts[1:] else Page(figure_width=110))
    rows = math.ceil(len(charts) / min(max(page.letters // MIN_LETTERS, 1), MAX_COLUMNS))
    columns = math.ceil(len(charts) / rows)
    each = min(0.85 * page.inches / columns, (MAX_HEIGHT - 0.5) / rows)
    height = 0.5 + rows * np.clip(each, 0.26 * page.font_size, 0.36 * page.font_size)
    bar_side = "right" if page.letters >= MIN_LETTERS else "bottom"  # beside it, a colour bar would leave no chart
    with saved_figure(path, page.inches, height, page=page) as figure:
        figure.suptitle(title)
        for number, chart in enumerate(charts, 1):
            _draw(figure.add_subplot(rows, columns, number), chart, page.inches / columns, bar_side)
        key = key_of(charts)
        add_legend(figure, list(map(_handle, key.values())), list(key))


def _handle(series: Series) -> Line2D:
    if series.samples is None:
        return Line2D([], [], color=series.colour, linestyle="--" if series.dashed else "-")
    return Line2D([], [], color=series.colour, linestyle="", marker="o", markersize=4)


def _draw(axes: Axes, chart: Chart, inches: float, bar_side: str) -> None:
    for one in chart.series:
        if one.spread is not None:
            axes.fill_between(one.x, one.y - one.spread, one.y + one.spread, color=one.colour, alpha=0.16, linewidth=0)
        size = 14 if len(one.x) < 400 else 3
        if one.samples is None:
            axes.plot(one.x, one.y, "--" if one.dashed else "-", color=one.colour, linewidth=1.1)
        elif one.values is None:
            axes.scatter(one.x, one.y, size, one.colour, alpha=0.8, linewidths=0, zorder=3)
        else:
            axes.scatter(one.x[np.isnan(one.values)], one.y[np.isnan(one.values)], size, one.colour, linewidths=0)
            dots = axes.scatter(one.x, one.y, size, one.values, cmap="viridis", linewidths=0)
            axes.figure.colorbar(dots, ax=axes, location=bar_side, label=one.name)
    if matrix := chart.matrix:
        image = axes.imshow(matrix.values, "viridis", vmin=0, origin="lower", extent=matrix.ends * 2, aspect="auto")
        axes.figure.colorbar(image, ax=axes, location=bar_side, label=matrix.label)
    if chart.y_range:
        axes.update_datalim([(0, end) for end in chart.y_range], updatex=False)
    axes.set(xlabel=chart.x_title, ylabel=chart.y_title, title=chart.title)
    axes.spines[["top", "right"]].set_visible(False)
    if chart.x_names:
        names = [elided(name, inches / 3) for name in chart.x_names]
        slant = {"rotation": 30, "ha": "right"} if max(map(text_width, names)) > 0.6 * inches / len(names) else {}
        axes.set_xticks(range(len(names)), names, **slant)  # type: ignore[arg-type]
    elif chart.whole_x:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
