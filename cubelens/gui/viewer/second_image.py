"""The image beside the viewer's own: another scan or another run, on the same scale and with the same zoom."""

from dataclasses import replace

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from cubelens.gui.plots.key import MAX_KEY_ENTRIES, key_label, key_text
from cubelens.gui.plots.panel_source import offer_panel
from cubelens.gui.state.view import Focus
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.viewer.image_view import Appearance, ImageView
from cubelens.gui.viewer.picture_panel import picture_job
from cubelens.gui.viewer.viewer import Viewer
from cubelens.gui.widgets.controls import ChangeTracker, as_widget, column, row, set_text_or_hide, text_label
from cubelens.gui.widgets.equal_heights import EqualHeights
from cubelens.gui.widgets.forms import ChoiceBox

SAME, NONE = "same", "none"


class SecondImage(QWidget):
    def __init__(self, workspace: Workspace, viewer: Viewer) -> None:
        super().__init__()
        self._workspace, self._viewer, self._seen = workspace, viewer, ChangeTracker()
        self.image, self.scan, self.run = ImageView(workspace), ChoiceBox({}), ChoiceBox({})
        self.key, rows = key_label(), []
        for choice, name in ((self.scan, "Scan"), (self.run, "Run")):
            choice.setAccessibleName(f"Second {name.lower()}")
            choice.currentIndexChanged.connect(self._refresh)
            (label := text_label(name, wrap=False)).setFixedWidth(self.fontMetrics().horizontalAdvance("Scan") + 4)
            rows.append(row(label, choice, grow=choice))
        footer = as_widget(column(None, self.key, *rows, margin=(6, 0, 6, 3), spacing=3))
        self.setLayout(column(self.image, footer, grow=self.image, spacing=3))
        EqualHeights(viewer.footer, footer)
        viewer.appearance_changed.connect(self._refresh)
        self.image.canvas.window_changed.connect(self._refresh)
        viewer.canvas.link(self.image.canvas)
        offer_panel(self.image.canvas, lambda: picture_job(workspace, self.image, *self._shown()))

    def showEvent(self, event: QShowEvent) -> None:
        """Begin on the next scan, or if there is only one, on the run before or on the bare picture."""
        workspace = self._workspace
        self._offer()
        if self.scan.currentData() == self.run.currentData() == SAME:
            scans, runs = [scan.name for scan in workspace.experiment.scans], workspace.experiment.runs
            if workspace.view.scan and scans[1:]:
                self.scan.choose(f"scan {scans[(scans.index(workspace.view.scan) + 1) % len(scans)]}")
            else:
                self.run.choose(next((run.id for run in reversed(runs) if run is not workspace.run), NONE))
        self._refresh()
        self._viewer.canvas.share_zoom()

    def _offer(self) -> None:
        experiment = self._workspace.experiment
        scans = {SAME: "The same scan", **{f"scan {scan.name}": scan.name for scan in experiment.scans}}
        runs = {SAME: "The same run", NONE: "No run", **{run.id: run.title for run in reversed(experiment.runs)}}
        if self._seen.is_new("choices", scans, runs):
            self.scan.show_choices(scans, self.scan.currentData())
            self.run.show_choices(runs, self.run.currentData())

    def _shown(self) -> tuple[Focus, Appearance]:
        workspace, scan, run = self._workspace, self.scan.currentData(), self.run.currentData()
        focus = Focus(
            workspace.scan if scan == SAME else workspace.experiment.scan(self.scan.currentText()),
            workspace.run if run == SAME else workspace.experiment.run(run),
        )
        usual = self._viewer.histogram.usual if self._viewer.shows_values and run == SAME else None
        return focus, replace(self._viewer.appearance, usual=usual)

    def _refresh(self) -> None:
        if self.isVisible():
            self._offer()
            focus, appearance = self._shown()
            has_own_key = self.run.currentData() != SAME and appearance.opacity > 0
            legend = focus.run.model.legend if focus.run and focus.run.model.has_labels and has_own_key else ()
            entries = [(entry.name, entry.colour) for entry in legend if len(legend) <= MAX_KEY_ENTRIES]
            set_text_or_hide(self.key, key_text(entries))
            self.image.show_scan(focus, appearance)
