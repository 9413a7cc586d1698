"""Find the window's real controls, bring them on screen, and work them with the mouse and the keyboard."""

import re
import time

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QEventLoop, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QApplication,
    QCheckBox,
    QComboBox,
    QDialog,
    QFileDialog,
    QInputDialog,
    QLineEdit,
    QMenu,
    QScrollArea,
    QWidget,
)

from cubelens.gui.shell.window import MainWindow
from cubelens.gui.widgets.swatch_list import NAME, SwatchList
from tests.gui.user import layout

LEFT, NO_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton
NO_KEY, CONTROL = Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier
BUTTONS, FIELDS = (QAbstractButton,), (QAbstractSpinBox, QCheckBox, QComboBox, QLineEdit)
LAPTOP = (1366, 740)


def pixels(image):
    """Return a QImage as an array of shape (rows, columns, RGB)."""
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def _surface(view):
    return view.viewport() if hasattr(view, "viewport") else view


def _is_called(control, words):
    """Tell whether a user would know a control by some words, or by a pattern of words."""
    is_one_line = isinstance(control, QAbstractButton) and "\n" not in control.text()
    text = control.text() if is_one_line else control.accessibleName()
    return words.fullmatch(text) if isinstance(words, re.Pattern) else text == words


def _only(found, name):
    assert len(found) == 1, f"{len(found)} things that a user can reach are called {name!r}."
    return found[0]


class Driver:
    """Works a main window as a person would, and waits for its threads after each step.

    A control is named by the words that a user reads on it or beside it, such as "Run" or "Clusters". A view, or a
    control without words, is named as in `layout.VIEWS`, such as "legend". Either is first brought on screen, by
    clicking tabs and unfolding sections; what the application itself hides or disables cannot be worked.
    """

    def __init__(self, window=None, size=LAPTOP):
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        pg.setConfigOption("mouseRateLimit", 0)  # or else it drops moves that come faster than a hand makes them
        self.detours = 0
        """The number of clicks that were needed only to bring something on screen."""
        self.start(window, size)

    # The window's life

    def start(self, window=None, size=LAPTOP):
        """Open a new window, or take over one that is open. With no size, it keeps the one that it chooses."""
        self._window = window or MainWindow()
        self.workspace = self._window.workspace
        self._window.show()
        if size:
            self._window.showNormal()
            self._window.resize(*size)
        self._window.activateWindow()
        self.wait()

    def close(self):
        """Ask the window to close, and return whether it did so at once."""
        return self._window.close()

    def quit(self):
        self.close()
        self.wait_until(lambda: not self.has_window)
        self._window.deleteLater()

    def restart(self):
        self.quit()
        self.start()

    @property
    def has_window(self):
        return self._window.isVisible()

    @property
    def title(self):
        return self._window.windowTitle()

    @property
    def store(self):
        """The store in which the window saves its work."""
        return layout.store(self._window)

    def wait(self):
        """Wait until the window has finished all its work."""
        QApplication.processEvents()
        self.wait_until(lambda: not self.workspace.busy, seconds=120)
        QApplication.processEvents()

    def wait_until(self, condition, seconds=60):
        deadline, loop = time.monotonic() + seconds, QEventLoop()
        while not condition():
            assert time.monotonic() < deadline, f"Nothing came of waiting for {seconds} seconds."
            QTimer.singleShot(2, loop.quit)  # QTest.qWait would keep the workers from Python's lock
            loop.exec()

    # Finding and reading

    def find(self, name, kinds=BUTTONS + FIELDS, *, within=None, wait=True):
        """Return a view or a control, after bringing it on screen if a user can."""
        if isinstance(name, QWidget):
            widget = name
        elif name in layout.VIEWS:
            widget = layout.VIEWS[name](self._window)
        else:
            widget = self._nearest(name, self._called(name, kinds, self.find(within) if within else self._window))
        for click in self._clicks_to(widget) or ():
            click()
            self.detours += 1
            self.wait() if wait else QApplication.processEvents()
        return widget

    def sees(self, name):
        """Tell whether a view or a control is on screen as things stand."""
        if name not in layout.VIEWS:
            controls = self._called(name, BUTTONS + FIELDS, self._window)
            assert controls, f"Nothing is called {name!r}."
            return any(self._clicks_to(control) == [] for control in controls)
        try:
            return self._clicks_to(layout.VIEWS[name](self._window)) == []
        except layout.NotOpenError:
            return False

    def text(self, name):
        """Return what a label, a field or a text box says."""
        widget = self.find(name, FIELDS)
        if isinstance(widget, QComboBox):
            return widget.currentText()
        return widget.toPlainText() if hasattr(widget, "toPlainText") else widget.text()

    def rows(self, name):
        """Return the text of each cell of a list or a table, row by row."""
        model = self.find(name).model()
        return [
            [model.index(row, column).data() for column in range(model.columnCount())]
            for row in range(model.rowCount())
        ]

    def titles(self, name):
        model = self.find(name).model()
        titles = (model.headerData(column, Qt.Orientation.Horizontal) for column in range(model.columnCount()))
        return [title.replace("\n", " ") for title in titles]

    def column(self, name, title):
        """Return the text of each cell in a table's column."""
        model, column = self.find(name).model(), self.titles(name).index(title)
        return [model.index(row, column).data() for row in range(model.rowCount())]

    def names(self, name):
        """Return the name of each row of a list or a table."""
        column = self._name_column(name)
        return [row[column] for row in self.rows(name)]

    def sees_current_row(self, name):
        """Tell whether the whole height of a list's current row is in sight."""
        view = self.find(name)
        row = view.visualRect(view.currentIndex())
        return 0 <= row.top() < row.bottom() < view.viewport().height()

    def notices(self, name="notices"):
        return " | ".join(strip.notice.text for strip in self.find(name).strips())

    def widgets(self, kind=QWidget):
        """Return all the window's widgets of a kind, whether on screen or not."""
        return self._window.findChildren(kind)

    def showing(self, kind, within=None):
        """Return the one widget of a kind that is showing, such as one of Qt's own dialogs."""
        widgets = (self.find(within) if within else self._window).findChildren(kind)
        return _only([widget for widget in widgets if widget.isVisible()], kind.__name__)

    def screenshot(self, name=None):
        """Return a picture of a view, or else of the whole window."""
        return (self.find(name) if name else self._window).grab().toImage()

    def _called(self, words, kinds, holder):
        tabs = [button for buttons in layout.task_buttons(self._window).values() for button in buttons]
        controls = (control for kind in kinds for control in holder.findChildren(kind) if _is_called(control, words))
        return [control for control in dict.fromkeys(controls) if control not in tabs]

    def _nearest(self, words, controls):
        """Choose among namesakes as a user does: those in a dialog first, then those in sight, then the task's own."""
        dialogs = [dialog for dialog in self.widgets(QDialog) if dialog.isVisible()]
        if modal := [dialog for dialog in dialogs if dialog.isModal()]:
            controls = [control for control in controls if control.window() is modal[-1]]
        task = layout.task_controls(self._window)
        distances = {
            control: (control.window() is self._window, bool(clicks), not task.isAncestorOf(control))
            for control in controls
            if (clicks := self._clicks_to(control)) is not None
        }
        return _only([control for control in distances if distances[control] == min(distances.values())], words)

    def _clicks_to(self, widget):
        return layout.clicks_to_reveal(self._window, widget)

    def _usable(self, name, kinds=BUTTONS + FIELDS, **options):
        widget = ancestor = self.find(name, kinds, **options)
        assert widget.isVisible(), f"{name!r} is hidden."
        assert widget.isEnabled(), f"{name!r} is disabled."
        while not ancestor.isWindow():
            if isinstance(ancestor := ancestor.parentWidget(), QScrollArea):
                ancestor.ensureWidgetVisible(widget)
        return widget

    def _name_column(self, name):
        return NAME if isinstance(self.find(name), SwatchList) else 0

    # Buttons, menus and fields

    def press(self, name, *, within=None, wait=True):
        button = self._usable(name, BUTTONS, within=within, wait=wait)
        QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        if wait:
            self.wait()

    def menu_entry(self, words, view=None):
        """Return an entry of the window's menus, or of a view's context menu."""
        menus = [self.find(view)] if view else self.widgets(QMenu)
        entries = {entry for menu in menus for entry in menu.actions()}
        return _only([entry for entry in entries if words in (entry.text().replace("&", ""), entry.iconText())], words)

    def choose(self, words, view=None, *, wait=True):
        """Choose an entry of the window's menus, or of a view's context menu."""
        entry = self.menu_entry(words, view)
        assert entry.isEnabled(), f"{words!r} is disabled."
        entry.trigger()
        if wait:
            self.wait()

    def enter(self, name, value):
        """Give a field a value: choose it from its list, tick or untick it, or type it and press Return."""
        field = self._usable(name, FIELDS)
        if isinstance(field, QComboBox):
            index = field.findText(value)
            assert index >= 0, f"{name!r} does not offer {value!r}."
            while field.currentIndex() != index:
                QTest.keyClick(field, Qt.Key.Key_Down if index > field.currentIndex() else Qt.Key.Key_Up)
        elif isinstance(field, QCheckBox):
            if field.isChecked() != value:
                self.press(field)
        else:
            field.setFocus()
            field.selectAll()
            QTest.keyClicks(field, f"{value}\r")
        self.wait()

    def fill(self, values):
        """Give several fields their values, in order."""
        for name, value in values.items():
            self.enter(name, value)

    def type(self, name, text):
        """Type into a widget from wherever its cursor is."""
        QTest.keyClicks(self._usable(name, FIELDS), text)
        self.wait()

    def press_key(self, name, key, *, wait=True):
        QTest.keyClick(self._usable(name, FIELDS), key)
        if wait:
            self.wait()

    # Dialogs

    def answer(self, text):
        """Answer a question that asks for a name or offers a list."""
        dialog = self.showing(QInputDialog)
        if dialog.comboBoxItems() and not dialog.isComboBoxEditable():
            self.enter(self.showing(QComboBox, dialog), text)
            self.press("OK")
        else:
            self.enter(self.showing(QLineEdit, dialog), text)

    def pick_file_type(self, words):
        self.enter(self.showing(QFileDialog).findChild(QComboBox, "fileTypeCombo"), words)

    def pick_file(self, path):
        dialog = self.showing(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.wait()

    def dismiss(self, name):
        """Close the dialog or the study that a view is part of."""
        if (view := self.find(name)).window() is self._window:
            self.press("Close this study")
        else:
            view.window().close()
        self.wait()

    # Lists and tables

    def click_row(self, name, row, column=None, *, add=False, double=False):
        """Click a row on its name, or in a given column. With `add`, hold Ctrl to add it to the selection."""
        view = self._usable(name)
        position = self._cell(view, row, self._name_column(name) if column is None else column).center()
        QTest.mouseClick(view.viewport(), LEFT, CONTROL if add else NO_KEY, position)
        if double:
            QTest.mouseDClick(view.viewport(), LEFT, pos=position)
        self.wait()

    def sort(self, name, title):
        """Click the title of a table's column."""
        table = self._usable(name)
        titles, header = self.titles(name), table.horizontalHeader()
        table.scrollTo(table.model().index(0, titles.index(title)))
        position = QPoint(header.sectionViewportPosition(titles.index(title)) + 15, header.height() // 2)
        QTest.mouseClick(header.viewport(), LEFT, NO_KEY, position)
        self.wait()

    def tick(self, name, *rows):
        """Click the check boxes of rows, which are given by number or by name."""
        for row in rows:
            cell = self._cell(view := self._usable(name), row, 0)
            self.click(view, QPoint(cell.left() + 9, cell.center().y()))

    def edit(self, name, row, text, column=None):
        """Double-click a row's name, or another of its cells, and type over it."""
        self.click_row(name, row, column, double=True)
        self.enter(self.showing(QLineEdit, name), text)

    def _cell(self, view, row, column):
        cell = view.model().index(self.names(view).index(row) if isinstance(row, str) else row, column)
        assert cell.isValid(), f"There is no row {row} with a column {column}."
        view.scrollTo(cell)
        return view.visualRect(cell)

    # The mouse

    def drop(self, *paths, wait=True):
        """Drop files on the window with Shift held, which must not make it move them."""
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(path) for path in paths])
        actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(QPoint(600, 300), actions, files, LEFT, Qt.KeyboardModifier.ShiftModifier)
            QApplication.sendEvent(self._window, event)
            assert event.dropAction() == Qt.DropAction.CopyAction
        if wait:
            self.wait()

    def move_to(self, name, position, buttons=NO_BUTTON):
        view = self.find(name)
        QApplication.processEvents()
        event = QMouseEvent(QEvent.Type.MouseMove, position, view.mapToGlobal(position), NO_BUTTON, buttons, NO_KEY)
        QApplication.sendEvent(_surface(view), event)

    def turn_wheel(self, name):
        """Turn the mouse wheel by one notch towards the user, over a control."""
        position, notch = QPointF(5, 5), QPoint(0, -120)
        event = QWheelEvent(position, position, QPoint(), notch, NO_BUTTON, NO_KEY, Qt.ScrollPhase.NoScrollPhase, False)
        QApplication.sendEvent(self._usable(name), event)
        self.wait()

    def click(self, name, position=None, *, add=False, wait=True):
        """Click in a view, in its middle unless a position is given. With `add`, hold Ctrl."""
        surface = _surface(self._usable(name))
        QTest.mouseClick(surface, LEFT, CONTROL if add else NO_KEY, QPoint() if position is None else position)
        if wait:
            self.wait()

    def drag(self, name, positions, *, wait=True):
        view = self._usable(name)
        self.move_to(view, positions[0])
        QTest.mousePress(_surface(view), LEFT, pos=positions[0])
        for position in positions[1:]:
            self.move_to(view, position, LEFT)
        QTest.mouseRelease(_surface(view), LEFT, pos=positions[-1])
        if wait:
            self.wait()
