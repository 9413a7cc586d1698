"""Letting one panel fill the window for a while."""

from PySide6.QtWidgets import QSplitter, QToolButton, QWidget

from cubelens.gui.widgets.controls import tooltip
from cubelens.gui.widgets.theme import set_icon


class EnlargeButton(QToolButton):
    """While it is down, all that shares a splitter with its panel, or with a parent of that, is put away."""

    def __init__(self, panel: QWidget, what: str) -> None:
        super().__init__(autoRaise=True)
        self._panel = panel
        self.put_away: list[tuple[QSplitter, list[int], list[QWidget]]] = []
        """Each splitter with the sizes that it had, and its widgets that were hidden."""
        self.setCheckable(True)
        self.setText(f"Enlarge the {what}")
        self.setToolTip(tooltip(f"Enlarge the {what}, or bring the other panels back"))
        set_icon(self, "enlarge")
        self.toggled.connect(self._enlarge)

    def _enlarge(self, enlarged: bool) -> None:
        for splitter, sizes, hidden in self.put_away:
            for widget in hidden:
                widget.show()
            splitter.setSizes(sizes)
        self.put_away, inner = [], self._panel
        while enlarged and (parent := inner.parentWidget()):
            if isinstance(parent, QSplitter):
                others = [one for n in range(parent.count()) if (one := parent.widget(n)) and one is not inner]
                self.put_away.append((parent, parent.sizes(), [one for one in others if not one.isHidden()]))
            inner = parent
        for _, _, hidden in self.put_away:
            for widget in hidden:
                widget.hide()
