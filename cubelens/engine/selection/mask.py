"""A mask says which pixels of a scan are analysed. It is built in steps, each of which narrows it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.packed import PackedImage
from cubelens.engine.progress import SILENT, Progress

if TYPE_CHECKING:
    from cubelens.engine.io.cube import Cube


class Rule:
    """A step that can be taken on any scan, and so travels with a model."""

    @property
    def title(self) -> str:
        raise NotImplementedError

    def step(self, cube: Cube, progress: Progress = SILENT) -> Step:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Step:
    source: str
    """What it was made from. A new step from the same source takes its place."""
    title: str
    inside: PackedImage
    rule: Rule | None = None


@dataclass(frozen=True, eq=False)
class Mask:
    """With no steps, everything is inside."""

    steps: tuple[Step, ...] = ()

    @cached_property
    def inside(self) -> PackedImage | None:
        if len(self.steps) < 2:
            return self.steps[0].inside if self.steps else None
        return PackedImage.of(np.logical_and.reduce([step.inside.array for step in self.steps]))

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(step.rule for step in self.steps if step.rule)

    def without(self, source: str) -> Mask:
        return Mask(tuple(step for step in self.steps if step.source != source))

    def with_step(self, step: Step) -> Mask:
        return Mask((*self.without(step.source).steps, step))
