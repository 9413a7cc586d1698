"""Choosing a band ratio or an index, by name or by its bands."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QWidget

from cubelens.engine.selection.indices import NAMED_INDICES, Index
from cubelens.gui.widgets.controls import column, row, text_label
from cubelens.gui.widgets.forms import ChoiceBox, ParameterForm


class IndexPicker(QWidget):
    """The controls for a spectral index, in two rows if `stacked` and otherwise in one."""

    changed = Signal()

    def __init__(self, *, stacked: bool) -> None:
        super().__init__()
        self.named = ChoiceBox({**{name: name for name in NAMED_INDICES}, "": "Custom"})
        self.form = ParameterForm(Index)
        self.form.setParent(self)
        self.form.hide()  # only its fields are shown, side by side
        formula, a, b, self.unit = self.form.fields.values()
        formula.setMinimumWidth(formula.fontMetrics().horizontalAdvance("(A − B) / (A + B)") + 36)
        self._b = text_label("B", wrap=False), b
        upper, lower = row(self.named, formula, grow=formula), row(text_label("A", wrap=False), a, *self._b, self.unit)
        lower.setStretch(1, 1)
        lower.setStretch(3, 1)
        self.setLayout(column(upper, lower) if stacked else row(upper, lower))
        self.unit.hide()
        self.named.activated.connect(lambda: self._choose(NAMED_INDICES.get(self.named.currentData(), self.index())))
        self.form.edited.connect(lambda: self._choose(self.index()))

    def index(self) -> Index:
        return Index(**self.form.values())

    def show_index(self, index: Index) -> None:
        self.form.show_values(index.values())
        with QSignalBlocker(self.named):
            self.named.choose(index.name if index.name in NAMED_INDICES else "")
        if index.unit != Index.unit:  # the field then stays visible, since a named index goes back to nm
            self.unit.show()
        for widget in self._b:
            widget.setEnabled(index.formula != "band")

    def _choose(self, index: Index) -> None:
        self.show_index(index)
        self.changed.emit()
