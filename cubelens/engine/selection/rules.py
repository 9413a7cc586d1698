"""Narrowing a mask by a threshold or by regions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Rule, Step
from cubelens.engine.selection.indices import Index
from cubelens.engine.selection.regions import Region, union_of

OTSU_PIXELS = 200_000  # from each scan


@dataclass(frozen=True)
class Threshold(Rule):
    """A mask rule that keeps the pixels on one side of a level of an index."""

    index: Index
    level: float
    above: bool = True

    def step(self, cube: Cube, progress: Progress = SILENT) -> Step:
        values = self.index.image(cube, progress=progress)
        inside = values > self.level if self.above else values <= self.level
        return Step(self.index.name, self.title, PackedImage.of(inside), self)

    @property
    def title(self) -> str:
        return f"{self.index.name} {'above' if self.above else 'up to'} {self.level:.3g}"


def threshold_steps(
    cubes: Sequence[Cube], index: Index, level: float | None, above: bool, progress: Progress = SILENT
) -> dict[str, Step]:
    """Return a step for each scan by name, all with one threshold. Without a `level`, Otsu's is used."""
    if level is None:
        level = otsu_level(cubes, index, progress.part(0, 0.5))
    rule, rest = Threshold(index, level, above), progress.part(0.5, 1)
    return {cube.name: rule.step(cube, step) for cube, step in rest.each(cubes)}


def otsu_level(cubes: Sequence[Cube], index: Index, progress: Progress) -> float:
    """Return the level midway between the two classes of Otsu's method, among the pixels that the masks keep."""
    from skimage.filters import threshold_otsu

    drawn = []
    for cube, step in progress.each(cubes):
        image = index.image(cube, progress=step)
        inside = cube.mask.without(index.name).inside
        values = image[np.isfinite(image) & (inside.array if inside else True)]
        drawn.append(values[np.random.default_rng(0).permutation(len(values))[:OTSU_PIXELS]])
    values = np.concatenate(drawn)
    if not values.size:
        raise CubelensError(f"{index.name} has no valid value inside the mask.")
    # A ratio of two near-black bands can be anything, and would stretch the histogram into one bin.
    values = np.clip(values, *np.quantile(values, [0.001, 0.999]))
    above = values > threshold_otsu(values)
    # Any level in the gap between two kinds is as good to Otsu, and scikit-image gives the gap's lower edge.
    return float((values[above].mean() + values[~above].mean()) / 2 if 0 < above.sum() < len(values) else values[0])


def region_step(regions: Sequence[Region], *, keep: bool) -> Step:
    """Return a step that keeps the inside of the regions, or else their outside."""
    covered, names = union_of(regions), listed(r.name for r in regions)
    title = f"{'Inside' if keep else 'Outside'} {names}"
    # Two kept regions would leave nothing, so a new choice of them replaces the last.
    inside = PackedImage.of(covered == keep)
    return Step("kept regions" if keep else inside.digest, title, inside)
