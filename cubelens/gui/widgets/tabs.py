"""A row of buttons of which one is chosen."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from cubelens.gui.widgets.controls import row
from cubelens.gui.widgets.theme import ACCENT

UNDERLINED = f"""
QToolButton {{ border: none; border-bottom: 2px solid transparent; padding: 4px 8px 3px; }}
QToolButton:hover, QToolButton:focus {{ background: rgba(128, 128, 128, 0.15); }}
QToolButton:checked {{ border-bottom-color: {ACCENT}; background: rgba(0, 114, 178, 0.14); }}
"""


class Tabs(QWidget):
    chosen = Signal(str)
    """Emitted with the key of the button that the user has clicked."""

    def __init__(self, titles: Mapping[str, str], style: str = UNDERLINED) -> None:
        super().__init__()
        self.buttons: dict[str, QToolButton] = {}
        group = QButtonGroup(self)
        for key, title in titles.items():
            self.buttons[key] = tab = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            tab.setText(title)
            tab.setCheckable(True)
            tab.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            tab.clicked.connect(lambda _=False, key=key: self.chosen.emit(key))
            group.addButton(tab)
        self.setStyleSheet(style)
        self.setLayout(row(*self.buttons.values(), spacing=0))

    def mark(self, key: str) -> None:
        self.buttons[key].setChecked(True)
