"""The welcome page, which the window shows before there is a scan."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from cubelens.gui.widgets.controls import button, column, heading, row, text_label
from cubelens.gui.widgets.theme import icon


class Welcome(QWidget):
    def __init__(self, open_folder: Callable[[], object], open_demo: Callable[[], object]) -> None:
        super().__init__()
        logo = QLabel(pixmap=icon("cubelens").pixmap(64))
        title = heading("Drop a capture folder or an ENVI file here")
        text = text_label("White and dark references beside it are found and applied.", quiet=True)
        for label in (logo, title, text):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.demo = button("Try the simulated demo", open_demo)
        buttons = row(None, button("Open a folder…", open_folder), self.demo, None, margin=(0, 10, 0, 0))
        self.setLayout(column(None, logo, title, text, buttons, None, margin=12))
