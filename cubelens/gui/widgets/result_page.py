"""A page of the result area."""

from typing import ClassVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

IMAGE, TABLE, CHARTS = "Image", "Table", "Charts"


class ResultPage(QWidget):
    """Something to read under the tab Table or Charts. It is listed there only while it has a title."""

    tab: ClassVar[str] = CHARTS
    needs_image: ClassVar[bool] = False
    """Whether it opens beside the image, because a click in it changes the image."""
    retitled = Signal()
    raised = Signal()
    """Emitted to bring the page to the front."""

    title = ""

    def set_title(self, title: str) -> None:
        if title != self.title:
            self.title = title
            self.retitled.emit()

    def dismiss(self) -> None:
        """Take a study's page away for good."""
        self.set_title("")
        self.hide()
        self.deleteLater()
