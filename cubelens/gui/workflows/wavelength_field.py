"""A field for wavelengths, which are typed or loaded from a file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit

from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.wavelength_files import read_wavelength_file
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import tooltip
from cubelens.gui.widgets.dialogs import ask_for_paths
from cubelens.gui.widgets.forms import add_field_button


class WavelengthField(QLineEdit):
    submitted = Signal(str)
    """Emitted with the text when the user has typed or loaded wavelengths."""

    def __init__(self, workspace: Workspace, failed: Callable[[Exception], object]) -> None:
        super().__init__(placeholderText="As in the file", maxLength=2**22)
        self.setToolTip(tooltip(ReadOptions.declared()["wavelengths"].help))

        def load(paths: list[Path]) -> None:
            workspace.jobs.submit(lambda _: read_wavelength_file(paths[0]), self.submit, failed=failed)

        ask = partial(ask_for_paths, self, "Wavelengths", load)
        self.load = add_field_button(self, "folder", "Load from a table or a header", ask)
        self.editingFinished.connect(lambda: self.submit(self.text().strip()) if self.isModified() else None)

    def submit(self, text: str) -> None:
        """Show the text and emit it, as if the user had typed it."""
        self.show_text(text)
        self.submitted.emit(text)

    def show_text(self, text: str) -> None:
        self.setText(text)
        self.setCursorPosition(0)
