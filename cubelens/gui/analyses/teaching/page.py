"""The Teach page, on which the user chooses the labels that a classifier learns from."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from cubelens.engine.analyses.analysis import Analysis
from cubelens.engine.analyses.teaching import label_sources
from cubelens.engine.analyses.teaching.analysis import TeachingInputs
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.run import Run
from cubelens.engine.selection.scan import Scan, masked_cubes
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import button, check_box, column, enable, scroll_area, text_label
from cubelens.gui.widgets.dialogs import LABEL_FILTERS, ask_for_paths, ask_for_text
from cubelens.gui.widgets.forms import ChoiceBox, Collapsible, Form, ParameterForm
from cubelens.plugins.registry import make_measure

SOURCES = {"regions": "Painted regions", "run": "This run's memberships", "file": "Labels or abundances…"}

MakeLabels = Callable[[list[Scan], list[Cube]], label_sources.TrainingLabels]


def _labels_from_regions(scans: list[Scan], cubes: list[Cube]) -> label_sources.TrainingLabels:
    return label_sources.from_regions([(cube, scan.checked_regions) for scan, cube in zip(scans, cubes, strict=True)])


class TeachPage(QWidget):
    def __init__(self, analysis: Analysis, workspace: Workspace) -> None:
        super().__init__()
        self._analysis, self._workspace = analysis, workspace
        self.source = ChoiceBox(dict(SOURCES))
        self.plain, self.advanced = (ParameterForm(TeachSettings, advanced=advanced) for advanced in (False, True))
        self.own_measure = check_box("", tip="The measure chosen under Cluster, as a further candidate")
        self.paint = button("Paint a class…", self._ask_for_class, "Name it, then paint a few separate strokes on it")
        self.hint = text_label(quiet=True)
        self.run_button = button("Run", self._run, main=True)
        form = Form()
        form.add("Learn from", self.source)
        parts = form, self.paint, self.hint, self.plain, self.own_measure, Collapsible(self.advanced)
        self.setLayout(column(scroll_area(column(*parts, None, margin=8)), column(self.run_button, margin=8)))
        self.source.currentIndexChanged.connect(self._choose_source)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _classes(self) -> list[str]:
        return list(dict.fromkeys(region.name for scan in self._workspace.active_scans for region in scan.regions))

    def _choose_source(self) -> None:
        self.plain.show_values({"method": "glvq" if self.source.currentData() == "regions" else "frslvq"})
        self._refresh()

    def _refresh(self) -> None:
        workspace, source, classes = self._workspace, self.source.currentData(), self._classes()
        hints = {
            "regions": f"Classes: {listed(classes, 12)}. Regions of one name in the ticked scans are one class."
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
        self.paint.setVisible(source == "regions")
        self.paint.setEnabled(workspace.scan is not None)
        self.own_measure.setText(f"Also try {workspace.view.measure.title[:28]}".replace("&", "&&"))
        why_not = workspace.why_no_cube or missing.get(source, "")
        enable(self.run_button, why_not, "Teach, and classify the ticked scans (Ctrl+R)")

    def _ask_for_class(self) -> None:
        label = "Name of a new class, or one to add to"
        ask_for_text(self, "Paint a class", label, self._workspace.painting_requested.emit, self._classes())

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
            self._teach(_labels_from_regions)

    def _teach(self, make_labels: MakeLabels) -> None:
        workspace, settings = self._workspace, TeachSettings(**self.plain.values(), **self.advanced.values())
        preparation = workspace.experiment.preparation
        candidates = [workspace.view.measure] if self.own_measure.isChecked() else []

        def work(scans: list[Scan], progress: Progress) -> Run:
            cubes = masked_cubes(scans)
            labels = make_labels(scans, cubes)
            inputs = TeachingInputs(cubes, preparation, make_measure, labels=labels, candidates=candidates)
            return self._analysis.run(inputs, settings, progress)

        workspace.start_run(self._analysis.title, workspace.job_on_masked(work))
