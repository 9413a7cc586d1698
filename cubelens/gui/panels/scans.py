"""The list of scans."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTreeWidgetItem

from cubelens.gui.panels.thumbnails import Thumbnails, show_thumbnails
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ItemList, Role, enable, tooltip

NAME = Role.UserRole
STATE = Qt.ItemDataRole.UserRole + 2


class ScanList(ItemList):
    def __init__(self, workspace: Workspace, thumbnails: Thumbnails) -> None:
        super().__init__("Drop a capture folder or a file here.")
        self._workspace = workspace
        self.setEditTriggers(self.EditTrigger.DoubleClicked)
        show_thumbnails(self, thumbnails, lambda row: thumbnails.of_scan(workspace.experiment.scans[row]))
        self.currentItemChanged.connect(
            lambda item: workspace.set_view(scan=item.data(0, NAME), objects=frozenset()) if item else None
        )
        self.itemChanged.connect(self._edited)
        self.rename = self.add_action("Rename", lambda: self.edit(self.currentIndex()), "F2")
        self.confirm = self.add_action(
            "Confirm its mask, regions and objects", lambda: workspace.confirm(list(filter(None, [workspace.scan])))
        )
        self.add_action("Tick all", lambda: self._tick({scan.name: True for scan in workspace.experiment.scans}))
        self.add_action("Tick only this", self._tick_only_current)
        self.add_delete_action("Remove from the list", self._remove)
        self.editing_ended.connect(self._refresh)
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        scans, current = self._workspace.experiment.scans, self._workspace.scan
        enable(self.rename, self._workspace.why_no_scan, "The ids of its objects follow")
        why_not = "" if current and current.is_stale else "They were made on this capture."
        enable(self.confirm, why_not, "They fit this capture too")
        if self.is_editing:
            return
        with QSignalBlocker(self):
            for item, scan in zip(self.set_item_count(len(scans)), scans, strict=True):
                if scan is current:
                    self.setCurrentItem(item)
                # With hundreds of scans, setting every row anew would stall each edit.
                shown = item.text(0), item.checkState(0) == Qt.CheckState.Checked, item.data(0, STATE)
                if shown == (scan.name, scan.ticked, state := f"{scan.name} {scan.cube is None} {scan.source.path}"):
                    continue
                item.setData(0, STATE, state)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setData(0, NAME, scan.name)
                item.setText(0, scan.name)
                tip = "Ticked scans with the same bands are analysed together."
                item.setToolTip(0, tooltip(str(scan.source.path), tip))
                self.set_checked(item, scan.ticked)
                item.setData(0, Qt.ItemDataRole.ForegroundRole, None if scan.cube else self.palette().placeholderText())

    def _edited(self, item: QTreeWidgetItem) -> None:
        workspace, name = self._workspace, item.data(0, NAME)
        if item.text(0) == name:
            self._tick({name: item.checkState(0) == Qt.CheckState.Checked})
        elif workspace.jobs.busy:
            workspace.show_error("A scan cannot be renamed while work on it is under way.")
        else:
            with workspace.showing_errors():
                experiment = workspace.experiment.with_scan_renamed(name, item.text(0))
                workspace.edit("Rename scan", experiment, scan=experiment.scans[self.indexOfTopLevelItem(item)].name)

    def _tick(self, ticks: dict[str, bool]) -> None:
        experiment = self._workspace.experiment
        scans = tuple(replace(scan, ticked=ticks.get(scan.name, scan.ticked)) for scan in experiment.scans)
        self._workspace.edit("Choose scans", replace(experiment, scans=scans))

    def _tick_only_current(self) -> None:
        self._tick({scan.name: scan is self._workspace.scan for scan in self._workspace.experiment.scans})

    def _remove(self) -> None:
        if scan := self._workspace.scan:
            self._workspace.edit("Remove scan", self._workspace.experiment.without_scan(scan.name))
