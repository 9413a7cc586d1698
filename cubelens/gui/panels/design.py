"""The Design page, on which the samples get their factors: from lab sheets, from names, or by typing."""

from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.lab.design import LINKS
from cubelens.engine.lab.factors import OWN_COLUMNS, ordered_levels
from cubelens.engine.lab.names import check_pattern, factors_in, path_of
from cubelens.gui.panels.lab_table import LabTablePage
from cubelens.gui.panels.scan_factors import ScanFactorsPage
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    button,
    column,
    enable,
    heading,
    row,
    scroll_area,
    set_text_or_hide,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.forms import ChoiceBox, Form
from cubelens.gui.workflows.lab_tables import ask_for_tables, sheet_status

PATTERN_HELP = (
    "Write the end of a scan's path, with the name of a factor in braces wherever its level stands.",
    "A / parts folders, and * skips a part. The camera's own capture folder does not count.",
)
MAX_LISTED = 6  # levels; a factor with more is only counted


class DesignPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.factors, self.sheets, self.fit = text_label(), text_label(quiet=True), text_label(quiet=True)
        self.edit = button("", lambda: workspace.page_requested.emit(LabTablePage.id))
        self.pattern = QLineEdit(placeholderText="day_{day}/tray_{tray}", clearButtonEnabled=True)
        self.pattern.setAccessibleName("Pattern")
        self.pattern.setToolTip(tooltip(*PATTERN_HELP))
        self.suggest = button("Suggest", self._suggest)
        self.use = button("Use these names", self._use)
        self.link, self.linked = ChoiceBox(LINKS), text_label(quiet=True)
        form = Form()
        form.add("Same plant", self.link, "Which objects of different scans are one plant, if no column says so")
        tip = "To type a factor for single objects, select them in the trait table"
        self.type = button("Type factors for the scans…", self._show_scans, tip)
        opening = row(button("Open a sheet…", lambda: ask_for_tables(self, workspace)), self.edit)
        from_sheets = heading("From lab sheets"), opening, self.sheets
        from_names = heading("From folder and file names"), self.pattern, row(self.suggest, self.use), self.fit
        outcome = heading("Factors"), self.factors, form, self.linked
        self.setLayout(column(scroll_area(column(*from_sheets, *from_names, self.type, *outcome, None, margin=8))))
        self.pattern.textEdited.connect(self._preview)
        self.pattern.returnPressed.connect(self.use.click)
        self.link.activated.connect(self._set_link)
        for changed in (workspace.changed, workspace.traits.changed):
            changed.connect(self._refresh)

    def showEvent(self, event: object) -> None:
        self._refresh()

    def hideEvent(self, event: object) -> None:
        if self._workspace.view.names and self.isHidden():
            self._workspace.set_view(names="")

    def _refresh(self) -> None:
        workspace, design = self._workspace, self._workspace.experiment.design
        if not self.isVisible():
            return
        if self._seen.is_new("pattern", design.names):
            self.pattern.setText(design.names)
        if self._seen.is_new("fit", workspace.traits.revision, design.names, self.pattern.text()):
            self._show_fit()
        self.edit.setText("View and edit…" if design.sheets else "Type values…")
        self.link.choose(design.link)
        for control in (self.suggest, self.type):
            control.setEnabled(bool(workspace.experiment.scans))
        if workspace.traits.is_current and self._seen.is_new("samples", workspace.traits.revision):
            states = [sheet_status(workspace, index) for index in range(len(design.sheets))]
            set_text_or_hide(self.sheets, "\n".join(" ".join([state, *problems]) for state, problems in states))
            self._show_factors()

    def _show_factors(self) -> None:
        samples, lines = self._workspace.traits.samples.get("objects"), []
        for title in (title for title in (samples.factors if samples else ()) if title not in OWN_COLUMNS):
            cells = samples.table.column(title) if samples else []
            levels, lacking = set(cells) - {""}, cells.count("")
            named = (
                listed(ordered_levels(levels), MAX_LISTED)
                if len(levels) <= MAX_LISTED
                else counted(len(levels), "level")
            )
            lines.append(f"{title}: {named or 'none'}" + f" (missing for {counted(lacking, 'object')})" * bool(lacking))
        lines += samples.merged if samples else ()
        empty = "There are none yet." if samples and samples.places else "They are listed here once objects are found."
        self.factors.setText("\n".join(lines) or empty)
        self.linked.setText(samples.link if samples else "")

    def _show_fit(self) -> str:
        """Say how many scans the typed pattern fits, and return it if it is a good one."""
        pattern, experiment, why_not = self.pattern.text().strip(), self._workspace.experiment, ""
        try:
            if pattern:
                check_pattern(pattern)
            fitting = sum(bool(factors_in(pattern, path_of(scan))) for scan in experiment.scans)
            text = f"It fits {fitting} of {counted(len(experiment.scans), 'scan')}." if pattern else ""
        except CubelensError as error:
            text = why_not = str(error)
        set_text_or_hide(self.fit, text)
        is_in_use = pattern == experiment.design.names
        enable(
            self.use, why_not or "Nothing has changed." * is_in_use, "Scans that you add later are read in the same way"
        )
        return "" if why_not or is_in_use else pattern

    def _preview(self) -> None:
        self._workspace.set_view(names=self._show_fit())
        self._show_scans()

    def _suggest(self) -> None:
        experiment = self._workspace.experiment
        self.pattern.setText(pattern := experiment.design.guessed_names(experiment.scans))
        self._preview()
        if not pattern:
            self._workspace.notify("The scans' names show no factors. Write a pattern, or type the factors.")

    def _use(self) -> None:
        named = self._workspace.experiment.with_names(self.pattern.text().strip())
        self._workspace.edit("Read factors from names", named, names="")

    def _show_scans(self) -> None:
        self._workspace.page_requested.emit(ScanFactorsPage.id)

    def _set_link(self) -> None:
        experiment = self._workspace.experiment
        linked = replace(experiment.design, link=self.link.currentData())
        self._workspace.edit("Link plants", replace(experiment, design=linked))
