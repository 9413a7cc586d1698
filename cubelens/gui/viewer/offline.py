"""The strip that stands over a scan whose files cannot be opened."""

from PySide6.QtWidgets import QFileDialog, QWidget

from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, row, text_label
from cubelens.gui.widgets.dialogs import ask_for_paths
from cubelens.gui.workflows.reopening import relink_scan


class OfflineStrip(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.text = text_label()
        folder = button("Search a folder…", lambda: self._locate(QFileDialog.FileMode.Directory))
        file = button("Pick the file…", lambda: self._locate(QFileDialog.FileMode.ExistingFile))
        self.setLayout(row(self.text, folder, file, grow=self.text, margin=(12, 4, 4, 4)))
        self.hide()
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        scan = self._workspace.scan
        self.setVisible(scan is not None and scan.cube is None)
        self.text.setText(f"This scan is offline; its results are still here. {scan.problem}" if scan else "")

    def _locate(self, mode: QFileDialog.FileMode) -> None:
        if scan := self._workspace.scan:
            title = f"Where is {scan.name} now?"
            ask_for_paths(self, title, lambda paths: relink_scan(self._workspace, scan, paths[0]), mode=mode)
