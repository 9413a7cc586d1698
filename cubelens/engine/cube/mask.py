"""A mask says which pixels of a scan are analysed. It is built in steps, each of which narrows it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress

if TYPE_CHECKING:
    from cubelens.engine.cube.cube import Cube


class Rule:
    """A rule can make a mask step for any scan, and so travels with a model."""

    @property
    def title(self) -> str:
        raise NotImplementedError

    def step(self, cube: Cube, progress: Progress = SILENT) -> Step:
        """Apply the rule to a cube, and return the step that results."""
        raise NotImplementedError

    def is_like(self, other: Rule) -> bool:
        """Tell whether another rule selects pixels in the same way."""
        return self == other


@dataclass(frozen=True, eq=False)
class Step:
    """A step is one set of pixels to which a mask is narrowed."""

    source: str
    """A key for what the step was made from. A new step from the same source takes its place."""
    title: str
    inside: PackedImage
    rule: Rule | None = None
    made_on: str = ""
    """The capture that the step was made on, if the scan has since become another."""


@dataclass(frozen=True, eq=False)
class Mask:
    """A mask keeps the pixels that are inside all of its steps. With no steps, every pixel is inside."""

    steps: tuple[Step, ...] = ()

    @cached_property
    def inside(self) -> PackedImage | None:
        """The pixels that the mask keeps, or None if it has no steps."""
        if len(self.steps) < 2:
            return self.steps[0].inside if self.steps else None
        return PackedImage.of(np.logical_and.reduce([step.inside.array for step in self.steps]))

    @property
    def digest(self) -> str:
        """A digest of the pixels that the mask keeps. It is empty if there are no steps."""
        return self.inside.digest if self.inside else ""

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(step.rule for step in self.steps if step.rule)

    @property
    def keeps_background(self) -> bool:
        """Whether the mask only leaves regions out, as when a label was crossed out before all else."""
        return all(step.source == step.inside.digest for step in self.steps)

    def with_steps(self, steps: Iterable[Step]) -> Mask:
        return Mask((*self.steps, *steps))

    @property
    def is_stale(self) -> bool:
        """Whether any step was made on another capture."""
        return any(step.made_on for step in self.steps)

    def without(self, source: str) -> Mask:
        return Mask(tuple(step for step in self.steps if step.source != source))

    def with_step(self, step: Step) -> Mask:
        """Return the mask with a step added in place of any from the same source."""
        return Mask((*self.without(step.source).steps, step))
