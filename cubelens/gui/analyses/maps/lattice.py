"""The panel with the lattice of the map in view. It is that run's legend, and is linked to the image both ways."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.maps import colouring as colourings
from cubelens.engine.analyses.maps.drawing import MapSnapshot, by_legend, drawing_of
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.lab.design import values_by_label
from cubelens.engine.model.run import Run
from cubelens.engine.model.zones import zones_of
from cubelens.engine.report.drawing import Colouring, Drawing
from cubelens.engine.report.legend import Entry
from cubelens.gui.analyses.maps.lattice_view import LatticeView
from cubelens.gui.analyses.maps.unit_actions import UnitActions
from cubelens.gui.plots.colour_bar import ColourBar
from cubelens.gui.plots.key import MAX_KEY_ENTRIES, key_text
from cubelens.gui.plots.panel_source import PanelJob, figure_tool_button, offer_panel, panel_job
from cubelens.gui.state.view import Pixel
from cubelens.gui.state.workers import Worker
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.clipboard import add_copy_action, mark_as_figure
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    as_widget,
    check_box,
    column,
    enable,
    row,
    slider,
    text_label,
    tool_button,
    tooltip,
    widget_action,
)
from cubelens.gui.widgets.enlarging import EnlargeButton
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.theme import PICKED, colour_map
from cubelens.gui.workflows.exporting import FIGURE_FILTERS, save_one_file
from cubelens.gui.workflows.figures import as_panel_of

COLOURINGS = {"code": "Colour code", "u-matrix": "U-matrix", "hits": "Hits", "band": "One band", "spectra": "Spectra"}
LAB = "Lab values: "

Area = tuple[Entry, PackedImage, int]
"""A region or an object, as its legend entry, an image, and the number that its pixels have in that image."""


class LatticePanel(QWidget):
    wanted_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self._painter = Worker(workspace, workspace.show_error)
        self._training: MapSnapshot | None = None
        self.colouring = ChoiceBox(dict(COLOURINGS))
        self.colouring.setToolTip(tooltip("What the units show. In the U-matrix, bright ridges part materials"))
        self.in_data = check_box("PCA", tip="The lattice lying among the pixels, where its twists can be seen")
        self.export = tool_button("export", "Figure…", self._export)
        self.band = slider(tip="The band that colours the units")
        self.view, self.colour_bar, self.about = LatticeView(), ColourBar(), text_label(quiet=True, rich=True)
        self.about.setFixedHeight(2 * self.fontMetrics().lineSpacing())
        self.about.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.actions_on_units = UnitActions(workspace)
        add_copy_action(self.view)
        offer_panel(self.view, self._panel_job)
        self.view.addAction(self.actions_on_units.ungroup)
        self._clear = widget_action(
            self.view, "Clear selection", lambda: workspace.set_view(clusters=frozenset()), "Esc"
        )
        choices = row(
            self.colouring,
            self.in_data,
            self.export,
            figure_tool_button(self.view),
            EnlargeButton(self, "lattice"),
            grow=self.colouring,
            spacing=3,
        )
        picture = mark_as_figure(as_widget(row(self.view, self.colour_bar, grow=self.view)))
        self.setLayout(column(choices, self.band, picture, self.about, self.actions_on_units, grow=picture, margin=4))
        self.view.picked.connect(self._pick)
        self.view.hovered.connect(self._highlight)
        workspace.pointer.pointed.connect(self._highlight_under)
        workspace.jobs.previewed.connect(self._watch)
        workspace.jobs.task_ended.connect(lambda: self._watch(None))
        controls = self.colouring.currentIndexChanged, self.in_data.toggled, self.band.valueChanged
        for changed in (workspace.changed, workspace.band_changed, *controls):
            changed.connect(self._refresh)
        self._refresh()

    @property
    def is_wanted(self) -> bool:
        """Whether there is a lattice to show, because a map is in view or is being trained."""
        return bool(self._training or self._workspace.model_of(MapModel))

    def _watch(self, preview: object) -> None:
        if self._training or isinstance(preview, MapSnapshot):
            self._training = preview if isinstance(preview, MapSnapshot) else None
            self._refresh()

    def _refresh(self) -> None:
        workspace, run, model = self._workspace, self._workspace.run, self._workspace.model_of(MapModel)
        if self._seen.is_new("wanted", self.is_wanted):
            self.wanted_changed.emit()
        self._clear.setEnabled(bool(workspace.selection.clusters))
        self.view.show_picked([] if self._training else [label - 1 for label in workspace.selection.clusters])
        self.actions_on_units.setEnabled(not self._training)
        self.colouring.setEnabled(not self._training)
        enable(self.export, "The map is still training." if self._training else "", "Save this view for a paper")
        if run and model:
            self._fill_choices(run, model)
        self.band.setVisible(self.colouring.currentData() == "band")
        colouring, areas = workspace.experiment.run(key := self.colouring.currentData()) or key, self._areas()
        state: tuple[object, ...] = (
            self._training or (run if model else None),
            self.in_data.isChecked(),
            run and model and workspace.experiment.zone_namer(run),
        )
        if str(key).startswith(LAB):
            state += workspace.experiment.design, workspace.experiment.scans
        if not self._seen.is_new("drawing", *state, colouring, self.band.value(), areas, areas and workspace.view.scan):
            return
        if self._seen.is_new("subject", bool(self._training), workspace.view.run) or not self.is_wanted:
            self._painter.cancel()
            self._show(None)
        if self.is_wanted:
            self._painter.submit(self._work(colouring, areas), self._show, key="drawing")

    def _fill_choices(self, run: Run, model: MapModel) -> None:
        """Offer the other runs on these scans and the lab values as colourings, and the model's bands on the slider."""
        others = [
            other
            for other in reversed(self._workspace.experiment.runs)
            if other.id != run.id and other.model.has_labels and any(other.result(scan.name) for scan in run.scans)
        ]
        choices = COLOURINGS | {other.id: f"Majority of {other.title}" for other in others}
        sheets = (sheet for sheet in self._workspace.experiment.design.sheets if sheet.joined_to != "spectra")
        choices |= {LAB + title: LAB + title for sheet in sheets for title in sheet.others if title in sheet.numeric}
        if self._seen.is_new("choices", choices):
            self.colouring.set_choices(choices)
        bands, shown = len(model.preparation.kept), self._workspace.view.band
        with QSignalBlocker(self.band):
            if self.band.maximum() != bands - 1:
                self.band.setMaximum(bands - 1)
                self.band.setValue(bands // 2)
            if self._seen.is_new("band", shown) and shown is not None and len(self._workspace.kept) == bands:
                self.band.setValue(shown)

    def _areas(self) -> list[Area]:
        scan, selection = self._workspace.scan, self._workspace.selection
        areas = [(Entry(region.name, region.colour), region.inside, 1) for region in self._workspace.picked_regions]
        if scan and (objects := scan.objects):
            picked = selection.object_entries(scan, MAX_KEY_ENTRIES)
            areas += [(entry, objects.pixels, label) for label, entry in picked.items()]
        if pixels := selection.pixels_in(scan):
            areas.append((Entry(pixels.name, PICKED), pixels.inside, 1))
        return areas

    def _work(self, colouring: Run | str, areas: list[Area]) -> Callable[[Progress], Drawing]:
        run, model, result = self._workspace.run, self._workspace.model_of(MapModel), self._workspace.result
        colours, band, in_data = colour_map("viridis"), self.band.value(), self.in_data.isChecked()
        if snapshot := self._training:
            return lambda _: drawing_of(snapshot, colourings.by_u_matrix(snapshot, colours), in_data=in_data)
        experiment = self._workspace.experiment
        assert run is not None
        assert model is not None

        def work(progress: Progress) -> Drawing:
            ways: dict[object, Callable[[], Colouring]] = {
                "code": partial(by_legend, model.legend),
                "u-matrix": partial(colourings.by_u_matrix, model.snapshot, colours),
                "hits": partial(colourings.by_hits, run, colours),
                "band": partial(colourings.by_band, model, band, colours),
                "spectra": partial(colourings.by_spectra, model),
            }
            if isinstance(colouring, Run):
                coloured = colourings.by_majority(run, colouring, progress)
            elif (title := colouring.removeprefix(LAB)) != colouring:
                values = values_by_label(experiment.design, title, experiment.scans, run)
                coloured = colourings.by_values(title, values, colours)
            else:
                coloured = ways[colouring]()
            marks = [
                (entry, np.bincount(result.labels[image.array == number], minlength=len(model.legend) + 1)[1:])
                for entry, image, number in areas
                if result
            ]
            drawing = drawing_of(model.snapshot, coloured, model.legend, in_data=in_data)
            namer = experiment.zone_namer(run)
            return replace(drawing.with_zones(zones_of(run, namer, progress)) if namer else drawing, marks=marks)

        return work

    def _show(self, drawing: Drawing | None) -> None:
        self.view.show_drawing(drawing)
        scale = drawing and drawing.colouring.scale
        self.colour_bar.setVisible(bool(scale))
        if scale:
            self.colour_bar.show_scale(scale.colours, scale.levels, "")
        self._highlight(None)

    def _highlight_under(self, pixel: Pixel | None) -> None:
        if self._workspace.has_lattice:
            reading = pixel and pixel.reading
            label = reading.label if reading and reading.result is self._workspace.result else 0
            self._highlight(label - 1 if label else None)

    def _highlight(self, unit: int | None) -> None:
        drawing, model, result = self.view.drawing, self._workspace.model_of(MapModel), self._workspace.result
        self.view.highlight(unit)
        if self._training or drawing is None or model is None:
            self.about.setText("Training: distances to neighbours." if self._training else "")
            return
        colouring = drawing.colouring
        self.about.setToolTip(tooltip(*model.notes))
        if unit is not None:
            size = f": {counted(result.sizes[unit + 1], 'pixel')} in this scan" if result else ""
            key = key_text([(model.legend[unit].name + size, model.legend[unit].colour)])
            self.about.setText(key + tooltip(*colouring.about[unit : unit + 1]))
            return
        keyed = [(entry.name, entry.colour) for entry in drawing.key[:MAX_KEY_ENTRIES]]
        title = f"{colouring.title}. " if colouring.scale else ""
        self.about.setText(key_text(keyed) or tooltip(title + model.held_out.brief))

    def _pick(self, units: set[int]) -> None:
        if not self._training:
            self._workspace.set_view(clusters=frozenset(unit + 1 for unit in units))

    def _panel_job(self) -> PanelJob | None:
        if self._training or not ((drawing := self.view.drawing) and (run := self._workspace.run)):
            return None
        caption = f"{drawing.colouring.title}: {run.title}."
        return panel_job(drawing, as_panel_of(self._workspace, run, title=run.title, caption=caption))

    def _export(self) -> None:
        if (drawing := self.view.drawing) and (model := self._workspace.model_of(MapModel)):

            def write(path: Path) -> None:
                from cubelens.engine.export.lattice_figure import write_lattice_figure

                write_lattice_figure(drawing, model.title, path)

            name = f"{model.title} - {drawing.colouring.title}{' in PCA' if drawing.axis_titles else ''}.png"
            save_one_file(self, self._workspace, "Save figure", name, FIGURE_FILTERS, write)
