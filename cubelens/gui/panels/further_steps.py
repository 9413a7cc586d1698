"""The further steps of the preparation: transforms, built in or plugins, in an order of the user's choice."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from cubelens.engine.core.wording import sentence_case
from cubelens.engine.preparation.transform import Transform
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    action,
    as_widget,
    column,
    heading,
    row,
    text_label,
    tool_button,
    tooltip,
)
from cubelens.gui.widgets.forms import ParameterForm

MISSING = "Its plugin is missing or has changed. Install it and reload the plugins, or remove this step."


class FurtherSteps(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self._rows: list[QWidget] = []
        self._forms: list[ParameterForm] = []
        self._menu, self._list, adding = QMenu(self, toolTipsVisible=True), column(), QPushButton("Add a step")
        adding.setToolTip(tooltip("A further step, which comes after all those above. Plugins add more"))
        adding.setMenu(self._menu)
        self.setLayout(column(self._list, row(adding, None)))
        workspace.changed.connect(self._refresh)
        self._refresh()

    @property
    def _steps(self) -> tuple[Transform, ...]:
        return self._workspace.experiment.preparation.further

    def _refresh(self) -> None:
        if self._seen.is_new("plugins", registry := self._workspace.plugin_registry):
            self._menu.clear()
            for cls in registry.of(Transform).values():
                entry = action(self._menu, sentence_case(cls.label).replace("&", "&&"), partial(self._add, cls))
                entry.setToolTip(tooltip(cls.summary))
                self._menu.addAction(entry)
        if self._seen.is_new("kinds", list(map(type, self._steps))):
            for old in self._rows:
                old.hide()
                old.deleteLater()
            self._forms = [ParameterForm(type(step)) for step in self._steps]
            self._rows = [self._add_row(index, step) for index, step in enumerate(self._steps)]
        if self._seen.is_new("steps", self._steps):
            self._show_values()

    def _add_row(self, index: int, step: Transform) -> QWidget:
        title, form = heading(sentence_case(step.label)), self._forms[index]
        title.setToolTip(tooltip(step.why_missing or step.summary))
        remove = tool_button("close", f"Remove {step.label}", partial(self._replace, index, ()))
        form.edited.connect(partial(self._change, index))
        body = text_label(MISSING) if step.why_missing else form
        own = as_widget(column(row(title, remove, grow=title), body, spacing=2))
        self._list.addWidget(own)
        return own

    def _show_values(self) -> None:
        for form, step in zip(self._forms, self._steps, strict=True):
            form.show_values(step.values())

    def _add(self, cls: type[Transform]) -> None:
        self._replace(len(self._steps), [cls()])

    def _change(self, index: int, change: tuple[str, Any]) -> None:
        with self._workspace.showing_errors():
            self._replace(index, [replace(self._steps[index], **dict([change]))])
        self._show_values()  # a refused value goes back to what holds

    def _replace(self, index: int, steps: Sequence[Transform]) -> None:
        self._workspace.prepare(further=(*self._steps[:index], *steps, *self._steps[index + 1 :]))
