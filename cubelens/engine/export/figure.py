"""Figures for a paper that show scans: their labels beside the clusters' spectra, or their values."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage

from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.wording import percent
from cubelens.engine.cube.display import UNFAMILIAR_GREY
from cubelens.engine.export.lattice_figure import draw_lattice
from cubelens.engine.export.layout import add_legend, stop_if_cancelled
from cubelens.engine.export.page import USUAL_PAGE, Page
from cubelens.engine.export.plate_figure import MAX_ASPECT, draw_plate, swatches
from cubelens.engine.export.style import saved_figure
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import ScanResult
from cubelens.engine.preparation.bands import band_edges, true_slices
from cubelens.engine.report.drawing import Zones
from cubelens.engine.report.legend import UNASSIGNED, Entry, colour_table
from cubelens.engine.report.pictures import Plate

NARROW = 72  # letters
UNFAMILIAR = "Grey: unlike the spectra that the mapping was fitted on"


def write_figure(
    model: Model, scan: ScanResult, geometry: Geometry, path: Path, page: Page = USUAL_PAGE, zones: Zones = ()
) -> None:
    """Write a figure of a scan's labels beside the clusters' spectra, or above them on a narrow page.

    A map's lattice is its legend, and takes the place of the spectra.
    """
    is_narrow = page.letters < NARROW
    with saved_figure(path, page.inches, page.inches * (1.45 if is_narrow else 0.41), page=page) as figure:
        image, beside = figure.subplots(*(2, 1) if is_narrow else (1, 2))
        draw_image(image, scan.labels, geometry, scan.name if page.titles else "", colour_table(model.legend))
        if model.has_lattice:
            draw_lattice(beside, model.lattice_drawing().with_zones(zones), model.title)
        else:
            _draw_spectra(beside, model)
            add_legend(figure, *_legend_entries(model, scan.sizes))


def write_contact_sheet(
    model: Model,
    scans: Sequence[tuple[ScanResult, Geometry]],
    layer: int | None,
    path: Path,
    page: Page,
    zones: Zones = (),
) -> None:
    """Write scans side by side, under one legend or beside one colour bar. `layer` is None for their labels."""
    lines, samples = scans[0][1].shown(scans[0][0].labels).shape
    proportion = np.clip(lines * scans[0][1].shown_stretch / samples, 1 / MAX_ASPECT, 3)
    count = len(scans) + (layer is None and model.has_lattice)
    columns = min(count, max(1, page.letters // 22), math.ceil(math.sqrt(count * proportion * 1.2)))
    rows, side = math.ceil(count / columns), (page.inches - (0 if layer is None else 0.8)) / columns
    height = rows * (0.96 * side * proportion + page.font_size / (17 if scans[0][1].sample_size else 30))
    height += page.font_size / 47
    with saved_figure(path, page.inches, height, page=page) as figure:
        for number, (scan, geometry) in enumerate(scans, 1):
            stop_if_cancelled()
            axes = figure.add_subplot(rows, columns, number)
            if layer is not None:
                grey = scan.unfamiliar.array if scan.unfamiliar else None
                image = _draw_values(axes, scan.layers[layer].image(scan.cube), grey, geometry, scan.name)
                image.set(cmap="viridis", clim=model.layers[layer].levels)
            else:
                draw_image(axes, scan.labels, geometry, scan.name, colour_table(model.legend))
        if layer is not None:
            figure.colorbar(image, ax=figure.axes, label=model.layers[layer].title, shrink=0.7)
            figure.supxlabel(UNFAMILIAR if any(scan.unfamiliar for scan, _ in scans) else "")
        elif model.has_lattice:
            draw_lattice(figure.add_subplot(rows, columns, count), model.lattice_drawing().with_zones(zones), "Units")
        else:
            add_legend(figure, *_legend_entries(model, np.sum([scan.sizes for scan, _ in scans], axis=0)))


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
    page: Page = USUAL_PAGE,
) -> None:
    """Write an image of values with a colour bar. `colours` is (256, 3) bytes; `grey` marks unfamiliar pixels."""
    lines, samples = geometry.shown(values).shape
    height = 0.75 + (page.inches - 0.8) * lines * geometry.shown_stretch / samples
    height = np.clip(height, page.font_size / 4.5, 1.2 * page.inches)
    with saved_figure(path, page.inches, height, page=page) as figure:
        figure.set_layout_engine("compressed")  # keeps the colour bar as tall as the image, and next to it
        axes = figure.subplots()
        figure.supxlabel("" if grey is None else UNFAMILIAR)
        image = _draw_values(axes, values, grey, geometry, title if page.titles else "")
        image.set(cmap=ListedColormap(colours / 255), clim=levels)
        figure.colorbar(image, ax=axes, pad=0.02, label=label)


def _draw_values(axes: Axes, values: np.ndarray, grey: np.ndarray | None, geometry: Geometry, title: str) -> AxesImage:
    if grey is not None:
        colours = np.array([[255] * 3, UNFAMILIAR_GREY], np.uint8)
        draw_image(axes, grey.view(np.uint8), geometry, title, colours, bar=False)
    return draw_image(axes, values, geometry, title)


def draw_image(
    axes: Axes, image: np.ndarray, geometry: Geometry, title: str, table: np.ndarray | None = None, *, bar: bool = True
) -> AxesImage:
    """Draw an image in the orientation and proportions that the window shows. `table` holds the labels' colours."""
    plate = Plate.of(image, geometry, table, title=title)
    return draw_plate(axes, plate if bar else replace(plate, pixel_width=0))


def _draw_spectra(axes: Axes, model: Model) -> None:
    preparation = model.preparation
    x, x_title = preparation.axis.positions, preparation.axis.title
    marker = "o" if len(x) < 12 else ""
    for entry, mean, spread in zip(model.legend, model.means, model.spreads, strict=True):
        if not entry.hidden:
            mean = np.where(preparation.kept, mean, np.nan)
            axes.fill_between(x, mean - spread, mean + spread, color=entry.colour, alpha=0.16, linewidth=0)
            axes.plot(x, mean, color=entry.colour, linewidth=1.1, marker=marker, markersize=3)
    edges = band_edges(x)
    for gap in true_slices(~preparation.kept):
        axes.axvspan(edges[gap.start], edges[gap.stop], color="0.92", linewidth=0, zorder=0)
    axes.set(xlabel=x_title, ylabel=f"{preparation.quantity.label} (mean ± SD)", title=model.title)
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)


def _legend_entries(model: Model, sizes: np.ndarray) -> tuple[list[Artist], list[str]]:
    """Return the handles and the names of a legend that gives each cluster's share of the pixels."""
    entries = (*model.legend, Entry(UNASSIGNED, "white", hidden=not sizes[0]))
    shares = np.roll(sizes, -1) / max(sizes.sum(), 1)
    return swatches(
        tuple(replace(one, name=f"{one.name} ({percent(share)})") for one, share in zip(entries, shares, strict=True))
    )
