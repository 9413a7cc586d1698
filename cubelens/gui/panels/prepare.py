"""The Prepare page, which sets how scans are calibrated, which bands are used and how spectra are transformed."""

from dataclasses import replace
from typing import Any

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.band_axis import UNITS
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.gui.panels.calibration import CalibrationForm
from cubelens.gui.panels.further_steps import FurtherSteps
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, as_widget, column, enable, scroll_area, text_label
from cubelens.gui.widgets.forms import Collapsible, Form, ParameterForm
from cubelens.gui.workflows.wavelength_field import WavelengthField

BAND_FIELDS = ("first_band", "last_band", "bad_bands", "signal_to_noise")


class PreparePanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.calibration = CalibrationForm(workspace)
        self.bands = ParameterForm(PreparationSettings, only=BAND_FIELDS)
        step_fields = PreparationSettings.declared().keys() - {*BAND_FIELDS, "range_unit"}
        self.steps = ParameterForm(PreparationSettings, only=step_fields)
        self.pixel = ParameterForm(Geometry, only=("sample_size", "line_size"))
        self.wavelengths, axis = WavelengthField(workspace, workspace.show_error), Form()
        self.wavelengths.submitted.connect(lambda text: self.calibration.change_option(("wavelengths", text)))
        axis.add("Wavelengths", self.wavelengths, ReadOptions.declared()["wavelengths"].help)
        self.hint = text_label(quiet=True)
        caution = "These spectra go below zero, so cluster them by spectral angle or Euclidean distance."
        self.caution = text_label(caution)
        bands = as_widget(column(axis, self.bands, self.hint))
        steps = as_widget(column(self.steps, FurtherSteps(workspace), self.caution))
        sections = (
            Collapsible(self.calibration, "Calibration", section=True, expanded=True),
            Collapsible(bands, "Bands", section=True, expanded=True),
            Collapsible(steps, "Smooth and transform", section=True),
            Collapsible(self.pixel, "Pixel size", section=True),
        )
        self.setLayout(column(scroll_area(column(*sections, None, margin=8))))
        for form in (self.bands, self.steps):
            form.edited.connect(self._change)
        self.pixel.edited.connect(self._change_pixel)
        workspace.changed.connect(self._refresh)
        workspace.jobs.task_failed.connect(self._show_wavelengths)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._workspace.set_view(preparing=True)

    def hideEvent(self, event: QHideEvent) -> None:
        if self.isHidden():  # and not only put away for an enlarged panel
            self._workspace.set_view(preparing=False)

    def _refresh(self) -> None:
        scan, preparation = self._workspace.scan, self._workspace.experiment.preparation
        if self._seen.is_new("preparation", preparation):
            self._show_preparation()
        axis = self._workspace.axis
        unit = "band numbers" if axis and axis.wavelengths is None else f"in {UNITS[self._workspace.range_unit]}"
        self.hint.setText(f"These are {unit}. From and To can also be dragged in the plot.")
        geometry = scan.geometry if scan else Geometry()
        if self._seen.is_new("geometry", geometry):
            self.pixel.show_values(geometry.values())
        if self._seen.is_new("source", scan and scan.source):
            self._show_wavelengths()
        self.wavelengths.setEnabled(scan is not None)
        enable(self.pixel, self._workspace.why_no_scan)

    def _show_wavelengths(self) -> None:
        self.wavelengths.show_text(self._workspace.scan.source.options.wavelengths if self._workspace.scan else "")

    def _show_preparation(self) -> None:
        self.caution.setVisible(self._workspace.experiment.preparation.goes_negative)
        for form in (self.bands, self.steps):
            form.show_values(self._workspace.experiment.preparation.values())

    def _change(self, change: tuple[str, Any]) -> None:
        self._workspace.prepare(**dict([change]))
        self._show_preparation()  # a refused value goes back to what holds

    def _change_pixel(self, change: tuple[str, Any]) -> None:
        self._workspace.edit_active(
            "Change pixel size", lambda scan: replace(scan, geometry=replace(scan.geometry, **dict([change])))
        )
