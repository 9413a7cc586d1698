"""The Objects page, on which the user finds objects by their outlines or by a tray grid."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import cast

from PySide6.QtWidgets import QWidget

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.project.applying import with_objects
from cubelens.engine.selection.objects import Objects
from cubelens.engine.selection.regions import bounding_box, union_of
from cubelens.engine.selection.scan import Scan
from cubelens.engine.selection.segmentation import enclosed_pixels
from cubelens.engine.selection.settings import GridSettings, OutlineSettings
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import ChangeTracker, button, column, enable, row, scroll_area, text_label
from cubelens.gui.widgets.forms import ChoiceBox, Form, ParameterForm

Job = Callable[[Progress], list[tuple[Scan, Scan]]]
"""A job that returns each scan as it was, paired with the scan that has its new objects."""

NO_MASK = "Without a mask, the background is removed first."


class ObjectsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.way = ChoiceBox({"outline": "Their outlines", "grid": "A tray grid"})
        self.outline, self.grid = ParameterForm(OutlineSettings), ParameterForm(GridSettings)
        self.hint, self.state = text_label(quiet=True), text_label()
        self.run_button = button("Find objects", self._find, main=True)
        self.clear = button("Clear", self._clear)
        self.confirm = button("Confirm", self._confirm)
        form = Form()
        form.add("Find by", self.way)
        choices = column(form, self.outline, self.grid, self.hint, self.state, row(self.confirm, None), None, margin=8)
        buttons = row(self.run_button, self.clear, grow=self.run_button)
        self.setLayout(column(scroll_area(choices), column(buttons, margin=8)))
        self.way.currentIndexChanged.connect(self._refresh)
        workspace.changed.connect(self._refresh)
        self._refresh()

    @property
    def _by_grid(self) -> bool:
        return self.way.currentData() == "grid"

    def _refresh(self) -> None:
        workspace = self._workspace
        scan, scans = workspace.scan, workspace.active_scans
        used = scan.objects.settings if scan and scan.objects else None
        if self._seen.is_new("settings", used) and used:  # so that next week's trays can be treated alike
            (self.grid if isinstance(used, GridSettings) else self.outline).show_values(used.values())
            self.way.choose("grid" if isinstance(used, GridSettings) else "outline")
        self.outline.setVisible(not self._by_grid)
        self.grid.setVisible(self._by_grid)
        is_masked = scan and not scan.mask.keeps_background
        why_not = workspace.why_no_cube
        picked = listed(region.name for region in self._workspace.picked_regions)
        if not self._by_grid:
            hint = "" if is_masked else NO_MASK
        elif picked:
            hint = f"The grid is laid over {picked}."
        elif any(one.objects and one.objects.is_grid for one in scans):
            hint = "The grid follows the tray that it was laid on. Select a region to lay it anew."
        else:
            hint = "Select a region to lay the grid over; otherwise it covers the scan."
        self.hint.setText(why_not or hint)
        objects = scan.checked_objects if scan else None
        lost = f" Not found again: {listed(objects.unmatched, 50)}." if objects and objects.unmatched else ""
        doubts = _doubts(objects) if objects else ""
        self.state.setText(f"{counted(len(objects.items), 'object')} in this scan.{lost}{doubts}" if objects else "")
        self.confirm.setVisible(bool(doubts))
        self.confirm.setToolTip("Measure and join this scan's objects as they are")
        self.run_button.setText(f"Find in {len(scans)} scans" if scans[1:] else "Find objects")
        enable(self.run_button, why_not, "Objects that are found again keep their ids")
        has_objects = any(one.objects for one in scans)
        enable(self.clear, "" if has_objects else "There are no objects.", "Forget objects and ids")

    def _clear(self) -> None:
        self._workspace.edit_active("Clear objects", lambda scan: replace(scan, objects=None))

    def _confirm(self) -> None:
        """Confirm this scan's objects, and those of the ticked scans that the same change of mask has outdated."""
        workspace, scan = self._workspace, self._workspace.scan
        if scan:
            alike = [one for one in workspace.active_scans if one.objects_outdated and not one.is_stale]
            workspace.confirm(alike if scan in alike else [scan])

    def _find(self) -> None:
        settings = GridSettings(**self.grid.values()) if self._by_grid else OutlineSettings(**self.outline.values())
        regions, in_view = self._workspace.picked_regions if self._by_grid else (), self._workspace.view.scan

        def work(scans: list[Scan], progress: Progress) -> list[tuple[Scan, Scan]]:
            box = bounding_box(union_of(regions)) if regions else None
            return list(zip(scans, with_objects(scans, settings, box, in_view, progress), strict=True))

        self._submit(self._workspace.jobs.on_masked(work))

    def _submit(self, job: Job) -> None:
        self._workspace.jobs.submit(job, partial(self._found, job), title="Finding objects")

    def _found(self, job: Job, before_and_after: list[tuple[Scan, Scan]]) -> None:
        before, after = ({scan.name: scan for scan in side} for side in zip(*before_and_after, strict=True))
        scans = self._workspace.scans_named(before)
        if any((scan.objects, scan.mask) != (before[scan.name].objects, before[scan.name].mask) for scan in scans):
            self._submit(job)  # an id was typed meanwhile, and must be carried over too
            return
        found = {name: cast(Objects, scan.objects) for name, scan in after.items()}
        unmatched = {name: set(objects.unmatched) for name, objects in found.items()}
        lost = [
            item.id
            for scan in scans
            if scan.objects and scan.objects.is_grid == found[scan.name].is_grid  # else none was meant to match
            for item in scan.objects.items
            if item.id in unmatched[scan.name]
        ]
        changed = (replace(scan, mask=after[scan.name].mask, objects=found[scan.name]) for scan in scans)
        self._workspace.edit_scans("Find objects", changed, objects=frozenset())
        self._workspace.objects_found.emit()
        notes = [f"{counted(len(lost), 'object')} could not be matched again: {listed(lost, 12)}."] if lost else []
        if doubtful := [name for objects in found.values() for name in objects.doubts]:
            notes.append(f"{counted(len(doubtful), 'object')} in doubt, and not measured: {listed(doubtful, 12)}.")
        self._workspace.checks.submit(lambda _: sum(map(enclosed_pixels, found.values())), partial(self._report, notes))

    def _report(self, notes: list[str], enclosed: int) -> None:
        if enclosed:
            notes.append(
                f"The mask leaves out {counted(enclosed, 'pixel')} inside the objects, which are not measured. "
                "If they belong, as lesions do, widen the mask or tick Fill holes."
            )
        if notes:
            self._workspace.notify("\n".join(notes))


def _doubts(objects: Objects) -> str:
    """Describe the first few reasons for doubting objects, each with the objects that it is about."""
    by_reason = defaultdict(list)
    for name, reason in objects.doubts.items():
        by_reason[reason].append(name)
    return "".join(f"\n{listed(names, 1)}: {reason}" for reason, names in list(by_reason.items())[:3])
