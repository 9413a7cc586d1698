"""The status bar: what is under the pointer, and how far the job has come."""

from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar

from cubelens.engine.core.wording import shortened
from cubelens.engine.model.model import Model
from cubelens.engine.report.legend import UNASSIGNED
from cubelens.gui.state.autosave import Autosaver
from cubelens.gui.state.view import Pixel, Reading
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import as_widget, button, row, text_label, tooltip

STEPS = 1000


class StatusBar(QStatusBar):
    def __init__(self, workspace: Workspace, autosaver: Autosaver) -> None:
        super().__init__(sizeGripEnabled=False)
        self._workspace = workspace
        self._autosaver = autosaver
        self.pointer, self.bands, self.saving, self.doing = (text_label(wrap=False) for _ in range(4))
        self.pointer.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.pointer.setIndent(6)
        self.saving.setContentsMargins(18, 0, 6, 0)
        self.bar = QProgressBar(maximum=STEPS, textVisible=False)
        self.bar.setFixedSize(160, 12)
        self.cancel = button("Cancel", workspace.jobs.cancel, "Stop the work in progress")
        self.job = as_widget(row(self.doing, self.bar, self.cancel, margin=(12, 0, 0, 0)))
        self.addWidget(self.pointer, 1)
        self.addPermanentWidget(self.bands)
        self.addPermanentWidget(self.saving)
        self.addPermanentWidget(self.job)
        self.setMinimumHeight(self.job.sizeHint().height() + 6)  # so that the window does not jump for each job
        self.job.hide()
        workspace.jobs.busy_changed.connect(self._show_busy)
        workspace.jobs.progressed.connect(self._show_progress)
        workspace.pointer.pointed.connect(self._show_pixel)
        workspace.changed.connect(self._show_bands)
        autosaver.changed.connect(self._show_saving)

    def _show_saving(self) -> None:
        store = self._autosaver.store
        state = "Saved" if store.is_named else "Autosaved, with no project name" if store.project else ""
        self.saving.setText("NOT SAVED" if self._autosaver.failing else state)
        self.saving.setToolTip(tooltip(f"Every change goes to {store.folder}"))

    def _show_busy(self, busy: bool) -> None:
        self._show_progress(0, "")
        self.job.setVisible(busy)

    def _show_progress(self, fraction: float, message: str) -> None:
        self.bar.setValue(round(fraction * STEPS))
        self.doing.setText(shortened(message, 60))

    def _show_bands(self) -> None:
        cube, kept = self._workspace.cube, self._workspace.kept
        self.bands.setText(f"{cube.quantity.label}, {kept.sum()} of {len(kept)} bands" if cube else "")

    def _show_pixel(self, pixel: Pixel | None) -> None:
        if pixel is None:
            self.pointer.clear()
            return
        model, reading, band = self._workspace.model, pixel.reading, self._workspace.view.band
        parts = [pixel.name]
        if band is not None:
            value = f"{pixel.spectrum[band]:.4g}".replace("nan", "invalid")
            parts.append(f"{value} at {pixel.cube.axis.band_name(band)}")
        if model and reading and reading.result is self._workspace.result:
            parts += _describe(reading, model)
        objects = self._workspace.scan.objects if self._workspace.scan else None
        if objects and (number := objects.footprints.array[pixel.line, pixel.sample]):
            parts.append(objects.items[number - 1].id)
        self.pointer.setText("   |   ".join(parts))


def _describe(reading: Reading, model: Model) -> list[str]:
    if not reading.label:
        return [UNASSIGNED + (": unfamiliar" if reading.is_unfamiliar else "")]
    membership = "" if reading.membership is None else f" ({reading.membership:.2f})"
    cluster = [model.legend[reading.label - 1].name + membership] if model.has_labels else []
    return [*cluster, *(f"{layer.name} {value:.4g}" for layer, value in reading.values.items())]
