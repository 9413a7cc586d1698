"""The dialog that asks how a file is laid out, and previews what each answer would give."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.core.wording import counted
from cubelens.engine.cube import display
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import open_source
from cubelens.engine.io.formats.layout import UnclearLayout, axes_by_wavelengths, chosen_cube, fitting_lists, own_part
from cubelens.engine.io.read_options import AXES, AXIS_TITLES, ReadOptions
from cubelens.engine.io.source import Source
from cubelens.engine.preparation import quality
from cubelens.gui.plots.spectrum_plot import Curve, SpectrumPlot
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import column, heading, row, text_label
from cubelens.gui.widgets.dialogs import Dialog, dialog_buttons
from cubelens.gui.widgets.fitted_image import FittedImage
from cubelens.gui.widgets.forms import ChoiceBox, Form
from cubelens.gui.widgets.theme import ACCENT
from cubelens.gui.workflows.wavelength_field import WavelengthField


class LayoutDialog(Dialog):
    """The question about one file's layout. `others` is the number of further files that the answer applies to."""

    answered = Signal(object)
    """Emitted with the previewed cube, whose source holds the chosen options."""

    def __init__(
        self, parent: QWidget, workspace: Workspace, source: Source, question: UnclearLayout, others: int
    ) -> None:
        super().__init__(parent, "How is this file laid out?")
        self._workspace, self._source, self._contents = workspace, source, question.contents
        self._shown: Cube | None = None  # holding it keeps its file unpacked until the scan is open
        self.dataset = ChoiceBox({cube.name: cube.title for cube in self._contents.cubes})
        self.axes, self.lists = ChoiceBox({}), ChoiceBox({})
        self.wavelengths = WavelengthField(workspace, self._fail)
        self.picture, self.plot, self.state = FittedImage(), SpectrumPlot(), text_label()
        self.plot.marker.hide()
        self._form = Form()
        for label, field in (("Data set", self.dataset), ("Axes", self.axes), ("Wavelength list", self.lists)):
            self._form.add(label, field)
        self._form.add("Wavelengths", self.wavelengths, ReadOptions.declared()["wavelengths"].help)
        self._form.rows.setRowVisible(self.dataset, self.dataset.count() > 1)
        title = f"Open all {others + 1} this way" if others else "Open"
        buttons, self.confirm = dialog_buttons(self, title)
        hint = text_label(
            "The right answer gives a sharp picture and smooth spectra. It is kept in the project.", quiet=True
        )
        preview = row(self.picture, self.plot)
        self.setLayout(column(heading(question.question), hint, self._form, preview, self.state, buttons, margin=12))
        self.resize(700, 460)
        self.dataset.currentIndexChanged.connect(self._offer_axes)
        self.axes.currentIndexChanged.connect(self._offer_lists)
        for changed in (self.lists.currentIndexChanged, self.wavelengths.submitted):
            changed.connect(self._preview)
        self.finished.connect(lambda: workspace.jobs.cancel("layout"))
        self._offer_axes()

    def accept(self) -> None:
        if self._shown and self._shown.source:
            self.answered.emit(self._shown)
            super().accept()

    def _offer_axes(self) -> None:
        cube = chosen_cube(self._contents, self.dataset.currentData())
        likeliest = cube.axes or axes_by_wavelengths(self._contents, cube) or cube.likely_axes
        self.axes.show_choices({axes: _shape_text(cube.shape, axes) for axes in AXES}, likeliest)
        self._offer_lists()

    def _offer_lists(self) -> None:
        cube = chosen_cube(self._contents, self.dataset.currentData())
        lists = fitting_lists(own_part(self._contents, cube), cube.shape[self.axes.currentData().index("b")])
        self.lists.set_choices({name: name for name in lists if len(lists) > 1})
        self._form.rows.setRowVisible(self.lists, len(lists) > 1)
        self._preview()

    def _preview(self) -> None:
        options = replace(
            self._source.options,
            dataset=self.dataset.currentData() if self.dataset.count() > 1 else "",
            axes=self.axes.currentData(),
            wavelengths=self.wavelengths.text().strip() or self.lists.currentData() or "",
        )
        source = Source(self._source.path, find_references=False, options=options)

        def work(progress: Progress) -> tuple[Cube, np.ndarray]:
            cube = open_source(source, progress)
            every = slice(None, None, 1 + max(cube.shape[:2]) // 600)
            composite = display.choose_composite(cube, ~cube.band_statistics.mostly_invalid)
            return cube, display.paint(display.read_composite(cube, composite, (every, every), progress), (0, 1))

        self.confirm.setEnabled(False)
        self.state.setText("Reading…")
        self._workspace.jobs.cancel("layout")
        self._workspace.jobs.submit(work, self._show, failed=self._fail, key="layout", title="Reading a preview")

    def _show(self, previewed: tuple[Cube, np.ndarray]) -> None:
        cube, rgba = previewed
        self._shown = cube
        image = QImage(rgba.tobytes(), rgba.shape[1], rgba.shape[0], QImage.Format.Format_RGBA8888).copy()
        self.picture.show_image(image)
        x, title = cube.axis.positions, cube.axis.title
        examples = cube.band_statistics.examples[::3]
        self.plot.show_curves([Curve("", ACCENT, x, spectrum) for spectrum in examples], spreads=False)
        self.plot.set_axes(title, "As stored", (x.min(), x.max()), finite_quantiles(examples, 0, 1))
        self.state.setText(f"{quality.size_text(cube)}, {cube.axis.span()}.")
        self.confirm.setEnabled(True)

    def _fail(self, error: Exception) -> None:
        self.picture.show_image(QImage())
        self.plot.show_curves([], spreads=False)
        self.state.setText(str(error))
        if not isinstance(error, CubelensError):
            self._workspace.show_error(error)


def _shape_text(shape: Sequence[int], axes: str) -> str:
    return " × ".join(counted(side, AXIS_TITLES[letter][:-1]) for side, letter in zip(shape, axes, strict=True))
