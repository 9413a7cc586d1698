"""A field for a folder or a file, which is typed or picked."""

from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QLineEdit

from cubelens.engine.core.files import typed_path
from cubelens.gui.widgets.dialogs import ask_for_paths
from cubelens.gui.widgets.forms import add_field_button


class PathField(QLineEdit):
    """A field for a folder, or for a file if there are `filters`."""

    def __init__(self, title: str, text: str = "", filters: str = "") -> None:
        super().__init__(text, placeholderText=title)
        self._filters = filters
        add_field_button(self, "folder", title, self._pick)

    @property
    def path(self) -> Path:
        """The path that was typed. It is absolute only once it is complete."""
        return typed_path(self.text().strip())

    def remember_as(self, key: str) -> None:
        """Show the text that was last typed under this key of the settings, and keep it there from now on."""
        self.setText(str(QSettings().value(key, self.text())))
        self.textChanged.connect(lambda text: QSettings().setValue(key, text))

    def _pick(self) -> None:
        mode = QFileDialog.FileMode.ExistingFile if self._filters else QFileDialog.FileMode.Directory
        ask_for_paths(
            self,
            self.placeholderText(),
            lambda paths: self.setText(str(paths[0])),
            mode=mode,
            filters=self._filters,
            start=self.path if self.path.is_absolute() else None,
        )
