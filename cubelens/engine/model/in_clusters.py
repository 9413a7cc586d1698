"""The rule that masks a scan by some clusters of a model."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Mask, Rule, Step
from cubelens.engine.model.run import Run, ScanResult

if TYPE_CHECKING:
    from cubelens.engine.model.model import Model


@dataclass(frozen=True)
class InClusters(Rule):
    model: Model
    labels: tuple[int, ...]

    def step(self, cube: Cube, progress: Progress = SILENT) -> Step:
        return self.step_from(self.model.label_scan(cube.with_mask(Mask()), progress), "clusters")

    def is_like(self, other: Rule) -> bool:
        """Compare two rules by their models' content, since one model may be read from a file as two objects."""
        if not isinstance(other, InClusters) or (type(self.model), self.labels) != (type(other.model), other.labels):
            return False
        return self.model.means.tobytes() == other.model.means.tobytes()

    def step_from(self, result: ScanResult, source: str) -> Step:
        inside = pixels_in(result, self.labels)
        if result.unfamiliar:
            from scipy.ndimage import binary_propagation

            # A new kind of lesion must count as unassigned leaf, and not vanish with the background.
            inside = binary_propagation(inside, mask=inside | result.unfamiliar.array)
        return Step(source, self.title, PackedImage.of(inside), self if self.model.labels_any_scan else None)

    @property
    def title(self) -> str:
        return listed(self.model.legend[label - 1].name for label in self.labels)


def pixels_in(result: ScanResult, labels: Collection[int]) -> np.ndarray:
    return np.isin(np.arange(len(result.sizes)), list(labels))[result.labels]


def cluster_steps(run: Run, labels: Collection[int], progress: Progress = SILENT) -> dict[str, Step]:
    """Return the mask step that keeps some clusters, for each scan of a run."""
    rule = InClusters(run.model, tuple(sorted(labels)))
    return {result.name: rule.step_from(result, run.id) for result, _ in progress.each(run.scans)}


def step_after_labelling(rule: Rule, model: Model, result: ScanResult, progress: Progress) -> Step:
    """Take a rule's step on a scan that `model` has just labelled, without doing again what that has done."""
    if isinstance(rule, InClusters) and rule.is_like(InClusters(model, rule.labels)):
        return rule.step_from(result, "clusters")
    cube = result.its_cube()
    taken = (step for step in cube.mask.steps if step.rule and rule.is_like(step.rule))
    return next(taken, None) or rule.step(cube, progress)
