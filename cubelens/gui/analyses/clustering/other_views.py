"""Thumbnails of what other choices would make of the scan that has just been clustered.

No one measure is best on all scenes, and the eye tells at a glance which suits this one.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from cubelens.engine.analyses.clustering.model import ClusterModel
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.preview import Preview, thinned, whole_spans
from cubelens.engine.model.run import Run
from cubelens.engine.report.legend import colour_table
from cubelens.engine.selection.background import WithoutBackground
from cubelens.gui.state.workers import Worker
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import column, row, text_label, tooltip
from cubelens.gui.widgets.framed_icon import framed_icon
from cubelens.plugins.registry import make_measure

SIZE = QSize(84, 60)
PIXELS = 20_000
MAX_VIEWS = 3


@dataclass(frozen=True)
class OtherView:
    title: str
    tip: str
    measure_id: str = ""
    """The measure to cluster by. Without one, the measure stays and the background is removed."""


VIEWS = (
    OtherView("Gamma", "Cluster by the shapes of the spectra", "gamma"),
    OtherView("Scene-adapted", "Cluster by what differs in the scene, but not between neighbours", "scene-adapted"),
    OtherView("No background", "Remove the background, and spend all the clusters on what is left"),
    OtherView("Euclidean", "Cluster by the values as they are, brightness and shade included", "euclidean"),
)


class OtherViews(QWidget):
    def __init__(self, workspace: Workspace, take: Callable[[OtherView], object]) -> None:
        super().__init__()
        self._workspace, self._run = workspace, ""
        self._worker = Worker(workspace, lambda _: None, yielding=True)  # a view that cannot be made is not offered
        self.buttons = {view: QToolButton(autoRaise=True) for view in VIEWS}
        for view, button in self.buttons.items():
            button.setText(view.title.replace("-", "-\n").replace(" ", "\n") + "\n" * view.title.isalpha())
            button.setAccessibleName(view.title)
            button.setIconSize(SIZE)
            button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
            button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            button.setToolTip(tooltip(view.tip))
            button.clicked.connect(lambda _, view=view: take(view))
        self.setLayout(column(text_label("Other views", quiet=True), row(*self.buttons.values(), spacing=0), spacing=0))
        workspace.changed.connect(self._refresh)
        self.clear()

    def clear(self) -> None:
        self._worker.cancel()
        self._run = ""
        for widget in (self, *self.buttons.values()):
            widget.hide()

    def offer_beside(self, run: Run) -> None:
        self.clear()
        model, scan, result = run.model, self._workspace.scan, self._workspace.result
        if not (isinstance(model, ClusterModel) and scan and result):
            return
        self._run, cubes = run.id, [one.its_cube() for one in run.scans]

        def show(view: OtherView, picture: np.ndarray) -> None:
            self.buttons[view].setIcon(framed_icon(picture, scan.geometry, scan.shape, SIZE))
            self.buttons[view].show()
            self._refresh()

        views = [view for view in VIEWS if view.measure_id != model.chosen_measure.id]
        for view in [view for view in views if view.measure_id or not model.masked][:MAX_VIEWS]:
            self._worker.submit(partial(_picture, view, model, cubes, result.its_cube()), partial(show, view))

    def _refresh(self) -> None:
        workspace = self._workspace
        is_in_view = workspace.view.run == self._run and not workspace.previews.current
        self.setVisible(is_in_view and any(not button.isHidden() for button in self.buttons.values()))


def _picture(view: OtherView, model: ClusterModel, cubes: list[Cube], shown: Cube, progress: Progress) -> np.ndarray:
    if view.measure_id:
        other = model.refit(cubes, model.seed, progress, make_measure(view.measure_id, {}))
    else:  # on this scan alone, because finding a background reads the whole of it
        shown = shown.with_mask(shown.mask.with_step(WithoutBackground().step(shown, progress)))
        other = model.refit([shown], model.seed, progress)
    window = thinned(whole_spans(shown.shape), PIXELS)
    return colour_table(other.legend)[Preview.of(replace(other, edge_axes=None), shown, window, progress).labels]
