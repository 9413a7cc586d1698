"""Charts side by side. If they share a key, it stands under them all."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cubelens.engine.charts import Chart, Series, key_of
from cubelens.engine.export.page import USUAL_PAGE, Page
from cubelens.engine.export.style import saved_figure
from cubelens.engine.wording import shortened

MOST_COLUMNS, LEAST_LETTERS = 3, 32
TALLEST = 9.0  # inches of a journal's page, unless the charts would get too flat to read


def write_charts(charts: Sequence[Chart], title: str, path: Path, page: Page | None = None) -> None:
    """Without a `page`, a single chart is narrower than several."""
    page = page or (USUAL_PAGE if charts[1:] else Page(figure_width=110))
    rows = math.ceil(len(charts) / min(max(page.letters // LEAST_LETTERS, 1), MOST_COLUMNS))
    columns = math.ceil(len(charts) / rows)
    each = min(0.85 * page.inches / columns, (TALLEST - 0.5) / rows)
    height = 0.5 + rows * np.clip(each, 0.26 * page.font_size, 0.36 * page.font_size)
    with saved_figure(path, page.inches, height, page=page) as figure:
        figure.suptitle(textwrap.fill(title, page.letters), fontsize="medium")
        is_shared = all(key_of([chart]).keys() == key_of(charts).keys() for chart in charts)
        for number, chart in enumerate(charts, 1):
            _draw(axes := figure.add_subplot(rows, columns, number), chart, min(page.letters // columns, 50))
            if (key := key_of([chart])) and not is_shared:
                axes.legend(*_handles(key), fontsize="small", handlelength=1, framealpha=0.7)
        if (key := key_of(charts)) and is_shared:
            figure.legend(*_handles(key), loc="outside lower center", ncols=page.letters // 17, frameon=False)


def _handles(key: dict[str, Series]) -> tuple[list[Line2D], list[str]]:
    lines = [
        Line2D([], [], color=one.colour, linestyle="--" if one.dashed else "-")
        if one.samples is None
        else Line2D([], [], color=one.colour, linestyle="", marker="o", markersize=4)
        for one in key.values()
    ]
    return lines, [shortened(name, 24) for name in key]


def _draw(axes: Axes, chart: Chart, letters: int) -> None:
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
            axes.figure.colorbar(dots, ax=axes, label=shortened(one.name, 36))
    if matrix := chart.matrix:
        image = axes.imshow(matrix.values, "viridis", vmin=0, origin="lower", extent=(*matrix.ends, *matrix.ends))
        axes.figure.colorbar(image, ax=axes, label=matrix.label)
    axes.set(xlabel=shortened(chart.x_title, letters), ylabel=chart.y_title, title=textwrap.fill(chart.title, letters))
    axes.spines[["top", "right"]].set_visible(False)
    if chart.x_names:
        slant = {"rotation": 30, "ha": "right"} if sum(map(len, chart.x_names)) > 0.8 * letters else {}
        axes.set_xticks(range(len(chart.x_names)), [shortened(name, 16) for name in chart.x_names], **slant)  # type: ignore[arg-type]
    elif chart.whole_x:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
