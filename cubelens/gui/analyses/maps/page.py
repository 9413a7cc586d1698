"""The choices for a map, and Run."""

from collections.abc import Callable
from typing import TypeVar

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.maps.fitting import map_scans
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.maps.study import MOST_MAPS, study_ensembles
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.selection.scan import masked_cubes
from cubelens.gui.analyses.maps.ensemble_study import EnsembleWindow
from cubelens.gui.analyses.measure_picker import MeasurePicker
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, column, enable, row, scrolled, text_label
from cubelens.gui.widgets.forms import Folded, ParameterForm
from cubelens.plugins.registry import map_measure

Result = TypeVar("Result")


class MapPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.plain, self.advanced = (ParameterForm(MapSettings, advanced=advanced) for advanced in (False, True))
        self.picker, self.caution = MeasurePicker(workspace), text_label()
        self.run_button, self.study_button = button("Run", self._run, main=True), button("Ensemble study…", self._study)
        choices = scrolled(column(self.plain, self.picker, Folded(self.advanced), None, margin=8))
        buttons = row(self.run_button, self.study_button, grow=self.run_button)
        self.setLayout(column(choices, column(self.caution, buttons, margin=8)))
        for changed in (
            workspace.changed,
            self.plain.edited,
            self.advanced.edited,
            self.picker.choice.currentIndexChanged,
        ):
            changed.connect(self._refresh)
        self._refresh()

    def _job(self, work: Callable[..., Result]) -> Callable[[Progress], Result] | None:
        """`work` with the choices as they are now, unless they make no sense."""
        self.picker.commit()
        values = self.plain.values() | self.advanced.values()
        try:
            settings = MapSettings(**{name: values[name] for name in values.keys() - MapSettings.unused(values)})
        except CubelensError as error:
            self._workspace.complain(error)
            return None
        measure = map_measure(settings, self._workspace.view.measure if settings.rule == "som" else None)
        recipe = self._workspace.experiment.preparation, measure, settings
        return self._workspace.on_masked(lambda scans, progress: work(masked_cubes(scans), *recipe, progress))

    def _run(self) -> None:
        if job := self._job(map_scans):
            self._workspace.start_run("Map", job)

    def _study(self) -> None:
        if job := self._job(study_ensembles):
            self._workspace.jobs.submit(
                job, lambda study: EnsembleWindow(self, self._workspace, study).show(), title="Studying ensembles"
            )

    def _refresh(self) -> None:
        workspace, values = self._workspace, self.plain.shown_values() | self.advanced.shown_values()
        for form in (self.plain, self.advanced):
            form.hide_only(MapSettings.unused(values))
        self.picker.setVisible(is_som := values["rule"] == "som")
        conflict = self.picker.conflict if is_som else ""
        self.caution.setText(conflict or workspace.mask_caution)
        self.caution.setVisible(bool(self.caution.text()))
        self.run_button.setText(workspace.run_title)
        why_not = workspace.why_no_cube or conflict
        enable(self.run_button, why_not, f"Train a map on {listed(scan.name for scan in workspace.chosen)} (Ctrl+R)")
        enable(self.study_button, why_not, f"See whether fusing up to {MOST_MAPS} such maps pays on these scans")
