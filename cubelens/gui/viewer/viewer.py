"""The cube viewer: a colour composite, one band, an index or a derived map, with the controls for how it is shown."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QWidget
from superqt import QRangeSlider

from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube import display
from cubelens.engine.cube.cube import Cube
from cubelens.engine.export.images import write_map
from cubelens.engine.model.derived_maps import DissimilarityMap, MembershipMap
from cubelens.engine.model.layers import LayerImage
from cubelens.engine.preparation.bands import kept_bands
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.selection.indices import index_for
from cubelens.gui.plots.canvas import Canvas
from cubelens.gui.plots.colour_bar import ColourBar
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.viewer.derived import derived_map
from cubelens.gui.viewer.image_source import ImageSource, Levels
from cubelens.gui.viewer.overlays import Overlays
from cubelens.gui.widgets.clipboard import mark_as_figure
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    as_widget,
    check_box,
    column,
    enable,
    row,
    slider,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.index_picker import IndexPicker
from cubelens.gui.widgets.theme import colour_map
from cubelens.gui.workflows.exporting import FIGURE_FILTERS, save_one_file

COLOUR_MAPS = {"grey": "Grey", "viridis": "Viridis", "inferno": "Inferno", "cividis": "Cividis", "turbo": "Turbo"}
MODES = {
    "composite": "True colour",
    "band": "One band",
    "index": "Index",
    "membership": "Membership",
    "uncertainty": "Uncertainty",
    "dissimilarity": "Dissimilarity",
    "layer": "Prediction",
}
CONTRAST_RANGE, USUAL_CONTRAST = (-25, 150), (0, 100)  # in percent of the range that holds most pixels
OPACITY = 75
PICTURE_FILTERS = f"{FIGURE_FILTERS};;Values (*.tif)"


class Viewer(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self._source: ImageSource | None = None
        # The colour map and the clusters' opacity that each mode was last shown with.
        self._mode, self._styles = "composite", {**dict.fromkeys(MODES, ("viridis", 0)), "band": ("grey", 0)}
        self._read: tuple[object, np.ndarray, Levels] | None = None  # so that a new contrast needs no new read

        self.canvas = Canvas()
        self.picture = self.canvas.add_layer()
        self.overlays = Overlays(self.canvas, workspace)
        self.colour_bar = ColourBar()
        self.mode = ChoiceBox(MODES, letters=10)
        self.band = slider(tip="Drag to see one band")
        self.band_name = text_label(wrap=False)
        self.band_name.setMinimumWidth(self.fontMetrics().horizontalAdvance("00000.0 cm⁻¹"))
        self.index = IndexPicker(stacked=False)
        self.caption, self.layer_choice = text_label(quiet=True), ChoiceBox({})
        self.colours = ChoiceBox(COLOUR_MAPS)
        self.contrast = QRangeSlider(Qt.Orientation.Horizontal)
        self.contrast.setRange(*CONTRAST_RANGE)
        self.contrast.setValue(USUAL_CONTRAST)
        self.contrast.setToolTip(tooltip("The values shown as darkest and brightest"))
        self.opacity = slider(OPACITY)
        self.saturation = check_box("Saturated", checked=True)

        upper = row(self.mode, self.band, self.band_name, self.layer_choice, self.caption, self.colours, grow=self.band)
        upper.setStretchFactor(self.caption, 1)
        captions = [text_label(text, wrap=False) for text in ("Contrast", "  Clusters")]
        lower = row(captions[0], self.contrast, captions[1], self.opacity, self.saturation)
        figure = mark_as_figure(as_widget(row(self.canvas, self.colour_bar, grow=self.canvas)))
        self.setLayout(column(figure, column(upper, self.index, lower, margin=6), grow=figure))

        self.mode.activated.connect(self._choose_mode)
        self.band.valueChanged.connect(lambda band: workspace.set_view(band=band))
        self.index.changed.connect(lambda: workspace.set_view(index=self.index.index()))
        self.layer_choice.activated.connect(lambda index: workspace.set_view(layer=index))
        self.canvas.pointed.connect(workspace.point_at)
        sliders = self.contrast.valueChanged, self.opacity.valueChanged
        controls = self.colours.currentIndexChanged, *sliders, self.saturation.toggled
        for changed in (workspace.changed, workspace.band_changed, self.canvas.window_changed, *controls):
            changed.connect(self._refresh)

    @property
    def shows_values(self) -> bool:
        """Whether the picture is of one number for each pixel."""
        return self._source is not None and not isinstance(self._source.shown, display.Composite)

    def export_picture(self) -> None:
        """Save the values in view at full resolution, in the current colours and contrast, and inside any mask."""
        source, scan, result = self._source, self._workspace.scan, self._workspace.result
        if source and scan:
            colours, levels = colour_map(self.colours.currentData()), self.colour_bar.levels

            def write(path: Path) -> None:
                values, _ = source.read(display.WHOLE, SILENT)
                if scan.mask.inside:
                    values = np.where(scan.mask.inside.array, values, np.nan)
                unfamiliar = result.unfamiliar if result and isinstance(source.shown, LayerImage) else None
                appearance = {"colours": colours, "levels": levels, "grey": unfamiliar and unfamiliar.array}
                write_map(values, scan.geometry, path, title=scan.name, label=source.label, **appearance)

            name = f"{scan.name} {source.label}.png"
            save_one_file(self, self._workspace, "Export picture", name, PICTURE_FILTERS, write)

    def _choose_mode(self) -> None:
        mode, cube = self.mode.currentData(), self._workspace.cube
        derived = "" if mode in ("composite", "band", "index") else mode
        index = index_for(cube, self.index.index()) if cube and mode == "index" else None
        self._workspace.set_view(band=self.band.value() if mode == "band" else None, index=index, derived=derived)

    def _refresh(self) -> None:
        scan, cube, view = self._workspace.scan, self._workspace.cube, self._workspace.view
        if scan is None:
            return
        if self._seen.is_new("scan", scan.name, cube is None):
            self._workspace.views.cancel("picture")
            self._seen.is_new("picture")
            self.picture.clear()
        self.canvas.set_scan(scan.shape, scan.geometry)
        self._source = None
        if cube:
            usual_bands = kept_bands(cube, PreparationSettings())  # whatever range is analysed
            composite = display.choose_composite(cube, usual_bands)
            derived, caption = derived_map(self._workspace)
            self.caption.setText(caption)
            self._source = ImageSource(cube, derived or view.index or (composite if view.band is None else view.band))
            self._show_bands(cube, composite)
        self._show_controls()
        if self._source:
            self._request_picture(self._source)
        opacity = self.opacity.value() / 100 if cube else 1
        self.overlays.draw(scan, opacity=opacity, saturation=self.saturation.isChecked())

    def _show_bands(self, cube: Cube, composite: display.Composite) -> None:
        band = self._workspace.view.band
        with QSignalBlocker(self.band):
            if self.band.maximum() != cube.shape[2] - 1:
                self.band.setMaximum(cube.shape[2] - 1)
                self.band.setValue(composite.bands[1])
            self.band.setValue(self.band.value() if band is None else band)
        self.band_name.setText(cube.axis.band_name(self.band.value()))
        self.mode.setItemText(0, "True colour" if composite.true_colour else "False colour")
        self.mode.setToolTip(tooltip("Red, green and blue: " + ", ".join(map(cube.axis.band_name, composite.bands))))

    def _show_controls(self) -> None:
        workspace, view = self._workspace, self._workspace.view
        mode = view.derived or ("index" if view.index else "composite" if view.band is None else "band")
        self.mode.choose(mode)
        if mode != self._mode:  # clusters over a band or an index would belie its colour bar
            self._styles[self._mode] = self.colours.currentData(), self.opacity.value()
            self._mode = mode
            with QSignalBlocker(self.colours), QSignalBlocker(self.opacity):
                self.colours.choose(self._styles[mode][0])
                self.opacity.setValue(self._styles[mode][1])
        is_new_run = self._seen.is_new("run", view.run, view.clusters) and view.run
        if is_new_run and not (self.opacity.value() or view.derived):
            with QSignalBlocker(self.opacity):
                self.opacity.setValue(OPACITY)
        if self._seen.is_new("index", view.index) and view.index:
            self.index.show_index(view.index)
        self.index.setVisible(mode == "index")
        for widget in (self.band, self.band_name):
            widget.setVisible(mode in ("composite", "band"))
        self.caption.setVisible(mode not in ("composite", "band"))
        layers = workspace.model.layers if workspace.model else ()
        if self._seen.is_new("layers", layers, view.layer):
            self.layer_choice.show_choices(dict(enumerate(layer.name for layer in layers)), view.layer)
        self.layer_choice.setVisible(mode == "layer" and len(layers) > 1)
        for control in (self.mode, self.band, self.contrast):
            control.setEnabled(workspace.cube is not None)
        self.band_name.setEnabled(mode == "band")
        self.colour_bar.setVisible(self.shows_values)
        is_colour = mode == "composite"
        enable(self.colours, "Colour maps do not apply to a colour picture." if is_colour else "", "Colour map")
        has_clusters = workspace.result and workspace.model and workspace.model.has_labels
        enable(self.opacity, "" if has_clusters else "There are no clusters for this scan yet.", "Opacity")
        why_not = "No pixel is saturated." if workspace.saturated is None else ""
        enable(self.saturation, why_not, "Mark saturated pixels in red")

    def _request_picture(self, source: ImageSource) -> None:
        shares, map_name = np.array(self.contrast.value()) / 100, self.colours.currentData()
        window = self.canvas.visible_window
        if not self._seen.is_new("picture", source, window, *shares, map_name):
            return
        colours = None if isinstance(source.shown, display.Composite) else colour_map(map_name)

        def paint(progress: Progress) -> tuple[np.ndarray, Levels]:
            read = self._read
            if read is None or read[0] != (source, window):
                read = self._read = (source, window), *source.read(window, progress)
            _, values, (low, high) = read
            levels = float(low + shares[0] * (high - low)), float(low + shares[1] * (high - low))
            return display.paint(values, levels, colours), levels

        def show(painted: tuple[np.ndarray, Levels]) -> None:
            self.canvas.show_image(self.picture, painted[0], window)
            if colours is not None:
                self.colour_bar.show_scale(colours, painted[1], source.label)

        def failed(error: Exception) -> None:
            self.picture.clear()  # the last picture must not pass for this one
            self._workspace.show_error(error)

        # What takes a pass through the whole cube is a job, with progress and Cancel.
        is_slow = isinstance(source.shown, MembershipMap | DissimilarityMap)
        self._workspace.jobs.cancel("picture")
        if is_slow:
            self._workspace.views.cancel("picture")
            if self._read is None or self._read[0] != (source, window):
                self.picture.clear()
        worker = self._workspace.jobs if is_slow else self._workspace.views
        worker.submit(paint, show, failed=failed, key="picture", title="Drawing")
