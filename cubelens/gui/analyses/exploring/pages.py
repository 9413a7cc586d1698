"""The pages Components, Match and Unmix."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.core.progress import Progress
from cubelens.engine.model.run import Run
from cubelens.gui.analyses.exploring.best_matches import BestMatches
from cubelens.gui.analyses.exploring.known import FOUND, KnownChoice
from cubelens.gui.analyses.exploring.score_plot import ScorePlot
from cubelens.gui.analyses.page import AnalysisPage
from cubelens.gui.widgets.controls import button, enable, set_text_or_hide

Result = TypeVar("Result")


class ComponentsPage(AnalysisPage):
    run_tip = "Find the components of {scans}"

    def add_controls(self) -> None:
        self.plot_button = button("Score plot", self._show_scores)
        self.buttons.addWidget(self.plot_button)

    def refresh(self) -> None:
        super().refresh()
        enable(self.plot_button, self._workspace.why_no_cube, "Any two components, bands or indices, with a lasso")

    def finished(self, run: Run) -> None:
        if not run.is_of_rows:
            self._show_scores()

    def _show_scores(self) -> None:
        if shown := next((page for page in self.window().findChildren(ScorePlot) if page.title), None):
            shown.retry()
        self._workspace.study_finished.emit(shown or ScorePlot(self._workspace))


class KnownSpectraPage(AnalysisPage):
    """The page of an analysis that is handed known spectra."""

    known_title, can_find = "", False

    def add_controls(self) -> None:
        self.known = KnownChoice(self._workspace, self.known_title, can_find=self.can_find)
        self.choices.insertWidget(0, self.known)
        self.known.choice.activated.connect(self.refresh)

    @property
    def why_not(self) -> str:
        return super().why_not or self.known.why_not

    def job(self, work: Callable[[Inputs, Any, Progress], Result]) -> Callable[[Progress], Result] | None:
        read = self.known.reader()

        def with_known(inputs: Inputs, settings: Any, progress: Progress) -> Result:
            return work(replace(inputs, library=read(progress.part(0, 0.1))), settings, progress.part(0.1, 1))

        return super().job(with_known)

    def refresh(self) -> None:
        self.known.refresh()
        super().refresh()
        if self.known.why_not:
            set_text_or_hide(self.caution, self.known.why_not)


class MatchPage(KnownSpectraPage):
    run_tip, known_title = "Give each pixel of {scans} its nearest known spectrum", "Match to"

    def add_controls(self) -> None:
        super().add_controls()
        self.best = BestMatches(self._workspace)
        self.extras.addWidget(self.best)

    def refresh(self) -> None:
        super().refresh()
        self.best.setVisible(bool(self._workspace.experiment.library))


class UnmixPage(KnownSpectraPage):
    run_tip, known_title, can_find = "Find how much of each material the pixels of {scans} hold", "Pure spectra", True

    def refresh(self) -> None:
        super().refresh()
        self.plain.setVisible(self.known.source == FOUND)
