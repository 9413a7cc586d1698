"""Small widgets and helpers that several panels use."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeySequence, QPainter, QPaintEvent, QPalette, QResizeEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSlider,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from cubelens.gui.widgets.theme import set_icon

Shortcut = QKeySequence.StandardKey | str | None
Part = QWidget | QLayout | None
Role = Qt.ItemDataRole
Cell = QModelIndex | QPersistentModelIndex
Margins = int | tuple[int, int, int, int]
"""One margin for all sides, or the left, top, right and bottom margins."""
ROOT = QModelIndex()


class ChangeTracker:
    """A record of the state that each part of a panel was last drawn for, so that unchanged parts are not redrawn."""

    def __init__(self) -> None:
        self._states: dict[str, tuple[object, ...]] = {}

    def is_new(self, part: str, *state: object) -> bool:
        """Record the state of a part, and return whether it differs from the state recorded before."""
        is_new, self._states[part] = self._states.get(part) != state, state
        return is_new

    def forget(self, part: str) -> None:
        """Make the next state of a part count as new."""
        self._states.pop(part, None)


def text_label(text: str = "", *, quiet: bool = False, wrap: bool = True, rich: bool = False) -> QLabel:
    """Make a label. Unless it is `rich`, its text is plain, so a user's `<b>` is no markup. A `quiet` one is grey."""
    label = QLabel(text, textFormat=Qt.TextFormat.RichText if rich else Qt.TextFormat.PlainText, wordWrap=wrap)
    if wrap:  # a long file name must not widen the panel
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        label.setSizePolicy(policy)
    if quiet:
        label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def set_text_or_hide(label: QLabel, text: str) -> None:
    """Set the text of a label that takes no room while it has none."""
    label.setText(text)
    label.setVisible(bool(text))


def heading(text: str) -> QLabel:
    label = text_label(text)
    font = label.font()
    font.setBold(True)
    label.setFont(font)
    return label


def section_title(text: str) -> QLabel:
    """Make the small title over a list or a panel."""
    label = text_label(text, quiet=True, wrap=False)
    font = label.font()
    font.setBold(True)
    font.setCapitalization(font.Capitalization.AllUppercase)
    font.setPointSizeF(0.85 * font.pointSizeF())
    label.setFont(font)
    label.setContentsMargins(8, 6, 8, 4)
    return label


def tooltip(*paragraphs: str) -> str:
    """Format paragraphs as a tooltip.

    Qt guesses whether a tooltip is markup, so it is always given markup, with the text escaped.
    """
    return "".join(f"<p style='margin: 2px'>{html.escape(paragraph)}</p>" for paragraph in paragraphs if paragraph)


def button(title: str, pressed: Callable[[], object], tip: str = "", *, main: bool = False) -> QPushButton:
    """Make a push button. The `main` button of a panel is drawn in the accent colour."""
    result = QPushButton(title)
    result.setToolTip(tooltip(tip))
    result.clicked.connect(lambda: pressed())
    if main:
        result.setStyleSheet(
            "QPushButton { background: #0072b2; color: white; border: none; border-radius: 4px; padding: 7px 16px;"
            " font-weight: bold; } QPushButton:hover, QPushButton:focus { background: #1286c9; }"
            " QPushButton:pressed { background: #005a8d; }"
            " QPushButton:disabled { background: rgba(128, 128, 128, 0.25); color: gray; }"
        )
    return result


def tool_button(glyph: str, title: str, pressed: Callable[[], object]) -> QToolButton:
    """Make a button that shows only an icon. Its title is its tooltip, and what a screen reader says."""
    result = QToolButton(autoRaise=True)
    result.setText(title)
    result.setToolTip(tooltip(title))
    result.clicked.connect(lambda: pressed())
    set_icon(result, glyph)
    return result


def check_box(title: str, *, checked: bool = False, tip: str = "") -> QCheckBox:
    box = QCheckBox(title)
    box.setChecked(checked)
    box.setToolTip(tooltip(tip))
    return box


def slider(value: int = 0, maximum: int = 100, tip: str = "") -> QSlider:
    result = QSlider(Qt.Orientation.Horizontal)
    result.setMaximum(maximum)
    result.setValue(value)
    result.setToolTip(tooltip(tip))
    return result


def action(parent: QWidget, title: str, triggered: Callable[[], object], shortcut: Shortcut = None) -> QAction:
    result = QAction(title, parent)
    result.triggered.connect(lambda: triggered())
    if shortcut:
        result.setShortcut(QKeySequence(shortcut))
    return result


def widget_action(widget: QWidget, title: str, triggered: Callable[[], object], shortcut: Shortcut = None) -> QAction:
    """Add an action to a widget, with a shortcut that works only while the widget has the focus."""
    result = action(widget, title, triggered, shortcut)
    result.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    widget.addAction(result)
    return result


def enable(control: QWidget | QAction, why_not: str, tip: str = "") -> None:
    """Enable a control, or disable it if there is a reason `why_not`, which then becomes its tooltip."""
    control.setEnabled(not why_not)
    control.setToolTip(tooltip(why_not or tip))


def row(*parts: Part, grow: Part = None, margin: Margins = 0, spacing: int = 6) -> QBoxLayout:
    """Lay out parts from left to right. None adds a stretch, and the part `grow` takes the spare width."""
    return _fill(QHBoxLayout(), parts, grow, margin, spacing)


def column(*parts: Part, grow: Part = None, margin: Margins = 0, spacing: int = 6) -> QBoxLayout:
    """Lay out parts from top to bottom. None adds a stretch, and the part `grow` takes the spare height."""
    return _fill(QVBoxLayout(), parts, grow, margin, spacing)


def _fill(layout: QBoxLayout, parts: Sequence[Part], grow: Part, margin: Margins, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(*(margin,) * 4 if isinstance(margin, int) else margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part is grow))
        else:
            layout.addWidget(part, int(part is grow))
    return layout


def as_widget(layout: QLayout) -> QWidget:
    """Wrap a layout in a plain widget."""
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scroll_area(layout: QLayout) -> QScrollArea:
    """Wrap a layout in a frameless area that scrolls only vertically."""
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(as_widget(layout))
    return area


class PaddedRowDelegate(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Cell) -> QSize:
        return super().sizeHint(option, index).expandedTo(QSize(0, option.fontMetrics.height() + 7))


class ItemList(QTreeWidget):
    """A flat list that shows a hint while it is empty. The column `wide` takes the spare width."""

    editing_ended = Signal()

    def __init__(self, hint: str, columns: int = 1, wide: int = 0) -> None:
        super().__init__(columnCount=columns)
        self.setRootIsDecorated(False)
        self.setHeaderHidden(True)
        self.hint = hint
        self.setItemDelegate(PaddedRowDelegate(self))
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        header = self.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(16)
        header.setSectionResizeMode(header.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(wide, header.ResizeMode.Stretch)

    def add_action(self, title: str, triggered: Callable[[], object], shortcut: Shortcut = None) -> QAction:
        """Add an entry to the context menu, whose shortcut works while the list has the focus."""
        return widget_action(self, title, triggered, shortcut)

    def add_delete_action(self, title: str, triggered: Callable[[], object]) -> QAction:
        entry = widget_action(self, title, triggered)
        entry.setShortcuts([QKeySequence("Del"), QKeySequence("Backspace")])  # a Mac's delete key is Backspace
        return entry

    def set_item_count(self, count: int) -> list[QTreeWidgetItem]:
        """Add or remove items until there are `count`, and return them.

        Existing items are reused, since one may be in the middle of a click.
        """
        while self.topLevelItemCount() > count:
            self.takeTopLevelItem(count)
        self.addTopLevelItems([QTreeWidgetItem() for _ in range(count - self.topLevelItemCount())])
        return self.all_items()

    @staticmethod
    def set_checked(item: QTreeWidgetItem, checked: bool) -> None:
        """Tick or untick the check box in an item's first column."""
        item.setCheckState(0, Qt.CheckState.Checked if checked else Qt.CheckState.Unchecked)

    def all_items(self) -> list[QTreeWidgetItem]:
        return [item for index in range(self.topLevelItemCount()) if (item := self.topLevelItem(index))]

    @property
    def is_editing(self) -> bool:
        """Whether a name is being typed. The rows must then hold still until `editing_ended`."""
        return self.state() == self.State.EditingState

    def closeEditor(self, editor: QWidget, hint: QStyledItemDelegate.EndEditHint) -> None:
        super().closeEditor(editor, hint)
        QTimer.singleShot(0, self, self.editing_ended.emit)

    def sizeHint(self) -> QSize:
        return QSize(220, 130)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Keep the current row in sight when something else takes part of the list's room."""
        row, old = self.visualRect(self.currentIndex()), event.oldSize().height()
        super().resizeEvent(event)
        if row.isValid() and 0 <= row.top() < old and event.size().height() < old:
            self.scrollTo(self.currentIndex())

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.topLevelItemCount():
            with QPainter(self.viewport()) as painter:
                painter.setPen(self.palette().placeholderText().color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(12, 0, -12, 0), flags, self.hint)
