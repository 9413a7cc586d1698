"""The list of scans, and what is known about the current one."""

import html
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QWidget

from cubelens.engine.preparation import quality
from cubelens.engine.preparation.bands import band_notes
from cubelens.gui.widgets import ItemList, column, heading, scrolled, text_label, tooltip
from cubelens.gui.workspace import Workspace


class ScanList(ItemList):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Drop a capture folder or a file here.")
        self._workspace = workspace
        self.currentItemChanged.connect(lambda item: workspace.look(scan=item.text(0), object=None) if item else None)
        self.itemChanged.connect(lambda item: self._tick({item.text(0): item.checkState(0) == Qt.CheckState.Checked}))
        self.add_action("Tick all", lambda: self._tick({scan.name: True for scan in workspace.experiment.scans}))
        self.add_action("Tick only this", self._tick_only_current)
        self.add_delete_action("Remove from the list", self._remove)
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        scans = self._workspace.experiment.scans
        with QSignalBlocker(self):
            for item, scan in zip(self.resized_to(len(scans)), scans, strict=True):
                item.setText(0, scan.name)
                item.setToolTip(
                    0, tooltip(str(scan.source.path), "Ticked scans with the same bands are analysed together.")
                )
                item.setCheckState(0, Qt.CheckState.Checked if scan.ticked else Qt.CheckState.Unchecked)
                item.setData(0, Qt.ItemDataRole.ForegroundRole, None if scan.cube else self.palette().placeholderText())
                if scan is self._workspace.scan:
                    self.setCurrentItem(item)

    def _tick(self, ticks: dict[str, bool]) -> None:
        experiment = self._workspace.experiment
        scans = tuple(replace(scan, ticked=ticks.get(scan.name, scan.ticked)) for scan in experiment.scans)
        self._workspace.edit("Choose scans", replace(experiment, scans=scans))

    def _tick_only_current(self) -> None:
        self._tick({scan.name: scan is self._workspace.scan for scan in self._workspace.experiment.scans})

    def _remove(self) -> None:
        if scan := self._workspace.scan:
            self._workspace.edit("Remove scan", self._workspace.experiment.without_scan(scan.name))


class ScanNotes(QWidget):
    """Whatever was assumed or left out, with its count."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.facts = heading("")
        self.notes = text_label()
        self.notes.setTextFormat(Qt.TextFormat.RichText)
        self.setLayout(column(scrolled(column(self.facts, self.notes, None, margin=6))))
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        workspace, cube = self._workspace, self._workspace.cube
        if cube is None:
            self.facts.setText("Offline" if workspace.scan else "")
            self.notes.setText(
                html.escape(workspace.scan.problem)
                if workspace.scan
                else "What was assumed or left out will be listed here."
            )
            return
        self.facts.setText(quality.size_text(cube).replace(", ", "\n") + f", {cube.axis.span()}")
        notes = [
            *quality.saturation_notes(workspace.saturated),
            *band_notes(cube, workspace.experiment.preparation),
            *cube.notes,
            *(workspace.result.notes if workspace.result else ()),
        ]
        self.notes.setText("".join(f"<p style='margin: 0 0 5px'>{html.escape(note)}</p>" for note in notes))
