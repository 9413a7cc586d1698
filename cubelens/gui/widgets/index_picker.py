"""Choosing a spectral index from the catalogue, or by typing its formula."""

from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QPaintEvent, QStandardItemModel
from PySide6.QtWidgets import QLineEdit, QStyle, QStyleOptionComboBox, QStylePainter, QWidget

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.cube.cube import Cube
from cubelens.engine.selection.formula_parser import EXAMPLE
from cubelens.engine.selection.indices import NAMED_INDICES, Index, index_named
from cubelens.gui.widgets.controls import column, row, set_text_or_hide, text_label, tooltip
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.theme import ALERT

CUSTOM = "Custom"
FORMULA_HELP = (
    f"Type a formula such as {EXAMPLE}, and press Enter.",
    "R750 is the band nearest to 750 nm, or band number 750 in a scan without wavelengths. "
    "Write a wavenumber as 5200 cm-1, and the mean of a range as mean(R760:R800).",
    "Use + - * / ^, brackets, sqrt, ln, log10, exp and abs.",
)


class IndexList(ChoiceBox):
    """The catalogue, with what each index indicates. When closed it shows only the name, which always fits."""

    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionComboBox())
        option.currentText = self.currentData()
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)


class IndexPicker(QWidget):
    """The controls for a spectral index, in two rows if `stacked` and otherwise in one."""

    changed = Signal()
    """Another good index was chosen, or typed and entered."""
    edited = Signal()
    """The text of the formula or the scan has changed, and with it perhaps `problem`."""

    def __init__(self, *, stacked: bool) -> None:
        super().__init__()
        self._cube: Cube | None = None
        self._index = NAMED_INDICES["NDVI"]
        labels = {name: f"{name}: {one.published.description}" for name, one in NAMED_INDICES.items() if one.published}
        self.named = IndexList({**labels, CUSTOM: CUSTOM}, 10)
        self.named.setAccessibleName("Index")
        self.named.setMaxVisibleItems(self.named.count())
        self.formula = QLineEdit(placeholderText=EXAMPLE)
        self.formula.setAccessibleName("Formula")
        self.formula.setToolTip(tooltip(*FORMULA_HELP))
        self.message = text_label()
        self.message.setStyleSheet(f"border: none; border-left: 3px solid {ALERT}; padding-left: 2px")
        fields = column(self.named, self.formula) if stacked else row(self.named, self.formula, grow=self.formula)
        self.setLayout(column(fields, self.message, spacing=3))
        self.named.activated.connect(self._choose)
        self.formula.editingFinished.connect(self._enter)
        self.formula.textChanged.connect(self._retype)
        self.offer_for(None)
        self.show_index(self._index)

    @property
    def problem(self) -> str:
        """Why the text in the field is no formula, or none that the scan can give. It is empty for a good one."""
        try:
            return self._why_not(index_named(self.formula.text()))
        except CubelensError as error:
            return str(error)

    def index(self) -> Index:
        """Return the index in the field, or the last good one while there is a `problem`."""
        return self._index if self.problem else index_named(self.formula.text())

    def show_index(self, index: Index) -> None:
        self._index = index
        self.formula.setText(index.formula)
        self.formula.setCursorPosition(0)
        self._show_problem()

    def offer_for(self, cube: Cube | None) -> None:
        """Disable the indices that a scan's bands cannot give, and hold formulas against them. None allows all."""
        self._cube = cube
        model = cast(QStandardItemModel, self.named.model())
        for number, index in enumerate(NAMED_INDICES.values()):
            why_not = self._why_not(index)
            model.item(number).setEnabled(not why_not)
            model.item(number).setToolTip(tooltip(why_not, *_described(index)))
        self._show_problem()
        self.edited.emit()

    def _why_not(self, index: Index) -> str:
        return index.why_not(self._cube) if self._cube else ""

    def _choose(self) -> None:
        if index := NAMED_INDICES.get(self.named.currentData()):
            self.show_index(index)
            self.changed.emit()
        else:
            self.formula.setFocus()
            self.formula.selectAll()

    def _retype(self) -> None:
        """Follow the typing. A half-typed formula is not complained of, but a message that is showing is kept true."""
        published = None if self.problem else self.index().published
        self.named.choose(published.name if published else CUSTOM)
        self.named.setToolTip(tooltip(*_described(self.index())) if published else "")
        if self.message.text():
            self._show_problem()
        self.edited.emit()

    def _enter(self) -> None:
        if self.problem:
            self._show_problem()
        else:
            is_new = self.index() != self._index
            self.show_index(self.index())
            if is_new:
                self.changed.emit()

    def _show_problem(self) -> None:
        set_text_or_hide(self.message, self.problem)


def _described(index: Index) -> list[str]:
    if not (entry := index.published):
        return []
    return [f"{entry.name}: {entry.description}", index.formula, *(work.reference for work in entry.citations)]
