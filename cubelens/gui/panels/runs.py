"""The list of runs, newest first, and what can be done with their models."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTreeWidgetItem

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import listed, shortened
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.project.applying import apply_model
from cubelens.engine.project.model_file import read_model_file, write_model_file
from cubelens.engine.selection.scan import Scan
from cubelens.gui.panels.thumbnails import SUBTITLE, Thumbnails, show_thumbnails
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, ItemList, Role, enable, tooltip
from cubelens.gui.widgets.dialogs import ask_for_paths
from cubelens.gui.workflows.exporting import MODEL_FILTER, save_one_file
from cubelens.plugins.registry import make_plugin

ID = Role.UserRole
MAX_LETTERS = 80


class RunList(ItemList):
    def __init__(self, workspace: Workspace, thumbnails: Thumbnails) -> None:
        super().__init__("Results of Run are kept here.")
        self._workspace, self._seen = workspace, ChangeTracker()
        show_thumbnails(self, thumbnails, lambda row: thumbnails.of_run(workspace.experiment.runs[-1 - row]))
        self.setEditTriggers(self.EditTrigger.DoubleClicked)
        self.currentItemChanged.connect(self._show)
        self.itemChanged.connect(self._renamed)
        self.rename = self.add_action("Rename", lambda: self.edit(self.currentIndex()), "F2")
        self.apply_current = self.add_action("Apply this model to the ticked scans", self._apply_current)
        self.apply_saved = self.add_action("Apply a saved model…", self._apply_saved)
        self.save_model = self.add_action("Save model…", self._save_model)
        self.delete = self.add_delete_action("Delete run", self._delete)
        self.editing_ended.connect(self._refresh)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace, runs = self._workspace, self._workspace.experiment.runs[::-1]
        no_run = "" if runs else "Press Run first."
        unticked = "The scan in view is not ticked. Tick it, or click a ticked one." if workspace.is_unticked else ""
        enable(
            self.apply_current, no_run or workspace.why_no_cube or unticked, "The selected run's, or else the latest's"
        )
        enable(self.apply_saved, workspace.why_no_cube, "Label the ticked scans with a model file")
        for entry in (self.rename, self.save_model, self.delete):
            enable(entry, "" if workspace.run else "Select a run first.")
        outdated = list(filter(workspace.experiment.is_outdated, runs))
        if self.is_editing or not self._seen.is_new("runs", runs, workspace.run, outdated):
            return
        with QSignalBlocker(self):
            self.setCurrentIndex(self.rootIndex())
            for item, run in zip(self.set_item_count(len(runs)), runs, strict=True):
                when, names = run.created.astimezone(), [result.name for result in run.scans]
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setData(0, ID, run.id)
                item.setText(0, run.title)
                item.setData(0, SUBTITLE, f"{'Outdated. ' * (run in outdated)}{when:%H:%M}, {run.scope}")
                about = f"{when:%Y-%m-%d %H:%M}, on {listed(names) or run.scope}"
                item.setToolTip(0, tooltip(run.name, run.model.title, about, run.model.summary, *run.model.notes))
                if run is workspace.run:
                    self.setCurrentItem(item)

    def _show(self, item: QTreeWidgetItem | None) -> None:
        if item and (run := self._workspace.experiment.run(item.data(0, ID))):
            self._workspace.show_run(run)

    def _renamed(self, item: QTreeWidgetItem) -> None:
        """Rename the item's run. A run whose name is cleared goes by its model's title again."""
        if run := self._workspace.experiment.run(item.data(0, ID)):
            renamed = replace(run, name=shortened(item.text(0).strip(), MAX_LETTERS))
            self._workspace.edit("Rename run", self._workspace.experiment.with_run(renamed))

    def _apply_current(self) -> None:
        experiment = self._workspace.experiment
        run = experiment.run(self._workspace.last_run) or experiment.runs[-1]
        self._workspace.jobs.submit(lambda _: experiment.for_export(run).model, self._apply)

    def _apply_saved(self) -> None:
        def read(paths: list[Path]) -> None:
            self._workspace.jobs.submit(lambda _: read_model_file(paths[0], make_plugin), self._apply)

        ask_for_paths(self, "Apply a saved model", read, filters=MODEL_FILTER)

    def _apply(self, model: Model) -> None:
        workspace = self._workspace

        def work(scans: list[Scan], progress: Progress) -> tuple[Run, list[tuple[Scan, Scan]]]:
            run, after = apply_model(workspace.experiment, model, scans, progress)
            return run, list(zip(scans, after, strict=True))

        def done(applied: tuple[Run, list[tuple[Scan, Scan]]]) -> None:
            run, scans = applied
            # What the user has done to a scan meanwhile is kept.
            untouched = (after for before, after in scans if workspace.experiment.scan(before.name) is before)
            experiment = workspace.experiment.with_scans(*untouched).with_run(run)
            workspace.edit("Apply model", experiment, run=run.id, objects=frozenset())
            workspace.run_finished.emit(run)

        workspace.jobs.submit(workspace.jobs.on_scans(work), done, title="Apply model")

    def _save_model(self) -> None:
        if run := self._workspace.run:
            experiment = self._workspace.experiment

            def write(path: Path) -> None:
                write_model_file(experiment.for_export(run).model, path)

            save_one_file(self, self._workspace, "Save model", "model.h5", MODEL_FILTER, write)

    def _delete(self) -> None:
        if run := self._workspace.run:
            self._workspace.edit("Delete run", self._workspace.experiment.without_run(run.id))
