"""Drives the window through its real controls, and waits for its threads after each step."""

import numpy as np
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QImage, QMouseEvent
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QInputDialog, QLineEdit

from cubelens.gui.shell.window import MainWindow

LEFT, NO_BUTTON, NO_KEY = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier


def surface(view):
    return view.viewport() if hasattr(view, "viewport") else view


def pixels(image):
    """(rows, columns, RGB)"""
    image = image.convertToFormat(QImage.Format.Format_RGBX8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


class User:
    def __init__(self, qtbot):
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        self.qtbot = qtbot
        self.start()

    def start(self):
        self.window = MainWindow()
        self.workspace = self.window.workspace
        self.window.showNormal()
        self.window.resize(1366, 740)
        self.window.activateWindow()
        self.wait()

    def quit(self):
        self.window.close()
        self.qtbot.waitUntil(self.window.isHidden)
        self.window.deleteLater()

    def restart(self):
        self.quit()
        self.start()

    def open_tab(self, title):
        self.press(self.window.tabs.buttons[title])

    def draw(self, tool, start, end):
        self.choose(self.window.tools.actions[tool])
        self.drag(self.window.viewer.canvas, [self.position(*point) for point in np.linspace(start, end, 4)])

    def wait(self):
        QApplication.processEvents()
        self.qtbot.waitUntil(lambda: not self.workspace.busy, timeout=120_000)
        QApplication.processEvents()

    def drop(self, *paths):
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(path) for path in paths])
        actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        for event in (
            QDragEnterEvent(QPointF(600, 300), actions, files, LEFT, Qt.KeyboardModifier.ShiftModifier),
            QDropEvent(QPointF(600, 300), actions, files, LEFT, Qt.KeyboardModifier.ShiftModifier),
        ):
            QApplication.sendEvent(self.window, event)
            assert event.dropAction() == Qt.DropAction.CopyAction
        self.wait()

    def press(self, button, wait=True):
        """A button, or the title of one that is showing."""
        if isinstance(button, str):
            (button,) = (b for b in self.window.findChildren(QAbstractButton) if b.text() == button and b.isVisible())
        assert button.isVisible()
        assert button.isEnabled()
        self.qtbot.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        if wait:
            self.wait()

    def choose(self, action):
        """An entry of a menu."""
        assert action.isEnabled()
        action.trigger()
        self.wait()

    def choose_in(self, widget, title):
        """An entry of a context menu."""
        (action,) = (action for action in widget.actions() if action.text() == title)
        self.choose(action)

    def select(self, box, text):
        assert box.isEnabled()
        index = box.findText(text)
        assert index >= 0
        while box.currentIndex() != index:
            self.qtbot.keyClick(box, Qt.Key.Key_Down if index > box.currentIndex() else Qt.Key.Key_Up)
        self.wait()

    def type_into(self, field, text):
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)
        self.wait()

    def click_item(self, tree, row, column=0, *, box=False, double=False, keys=NO_KEY):
        tree.scrollTo(tree.model().index(row, column))
        cell = tree.visualRect(tree.model().index(row, column))
        position = QPoint(cell.left() + 9, cell.center().y()) if box else cell.center()
        self.qtbot.mouseClick(tree.viewport(), LEFT, keys, position)
        if double:
            self.qtbot.mouseDClick(tree.viewport(), LEFT, pos=position)
        self.wait()

    def rename(self, tree, row, column, text):
        self.click_item(tree, row, column, double=True)
        self.type_into(self.showing(QLineEdit, tree), text)

    def showing(self, kind, parent=None):
        (widget,) = (widget for widget in (parent or self.window).findChildren(kind) if widget.isVisible())
        return widget

    def answer(self, text):
        self.type_into(self.showing(QLineEdit, self.showing(QInputDialog)), text)

    def pick_file(self, path):
        dialog = self.showing(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.wait()

    def position(self, line, sample):
        canvas = self.window.viewer.canvas
        return canvas.mapFromScene(canvas.scene_point((line + 0.5, sample + 0.5)))

    def move_to(self, view, position, buttons=NO_BUTTON):
        self.qtbot.wait(12)  # pyqtgraph drops moves that come faster than 100 a second
        event = QMouseEvent(QEvent.Type.MouseMove, position, view.mapToGlobal(position), NO_BUTTON, buttons, NO_KEY)
        QApplication.sendEvent(surface(view), event)

    def point_at(self, line, sample):
        self.move_to(self.window.viewer.canvas, self.position(line, sample))
        self.wait()

    def click_at(self, line, sample):
        self.point_at(line, sample)
        self.qtbot.mouseClick(self.window.viewer.canvas.viewport(), LEFT, pos=self.position(line, sample))
        self.wait()

    def drag(self, view, positions):
        self.move_to(view, positions[0])
        self.qtbot.mousePress(surface(view), LEFT, pos=positions[0])
        for position in positions[1:]:
            self.move_to(view, position, LEFT)
        self.qtbot.mouseRelease(surface(view), LEFT, pos=positions[-1])
        self.wait()

    def colour_at(self, line, sample):
        """What the screen shows there, as RGB."""
        image = self.window.viewer.canvas.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
        return np.array(image.pixelColor(self.position(line, sample) * image.devicePixelRatio()).getRgb()[:3])

    def notices(self):
        return " | ".join(strip.notice.text for strip in self.window.notices.strips())
