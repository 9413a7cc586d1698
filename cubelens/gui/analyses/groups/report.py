"""The report on groups: the answer in a sentence, over a chart, a table or the objects' pictures."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QPlainTextEdit, QStackedWidget, QWidget

from cubelens.engine.core.files import write_files
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import shortened
from cubelens.engine.groups.question import ALPHA
from cubelens.engine.groups.sentences import p_text
from cubelens.engine.report.charts import Chart
from cubelens.engine.report.composition import Composition, Panel
from cubelens.engine.report.table import Table
from cubelens.engine.traits.asking import Inquiry, subject_of
from cubelens.engine.traits.gallery import Gallery
from cubelens.engine.traits.measuring import Memo
from cubelens.gui.analyses.groups import views
from cubelens.gui.analyses.groups.views import Shown
from cubelens.gui.analyses.study_page import StudyPage
from cubelens.gui.plots.chart_plot import ChartView
from cubelens.gui.plots.number_format import number_format
from cubelens.gui.plots.panel_source import ADD_TO_FIGURE
from cubelens.gui.plots.plate_view import PlateView
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, column, heading, row, set_text_or_hide, text_label, tooltip
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.notices import error_notice
from cubelens.gui.widgets.tabs import Tabs
from cubelens.gui.widgets.text_table import TextTable
from cubelens.gui.widgets.theme import ACCENT, with_alpha
from cubelens.gui.workflows.exporting import export_folder
from cubelens.gui.workflows.figures import add_to_figure, save_composition

TABS = {
    "box": "Box plot",
    "time": "Over time",
    "spectra": "Spectra",
    "screen": "All traits",
    "pictures": "Pictures",
    "numbers": "Numbers",
    "methods": "Methods",
}
VARIANTS = {
    "spectra": {"spectra": "Mean spectra", "difference": "Their differences"},
    "pictures": {"trait": "The trait", "colour": "Their own colours"},
    "numbers": {"contrasts": "Differences", "effects": "Effects", "groups": "Groups", "units": "Points"},
}
JOB = "groups"
MAX_REST, MAX_NOTES = 260, 420  # letters that are shown unasked, so that the chart keeps its room
TITLES = {
    "p_adjusted": "p, adjusted",
    "hedges_g": "Hedges' g",
    "n_first": "n, first",
    "n_second": "n, second",
    "error_df": "error df",
    "rows": "objects",
}


class GroupsReport(StudyPage):
    trait_chosen = Signal(str)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "Groups")
        self._inquiry: Inquiry | None = None
        self._shown: Shown | None = None
        self._tab, self._basis, self._is_due, self._says_all = "box", "", False, False
        self._memo: Memo = {}
        self.sentence, self.rest, self.notes, self.tabs = heading(""), text_label(), text_label(quiet=True), Tabs(TABS)
        for label in (self.sentence, self.rest):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.more = button("Say more", lambda: self._show_rest(not self._says_all))
        self.chart, self.plate, self.table = ChartView(), PlateView(), TextTable()
        self.text, self._stack = QPlainTextEdit(readOnly=True), QStackedWidget()
        self.variant = ChoiceBox({}, letters=16)
        self.variant.setAccessibleName("Show of the groups")
        for widget in (QWidget(), self.chart, self.plate, self.table, self.text):
            self._stack.addWidget(widget)
        self.add = button(ADD_TO_FIGURE, lambda: add_to_figure(workspace, self._panel()), "As a lettered panel")
        self.save = button(
            "Save figure…", lambda: save_composition(self, workspace, Composition((self._panel(),)), self._name)
        )
        self.save_all = button("Save all", self._save_all, "Tables, charts and the methods paragraph, in a new folder")
        footer = row(self.more, self.variant, None, self.add, self.save, self.save_all)
        parts = row(self.tabs, None, self.close_button), self.sentence, self.rest, self.notes, self._stack, footer
        self.setLayout(column(*parts, grow=self._stack, margin=(6, 0, 6, 4), spacing=4))
        self.tabs.chosen.connect(self._turn_to)
        self.variant.currentIndexChanged.connect(self._work_out)
        self.chart.plot.clicked.connect(self._pick_unit)
        self.plate.clicked.connect(self._pick_picture)
        self.table.doubleClicked.connect(lambda cell: self._pick_trait(self.table.cells.data_row(cell.row())))
        workspace.changed.connect(self._mark)

    def ask(self, inquiry: Inquiry | None) -> None:
        """Show the answer to a question, or with None that there is none yet."""
        self._inquiry, self._basis = inquiry, self._workspace.traits.basis
        has_time = inquiry is None or bool(inquiry.question.time)
        self.tabs.buttons["time"].setVisible(has_time)
        self._turn_to("box" if self._tab == "time" and not has_time else self._tab)

    def dismiss(self) -> None:
        self._workspace.jobs.cancel(JOB)
        super().dismiss()

    def showEvent(self, event: object) -> None:
        if self._is_due:
            self._work_out()

    def _turn_to(self, tab: str) -> None:
        self._tab, inquiry = tab, self._inquiry
        self.tabs.mark(tab)
        is_pictured = inquiry and subject_of(inquiry.whole.by_title[inquiry.question.trait])
        self.variant.set_choices({} if tab == "pictures" and not is_pictured else VARIANTS.get(tab, {}))
        self.variant.setVisible(self.variant.count() > 0)
        self._work_out()

    def _work_out(self) -> None:
        """Start on the tab in view. The last answer goes at once, so that it is never taken for this one."""
        jobs, inquiry, variant = self._workspace.jobs, self._inquiry, self.variant.currentData()
        jobs.cancel(JOB)
        is_measuring = self._workspace.traits.worker.busy
        why_not = "The objects are being measured…" if is_measuring else "There is nothing to compare."
        self._clear("Comparing…" if inquiry else why_not)
        self._is_due = not self.isVisible()
        if inquiry and not self._is_due:
            ways: dict[str, Callable[[Inquiry, Progress], Shown]] = {
                **{key: partial(views.chart, key) for key in ("box", "time")},
                "spectra": partial(views.spectra, variant, self._memo),
                "screen": views.screen,
                "pictures": partial(views.pictures, variant == "trait"),
                "numbers": partial(views.numbers, variant),
                "methods": views.methods,
            }
            jobs.submit(
                partial(ways[self._tab], inquiry), self._show, failed=self._fail, title="Comparing groups", key=JOB
            )

    def _clear(self, text: str) -> None:
        self._shown = None
        self.sentence.setText(text)
        self.rest.clear()
        self._show_rest(self._says_all)
        self.notes.hide()
        self._stack.setCurrentIndex(0)
        for control in (self.add, self.save, self.save_all):
            control.setEnabled(False)

    def _show_rest(self, says_all: bool) -> None:
        """Show what follows the first sentence if that is short, or if the user has asked for it."""
        self._says_all, is_long = says_all, len(self.rest.text()) > MAX_REST
        self.rest.setVisible(bool(self.rest.text()) and (says_all or not is_long))
        self.more.setVisible(is_long)
        self.more.setText("Say less" if says_all else "Say more")

    def _fail(self, error: Exception) -> None:
        self._clear(error_notice(error).text)

    def _show(self, shown: Shown) -> None:
        self._shown, content = shown, shown.content
        first, *others = views.FULL_STOP.split(shown.sentence, maxsplit=1)
        self.sentence.setText(first)
        self.rest.setText("".join(others))
        self._show_rest(self._says_all)
        set_text_or_hide(self.notes, shortened(" ".join(shown.notes), MAX_NOTES))
        self.notes.setToolTip(tooltip(*shown.notes))
        as_panel = partial(Panel, caption=shown.caption, methods=shown.methods, basis=self._basis)
        if isinstance(content, Chart):
            self.chart.show_chart(content, as_panel)
        elif isinstance(content, Gallery):
            self.plate.show_plate(content.plate, as_panel)
        elif isinstance(content, str):
            self.text.setPlainText(content)
        else:
            self._show_table(content)
        self._stack.setCurrentWidget(
            {Chart: self.chart, Gallery: self.plate, str: self.text}.get(type(content), self.table)
        )
        for control in (self.add, self.save):
            control.setEnabled(isinstance(content, Chart | Gallery))
        self.save_all.setEnabled(not isinstance(content, Gallery))
        self._mark()

    def _show_table(self, table: Table) -> None:
        titles, *rows = table
        is_p = [str(title) in ("p", "p_adjusted") or str(title).startswith("p, ") for title in titles]
        columns = (np.array([one for one in cells if isinstance(one, float)]) for cells in zip(*table, strict=True))
        # The rows of the screen are different traits, whose numbers have no scale in common.
        formats = ["{:z.4g}".format if self._tab == "screen" else number_format(values) for values in columns]

        def text(row: int, column: int) -> str:
            if not isinstance(value := rows[row][column + 1], float):
                return str(value)
            if math.isnan(value):
                return ""
            if is_p[column + 1]:  # with a space after its sign, it would be sorted as a word
                return p_text(value).removeprefix("p ").removeprefix("= ").replace(" ", "")
            return formats[column + 1](value)

        def shade(row: int, column: int) -> QColor | None:
            return with_alpha(ACCENT, 60) if is_p[column + 1] and rows[row][column + 1] < ALPHA else None  # type: ignore[operator]

        names = [TITLES.get(str(title), str(title)) for title in titles[1:]]
        self.table.show_cells([str(own[0]) for own in rows], names, text, shade)

    def _panel(self) -> Panel:
        shown = self._shown
        assert shown is not None
        content = shown.content.plate if isinstance(shown.content, Gallery) else shown.content
        return Panel(content, shown.caption, shown.methods, self._basis)  # type: ignore[arg-type]

    @property
    def _name(self) -> str:
        assert self._inquiry is not None
        question = self._inquiry.question
        subject = TABS[self._tab] if self._tab in ("spectra", "screen") else question.trait
        return f"{subject} by {' and '.join(question.by)}"

    def _save_all(self) -> None:
        if shown := self._shown:
            export_folder(
                self._workspace, self._name, lambda folder, step: write_files(folder, shown.files(), progress=step)
            )

    def _select(self, objects: frozenset[tuple[str, int]]) -> None:
        """Select some objects, and bring the last of their scans into view."""
        scans = [scan.name for scan in self._workspace.scans_named({name for name, _ in objects})]
        self._workspace.set_view(objects=objects, scan=scans[-1] if scans else self._workspace.view.scan)

    def _pick_unit(self, unit: int | None) -> None:
        self._select(self._shown.objects.get(-1 if unit is None else unit, frozenset()) if self._shown else frozenset())

    def _pick_picture(self, pixel: tuple[int, int]) -> None:
        if self._shown and isinstance(self._shown.content, Gallery):
            place = self._shown.content.object_at(*pixel)
            self._select(frozenset([(place.scan, place.index)] if place else []))

    def _pick_trait(self, row: int) -> None:
        if self._tab == "screen":
            trait = str(self.table.cells.rows[row])
            self._turn_to("box")
            self.trait_chosen.emit(trait)

    def _mark(self) -> None:
        if self._shown and self._shown.objects:
            selected = self._workspace.selection.objects
            self.chart.plot.mark([unit for unit, own in self._shown.objects.items() if not own.isdisjoint(selected)])
