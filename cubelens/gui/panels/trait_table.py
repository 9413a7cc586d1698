"""The trait table in the result area. Picking a row picks that object in the viewer, and the other way round."""

from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QLineEdit, QProgressBar

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.export.tables import write_table
from cubelens.engine.lab.table import EXCLUDED
from cubelens.engine.report.table import Table
from cubelens.engine.traits.filtering import matching_rows
from cubelens.engine.traits.measuring import trait_table
from cubelens.engine.traits.table import NOTE
from cubelens.gui.panels.trait_cells import TraitModel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, button, column, enable, row, text_label, tooltip, widget_action
from cubelens.gui.widgets.result_page import TABLE, ResultPage
from cubelens.gui.widgets.table_view import TableView
from cubelens.gui.workflows import object_edits
from cubelens.gui.workflows.exporting import TABLE_FILTERS, save_result

FILTER_HELP = (
    "Words to look for, or conditions such as day = 6, with commas between them. It only changes what you see."
)
TYPING_PAUSE = 150  # ms
MAX_LETTERS = 30


class TraitTablePage(ResultPage):
    tab = TABLE

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen, self._traits = workspace, ChangeTracker(), workspace.traits
        self.model = TraitModel(workspace)
        self.table = TableView(self.model)
        self.table.verticalHeader().hide()
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._titles: list[str] = []
        self.filter = QLineEdit(placeholderText="Filter, such as: control, pixels > 500", clearButtonEnabled=True)
        self.filter.setAccessibleName("Filter")
        self.filter.setToolTip(tooltip(FILTER_HELP))
        self.count, self.bar = text_label(quiet=True), QProgressBar(maximum=100, textVisible=False)
        self.bar.setFixedSize(90, 12)
        self.stop = button("Stop", self._stop_or_resume)
        self.exclude = button("Exclude…", partial(object_edits.exclude_or_include, self, workspace))
        self.set_factor = button("Set a factor…", partial(object_edits.ask_for_factor, self, workspace))
        self._entries = {
            one: widget_action(self.table, one.text(), one.click) for one in (self.exclude, self.set_factor)
        }
        pick = button(
            "Columns…", lambda: workspace.page_requested.emit("traits"), "Add indices, shapes, spots and runs"
        )
        self.save = button("Save table…", partial(self._save, long=False), "A row for each object")
        self.save_long = button("Save long…", partial(self._save, long=True), "A row for each object and trait")
        header = row(self.filter, self.exclude, self.set_factor, pick, grow=self.filter, margin=(6, 0, 6, 0))
        footer = row(self.count, self.bar, self.stop, self.save, self.save_long, grow=self.count, margin=(6, 0, 6, 2))
        self.setLayout(column(header, self.table, footer, grow=self.table, spacing=4))

        self._pause = QTimer(self, singleShot=True, interval=TYPING_PAUSE)
        self.filter.textChanged.connect(lambda: self._pause.start())
        for changed in (self._pause.timeout, self.filter.returnPressed, self._traits.changed):
            changed.connect(self._show)
        self.table.selectionModel().selectionChanged.connect(self._pick)
        self._traits.worker.progressed.connect(lambda fraction, _: self.bar.setValue(round(100 * fraction)))
        self._traits.worker.busy_changed.connect(self._show_progress)
        workspace.changed.connect(self._refresh)
        workspace.objects_found.connect(self.raised)
        workspace.project_switched.connect(self.filter.clear)
        self._show()

    def showEvent(self, event: object) -> None:
        self._fit_columns()

    def _refresh(self) -> None:
        self.set_title("Traits" if any(scan.objects for scan in self._workspace.experiment.scans) else "")
        self._show_picked()

    def _show(self) -> None:
        whole, problem = self._traits.table, ""
        if not self._seen.is_new("rows", whole, self.filter.text()):
            return
        try:
            shown = whole.of_rows(matching_rows(whole, self.filter.text())) if self.filter.text() else whole
        except CubelensError as error:
            shown, problem = whole, str(error)
        scrolled_to = self.table.verticalScrollBar().value()
        self.model.show_table(shown, whole)
        with QSignalBlocker(self.table.horizontalHeader()):
            self.table.horizontalHeader().setSortIndicator(*self.model.sorted_by)
        self._fit_columns()
        self.table.verticalScrollBar().setValue(scrolled_to)

        excluded, notes = (
            whole.by_title[title].values if title in whole.by_title else () for title in (EXCLUDED, NOTE)
        )
        text = (
            f"{counted(len(whole.places), 'object')} in {counted(len({place.scan for place in whole.places}), 'scan')}"
        )
        text = text if shown is whole else f"{len(shown.places):,} of {text}"
        text += f", {left_out} excluded." if (left_out := sum(map(bool, excluded))) else "."
        self.count.setText(problem or text + next((f" Grey rows: {note}" for note in notes if note), ""))
        for control in (self.save, self.save_long):
            control.setEnabled(bool(whole.places))
        self._show_progress()
        self._show_picked()

    def _fit_columns(self) -> None:
        """Give new columns their widths. Qt's own way asks for so many cells that a wide table stalls."""
        titles = [one.title for one in self.model.columns]
        if not (self.isVisible() and self._seen.is_new("columns", titles, self._traits.table.places[-1:])):
            return
        header, letters = self.table.horizontalHeader(), self.fontMetrics()
        for section, one in enumerate(self.model.columns):
            longest = (
                max(self._traits.table.by_title[one.title].values, key=len, default="") if one.is_text else "0.0000"
            )
            cells = min(letters.horizontalAdvance(longest), MAX_LETTERS * letters.averageCharWidth()) + 14
            self.table.setColumnWidth(section, max(header.sectionSizeHint(section), cells))
        added, self._titles = [title for title in titles if title not in self._titles], titles
        if 0 < len(added) <= 2 < len(titles) - len(added):  # the user has just asked for it
            self.table.scrollTo(self.model.index(max(self.table.rowAt(0), 0), titles.index(added[-1])))

    def _show_progress(self) -> None:
        is_busy, is_lacking = self._traits.worker.busy, not self._traits.table.is_complete
        self.bar.setVisible(is_busy and is_lacking)
        self.stop.setVisible(is_lacking)
        self.stop.setText("Stop" if is_busy else "Measure the rest")

    def _stop_or_resume(self) -> None:
        if self._traits.worker.busy:
            self._traits.worker.cancel("table")
        else:
            self._traits.resume()

    def _selected(self) -> frozenset[tuple[str, int]]:
        return frozenset((place.scan, place.index) for place in map(self.model.place, self.table.selected_rows()))

    def _show_picked(self) -> None:
        wanted = self._workspace.selection.objects
        if not self._seen.is_new("picked", wanted, self.model.table):
            return
        if (shown := wanted & self.model.table.row_of.keys() if wanted else wanted) != self._selected():
            places = map(self.model.place, range(self.model.rowCount()))
            with QSignalBlocker(self):
                self.table.select_rows([n for n, place in enumerate(places) if (place.scan, place.index) in shown])
        self.exclude.setText("Include again" if object_edits.are_excluded(self._workspace) else "Exclude…")
        why_not = "" if wanted else "Select objects first, here or in the image."
        enable(self.exclude, why_not, "An excluded object is left out of every later analysis")
        enable(self.set_factor, why_not, "Give the selected objects a level, such as their genotype")
        for control, entry in self._entries.items():
            entry.setText(control.text())
            entry.setEnabled(control.isEnabled())

    def _pick(self) -> None:
        if not self.signalsBlocked() and (objects := self._selected()) != self._workspace.selection.objects:
            current = self.table.currentIndex().row()
            scan = self.model.place(current).scan if objects and current >= 0 else self._workspace.view.scan
            self._workspace.set_view(scan=scan, objects=objects)

    def _save(self, *, long: bool) -> None:
        workspace = self._workspace

        def table(progress: Progress) -> Table:
            sources = workspace.experiment.trait_sources(workspace.run)
            spectra = sources.choice.spectra and not long
            made = trait_table(sources, progress, spectra=spectra, memo=self._traits.memo.copy())
            return made.long() if long else made.wide()

        name = "traits, long.xlsx" if long else "traits.xlsx"
        save_result(self, workspace, "Save traits", name, TABLE_FILTERS, table, write_table)
