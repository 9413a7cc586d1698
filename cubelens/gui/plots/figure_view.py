"""What lies around a chart or a plate: its title, its colour bar and its key."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from cubelens.gui.plots.colour_bar import ColourBar
from cubelens.gui.plots.key import key_label
from cubelens.gui.widgets.clipboard import mark_as_figure
from cubelens.gui.widgets.controls import column, row, text_label


class FigureView(QWidget):
    def __init__(self, content: QWidget) -> None:
        super().__init__()
        self.title, self.colour_bar, self.key = text_label(), ColourBar(), key_label()
        self.title.setAlignment(Qt.AlignmentFlag.AlignHCenter)
        content.setMinimumSize(150, 130)
        middle = row(content, self.colour_bar, grow=content)
        self.setLayout(column(self.title, middle, self.key, grow=middle, spacing=2))
        mark_as_figure(self)
