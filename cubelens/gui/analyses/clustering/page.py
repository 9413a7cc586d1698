"""The choices for a clustering, and Run."""

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.clustering.brightness import MAYBE_SHADE
from cubelens.engine.analyses.clustering.fitting import cluster_scans
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.clustering.sweep import SweepPoint, sweep_clusters
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.model import Run
from cubelens.engine.report.notes import code_of
from cubelens.engine.selection.scan import Scan, masked_cubes
from cubelens.gui.analyses.clustering.sweep import SweepWindow
from cubelens.gui.analyses.measure_picker import MeasurePicker
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, check_box, column, enable, row, scrolled, text_label
from cubelens.gui.widgets.forms import Folded, ParameterForm

LEAST_SWEPT = 12


class ClusterPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.plain = ParameterForm(ClusterSettings, advanced=False)
        self.advanced = ParameterForm(ClusterSettings, advanced=True)
        self.picker = MeasurePicker(workspace)
        self.run_button, self.sweep_button = button("Run", self._run, main=True), button("Sweep…", self._sweep)
        self.caution = text_label()
        self.from_library = check_box(
            "", tip="Each is the start of one cluster, which takes its name if it stays near it"
        )
        choices = scrolled(column(self.plain, self.picker, self.from_library, Folded(self.advanced), None, margin=8))
        buttons = row(self.run_button, self.sweep_button, grow=self.run_button)
        self.setLayout(column(choices, column(self.caution, buttons, margin=8)))
        workspace.changed.connect(self._refresh)
        self.picker.choice.currentIndexChanged.connect(self._refresh)
        self._refresh()

    def _settings(self) -> ClusterSettings:
        self.picker.commit()  # a shortcut can fire while a number is still being typed
        return ClusterSettings(**self.plain.values(), **self.advanced.values())

    def _run(self) -> None:
        workspace, settings = self._workspace, self._settings()
        recipe = workspace.experiment.preparation, workspace.view.measure, settings
        library = workspace.experiment.library if self.from_library.isChecked() else ()
        work = workspace.on_masked(lambda scans, step: cluster_scans(masked_cubes(scans), *recipe, step, library))
        workspace.start_run("Cluster", work, self._warn_of_shade)

    def _warn_of_shade(self, run: Run) -> None:
        for note in run.model.notes:
            if code_of(note) == MAYBE_SHADE:
                self._workspace.tell(note, {"Run without brightness": self._run_without_brightness})

    def _run_without_brightness(self) -> None:
        self.advanced.show_values(self.advanced.values() | {"brightness": 0})
        self.run_button.click()

    def _sweep(self) -> None:
        workspace, settings = self._workspace, self._settings()
        recipe = (
            workspace.experiment.preparation,
            workspace.view.measure,
            replace(settings, clusters=max(settings.clusters, LEAST_SWEPT)),
        )

        def work(scans: list[Scan], progress: Progress) -> tuple[list[Cube], list[SweepPoint]]:
            cubes = masked_cubes(scans)
            return cubes, sweep_clusters(cubes, *recipe, progress)

        workspace.jobs.submit(
            workspace.on_masked(work), lambda swept: SweepWindow(self, workspace, *swept).show(), title="Sweeping"
        )

    def _refresh(self) -> None:
        workspace, chosen = self._workspace, self._workspace.chosen
        self.from_library.setVisible(bool(workspace.experiment.library))
        self.from_library.setText(f"Start from the library spectra ({len(workspace.experiment.library)})")
        self.run_button.setText(workspace.run_title)
        conflict = self.picker.conflict
        self.caution.setText(conflict or workspace.mask_caution)
        self.caution.setVisible(bool(self.caution.text()))
        why_not = workspace.why_no_cube or conflict
        enable(self.run_button, why_not, f"Find clusters in {listed(scan.name for scan in chosen)} (Ctrl+R)")
        enable(
            self.sweep_button,
            why_not,
            f"Try each number of clusters up to {LEAST_SWEPT}, or up to the one above if it is more",
        )
