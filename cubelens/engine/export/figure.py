"""A figure for a paper: the cluster image beside the clusters' spectra, over one legend."""

import math
import textwrap
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from cubelens.engine.display import UNFAMILIAR_GREY
from cubelens.engine.export.lattice_figure import draw_lattice
from cubelens.engine.export.style import WIDTH, saved_figure
from cubelens.engine.geometry import Geometry
from cubelens.engine.legend import UNASSIGNED, colour_table
from cubelens.engine.maps.drawing import by_code, drawing_of
from cubelens.engine.maps.model import MapModel
from cubelens.engine.model import Model, ScanResult
from cubelens.engine.preparation.bands import band_axis, band_edges, runs_of
from cubelens.engine.wording import percent, shortened

MOST_SIDE = 2400  # pixels; no page shows more
MOST_ASPECT = 8  # a narrower image is stretched, or it would be a line


def write_figure(model: Model, scan: ScanResult, geometry: Geometry, path: Path) -> None:
    """A map's lattice is its legend, and takes the place of the spectra."""
    patches = [] if isinstance(model, MapModel) else _legend_patches(model, scan)
    longest = max((len(str(patch.get_label())) for patch in patches), default=1)
    rows = math.ceil(len(patches) / max(1, int(WIDTH / (0.42 + 0.056 * longest))))
    with saved_figure(path, WIDTH, 2.95 + 0.17 * rows) as figure:
        image, beside = figure.subplots(1, 2)
        draw_image(image, scan.labels, geometry, scan.name, colour_table(model.legend))
        if isinstance(model, MapModel):
            draw_lattice(beside, drawing_of(model.sight, by_code(model), model.legend), model.title)
        else:
            _draw_spectra(beside, model)
        if patches:
            columns = math.ceil(len(patches) / rows)
            labels = [str(patch.get_label()) for patch in patches]
            figure.legend(patches, labels, loc="outside lower center", ncols=columns, frameon=False, handlelength=1)


def write_map_figure(
    values: np.ndarray,
    geometry: Geometry,
    path: Path,
    *,
    title: str,
    label: str,
    colours: np.ndarray,
    levels: tuple[float, float],
    grey: np.ndarray | None = None,
) -> None:
    """One number for each pixel, with a colour bar. `colours` is (256, 3) bytes; `grey` marks unfamiliar pixels."""
    lines, samples = geometry.shown(values).shape
    with saved_figure(
        path, WIDTH * 2 / 3, np.clip(0.5 + 3.8 * lines * geometry.shown_stretch / samples, 1.8, 6), cropped=True
    ) as figure:
        axes = figure.subplots()
        if grey is not None:
            draw_image(axes, grey.view(np.uint8), geometry, title, np.array([[255] * 3, UNFAMILIAR_GREY], np.uint8))
            axes.set_xlabel("Grey: unlike the spectra that the mapping was fitted on")
        image = draw_image(axes, values, geometry, title)
        image.set(cmap=ListedColormap(colours / 255), clim=levels)
        figure.colorbar(image, cax=axes.inset_axes((1.03, 0, 0.04, 1)), label=label)


def draw_image(
    axes: Axes, image: np.ndarray, geometry: Geometry, title: str, table: np.ndarray | None = None
) -> AxesImage:
    """The way up and in the proportions that the window shows it. `table` holds the colours of labels."""
    image = geometry.shown(image)
    lines, samples = image.shape
    thinned = image[:: math.ceil(lines / MOST_SIDE), :: math.ceil(samples / MOST_SIDE)]
    proportion = lines * geometry.shown_stretch / samples
    drawn = np.clip(proportion, 1 / MOST_ASPECT, MOST_ASPECT)
    axes.set(xticks=[], yticks=[], title=textwrap.fill(title, 48) + (" (stretched)" if drawn != proportion else ""))
    axes.spines[:].set_linewidth(0.5)
    picture = thinned if table is None else table[thinned]
    return axes.imshow(picture, interpolation="none", extent=(0, samples, lines, 0), aspect=drawn * samples / lines)


def _draw_spectra(axes: Axes, model: Model) -> None:
    preparation = model.preparation
    x, x_title = band_axis(preparation.wavelengths, len(preparation.kept))
    marker = "o" if len(x) < 12 else ""
    for entry, mean, spread in zip(model.legend, model.means, model.spreads, strict=True):
        if not entry.hidden:
            mean = np.where(preparation.kept, mean, np.nan)
            axes.fill_between(x, mean - spread, mean + spread, color=entry.colour, alpha=0.16, linewidth=0)
            axes.plot(x, mean, color=entry.colour, linewidth=1.1, marker=marker, markersize=3)
    edges = band_edges(x)
    for gap in runs_of(~preparation.kept):
        axes.axvspan(edges[gap.start], edges[gap.stop], color="0.92", linewidth=0, zorder=0)
    axes.set(xlabel=x_title, ylabel=f"{preparation.quantity.capitalize()} (mean ± SD)", title=model.title)
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)


def _legend_patches(model: Model, scan: ScanResult) -> list[Patch]:
    def patch(name: str, colour: str, size: int) -> Patch:
        label = f"{shortened(name, 70)} ({percent(size / max(scan.sizes.sum(), 1))})"
        return Patch(facecolor=colour, edgecolor="0.4", linewidth=0.4, label=label)

    shown = [(entry, size) for entry, size in zip(model.legend, scan.sizes[1:], strict=True) if not entry.hidden]
    patches = [patch(entry.name, entry.colour, size) for entry, size in shown]
    return patches + ([patch(UNASSIGNED, "white", scan.sizes[0])] if scan.sizes[0] else [])
