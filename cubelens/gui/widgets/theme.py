"""Icons and colours that follow the system's light or dark theme."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPainter, QPalette, QPen, QPixmap, qGray
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

ICON_PIXELS = 96
HINT_ALPHA = 170  # the opacity of hints; at Qt's 128 they are hard to read
MIN_CONTRAST = 45  # grey levels
ACCENT, ALERT, NEUTRAL, PICKED = "#0072b2", "#d55e00", "#808080", "#ff2fb3"
PICKED_COLOURS = (PICKED, "#00b8d4", "#8e44e0", "#b5651d", "#ff6f61", "#2e7dff")  # for several, unlike the clusters'


def text_colour(widget: QWidget, alpha: int = 255) -> QColor:
    """Return the widget's text colour in the current theme."""
    return with_alpha(widget.palette().color(QPalette.ColorRole.Text), alpha)


def background_colour(widget: QWidget) -> QColor:
    """Return the widget's background colour in the current theme."""
    return widget.palette().color(QPalette.ColorRole.Base)


def has_low_contrast(colour: str, widget: QWidget) -> bool:
    """Return whether a thin line of this colour is hard to see on the widget, as indigo is in a dark theme."""
    return abs(qGray(QColor(colour).rgb()) - qGray(background_colour(widget).rgb())) < MIN_CONTRAST


def follow_theme(window: QWidget) -> None:
    """Recolour a window's icons and styled widgets, which Qt leaves in the colours that they were made with."""
    palette = QApplication.palette()
    palette.setColor(QPalette.ColorRole.PlaceholderText, with_alpha(palette.text().color(), HINT_ALPHA))
    QApplication.setPalette(palette)  # its other colours still follow the system
    for widget in window.findChildren(QWidget):
        if widget.styleSheet():
            widget.setStyleSheet(widget.styleSheet())
    for kind in (QAction, QAbstractButton):
        for control in window.findChildren(kind):
            if name := control.property("glyph"):
                set_icon(control, name)


def with_alpha(colour: QColor | str, alpha: int) -> QColor:
    result = QColor(colour)
    result.setAlpha(alpha)
    return result


def pen(colour: QColor | str, width: float = 1, *, dashed: bool = False) -> QPen:
    """Make a pen that looks equally wide at any zoom and at any scale of the screen."""
    screen = QApplication.primaryScreen()
    result = QPen(QColor(colour), width * (screen.devicePixelRatio() if screen else 1))
    result.setCosmetic(True)
    result.setStyle(Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    return result


@cache
def colour_map(name: str) -> np.ndarray:
    """Return the named colour map as RGB bytes of shape (256, 3)."""
    if name == "grey":
        return np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)
    return pg.colormap.get(name).getLookupTable(nPts=256, alpha=False)


def icon(name: str) -> QIcon:
    """Draw the named SVG icon in the theme's text colour."""
    drawing = (files("cubelens") / "resources" / "icons" / f"{name}.svg").read_bytes()
    pixmap, colour = _blank(), QApplication.palette().text().color().name()
    with QPainter(pixmap) as painter:
        QSvgRenderer(drawing.replace(b"currentColor", colour.encode())).render(painter)
    return QIcon(pixmap)


def set_icon(control: Any, name: str) -> None:
    """Set the icon of an action or a button, in such a way that `follow_theme` can draw it again."""
    control.setProperty("glyph", name)
    control.setIcon(icon(name))


def swatch(colour: str) -> QIcon:
    """Draw an icon that is a rounded square of one colour."""
    pixmap = _blank()
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(with_alpha(NEUTRAL, 170), 5))  # for a colour that is near the theme's own
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(QRectF(pixmap.rect()).adjusted(4, 4, -4, -4), 16, 16)
    result = QIcon(pixmap)
    result.addPixmap(pixmap, QIcon.Mode.Selected)  # a selected row must not tint it
    return result


def _blank() -> QPixmap:
    pixmap = QPixmap(ICON_PIXELS, ICON_PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap
