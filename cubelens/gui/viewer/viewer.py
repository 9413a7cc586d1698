"""The cube viewer: the image of the scan in view, with the controls for what it shows and how."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, QSize, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.progress import SILENT
from cubelens.engine.cube import display
from cubelens.engine.cube.cube import Cube
from cubelens.engine.export.images import write_map
from cubelens.engine.selection.indices import index_for
from cubelens.gui.plots.histogram import Histogram
from cubelens.gui.plots.panel_source import PanelJob, offer_panel
from cubelens.gui.state.pictures import MODES, usual_composite
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.viewer.image_view import Appearance, ImageView
from cubelens.gui.viewer.picture_panel import picture_job
from cubelens.gui.widgets.controls import ChangeTracker, as_widget, check_box, column, row, slider, text_label, tooltip
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.index_picker import IndexPicker
from cubelens.gui.widgets.theme import colour_map
from cubelens.gui.workflows.exporting import FIGURE_FILTERS, save_one_file

COLOUR_MAPS = {"grey": "Grey", "viridis": "Viridis", "inferno": "Inferno", "cividis": "Cividis", "turbo": "Turbo"}
OPACITY = 75
PICTURE_FILTERS = f"{FIGURE_FILTERS};;Values (*.tif)"
SETTLING = 120  # ms after the last pan or zoom at which a preview follows
ONE_ROW = 700  # the width in points below which the controls take two rows


class Viewer(QWidget):
    appearance_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        # The colour map and the clusters' opacity that each mode was last shown with.
        self._mode, self._looks = "composite", {**dict.fromkeys(MODES, ("viridis", 0)), "band": ("grey", 0)}
        self.image = ImageView(workspace)
        self.canvas, self.image.overlays.shows_previews = self.image.canvas, True
        settled = QTimer(self, singleShot=True, interval=SETTLING)
        settled.timeout.connect(lambda: workspace.previews.look_at(self.canvas.spans_in_view()))
        self.canvas.box.sigRangeChanged.connect(lambda: settled.start())
        offer_panel(self.canvas, self._panel_job)

        self.mode, self.layer_choice, self.colours = ChoiceBox(dict(MODES)), ChoiceBox({}), ChoiceBox(COLOUR_MAPS)
        self.mode.setMinimumContentsLength(10)
        self.mode.setAccessibleName("Show")
        self.band, self.band_name = slider(tip="Drag to see one band"), text_label(wrap=False)
        self.band_name.setMinimumWidth(self.fontMetrics().horizontalAdvance("0000.0 cm⁻¹"))
        self.channels = [ChoiceBox({}) for _ in range(3)]
        for channel, name in zip(self.channels, ("Red", "Green", "Blue"), strict=True):
            channel.setAccessibleName(name)
            channel.setToolTip(tooltip(f"What is shown in {name.lower()}"))
            channel.setMinimumContentsLength(9)
            channel.currentIndexChanged.connect(self._choose_channels)
        self.index, self.caption = IndexPicker(stacked=False), text_label(quiet=True)
        self.histogram, self.opacity = Histogram(), slider(OPACITY, tip="How strongly the clusters cover the picture")
        self.opacity.setFixedWidth(80)
        self.opacity_name = text_label("Overlay", wrap=False)
        self.saturation = check_box("Saturated", checked=True, tip="Mark saturated pixels in red")
        what = row(
            self.mode, self.band, self.band_name, *self.channels, self.layer_choice, self.caption, grow=self.band
        )
        for stretching in (self.caption, *self.channels):
            what.setStretchFactor(stretching, 1)
        how = row(self.colours, self.histogram, self.opacity_name, self.opacity, self.saturation, grow=self.histogram)
        self._controls = row(what, how, grow=what, spacing=12)
        self.footer = as_widget(column(None, self.index, self._controls, margin=(6, 0, 6, 3), spacing=3))
        self.setLayout(column(self.image, self.footer, grow=self.image, spacing=3))

        self.mode.activated.connect(self._choose_mode)
        self.band.valueChanged.connect(lambda band: workspace.show_picture("band", band=band))
        self.index.changed.connect(lambda: workspace.show_picture("index", index=self.index.index()))
        self.layer_choice.activated.connect(lambda index: workspace.show_picture(layer=index))
        self.histogram.threshold_moved.connect(self._move_threshold)
        self.canvas.pointed.connect(workspace.pointer.point_at)
        self.image.painted.connect(self._show_histogram)
        for changed in (
            workspace.changed,
            workspace.band_changed,
            self.canvas.window_changed,
            self.colours.currentIndexChanged,
            self.histogram.contrast_changed,
            self.opacity.valueChanged,
            self.saturation.toggled,
        ):
            changed.connect(self._refresh)

    @property
    def appearance(self) -> Appearance:
        opacity = self.opacity.value() / 100
        return Appearance(self.histogram.contrast, self.colours.currentData(), opacity, self.saturation.isChecked())

    @property
    def shows_values(self) -> bool:
        """Whether the picture is of one number for each pixel."""
        return bool(self.image.source and self.image.source.title)

    def minimumSizeHint(self) -> QSize:
        return QSize(400, 200)  # with the controls in two rows

    def resizeEvent(self, event: QResizeEvent) -> None:
        directions = self._controls.Direction
        self._controls.setDirection(directions.LeftToRight if self.width() >= ONE_ROW else directions.TopToBottom)
        self._controls.setSpacing(12 if self.width() >= ONE_ROW else 3)

    def export_picture(self) -> None:
        """Save the picture at full resolution, in the colours and contrast that are showing, inside any mask."""
        workspace = self._workspace
        if not ((source := self.image.source) and (scan := workspace.scan)):
            return
        colours, levels = colour_map(self.colours.currentData()), self.image.colour_bar.levels
        unfamiliar = workspace.result.unfamiliar if workspace.result and self._mode == "layer" else None

        def write(path: Path) -> None:
            values = source.read(display.WHOLE, SILENT)
            if scan.mask.inside:
                values = np.where(scan.mask.inside.array, values, np.nan)
            appearance = {"colours": colours, "levels": levels, "grey": unfamiliar and unfamiliar.array}
            write_map(values, scan.geometry, path, title=scan.name, label=source.title, **appearance)

        save_one_file(self, workspace, "Export picture", f"{scan.name} {source.title}.png", PICTURE_FILTERS, write)

    def _panel_job(self) -> PanelJob | None:
        appearance = replace(self.appearance, usual=self.histogram.usual)
        return picture_job(self._workspace, self.image, self._workspace.focus, appearance)

    def _choose_mode(self) -> None:
        if cube := self._workspace.cube:
            mode, rgb = self.mode.currentData(), self._workspace.view.picture.rgb or usual_composite(cube).bands
            index = {"index": index_for(cube, self.index.index())} if mode == "index" else {}
            self._workspace.show_picture(mode, band=self.band.value(), rgb=rgb, **index)

    def _choose_channels(self) -> None:
        self._workspace.show_picture(None, **{self._mode: tuple(channel.currentIndex() for channel in self.channels)})

    def _move_threshold(self, level: float) -> None:
        if threshold := self._workspace.view.threshold:
            self._workspace.set_view(threshold=(level, threshold[1]))

    def _show_histogram(self, counts: np.ndarray, usual: tuple[float, float]) -> None:
        self.histogram.show_counts(counts, usual)
        self.appearance_changed.emit()

    def _refresh(self) -> None:
        if cube := self._workspace.cube:
            self._show_bands(cube)
        self._restore_look()
        self.image.show_scan(self._workspace.focus, self.appearance)
        self._show_controls()
        self.appearance_changed.emit()

    def _show_bands(self, cube: Cube) -> None:
        picture = self._workspace.view.picture
        if self._seen.is_new("cube", cube):
            composite = usual_composite(cube)
            self.mode.setItemText(0, "True colour" if composite.true_colour else "False colour")
            self.mode.setToolTip(
                tooltip("Red, green and blue: " + ", ".join(map(cube.axis.band_name, composite.bands)))
            )
            if self.band.maximum() != cube.shape[2] - 1:
                with QSignalBlocker(self.band):
                    self.band.setMaximum(cube.shape[2] - 1)
                    self.band.setValue(composite.bands[1])
        if picture.band is not None:
            with QSignalBlocker(self.band):
                self.band.setValue(picture.band)
        self.band_name.setText(cube.axis.band_name(self.band.value()))
        layers = self._workspace.model.layers if self._workspace.model else ()
        if picture.mode in ("rgb", "layers") and self._seen.is_new("channels", cube, picture.mode, layers):
            is_rgb = picture.mode == "rgb"
            names = list(map(cube.axis.band_name, range(cube.shape[2]))) if is_rgb else [one.name for one in layers]
            for channel, letter, n in zip(self.channels, "RGB", picture.rgb if is_rgb else picture.layers, strict=True):
                channel.setMinimumContentsLength(9 if is_rgb else min(3 + max(map(len, names), default=0), 15))
                channel.show_choices(dict(enumerate(f"{letter}  {name}" for name in names)), min(n, len(names) - 1))

    def _restore_look(self) -> None:
        """Bring back a mode's own colours and opacity, since clusters over a band would belie its colour bar."""
        view = self._workspace.view
        with QSignalBlocker(self.colours), QSignalBlocker(self.opacity):
            if view.picture.mode != self._mode:
                self._looks[self._mode] = self.colours.currentData(), self.opacity.value()
                self._mode = view.picture.mode
                self.colours.choose(self._looks[self._mode][0])
                self.opacity.setValue(self._looks[self._mode][1])
            is_preview = self._workspace.previews.current is not None
            has_changed = self._seen.is_new("run", view.run, view.selection.clusters, is_preview)
            is_news = has_changed and (view.run or is_preview)
            if is_news and not self.opacity.value() and self._mode in ("composite", "rgb", "band", "index"):
                self.opacity.setValue(OPACITY)

    def _show_controls(self) -> None:
        workspace, view, mode = self._workspace, self._workspace.view, self._mode
        self.mode.choose(mode)
        if mode == "index" and self._seen.is_new("indices", workspace.cube):
            self.index.offer_for(workspace.cube)
        if self._seen.is_new("index", view.index) and view.index:
            self.index.show_index(view.index)
        layers = workspace.model.layers if workspace.model else ()
        if self._seen.is_new("layers", layers, view.picture.layer):
            self.layer_choice.show_choices(dict(enumerate(layer.name for layer in layers)), view.picture.layer)
        self.caption.setText(self.image.caption)
        self.histogram.has_units = self.shows_values
        self.histogram.show_threshold(view.threshold[0] if view.threshold and view.index else None)
        has_overlay = bool(
            workspace.previews.current or (workspace.result and workspace.model and workspace.model.has_labels)
        )
        shown: tuple[tuple[Sequence[QWidget], bool], ...] = (
            ([self.band, self.band_name], mode in ("composite", "band")),
            (self.channels, mode == "rgb" or (mode == "layers" and bool(layers))),
            ([self.index], mode == "index"),
            ([self.caption], mode not in ("composite", "rgb", "band", "layers") or bool(self.image.caption)),
            ([self.layer_choice], mode == "layer" and len(layers) > 1),
            ([self.colours], self.shows_values),
            ([self.opacity_name, self.opacity], has_overlay),
            ([self.saturation], workspace.saturated is not None),
        )
        for widgets, is_shown in shown:
            for widget in widgets:
                widget.setVisible(is_shown)
        for control in (self.mode, self.band, self.histogram):
            control.setEnabled(workspace.cube is not None)
        self.band_name.setEnabled(mode == "band")
