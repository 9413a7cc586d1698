"""The Cluster page, which adds a preview, other views, library spectra and the sweep to the default page."""

from dataclasses import replace

from PySide6.QtGui import QHideEvent

from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.analyses.clustering.brightness import MAYBE_SHADE
from cubelens.engine.analyses.clustering.fitting import cluster_sample, fit_sample, wants_neighbours
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.clustering.sweep import SweepPoint, sweep_clusters
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.sampling import PixelSample
from cubelens.engine.report.notes import code_of
from cubelens.engine.selection.background import WithoutBackground
from cubelens.engine.selection.scan import masked_cubes
from cubelens.gui.analyses.clustering.other_views import OtherView, OtherViews
from cubelens.gui.analyses.clustering.sweep import SweepPage
from cubelens.gui.analyses.page import AnalysisPage
from cubelens.gui.analyses.study_page import start_study
from cubelens.gui.state.memo import Memo
from cubelens.gui.widgets.controls import ChangeTracker, button, check_box, enable, set_text_or_hide
from cubelens.gui.workflows.masking import remove_background

MIN_SWEPT = 12
PREVIEWING = "This is a preview. Run keeps it."


class ClusterPage(AnalysisPage):
    run_tip = "Find clusters in {scans}"

    def add_controls(self) -> None:
        tip = "Each is the start of one cluster, which takes its name if it stays near it"
        self.from_library = check_box("", tip=tip)
        self.sweep_button = button("Sweep…", self._sweep)
        self.extras.addWidget(self.from_library)
        self.buttons.addWidget(self.sweep_button)
        self._sample: Memo[PixelSample] = Memo()
        self._seen, self._is_previewing = ChangeTracker(), False
        self.other_views = OtherViews(self._workspace, self._take_view)
        self.footer.insertWidget(0, self.other_views)
        self.from_library.toggled.connect(self.refresh)

    def hideEvent(self, event: QHideEvent) -> None:
        self._end_preview()
        self._sample.clear()

    def run(self) -> None:
        self.picker.commit()
        self.settings()  # which commits a number that is still being typed, and so may begin a preview
        self._is_previewing = False
        self._workspace.previews.pause()
        self.other_views.clear()
        super().run()

    def inputs(self) -> Inputs:
        library = self._workspace.experiment.library if self.from_library.isChecked() else ()
        return replace(super().inputs(), library=library)

    def finished(self, run: Run) -> None:
        self.other_views.offer_beside(run)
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
        self._follow_choices()
        if self._is_previewing and not self.picker.conflict:
            set_text_or_hide(self.caution, self._workspace.previews.problem or PREVIEWING)

    def _follow_choices(self) -> None:
        """Preview the clustering when the user changes a choice on this page, and again if the scans then change."""
        workspace = self._workspace
        values = self.plain.shown_values() | self.advanced.shown_values()
        measure = workspace.view.measure_id, workspace.view.measure.values()
        is_chosen = self._seen.is_new("choices", values, measure, self.from_library.isChecked())
        if not self.isVisible():
            return
        scans, inputs = workspace.active_scans, self.inputs()
        pixels = [(scan.cube, scan.mask, scan.objects) for scan in scans], inputs.preparation
        has_changed = self._seen.is_new("pixels", pixels)
        if self._seen.is_new("run", workspace.view.run) or (self._is_previewing and (self.why_not or self.table)):
            self._end_preview()
        if self.why_not or self.table or not (is_chosen or (has_changed and self._is_previewing)):
            return
        settings = ClusterSettings(**values)

        def fit(progress: Progress) -> Model:
            cubes, measure = masked_cubes(scans), inputs.measure_or_default
            preparation = plan_preparation(cubes, inputs.preparation, measure)
            drawn = preparation.positive, preparation.needs_signal, wants_neighbours(measure, settings)
            sample = self._sample.get(
                (pixels, drawn, settings.sample_size, settings.seed),
                lambda: cluster_sample(cubes, preparation, measure, settings, progress),
            )
            return fit_sample(cubes, sample, preparation, measure, settings, progress, inputs.library)[0]

        self._is_previewing = True
        workspace.previews.fit(fit)

    def _end_preview(self) -> None:
        if self._is_previewing:
            self._is_previewing = False
            self._workspace.previews.clear()

    def _take_view(self, view: OtherView) -> None:
        workspace = self._workspace
        if view.measure_id:
            self.picker.choice.choose(view.measure_id)
            self.run_button.click()
        else:
            remove_background(workspace, WithoutBackground(), then=self.run_button.click)

    def _run_without_brightness(self) -> None:
        self.advanced.show_values(self.advanced.values() | {"brightness": 0})
        self.run_button.click()

    def _sweep(self) -> None:
        def work(inputs: Inputs, settings: ClusterSettings, progress: Progress) -> tuple[list[Cube], list[SweepPoint]]:
            settings = replace(settings, clusters=max(settings.clusters, MIN_SWEPT))
            points = sweep_clusters(inputs.cubes, inputs.preparation, inputs.measure_or_default, settings, progress)
            return list(inputs.cubes), points

        if job := self.job(work):
            start_study(self._workspace, "Sweeping", job, lambda workspace, swept: SweepPage(workspace, *swept))
