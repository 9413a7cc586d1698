"""The result area: the image, tables and charts, each able to fill it, or two of them side by side."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QScrollArea, QSizePolicy, QSplitter, QStackedWidget, QToolBar, QWidget

from cubelens.gui.widgets.controls import action, as_widget, column, enable, row
from cubelens.gui.widgets.enlarging import EnlargeButton
from cubelens.gui.widgets.equal_heights import EqualHeights
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.result_page import CHARTS, IMAGE, TABLE, ResultPage
from cubelens.gui.widgets.tabs import Tabs
from cubelens.gui.widgets.theme import set_icon
from cubelens.gui.widgets.wrapping import RowWrapper

ICON_SIZE = QSize(17, 17)
EMPTY = {
    IMAGE: "Open a scan first.",
    TABLE: "There is no table yet. Press Run, find objects, or open a lab table.",
    CHARTS: "There are no charts yet. Explore, Teach, Predict and Compare make them.",
}


class PageStack(QStackedWidget):
    def heightForWidth(self, width: int) -> int:
        """Ask for the least height, or a scroll area would give every plot the height that it likes best."""
        return self.minimumSizeHint().height()


class Pane(QWidget):
    """One half of the result area, with its tabs."""

    tab_chosen = Signal(str)
    page_chosen = Signal(object)

    def __init__(self, image: QWidget) -> None:
        super().__init__()
        self.image, self.shown = image, image
        self.tabs, self.choice, self.stack = Tabs({tab: tab for tab in EMPTY}), ChoiceBox({}), PageStack()
        self.choice.setMinimumContentsLength(12)
        self.header = row(self.tabs, self.choice, None)
        self.header.setContentsMargins(0, 0, 4, 0)
        self.stack.addWidget(image)
        area = QScrollArea(widgetResizable=True)  # a page that is too wide for half the area must not widen the window
        area.setFrameShape(area.Shape.NoFrame)
        area.setWidget(self.stack)
        self.top = as_widget(column(self.header, None, spacing=2))
        self.setLayout(column(self.top, area, grow=area, spacing=2))
        self._listed: list[ResultPage] = []
        self.tabs.chosen.connect(self.tab_chosen)
        self.choice.currentIndexChanged.connect(lambda index: self.page_chosen.emit(self._listed[index]))

    @property
    def tab(self) -> str:
        return self.shown.tab if isinstance(self.shown, ResultPage) else IMAGE

    def refresh(self, pages: list[ResultPage], *, has_image: bool) -> None:
        """Put the widget that it shows in front, and offer the `pages` that have something to show."""
        if self.stack.indexOf(self.shown) < 0:
            self.stack.addWidget(self.shown)
        self.stack.setCurrentWidget(self.shown)
        for widget in filter(None, map(self.stack.widget, range(self.stack.count()))):  # those behind ask for no room
            policy = QSizePolicy.Policy.Preferred if widget is self.shown else QSizePolicy.Policy.Ignored
            widget.setSizePolicy(policy, policy)
        self.tabs.mark(self.tab)
        for tab, button in self.tabs.buttons.items():
            is_filled = has_image if tab == IMAGE else any(page.tab == tab for page in pages)
            enable(button, "" if is_filled else EMPTY[tab])
        self._listed = [page for page in pages if page.tab == self.tab]
        with QSignalBlocker(self.choice):
            self.choice.set_choices(dict(enumerate(page.title for page in self._listed)))
            self.choice.setCurrentIndex(next((n for n, page in enumerate(self._listed) if page is self.shown), -1))
        self.choice.setVisible(len(self._listed) > 1)


class ResultArea(QSplitter):
    def __init__(self, image: QWidget, second_image: QWidget) -> None:
        super().__init__(childrenCollapsible=False)
        self.main, self.side = Pane(image), Pane(second_image)
        self._pages: list[ResultPage] = []
        self._latest: dict[str, ResultPage] = {}
        self._has_image = False
        self.split = action(self, "&Side by side", self._toggle_split, "Ctrl+2")
        self.split.setCheckable(True)
        set_icon(self.split, "split")
        self.tools, self.enlarge = QToolBar(), EnlargeButton(self, "result")
        self.tools.setStyleSheet("QToolBar { border: none; padding: 0; spacing: 0; }")
        self.tools.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonIconOnly)
        layout = QToolBar()
        layout.setStyleSheet(self.tools.styleSheet())
        layout.addAction(self.split)
        self._beside_tools = QWidget()
        self.main.header.addWidget(self._beside_tools)
        for widget in (self.tools, layout, self.enlarge):
            widget.setIconSize(ICON_SIZE)
            self.main.header.addWidget(widget)
        RowWrapper(self.main.top, self.main.header, [self._beside_tools, self.tools])
        EqualHeights(self.main.top, self.side.top, while_shown=(image, second_image))
        for pane in (self.main, self.side):
            self.addWidget(pane)
            pane.tab_chosen.connect(partial(self._show_tab, pane))
            pane.page_chosen.connect(partial(self._show, pane))
        self.side.hide()

    def show_beside_tools(self, field: QWidget) -> None:
        """Show a field with the tools. It is not in their bar, which drops a field when it is short of room."""
        self._beside_tools.setLayout(row(field))

    @property
    def pages(self) -> list[ResultPage]:
        """The pages that have something to show."""
        return [page for page in self._pages if page.title]

    def add(self, page: ResultPage) -> None:
        self._pages.append(page)
        self.main.stack.addWidget(page)
        page.retitled.connect(self._refresh)
        page.raised.connect(partial(self.bring_up, page))
        self._refresh()

    def add_study(self, page: ResultPage) -> None:
        """Show the page of a study, in place of the last study of that kind."""
        if page in self._pages:
            self.bring_up(page)
            return
        for old in [one for one in self._pages if type(one) is type(page)]:
            self._pages.remove(old)
            if old.title:
                old.dismiss()
        self.add(page)
        if page.needs_image and not self.split.isChecked():
            self.split.trigger()
            page.retitled.connect(lambda: self.split.trigger() if self.split.isChecked() else None)
        self.bring_up(page)

    def bring_up(self, page: ResultPage | None) -> None:
        """Show a page, or with None the image. Side by side, pages go to the right, so that the image stays."""
        if page is None:
            self._show(self.main, self.main.image)
        elif page is not self.main.shown:
            self._show(self.side if self.split.isChecked() else self.main, page)

    def set_has_image(self, has_image: bool) -> None:
        if has_image == self._has_image:
            return
        self._has_image = has_image
        if has_image:
            self.bring_up(None)
        else:
            self._refresh()

    def _toggle_split(self) -> None:
        """Open the second pane on what the first does not show, or close it."""
        if self.split.isChecked() and self.main.tab != IMAGE and self._has_image:
            self.side.shown, self.main.shown = self.main.shown, self.main.image
        elif not self.split.isChecked():
            self.side.shown = self.side.image
        self.side.setVisible(self.split.isChecked())
        self.setSizes([self.width()] * 2)
        self._refresh()

    def _show_tab(self, pane: Pane, tab: str) -> None:
        pages = [page for page in (self._latest.get(tab), *self.pages) if page in self.pages and page.tab == tab]
        self._show(pane, pages[0] if pages else pane.image)

    def _show(self, pane: Pane, widget: QWidget) -> None:
        for other in (self.main, self.side):
            other.shown = other.image if other.shown is widget else other.shown
        pane.shown = widget
        if isinstance(widget, ResultPage):
            self._latest[widget.tab] = widget
        self._refresh()

    def _refresh(self) -> None:
        pages = self.pages
        for pane in (self.main, self.side):
            if isinstance(pane.shown, ResultPage) and pane.shown not in pages:
                pane.shown = pane.image
        if not self._has_image and self.main.tab == IMAGE and pages:
            self.main.shown = next(page for page in reversed(pages) if page is not self.side.shown or len(pages) == 1)
            self.side.shown = self.side.image if self.side.shown is self.main.shown else self.side.shown
        for pane in (self.main, self.side):
            pane.refresh(pages, has_image=self._has_image or not pages)
        for widget in (self._beside_tools, self.tools):
            widget.setVisible(self.main.tab == IMAGE and self._has_image)
        why_not = "" if self._has_image or pages[1:] else "Open a scan first."
        enable(
            self.split, "" if self.split.isChecked() else why_not, "Two scans, two runs, or the image beside a chart"
        )
