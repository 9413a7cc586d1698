"""The Compare page, on which the user ticks the runs to compare, or starts a study of stability or of measures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QWidget

from cubelens.engine.comparison.agreement import find_agreement
from cubelens.engine.comparison.labellings import Labelling, of_regions, of_run
from cubelens.engine.comparison.models import import_truth
from cubelens.engine.comparison.report import Report
from cubelens.engine.comparison.settings import ComparisonSettings, StabilitySettings
from cubelens.engine.comparison.studies import Stability, study_measures, study_stability, why_not_repeatable
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.model.run import Run
from cubelens.engine.project.experiment import Experiment
from cubelens.gui.analyses.comparison.report import ComparisonReport
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    ItemList,
    as_widget,
    button,
    column,
    enable,
    row,
    scroll_area,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.dialogs import LABEL_FILTERS, ask_for_paths
from cubelens.gui.widgets.forms import Collapsible, ParameterForm
from cubelens.plugins.registry import all_measures, gamma_series

REGIONS = "regions"
KEY = Qt.ItemDataRole.UserRole


class ComparePanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self._ticked: list[str] = []  # in the order of ticking, since the first is the reference
        self._last_studied: str | None = None
        self.list = ItemList("Runs on this scan are listed here.", columns=2)
        self.list.setSelectionMode(ItemList.SelectionMode.NoSelection)
        self.list.setTextElideMode(Qt.TextElideMode.ElideRight)
        self.list.setMinimumHeight(4 * (self.fontMetrics().height() + 7))
        self.truth = button("Import ground truth…", self._ask_for_truth)
        self.plain, self.advanced = (ParameterForm(ComparisonSettings, advanced=advanced) for advanced in (False, True))
        self.repeats, self.study_label = ParameterForm(StabilitySettings), text_label(quiet=True)
        self.run_button = button("Compare", self._compare, main=True)
        self.stability = button("Stability", self._stability)
        self.measures = button("Measures", lambda: self._rank("Measures", all_measures))
        self.gammas = button("Gammas", lambda: self._rank("Gammas", gamma_series))
        advanced = Collapsible(as_widget(column(self.advanced, self.repeats)))
        hint = text_label("Tick two or more runs to compare them.", quiet=True)
        choices = column(hint, self.list, self.truth, self.plain, advanced, grow=self.list, margin=8)
        actions = column(self.run_button, self.study_label, row(self.stability, self.measures, self.gammas), margin=8)
        self.setLayout(column(area := scroll_area(choices), actions, grow=area))
        self.list.itemClicked.connect(lambda item: self._tick(item.data(0, KEY)))
        workspace.changed.connect(self._refresh)
        self._refresh()

    def _candidates(self) -> dict[str, tuple[str, str]]:
        """Return the title and the time of each labelling that can be compared, by id, with ground truth first."""
        workspace = self._workspace
        scans, for_truth = {workspace.view.scan}, self._studied_scans()
        runs = [
            run
            for run in workspace.experiment.runs[::-1]
            if run.model.has_labels
            and {result.name for result in run.scans} & (scans if run.model.labels_any_scan else for_truth)
        ]
        is_painted = any(scan.regions for scan in workspace.scans_named(for_truth))
        regions = {REGIONS: ("Painted regions", "truth")} if is_painted else {}
        return regions | {
            run.id: (run.title, f"{run.created.astimezone():%H:%M}" if run.model.labels_any_scan else "truth")
            for run in sorted(runs, key=lambda run: run.model.labels_any_scan)
        }

    def _truth(self, offered: dict[str, tuple[str, str]]) -> str | None:
        """Return the id of the ground truth that a study is ranked against.

        That is the ticked truth, or else the latest import, or else the painted regions if they have two or more
        classes.
        """
        truths = [key for key, (_, kind) in offered.items() if kind == "truth"]
        scans = self._workspace.scans_named(self._studied_scans())
        is_painted = len({region.name for scan in scans for region in scan.regions}) > 1
        usable = [key for key in truths if key != REGIONS] + ([REGIONS] if is_painted else [])
        return next((key for key in (*self._ticked, *usable) if key in truths), None)

    def _tick(self, key: str) -> None:
        self._ticked = [one for one in self._ticked if one != key] if key in self._ticked else [*self._ticked, key]
        self._refresh()

    def _refresh(self) -> None:
        workspace, offered = self._workspace, self._candidates()
        self._ticked = [key for key in self._ticked if key in offered]
        if self._seen.is_new("list", offered, tuple(self._ticked)):
            with QSignalBlocker(self.list):
                for item, (key, texts) in zip(self.list.set_item_count(len(offered)), offered.items(), strict=True):
                    item.setData(0, KEY, key)
                    self.list.set_checked(item, key in self._ticked)
                    item.setText(0, texts[0])
                    item.setText(1, texts[1])
                    item.setForeground(1, self.palette().placeholderText())
                    run = workspace.experiment.run(key)
                    item.setToolTip(0, tooltip(texts[0], run.model.summary if run else ""))
        tip = "An image of this scan: one label a pixel with 0 for none, or abundances"
        enable(self.truth, workspace.why_no_cube, tip)
        tip = "Ground truth, or else the first that you ticked, is the reference (Ctrl+R)"
        enable(self.run_button, "Tick two or more." if len(self._ticked) < 2 else "", tip)
        run, truth = self._studied(), self._truth(offered)
        if run and run.model.can_change_measure:
            self._last_studied = run.id
        missing = workspace.why_no_cube or ("" if run else "Cluster this scan first.")
        self.study_label.setText(f"Study {run.title}:" if run else "Studies need a clustering.")
        ranked = f", ranked against {offered[truth][0]}" if truth else ""
        enable(self.stability, missing, "Fit it again on other seeds and resampled pixels")
        for control, tip in ((self.measures, "every measure"), (self.gammas, "gammas from 0.1 to 4")):
            why_not = missing or (run and why_not_repeatable(run.model, under_other_measures=True)) or ""
            enable(control, why_not, f"The same settings under {tip}{ranked}")

    def _studied(self) -> Run | None:
        """Return the run to study: the one in view if it can be refitted, or else the last clustering that was in
        view, or else the latest run that can.
        """
        workspace = self._workspace
        latest = sorted(workspace.experiment.runs, key=lambda run: run.model.can_change_measure)[::-1]
        candidates = workspace.run, workspace.experiment.run(self._last_studied), *latest
        runs = (run for run in candidates if run and run.result(workspace.view.scan or ""))
        return next((run for run in runs if not why_not_repeatable(run.model)), None)

    def _studied_scans(self) -> set[str]:
        """Return the names of the scans whose ground truth counts.

        Truth is mostly known for one scan, and counts whichever of the studied run's scans is in view.
        """
        run = self._studied()
        return {result.name for result in run.scans} if run else {self._workspace.view.scan or ""}

    def _settings(self) -> ComparisonSettings:
        return ComparisonSettings(**self.plain.values(), **self.advanced.values())

    def _ask_for_truth(self) -> None:
        if cube := self._workspace.cube:

            def start(paths: list[Path]) -> None:
                self._workspace.jobs.start_run("Import ground truth", partial(import_truth, cube, paths[0]))

            ask_for_paths(self, f"Labels or abundances of {cube.name}", start, filters=LABEL_FILTERS)

    def _compare(self) -> None:
        offered, experiment, settings = self._candidates(), self._workspace.experiment, self._settings()
        keys = sorted(self._ticked, key=lambda key: offered[key][1] != "truth")

        def work(progress: Progress) -> Report:
            return Report.of(find_agreement([_labelling(experiment, key) for key in keys], settings, progress))

        self._submit("Comparing", work)

    def _stability(self) -> None:
        if run := self._studied():
            run = self._workspace.experiment.linked(run)
            repeats, settings = self.repeats.values()["repeats"], self._settings()
            self._submit("Studying stability", lambda step: Report.of(study_stability(run, repeats, settings, step)))

    def _rank(self, title: str, measures: Callable[[], list[Measure]]) -> None:
        if run := self._studied():
            experiment, key, settings = self._workspace.experiment, self._truth(self._candidates()), self._settings()

            def work(progress: Progress) -> Report:
                truth = _labelling(experiment, key) if key else None
                study = study_measures(experiment.linked(run), measures(), truth, settings, progress)
                return replace(Report.of(study), title=title)

            self._submit("Trying measures", work)

    def _submit(self, title: str, work: Callable[[Progress], Report]) -> None:
        workspace = self._workspace

        def show(report: Report) -> None:
            if isinstance(report.study, Stability):
                consensus = report.study.consensus
                workspace.edit("Stability", workspace.experiment.with_run(consensus), run=consensus.id)
            # In a turn of its own, so that the two pauses do not add up.
            workspace.jobs.submit(
                lambda _: None, lambda _: workspace.study_finished.emit(ComparisonReport(workspace, report))
            )

        workspace.jobs.submit(work, show, title=title)


def _labelling(experiment: Experiment, key: str) -> Labelling:
    run = experiment.run(key)
    return of_run(experiment.linked(run)) if run else of_regions([scan for scan in experiment.scans if scan.regions])
