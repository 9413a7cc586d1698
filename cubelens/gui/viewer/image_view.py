"""One scan on a canvas: its picture, the overlays on it, and its colour bar."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.progress import Progress
from cubelens.engine.cube import display
from cubelens.gui.plots.canvas import Canvas
from cubelens.gui.plots.colour_bar import ColourBar
from cubelens.gui.plots.histogram import count_values
from cubelens.gui.state.pictures import ImageSource, Levels
from cubelens.gui.state.view import Focus
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.viewer.image_source import choose_source
from cubelens.gui.viewer.overlays import Overlays
from cubelens.gui.widgets.clipboard import mark_as_figure
from cubelens.gui.widgets.controls import ChangeTracker, row
from cubelens.gui.widgets.theme import colour_map

LEFT_OUT_OPACITY = 45  # of the pixels that a threshold would leave out


@dataclass(frozen=True)
class Appearance:
    contrast: Levels
    """The darkest and the brightest value, in shares of the range that holds most pixels."""
    colours: str
    opacity: float
    marks_saturation: bool
    usual: Levels | None = None
    """That range, where it is taken from another image so that both are on one scale."""


class ImageView(QWidget):
    painted = Signal(object, object)
    """Emitted with the histogram of a new picture, and the range that holds most of its values."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen, self._job = workspace, ChangeTracker(), f"picture {id(self)}"
        self.source: ImageSource | None = None
        self.caption = ""
        self._read: tuple[object, np.ndarray, Levels] | None = None  # so that a new contrast needs no new read
        self.canvas, self.colour_bar = Canvas(has_scale_bar=True), ColourBar()
        self.picture = self.canvas.add_layer()
        self.overlays = Overlays(self.canvas, workspace)
        self.setLayout(row(self.canvas, self.colour_bar, grow=self.canvas))
        mark_as_figure(self)

    def show_scan(self, focus: Focus, appearance: Appearance) -> None:
        if (scan := focus.scan) is None:
            self.source = None
            return
        if self._seen.is_new("scan", scan.name, scan.cube is None):
            self._workspace.views.cancel(self._job)
            self._seen.forget("picture")
            self.picture.clear()
        self.canvas.set_scan(scan.shape, scan.geometry)
        self.source, self.caption = choose_source(self._workspace, focus, scan.cube) if scan.cube else (None, "")
        self.colour_bar.setVisible(bool(self.source and self.source.title))
        if self.source:
            self._request_picture(self.source, appearance)
        opacity = appearance.opacity if scan.cube else 1
        self.overlays.draw(focus, scan, opacity=opacity, saturation=appearance.marks_saturation)

    def _request_picture(self, source: ImageSource, appearance: Appearance) -> None:
        workspace, window = self._workspace, self.canvas.visible_window
        threshold = workspace.view.threshold if source.subject == workspace.view.index else None
        state = appearance.contrast, appearance.colours, appearance.usual, threshold
        if not self._seen.is_new("picture", source, source.title, window, *state):
            return
        colours = colour_map(appearance.colours) if source.title else None

        def paint(progress: Progress) -> tuple[np.ndarray, Levels, np.ndarray, Levels]:
            read = self._read
            if read is None or read[0] != (source, window):
                values = source.read(window, progress)
                read = self._read = (source, window), values, source.usual_range(values)
            values, (low, high) = read[1], (source.title and appearance.usual) or read[2]
            darkest, brightest = (float(low + share * (high - low)) for share in appearance.contrast)
            rgba = display.paint(values, (darkest, brightest), colours)
            if threshold:
                rgba[((values > threshold[0]) != threshold[1]) & np.isfinite(values), 3] = LEFT_OUT_OPACITY
            return rgba, (darkest, brightest), count_values(values, (low, high)), (low, high)

        def show(painted: tuple[np.ndarray, Levels, np.ndarray, Levels]) -> None:
            self.canvas.show_image(self.picture, painted[0], window)
            if colours is not None:
                self.colour_bar.show_scale(colours, painted[1], source.title)
            self.painted.emit(*painted[2:])

        def failed(error: Exception) -> None:
            self.picture.clear()  # the last picture must not pass for this one
            workspace.show_error(error)

        # What takes a pass through the whole cube is a job, with progress and Cancel.
        workspace.jobs.cancel(self._job)
        if source.is_slow:
            workspace.views.cancel(self._job)
            if self._read is None or self._read[0] != (source, window):
                self.picture.clear()
        worker = workspace.jobs if source.is_slow else workspace.views
        worker.submit(paint, show, failed=failed, key=self._job, title="Drawing")
