"""Questions and file dialogs. None of them blocks: each hands its answer to a callback."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QSettings, QSize, QStandardPaths, Qt, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QInputDialog,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from cubelens.engine.cube.label_images import LABEL_SUFFIXES

LABEL_FILTERS = f"Labels or abundances (*{' *'.join(LABEL_SUFFIXES)})"


class Dialog(QDialog):
    """A dialog with a title, which is deleted when it closes."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)


def ask(parent: QWidget, title: str, text: str, choices: Mapping[str, Callable[[], object]]) -> None:
    """Ask a question, with a button for each choice.

    Enter and Esc both cancel, since some of the choices cannot be undone.
    """
    question = QMessageBox(QMessageBox.Icon.Warning, title, text, parent=parent)
    question.setTextFormat(Qt.TextFormat.PlainText)
    question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    for label, callback in choices.items():
        choice = question.addButton(label, QMessageBox.ButtonRole.ActionRole)
        choice.clicked.connect(lambda _=False, callback=callback: callback())
    question.setDefaultButton(question.addButton(QMessageBox.StandardButton.Cancel))
    question.open()


def dialog_buttons(dialog: QDialog, title: str) -> tuple[QDialogButtonBox, QPushButton]:
    """Make a dialog's button box, and return it together with the button that accepts the dialog."""
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(dialog.accept)
    buttons.rejected.connect(dialog.reject)
    return buttons, buttons.addButton(title, QDialogButtonBox.ButtonRole.AcceptRole)


def resize_within_screen(window: QWidget, width: int, height: int) -> None:
    """Resize a window to at most the size of its screen, leaving room for its frame."""
    window.resize(QSize(width, height).boundedTo(window.screen().availableSize() - QSize(60, 90)))


def open_in_system(path: Path) -> None:
    """Open a file or folder in the program that the system has for it."""
    QDesktopServices.openUrl(QUrl.fromLocalFile(path))


def documents() -> Path:
    """Return the user's Documents folder."""
    return Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation))


def ask_for_paths(
    parent: QWidget,
    title: str,
    callback: Callable[[list[Path]], object],
    *,
    mode: QFileDialog.FileMode = QFileDialog.FileMode.ExistingFile,
    filters: str = "",
    start: Path | None = None,
) -> None:
    """Ask for files or a folder to open."""
    dialog = _file_dialog(parent, title, "folders/open", filters, start)
    dialog.setFileMode(mode)
    dialog.accepted.connect(lambda: callback([Path(name) for name in dialog.selectedFiles()]))
    dialog.open()


def ask_where_to_save(
    parent: QWidget,
    title: str,
    name: str,
    callback: Callable[[Path, str], object],
    *,
    filters: str = "",
    confirm: bool = True,
) -> None:
    """Ask for a path to write to, and call back with it and the suffix of the chosen filter.

    The dialog proposes `name`, and asks before replacing a file unless `confirm` is false.
    """
    dialog = _file_dialog(parent, title, "folders/save", filters)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not confirm)
    dialog.filterSelected.connect(lambda text: dialog.setDefaultSuffix(suffixes_in(text)[0]))
    dialog.selectFile(Path(name).stem)
    dialog.accepted.connect(lambda: callback(Path(dialog.selectedFiles()[0]), f".{dialog.defaultSuffix()}"))
    dialog.open()


def suffixes_in(filters: str) -> list[str]:
    return re.findall(r"\*(\.\w+)", filters)


def _file_dialog(parent: QWidget, title: str, setting: str, filters: str, start: Path | None = None) -> QFileDialog:
    """Make the system's file dialog. Unless it is given a `start`, it starts where it was last left."""
    dialog = QFileDialog(parent, title, str(start or QSettings().value(setting, str(documents()))), filters)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(lambda: QSettings().setValue(setting, str(Path(dialog.selectedFiles()[0]).parent)))
    return dialog


def show_text(parent: QWidget, title: str, paragraphs: Sequence[str]) -> None:
    dialog = Dialog(parent.window(), title)
    dialog.resize(700, 380)
    QVBoxLayout(dialog).addWidget(QPlainTextEdit("\n\n".join(paragraphs), readOnly=True))
    dialog.show()


def ask_for_choice(
    parent: QWidget, title: str, label: str, choices: Sequence[str], callback: Callable[[str], object]
) -> None:
    dialog = _input_dialog(parent, title, label, choices)
    dialog.textValueSelected.connect(callback)
    dialog.open()


def ask_for_text(
    parent: QWidget, title: str, label: str, typed: Callable[[str], object], known: Sequence[str] = ()
) -> None:
    """Ask for a line of text, offering any `known` answers in a list. A blank answer is ignored."""
    dialog = _input_dialog(parent, title, label, known)
    if known:
        dialog.setComboBoxEditable(True)
        dialog.setTextValue("")
    dialog.textValueSelected.connect(lambda text: typed(text.strip()) if text.strip() else None)
    dialog.open()


def _input_dialog(parent: QWidget, title: str, label: str, choices: Sequence[str]) -> QInputDialog:
    dialog = QInputDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setLabelText(label)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    if choices:
        dialog.setComboBoxItems(list(choices))
    return dialog
