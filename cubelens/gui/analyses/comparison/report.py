"""The page that shows a comparison or a study: its conclusion, its label images and its tables."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QSplitter, QTabWidget

from cubelens.engine.comparison import views
from cubelens.engine.comparison.comparison import TITLES, format_score, remark
from cubelens.engine.comparison.report import Report
from cubelens.engine.comparison.studies import MeasureStudy, Stability
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.progress import Progress
from cubelens.engine.report.composition import Panel
from cubelens.engine.report.pictures import Plate
from cubelens.gui.analyses.comparison.linked_maps import LinkedMaps
from cubelens.gui.analyses.comparison.overlap import Overlap
from cubelens.gui.analyses.study_page import StudyPage
from cubelens.gui.plots.key import key_label, key_text
from cubelens.gui.plots.panel_source import PanelJob, offer_panel
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, as_widget, button, column, enable, heading, row, text_label
from cubelens.gui.widgets.forms import ChoiceBox
from cubelens.gui.widgets.text_table import TextTable
from cubelens.gui.widgets.theme import ACCENT, with_alpha
from cubelens.gui.workflows.exporting import export_folder, figure_suffixes


class ComparisonReport(StudyPage):
    def __init__(self, workspace: Workspace, report: Report) -> None:
        super().__init__(workspace, report.title)
        self.report, self._seen, agreement = report, ChangeTracker(), report.agreement
        self.sentence, self.maps = heading(report.sentence), LinkedMaps()
        key = key_label(key_text((entry.name, entry.colour) for entry in report.key()))
        titles = dict(enumerate(one.title for one in agreement.labellings))
        self.scan = ChoiceBox({scan: scan for scan in agreement.scans}, letters=12)
        self.first, self.second = ChoiceBox(titles, letters=12), ChoiceBox(titles, letters=12)
        self.scan.choose(workspace.view.scan if workspace.view.scan in agreement.scans else agreement.scans[0])
        # The buttons act on `second`, which for a ranking is its best run.
        best_is_first = isinstance(report.study, MeasureStudy) and not report.study.has_truth
        (self.first if best_is_first else self.second).choose(1)
        self.overlap, self.tabs = Overlap(workspace, agreement), QTabWidget(documentMode=True)
        self._add_tables()
        self.adopt, self.keep = button("Take its colours and names", self._adopt), button("Add to Runs", self._keep)
        self.keep.setVisible(report.study is not None)
        self.export = button("Export comparison", self._export, "Tables, figures and maps, in a new folder")
        self.done_text = text_label(quiet=True)
        fit = button("Fit", self.maps.fit, "Show the whole scan again")
        self.scan.setVisible(len(agreement.scans) > 1)
        halves = QSplitter(childrenCollapsible=False)
        halves.addWidget(as_widget(column(self.maps, row(key, self.scan, fit, grow=key), grow=self.maps)))
        halves.addWidget(self.tabs)
        halves.setSizes([1000, 1020])
        pair = self.second, text_label("against", wrap=False), self.first
        footer = row(*pair, self.adopt, self.keep, self.done_text, self.export, grow=self.done_text)
        about = text_label(report.about, quiet=True)
        self.setLayout(
            column(
                row(self.sentence, self.close_button, grow=self.sentence),
                about,
                halves,
                footer,
                grow=halves,
                margin=6,
                spacing=4,
            )
        )
        self.overlap.picked.connect(self.maps.highlight)
        self.tabs.currentChanged.connect(self.overlap.clear_cell)
        self.maps.clicked.connect(self._pick_picture)
        for box in (self.scan, self.first, self.second):
            box.currentIndexChanged.connect(self._refresh)
        workspace.changed.connect(self._refresh)
        self._refresh()
        for number, tile in enumerate(self.maps.tiles):
            offer_panel(tile.canvas, partial(self._panel_job, number))
        workspace.jobs.submit(report.completed, self._complete, title="Comparing pairs of pixels", key=self._job)

    @property
    def _job(self) -> str:
        return f"indices {id(self)}"

    def dismiss(self) -> None:
        """Cancel the page's jobs too, since nothing may call back into a page that is gone."""
        self._workspace.jobs.cancel(self._job)
        self.overlap.clear_cell()
        super().dismiss()

    def _add_tables(self) -> None:
        report, agreement = self.report, self.report.agreement
        self.indices, self.ranking, self.pairs = TextTable(), TextTable(), TextTable(by_cell=True)
        clusters, settings = TextTable(), TextTable()

        def add(title: str, table: TextTable, about: str) -> None:
            self.tabs.addTab(as_widget(column(text_label(about, quiet=True), table, grow=table, margin=4)), title)

        if isinstance(report.study, MeasureStudy):
            self.ranking.show_table(report.study.ranking())
            self.ranking.clicked.connect(
                lambda cell: self._pick_picture(self.ranking.cells.data_row(cell.row()) + report.study.has_truth)
            )
            about = "Best first. Click a run, here or in the gallery, to look closer or to keep it."
            add("Ranking", self.ranking, about)
        self.indices.setWordWrap(True)
        self.indices.horizontalHeader().setStretchLastSection(True)
        self.indices.verticalHeader().setSectionResizeMode(self.indices.verticalHeader().ResizeMode.ResizeToContents)
        self._show_indices()
        about = "1 is full agreement. A value with ± is estimated from a sample, with that standard error."
        if len(agreement.labellings) > 2:
            about = f"Of all {len(agreement.labellings)} together, and not of the two that are chosen below. {about}"
        add("Indices", self.indices, about)
        self.tabs.addTab(self.overlap, "Overlap")
        clusters.show_table(views.clusters_table(agreement), agreement.labellings[0].legend)
        about = "The pixels that both runs put in a cluster, as a share of those that either does."
        if any(agreement.is_finer(0, run) for run in range(len(agreement.parts))):
            about += " Against a far coarser run, the share of each that lies in its majority."
        add("By cluster", clusters, about)
        if len(agreement.labellings) > 2:
            kappas, numbered = views.kappa_matrix(agreement), list(enumerate(agreement.labellings, 1))
            self.pairs.show_cells(
                [f"{number}  {one.title}" for number, one in numbered],
                [str(number) for number, _ in numbered],
                lambda a, b: "" if a == b else f"{kappas[a, b]:z.2f}".replace("nan", "undefined"),
                lambda a, b: with_alpha(ACCENT, round(170 * np.clip(np.nan_to_num(kappas[a, b]), 0, 1) ** 3)),
            )
            self.pairs.clicked.connect(self._pick_pair)
            add("Pairs", self.pairs, "Cohen's kappa of each two runs. Click one to see their overlap.")
        settings.show_table(differing := views.settings_table(agreement))
        add("Settings", settings, "The settings that differ." if differing[1:] else "No setting differs.")

    def _show_indices(self) -> None:
        scores, agreement = self.report.scores, self.report.agreement
        rows = [
            (format_score(scores[name]), remark(agreement, name, scores[name])) if name in scores else ("…", "")
            for name in TITLES
        ]
        self.indices.show_cells(list(TITLES.values()), ["Value", "Remark"], lambda line, across: rows[line][across])
        self.indices.setColumnWidth(0, self.fontMetrics().horizontalAdvance(" -0.0000 ± 0.0000 "))
        self.indices.setColumnWidth(1, 60)  # it stretches, and its text wraps

    def _complete(self, report: Report) -> None:
        self.report = report
        self._show_indices()

    def _refresh(self) -> None:
        first, second, name = self.first.currentData(), self.second.currentData(), self.scan.currentData()
        experiment, labellings = self._workspace.experiment, self.report.agreement.labellings
        geometry = scan.geometry if (scan := experiment.scan(name)) else Geometry()
        if self._seen.is_new("maps", name, geometry):
            self.maps.show_pictures(self.report.pictures(name), geometry)
        if self._seen.is_new("pair", first, second, name, geometry):
            self.overlap.show_pair(first, second if second != first else int(first == 0), name)
        if isinstance(study := self.report.study, MeasureStudy):
            self.ranking.select_rows(
                [self.ranking.cells.shown_row(second - study.has_truth)] if second >= study.has_truth else []
            )
        run = labellings[second].run
        is_listed = bool(run and experiment.run(run.id))
        ours, theirs = labellings[first].title, labellings[second].title
        if first == second:
            why_not = "Choose two different runs."
        elif self.report.agreement.is_finer(first, second):
            why_not = f"{ours} has far more clusters. Swap the two."
        else:
            why_not = "" if is_listed else f"{theirs} is not among the runs."
        enable(self.adopt, why_not, f"Give {theirs} those of {ours}")
        why_not_kept = "It is there." if is_listed else "" if run else "It is no run."
        enable(self.keep, why_not_kept, f"Keep {theirs} in the project")

    def _panel_job(self, number: int) -> PanelJob:
        report, name = self.report, self.scan.currentData()
        geometry = scan.geometry if (scan := self._workspace.experiment.scan(name)) else Geometry()

        def job(_: Progress) -> Panel:
            picture = report.pictures(name)[number]
            used = {tuple(colour) for colour in picture.colours[np.unique(picture.labels), :3].tolist()}
            key = tuple(entry for entry in report.key() if entry.rgb in used)
            plate = Plate.of(picture.labels, geometry, picture.colours, title=picture.title, key=key)
            return Panel(plate, f"{picture.title}, on {name}.")

        return job

    def _pick_picture(self, number: int) -> None:
        if number < len(self.report.agreement.labellings) and not isinstance(self.report.study, Stability):
            self.second.choose(number)

    def _pick_pair(self, cell: QModelIndex) -> None:
        if (row := self.pairs.cells.data_row(cell.row())) != cell.column():
            self.first.choose(row)
            self.second.choose(cell.column())
            self.tabs.setCurrentWidget(self.overlap)

    def _adopt(self) -> None:
        agreement, experiment, second = self.report.agreement, self._workspace.experiment, self.second.currentData()
        if (compared := agreement.labellings[second].run) and (run := experiment.run(compared.id)):
            renamed = run.with_legend(views.matched_legend(agreement, second, self.first.currentData()))
            self._workspace.edit("Match colours and names", experiment.with_run(renamed), run=run.id)
            self.done_text.setText(f"{self.second.currentText()} has taken them.")

    def _keep(self) -> None:
        """Add the second run to the project, with the names and colours that it has on this page."""
        agreement, second = self.report.agreement, self.second.currentData()
        if run := agreement.labellings[second].run:
            run = run.with_legend(views.matched_legend(agreement, second))
            self._workspace.edit("Keep a run", self._workspace.experiment.with_run(run), run=run.id)

    def _export(self) -> None:
        report, geometries = self.report, {scan.name: scan.geometry for scan in self._workspace.experiment.scans}

        def write(suffixes: list[str], folder: Path, progress: Progress) -> list[Path]:
            from cubelens.engine.export.comparison import export_report

            whole = report.completed(progress.part(0, 0.3))
            return export_report(whole, folder, suffixes, geometries=geometries, progress=progress.part(0.3, 1))

        export_folder(self._workspace, report.title, partial(write, figure_suffixes()))
