"""The Mask page, on which the user chooses which pixels are analysed."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QWidget

from cubelens.engine.core.parameters import Parameters, parameter
from cubelens.engine.core.wording import percent
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.selection.background import WithoutBackground
from cubelens.engine.selection.indices import index_for
from cubelens.engine.selection.rules import Threshold, otsu_level, region_step, threshold_steps
from cubelens.engine.selection.scan import masked_cubes
from cubelens.gui.state.workspace import Workspace
from cubelens.gui.widgets.controls import (
    ChangeTracker,
    ItemList,
    button,
    check_box,
    column,
    enable,
    heading,
    row,
    scroll_area,
    text_label,
    tooltip,
)
from cubelens.gui.widgets.forms import ParameterForm
from cubelens.gui.widgets.index_picker import IndexPicker
from cubelens.gui.workflows.masking import remove_background


class ThresholdChoices(Parameters):
    side: str = parameter("above", label="Keep", choices={"above": "Above", "below": "Below"})
    automatic: bool = parameter(
        True, label="Find the threshold (Otsu)", help="The value that best parts two kinds of pixel"
    )
    level: float = parameter(0.5, label="Threshold", step=0.05)


class MaskPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._seen = workspace, ChangeTracker()
        self.state = heading("")
        self.steps = ItemList("Each step below, and Keep under Clusters, narrows the mask.")
        self.steps.setFixedHeight(3 * self.fontMetrics().height() + 8)
        self.steps.add_delete_action("Remove this step", self._remove_step)
        self.clear = button("Clear", self._clear)
        self.index, self.choices = IndexPicker(stacked=True), ParameterForm(ThresholdChoices)
        self.apply = button("Apply threshold", self._threshold)
        tip = "Also leaves out rectangles of another material, unless the samples are rectangles"
        self.preview = button("Preview", self._preview)
        self.fixtures = check_box("Also remove tape and panels", checked=True, tip=tip)
        self.remove_background = button("Remove background", self._remove_background, main=True)
        self.keep = button("Keep inside", partial(self._by_regions, keep=True))
        self.leave_out = button("Leave out", partial(self._by_regions, keep=False))
        state = row(self.state, self.clear, grow=self.state), self.steps
        background = self.remove_background, self.fixtures
        applying = row(self.preview, self.apply, grow=self.apply)
        threshold = heading("By a band or an index"), self.index, self.choices, applying
        regions = row(text_label("Regions", wrap=False), self.keep, self.leave_out)
        self.setLayout(column(scroll_area(column(*state, *background, *threshold, regions, None, margin=8))))
        self.index.changed.connect(self._preview)
        self.index.edited.connect(self._enable_threshold)
        self.choices.edited.connect(self._preview)
        workspace.changed.connect(self._refresh)
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._workspace.view.threshold and self.isHidden():  # and not only put away for an enlarged panel
            self._workspace.set_view(threshold=None)

    def _preview(self) -> None:
        """Show the index with the threshold on its histogram, and fade what that would leave out."""
        workspace, index, values = self._workspace, self.index.index(), self.choices.values()

        def show(level: float) -> None:
            self._seen.is_new("threshold", threshold := (float(f"{level:.3g}"), values["side"] == "above"))
            self.choices.show_values(self.choices.values() | {"level": threshold[0]})
            workspace.set_view(threshold=threshold, picture=replace(workspace.view.picture, mode="index", index=index))

        if not values["automatic"]:
            show(values["level"])
        elif workspace.cube:
            work = workspace.jobs.on_scans(lambda scans, step: otsu_level(masked_cubes(scans), index, step))
            workspace.jobs.submit(work, lambda level: show(level) if self.isVisible() else None, key="threshold")

    def _refresh(self) -> None:
        threshold = self._workspace.view.threshold
        if self._seen.is_new("threshold", threshold) and threshold:  # it was dragged on the histogram
            self.choices.show_values(self.choices.values() | {"level": threshold[0], "automatic": False})
        workspace, scan = self._workspace, self._workspace.scan
        mask = scan.mask if scan else Mask()
        if self._seen.is_new("mask", mask):
            share = mask.inside and percent(float(np.mean(mask.inside.array)))
            self.state.setText(f"The mask keeps {share}" if share else "No mask")
            for item, step in zip(self.steps.set_item_count(len(mask.steps)), mask.steps, strict=True):
                item.setText(0, f"Stale: {step.title}" if step.made_on else step.title)
                item.setToolTip(0, tooltip(step.title, "Press Delete to remove this step."))
        if self._seen.is_new("index", workspace.cube, workspace.view.index) and workspace.cube:
            self.index.offer_for(workspace.cube)
            self.index.show_index(workspace.view.index or index_for(workspace.cube, self.index.index()))
        self.choices.fields["level"].setEnabled(not self.choices.values()["automatic"])
        has_mask = any(one.mask.steps for one in workspace.active_scans)
        enable(self.clear, "" if has_mask else "There is no mask.", "In all ticked scans")
        enable(self.remove_background, workspace.why_no_cube, "Leaves out what fills the border, in all ticked scans")
        self._enable_threshold()
        no_region = "" if workspace.picked_regions else "Select a region first."
        for control in (self.keep, self.leave_out):
            enable(control, no_region, "The selected regions of this scan")

    def _enable_threshold(self) -> None:
        why_not = self._workspace.why_no_cube or self.index.problem
        enable(self.preview, why_not, "Shows the threshold on the histogram, where it can be dragged")
        enable(self.apply, why_not, "One threshold for all ticked scans. It replaces an earlier one on this index")

    def _remove_background(self) -> None:
        remove_background(self._workspace, WithoutBackground(keeps_fixtures=not self.fixtures.isChecked()))

    def _threshold(self) -> None:
        choices = ThresholdChoices(**self.choices.values())
        rule = self.index.index(), None if choices.automatic else choices.level, choices.side == "above"
        work = self._workspace.jobs.on_masked(
            lambda scans, progress: threshold_steps(masked_cubes(scans), *rule, progress)
        )
        self._workspace.jobs.submit(work, self._thresholded, title="Masking")

    def _thresholded(self, steps: dict[str, Step]) -> None:
        rule = next(iter(steps.values())).rule
        assert isinstance(rule, Threshold)
        self.choices.show_values(self.choices.values() | {"level": float(f"{rule.level:.4g}")})
        self._workspace.set_view(threshold=None)
        self._workspace.narrow_masks(steps)

    def _by_regions(self, *, keep: bool) -> None:
        if scan := self._workspace.scan:
            self._workspace.narrow_masks({scan.name: region_step(self._workspace.picked_regions, keep=keep)})

    def _remove_step(self) -> None:
        scan, number = self._workspace.scan, self.steps.currentIndex().row()
        if scan and number >= 0:
            step = scan.mask.steps[number]
            scans = self._workspace.active_scans if step.rule else [scan]
            changed = (replace(one, mask=one.mask.without(step.source)) for one in scans)
            self._workspace.edit_scans("Remove mask step", changed)

    def _clear(self) -> None:
        self._workspace.edit_active("Clear mask", lambda scan: replace(scan, mask=Mask()))
