"""Choosing which spectra of a library to work with."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFileDialog, QLineEdit, QWidget

from cubelens.engine.cube.library import Library
from cubelens.engine.lab.libraries import SUFFIXES, read_library
from cubelens.engine.report.legend import MAX_CLUSTERS
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ItemList, button, column, enable, row, text_label
from cubelens.gui.widgets.dialogs import Dialog, ask_for_paths, dialog_buttons

MAX_TICKED_AT_START = 8  # a library of no more spectra starts with all of them ticked
FILTERS = f"Spectral libraries (*{' *'.join(SUFFIXES)});;All files (*)"


def ask_for_library(parent: QWidget, workspace: Workspace) -> None:
    opened = partial(open_library, parent, workspace)
    ask_for_paths(parent, "Open a spectral library", opened, mode=QFileDialog.FileMode.ExistingFiles, filters=FILTERS)


def open_library(parent: QWidget, workspace: Workspace, paths: Sequence[Path]) -> None:
    workspace.jobs.submit(
        lambda progress: read_library(paths, progress=progress),
        lambda read: LibraryDialog(parent, workspace, *read).open(),
        title="Reading spectra",
    )


class LibraryDialog(Dialog):
    """A checklist of the library spectra that are in use, and of any that were just read."""

    def __init__(self, parent: QWidget, workspace: Workspace, read: Library = (), notes: Sequence[str] = ()) -> None:
        super().__init__(parent, "Library spectra")
        self.resize(440, 460)
        self._workspace, used = workspace, workspace.experiment.library
        # Spectra are compared by repr, because one with NaN would not equal itself when it is read again.
        # That is slow, so names are compared first.
        names, texts = {known.name for known in used}, set(map(repr, used if read else ()))
        self._spectra = [*used, *(known for known in read if known.name not in names or repr(known) not in texts)]
        self.search, self.list = QLineEdit(placeholderText="Search", clearButtonEnabled=True), ItemList("")
        self._items = self.list.set_item_count(len(self._spectra))
        for number, (item, known) in enumerate(zip(self._items, self._spectra, strict=True)):
            item.setText(0, known.name)
            is_ticked = number < len(used) or len(read) <= MAX_TICKED_AT_START
            self.list.set_checked(item, is_ticked)
        buttons, self.confirm = dialog_buttons(self, "")
        ticks = button("All", partial(self._tick, True)), button("None", partial(self._tick, False))
        hint = " ".join(["Ticked spectra are drawn in the plot, and clustering can start from them.", *notes])
        self.setLayout(column(text_label(hint), row(self.search, *ticks), self.list, buttons, margin=12))
        self.confirm.setDefault(True)
        self.search.textChanged.connect(self._filter)
        self.list.itemChanged.connect(self._show_count)
        self._show_count()

    def accept(self) -> None:
        self._workspace.edit("Choose library spectra", replace(self._workspace.experiment, library=self._ticked()))
        super().accept()

    def _ticked(self) -> Library:
        pairs = zip(self._spectra, self._items, strict=True)
        return tuple(known for known, item in pairs if item.checkState(0) == Qt.CheckState.Checked)

    def _tick(self, checked: bool) -> None:
        with QSignalBlocker(self.list):
            for item in self._items:
                if not item.isHidden():
                    self.list.set_checked(item, checked)
        self._show_count()

    def _filter(self, text: str) -> None:
        for item in self._items:
            item.setHidden(text.lower() not in item.text(0).lower())

    def _show_count(self) -> None:
        count = len(self._ticked())
        self.confirm.setText(f"Use {count:,}" if count else "Use none")
        enable(self.confirm, f"Tick at most {MAX_CLUSTERS}." if count > MAX_CLUSTERS else "")
