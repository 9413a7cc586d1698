"""Forms made from parameter declarations."""

import math
from collections.abc import Callable, Collection
from typing import Any, Generic, TypeVar

from PySide6.QtCore import QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QFocusEvent, QValidator, QWheelEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QScrollArea,
    QToolButton,
    QWidget,
)

from cubelens.engine.core.parameters import Parameter, Parameters
from cubelens.gui.widgets.controls import action, check_box, column, text_label, tooltip
from cubelens.gui.widgets.theme import set_icon

Settings = TypeVar("Settings", bound=Parameters)

LABEL_WIDTH = 13  # characters; one width, so that forms stacked in a panel line up


class _WheelNeedsFocus:
    """A field that ignores the wheel without the focus, so that scrolling a panel does not change its settings."""

    def wheelEvent(self: Any, event: QWheelEvent, /) -> None:
        if self.hasFocus():
            super().wheelEvent(event)  # type: ignore[misc]
        else:
            event.ignore()


class NumberBox(_WheelNeedsFocus, QDoubleSpinBox):
    """A spin box that keeps small numbers, which Qt's own rounds to 0, and accepts a decimal point or comma."""

    def __init__(self, declared: Parameter) -> None:
        self._kind = type(declared.default)
        super().__init__(decimals=0 if self._kind is int else 15)
        self.setKeyboardTracking(False)
        self.setRange(max(declared.minimum, -1e15), min(declared.maximum, 1e15))
        self.setSuffix(f" {declared.unit}" if declared.unit else "")
        self.setSpecialValueText(declared.lowest)
        self.setCorrectionMode(QAbstractSpinBox.CorrectionMode.CorrectToNearestValue)
        usual_step = 1 if self._kind is int else 10 ** math.floor(math.log10(abs(declared.default or 2) / 2))
        self.setSingleStep(declared.step or usual_step)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumWidth(60)

    def textFromValue(self, value: float) -> str:
        return f"{value:.10g}"

    def valueFromText(self, text: str) -> float:
        if not text.removesuffix(self.suffix()).strip() and self.specialValueText():
            return self.minimum()
        try:
            return float(text.removesuffix(self.suffix()).replace(",", "." if self._kind is float else ""))
        except ValueError:
            return self.value()

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        in_range = self.minimum() <= self.valueFromText(text) <= self.maximum()
        return QValidator.State.Acceptable if in_range else QValidator.State.Intermediate, text, position

    def focusInEvent(self, event: QFocusEvent) -> None:
        """Select a special value such as 'Unknown' on a click, or typing would go into the middle of the word."""
        super().focusInEvent(event)
        if self.text() == self.specialValueText():
            QTimer.singleShot(0, self, self.selectAll)


class ChoiceBox(_WheelNeedsFocus, QComboBox):
    """A combo box whose `choices` map each key to the label that is shown for it. It is at least `letters` wide."""

    def __init__(self, choices: dict[Any, str], letters: int = 6) -> None:
        super().__init__(minimumContentsLength=letters)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.set_choices(choices)

    def set_choices(self, choices: dict[Any, str]) -> None:
        """Replace the choices without emitting a signal, keeping the current one if it is still offered."""
        self.show_choices(choices, self.currentData())

    def show_choices(self, choices: dict[Any, str], current: object) -> None:
        """Replace the choices without emitting a signal, and choose `current` if it is offered, or else the first."""
        with QSignalBlocker(self):
            self.clear()
            for key, label in choices.items():
                self.addItem(label, key)
            self.setCurrentIndex(max(self.findData(current), 0))

    def choose(self, key: object) -> None:
        self.setCurrentIndex(self.findData(key))


def add_field_button(field: QLineEdit, icon: str, title: str, triggered: Callable[[], object]) -> QAction:
    """Add a button with the named icon at the end of a line edit, and return its action."""
    entry = action(field, title, triggered)
    set_icon(entry, icon)
    field.addAction(entry, QLineEdit.ActionPosition.TrailingPosition)
    return entry


class Form(QWidget):
    """A column of fields, each with a label to its left."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = QFormLayout(self)
        self.rows.setContentsMargins(0, 0, 0, 0)
        self.rows.setVerticalSpacing(5)
        self.rows.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)

    def add(self, label: str, field: QWidget, tip: str = "") -> None:
        caption = text_label(label, wrap=False)
        caption.setMinimumWidth(LABEL_WIDTH * self.fontMetrics().averageCharWidth())
        for widget in (caption, field):
            widget.setToolTip(tooltip(tip))
        field.setAccessibleName(label)
        self.rows.addRow(caption, field)


class ParameterForm(Form, Generic[Settings]):
    """A form with a field for each parameter of a `Parameters` class.

    `advanced` limits it to the advanced or to the plain parameters, and `only` to the named ones.
    """

    edited = Signal(object)
    """The name and new value of the parameter that the user changed."""

    def __init__(self, kind: type[Settings], *, advanced: bool | None = None, only: Collection[str] = ()) -> None:
        super().__init__()
        self.declared = {
            name: declared
            for name, declared in kind.declared().items()
            if advanced in (None, declared.advanced) and (name in only or not only)
        }
        self.fields = {name: self._add_field(name, declared) for name, declared in self.declared.items()}
        self.show_values({name: declared.default for name, declared in self.declared.items()})

    def values(self) -> dict[str, Any]:
        """Return the values by name, first committing any number that is still being typed."""
        for field in self.fields.values():
            if isinstance(field, NumberBox):
                field.interpretText()  # a shortcut can fire while a number is still being typed
        return self.shown_values()

    def shown_values(self) -> dict[str, Any]:
        """Return the values by name, without disturbing a number that is still being typed."""
        return {name: self._value(name) for name in self.fields}

    def set_hidden_fields(self, names: Collection[str]) -> None:
        """Hide the named fields, and show all the others."""
        for name, field in self.fields.items():
            self.rows.setRowVisible(field, name not in names)

    def show_values(self, values: dict[str, Any]) -> None:
        with QSignalBlocker(self):
            for name, field in self.fields.items():
                if isinstance(field, ChoiceBox):
                    field.choose(values[name])
                else:
                    field.setProperty(str(field.metaObject().userProperty().name()), values[name])

    def _value(self, name: str) -> Any:
        field = self.fields[name]
        if isinstance(field, ChoiceBox):
            return field.currentData()
        return type(self.declared[name].default)(field.property(str(field.metaObject().userProperty().name())))

    def _add_field(self, name: str, declared: Parameter) -> QWidget:
        field: QWidget
        if declared.choices:
            field = ChoiceBox(dict(declared.choices))
            changed = field.currentIndexChanged
        elif isinstance(declared.default, bool):
            field = check_box(declared.label, tip=declared.help)
            changed = field.toggled
        elif isinstance(declared.default, str):
            field = QLineEdit()
            changed = field.editingFinished
        else:
            field = NumberBox(declared)
            changed = field.valueChanged
        field.setObjectName(name)
        changed.connect(lambda: self.edited.emit((name, self._value(name))))
        if isinstance(field, QCheckBox):
            self.rows.addRow(field)
        else:
            self.add(declared.label, field, declared.help)
        return field


class Collapsible(QWidget):
    """Content under a title that expands or collapses it. The title of a `section` is bold."""

    def __init__(
        self, content: QWidget, title: str = "Advanced", *, section: bool = False, expanded: bool = False
    ) -> None:
        super().__init__()
        self._content = content
        self.toggle = QToolButton(autoRaise=True, toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.toggle.setText(title)
        self.toggle.setIconSize(QSize(9, 9))
        font = self.toggle.font()
        font.setBold(section)
        self.toggle.setFont(font)
        self.toggle.clicked.connect(lambda: self._set_expanded(content.isHidden()))
        self.setLayout(column(self.toggle, content))
        self._set_expanded(expanded)

    def _set_expanded(self, expanded: bool) -> None:
        self.toggle.setArrowType(Qt.ArrowType.DownArrow if expanded else Qt.ArrowType.RightArrow)
        self._content.setVisible(expanded)
        if expanded and self.isVisible():
            QTimer.singleShot(30, self, self._scroll_into_view)  # once the panel has grown

    def _scroll_into_view(self) -> None:
        for area in self.window().findChildren(QScrollArea):
            if area.isAncestorOf(self):
                area.ensureWidgetVisible(self._content, 0, 8)
                area.ensureWidgetVisible(self.toggle, 0, 0)
