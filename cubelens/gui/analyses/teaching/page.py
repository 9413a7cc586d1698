"""The Teach page, on which the user paints or chooses the labels that a classifier learns from."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.analysis import Analysis
from cubelens.engine.analyses.teaching import label_sources
from cubelens.engine.analyses.teaching.analysis import TeachingInputs
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.run import Run
from cubelens.engine.selection.scan import Scan, masked_cubes
from cubelens.gui.analyses.teaching.live import LiveTeaching, TeachingRequest, painted_labels
from cubelens.gui.analyses.teaching.palette import ClassPalette
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    as_widget,
    button,
    check_box,
    column,
    enable,
    scroll_area,
    set_text_or_hide,
    text_label,
)
from cubelens.gui.widgets.dialogs import LABEL_FILTERS, ask_for_paths, ask_for_text
from cubelens.gui.widgets.forms import ChoiceBox, Collapsible, Form, ParameterForm
from cubelens.plugins.registry import make_measure

SOURCES = {"regions": "Painted regions", "run": "This run's memberships", "file": "Labels or abundances…"}

MakeLabels = Callable[[list[Scan], list[Cube]], label_sources.TrainingLabels]


class TeachPage(QWidget):
    def __init__(self, analysis: Analysis, workspace: Workspace) -> None:
        super().__init__()
        self._analysis, self._workspace = analysis, workspace
        self.source = ChoiceBox(dict(SOURCES))
        self.plain, self.advanced = (ParameterForm(TeachSettings, advanced=advanced) for advanced in (False, True))
        self.own_measure = check_box("", tip="The measure chosen under Cluster, as a further candidate")
        self.paint = button("Paint a class…", self._ask_for_class, "Name it, then paint a few separate strokes on it")
        self.classes, self._live, self._seen = ClassPalette(workspace), LiveTeaching(workspace), ChangeTracker()
        self.is_live = check_box("Update as I paint", checked=True, tip="Classify the scans again after each stroke")
        self.haze = check_box("Mark the uncertain", checked=True, tip="A white haze covers what it is not sure of")
        self.hint, self.advice = text_label(quiet=True), text_label()
        self.run_button = button("Run", self._run, main=True)
        form = Form()
        form.add("Learn from", self.source)
        self._painting = as_widget(column(self.classes, self.paint, self.is_live, self.haze))
        advanced = Collapsible(as_widget(column(self.own_measure, self.advanced)))
        choices = scroll_area(column(form, self._painting, self.hint, self.plain, advanced, None, margin=8))
        self.setLayout(column(choices, column(self.advice, self.run_button, margin=8)))
        self.source.currentIndexChanged.connect(self._choose_source)
        self.haze.toggled.connect(workspace.previews.mark_uncertainty)
        edits = self.plain.edited, self.advanced.edited, self.own_measure.toggled, self.is_live.toggled
        for changed in (workspace.changed, *edits):
            changed.connect(self._refresh)
        self._refresh()

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._live.stop()

    def _choose_source(self) -> None:
        self.plain.show_values(
            {"method": "rbf", "context": 2}
            if self.source.currentData() == "regions"
            else {"method": "frslvq", "context": 0}
        )
        self._refresh()

    def _refresh(self) -> None:
        workspace, source = self._workspace, self.source.currentData()
        self.classes.refresh()
        classes = self.classes.classes
        hints = {
            "regions": "Click a class to paint more of it. Regions of one name in the ticked scans are one class."
            if classes
            else "Paint a few separate strokes on each kind of material, the background too.",
            "run": "Learns to give the memberships of the run that is showing.",
            "file": "Run asks for an image of this scan: one label a pixel with 0 for none, or a share for each class.",
        }
        missing = {
            "regions": "Paint two or more classes first." if len(classes) < 2 else "",
            "run": "" if workspace.result else "There is no run on this scan.",
        }
        self.hint.setText(hints[source])
        self._painting.setVisible(source == "regions")
        self.classes.setVisible(bool(classes))
        self.paint.setEnabled(workspace.scan is not None)
        self.own_measure.setText(f"Also try {workspace.view.measure.title[:28]}".replace("&", "&&"))
        why_not = workspace.why_no_cube or missing.get(source, "")
        enable(self.run_button, why_not, "Teach, classify the ticked scans, and keep the result (Ctrl+R)")
        self._follow_strokes()
        set_text_or_hide(self.advice, self._advice())

    def _follow_strokes(self) -> None:
        """Teach again after a change that is made while the page shows. Merely turning to it makes no run."""
        workspace, values = self._workspace, self.plain.shown_values() | self.advanced.shown_values()
        request = TeachingRequest(
            workspace.active_scans, workspace.experiment.preparation, TeachSettings(**values), self._candidates()
        )
        is_live = self.is_live.isChecked() and self.source.currentData() == "regions" and not workspace.why_no_cube
        # A new mask is how a taught run is put to use, and is no reason to teach again.
        has_changed = self._seen.is_new(
            "request", request.strokes, request.settings, request.candidates, self.is_live.isChecked()
        )
        if self._seen.is_new("masks", [scan.mask for scan in request.scans]) or not is_live:
            self._live.stop()
        if is_live and has_changed and self.isVisible():
            self._live.follow(request)

    def _advice(self) -> str:
        previews = self._workspace.previews
        model = previews.current.model if previews.current else None
        if not isinstance(model, TaughtModel):
            return previews.problem
        if model.contradictions:
            first = model.contradictions[0].sentence(model.legend)
            return f"{first} Check the strokes in red rings, and erase any that is wrong."
        return "Paint next in the dashed ring, where it is least sure." if previews.least_sure else ""

    def _candidates(self) -> list[Measure]:
        return [self._workspace.view.measure] if self.own_measure.isChecked() else []

    def _ask_for_class(self) -> None:
        label = "Name of a new class, or one to add to"
        ask_for_text(self, "Paint a class", label, self._workspace.painting_requested.emit, self.classes.classes)

    def _run(self) -> None:
        run, name = self._workspace.run, self._workspace.view.scan

        def from_file(paths: list[Path]) -> None:
            def training_labels(_: list[Scan], cubes: list[Cube]) -> label_sources.TrainingLabels:
                cube = next((cube for cube in cubes if cube.name == name), cubes[0])
                return label_sources.from_file(cube, paths[0])

            self._teach(training_labels)

        if self.source.currentData() == "file":
            ask_for_paths(self, f"Labels or abundances of {name}", from_file, filters=LABEL_FILTERS)
        elif self.source.currentData() == "run" and run:
            self._teach(lambda _, cubes: label_sources.from_run(run, cubes))
        else:
            self._teach(painted_labels)

    def _teach(self, make_labels: MakeLabels) -> None:
        workspace, settings = self._workspace, TeachSettings(**self.plain.values(), **self.advanced.values())
        preparation, candidates = workspace.experiment.preparation, self._candidates()
        self._live.cancel()

        def work(scans: list[Scan], progress: Progress) -> Run:
            cubes = masked_cubes(scans)
            labels = make_labels(scans, cubes)
            inputs = TeachingInputs(cubes, preparation, make_measure, labels=labels, candidates=candidates)
            return self._analysis.run(inputs, settings, progress)

        workspace.jobs.start_run(self._analysis.title, workspace.jobs.on_masked(work), before=self._live.without_drafts)
