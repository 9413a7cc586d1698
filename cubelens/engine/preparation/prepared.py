"""A cube as a model sees it: bands matched, gaps filled, unusable pixels set aside, spectra transformed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.statistics import row_means
from cubelens.engine.cube.cube import Cube
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.preparation.gaps import MAX_INVALID, Gaps, fill_gaps
from cubelens.engine.preparation.matching import match_bands
from cubelens.engine.preparation.preparation import Preparation, set_aside
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.preparation.wide_bands import in_wide_bands

PIXEL_FLAGS = {
    "filled": "had gaps (dead, saturated or invalid values), filled from neighbouring bands",
    "no absorbance": "had bands at or below zero, which have no absorbance, filled from neighbouring bands",
    "floored": "had dark bands within the noise of zero, raised just above it for the measure",
    "invalid": "unassigned: over a tenth of the bands saturated or invalid",
    "dark": "unassigned: no signal above the noise",
    "undefined": "unassigned: too dark, flat or bright for this preparation",
    "rejected": "unassigned: further than the threshold from every known spectrum",
    "unfamiliar": "unassigned: unlike the spectra that the model was fitted on",
}


class Filled(NamedTuple):
    """Spectra on a model's bands with their gaps filled, their means, and masks of what was found in them."""

    x: np.ndarray
    level: np.ndarray
    had_gaps: np.ndarray
    invalid: np.ndarray
    dark: np.ndarray


class PreparedCube:
    """A cube whose pixels are read through a model's preparation.

    Spectra are floored in place, so whoever wants them as they were before has them read again. `wants_wide` saves that
    for the wide bands of its blocks, which are then found first.
    """

    def __init__(self, cube: Cube, preparation: Preparation, *, wants_wide: bool = False) -> None:
        if cube.quantity != preparation.quantity and Quantity.UNKNOWN not in (cube.quantity, preparation.quantity):
            raise CubelensError(
                f"{cube.name} holds {cube.quantity}, but the model is for {preparation.quantity}. "
                "Check its references, and what its file is taken to hold."
            )
        self.cube = cube
        self.preparation = preparation
        self.wants_wide = wants_wide
        self.match = match_bands(cube, preparation.axis, preparation.kept)
        bands = self.match.bands
        self._span = slice(bands[0], bands[-1] + 1)
        self._within_span = None if len(bands) == bands[-1] + 1 - bands[0] else bands - bands[0]
        self._segments = bands - np.arange(len(bands))
        marked = cube.raster.metadata.marked_bad
        self._marked_bad = np.flatnonzero(False if marked is None else marked[bands])
        if len(self._marked_bad) > MAX_INVALID * len(bands):
            raise CubelensError(f"{cube.name} marks {len(self._marked_bad)} of the model's {len(bands)} bands as bad.")
        noise = cube.calibration.noise
        if cube.is_table:  # its rows may each have their own scale, so none is dark
            self._darkest = 0.0 if preparation.positive else -np.inf
        elif preparation.needs_signal:
            self._darkest = cube.band_statistics.noise if noise is None else float(np.median(noise[bands]))
        else:  # far below the dark reference lie only dropped frames
            self._darkest = -np.inf if noise is None else -3 * float(np.median(noise[bands]))

    def block(self, lines: slice, inside: np.ndarray | None = None) -> Spectra:
        """Read and prepare some lines. `inside` is the mask of those lines."""
        return self._prepare(partial(self._read, lines), None if inside is None else inside.ravel(), self.wants_wide)

    def prepare(self, spectra: np.ndarray) -> Spectra:
        """Prepare (pixels, all bands) that have already been read from the cube."""
        return self._prepare(partial(self._copy, spectra), None, self.wants_wide)

    def pixels(self, positions: np.ndarray) -> tuple[np.ndarray, Spectra]:
        """Read the pixels at flat positions, which must be in rising order.

        Return them as calibrated, on the model's bands, and also as prepared.
        """
        calibrated = self.cube.pixels(*np.divmod(positions, self.cube.shape[1]))
        spectra = self._prepare(partial(self._copy, calibrated), None, wants_wide=True)
        if self.match.weights is not None:
            calibrated = np.full((len(positions), len(self.preparation.kept)), np.nan)
            calibrated[:, self.preparation.kept] = spectra.filled
        return calibrated, spectra

    def preview(self, spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return positions and transformed spectra for a plot, with NaN across gaps and for unusable pixels."""
        assert self.preparation.pipeline is not None
        prepared, segments = self.prepare(spectra), self.preparation.pipeline.segments
        gaps = np.cumsum([len(segment) for segment in segments])[:-1]
        values = np.where(prepared.usable[:, None], prepared.values, np.nan)
        positions = np.concatenate(segments)
        return np.insert(positions, gaps, positions[gaps]), np.insert(values, gaps, np.nan, axis=1)

    def _read(self, lines: slice) -> Filled:
        values = self.cube.read(lines, bands=self._span)
        x = self._needed_bands(values.reshape(-1, values.shape[2]))
        return self._sort_out(x, *self._fill_lines(x))

    def _copy(self, spectra: np.ndarray) -> Filled:
        x = self._needed_bands(spectra[:, self._span].copy())
        level = row_means(x)
        return self._sort_out(x, level, self._fill(x, level))

    def _needed_bands(self, x: np.ndarray) -> np.ndarray:
        if self._within_span is not None:
            x = x.T[self._within_span].T if x.flags.f_contiguous else x.take(self._within_span, axis=1)
        if self._marked_bad.size:
            x[:, self._marked_bad] = np.nan
        return x

    @cached_property
    def _dead(self) -> Gaps:
        """The gaps that dead detector elements leave in every line."""
        return Gaps(np.isnan(self._needed_bands(np.where(self.cube.dead()[:, self._span], np.nan, 0))), self._segments)

    def _fill_lines(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Fill the gaps of whole lines in place, and return each pixel's level and number of gaps.

        Most lines have no gaps but the dead elements, and are not searched.
        """
        self._dead.fill(x)
        level, gaps = row_means(x), np.tile(self._dead.counts, len(x) // self.cube.shape[1])
        if not np.isnan(level.sum()):
            return level, gaps
        self._dead.reopen(x)
        level[gaps > 0] = np.nan
        return level, self._fill(x, level)

    def _fill(self, x: np.ndarray, level: np.ndarray) -> np.ndarray:
        """Mend the pixels whose `level` is NaN, in place, and return each pixel's number of gaps."""
        gaps = np.zeros(len(x), int)
        if (with_gaps := np.flatnonzero(np.isnan(level))).size:
            # Copying a few pixels out is quicker than searching them all; copying many is not.
            pixels = with_gaps if len(with_gaps) < len(x) / 10 else slice(None)
            part = x[pixels]
            gaps[pixels] = fill_gaps(part, self._segments)
            x[pixels], level[pixels] = part, row_means(part)
        return gaps

    def _sort_out(self, x: np.ndarray, level: np.ndarray, gaps: np.ndarray) -> Filled:
        """Bring filled spectra to the model's bands, and set the invalid and the dark ones aside."""
        invalid = gaps > MAX_INVALID * x.shape[1]
        if self.match.weights is not None:
            x = x @ self.match.weights
            level = row_means(x)
        dark = level <= self._darkest
        if (zero_mean := np.flatnonzero((level == 0) & ~dark)).size:
            dark[zero_mean] = ~x[zero_mean].any(axis=1)
        set_aside(x, level, invalid | dark)
        return Filled(x, level, gaps > 0, invalid, dark)

    def _prepare(self, read: Callable[[], Filled], inside: np.ndarray | None, wants_wide: bool) -> Spectra:
        (x, level, had_gaps, invalid, dark), preparation = read(), self.preparation
        floors_in_place = preparation.positive and not preparation.pipeline
        wide = in_wide_bands(x, to_unit_length=preparation.needs_signal) if wants_wide and floors_in_place else None
        usable, (values, flags) = ~(invalid | dark), preparation.finish(x, level)
        is_changed = floors_in_place and flags["floored"].any()
        flags = {flag: pixels & usable for flag, pixels in {**flags, "filled": had_gaps}.items()}
        flags |= {"invalid": invalid, "dark": dark}
        if "undefined" in flags:
            usable &= ~flags["undefined"]
        if inside is not None:
            usable &= inside
            flags = {flag: pixels & inside for flag, pixels in flags.items()}
        tally = Counter({flag: int(np.count_nonzero(pixels)) for flag, pixels in flags.items()})
        get_filled = cache(lambda: read().x) if is_changed else lambda: x
        spectra = Spectra(preparation, get_filled, lambda: values, level, usable, tally, self.cube.shape[1] == 1)
        return spectra.with_wide(wide) if wide else spectra
