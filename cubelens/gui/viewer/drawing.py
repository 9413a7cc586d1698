"""The tools that act on the viewer: picking, and drawing regions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QAction, QActionGroup, QColor, QPainterPath, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QGraphicsPathItem, QSpinBox

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.report.legend import spare_colour
from cubelens.engine.selection import regions
from cubelens.engine.selection.regions import Region
from cubelens.gui.plots.canvas import Canvas, Point
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import action, enable, tooltip, widget_action
from cubelens.gui.widgets.theme import pen

CLOSING_DISTANCE = 10  # screen pixels from a polygon's first corner

TOOLS = {
    "pick": ("Pick", "V", "Drag to pan; click to pin a spectrum or pick an object"),
    "rectangle": ("Rectangle", "R", "Drag a new region; with Shift, add to the selected one"),
    "ellipse": ("Ellipse", "E", "Drag a new region; with Shift, add to the selected one"),
    "polygon": ("Polygon", "P", "Click the corners, then double-click; Esc cancels"),
    "brush": ("Brush", "B", "Paint into the selected region, or a new one if none is selected"),
    "eraser": ("Eraser", "X", "Erase from the selected regions, or from any if the stroke misses those"),
    "profile": ("Profile", "L", "Drag a line, to see the values of the picture along it"),
}


class DrawingTools(QObject):
    tool_chosen = Signal(bool)
    """Emitted with whether the chosen tool has a width."""

    def __init__(self, canvas: Canvas, workspace: Workspace) -> None:
        super().__init__(canvas)
        self._canvas, self._workspace = canvas, workspace
        self._tool, self._scan = "pick", workspace.view.scan
        self._points: list[Point] = []
        self._class = ""  # the name that the next new region takes
        self._sketch = canvas.add(QGraphicsPathItem())
        self._sketch.setZValue(2)
        group = QActionGroup(self)
        self.actions: dict[str, QAction] = {}
        for tool, (title, key, _) in TOOLS.items():
            self.actions[tool] = group.addAction(action(canvas, title, partial(self._choose, tool), key))
            self.actions[tool].setCheckable(True)
        self.actions["pick"].setChecked(True)
        self.size = QSpinBox(minimum=1, maximum=500, value=9, suffix=" px")
        self.size.setToolTip(tooltip("The width of the brush and the eraser"))
        self._cancel = widget_action(canvas, "Cancel drawing", self._clear, "Esc")
        self._cancel.setEnabled(False)
        canvas.clicked.connect(self._click)
        canvas.box.dragged.connect(self._drag)
        canvas.scene().sigMouseMoved.connect(self._follow)
        workspace.changed.connect(self._refresh)
        workspace.painting_requested.connect(self._paint_class)
        self._refresh()

    def _paint_class(self, name: str) -> None:
        self.actions["brush"].trigger()
        self._class = name
        self._workspace.set_view(regions=frozenset([name]))

    def _choose(self, tool: str) -> None:
        self._tool, self._class = tool, ""
        self._canvas.box.drawing = tool not in ("pick", "polygon")
        self.tool_chosen.emit(self._is_stroke)
        self._clear()

    def _refresh(self) -> None:
        if self._scan != self._workspace.view.scan:
            self._scan = self._workspace.view.scan
            self._clear()
        for tool, (title, key, tip) in TOOLS.items():
            enable(self.actions[tool], "" if self._scan else "Open a scan first.", f"{title} ({key}). {tip}")

    @property
    def _is_stroke(self) -> bool:
        return self._tool in ("brush", "eraser")

    def _click(self, event: Any) -> None:
        point = self._canvas.point_at(event.scenePos())
        if self._tool == "pick" and (pixel := self._canvas.pixel_at(event.scenePos())):
            self._workspace.pointer.pick(pixel, adding=bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier))
        elif self._is_stroke:
            self._points = [point]
            self._finish(event)
        elif self._tool == "polygon":
            corners = map(self._canvas.scene_point, self._points[:1] + self._points[-1:])
            if any((corner - event.scenePos()).manhattanLength() < CLOSING_DISTANCE for corner in corners):
                if len(self._points) > 2:
                    self._finish(event)
            elif not event.double():
                self._points.append(point)
                self._cancel.setEnabled(True)

    def _drag(self, event: Any) -> None:
        if event.isStart():
            self._points = [self._canvas.point_at(event.buttonDownScenePos())]
        if self._points:  # unless it was given up midway
            earlier = self._points if self._is_stroke else self._points[:1]
            self._points = [*earlier, self._canvas.point_at(event.scenePos())]
            self._draw(self._points)
            if event.isFinish():
                self._finish(event)

    def _follow(self, scene_point: QPointF) -> None:
        if (self._tool == "polygon" and self._points) or (self._is_stroke and not self._points):
            self._draw([*self._points, self._canvas.point_at(scene_point)])

    def _draw(self, points: list[Point]) -> None:
        corners, path = [QPointF(x, y) for y, x in points], QPainterPath()
        line = pen("white", 2, dashed=True)
        if self._tool == "rectangle":
            path.addRect(QRectF(*corners).normalized())
        elif self._tool == "ellipse":
            path.addEllipse(QRectF(*corners).normalized())
        elif self._is_stroke:
            # Drawn with square pixels and squeezed back, so that the brush is round on screen.
            corners.append(corners[-1] + QPointF(1e-3, 0))
            path.addPolygon(QPolygonF([QPointF(p.x(), p.y() * self._canvas.stretch) for p in corners]))
            white = QColor(255, 255, 255, 130)
            line = QPen(white, self.size.value(), c=Qt.PenCapStyle.RoundCap, j=Qt.PenJoinStyle.RoundJoin)
        else:
            path.addPolygon(QPolygonF(corners))
        self._sketch.setTransform(QTransform.fromScale(1, 1 / self._canvas.stretch if self._is_stroke else 1))
        self._cancel.setEnabled(bool(self._points))
        self._sketch.setPen(line)
        self._sketch.setPath(path)

    def _clear(self) -> None:
        self._points = []
        self._sketch.setPath(QPainterPath())
        self._cancel.setEnabled(False)  # so that Esc is free to end an enlarged view

    def _finish(self, event: Any) -> None:
        if self._tool == "profile":
            self._workspace.set_view(line=tuple(self._points))
            self._clear()
            return
        tool, points, name = self._tool, np.array(self._points), self._workspace.view.scan
        adding = self._is_stroke or bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        stroke = partial(regions.stroke, radius=max(self.size.value() / 2, 0.71), stretch=self._canvas.stretch)
        shapes: dict[str, Callable[..., np.ndarray]] = {
            "rectangle": regions.rectangle,
            "ellipse": regions.ellipse,
            "polygon": regions.polygon,
        }
        covered = partial(shapes.get(tool, stroke), self._canvas.shape, points)
        self._clear()
        self._workspace.views.submit(lambda _: covered(), partial(self._apply, name, tool, adding))

    def _apply(self, name: str | None, tool: str, adding: bool, covered: np.ndarray) -> None:
        workspace, scan = self._workspace, self._workspace.experiment.scan(name)
        if scan is None or not covered.any():
            return
        picked = workspace.selection.regions if scan is workspace.scan else frozenset()
        if tool == "brush":  # a pixel belongs to one class
            picked = frozenset([region.name for region in scan.regions if region.name in picked][-1:])
        if tool == "eraser" or (adding and picked):
            new = regions.apply_stroke(scan.regions, picked, covered, erase=tool == "eraser")
        else:
            names = {region.name for region in scan.regions}
            colours = {r.name: r.colour for one in workspace.experiment.scans for r in one.regions}
            # Regions of one name are one class when teaching, so no other scan's name is given by accident.
            title = next(title for number in count(1) if (title := f"Region {number}") not in colours)
            title = self._class if self._class and self._class not in names else title
            taken = [*colours.values(), *(pin.colour for pin in workspace.view.pins)]
            region = Region.of(title, colours.get(title) or spare_colour(taken), covered)
            try:
                new = regions.with_region(scan.regions, region)
            except CubelensError as error:
                workspace.show_error(error)
                return
            picked = frozenset([title])
        if tool == "brush":
            new = regions.erase_from_others(new, next(iter(picked)), covered)
        if [region.inside for region in new] != [region.inside for region in scan.regions]:
            workspace.edit_scans(TOOLS[tool][0], [replace(scan, regions=new)], regions=picked)
