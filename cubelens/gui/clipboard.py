"""Copying a view: a plot or an image as a picture, a table as text for a spreadsheet."""

import re
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage, QKeySequence, QPainter
from PySide6.QtWidgets import QApplication, QTableView, QWidget

from cubelens.engine.export.tables import cell_text
from cubelens.gui.widgets import action

SHARPNESS = 3  # pixels for each point on the screen, enough for a slide


def offer_copy(view: QWidget) -> None:
    entry = action(view, "Copy", partial(copy_view, view), QKeySequence.StandardKey.Copy)
    entry.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    view.addAction(entry)
    view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)


def copy_view(view: QWidget) -> None:
    if isinstance(view, QTableView):
        QApplication.clipboard().setText(_as_text(view))
        return
    image = QImage(view.size() * SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(SHARPNESS)
    image.fill(view.palette().window().color())
    with QPainter(image) as painter:
        QWidget.render(view, painter, QPoint())
    QApplication.clipboard().setImage(image)


def _as_text(table: QTableView) -> str:
    model, named = table.model(), not table.verticalHeader().isHidden()

    def title(section: int, side: Qt.Orientation) -> str:
        return model.headerData(section, side, Qt.ItemDataRole.AccessibleTextRole) or model.headerData(section, side)

    def cell(value: object) -> str:
        text = " ".join(str(value or "").split())
        return text if re.fullmatch(r"-[\d.]+", text) else cell_text(text)

    columns = range(model.columnCount())
    rows = [["", *(title(column, Qt.Orientation.Horizontal) for column in columns)]]
    for row in range(model.rowCount()):
        rows.append([title(row, Qt.Orientation.Vertical), *(model.index(row, column).data() for column in columns)])
    return "".join("\t".join(map(cell, row if named else row[1:])) + "\n" for row in rows)
