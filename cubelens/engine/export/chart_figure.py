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
from cubelens.engine.export.style import WIDTH, saved_figure
from cubelens.engine.wording import shortened

MOST_COLUMNS = 3


def write_charts(charts: Sequence[Chart], title: str, path: Path) -> None:
    rows = math.ceil(len(charts) / MOST_COLUMNS)
    columns = math.ceil(len(charts) / rows)
    with saved_figure(
        path, WIDTH if columns > 1 else WIDTH * 0.6, 0.5 + rows * (2.1 if columns > 2 else 2.9)
    ) as figure:
        figure.suptitle(textwrap.fill(title, 110 if columns > 1 else 60), fontsize="medium")
        is_shared = all(key_of([chart]).keys() == key_of(charts).keys() for chart in charts)
        for number, chart in enumerate(charts, 1):
            _draw(axes := figure.add_subplot(rows, columns, number), chart, 100 // max(columns, 2))
            if (key := key_of([chart])) and not is_shared:
                axes.legend(*_handles(key), fontsize="small", handlelength=1, framealpha=0.7)
        if (key := key_of(charts)) and is_shared:
            figure.legend(*_handles(key), loc="outside lower center", ncols=3 * columns, frameon=False)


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
