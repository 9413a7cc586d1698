"""The bar of steps, and the panel that holds the pages of the step in hand."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from cubelens.gui.shell.steps import FIRST_PAGE, OPEN, STEPS, Prerequisite, make_pages
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, button, column, row, text_label, tooltip
from cubelens.gui.widgets.tabs import Tabs
from cubelens.gui.widgets.theme import set_icon

BAR_STYLE = """
QToolButton { border: 1px solid transparent; border-radius: 13px; padding: 3px 10px; margin: 0 1px; }
QToolButton:hover, QToolButton:focus { background: rgba(128, 128, 128, 0.18); }
QToolButton:checked { background: rgba(0, 114, 178, 0.22); border-color: #0072b2; }
"""


class StepPanel(QWidget):
    page_changed = Signal()

    def __init__(self, workspace: Workspace, open_scans: Callable[[], object]) -> None:
        super().__init__()
        self._workspace, self._open_scans, self._seen = workspace, open_scans, ChangeTracker()
        self.pages = {page.id: page for page in make_pages(workspace)}
        self._last = {page.step: page.id for page in reversed(self.pages.values())}
        self._steps = {step.title: step for step in STEPS if step.title in self._last}
        self.page, self._compared = self.pages[FIRST_PAGE], False
        self.bar = Tabs({title: title for title in self._steps}, BAR_STYLE)
        self.tabs, self._stack = Tabs({key: page.title for key, page in self.pages.items()}), QStackedWidget()
        for page in self.pages.values():
            self._stack.addWidget(page.widget)
        self.lack, self.remedy, self._strip = text_label(), button("", self._get_prerequisite), QFrame()
        self._strip.setStyleSheet(".QFrame { background: rgba(0, 114, 178, 0.14); }")
        self._strip.setLayout(column(self.lack, row(self.remedy, None), margin=8))
        # A click on a run or an object can bring an unticked scan into view, so every page says so.
        self.unticked = text_label("The scan in view is not ticked. Whatever you run now covers this scan alone.")
        self.unticked.setStyleSheet("background: rgba(213, 94, 0, 0.16); padding: 8px")
        parts = row(self.tabs, None), self.unticked, self._strip, self._stack
        self.setLayout(column(*parts, grow=self._stack, spacing=0))

        self.bar.chosen.connect(lambda step: self.show_page(self.last_page(step)))
        self.tabs.chosen.connect(self.show_page)
        workspace.page_requested.connect(self.show_page)
        workspace.changed.connect(self._refresh)
        workspace.study_finished.connect(lambda _: self._set_compared(self._compared or self.page.step == "Compare"))
        workspace.project_switched.connect(lambda: self._set_compared(False))
        self.show_page(FIRST_PAGE)

    def minimumSizeHint(self) -> QSize:
        return QSize(super().minimumSizeHint().width(), 150)

    def last_page(self, step: str) -> str:
        """Return the id of the page on which a step was left."""
        return self._last[step]

    def show_page(self, key: str | None) -> None:
        """Turn to the page with this id, if there is one."""
        if key in self.pages:
            self.page = page = self.pages[key]
            self._last[page.step] = page.id
            siblings = [other.id for other in self.pages.values() if other.step == page.step]
            for other, tab in self.tabs.buttons.items():
                tab.setVisible(other in siblings)
            self.tabs.setVisible(len(siblings) > 1)
            self.tabs.mark(page.id)
            self.bar.mark(page.step)
            self._stack.setCurrentWidget(page.widget)
            self._refresh()
            self.page_changed.emit()

    def run(self, key: str | None = None) -> None:
        """Press the Run button of a page, by default the one in hand. Where that has none, the scans are clustered."""
        buttons = (getattr(self.pages[one].widget, "run_button", None) for one in (key or self.page.id, FIRST_PAGE))
        next(filter(None, buttons)).click()

    @property
    def _prerequisite(self) -> Prerequisite | None:
        return (self.page.needs or self._steps[self.page.step].needs)(self._workspace.experiment)

    def _get_prerequisite(self) -> None:
        if (needed := self._prerequisite) is None:
            return
        if needed.remedy == OPEN:
            self._open_scans()
        else:
            self.run(needed.remedy)

    def _set_compared(self, compared: bool) -> None:
        self._compared = compared
        self._refresh()

    def _refresh(self) -> None:
        for title, step in self._steps.items():
            is_done = step.is_done(self._workspace.experiment) or (title == "Compare" and self._compared)
            if self._seen.is_new(title, is_done):
                set_icon(self.bar.buttons[title], "done" if is_done else "todo")
                self.bar.buttons[title].setToolTip(tooltip(step.about + (". Done." if is_done else "")))
        self.unticked.setVisible(self._workspace.is_unticked)
        self._strip.setVisible((needed := self._prerequisite) is not None)
        if needed:
            self.lack.setText(needed.text)
            self.remedy.setText(needed.button)
