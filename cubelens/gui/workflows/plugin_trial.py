"""The part of the Plugins window that tries a measure on the scan in view, beside gamma."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.comparison.measure_trial import MeasureTrial
from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import percent
from cubelens.engine.preparation.preparation import conflict_with
from cubelens.engine.report.legend import colour_table
from cubelens.engine.selection.scan import masked_cubes
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import column, row, text_label
from cubelens.gui.widgets.fitted_image import FittedImage
from cubelens.gui.widgets.forms import ParameterForm
from cubelens.gui.widgets.framed_icon import shown_image
from cubelens.plugins.registry import make_measure

ANY_SIGN = "spectral-angle"  # it takes gamma's place on spectra that go below zero


class PluginTrial(QWidget):
    def __init__(self, workspace: Workspace, show_text: Callable[[str], object]) -> None:
        super().__init__()
        self._workspace, self._show_text = workspace, show_text
        self.form = ParameterForm(ClusterSettings, only=("clusters",))
        self.pictures, self.captions = (FittedImage(), FittedImage()), (text_label(), text_label())
        sides = (
            column(caption, picture, grow=picture)
            for caption, picture in zip(self.captions, self.pictures, strict=True)
        )
        self.setLayout(row(*sides))
        self.hide()

    def run(self, cls: type[Measure]) -> None:
        """Cluster the scan with both measures. One that is chosen under Cluster keeps its parameters from there."""
        workspace, clusters = self._workspace, self.form.values()["clusters"]
        scan, settings = workspace.scan, workspace.experiment.preparation
        if scan is None:
            return
        values = workspace.view.measure.values() if workspace.view.measure_id == cls.id else {}

        def work(progress: Progress) -> tuple[MeasureTrial, MeasureTrial, float]:
            (cube,), usual = masked_cubes([scan]), make_measure(DEFAULT_MEASURE, {})
            if conflict_with(usual, settings, cube.name if cube.band_statistics.signed else None):
                usual = make_measure(ANY_SIGN, {})
            measure = make_measure(cls.id, {name: value for name, value in values.items() if name in cls.declared()})
            own, other = (
                MeasureTrial.of(one, cube, settings, clusters, step) for one, step in progress.each([measure, usual])
            )
            return other, *own.matched_to(other)

        def show(outcome: tuple[MeasureTrial, MeasureTrial, float]) -> None:
            other, own, agreement = outcome
            for trial, caption, picture in zip((own, other), self.captions, self.pictures, strict=True):
                caption.setText(f"{trial.title}, {trial.seconds:.2g} s")
                picture.show_image(shown_image(colour_table(trial.legend)[trial.labels], scan.geometry, scan.shape))
            both = f"{own.title} and {other.title}"
            self._show_text(f"On {scan.name}, {both} put {percent(agreement)} of the pixels into matching clusters.")
            self.show()

        workspace.jobs.submit(work, show, title="Trying")
