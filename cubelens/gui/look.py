"""Icons and colours that follow the system's light or dark theme."""

from functools import cache
from importlib.resources import files

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPen, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

ICON_PIXELS = 96
ACCENT, ALERT, NEUTRAL, PICKED = "#0072b2", "#d55e00", "#808080", "#ff2fb3"


def ink(alpha: int = 255) -> QColor:
    """The theme's text colour."""
    colour = QApplication.palette().color(QPalette.ColorRole.Text)
    colour.setAlpha(alpha)
    return colour


def paper() -> QColor:
    return QApplication.palette().color(QPalette.ColorRole.Base)


def faded(colour: str, alpha: int) -> QColor:
    result = QColor(colour)
    result.setAlpha(alpha)
    return result


def pen(colour: QColor | str, width: float = 1, *, dashed: bool = False) -> QPen:
    """As wide at any zoom, and at any scale of the screen."""
    screen = QApplication.primaryScreen()
    result = QPen(QColor(colour), width * (screen.devicePixelRatio() if screen else 1))
    result.setCosmetic(True)
    result.setStyle(Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine)
    return result


@cache
def colour_map(name: str) -> np.ndarray:
    """(256, 3) bytes."""
    if name == "grey":
        return np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)
    return pg.colormap.get(name).getLookupTable(nPts=256, alpha=False)


def icon(name: str) -> QIcon:
    drawing = (files("cubelens") / "resources" / "icons" / f"{name}.svg").read_bytes()
    pixmap = _blank()
    with QPainter(pixmap) as painter:
        QSvgRenderer(drawing.replace(b"currentColor", ink().name().encode())).render(painter)
    return QIcon(pixmap)


def swatch(colour: str) -> QIcon:
    pixmap = _blank()
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colour))
        painter.drawRoundedRect(QRectF(pixmap.rect()).adjusted(4, 4, -4, -4), 16, 16)
    result = QIcon(pixmap)
    result.addPixmap(pixmap, QIcon.Mode.Selected)  # a selected row must not tint it
    return result


def _blank() -> QPixmap:
    pixmap = QPixmap(ICON_PIXELS, ICON_PIXELS)
    pixmap.fill(Qt.GlobalColor.transparent)
    return pixmap
