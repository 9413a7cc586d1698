"""Pixels that have been prepared for a model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from cubelens.engine.core.parallel import PIECE_VALUES, slices
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.wide_bands import in_wide_bands


@dataclass(frozen=True, eq=False)
class Spectra:
    """Prepared pixels. Rows that are not `usable` hold harmless values, which saves copying the other rows."""

    preparation: Preparation
    get_filled: Callable[[], np.ndarray]
    get_values: Callable[[], np.ndarray]
    level: np.ndarray
    """Each pixel's mean in the cube's units."""
    usable: np.ndarray
    tally: Counter[str]
    """The number of pixels that have each flag in `PIXEL_FLAGS`."""
    are_means: bool = False
    """Whether each row stands for a whole sample, and not for a pixel."""
    smoothed: Mapping[Any, np.ndarray] = field(default_factory=dict)
    """The memberships, as (pixels, clusters), of each model whose spatial context has been applied."""

    @property
    def filled(self) -> np.ndarray:
        """The spectra with their gaps filled, as (pixels, kept bands) in the cube's units."""
        return self.get_filled()

    @property
    def values(self) -> np.ndarray:
        """The spectra as the measure sees them, often in single precision."""
        return self.get_values()

    @cached_property
    def wide(self) -> tuple[np.ndarray, np.ndarray]:
        """The spectra in wide bands, of unit length if brightness is discounted, and their squared noise in them."""
        return in_wide_bands(self.filled, to_unit_length=self.preparation.needs_signal)

    def as_float64(self, pixels: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and levels of some pixels in double precision."""
        if self.preparation.pipeline:  # single precision is too rough for what follows a derivative
            return self.prepared_again(pixels)
        return self.values[pixels].astype(float, order="C"), self.level[pixels].astype(float)

    def prepared_again(self, pixels: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        """Return what `as_float64` does, but prepared in double precision, with the same bits for any interleave."""
        filled = self.filled[pixels].astype(float, order="C")
        level = filled.mean(axis=1)
        return self.preparation.finish(filled, level)[0], level

    def in_double(self, function: Callable[[np.ndarray, np.ndarray], np.ndarray], columns: int) -> np.ndarray:
        """Return a function of the values and levels in double precision, as (pixels, columns).

        The function is given small pieces, and never an unusable pixel, which gets zeros.
        """
        result = np.zeros((columns, len(self.usable))).T
        source = self.filled if self.preparation.pipeline else self.values  # transforms are done again
        for piece in slices(len(source), max(PIECE_VALUES // source.shape[1], 1)):
            usable = slice(None) if self.usable[piece].all() else self.usable[piece]  # a slice copies nothing
            if not len(x := source[piece][usable].astype(float, copy=False)):
                continue
            level = self.level[piece][usable].astype(float)
            result[piece][usable] = function(
                self.preparation.finish(x, level)[0] if self.preparation.pipeline else x, level
            )
        return result

    def put_aside(self, read: Callable[[], Spectra], *, keep_wide: bool) -> Spectra:
        """Return the same spectra without their large arrays, which are `read` again only if they are wanted."""
        again = cache(read)
        small = replace(self, get_filled=lambda: again().filled, get_values=lambda: again().values)
        return small.with_wide(self.wide) if keep_wide else small

    def with_wide(self, wide: tuple[np.ndarray, np.ndarray]) -> Spectra:
        vars(self)["wide"] = wide
        return self

    def in_context(self, smoothed: Mapping[Any, np.ndarray]) -> Spectra:
        vars(spectra := copy(self))["smoothed"] = smoothed  # unlike `replace`, this keeps the wide bands
        return spectra
