"""Copying a view: a plot or an image as a picture, a table as text for a spreadsheet."""

import re
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QImage, QKeySequence, QPainter, QPalette, QPen
from PySide6.QtWidgets import QApplication, QGraphicsView, QTableView, QWidget

from cubelens.engine.export.tables import cell_text
from cubelens.engine.selection.regions import box_around
from cubelens.gui.widgets import action

SHARPNESS = 3  # pixels for each point on the screen, enough for a slide


def offer_copy(view: QWidget) -> None:
    entry = action(view, "Copy", partial(copy_view, view), QKeySequence.StandardKey.Copy)
    entry.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
    view.addAction(entry)
    view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)


def copy_whole(figure: QWidget) -> QWidget:
    """A view in it is copied together with the rest, such as its colour bar."""
    figure.setProperty("is_figure", True)
    return figure


def copy_view(view: QWidget) -> None:
    if isinstance(view, QTableView):
        QApplication.clipboard().setText(_as_text(view))
    else:
        parent = view.parentWidget()
        QApplication.clipboard().setImage(
            _trimmed(_on_white(parent if parent and parent.property("is_figure") else view))
        )


def _on_white(view: QWidget) -> QImage:
    """Whatever the theme, since it is bound for a page or a slide."""
    image = QImage(view.size() * SHARPNESS, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(SHARPNESS)
    image.fill(Qt.GlobalColor.white)
    own = view.palette() if view.testAttribute(Qt.WidgetAttribute.WA_SetPalette) else QPalette()
    view.setPalette(QPalette(QColor("white"), QColor("white")))
    # A curve's width is in the pixels of whatever it is drawn on.
    pens = [
        (curve, key, pen)
        for plot in (view, *view.findChildren(QGraphicsView))
        if isinstance(plot, QGraphicsView)
        for curve in plot.items()
        if isinstance(curve, pg.PlotCurveItem)
        for key in ("pen", "shadowPen")
        if (pen := curve.opts[key])
    ]
    for curve, key, pen in pens:
        curve.opts[key] = QPen(pen)
        curve.opts[key].setWidthF(pen.widthF() * SHARPNESS / view.devicePixelRatioF())
    with QPainter(image) as painter:
        QWidget.render(view, painter, QPoint())
    for curve, key, pen in pens:
        curve.opts[key] = pen
    view.setPalette(own)
    return image


def _trimmed(image: QImage) -> QImage:
    is_drawn = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1) != 0xFFFFFFFF
    top, bottom, left, right = box_around(is_drawn)
    margin = 4 * SHARPNESS
    drawn = QRect(left, top, right - left, bottom - top).adjusted(-margin, -margin, margin, margin)
    return image.copy(drawn & image.rect())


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
