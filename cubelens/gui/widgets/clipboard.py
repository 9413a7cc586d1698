"""Copying a view: a plot or an image as a picture, a table as text for a spreadsheet."""

import re
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QImage, QKeySequence, QPainter, QPalette, QPen
from PySide6.QtWidgets import QApplication, QGraphicsView, QTableView, QWidget

from cubelens.engine.export.tables import cell_text
from cubelens.engine.preparation.bands import true_slices
from cubelens.engine.selection.regions import bounding_box
from cubelens.gui.widgets.controls import widget_action

PIXEL_RATIO = 3  # image pixels for each point on the screen, enough for a slide
MARGIN, WHITE = 4 * PIXEL_RATIO, 0xFFFFFFFF
NEGATIVE_NUMBER = re.compile(r"-[\d.,]+(e[-+]?\d+)?%?")  # it begins like a formula, but must be pasted as a number


def add_copy_action(view: QWidget) -> None:
    """Give a view a Copy entry in its context menu, and the usual shortcut."""
    widget_action(view, "Copy", partial(copy_view, view), QKeySequence.StandardKey.Copy)
    view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)


def mark_as_figure(figure: QWidget) -> QWidget:
    """Mark a widget as one figure, so that copying a view in it also copies the rest, such as a colour bar."""
    figure.setProperty("is_figure", True)
    return figure


def copy_view(view: QWidget) -> None:
    if isinstance(view, QTableView):
        QApplication.clipboard().setText(_table_text(view))
    else:
        parent = view.parentWidget()
        figure = parent if parent and parent.property("is_figure") else view
        edge = view.mapTo(figure, view.rect().topRight()).x() * PIXEL_RATIO
        QApplication.clipboard().setImage(_trim(_render_on_white(figure), edge))


def _render_on_white(view: QWidget) -> QImage:
    """Render a view on white whatever the theme, since the picture is meant for a page or a slide."""
    image = QImage(view.size() * PIXEL_RATIO, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(PIXEL_RATIO)
    image.fill(Qt.GlobalColor.white)
    own = view.palette() if view.testAttribute(Qt.WidgetAttribute.WA_SetPalette) else QPalette()
    view.setPalette(QPalette(QColor("white"), QColor("white")))
    # A curve's width is in device pixels, so its pens are widened to match the larger image.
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
        curve.opts[key].setWidthF(pen.widthF() * PIXEL_RATIO / view.devicePixelRatioF())
    with QPainter(image) as painter:
        QWidget.render(view, painter, QPoint())
    for curve, key, pen in pens:
        curve.opts[key] = pen
    view.setPalette(own)
    return image


def _trim(image: QImage, edge: int) -> QImage:
    """Crop the blank margins of an image, and close the gap at the column `edge`, between a view and its colour bar."""
    pixels = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), -1)
    is_drawn = pixels != WHITE
    kept = np.ones(image.width(), bool)
    for blank in true_slices(~is_drawn.any(axis=0)):
        kept[blank.start + MARGIN : blank.stop] = not blank.start <= edge < blank.stop
    top, bottom, left, right = bounding_box(is_drawn[:, kept])
    pixels = np.pad(pixels[:, kept][top:bottom, left:right], MARGIN, constant_values=WHITE)
    trimmed = QImage(pixels.tobytes(), pixels.shape[1], pixels.shape[0], image.format()).copy()
    trimmed.setDevicePixelRatio(PIXEL_RATIO)
    return trimmed


def _table_text(table: QTableView) -> str:
    """Return the titles of a table and its selected rows, or else all of them, as tab-separated text."""
    model, named = table.model(), not table.verticalHeader().isHidden()

    def title(section: int, side: Qt.Orientation) -> str:
        return model.headerData(section, side, Qt.ItemDataRole.AccessibleTextRole) or model.headerData(section, side)

    def content(row: int, column: int) -> object:
        return (index := model.index(row, column)).data(Qt.ItemDataRole.AccessibleTextRole) or index.data()

    def cell(value: object) -> str:
        text = " ".join(str(value or "").split())
        return text if NEGATIVE_NUMBER.fullmatch(text) else cell_text(text)

    columns, selected = range(model.columnCount()), sorted({cell.row() for cell in table.selectedIndexes()})
    rows: list[list[object]] = [["", *(title(column, Qt.Orientation.Horizontal) for column in columns)]]
    for row in selected or range(model.rowCount()):
        rows.append([title(row, Qt.Orientation.Vertical), *(content(row, column) for column in columns)])
    return "".join("\t".join(map(cell, row if named else row[1:])) + "\n" for row in rows)
