"""The entry "Add to figure" of a plot or a picture. The main window answers it, so a view needs no workspace."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QPushButton, QToolButton, QWidget

from cubelens.engine.core.progress import Progress
from cubelens.engine.report.composition import Content, Panel
from cubelens.gui.widgets.controls import button, tool_button, widget_action

ADD_TO_FIGURE = "Add to figure"
AsPanel = Callable[[Content], Panel]
"""A function that makes the panel of what a view shows, as `partial(Panel, caption=...)` does, in the background."""
PanelJob = Callable[[Progress], Panel]


class PanelRequest(QEvent):
    TYPE = QEvent.Type(QEvent.registerEventType())

    def __init__(self, job: PanelJob | None) -> None:
        super().__init__(self.TYPE)
        self.job = job


def offer_panel(view: QWidget, job: Callable[[], PanelJob | None]) -> QAction:
    """Add the entry to a view's context menu. `job` captures what is shown at that moment, or gives None."""

    def request() -> None:
        window = view.window()
        while parent := window.parentWidget():
            window = parent
        QApplication.sendEvent(window, PanelRequest(job()))

    view.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
    return widget_action(view, ADD_TO_FIGURE, request)


def panel_job(content: Content, as_panel: AsPanel = Panel) -> PanelJob:
    return lambda _: as_panel(content)


def request_panels(*views: QWidget) -> None:
    """Choose the entry of each of these views."""
    for view in views:
        next(entry for entry in view.actions() if entry.text() == ADD_TO_FIGURE).trigger()


def figure_button(*views: QWidget) -> QPushButton:
    return button(ADD_TO_FIGURE, lambda: request_panels(*views), "As a lettered panel of the page Figure, under Charts")


def figure_tool_button(view: QWidget) -> QToolButton:
    return tool_button("figure", ADD_TO_FIGURE, lambda: request_panels(view))
