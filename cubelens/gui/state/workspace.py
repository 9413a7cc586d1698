"""The one object that panels talk to. It holds the experiment and the view, and every change goes through it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Step
from cubelens.engine.lab.table import LabTable
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.model.trait_choice import TraitChoice
from cubelens.engine.preparation.bands import kept_bands
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.regions import Region
from cubelens.engine.selection.scan import Scan
from cubelens.gui.state.history import UNDO_STEPS, Edit
from cubelens.gui.state.jobs import Jobs
from cubelens.gui.state.memo import Memo
from cubelens.gui.state.pointer import Pointer
from cubelens.gui.state.previews import Previews
from cubelens.gui.state.selection import Selection
from cubelens.gui.state.statistics import StatisticsCache
from cubelens.gui.state.traits import LiveTraits
from cubelens.gui.state.view import Focus, Pixel, View
from cubelens.gui.state.workers import Worker, let_window_draw
from cubelens.gui.widgets.notices import Notice, error_notice
from cubelens.plugins import registry

Fitted = TypeVar("Fitted", bound=Model)


class Workspace(QObject):
    changed = Signal()
    """Emitted when the experiment or the view has changed. Each panel works out whether that concerns it."""
    band_changed = Signal()
    """Emitted instead of `changed` while the band slider moves, since few panels depend on the band."""
    noticed = Signal(object)
    """Emitted with each `Notice` for the user."""
    painting_requested = Signal(str)
    """Emitted with the name of a class that the user wants to paint."""
    page_requested = Signal(str)
    """Emitted with the id of the page on which the user's next step lies."""
    study_finished = Signal(object)
    """Emitted with the page that shows a study's result."""
    run_finished = Signal(object)
    """Emitted with each new `Run`, once it is in view."""
    objects_found = Signal()
    """Emitted when objects have just been found, so that their table comes up."""
    user_acted = Signal()
    """Emitted when the user does something new, so that earlier notices are stale."""
    project_switched = Signal()
    """Emitted when another project takes the place of the current one."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.experiment = Experiment()
        self.view = View()
        self.plugin_registry = registry.built_in()
        self.last_run: str | None = None
        """The id of the run that was last in view. It stays when a scan without a run comes into view."""
        self.history = QUndoStack(self, undoLimit=UNDO_STEPS)
        self.jobs = Jobs(self)
        self.views = Worker(self, self.show_error)
        """The worker for what is about to be drawn, such as a picture or the pixel under the pointer."""
        self.checks = Worker(self, self.show_error)
        """The worker for slower work that nobody has asked for, such as statistics and looking for changed files."""
        self.statistics = StatisticsCache(self, self.checks)
        self.statistics.ready.connect(self.changed)
        self.traits = LiveTraits(self)
        self.previews = Previews(self)
        self.pointer = Pointer(self)
        self._active, self._kept = Memo[set[str]](), Memo[np.ndarray]()

    @property
    def busy(self) -> bool:
        return any(worker.busy for worker in self.findChildren(Worker))

    def close(self) -> None:
        for worker in self.findChildren(Worker):
            worker.stop()

    @property
    def scan(self) -> Scan | None:
        return self.experiment.scan(self.view.scan)

    @property
    def cube(self) -> Cube | None:
        return self.scan.cube if self.scan else None

    @property
    def run(self) -> Run | None:
        return self.experiment.run(self.view.run)

    @property
    def sheet_index(self) -> int:
        last = max(len(self.experiment.design.sheets) - 1, 0)
        return last if self.view.sheet is None else min(self.view.sheet, last)

    @property
    def lab(self) -> LabTable | None:
        """The lab sheet in hand."""
        sheets = self.experiment.design.sheets
        return sheets[self.sheet_index] if sheets else None

    @property
    def spectra_table(self) -> LabTable | None:
        """The lab sheet in hand, if its rows are spectra of their own."""
        return table if (table := self.lab) and table.spectra and table.joined_to == "spectra" else None

    @property
    def focus(self) -> Focus:
        return Focus(self.scan, self.run)

    @property
    def result(self) -> ScanResult | None:
        return self.focus.result

    @property
    def selection(self) -> Selection:
        return self.view.selection

    @property
    def picked_objects(self) -> list[int]:
        """The indices of the selected objects of the current scan."""
        return self.selection.objects_in(self.scan)

    @property
    def model(self) -> Model | None:
        return self.run.model if self.run else None

    def model_of(self, kind: type[Fitted]) -> Fitted | None:
        """Return the current run's model, if it is of that kind."""
        return model if isinstance(model := self.model, kind) else None

    @property
    def has_lattice(self) -> bool:
        return self.model is not None and self.model.has_lattice

    @property
    def is_outdated(self) -> bool:
        return self.focus.is_outdated

    @property
    def why_outdated(self) -> str:
        is_outdated = self.run and self.experiment.is_outdated(self.run)
        return "The scan has changed since this run. Run it again." if is_outdated else ""

    @property
    def why_no_scan(self) -> str:
        return "" if self.scan else "Open a scan first."

    @property
    def why_no_cube(self) -> str:
        return "" if self.cube else self.why_no_scan or "This scan is offline."

    @property
    def is_unticked(self) -> bool:
        """Whether the scan in view is unticked, and so is worked on alone."""
        return self.scan is not None and not self.scan.ticked

    @property
    def picked_regions(self) -> list[Region]:
        """The selected regions of the current scan, except those that were drawn on another capture."""
        regions = self.scan.regions if self.scan else ()
        return [region for region in regions if region.name in self.selection.regions and not region.made_on]

    @property
    def saturated(self) -> np.ndarray | None:
        return self.statistics.saturation(self.cube, self.kept) if self.cube else None

    def scans_named(self, names: Collection[str]) -> list[Scan]:
        return [scan for scan in self.experiment.scans if scan.name in names]

    @property
    def active_scans(self) -> list[Scan]:
        """The scans that the next analysis covers. They always include the one in view."""
        scan, scans = self.scan, self.experiment.scans
        key = scan and scan.name, [(one.name, one.cube, one.ticked) for one in scans]
        # Many panels ask at every change, and there may be hundreds of scans to compare.
        names = self._active.get(
            key, lambda: {one.name for one in self.experiment.analysed_with(scan)} if scan else set()
        )
        return self.scans_named(names)

    @property
    def run_title(self) -> str:
        if len(self.experiment.scans) < 2:
            return "Run"
        return f"Run on {len(self.active_scans)} scans" if len(self.active_scans) > 1 else "Run on this scan"

    @property
    def mask_caution(self) -> str:
        return "Only what the mask keeps is analysed." if any(scan.mask.steps for scan in self.active_scans) else ""

    @property
    def comparable_pins(self) -> list[Pixel]:
        """The pinned spectra that have the bands of the scan in view."""
        return [pin for pin in self.view.pins if self.cube and pin.cube.has_bands_of(self.cube)]

    @property
    def kept(self) -> np.ndarray:
        """The mask of the bands of the current scan that the next analysis would use."""
        cube, settings = self.cube, self.experiment.preparation
        return self._kept.get((cube, settings), lambda: kept_bands(cube, settings) if cube else np.empty(0, bool))

    @property
    def axis(self) -> BandAxis | None:
        """The bands in view: those of the scan, or else of the run or of the table of spectra."""
        if self.cube:
            return self.cube.axis
        if self.run:
            return self.run.model.preparation.axis
        return self.lab.axis if self.lab and self.lab.bands else None

    @property
    def range_unit(self) -> str:
        """The unit of the band range. Until one is set, it is that of the bands in view."""
        settings = self.experiment.preparation
        return self.axis.unit if self.axis and not settings.has_range else settings.range_unit

    def edit(self, title: str, experiment: Experiment, **view: Any) -> None:
        """Change to `experiment`, and change the view with it, as one step that can be undone."""
        self.user_acted.emit()
        self.history.push(Edit(self, title, experiment, view))

    def update_without_undo(self, experiment: Experiment, **view: Any) -> None:
        """Change to `experiment` without an undo step, for a change that the user did not make, such as one on disk."""
        self._set_state(experiment, self.view.changed(**view))

    def confirm(self, scans: Sequence[Scan]) -> None:
        """Declare that the masks, regions and objects of these scans fit their current captures."""
        self.edit_scans("Confirm", (scan.confirmed() for scan in scans))

    def edit_scans(self, title: str, scans: Iterable[Scan], **view: Any) -> None:
        """Put changed scans in place of those with the same names, as one edit."""
        self.edit(title, self.experiment.with_scans(*scans), **view)

    def edit_active(self, title: str, change: Callable[[Scan], Scan]) -> None:
        """Change each of the active scans, as one edit."""
        self.edit_scans(title, map(change, self.active_scans))

    def edit_lab(self, title: str, table: LabTable | None) -> None:
        """Change the lab sheet in hand, or with None remove it. If there is none yet, this is the first."""
        design, index = self.experiment.design, self.sheet_index
        sheets = (*design.sheets[:index], *([table] if table else []), *design.sheets[index + 1 :])
        self.edit(title, replace(self.experiment, design=replace(design, sheets=sheets)))

    def edit_traits(self, title: str, choice: TraitChoice) -> None:
        self.edit(title, replace(self.experiment, traits=choice))

    def prepare(self, **changes: Any) -> None:
        with self.showing_errors():
            preparation = replace(self.experiment.preparation, **changes)
            preparation = replace(preparation, range_unit=self.range_unit if preparation.has_range else "nm")
            if preparation != self.experiment.preparation:
                self.edit("Change preparation", replace(self.experiment, preparation=preparation))

    def narrow_masks(self, steps: Mapping[str, Step]) -> None:
        """Add a step to the mask of each scan, by the scan's name."""
        self.edit("Mask", self.experiment.with_steps(steps), clusters=frozenset())

    def reset(self, experiment: Experiment) -> None:
        """Switch to the experiment of another project, with an empty undo history."""
        self.jobs.cancel_inessential()
        self.checks.cancel("disk")
        self.previews.clear()
        self.history.clear()
        self.project_switched.emit()
        self.last_run = None
        first, old = experiment.scans[0].name if experiment.scans else None, self.view
        self._set_state(
            experiment, View(first, preparing=old.preparing, measure=old.measure, measure_id=old.measure_id)
        )

    def set_view(self, **changes: Any) -> None:
        """Change what is in view, or parts of the selection."""
        self._set_state(self.experiment, self.view.changed(**changes))

    def show_picture(self, mode: str | None = None, **choices: Any) -> None:
        """Change what the viewer's picture is of. Without a `mode`, only the choices for later pictures change."""
        picture = replace(self.view.picture, mode=mode or self.view.picture.mode, **choices)
        if mode == self.view.picture.mode == "band":
            self.view = replace(self.view, picture=picture)
            self.band_changed.emit()
        else:
            self.set_view(picture=picture)

    def use_plugins(self, plugin_registry: registry.PluginRegistry) -> None:
        self.plugin_registry = plugin_registry
        self.update_without_undo(self._with_current_plugins(self.experiment))

    def show_run(self, run: Run) -> None:
        self.previews.clear()
        self.set_view(run=run.id, scan=self.view.scan_for(run, self.experiment))

    def notify(
        self, text: str, actions: Mapping[str, Callable[[], object]] | None = None, *, persistent: bool = False
    ) -> None:
        self.noticed.emit(Notice(text, actions=actions or {}, persistent=persistent))

    def show_error(self, error: BaseException | str, actions: Mapping[str, Callable[[], object]] | None = None) -> None:
        self.noticed.emit(error_notice(error, actions))

    @contextmanager
    def showing_errors(self) -> Iterator[None]:
        """Show a `CubelensError` that ends the block as a notice, instead of raising it."""
        try:
            yield
        except CubelensError as error:
            self.show_error(error)

    def _with_current_plugins(self, experiment: Experiment) -> Experiment:
        preparation = self.plugin_registry.renewed(experiment.preparation)
        return experiment if preparation is experiment.preparation else replace(experiment, preparation=preparation)

    def _set_state(self, experiment: Experiment, view: View) -> None:
        """Set the experiment and the view, dropping from the view whatever does not fit the experiment."""
        old_cube, old_run = self.cube, self.view.run
        if experiment is not self.experiment:
            let_window_draw()
            # After a reload, even an undo must not bring back a plugin's old code.
            self.experiment = self._with_current_plugins(experiment)
        self.view = view.fitted_to(self.experiment, old_cube, old_run)
        self.last_run = self.view.run or self.last_run
        if self.cube is not old_cube or self.view.run != old_run:
            self.pointer.point_at(None)
        if self.cube is not old_cube:
            self.statistics.clear()
        self.changed.emit()
