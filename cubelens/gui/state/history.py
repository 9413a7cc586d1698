"""Undo and redo, which go back and forth between whole experiments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QUndoCommand

from cubelens.engine.project.experiment import Experiment

if TYPE_CHECKING:
    from cubelens.gui.state.workspace import Workspace

UNDO_STEPS = 100


class Edit(QUndoCommand):
    """A change of the experiment, with the changes of view that go with it.

    Undoing it also brings back the scan and the run that were in view.
    """

    def __init__(self, workspace: Workspace, title: str, after: Experiment, view: dict[str, Any]) -> None:
        super().__init__(title)
        self._workspace, self._before, self._after, self._view = workspace, workspace.experiment, after, view
        self._scan_before, self._run_before = workspace.view.scan, workspace.view.run

    def redo(self) -> None:
        self._workspace.update_without_undo(self._after, **self._view)

    def undo(self) -> None:
        self._workspace.update_without_undo(self._before, scan=self._scan_before, run=self._run_before)
