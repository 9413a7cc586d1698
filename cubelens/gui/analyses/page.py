"""The page that any analysis gets from its entry in the catalogue: its settings, a measure, and Run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.core.parameters import Parameters
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.lab.table import LabTable
from cubelens.engine.model.run import Run
from cubelens.engine.selection.scan import masked_cubes
from cubelens.gui.analyses.measure_picker import MeasurePicker
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    button,
    check_box,
    column,
    enable,
    row,
    scroll_area,
    set_text_or_hide,
    text_label,
)
from cubelens.gui.widgets.forms import Collapsible, ParameterForm
from cubelens.plugins.registry import make_measure

Result = TypeVar("Result")


class AnalysisPage(QWidget):
    """The default page. A subclass adds its own controls to `extras`, `footer` and `buttons`, and data in `inputs`."""

    run_tip = "Run on {scans}"

    def __init__(self, analysis: Analysis, workspace: Workspace) -> None:
        super().__init__()
        self._analysis, self._workspace = analysis, workspace
        self.plain, self.advanced = (ParameterForm(analysis.settings, advanced=advanced) for advanced in (False, True))
        self.picker, self.caution = MeasurePicker(workspace), text_label()
        self.run_button = button("Run", self.run, main=True)
        self.extras, self.buttons = column(), row(self.run_button, grow=self.run_button)
        folded = Collapsible(self.advanced) if self.advanced.fields else self.advanced
        self.choices = column(self.plain, self.picker, self.extras, folded, None, margin=8)
        self.on_table = check_box("Analyse the table, not the scans", tip="Its rows take the place of the pixels")
        self.footer = column(self.on_table, self.caution, self.buttons, margin=8)
        self.setLayout(column(scroll_area(self.choices), self.footer))
        self.add_controls()
        edits = self.plain.edited, self.advanced.edited, self.picker.choice.currentIndexChanged, self.on_table.toggled
        for changed in (workspace.changed, *edits):
            changed.connect(self.refresh)
        self.refresh()

    def add_controls(self) -> None:
        """Add the controls that only this analysis has."""

    @property
    def takes_measure(self) -> bool:
        return self._analysis.takes_measure

    @property
    def table(self) -> LabTable | None:
        """The table of spectra, if it is to be analysed in place of scans."""
        return self._workspace.spectra_table if self.on_table.isChecked() or not self._workspace.scan else None

    @property
    def why_not(self) -> str:
        """The reason why the analysis cannot run now, or an empty string."""
        return ("" if self.table else self._workspace.why_no_cube) or self._conflict

    @property
    def _conflict(self) -> str:
        return self.picker.conflict if self.takes_measure else ""

    def settings(self) -> Parameters:
        return self._analysis.settings(**self.plain.values(), **self.advanced.values())

    def inputs(self) -> Inputs:
        """Return all inputs but the cubes, which are masked only when the job's turn comes."""
        measure = self._workspace.view.measure if self.takes_measure else None
        return Inputs((), self._workspace.experiment.preparation, make_measure, measure)

    def job(self, work: Callable[[Inputs, Any, Progress], Result]) -> Callable[[Progress], Result] | None:
        """Bind `work` to the current settings and inputs. If they are invalid, show why and return None."""
        self.picker.commit()  # a shortcut can fire while a number is still being typed
        with self._workspace.showing_errors():
            settings, inputs = self.settings(), self.inputs()
            if table := self.table:
                return lambda progress: work(replace(inputs, cubes=[table.as_cube()]), settings, progress)
            return self._workspace.jobs.on_masked(
                lambda scans, step: work(replace(inputs, cubes=masked_cubes(scans)), settings, step)
            )
        return None

    def run(self) -> None:
        if job := self.job(self._analysis.run):
            self._workspace.jobs.start_run(self._analysis.title, job, self.finished)

    def finished(self, run: Run) -> None:
        """Act on a run that has just been made."""

    def refresh(self) -> None:
        workspace = self._workspace
        self.picker.setVisible(self.takes_measure)
        set_text_or_hide(self.caution, self._conflict or ("" if self.table else workspace.mask_caution))
        self.on_table.setVisible(bool(workspace.scan and workspace.spectra_table))
        self.run_button.setText("Run on the table" if self.table else workspace.run_title)
        tip = self.run_tip.format(
            scans=self.table.name if self.table else listed(scan.name for scan in workspace.active_scans)
        )
        enable(self.run_button, self.why_not, f"{tip} (Ctrl+R)")
