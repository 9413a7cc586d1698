"""A small picture of a scan, turned as the viewer turns it."""

import numpy as np
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QIcon, QImage, QPainter, QPixmap

from cubelens.engine.core.geometry import Geometry
from cubelens.gui.widgets.theme import NEUTRAL, with_alpha

SHARPNESS = 2  # pixels to a point, for a screen at 200%


def shown_image(rgba: np.ndarray, geometry: Geometry, shape: tuple[int, ...]) -> QImage:
    """Turn a picture of a scan of some `shape`, which may be thinned, and give it the scan's proportions."""
    lines, samples = geometry.shown(np.broadcast_to(0, shape)).shape
    rgba, proportion = geometry.shown(rgba), np.clip(lines * geometry.shown_stretch / samples, 0.2, 5)
    image = QImage(rgba.tobytes(), rgba.shape[1], rgba.shape[0], QImage.Format.Format_RGBA8888).copy()
    size = QSize(100, round(100 * proportion)).scaled(image.size(), Qt.AspectRatioMode.KeepAspectRatioByExpanding)
    return image.scaled(size)


def framed_icon(rgba: np.ndarray, geometry: Geometry, shape: tuple[int, ...], size: QSize) -> QIcon:
    """Fit a picture of a scan of some `shape` into a grey frame."""
    frame = QPixmap(size * SHARPNESS)
    frame.fill(with_alpha(NEUTRAL, 50))
    fitting = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
    size = (image := shown_image(rgba, geometry, shape).scaled(frame.size(), *fitting)).size()
    with QPainter(frame) as painter:
        painter.drawImage((frame.width() - size.width()) // 2, (frame.height() - size.height()) // 2, image)
    icon = QIcon(frame)
    icon.addPixmap(frame, QIcon.Mode.Selected)  # a selected row must not tint it
    return icon
