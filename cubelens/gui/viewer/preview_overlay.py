"""The overlay of a preview: its labels, a haze where it is uncertain, and rings where it wants attention."""

import numpy as np
import pyqtgraph as pg

from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.report.legend import colour_table
from cubelens.gui.plots.canvas import Canvas
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker
from cubelens.gui.widgets.theme import pen

# Below a fifth, uncertainty is mere noise, and would only dull the whole picture.
HAZE = np.array([[255, 255, 255, 225 * np.clip((step / 255 - 0.2) / 0.5, 0, 1)] for step in range(256)], np.uint8)
RING_SIZE, RED = 26, "#ff1744"


class PreviewOverlay:
    def __init__(self, canvas: Canvas, workspace: Workspace) -> None:
        self._canvas, self._workspace, self._seen = canvas, workspace, ChangeTracker()
        self.labels, self.haze = canvas.add_layer(), canvas.add_layer()
        self.rings = canvas.add(pg.ScatterPlotItem(size=RING_SIZE, brush=None))
        self.rings.setZValue(1)

    def draw(self, *, is_shown: bool, opacity: float) -> bool:
        """Draw the preview, and return whether its labels take the place of the run's."""
        previews = self._workspace.previews
        preview = previews.current if is_shown else None
        self.labels.setOpacity(opacity)
        self.labels.setVisible(bool(preview and previews.in_place_of_run))
        self.haze.setVisible(bool(preview and preview.uncertainty is not None and previews.marks_uncertainty))
        self.rings.setVisible(preview is not None)
        if self._seen.is_new("preview", preview) and preview:
            self._canvas.show_image(self.labels, preview.labels, preview.window, colour_table(preview.model.legend))
            if preview.uncertainty is not None:
                haze = (255 * np.nan_to_num(preview.uncertainty).clip(0, 1)).astype(np.uint8)
                self._canvas.show_image(self.haze, haze, preview.window, HAZE)
            wrong = preview.model.contradictions if isinstance(preview.model, TaughtModel) else ()
            places = [((one.line, one.sample), pen(RED, 3)) for one in wrong if one.scan == preview.scan]
            places += [(previews.least_sure, pen("white", 2, dashed=True))] if previews.least_sure else []
            cased = [
                {"pos": (x + 0.5, y + 0.5), "pen": one} for (y, x), own in places for one in (pen("black", 5), own)
            ]
            self.rings.setData(cased)
        return self.labels.isVisible()
