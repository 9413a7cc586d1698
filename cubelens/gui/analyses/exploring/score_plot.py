"""The score plot: any two components, bands or indices against each other, linked to the image by a lasso."""

from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QShowEvent

from cubelens.engine.analyses.exploring.components import ComponentModel
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.display import WHOLE, paint
from cubelens.engine.cube.mask import Step
from cubelens.engine.model.layers import LayerImage
from cubelens.engine.report.charts import Chart, Matrix
from cubelens.engine.selection.density import Density
from cubelens.engine.selection.indices import NAMED_INDICES
from cubelens.gui.analyses.study_page import StudyPage
from cubelens.gui.plots.chart_plot import ChartView
from cubelens.gui.plots.panel_source import figure_tool_button
from cubelens.gui.state.pictures import ImageSource, band_source, index_source, layer_source, usual_composite
from cubelens.gui.state.selection import PixelSet, Selection
from cubelens.gui.state.view import Focus
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, button, column, enable, row, text_label, tool_button
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.theme import ALERT, pen
from cubelens.gui.workflows.exporting import save_charts
from cubelens.gui.workflows.figures import as_panel_of
from cubelens.gui.workflows.regions import ask_for_class, region_of_selection

LASSO, HINT = "Lasso", "Drag around some points to see their pixels."
LIT = np.linspace((255, 120, 40), (190, 0, 60), 256).astype(np.uint8)  # viridis has neither orange nor red
FADED = 0.35


class ScorePlot(StudyPage):
    needs_image = True

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Score plot")
        self._seen, self._sources = ChangeTracker(), dict[str, ImageSource]()
        self._density: Density | None = None
        self._corners: list[tuple[float, float]] = []
        self.across, self.up, self.view, self.state = ChoiceBox({}), ChoiceBox({}), ChartView(), text_label(quiet=True)
        for choice, name in ((self.across, "Across"), (self.up, "Up")):
            choice.setAccessibleName(name)
            choice.setMaxVisibleItems(20)
            choice.currentIndexChanged.connect(self._refresh)
        self.lit, self.outline = pg.ImageItem(axisOrder="row-major"), pg.PlotCurveItem(pen=pen(ALERT, 2))
        self.view.plot.box.mouseDragEvent = self._drag
        self.view.plot.clicked.connect(lambda _: workspace.set_view(pixels=None))
        self.view.plot.setCursor(Qt.CursorShape.CrossCursor)
        self._buttons = {
            button("Region", partial(region_of_selection, workspace)): "Make the lassoed pixels a region",
            button("Class…", self._make_class): "Make the lassoed pixels a class, for teaching or matching",
            button("Keep", self._keep): "Mask this scan to the lassoed pixels",
        }
        tools = figure_tool_button(self.view.plot), tool_button("export", "Save figure…", self._save), self.close_button
        axes = row(self.up, text_label("against", wrap=False), self.across, *tools, spacing=4)
        for choice in (self.up, self.across):
            axes.setStretchFactor(choice, 1)
        self.setLayout(column(axes, self.view, self.state, row(*self._buttons), grow=self.view, margin=4, spacing=3))
        workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def retry(self) -> None:
        """Plot again if the last plot was cancelled or failed."""
        if self._density is None:
            self._seen.forget("density")
            self._refresh()

    def dismiss(self) -> None:
        self._workspace.changed.disconnect(self._refresh)
        for worker in (self._workspace.jobs, self._workspace.views):
            worker.cancel(self.title)
        super().dismiss()

    def _refresh(self) -> None:
        workspace, scan, cube = self._workspace, self._workspace.scan, self._workspace.cube
        if not self.isVisible():
            return
        selection, lasso = workspace.selection, workspace.selection.pixels_in(scan)
        for control, tip in self._buttons.items():
            enable(control, "" if lasso else HINT, tip)
        for choice in (self.across, self.up):
            choice.setEnabled(cube is not None)
        if scan is None or cube is None:
            self._seen.forget("density")
            workspace.jobs.cancel(self.title)
            self._show(None)
            self.state.setText(workspace.why_no_cube)
            return
        result = None if workspace.is_outdated else workspace.result
        if self._seen.is_new("axes", cube, layers := self._layers(), workspace.view.index, scan.mask):
            self._offer_axes(cube, layers)
        across, up = (self._sources[choice.currentData()] for choice in (self.across, self.up))
        if self._seen.is_new("density", across, up, scan.mask):
            self._show(None)
            workspace.jobs.cancel(self.title)
            work = partial(_plot, across, up, scan.mask.inside)
            workspace.jobs.submit(work, self._show, key=self.title, title="Plotting")
        if not lasso:
            self.outline.setData([], [])
        if (density := self._density) and self._seen.is_new("lit", density, selection, scan.regions, result):

            def light(_: Progress) -> tuple[np.ndarray, int]:
                pixels = selection.image(scan, result)
                return paint(density.picture(pixels), (0, 1), LIT), int(np.count_nonzero(pixels))

            workspace.views.submit(light, self._light, key=self.title)

    def _layers(self) -> tuple[LayerImage, ...]:
        """Return the layers of the run in view and of the latest components, in which any clusters can then be seen."""
        workspace = self._workspace
        runs = (run for run in reversed(workspace.experiment.runs) if isinstance(run.model, ComponentModel))
        own, *others = (Focus(workspace.scan, run) for run in (workspace.run, *runs))
        current = [focus.result for focus in (own, *others) if focus.result and not focus.is_outdated]
        return tuple(image for result in [one for one in current if one.layers][:2] for image in result.layers)

    def _offer_axes(self, cube: Cube, images: tuple[LayerImage, ...]) -> None:
        """Offer some layers, the indices and the bands. The first two layers of new components are chosen."""
        workspace, layers = self._workspace, dict[str, ImageSource]()
        assert workspace.scan is not None
        for image in images:
            layers.setdefault(image.layer.name, layer_source(cube, image))
        indices = (one for one in (*NAMED_INDICES.values(), workspace.view.index) if one and not one.why_not(cube))
        bands = [cube.axis.band_name(band) for band in range(cube.shape[2])]
        self._sources = {
            **layers,
            **{index.name: index_source(cube, index, workspace.scan.mask) for index in indices},
            **{name: band_source(cube, band) for band, name in enumerate(bands)},
        }
        usual = [*layers, *(bands[band] for band in usual_composite(cube).bands)]
        is_new = workspace.model_of(ComponentModel) and self._seen.is_new("run", workspace.view.run, bool(images))
        for choice, first in zip((self.across, self.up), usual, strict=False):
            stays = choice.currentData() in self._sources and not is_new
            choice.show_choices({name: name for name in self._sources}, choice.currentData() if stays else first)

    def _show(self, plotted: tuple[Density, Chart] | None) -> None:
        self._workspace.views.cancel(self.title)
        self._density, chart = plotted or (None, Chart("", "", []))
        caption = f"{chart.y_title} against {chart.x_title} for the pixels of {self._workspace.view.scan}."
        self.view.show_chart(chart, as_panel_of(self._workspace, None, caption=caption))
        self.lit.clear()
        self.outline.setData([], [])
        for item in (self.lit, self.outline):
            self.view.plot.box.addItem(item, ignoreBounds=True)
        self.state.setText(HINT)
        if plotted:
            self._refresh()

    def _light(self, lit: tuple[np.ndarray, int]) -> None:
        assert self._density is not None
        (left, right), (bottom, top), (picture, count) = self._density.x_ends, self._density.y_ends, lit
        self.lit.setImage(picture, levels=None, autoLevels=False, rect=QRectF(left, bottom, right - left, top - bottom))
        self.view.plot.matrix.setOpacity(FADED if count else 1)
        self.state.setText(f"{counted(count, 'pixel')} selected." if count else HINT)

    def _drag(self, event: Any, axis: int | None = None) -> None:
        event.accept()
        if event.isStart():
            self._corners = [self.view.plot.box.mapSceneToView(event.buttonDownScenePos()).toTuple()]
        self._corners.append(self.view.plot.box.mapSceneToView(event.scenePos()).toTuple())
        corners = np.array([*self._corners, self._corners[0]])
        self.outline.setData(*corners.T)
        if event.isFinish() and (density := self._density) and (scan := self._workspace.scan):

            def select(_: Progress) -> Selection:
                inside = density.within(corners)
                return Selection(
                    pixels=PixelSet(scan.name, LASSO, scan.shape, PackedImage.of(inside)) if inside.any() else None
                )

            self._workspace.views.submit(select, lambda new: self._workspace.set_view(selection=new), key=LASSO)

    def _make_class(self) -> None:
        if lasso := self._workspace.selection.pixels:
            ask_for_class(self, self._workspace, lambda _: [(lasso.scan, lasso.inside.array)], pixels=None)

    def _keep(self) -> None:
        if lasso := self._workspace.selection.pixels:
            step = Step(f"lasso {lasso.inside.digest}", "Inside the lasso", lasso.inside)
            self._workspace.edit("Mask", self._workspace.experiment.with_steps({lasso.scan: step}), pixels=None)

    def _save(self) -> None:
        save_charts(self, self._workspace, [self.view.plot.chart], self._workspace.view.scan or "", self.title)


def _plot(
    across: ImageSource, up: ImageSource, inside: PackedImage | None, progress: Progress
) -> tuple[Density, Chart]:
    x, y = (source.read(WHOLE, step) for source, step in progress.each([across, up]))
    density = Density.of(x, y, inside.array if inside else True)
    matrix = Matrix(density.picture(), density.x_ends, "Density (log)", density.y_ends)
    return density, Chart(across.title, up.title, [], matrix=matrix)
