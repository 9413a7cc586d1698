"""The design and the trait table of the project in hand, which are kept up to date in the background."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from cubelens.engine.core.progress import Progress
from cubelens.engine.lab.design import SampleTable
from cubelens.engine.lab.joining import Join
from cubelens.engine.traits.measuring import Memo, TraitSources, basis_of, trait_table
from cubelens.engine.traits.table import TraitTable
from cubelens.gui.state.workers import Worker, let_window_draw
from cubelens.gui.widgets.controls import ChangeTracker

if TYPE_CHECKING:
    from cubelens.gui.state.workspace import Workspace

Samples = dict[str, SampleTable]


class LiveTraits(QObject):
    """The trait table in hand. After each change its quick columns come first, and those that read the scans follow."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, self._seen = workspace, ChangeTracker()
        self.worker = Worker(self, workspace.show_error, yielding=True)
        self.memo: Memo = {}
        """What has been measured so far. Only the `worker` may touch it."""
        self.sources, self.table = TraitSources(()), TraitTable()
        self.samples: Samples = {}
        """What the design says of the objects, and of any regions or scans that a sheet describes."""
        self.basis = ""
        """A digest of the samples and their design, by which a figure knows that it is out of date."""
        self.revision = 0
        """A number that rises with each new table. A panel that remembers it holds on to no old runs."""
        self.is_current = True
        """Whether all this is of the experiment as it is now."""
        workspace.changed.connect(self._refresh)

    def join_of(self, index: int) -> Join | None:
        """Return how a sheet is joined, if that is known yet."""
        sheets = self._workspace.experiment.design.sheets
        samples = self.samples.get(sheets[index].joined_to) if self.is_current and index < len(sheets) else None
        return samples.joins.get(index) if samples else None

    def resume(self) -> None:
        """Measure whatever the table still lacks."""
        work = partial(trait_table, self.sources, memo=self.memo, samples=self.samples.get("objects"))
        self.worker.submit(work, self._show, key="table", title="Measuring the objects")

    def _refresh(self) -> None:
        experiment, run = self._workspace.experiment, self._workspace.run
        state = experiment.scans, experiment.runs, experiment.design, experiment.traits
        if not self._seen.is_new("view", *state, run):
            return
        sources = experiment.trait_sources(run)
        if not self._seen.is_new("table", *state, sorted(sources.choice.runs)):
            return

        def work(progress: Progress) -> tuple[Samples, TraitTable, str]:
            kinds = {"objects", *(sheet.joined_to for sheet in sources.design.sheets)} - {"spectra"}
            samples = {kind: sources.design.samples(sources.scans, kind) for kind in kinds}
            table = trait_table(sources, progress, memo=self.memo, samples=samples["objects"], is_quick=True)
            return samples, table, basis_of(sources)

        def done(found: tuple[Samples, TraitTable, str]) -> None:
            (self.samples, table, self.basis), self.sources, self.is_current = found, sources, True
            self._show(table)
            if not table.is_complete:
                self.resume()

        self.is_current = False
        self.worker.cancel()
        self.worker.submit(work, done, title="Measuring the objects")

    def _show(self, table: TraitTable) -> None:
        let_window_draw()
        self.table, self.revision = table, self.revision + 1
        self.changed.emit()
