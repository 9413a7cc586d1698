"""Drawing a map's lattice in a figure."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import Circle, Patch

from cubelens.engine.export.layout import add_legend
from cubelens.engine.export.style import WIDTH, saved_figure
from cubelens.engine.export.text import elided
from cubelens.engine.report.drawing import Drawing

MAX_LEGEND_ENTRIES = 24
CAPTION_WIDTH = 1.2  # inches


def write_lattice_figure(drawing: Drawing, title: str, path: Path) -> None:
    width, height = np.ptp(drawing.bounds, axis=0)
    with saved_figure(path, WIDTH * 2 / 3, np.clip(0.8 + 3.8 * height / width, 1.8, 6), cropped=True) as figure:
        draw_lattice(figure.subplots(), drawing, title)
        if len(drawing.key) <= MAX_LEGEND_ENTRIES:
            patches = [Patch(facecolor=entry.colour) for entry in drawing.key]
            heading = drawing.colouring.title if drawing.colouring.key else ""
            add_legend(figure, patches, [entry.name for entry in drawing.key], heading)


def draw_lattice(axes: Axes, drawing: Drawing, title: str) -> None:
    for colours, label in draw_units(axes, drawing, title):
        side = "bottom" if axes.get_data_ratio() < 1 / 3 else "right"
        axes.figure.colorbar(colours, ax=axes, label=label, location=side, shrink=0.75, aspect=24)


def draw_units(axes: Axes, drawing: Drawing, title: str) -> list[tuple[ScalarMappable, str]]:
    """Draw a lattice, and return the colours and the label of its colour bar, if it needs one."""
    colouring, up = drawing.colouring, np.array([1, -1])
    axes.scatter(drawing.cloud[:, 0], -drawing.cloud[:, 1], s=2, color="0.72", linewidths=0, rasterized=True)
    axes.add_collection(LineCollection(list(drawing.centres[drawing.edges] * up), colors="0.3", linewidths=0.4))
    rims = ["white" if alpha == 255 and not len(drawing.edges) else "0.55" for alpha in colouring.fills[:, 3]]
    cells = PolyCollection(list(drawing.cells * up), facecolors=colouring.fills / 255, edgecolors=rims, zorder=3)
    axes.add_collection(cells).set_linewidth(0.4)
    axes.add_collection(LineCollection(list(drawing.curves * up), colors="black", linewidths=0.6, zorder=4))
    for entry, radii in drawing.marked:
        for centre, radius in zip(drawing.centres[radii > 0] * up, radii[radii > 0], strict=True):
            axes.add_patch(Circle(centre, radius, facecolor=entry.colour, edgecolor="white", linewidth=0.5, zorder=4))
    box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1.5}
    for place, name in drawing.captions:
        text, point = elided(name, CAPTION_WIDTH), tuple(place * up)
        axes.annotate(text, point, (0, -5), textcoords="offset points", ha="center", va="top", bbox=box, zorder=5)
    low, high = drawing.bounds + np.ptp(drawing.bounds, axis=0).max() * np.array([[-0.02], [0.02]])
    axes.set(xlim=(low[0], high[0]), ylim=(-high[1], -low[1]), aspect="equal", title=title)
    if drawing.axis_titles:
        axes.set(xlabel=drawing.axis_titles[0], ylabel=drawing.axis_titles[1])
        axes.spines[["top", "right"]].set_visible(False)
    else:
        axes.set_axis_off()
    if not (scale := colouring.scale):
        return []
    return [(ScalarMappable(Normalize(*scale.levels), ListedColormap(scale.colours / 255)), colouring.title)]
