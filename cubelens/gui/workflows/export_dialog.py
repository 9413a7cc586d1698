"""The Export as dialog, which asks which files to write, at what size and where, and previews the figures."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QImage, QKeyEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from cubelens.engine.core.files import file_name
from cubelens.engine.core.progress import Progress
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import BUNDLE, KINDS, preview_figures
from cubelens.engine.model.run import Run
from cubelens.engine.report.page_size import MILLIMETRES
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import as_widget, check_box, column, enable, heading, row, text_label
from cubelens.gui.widgets.dialogs import Dialog, dialog_buttons
from cubelens.gui.widgets.fitted_image import FittedImage
from cubelens.gui.widgets.forms import ChoiceBox, Form, ParameterForm
from cubelens.gui.workflows import exporting
from cubelens.gui.workflows.path_field import PathField

PREVIEW_PIXELS = 1200


class ExportDialog(Dialog):
    def __init__(self, parent: QWidget, workspace: Workspace, run: Run, *, bundle: bool = False) -> None:
        super().__init__(parent, "Export paper bundle" if bundle else "Export as")
        self.resize(1000, 560)
        self._window, self._workspace, self._run, self._is_bundle = parent, workspace, run, bundle
        self.place = PathField("Choose a folder", str(exporting.export_place()))
        name = exporting.folder_name(run) + (" - bundle" if bundle else "")
        self.name = QLineEdit(name, placeholderText="None: straight into the folder above")
        self.name.setCursorPosition(0)
        ticked = BUNDLE if bundle else exporting.export_kinds()
        self.kinds = {key: check_box(kind.label, checked=key in ticked) for key, kind in KINDS.items()}
        self.page = ParameterForm(Page)
        self.page.show_values(exporting.export_page().values())
        self.figure = ChoiceBox({name: name for name in preview_figures(run, Page(), ())})
        self.preview, self.size_text = FittedImage(), text_label(quiet=True)
        form = Form()
        form.add("Save in", self.place, "Export uses this place from now on")
        form.add("Subfolder", self.name)
        buttons, self.confirm = dialog_buttons(self, "Export")
        for changed in (self.place.textChanged, *(box.toggled for box in self.kinds.values())):
            changed.connect(self._check)
        for changed in (self.page.edited, self.figure.currentIndexChanged):
            changed.connect(self._draw)
        self.finished.connect(lambda: workspace.jobs.cancel("figure preview"))
        choices = as_widget(column(*self.kinds.values(), self.page, None))
        shown = as_widget(column(self.figure, self.preview, self.size_text, grow=self.preview))
        halves = as_widget(row(choices, shown, grow=shown))
        self.setLayout(column(heading(f"{run.title}, on {run.scope}"), halves, form, buttons, grow=halves, margin=12))
        self.confirm.setDefault(True)
        self.confirm.setFocus()
        self._draw()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Keep Enter in a size field from exporting, so that the user first sees the new preview."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or not self.page.isAncestorOf(self.focusWidget()):
            super().keyPressEvent(event)

    def accept(self) -> None:
        place, name = self.place.path, self.name.text().strip()
        kinds = self._ticked()
        remembered = {"place": str(place), **self.page.values()} | ({} if self._is_bundle else {"kinds": kinds})
        for key, value in remembered.items():
            QSettings().setValue(f"export/{key}", value)
        export = partial(
            exporting.exporter(self._workspace, self._run, kinds), place / file_name(name) if name else place
        )
        remark = exporting.missing_objects_note(self._workspace, self._run, kinds)
        exporting.write_with_confirmation(self._window, self._workspace, export, remark)
        super().accept()

    def _draw(self) -> None:
        page, name = Page(**self.page.shown_values()), self.figure.currentData()
        experiment, run = self._workspace.experiment, self._run
        scans = [scan for scan in experiment.scans if run.result(scan.name)]
        small = replace(page, dpi=round(PREVIEW_PIXELS / page.inches))

        def work(_: Progress) -> QImage:
            write = preview_figures(experiment.linked(run), small, scans, experiment.zone_namer(run))[name]
            with tempfile.TemporaryDirectory() as folder:
                write(path := Path(folder, "preview.png"))
                return QImage(str(path))

        def show(image: QImage) -> None:
            height = page.figure_width * image.height() / image.width()
            pixels = " × ".join(f"{side / MILLIMETRES * page.dpi:,.0f}" for side in (page.figure_width, height))
            is_scaled = all(one.geometry.sample_size for one in scans)
            unscaled = "" if is_scaled else " For a scale bar, give the pixel size under Scans."
            self.size_text.setText(f"{page.figure_width:g} × {height:.0f} mm, about {pixels} pixels.{unscaled}")
            self.preview.show_image(image)

        if name:
            self._workspace.jobs.submit(work, show, key="figure preview", title="Drawing a preview")

    def _ticked(self) -> list[str]:
        return [key for key, box in self.kinds.items() if box.isChecked()]

    def _check(self) -> None:
        no_kinds = "" if self._ticked() else "Tick a kind of file."
        enable(self.confirm, no_kinds if self.place.path.is_absolute() else "Choose a folder.")
