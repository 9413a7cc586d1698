"""The Cluster page, which adds library spectra and the sweep to the default page."""

from dataclasses import replace

from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.analyses.clustering.brightness import MAYBE_SHADE
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.clustering.sweep import SweepPoint, sweep_clusters
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.run import Run
from cubelens.engine.report.notes import code_of
from cubelens.gui.analyses.clustering.sweep import SweepPage
from cubelens.gui.analyses.page import AnalysisPage
from cubelens.gui.widgets.controls import button, check_box, enable

MIN_SWEPT = 12


class ClusterPage(AnalysisPage):
    run_tip = "Find clusters in {scans}"

    def add_controls(self) -> None:
        tip = "Each is the start of one cluster, which takes its name if it stays near it"
        self.from_library = check_box("", tip=tip)
        self.sweep_button = button("Sweep…", self._sweep)
        self.extras.addWidget(self.from_library)
        self.buttons.addWidget(self.sweep_button)

    def inputs(self) -> Inputs:
        library = self._workspace.experiment.library if self.from_library.isChecked() else ()
        return replace(super().inputs(), library=library)

    def finished(self, run: Run) -> None:
        for note in run.model.notes:
            if code_of(note) == MAYBE_SHADE:
                self._workspace.notify(note, {"Run without brightness": self._run_without_brightness})

    def refresh(self) -> None:
        super().refresh()
        library = self._workspace.experiment.library
        self.from_library.setVisible(bool(library))
        self.from_library.setText(f"Start from the library spectra ({len(library)})")
        tip = f"Try each number of clusters up to {MIN_SWEPT}, or up to the one above if it is more"
        enable(self.sweep_button, self.why_not, tip)

    def _run_without_brightness(self) -> None:
        self.advanced.show_values(self.advanced.values() | {"brightness": 0})
        self.run_button.click()

    def _sweep(self) -> None:
        def work(inputs: Inputs, settings: ClusterSettings, progress: Progress) -> tuple[list[Cube], list[SweepPoint]]:
            settings = replace(settings, clusters=max(settings.clusters, MIN_SWEPT))
            points = sweep_clusters(inputs.cubes, inputs.preparation, inputs.measure_or_default, settings, progress)
            return list(inputs.cubes), points

        if job := self.job(work):
            self._workspace.jobs.submit(
                job,
                lambda swept: self._workspace.study_finished.emit(SweepPage(self._workspace, *swept)),
                title="Sweeping",
            )
