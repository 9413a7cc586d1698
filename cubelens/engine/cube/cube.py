"""A lazy, calibrated cube."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.cube.band_statistics import Survey, probe_positions
from cubelens.engine.cube.calibration import Calibration
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.cube.references import is_ignored
from cubelens.engine.cube.signature import Signature, signature_of
from cubelens.engine.cube.verdict import Verdict
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.raster import ALL, Raster
from cubelens.engine.io.source import Source


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    """Made by `open_cube`. It holds no open file, and may be read from any thread."""

    name: str
    raster: Raster
    source: Source | None
    """Its files, with the references that were found; None for an array."""
    calibration: Calibration
    ceiling: float | None
    """The stored number at which the sensor saturates."""
    quantity: Quantity
    """What `read` gives."""
    verdict: Verdict
    """What its file holds, and why that is believed."""
    notes: tuple[str, ...]
    """What was assumed, as sentences."""
    references: Mapping[str, Raster] = field(default_factory=dict)
    mask: Mask = field(default_factory=Mask)
    """Which pixels are analysed. `read` takes no notice of it."""
    is_table: bool = False
    """Whether it is a list of spectra, one to a line, and no image."""

    def __repr__(self) -> str:
        return f"<Cube {self.name}: {' x '.join(map(str, self.shape))}, {self.quantity}>"

    @property
    def shape(self) -> tuple[int, int, int]:
        """(lines, samples, bands)"""
        return self.raster.shape

    @property
    def wavelengths(self) -> np.ndarray | None:
        """In nm."""
        return self.raster.metadata.wavelengths

    @cached_property
    def axis(self) -> BandAxis:
        return BandAxis(self.shape[2], self.wavelengths, self.raster.metadata.unit)

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.pixels(*probe_positions(self.shape)), self.raster.metadata.marked_bad)

    def read(self, lines: slice = ALL, samples: slice = ALL, bands: slice = ALL) -> np.ndarray:
        """Physical values as (lines, samples, bands), NaN where invalid. float32 where that loses nothing."""
        if not all(isinstance(part, slice) for part in (lines, samples, bands)):
            raise CubelensError("Lines, samples and bands are chosen by slices, such as slice(0, 10).")
        stored = self.raster.read(lines, samples, bands)
        return self._calibrated(stored, self._empty_like(stored), *self.calibration.terms(lines, samples, bands))

    def _calibrated(
        self, stored: np.ndarray, values: np.ndarray, zero: np.ndarray | None, span: np.ndarray | None
    ) -> np.ndarray:
        np.copyto(values, stored)
        with np.errstate():
            np.setbufsize(256)  # NumPy copies rows shorter than its buffer, which doubles the time here
            if zero is not None:
                values -= zero
            if span is not None:
                values /= span
        if stored.dtype.kind == "f" and not np.isfinite(stored).all():
            values[np.isinf(values)] = np.nan
        if self.raster.metadata.has_invalid_values:
            np.copyto(values, np.nan, where=is_ignored(self.raster, stored))
        if self.ceiling is not None and not stored.max(initial=0) < self.ceiling:
            np.copyto(values, np.nan, where=self.is_saturated(stored))
        return values

    @cached_property
    def signature(self) -> Signature:
        return signature_of(self.raster, self.references, self.source or Source(Path()), self.verdict, self.notes)

    def is_current(self) -> bool:
        """Whether its files are still as they were when it was opened."""
        try:
            for raster in (self.raster, *self.references.values()):
                raster.check_unchanged()
        except CubelensError:
            return False
        return True

    def renamed(self, name: str) -> Cube:
        return self._with(name=name)

    def signed_as(self, signature: Signature) -> Cube:
        """For a copy that is known to be the same scan."""
        return self._with(signature=signature)

    def with_note(self, note: str) -> Cube:
        return self._with(notes=(*self.notes, note))

    def with_mask(self, mask: Mask | np.ndarray) -> Cube:
        """The same cube, of which only the pixels inside a mask, or a (lines, samples) array, are analysed."""
        if not isinstance(mask, Mask):
            if np.shape(mask) != self.shape[:2]:
                raise CubelensError(
                    f"A mask for {self.name} must have the shape {self.shape[:2]}, not {np.shape(mask)}."
                )
            mask = Mask((Step("array", "An array", PackedImage.of(np.asarray(mask, bool))),))
        return self._with(mask=mask)

    def _with(self, **changes: object) -> Cube:
        cube = copy(self)  # unlike `replace`, this keeps the survey and the signature
        vars(cube).update(changes)
        return cube

    def has_bands_of(self, other: Cube) -> bool:
        return self.has_bands(other.wavelengths, other.shape[2])

    def is_like(self, other: Cube) -> bool:
        """Whether the two may be from one camera: the same bands, or nearly the same range of wavelengths."""
        ours, theirs = self.wavelengths, other.wavelengths
        if ours is None or theirs is None:
            return ours is theirs and self.has_bands_of(other)
        return ours is theirs or all(abs(end(ours) - end(theirs)) <= 0.03 * end(theirs) for end in (np.min, np.max))

    def has_bands(self, wavelengths: np.ndarray | None, count: int) -> bool:
        ours = self.wavelengths
        return self.shape[2] == count and (ours is None or wavelengths is None or np.allclose(ours, wavelengths, 1e-5))

    def dead(self) -> np.ndarray:
        """(samples, bands): the detector elements that are invalid in every line."""
        span = None if self.calibration.is_per_pixel else self.calibration.terms(ALL, ALL, ALL)[1]
        return np.zeros(self.shape[1:], bool) if span is None else np.isnan(span)

    def is_saturated(self, stored: np.ndarray) -> np.ndarray:
        stated = self.source is not None and self.source.options.saturation > 0
        return stored >= self.ceiling if stated else stored == self.ceiling

    def pixels(self, lines: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """The spectra at the given positions, (positions, bands). `lines` must be in rising order."""
        # A BSQ line is scattered over the file, and a table's is one pixel, so there lines are read together.
        together = self.raster.blocks()[0].stop if self.raster.interleave == "bsq" or self.is_table else 1
        starts = np.flatnonzero(np.diff(lines // together, prepend=-1)).tolist()

        def gather(read: Callable[[slice], np.ndarray], dtype: np.dtype) -> np.ndarray:
            spectra = np.empty((len(lines), self.shape[2]), dtype)
            for start, stop in pairwise([*starts, len(lines)]):
                run = slice(lines[start], lines[stop - 1] + 1)
                spectra[start:stop] = read(run)[lines[start:stop] - run.start, samples[start:stop]]
            return spectra

        if self.calibration.is_per_pixel:
            return gather(self.read, self._precision)
        stored = gather(self.raster.read, self.raster.dtype)
        terms = (None if term is None else term[samples] for term in self.calibration.terms(ALL, ALL, ALL))
        return self._calibrated(stored, np.empty(stored.shape, self._precision), *terms)

    @property
    def _precision(self) -> np.dtype:
        return np.result_type(self.raster.dtype, np.float32)

    def _empty_like(self, stored: np.ndarray) -> np.ndarray:
        """Laid out so that filling it is a straight copy, and so that it reshapes to (pixels, bands) freely."""
        if self.raster.interleave == "bip":
            return np.empty(stored.shape, self._precision)
        lines, samples, bands = stored.shape
        return np.empty((bands, lines, samples), self._precision).transpose(1, 2, 0)
