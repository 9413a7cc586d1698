"""This module defines the lazy, calibrated cube."""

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
from cubelens.engine.core.memory import aligned_empty
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.cube.band_statistics import BandStatistics, probe_positions
from cubelens.engine.cube.calibration import Calibration
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.cube.references import is_ignored
from cubelens.engine.cube.signature import Signature, signature_of
from cubelens.engine.cube.verdict import Verdict
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.raster import ALL, Raster, StoredRaster
from cubelens.engine.io.source import Source


@dataclass(frozen=True, eq=False, repr=False)
class Cube:
    """A hyperspectral scan that is read and calibrated on demand.

    `open_cube` makes a cube. It never changes, holds no open file, and may be read from any thread.

    Attributes
    ----------
    name : str
        The name of the scan, which exported files bear.
    shape : tuple of int
        The numbers of lines, samples and bands.
    wavelengths : numpy.ndarray or None
        The wavelength of each band in nm, or None if the bands go by number.
    quantity : str
        What `read` returns: "reflectance", "absorbance", "radiance", "counts" or "unknown".
    verdict : Verdict
        What the file holds before references are applied. Its ``sentence`` gives the reasons.
    notes : tuple of str
        Sentences that say which references were applied, and what was assumed.

    See Also
    --------
    open_cube : Open a file, a folder or an array as a cube.

    Examples
    --------
    >>> cube = cubelens.open_cube("demo/simulated_tray_1")
    >>> print(cube.quantity)
    reflectance
    >>> top = cube.read(lines=slice(0, 10))
    >>> top.shape == (10, *cube.shape[1:])
    True
    >>> leaves = cube.with_mask(cube.read(bands=slice(75, 76))[..., 0] > 0.15)
    """

    name: str
    raster: Raster
    source: Source | None
    """The scan's files, with the references that were found. It is None for an array."""
    calibration: Calibration
    ceiling: float | None
    """The stored number at which the sensor saturates."""
    quantity: Quantity
    """The quantity that `read` returns."""
    verdict: Verdict
    """The quantity that the file holds, and why that is believed."""
    notes: tuple[str, ...]
    """Sentences that say what was assumed in opening the scan."""
    references: Mapping[str, Raster] = field(default_factory=dict)
    mask: Mask = field(default_factory=Mask)
    """The pixels that are analysed. `read` takes no notice of the mask."""
    is_table: bool = False
    """Whether the cube is a list of spectra, one to a line, and not an image."""
    row_ids: tuple[str, ...] = ()
    """The id of each spectrum, if the cube is a lab's table."""

    def __repr__(self) -> str:
        return f"<Cube {self.name}: {' x '.join(map(str, self.shape))}, {self.quantity}>"

    @property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of lines, samples and bands."""
        return self.raster.shape

    @property
    def wavelengths(self) -> np.ndarray | None:
        """The wavelength of each band in nm, or None if the bands go by number."""
        return self.raster.metadata.wavelengths

    @cached_property
    def axis(self) -> BandAxis:
        """The positions of the bands, and the unit in which they are shown."""
        return BandAxis(self.shape[2], self.wavelengths, self.raster.metadata.unit)

    @cached_property
    def band_statistics(self) -> BandStatistics:
        """The statistics of each band, from a grid of pixels."""
        return BandStatistics.of(self.pixels(*probe_positions(self.shape)), self.raster.metadata.marked_bad)

    def read(self, lines: slice = ALL, samples: slice = ALL, bands: slice = ALL) -> np.ndarray:
        """Read calibrated values from the scan, whether or not they are inside its mask.

        Parameters
        ----------
        lines : slice, optional
            The lines to read. The default is all of them.
        samples : slice, optional
            The samples, or image columns, to read. The default is all of them.
        bands : slice, optional
            The bands to read, by index. The default is all of them.

        Returns
        -------
        numpy.ndarray
            The values as (lines, samples, bands), with NaN where they are saturated, dead or missing. They are float32
            unless the stored numbers need float64.

        Raises
        ------
        CubelensError
            If an argument is not a slice, or the scan's file can no longer be read.

        Examples
        --------
        >>> cube = cubelens.open_cube("demo/simulated_tray_1")
        >>> cube.read(lines=slice(0, 10), samples=slice(0, 20), bands=slice(75, 76)).shape
        (10, 20, 1)
        """
        if not all(map(_is_whole_slice, (lines, samples, bands))):
            raise CubelensError("Lines, samples and bands are chosen by slices, such as slice(0, 10).")
        stored = self.raster.read(lines, samples, bands)
        return self._calibrated(stored, self._empty_like(stored), *self.calibration.terms(lines, samples, bands))

    def _calibrated(
        self, stored: np.ndarray, values: np.ndarray, zero: np.ndarray | None, span: np.ndarray | None
    ) -> np.ndarray:
        """Fill `values` with the calibrated form of `stored`, and return them."""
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
        """The signature that tells whether a run was made on the scan as it is read now."""
        return signature_of(self.raster, self.references, self.source or Source(Path()), self.verdict, self.notes)

    @property
    def files(self) -> dict[Path, int]:
        """The files of the scan and of its references, each with its size in bytes when it was opened."""
        rasters = (one for one in (self.raster, *self.references.values()) if isinstance(one, StoredRaster))
        return {file: size for raster in rasters for file, (size, _) in raster.stamps.items()}

    def is_current(self) -> bool:
        """Tell whether the cube's files are still as they were when it was opened."""
        try:
            for raster in (self.raster, *self.references.values()):
                raster.check_unchanged()
        except CubelensError:
            return False
        return True

    def renamed(self, name: str) -> Cube:
        return self._with(name=name)

    def signed_as(self, signature: Signature) -> Cube:
        """Return the cube with another signature, for a copy that is known to be the same scan."""
        return self._with(signature=signature)

    def with_note(self, note: str) -> Cube:
        return self._with(notes=(*self.notes, note))

    def with_mask(self, mask: Mask | np.ndarray) -> Cube:
        """Return the same cube with only the pixels inside a mask analysed.

        Parameters
        ----------
        mask : numpy.ndarray or Mask
            An array of (lines, samples) that is true for the pixels to analyse, or the mask of another cube. It
            replaces any mask that this cube has.

        Returns
        -------
        Cube
            The masked cube. This cube is left as it is.

        Raises
        ------
        CubelensError
            If the array does not have the cube's lines and samples.

        Examples
        --------
        >>> cube = cubelens.open_cube("demo/simulated_tray_1")
        >>> leaves = cube.with_mask(cube.read(bands=slice(75, 76))[..., 0] > 0.15)
        >>> leaves.shape == cube.shape
        True
        """
        if not isinstance(mask, Mask):
            if np.shape(mask) != self.shape[:2]:
                raise CubelensError(
                    f"A mask for {self.name} must have the shape {self.shape[:2]}, not {np.shape(mask)}."
                )
            mask = Mask((Step("array", "An array", PackedImage.of(np.asarray(mask, bool))),))
        return self._with(mask=mask)

    def _with(self, **changes: object) -> Cube:
        cube = copy(self)  # unlike `replace`, this keeps the band statistics and the signature
        vars(cube).update(changes)
        return cube

    def has_bands_of(self, other: Cube) -> bool:
        return self is other or self.has_bands(other.wavelengths, other.shape[2])

    def is_like(self, other: Cube) -> bool:
        """Tell whether two cubes may be from one camera, going by their range of wavelengths or their band count."""
        ours, theirs = self.wavelengths, other.wavelengths
        if ours is None or theirs is None:
            return ours is theirs and self.has_bands_of(other)
        return ours is theirs or all(abs(end(ours) - end(theirs)) <= 0.03 * end(theirs) for end in (np.min, np.max))

    def has_bands(self, wavelengths: np.ndarray | None, count: int) -> bool:
        """Tell whether the cube has `count` bands, and whether they lie at `wavelengths` if both are known."""
        ours = self.wavelengths
        return self.shape[2] == count and (ours is None or wavelengths is None or np.allclose(ours, wavelengths, 1e-5))

    def dead(self) -> np.ndarray:
        """Mark the detector elements that are invalid in every line, as (samples, bands)."""
        span = None if self.calibration.is_per_pixel else self.calibration.terms(ALL, ALL, ALL)[1]
        return np.zeros(self.shape[1:], bool) if span is None else np.isnan(span)

    def is_saturated(self, stored: np.ndarray) -> np.ndarray:
        """Mark the stored numbers that are saturated. Those above the ceiling count only if the user has set it."""
        stated = self.source is not None and self.source.options.saturation > 0
        return stored >= self.ceiling if stated else stored == self.ceiling

    def pixels(self, lines: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return the spectra at the given positions, as (positions, bands). `lines` must be in rising order."""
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
        """Allocate an array that `stored` can be copied straight into, and that reshapes to (pixels, bands) freely."""
        if self.raster.interleave == "bip":
            return aligned_empty(stored.shape, self._precision)
        lines, samples, bands = stored.shape
        return aligned_empty((bands, lines, samples), self._precision).transpose(1, 2, 0)


def _is_whole_slice(part: object) -> bool:
    """Tell whether something is a slice of whole numbers, by which an axis can be indexed."""
    if not isinstance(part, slice):
        return False
    try:
        part.indices(0)
    except (TypeError, ValueError):
        return False
    return True
