"""A widget that shows an image as large as fits, keeping its aspect ratio."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from cubelens.gui.widgets.clipboard import add_copy_action


class FittedImage(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setMinimumSize(240, 160)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        add_copy_action(self)

    def show_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self.image.isNull():
            place = QRect()
            place.setSize(self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
            place.moveCenter(self.rect().center())
            with QPainter(self) as painter:
                pixels = place.size() * painter.device().devicePixelRatio()
                # Enlarged, pixels stay sharp; reduced, they are averaged.
                is_reduced = pixels.width() < self.image.width()
                smooth = Qt.AspectRatioMode.IgnoreAspectRatio, Qt.TransformationMode.SmoothTransformation
                painter.drawImage(place, self.image.scaled(pixels, *smooth) if is_reduced else self.image)
