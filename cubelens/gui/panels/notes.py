"""What was assumed or left out for the scan and the run in view. It is folded to a count."""

import html

from PySide6.QtWidgets import QTextBrowser, QWidget

from cubelens.engine.core.wording import counted
from cubelens.engine.preparation import quality
from cubelens.engine.preparation.bands import band_notes
from cubelens.engine.report.notes import NEEDS_ACTION, code_of
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, column
from cubelens.gui.widgets.forms import Collapsible
from cubelens.gui.widgets.theme import ALERT

LINES = 14


class ScanNotes(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.notes = QTextBrowser()  # unlike a label, it breaks a file name that is wider than the panel
        self.notes.setFrameShape(QTextBrowser.Shape.NoFrame)
        self.notes.viewport().setAutoFillBackground(False)
        self.notes.setFixedHeight(LINES * self.fontMetrics().lineSpacing())
        self.folded = Collapsible(self.notes, "")
        self.setLayout(column(self.folded, spacing=0))
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace, scan, cube = self._workspace, self._workspace.scan, self._workspace.cube
        facts, urgent, others = "Offline", [scan.problem] if scan else [], []
        if cube:
            facts = f"{quality.size_text(cube)}, {cube.axis.span()}"
            notes = [
                *quality.saturation_notes(workspace.saturated),
                *band_notes(cube, workspace.experiment.preparation),
                *cube.notes,
                *(workspace.result.notes if workspace.result else ()),
            ]
            urgent = [note for note in notes if code_of(note) == NEEDS_ACTION]
            urgent += workspace.run.model.lacks if workspace.run else []
            others = [note for note in notes if code_of(note) != NEEDS_ACTION]
        paragraphs = [
            *(f"<span style='color: {ALERT}'>●</span> {html.escape(note)}" for note in urgent),
            f"<b>{html.escape(facts)}</b>",
            *map(html.escape, others),
        ]
        if self._seen.is_new("notes", paragraphs):  # or else it would scroll back to the top
            self.notes.setHtml("".join(f"<p style='margin: 0 0 5px'>{text}</p>" for text in paragraphs))
        count = counted(len(urgent) + len(others), "note")
        self.folded.toggle.setText(f"{count}, {len(urgent)} to check" if urgent else count)
        self.folded.toggle.setStyleSheet(f"color: {ALERT}" if urgent else "")
