"""The window that applies a model to a folder of scans, or to each new capture, on a thread of its own."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QImage, QImageReader
from PySide6.QtWidgets import QLineEdit, QProgressBar, QSplitter, QTreeWidgetItem, QWidget

from cubelens.api.batches import batch_runner
from cubelens.api.results import load_model
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.records import Holdup, Outcome
from cubelens.engine.batch.running import run_batch, watch
from cubelens.engine.core.files import FilesExist
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.export.results import DEFAULT_KINDS
from cubelens.engine.io.source import Source
from cubelens.engine.model.model import Model
from cubelens.gui.plots.key import MAX_KEY_ENTRIES, key_label, key_text
from cubelens.gui.state.workers import Worker
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ItemList,
    as_widget,
    button,
    check_box,
    column,
    enable,
    heading,
    row,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.dialogs import Dialog, ask, open_in_system, resize_within_screen
from cubelens.gui.widgets.fitted_image import FittedImage
from cubelens.gui.widgets.forms import ChoiceBox, Collapsible, Form
from cubelens.gui.widgets.notices import Notice, NoticeArea, error_notice
from cubelens.gui.widgets.theme import ALERT, swatch
from cubelens.gui.workflows.exporting import MODEL_FILTER, export_place
from cubelens.gui.workflows.path_field import PathField

SAVED = "saved"
COLOURS = {"Waiting": "#999999", "Done": "#009e73", "Done, to check": "#e69f00", "Failed": ALERT}
PICTURE = QSize(1400, 1400)


class BatchWindow(Dialog):
    _arrived = Signal(object)

    def __init__(self, parent: QWidget, workspace: Workspace) -> None:
        super().__init__(parent, "Batch and watch")
        resize_within_screen(self, 1080, 680)
        self._workspace, self.notices = workspace, NoticeArea()
        self.worker, self._pictures = Worker(self, self._fail, yielding=True), Worker(self, self._fail)
        self._items: dict[str, QTreeWidgetItem] = {}
        self._outcomes: dict[str, Outcome] = {}
        self._holdups: dict[str, Notice] = {}
        self._folder = Path()
        self._follows = True  # whether the list moves on to each scan that is finished
        self.model, self.file = ChoiceBox({}), PathField("Choose a saved model", filters=MODEL_FILTER)
        self.scans = PathField("Choose the folder of scans")
        self.results = PathField("Choose a folder for the results", str(export_place() / "Batch"))
        for key, field in {"model": self.file, "scans": self.scans, "results": self.results}.items():
            field.remember_as(f"batch/{key}")
        self.watching = check_box("Keep watching for new captures", tip="Each is processed as soon as it is complete")
        self.references = check_box("Calibrate all with the references of the scan in view")
        self.figures = check_box("A figure for each scan")
        self.scheduler = QLineEdit(placeholderText="None: on this computer")
        self.form, advanced = Form(), Form()
        self.form.add("Model", self.model)
        self.form.add("Model file", self.file)
        self.form.add("Scans", self.scans)
        self.form.add("Results", self.results)
        advanced.add("Dask scheduler", self.scheduler, "The address of a cluster that sees the same files")
        more = Collapsible(as_widget(column(self.references, self.figures, advanced)))
        self.settings = as_widget(column(self.form, self.watching, more))
        self.start = button("Start", self._start, main=True)
        self.stop = button("Stop", self.worker.cancel, "Start goes on where this stops")
        self.open_folder = button("Show results", lambda: open_in_system(self.results.path))
        self.bar, self.tally = QProgressBar(maximum=1000, textVisible=False), text_label()
        self.list = ItemList("Each scan is listed here, with its status.", columns=3, wide=2)
        self.list.setUniformRowHeights(True)
        self.list.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.title, self.picture, self.key, self.remark = heading(""), FittedImage(), key_label(), text_label()
        for control in (self.start, self.stop, self.open_folder):
            control.setAutoDefault(False)
        halves = QSplitter(childrenCollapsible=False)
        halves.addWidget(self.list)
        halves.addWidget(as_widget(column(self.title, self.remark, self.picture, self.key, grow=self.picture)))
        halves.setSizes([1000, 1000])
        footer = row(self.start, self.stop, self.tally, self.bar, self.open_folder, grow=self.tally)
        self.setLayout(column(self.settings, self.notices, halves, footer, grow=halves, margin=12))
        self._arrived.connect(self._show_update)
        self.worker.progressed.connect(lambda fraction, _: self.bar.setValue(round(1000 * fraction)))
        self.list.currentItemChanged.connect(self._show_current)
        self.list.itemClicked.connect(lambda: setattr(self, "_follows", self.watching.isChecked()))
        typed = self.file.textChanged, self.scans.textChanged, self.results.textChanged
        for changed in (workspace.changed, self.worker.busy_changed, self.model.currentIndexChanged, *typed):
            changed.connect(self._refresh)
        self._refresh()
        self.model.setCurrentIndex(max(self.model.findData(workspace.view.run), 0))

    def done(self, result: int) -> None:
        for worker in (self.worker, self._pictures):
            worker.stop()
        super().done(result)

    def reject(self) -> None:
        """Ask before closing a running batch, since neither Esc nor the close button may end a watch by accident."""
        if self.worker.busy:
            text = "The batch is still running. If you hide it, Analyse > Batch and watch brings it back."
            ask(self, "Stop the batch?", text, {"Hide and carry on": self.hide, "Stop": super().reject})
        else:
            super().reject()

    def _refresh(self) -> None:
        runs = [run for run in self._workspace.experiment.runs[::-1] if run.model.labels_any_scan]
        titles, busy = {run.id: f"{run.title} ({run.created.astimezone():%H:%M})" for run in runs}, self.worker.busy
        self.model.set_choices(titles | {SAVED: "A saved model"})
        self.form.rows.setRowVisible(self.file, from_file := self.model.currentData() == SAVED)
        self.settings.setEnabled(not busy)
        self.references.setEnabled(bool(self._workspace.scan and self._workspace.scan.source.white))
        wanted = {"a model file": self.file} if from_file else {}
        wanted |= {"the folder of scans": self.scans, "a folder for the results": self.results}
        missing = [title for title, field in wanted.items() if not field.path.is_absolute()]
        why_not = "It is running." if busy else f"Choose {listed(missing)}." if missing else ""
        enable(self.start, why_not, "Scans that are done are not done again")
        self.stop.setEnabled(busy)
        self.bar.setVisible(busy and not self.watching.isChecked())
        states = [_status(outcome) for outcome in self._outcomes.values()]
        words = zip(COLOURS, ("waiting", "done", "to check", "failed"), strict=True)
        counts = [f"{states.count(state):,} {word}" for state, word in words if state in states]
        doing = counted(len(states), "scan") if states else ""
        if busy:
            doing = "Watching" if self.watching.isChecked() else "Running"
        self.tally.setText(": ".join(filter(None, [doing, ", ".join(counts)])))

    def _start(self, overwrite: bool = False) -> None:
        experiment, scan, file = self._workspace.experiment, self._workspace.scan, self.file.path
        run, self._folder, self._follows = experiment.run(self.model.currentData()), self.results.path, True
        references = scan.source.references if scan and self.references.isChecked() else {}
        places = [Source(self.scans.path).with_files(references)]
        kinds = (*DEFAULT_KINDS, "figure-png") if self.figures.isChecked() else DEFAULT_KINDS
        work_through: Callable[..., object] = watch if self.watching.isChecked() else run_batch
        runner = batch_runner(self.scheduler.text().strip())

        def work(progress: Progress) -> None:
            model = experiment.for_export(run, with_other_runs=True).model if run else load_model(file)
            self._arrived.emit(model)
            folder = BatchFolder(self._folder, model, kinds, overwrite=overwrite, design=experiment.design)
            work_through(folder, places, runner, self._arrived.emit, progress)

        self._items, self._outcomes = {}, {}
        self.list.clear()
        self.notices.clear(persistent=True)
        self.worker.submit(work, lambda _: None)

    def _fail(self, error: Exception) -> None:
        if isinstance(error, FilesExist):
            ask(self, "Replace results?", f"{error} Replace them?", {"Replace": partial(self._start, True)})
        else:
            self.notices.add(error_notice(error))

    def _show_update(self, update: Model | Outcome | Holdup) -> None:
        """Show what the batch's thread has sent."""
        if isinstance(update, Holdup):
            self._show_holdup(update)
        elif isinstance(update, Model):
            self.key.setText(key_text(_key_entries(update)))
        elif update.status == "withdrawn":
            self._withdraw(update.name)
        else:
            self._show_outcome(update)

    def _show_outcome(self, outcome: Outcome) -> None:
        if outcome.name not in self._items:
            self._items[outcome.name] = QTreeWidgetItem(self.list, [outcome.name])
        item, self._outcomes[outcome.name] = self._items[outcome.name], outcome
        item.setIcon(1, swatch(COLOURS[_status(outcome)]))
        item.setText(1, _status(outcome))
        item.setText(2, f"  {_summary(outcome)}")
        item.setToolTip(2, tooltip(_summary(outcome), *outcome.notes))
        if self._follows and outcome.status != "waiting":
            self.list.setCurrentItem(item)
        if item is self.list.currentItem():
            self._show_current()
        self._refresh()

    def _show_holdup(self, holdup: Holdup) -> None:
        earlier = self._holdups.pop(holdup.name, None)
        for strip in self.notices.strips():
            if strip.notice is earlier:
                strip.dismiss()
        if holdup.remark:
            self._holdups[holdup.name] = Notice(holdup.remark, persistent=True)
            self.notices.add(self._holdups[holdup.name])

    def _withdraw(self, name: str) -> None:
        if item := self._items.pop(name, None):
            del self._outcomes[name]
            self.list.takeTopLevelItem(self.list.indexOfTopLevelItem(item))
            self._refresh()

    def _show_current(self) -> None:
        item = self.list.currentItem()
        outcome = self._outcomes.get(item.text(0) if item else "", Outcome("", "waiting"))
        self.title.setText(outcome.name)
        self.remark.setText(_summary(outcome))
        paths = [self._folder / name for name in outcome.files if name.endswith(".png")]
        self._pictures.submit(lambda _: _read(paths[0]) if paths else QImage(), self.picture.show_image, key="picture")


def _key_entries(model: Model) -> list[tuple[str, str]]:
    """Return the names and colours that explain a scan's picture: the scale of its values, or else its classes."""
    if model.layers and not model.has_labels:
        name, (low, high) = model.layers[0].name, model.layers[0].levels
        return [(f"{name} from {low:.3g} (purple) to {high:.3g} (yellow)", "#21918c")]
    return [
        (entry.name, entry.colour)
        for entry in model.legend
        if not entry.hidden and len(model.legend) <= MAX_KEY_ENTRIES
    ]


def _status(outcome: Outcome) -> str:
    return "Done, to check" if outcome.status == "done" and outcome.remark else outcome.status.capitalize()


def _summary(outcome: Outcome) -> str:
    found = f"{counted(outcome.facts['objects'], 'object')}. " if outcome.facts.get("objects") else ""
    return outcome.remark or (f"{found}The checks found nothing amiss." if outcome.status == "done" else "")


def _read(path: Path) -> QImage:
    reader = QImageReader(str(path))
    if max(reader.size().width(), reader.size().height()) > PICTURE.width():
        reader.setScaledSize(reader.size().scaled(PICTURE, Qt.AspectRatioMode.KeepAspectRatio))
    return reader.read()
