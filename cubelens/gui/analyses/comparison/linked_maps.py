"""Label images that lie side by side, and pan and zoom together."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QSizePolicy, QWidget

from cubelens.engine.comparison.views import LabelPicture
from cubelens.engine.core.geometry import Geometry
from cubelens.gui.plots.canvas import Canvas
from cubelens.gui.widgets.controls import column, text_label, tooltip

VEIL = np.array([[20, 20, 20, 215], *[[0, 0, 0, 0]] * 255], np.uint8)
SPACING, MAX_TITLE_LINES = 6, 3


class Tile(QWidget):
    """One label image with its title. Pixels outside `highlighted` are dimmed."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.canvas = text_label(), Canvas()
        self.title.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom)
        self.canvas.setMinimumSize(40, 40)
        self.canvas.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.image, self.veil = self.canvas.add_layer(), self.canvas.add_layer()
        self.picture: LabelPicture | None = None
        self.highlighted: np.ndarray | None = None
        self.setLayout(column(self.title, self.canvas, grow=self.canvas, spacing=1))
        self.canvas.window_changed.connect(self.draw)

    def draw(self) -> None:
        window = self.canvas.visible_window
        if self.picture:
            self.canvas.show_image(self.image, self.picture.labels[window], window, self.picture.colours)
        self.veil.setVisible(self.highlighted is not None)
        if self.highlighted is not None:
            self.canvas.show_image(self.veil, self.highlighted[window].view(np.uint8), window, VEIL)


class LinkedMaps(QWidget):
    clicked = Signal(int)
    """Emitted with the index of the picture that was clicked."""

    def __init__(self) -> None:
        super().__init__()
        self.tiles: list[Tile] = []
        self._grid, self._aspect, self._columns = QGridLayout(self), 1.0, 0
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(SPACING)

    def show_pictures(self, pictures: Sequence[LabelPicture], geometry: Geometry) -> None:
        while len(self.tiles) < len(pictures):
            self.tiles.append(tile := Tile())
            tile.canvas.box.sigRangeChangedManually.connect(partial(self._follow, tile))
            tile.canvas.clicked.connect(partial(lambda number, _: self.clicked.emit(number), len(self.tiles) - 1))
        for tile, picture in zip(self.tiles, pictures, strict=True):
            tile.picture, tile.highlighted = picture, None
            tile.title.setText(picture.title.replace("_", "_\u200b"))  # so that a long file name can wrap
            tile.title.setToolTip(tooltip(picture.title))
            tile.canvas.set_scan(picture.labels.shape, geometry)
            tile.draw()
        lines, samples = geometry.shown(pictures[0].labels).shape
        self._aspect = lines * geometry.shown_stretch / samples
        self._arrange()

    def highlight(self, pixels: np.ndarray | None) -> None:
        for tile in self.tiles:
            tile.highlighted = pixels
            tile.draw()

    def fit(self) -> None:
        for tile in self.tiles:
            tile.canvas.fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        """Lay out the tiles in the number of columns that makes the pictures largest."""
        count = len(self.tiles)

        def width(columns: int) -> float:
            return min(self.width() / columns, (self.height() / math.ceil(count / columns) - 38) / self._aspect)

        if count and (columns := max(range(1, count + 1), key=width)) != self._columns:
            self._columns = columns
            for number, tile in enumerate(self.tiles):
                self._grid.addWidget(tile, *divmod(number, columns))
            for line in range(count):
                self._grid.setColumnStretch(line, line < columns)
                self._grid.setRowStretch(line, line * columns < count)
        self._fit_titles()

    def _fit_titles(self) -> None:
        """Give every title the height that the longest needs, so that the pictures stay in line."""
        metrics, room = self.fontMetrics(), QRect(0, 0, self.width() // max(self._columns, 1) - SPACING, 0)
        heights = [
            metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, tile.title.text()).height() for tile in self.tiles
        ]
        for tile in self.tiles:
            tile.title.setFixedHeight(min(max(heights), MAX_TITLE_LINES * metrics.lineSpacing()))

    def _follow(self, leader: Tile, *_: object) -> None:
        for tile in self.tiles:
            if tile is not leader:
                tile.canvas.zoom_to(leader.canvas.box.viewRect())
