"""Laying a figure out so that all its text lies on the page. The user sets the width, so the height gives way."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.progress import should_give_up
from cubelens.engine.export.fonts import families_for
from cubelens.engine.export.text import POINTS_PER_INCH, text_width, wrapped

MARGIN = 0.05  # inches between a text and the page's edge
MAX_PASSES, TOLERANCE = 8, 0.01  # a layout has settled when no panel moves by that many inches
# A legend's measures are in multiples of its text's size.
SWATCH, SWATCH_GAP, COLUMN_GAP, BORDER = 1.2, 0.6, 1.6, 0.4


def add_legend(figure: Figure, handles: Sequence[Artist], names: Sequence[str], title: str = "") -> None:
    """Put a legend below the panels, where it covers nothing, and lengthen the page by its height."""
    if handles:
        legend = fitted_legend(
            figure, handles, names, title, figure.get_figwidth() - 2 * MARGIN, loc="outside lower center"
        )
        _lengthen(figure, legend.get_window_extent().height)


def fitted_legend(
    figure: Figure, handles: Sequence[Artist], names: Sequence[str], title: str, inches: float, **placement: Any
) -> Legend:
    """Add a legend with as many columns as fit into a width."""
    em = Text().get_fontproperties().get_size_in_points() / POINTS_PER_INCH
    room, indent = inches - 2 * BORDER * em, (SWATCH + SWATCH_GAP) * em
    labels = [wrapped(name, room - indent) for name in names]
    widths = [indent + text_width(label) + COLUMN_GAP * em for label in labels]

    def fits(rows: int) -> bool:
        columns = np.array_split(widths, math.ceil(len(labels) / rows))
        return sum(column.max() for column in columns) <= room + COLUMN_GAP * em

    rows = next(filter(fits, range(1, len(labels))), len(labels))
    legend = figure.legend(
        handles,
        labels,
        title=wrapped(title, room),
        ncols=math.ceil(len(labels) / rows),
        frameon=False,
        handlelength=SWATCH,
        handletextpad=SWATCH_GAP,
        columnspacing=COLUMN_GAP,
        borderpad=BORDER,
        **placement,
    )
    choose_fonts(legend)
    return legend


def lay_out(figure: Figure) -> None:
    """Place the panels, and wrap each title and axis label to the room that it then has.

    Each changes the other, so they are repeated until the panels rest. Matplotlib's own two passes are also too few
    for an image of fixed proportions, and leave its scale bar off the page.
    """
    engine = figure.get_layout_engine()
    assert engine is not None
    choose_fonts(figure)
    for text in figure.texts:
        _lengthen(figure, _wrap(text, text.get_text(), figure.get_figwidth() - 2 * MARGIN))
    whole = {text: text.get_text() for axes in figure.axes for text, _ in _labels(axes)}
    rooms = dict.fromkeys(whole, math.inf)
    for _ in range(MAX_PASSES):
        stop_if_cancelled()
        before = np.array([_slot(axes) for axes in figure.axes])
        engine.execute(figure)
        moved = np.abs([_slot(axes) for axes in figure.axes] - before).max()
        texts, growth = [text.get_text() for text in whole], dict[int, float]()
        for axes in figure.axes:
            taller = 0.0
            for text, direction in _labels(axes):
                # Room is never given back, or a label might wrap and unwrap for ever.
                rooms[text] = min(rooms[text], _room(axes, direction))
                taller += _wrap(text, whole[text], rooms[text]) * (direction == 0)
            row = place.rowspan.start if (place := axes.get_subplotspec()) else -1
            growth[row] = max(growth.get(row, 0), taller)
        _lengthen(figure, sum(growth.values()))
        if moved < TOLERANCE and texts == [text.get_text() for text in whole]:
            break
    figure.set_layout_engine(None)


def stop_if_cancelled() -> None:
    """Raise `Cancelled` if the job that draws the figure has been cancelled. Writers of files get no `Progress`."""
    if should_give_up(0):
        raise Cancelled


def _labels(axes: Axes) -> list[tuple[Text, int]]:
    """List a panel's title and axis labels, each with 0 if it runs across and 1 if it runs up."""
    return [(axes.title, 0), (axes.xaxis.label, 0), (axes.yaxis.label, 1)]


def _slot(axes: Axes) -> np.ndarray:
    """Return the lower and the upper corner of the space that a panel may fill, in inches."""
    return axes.get_position(original=True).get_points() * axes.figure.bbox.size / axes.figure.dpi


def _room(axes: Axes, direction: int) -> float:
    """Measure how long a text centred on a panel may be.

    It may reach halfway to the next panel, and up to the page's edge, heading, footnote or legend.
    """
    figure, (start, end) = axes.figure, _slot(axes)[:, direction]
    lows, highs = [0], [figure.bbox.size[direction] / figure.dpi]
    for begin, stop in (_slot(other)[:, direction] for other in figure.axes if other.get_subplotspec()):
        lows.append((stop + start) / 2 if stop <= start else 0)
        highs.append((end + begin) / 2 if begin >= end else math.inf)
    for banner in (*figure.texts, *figure.legends) if direction == 1 else ():
        bottom, top = banner.get_window_extent().intervaly / figure.dpi
        lows.append(top if top <= start else 0)
        highs.append(bottom if bottom >= end else math.inf)
    middle = (start + end) / 2
    return 2 * (min(middle - max(lows), min(highs) - middle) - MARGIN)


def _wrap(text: Text, whole: str, inches: float) -> float:
    """Wrap `whole` into `text`, and return by how many pixels that made it taller."""
    if (lines := wrapped(whole, inches)) == text.get_text():
        return 0
    before = text.get_window_extent().height
    text.set_text(lines)
    return text.get_window_extent().height - before


def _lengthen(figure: Figure, pixels: float) -> None:
    figure.set_figheight(figure.get_figheight() + pixels / figure.dpi)


def choose_fonts(artist: Artist) -> None:
    for text in artist.findobj(Text):
        text.set_fontfamily(families_for(text.get_text()))
