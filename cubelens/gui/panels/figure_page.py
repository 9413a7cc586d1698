"""The page on which the figure is put together: its preview, its panels and its page."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QImage, QShowEvent
from PySide6.QtWidgets import QApplication, QTabWidget

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.report.composition import Arrangement, Composition, Panel
from cubelens.engine.report.pictures import Plate
from cubelens.gui.panels.panel_form import PanelForm
from cubelens.gui.state.workers import Worker
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, ItemList, button, column, row, scroll_area, text_label, tooltip
from cubelens.gui.widgets.fitted_image import FittedImage
from cubelens.gui.widgets.forms import ChoiceBox, Form, ParameterForm
from cubelens.gui.widgets.result_page import ResultPage
from cubelens.gui.workflows.figures import FIGURE_PAGE, edit_figure, save_composition

PREVIEW_PIXELS, SIDE_LETTERS = 1400, 44
WIDTHS = {"89": "One column", "120": "One and a half columns", "183": "Two columns", "": "Another width"}
JOURNAL_HEIGHT = 247  # mm


class FigurePage(ResultPage):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen, self._chosen = workspace, ChangeTracker(), 0
        self._painter = Worker(workspace, workspace.show_error)
        self.preview, self.size_text, self.warning = FittedImage(), text_label(quiet=True), text_label()
        self.preview.setMinimumSize(120, 120)
        self.list, self.form = ItemList("", columns=2, wide=1), PanelForm()
        self.list.setMinimumHeight(4 * (self.fontMetrics().height() + 8))
        self.list.add_delete_action("Remove panel", self._remove)
        self._up, self._down = button("Up", partial(self._move, -1)), button("Down", partial(self._move, 1))
        buttons = row(self._up, self._down, button("Remove", self._remove))
        self._widths, self._settings, journal = ChoiceBox(WIDTHS), ParameterForm(Arrangement), Form()
        journal.add("Journal width", self._widths)
        side = QTabWidget(documentMode=True)
        side.addTab(scroll_area(column(self.list, buttons, self.form, grow=self.list, margin=(0, 6, 2, 0))), "Panels")
        side.addTab(scroll_area(column(journal, self._settings, None, margin=(0, 6, 2, 0), spacing=5)), "Page")
        side.setFixedWidth(SIDE_LETTERS * self.fontMetrics().averageCharWidth())
        save = button("Save figure…", self._save, "As PNG, SVG or PDF, with its caption and methods beside it")
        footer = row(self.size_text, save, grow=self.size_text)
        picture = column(self.warning, self.preview, footer, grow=self.preview)
        self.setLayout(row(picture, side, grow=picture, margin=6))

        self.list.currentItemChanged.connect(lambda item: self._choose(self.list.indexOfTopLevelItem(item)))
        self.form.edited.connect(lambda change: self._edit_panel(*change))
        self._settings.edited.connect(lambda change: self._arrange(*change))
        self._widths.activated.connect(self._choose_width)
        workspace.page_requested.connect(lambda key: self.raised.emit() if key == FIGURE_PAGE and self.title else None)
        workspace.project_switched.connect(lambda: self.preview.show_image(QImage()))
        workspace.changed.connect(self._refresh)
        workspace.traits.changed.connect(self._warn)

    @property
    def _figure(self) -> Composition:
        return self._workspace.experiment.figure

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def _refresh(self) -> None:
        figure = self._figure
        self.set_title("Figure" if figure.panels else "")
        if not (figure.panels and self.isVisible()):
            return
        self._warn()
        if self._seen.is_new("figure", figure):
            self._list_panels()
            self._settings.show_values(figure.arrangement.values())
            self._widths.choose(width if (width := f"{figure.arrangement.figure_width:g}") in WIDTHS else "")
            self._painter.cancel()
            self._painter.submit(partial(_preview, figure), partial(self._show, figure), key="figure")

    def _list_panels(self) -> None:
        figure = self._figure
        is_longer = len(figure.panels) > self.list.topLevelItemCount()
        with QSignalBlocker(self.list):
            items = self.list.set_item_count(len(figure.panels))
        for item, letter, panel in zip(items, figure.letters, figure.panels, strict=True):
            item.setText(0, letter)
            item.setText(1, _name(panel))
            item.setToolTip(1, tooltip(panel.caption))
        self._choose(len(items) - 1 if is_longer else min(self._chosen, len(items) - 1))

    def _choose(self, number: int) -> None:
        self._chosen = number
        with QSignalBlocker(self.list):
            self.list.setCurrentItem(self.list.all_items()[number])
        self.form.show_panel(self._figure.panels[number])
        self._up.setEnabled(number > 0)
        self._down.setEnabled(number < len(self._figure.panels) - 1)

    def _warn(self) -> None:
        lettered, traits = zip(self._figure.letters, self._figure.panels, strict=True), self._workspace.traits
        stale = [
            letter for letter, panel in lettered if panel.basis and panel.basis != traits.basis and traits.is_current
        ]
        which = f"panels {listed(stale, 26)} were" if stale[1:] else f"panel {listed(stale)} was"
        self.warning.setText(f"The samples have changed since {which} added. A panel does not follow them.")
        self.warning.setVisible(bool(stale))

    def _show(self, figure: Composition, image: QImage) -> None:
        page = figure.arrangement
        height = page.figure_width * image.height() / image.width()
        words = [f"{page.figure_width:g} × {height:.0f} mm."]
        if height > JOURNAL_HEIGHT:
            words.append("That is taller than most journals' pages.")
        if figure.columns < min(page.columns, sum(not panel.wide for panel in figure.panels)):
            words.append(f"At this width and text size there is room for {counted(figure.columns, 'column')}.")
        self.size_text.setText(" ".join(words))
        self.preview.show_image(image)

    def _edit_panel(self, name: str, value: Any) -> None:
        if (number := self._chosen) >= len(self._figure.panels):  # undo took the last panel away during the typing
            return
        with self._workspace.showing_errors():
            panel = replace(self._figure.panels[number], **{name: value})
            edit_figure(self._workspace, "Edit panel", self._figure.spliced(number, number + 1, panel))

    def _move(self, step: int) -> None:
        first = min(self._chosen, self._chosen + step)
        self._chosen += step
        swapped = self._figure.spliced(first, first + 2, *self._figure.panels[first : first + 2][::-1])
        edit_figure(self._workspace, "Move panel", swapped)

    def _remove(self) -> None:
        edit_figure(self._workspace, "Remove panel", self._figure.spliced(self._chosen, self._chosen + 1))

    def _choose_width(self) -> None:
        if width := self._widths.currentData():
            self._arrange("figure_width", float(width))

    def _arrange(self, name: str, value: Any) -> None:
        if (arrangement := replace(self._figure.arrangement, **{name: value})) != self._figure.arrangement:
            edit_figure(self._workspace, "Arrange figure", replace(self._figure, arrangement=arrangement))

    def _save(self) -> None:
        if typing := QApplication.focusWidget():  # on a Mac, a click on a button leaves a field unfinished
            typing.clearFocus()
        save_composition(self, self._workspace, self._figure)


def _name(panel: Panel) -> str:
    """Name a panel in the list. Long captions begin alike, so what the panel shows tells it better from the others."""
    shown, content = panel.shown, panel.content
    if panel.title or len(panel.caption) <= SIDE_LETTERS:
        return panel.title or panel.caption or shown["title"] or "Untitled"
    if shown.get("x_title") and shown.get("y_title"):
        return f"{shown['y_title']} by {shown['x_title']}"
    if isinstance(content, Plate) and content.row_names:
        return f"Pictures of {shown.get('label') or 'the groups'}"
    return shown["title"] or panel.caption


def _preview(figure: Composition, progress: Progress) -> QImage:
    from cubelens.engine.export.composed_figure import write_composition  # matplotlib takes half a second to import

    small = replace(figure.arrangement, dpi=round(PREVIEW_PIXELS / figure.arrangement.inches))
    with tempfile.TemporaryDirectory() as folder:
        write_composition(replace(figure, arrangement=small), path := Path(folder, "preview.png"), progress)
        return QImage(str(path))
