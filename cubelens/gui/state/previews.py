"""The model that is being tried, and what it makes of the part of the scan that is on screen."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress, giving_up_when
from cubelens.engine.model.model import Model
from cubelens.engine.model.preview import Preview, Spans, thinned, whole_spans
from cubelens.gui.state import workers
from cubelens.gui.state.workers import Worker
from cubelens.gui.widgets.controls import ChangeTracker

if TYPE_CHECKING:
    from cubelens.gui.state.workspace import Workspace

Result = TypeVar("Result")

QUICK_PIXELS, SHARP_PIXELS = 2**16, 2**20


class Previews(QObject):
    """The preview of a model that is being tried. It is no edit: it is not saved, and it goes when its page does."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._seen = workspace, ChangeTracker()
        self._worker = Worker(workspace, self._fail)
        self._model: Model | None = None
        self._spans: Spans | None = None
        self._is_fitting = False
        self.current: Preview | None = None
        self.least_sure: tuple[int, int] | None = None
        self.problem = ""
        """The reason why the last model could not be previewed."""
        self.marks_uncertainty = True
        self.changed.connect(workspace.changed)
        workspace.changed.connect(self._follow)
        workspace.jobs.busy_changed.connect(self._drop_if_paused)

    @property
    def in_place_of_run(self) -> Preview | None:
        """The preview, unless the run in view is of the same model and so shows the same labels in full."""
        preview, model = self.current, self._workspace.model
        return preview if preview and not (model and model.means is preview.model.means) else None

    @property
    def is_settled(self) -> bool:
        """Whether the last model that was asked for is the one that shows."""
        return not self._is_fitting and self._model is (self.current and self.current.model)

    def fit(self, fit: Callable[[Progress], Model | None]) -> None:
        """Fit a model and preview it, in place of any that is under way."""

        def fitted(model: Model | None) -> None:
            self._is_fitting = False
            if model:
                self.show(model)
            else:
                self.clear()

        self._worker.cancel()
        self._is_fitting = True
        self._submit(fit, fitted)

    def show(self, model: Model) -> None:
        self._model, scan = model, self._workspace.scan
        if self._is_fitting or not (scan and scan.cube):
            return
        spans = self._spans or whole_spans(scan.shape)
        quick, sharp = (thinned(spans, pixels) for pixels in (QUICK_PIXELS, SHARP_PIXELS))

        def work(progress: Progress, window: tuple[slice, slice] = quick) -> tuple[Preview, tuple[int, int] | None]:
            preview = Preview.of(model, scan.analysed_cube(), window, progress)
            return preview, preview.least_sure()

        def shown(found: tuple[Preview, tuple[int, int] | None]) -> None:
            self._set(*found)
            if quick != sharp and not model.has_classes:  # a taught model is soon followed by its run
                self._submit(lambda progress: work(progress, sharp), lambda found: self._set(*found))

        self._seen.is_new("view", scan.name, scan.cube, self._spans)
        self._worker.cancel()
        self._submit(work, shown)

    def pause(self) -> None:
        """Stop all work on the preview, but leave it on screen for a run to replace."""
        self._worker.cancel()
        self._model, self._is_fitting = None, False

    def clear(self) -> None:
        self.pause()
        if self.current or self.problem:
            self._set(None)

    def look_at(self, spans: Spans | None) -> None:
        """Note the part of the scan that is on screen."""
        self._spans = spans
        self._follow()

    def mark_uncertainty(self, is_marked: bool) -> None:
        self.marks_uncertainty = is_marked
        self.changed.emit()

    def _submit(self, work: Callable[[Progress], Result], done: Callable[[Result], object]) -> None:
        """Queue work that gives up on a plugin which hangs, since a preview has no Cancel button."""

        def impatient(progress: Progress) -> Result:
            with giving_up_when(lambda seconds: seconds > workers.PLUGIN_TIMEOUT):
                return work(progress)

        self._worker.submit(impatient, done)

    def _follow(self) -> None:
        scan = self._workspace.scan
        if self.current and not (scan and scan.name == self.current.scan):
            self._spans = None
            self._set(None)
        if self._model and scan and self._seen.is_new("view", scan.name, scan.cube, self._spans):
            self.show(self._model)

    def _drop_if_paused(self, is_busy: bool) -> None:
        """Take down a paused preview whose run has failed or was cancelled."""
        if not (is_busy or self._model or self._is_fitting) and self.current:
            self.clear()

    def _set(self, preview: Preview | None, least_sure: tuple[int, int] | None = None, problem: str = "") -> None:
        self.current, self.least_sure, self.problem = preview, least_sure, problem
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self.pause()
        self._set(None, problem=str(error) if isinstance(error, CubelensError) else "")
        if not isinstance(error, CubelensError):
            self._workspace.show_error(error)
