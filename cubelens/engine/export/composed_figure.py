"""Laying lettered panels out on a page of a given width. Lengths are in inches.

Matplotlib's own layouts centre an image in a cell of a fixed grid, and know nothing of a key below each panel. Here the
rows are as tall as their panels need, and frames line up along rows and columns.
"""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.export.chart_figure import MAX_HEIGHT
from cubelens.engine.export.layout import MARGIN, MAX_PASSES, TOLERANCE, choose_fonts, fitted_legend
from cubelens.engine.export.panel_figure import BOTTOM, LEFT, TOP, DrawnPanel
from cubelens.engine.export.style import house_style, save_figure
from cubelens.engine.export.text import wrapped
from cubelens.engine.report.charts import SPAN_COLOUR
from cubelens.engine.report.composition import Composition

MAX_KEY_ENTRIES = 40
FREE_PASSES = 3  # after these, names keep their slant and margins only grow, so that the layout settles
# These are in multiples of the text's size.
COLUMN_GAP, ROW_GAP, TITLE_GAP, KEY_GAP, LETTER_SIZE, LETTER_WIDTH = 1.7, 1.2, 0.2, 0.3, 1.25, 1.8
MIN_HEIGHT, MAX_CHART_HEIGHT, MAX_IMAGE_HEIGHT, AROUND_FRAME = 9, 20, 40, 8


def write_composition(composition: Composition, path: Path, progress: Progress = SILENT) -> None:
    page = composition.arrangement
    with house_style(page):
        figure = Figure((page.inches, MAX_HEIGHT), dpi=144)
        FigureCanvasAgg(figure)  # it keeps one renderer for all the measuring
        layout = _Layout(figure, composition)
        layout.settle(progress)
        figure.set_figheight(layout.stack(0))
        layout.stack(figure.get_figheight())
    save_figure(figure, path, page)


class _Layout:
    def __init__(self, figure: Figure, composition: Composition) -> None:
        self._figure, self._em = figure, composition.arrangement.font_size / 72
        self._room, gap = figure.get_figwidth() - 2 * MARGIN, COLUMN_GAP * self._em
        self._pitch = (self._room + gap) / composition.columns
        panels = [
            DrawnPanel(figure, one, self._room if composition.is_wide(one, composition.columns) else self._pitch - gap)
            for one in composition.panels
        ]
        self._rows = [[panels[number] for number in row] for row in composition.rows(composition.columns)]
        letters = dict(zip(panels, composition.letters if panels[1:] else [""], strict=True))
        self._indent = LETTER_WIDTH * self._em * (len(panels) > 1)
        bold: dict[str, Any] = {"weight": "bold", "size": LETTER_SIZE * composition.arrangement.font_size}
        self._letters = {one: figure.text(0, 0, letter, **bold) for one, letter in letters.items()}
        self._titles = {one: figure.text(0, 0, wrapped(one.title, one.room - self._indent)) for one in panels}
        for text in figure.texts:
            text.set_transform(figure.dpi_scale_trans)
            choose_fonts(text)
        self._keys: dict[DrawnPanel, Legend] = {}
        self._shared_keys: dict[DrawnPanel, Legend] = {}
        self._add_keys(letters)

    def settle(self, progress: Progress) -> None:
        """Size the frames. Their sizes decide how the texts around them wrap, and those in turn how much is left."""
        for number in range(MAX_PASSES):
            progress.report(number / MAX_PASSES)
            is_free, needs = number < FREE_PASSES, {}
            for row in self._rows:
                height = self._frame_height(row)
                for panel in row:
                    needs[panel] = np.maximum(panel.resize(height, names=is_free), 0 if is_free else panel.margins)
            self._align(needs)
            moved = max(np.abs(need - panel.margins).max() for panel, need in needs.items())
            for panel, need in needs.items():
                panel.margins = need
            if moved < TOLERANCE:
                return

    def stack(self, page_height: float) -> float:
        """Put everything in its place from the top of the page downwards, and return the height that it takes."""
        em, y = self._em, page_height - MARGIN
        for row in self._rows:
            baseline = y - em * bool(self._indent or row[0].title)
            # Frames begin at one height, but the names above an image push only that image down.
            head = min(self._head(panel, self._left(row, panel), baseline) for panel in row)
            for panel in row:
                top = head - max(panel.margins[TOP], 0.5 * em)
                left, foot = self._left(row, panel), top - panel.height - panel.margins[BOTTOM]
                panel.place(left + panel.margins[LEFT], top)
                if key := self._keys.get(panel):
                    half, middle = self._size(key)[0] / 2, panel.margins[LEFT] + panel.width / 2
                    foot = self._hang(key, left + np.clip(middle, half, panel.room - half), foot)
                y = min(y, foot)
            for key in (self._shared_keys[panel] for panel in row if panel in self._shared_keys):
                y = self._hang(key, MARGIN + self._room / 2, y)
            y -= ROW_GAP * em
        return page_height - y - ROW_GAP * em + MARGIN

    def _add_keys(self, letters: dict[DrawnPanel, str]) -> None:
        """Give each panel its key. One that several panels have stands once, below the row of the last of them."""
        owners: dict[object, list[DrawnPanel]] = {}
        for panel in letters:
            if 0 < len(entries := _entries([panel])) <= MAX_KEY_ENTRIES:
                # Neither another order nor some shading is a reason to name the same groups again.
                groups = frozenset(entry for entry in entries if entry[0] != SPAN_COLOUR)
                owners.setdefault(groups or frozenset(entries), []).append(panel)
        for first, *others in owners.values():
            whose = ", ".join(letters[panel] for panel in (first, *others)) if others and len(owners) > 1 else ""
            room = self._room if others else first.room
            entries = _entries([first, *others])
            handles, names = list(entries.values()), [name for _, name in entries]
            key = fitted_legend(self._figure, handles, names, whose, room, loc="upper center", borderaxespad=0)
            key.get_title().set_fontweight("bold")
            if others:
                self._shared_keys[others[-1]] = key
            else:
                self._keys[first] = key

    def _frame_height(self, row: list[DrawnPanel]) -> float:
        """Choose the height of a row's frames, such that the figure fits a journal's page if it can."""
        em, tallest_image = self._em, max(panel.free_width * panel.proportion for panel in row)
        for_charts = np.clip(0.6 * row[0].room, MIN_HEIGHT * em, MAX_CHART_HEIGHT * em)
        if all(panel.proportion for panel in row):
            height = min(tallest_image, 1.2 * row[0].room, MAX_IMAGE_HEIGHT * em)
        else:
            height = np.clip(tallest_image, for_charts, 1.25 * for_charts)
        return min(height, max(MAX_HEIGHT / len(self._rows) - AROUND_FRAME * em, MIN_HEIGHT * em))

    def _align(self, needs: dict[DrawnPanel, np.ndarray]) -> None:
        """Give the charts of each column one left margin, so that their y axes line up."""
        for column in range(max(map(len, self._rows))):
            charts = [panel for row in self._rows for panel in row[column : column + 1] if not panel.proportion]
            for chart in charts:
                needs[chart][LEFT] = max(needs[other][LEFT] for other in charts)

    def _left(self, row: list[DrawnPanel], panel: DrawnPanel) -> float:
        return MARGIN + row.index(panel) * self._pitch

    def _head(self, panel: DrawnPanel, left: float, baseline: float) -> float:
        """Put the letter and the first line of the title on a baseline, and return the height at which they end."""
        title = self._titles[panel]
        self._letters[panel].set_position((left, baseline))
        title.set(position=(left + self._indent, baseline + 0.76 * self._em), va="top")
        lines = self._size(title)[1] - 0.76 * self._em if title.get_text() else 0
        return baseline - lines - TITLE_GAP * self._em

    def _hang(self, key: Legend, middle: float, top: float) -> float:
        top -= KEY_GAP * self._em
        key.set_bbox_to_anchor((middle, top), self._figure.dpi_scale_trans)
        return top - self._size(key)[1]

    def _size(self, artist: Artist) -> np.ndarray:
        return np.array(artist.get_window_extent().size) / self._figure.dpi


def _entries(panels: list[DrawnPanel]) -> dict[tuple[str, str], Artist]:
    """Return the first handle of each colour and name in the keys of some panels."""
    entries: dict[tuple[str, str], Artist] = {}
    for panel in panels:
        for handle, name in zip(*panel.key, strict=True):
            entries.setdefault((_colour(handle), name), handle)
    return entries


def _colour(handle: Any) -> str:
    """Return the colour of an entry in a key. A dot, a line and a patch of one name and colour say the same."""
    return to_hex(handle.get_color() if isinstance(handle, Line2D) else handle.get_facecolor())
