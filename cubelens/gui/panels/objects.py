"""The choices for finding objects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QWidget

from cubelens.engine.progress import Progress
from cubelens.engine.project.experiment import Scan
from cubelens.engine.selection.objects import Objects
from cubelens.engine.selection.regions import box_around, covered_by
from cubelens.engine.selection.segmentation import enclosed_pixels
from cubelens.engine.selection.settings import GridSettings, OutlineSettings
from cubelens.engine.wording import counted, first_applying, listed
from cubelens.gui.forms import ChoiceBox, Form, ParameterForm
from cubelens.gui.widgets import Memo, button, column, enable, row, scrolled, text_label
from cubelens.gui.workspace import Workspace

Job = Callable[[Progress], dict[str, tuple[Objects | None, Objects]]]

NO_MASK = "First mask out the background: press Keep under Clusters, or use the Mask tab."


class ObjectsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._memo = workspace, Memo()
        self.way = ChoiceBox({"outline": "Their outlines", "grid": "A tray grid"})
        self.outline, self.grid = ParameterForm(OutlineSettings), ParameterForm(GridSettings)
        self.hint, self.state = text_label(quiet=True), text_label()
        self.find_button = button("Find objects", self._find, main=True)
        self.clear = button(
            "Clear", lambda: workspace.edit_chosen("Clear objects", lambda scan: replace(scan, objects=None))
        )
        form = Form()
        form.add("Find by", self.way)
        choices = scrolled(column(form, self.outline, self.grid, self.hint, self.state, None, margin=8))
        self.setLayout(column(choices, column(row(self.find_button, self.clear, grow=self.find_button), margin=8)))
        self.way.currentIndexChanged.connect(self._refresh)
        workspace.changed.connect(self._refresh)
        self._refresh()

    @property
    def _by_grid(self) -> bool:
        return self.way.currentData() == "grid"

    def _refresh(self) -> None:
        scan, chosen = self._workspace.scan, self._workspace.chosen
        used = scan.objects.settings if scan and scan.objects else None
        if self._memo.is_new("settings", used) and used:  # so that next week's trays can be treated alike
            (self.grid if isinstance(used, GridSettings) else self.outline).show_values(used.values())
            self.way.choose("grid" if isinstance(used, GridSettings) else "outline")
        self.outline.setVisible(not self._by_grid)
        self.grid.setVisible(self._by_grid)
        is_masked = scan and scan.mask.steps
        why_not = first_applying({"Open a scan first.": not scan, NO_MASK: not (self._by_grid or is_masked)})
        picked = listed(region.name for region in self._workspace.picked_regions)
        hints = {
            f"The grid is laid over {picked}.": self._by_grid and picked,
            "Select a region to lay the grid over; otherwise it covers the scan.": self._by_grid,
        }
        self.hint.setText(why_not or first_applying(hints))
        objects = scan.objects if scan else None
        lost = f" Not found again: {listed(objects.unmatched, 50)}." if objects and objects.unmatched else ""
        stale = " The mask has changed since." if scan and scan.objects_outdated else ""
        self.state.setText(f"{counted(len(objects.items), 'object')} in this scan.{stale}{lost}" if objects else "")
        self.find_button.setText(f"Find in {len(chosen)} scans" if chosen[1:] else "Find objects")
        enable(self.find_button, why_not, "Objects that are found again keep their ids")
        enable(
            self.clear, "" if any(one.objects for one in chosen) else "There are no objects.", "Forget objects and ids"
        )

    def _find(self) -> None:
        settings = GridSettings(**self.grid.values()) if self._by_grid else OutlineSettings(**self.outline.values())
        regions = self._workspace.picked_regions if self._by_grid else ()

        def work(scans: list[Scan], progress: Progress) -> dict[str, tuple[Objects | None, Objects]]:
            box = box_around(covered_by(regions)) if regions else None
            return {
                scan.name: (scan.objects, scan.segmented(settings, box, step)) for scan, step in progress.each(scans)
            }

        self._submit(self._workspace.on_chosen(work))

    def _submit(self, job: Job) -> None:
        self._workspace.jobs.submit(job, partial(self._found, job), title="Finding objects")

    def _found(self, job: Job, before_and_after: dict[str, tuple[Objects | None, Objects]]) -> None:
        experiment, scans = self._workspace.experiment, self._workspace.scans_named(before_and_after)
        if any(scan.objects is not before_and_after[scan.name][0] for scan in scans):
            self._submit(job)  # an id was typed meanwhile, and must be carried over too
            return
        found = {name: after for name, (_, after) in before_and_after.items()}
        lost = [
            item.id
            for scan in scans
            if scan.objects and scan.objects.is_grid == found[scan.name].is_grid  # else none was meant to match
            for item in scan.objects.items
            if item.id in found[scan.name].unmatched
        ]
        self._workspace.edit(
            "Find objects", experiment.with_scans(*(replace(s, objects=found[s.name]) for s in scans)), object=None
        )
        self._workspace.checks.submit(lambda _: sum(map(enclosed_pixels, found.values())), partial(self._report, lost))

    def _report(self, lost: list[str], enclosed: int) -> None:
        notes = [f"{counted(len(lost), 'object')} could not be matched again: {listed(lost, 12)}."] if lost else []
        if enclosed:
            notes.append(
                f"The mask leaves out {counted(enclosed, 'pixel')} inside the objects, which are not measured. "
                "If they belong, as lesions do, widen the mask or tick Fill holes."
            )
        if notes:
            self._workspace.tell("\n".join(notes))
