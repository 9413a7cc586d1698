"""The Map page, which adds the ensemble study to the default page and hides the settings that do not apply."""

from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.analyses.maps.analysis import map_measure
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.maps.study import MAX_MAPS, EnsembleStudy, study_ensembles
from cubelens.engine.core.progress import Progress
from cubelens.gui.analyses.maps.ensemble_study import EnsemblePage
from cubelens.gui.analyses.page import AnalysisPage
from cubelens.gui.analyses.study_page import start_study
from cubelens.gui.widgets.controls import button, enable


class MapPage(AnalysisPage):
    run_tip = "Train a map on {scans}"

    def add_controls(self) -> None:
        self.study_button = button("Ensemble study…", self._study)
        self.buttons.addWidget(self.study_button)

    @property
    def takes_measure(self) -> bool:
        return self.plain.shown_values()["rule"] == "som"

    def settings(self) -> MapSettings:
        values = self.plain.values() | self.advanced.values()
        return MapSettings(**{name: values[name] for name in values.keys() - MapSettings.unused(values)})

    def refresh(self) -> None:
        super().refresh()
        for form in (self.plain, self.advanced):
            form.set_hidden_fields(MapSettings.unused(self.plain.shown_values() | self.advanced.shown_values()))
        enable(self.study_button, self.why_not, f"See whether fusing up to {MAX_MAPS} such maps pays on these scans")

    def _study(self) -> None:
        def work(inputs: Inputs, settings: MapSettings, progress: Progress) -> EnsembleStudy:
            return study_ensembles(inputs.cubes, inputs.preparation, map_measure(inputs, settings), settings, progress)

        if job := self.job(work):
            start_study(self._workspace, "Studying ensembles", job, EnsemblePage)
