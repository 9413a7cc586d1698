"""Messages for the user. They appear in a strip above the viewer and never block."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QHBoxLayout, QWidget

from cubelens.engine.core.errors import CubelensError
from cubelens.gui.widgets.controls import button, column, text_label, tool_button
from cubelens.gui.widgets.dialogs import show_text

MAX_SHOWN = 3
MAX_LINES = 3


@dataclass(frozen=True)
class Notice:
    """A message for the user, with a button for each of its `actions`."""

    text: str
    is_error: bool = False
    actions: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    persistent: bool = False
    """Whether the notice stays when other notices arrive and when the user goes on working."""


def error_notice(error: BaseException | str, actions: Mapping[str, Callable[[], object]] | None = None) -> Notice:
    """Make the notice for an error. An unexpected error points to the log instead of showing a traceback."""
    if isinstance(error, CubelensError | str):
        text = str(error)
    elif isinstance(error, MemoryError):
        text = "There is not enough free memory for this. Close other programs, or fit on fewer pixels."
    else:
        text = f"Something went wrong in Cubelens ({error!r:.200}). Help > Show log has the details."
    return Notice(text, is_error=True, actions=actions or {}, persistent=bool(actions))


class NoticeStrip(QFrame):
    def __init__(self, notice: Notice) -> None:
        super().__init__()
        self.notice = notice
        tint = "213, 94, 0" if notice.is_error else "0, 114, 178"
        self.setStyleSheet(f"NoticeStrip {{ background: rgba({tint}, 0.16); border-left: 4px solid rgb({tint}); }}")
        lines = notice.text.splitlines()
        label = text_label("\n".join(lines if len(lines) <= MAX_LINES else [*lines[: MAX_LINES - 1], "…"]))
        label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        row = QHBoxLayout(self)
        row.setContentsMargins(12, 4, 4, 4)
        row.addWidget(label, 1)
        if len(lines) > MAX_LINES:
            row.addWidget(button("Show all", partial(show_text, self, "Cubelens", lines)))
        for title, action in notice.actions.items():
            row.addWidget(button(title.replace("&", "&&"), partial(self._act, action)))
        row.addWidget(tool_button("close", "Dismiss", self.dismiss))

    def dismiss(self) -> None:
        self.hide()
        self.deleteLater()

    def _act(self, action: Callable[[], object]) -> None:
        self.dismiss()
        action()


class NoticeArea(QWidget):
    """A stack of notices, in which a new notice replaces the earlier ones that are neither errors nor `persistent`."""

    def __init__(self) -> None:
        super().__init__()
        self._column = column(spacing=1)
        self.setLayout(self._column)

    def strips(self) -> list[NoticeStrip]:
        return [strip for strip in self.findChildren(NoticeStrip) if not strip.isHidden()]

    def add(self, notice: Notice) -> None:
        for age, strip in enumerate(reversed(self.strips()), 1):
            is_transient = not (strip.notice.is_error or strip.notice.persistent)
            if age >= MAX_SHOWN or is_transient or strip.notice.text == notice.text:
                strip.dismiss()
        strip = NoticeStrip(notice)
        self._column.addWidget(strip)
        strip.show()

    def clear(self, *, persistent: bool = False) -> None:
        """Dismiss the notices when the user goes on working. The `persistent` ones go only if that is asked for."""
        for strip in self.strips():
            if persistent or not strip.notice.persistent:
                strip.dismiss()
