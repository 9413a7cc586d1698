"""A tab widget with several rows of tabs, since one row would not fit a small screen."""

from collections.abc import Mapping

from PySide6.QtWidgets import QButtonGroup, QPushButton, QStackedWidget, QWidget

from cubelens.gui.widgets.controls import column, row

STYLE = """
QPushButton { border: none; border-bottom: 2px solid rgba(128, 128, 128, 0.3); padding: 4px 2px; }
QPushButton:hover, QPushButton:focus { background: rgba(128, 128, 128, 0.15); }
QPushButton:checked { border-bottom-color: #0072b2; background: rgba(0, 114, 178, 0.16); }
"""


class Pages(QWidget):
    def __init__(self, *rows: Mapping[str, QWidget]) -> None:
        super().__init__()
        self._stack, group, layout = QStackedWidget(), QButtonGroup(self), column()
        self.buttons: dict[str, QPushButton] = {}
        for pages in rows:
            for title, page in pages.items():
                self.buttons[title] = tab = QPushButton(title)
                tab.setCheckable(True)
                tab.setStyleSheet(STYLE)
                tab.setMinimumWidth(tab.fontMetrics().horizontalAdvance(title) + 4)
                group.addButton(tab, self._stack.addWidget(page))
            tabs = row(*(self.buttons[title] for title in pages))
            tabs.setSpacing(2)
            layout.addLayout(tabs)
        layout.addWidget(self._stack, 1)
        layout.setSpacing(1)
        self.setLayout(layout)
        group.idToggled.connect(lambda index, shown: self._stack.setCurrentIndex(index) if shown else None)

    @property
    def current(self) -> QWidget | None:
        return self._stack.currentWidget()

    @property
    def title(self) -> str:
        return next(title for title, button in self.buttons.items() if button.isChecked())

    def show_page(self, title: str) -> None:
        self.buttons[title].setChecked(True)
