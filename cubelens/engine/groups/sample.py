"""One trait, averaged to the units of a design, and the part of it that can be tested."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import joined, listed
from cubelens.engine.groups.columns import combined, count_of
from cubelens.engine.groups.design import Design, rows_were
from cubelens.engine.groups.question import MIN_UNITS

ROUNDING = 1e-12
"""Values that differ by less than this share of their size are equal, but for the rounding of their averages."""


class Untestable(CubelensError):
    """The values can be shown, but allow no test."""


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample has one value for each unit, or for each unit and time."""

    design: Design
    trait: str
    values: np.ndarray
    row_counts: np.ndarray
    """How many rows were averaged for each value."""
    units: np.ndarray
    blocks: np.ndarray
    codes: np.ndarray
    """The place of each value among the `levels` of each factor, as (factors, values)."""
    levels: tuple[tuple[int, ...], ...]
    """The indices of the design's levels that the sample covers, for each factor."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.levels))

    @property
    def is_share(self) -> bool:
        return self.trait in self.design.shares

    @property
    def drawn(self) -> "Sample":
        """The sample on the scale of its charts, with the title of their axis."""
        return replace(self, trait=f"{self.trait} (%)", values=100 * self.values) if self.is_share else self

    @cached_property
    def cells(self) -> np.ndarray:
        return np.ravel_multi_index(tuple(self.codes), self.shape)

    @cached_property
    def counts(self) -> np.ndarray:
        return self._sums(np.ones(len(self.values))).astype(int)

    @cached_property
    def means(self) -> np.ndarray:
        return self._sums(self.values) / np.where(self.counts > 0, self.counts, np.nan)

    @cached_property
    def variances(self) -> np.ndarray:
        squares = self._sums((self.values - self.means.flat[self.cells]) ** 2)
        variances = squares / np.where(self.counts > 1, self.counts - 1, np.nan)
        return np.where(variances <= (ROUNDING * self.means) ** 2, 0, variances)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.cells, values, int(np.prod(self.shape))).reshape(self.shape)

    @cached_property
    def half_widths(self) -> np.ndarray:
        """Half the width of the 95% interval of each cell's mean."""
        from scipy.special import stdtrit

        counts = np.where(self.counts >= MIN_UNITS, self.counts, np.nan)
        return stdtrit(counts - 1, 0.975) * np.sqrt(self.variances / counts)

    @cached_property
    def unit_count(self) -> int:
        return count_of(self.units)

    @property
    def is_repeated(self) -> bool:
        """Whether some units were measured at several times."""
        return self.unit_count < len(self.values)

    @cached_property
    def block_count(self) -> int:
        return count_of(self.blocks)

    @property
    def varying(self) -> tuple[int, ...]:
        """The indices of the factors that have several levels."""
        return tuple(index for index, size in enumerate(self.shape) if size > 1)

    def label(self, factors: tuple[int, ...], places: tuple[int, ...]) -> str:
        """Name a combination of some factors' levels, which are given by their places in this sample."""
        levels = tuple(self.levels[factor][place] for factor, place in zip(factors, places, strict=True))
        return self.design.label(factors, levels)

    def cell_label(self, cell: tuple[int, ...]) -> str:
        return self.label(tuple(range(len(cell))), cell)

    @property
    def lost_levels(self) -> list[str]:
        """The names of the design's levels that the sample does not cover."""
        return [
            factor.label(level)
            for factor, kept in zip(self.design.factors, self.levels, strict=True)
            for level in range(len(factor.levels))
            if level not in kept
        ]

    def without_levels(self, levels: list[tuple[int, int]]) -> "Sample":
        """Leave out levels, each given by the index of its factor and its own index in the design."""
        part = self
        for factor, level in levels:
            part = part.without_level(factor, part.levels[factor].index(level))
        return part

    def without_level(self, factor: int, place: int) -> "Sample":
        is_kept = self.codes[factor] != place
        codes = self.codes[:, is_kept]
        codes[factor] -= codes[factor] > place
        levels = tuple(
            own[:place] + own[place + 1 :] if index == factor else own for index, own in enumerate(self.levels)
        )
        return replace(
            self,
            values=self.values[is_kept],
            row_counts=self.row_counts[is_kept],
            units=self.units[is_kept],
            blocks=self.blocks[is_kept],
            codes=codes,
            levels=levels,
        )


def averaged(design: Design, trait: str, column: np.ndarray) -> Sample:
    """Average a whole column of the table to the design's units, and to their times."""
    if trait in (factor.title for factor in design.factors):
        raise CubelensError(f"{trait} cannot be both the trait and a factor.")
    rows = np.flatnonzero(~np.isnan(column[design.rows]))
    if not len(rows):
        raise CubelensError(f"{trait} has no values in the {design.row_noun}s that are compared.")
    codes = np.array([factor.codes[rows] for factor in design.factors])
    owners = combined(design.units[rows], *codes)
    _, first, counts = np.unique(owners, return_index=True, return_counts=True)
    values = np.bincount(owners, column[design.rows[rows]]) / counts
    blocks = design.block.codes[rows[first]] if design.block else np.zeros(len(first), int)
    levels = tuple(tuple(range(size)) for size in design.shape)
    return Sample(design, trait, values, counts, design.units[rows[first]], blocks, codes[:, first], levels)


def testable_part(sample: Sample) -> Sample:
    """Leave out whole levels, the worst first, until every cell has enough units.

    Effects mean nothing in a design with holes. The first factor must keep two levels, and the others may keep one.
    """
    part, lost = sample, []
    while (is_small := part.counts < MIN_UNITS).any():
        choices = [
            (size > 2, is_small.take(place, factor).mean(), factor, place)
            for factor, size in enumerate(part.shape)
            for place in range(size)
            if size > (1 if factor else 2) and is_small.take(place, factor).any()
        ]
        if not choices:
            needed = f"two groups of at least {MIN_UNITS} {sample.design.noun}s"
            raise Untestable(f"a test needs {needed}. {on_small(sample)}")
        *_, factor, place = max(choices, key=lambda choice: (choice[1] == 1, *choice))
        lost.append((factor, part.levels[factor][place]))
        part = part.without_level(factor, place)
    # A level that went early, such as a day, may have lacked units only in one that went later.
    for level in lost.copy():
        larger = sample.without_levels([other for other in lost if other != level])
        if (larger.counts >= MIN_UNITS).all():
            part = larger
            lost.remove(level)
    return part


def on_small(sample: Sample) -> str:
    cells = map(tuple, np.argwhere(sample.counts < MIN_UNITS))
    sizes = (f"{sample.cell_label(cell)} (n = {sample.counts[cell]})" for cell in cells)
    return f"Too few {sample.design.noun}s have a value of {sample.trait} in {listed(sizes)}."


def on_left_out(sample: Sample, part: Sample | None) -> list[str]:
    """Write sentences on the rows without a value, and on the levels that are not in the `part` that was tested."""
    design, sentences = sample.design, []
    if missing := len(design.rows) - sample.row_counts.sum():
        sentences.append(f"{rows_were(missing, design.row_noun)} left out for having no value of {sample.trait}.")
    if part and (lost := part.lost_levels):
        sentences.append(f"{on_small(sample)} A test needs {MIN_UNITS}, so it left out {joined(lost)}.")
    return sentences
