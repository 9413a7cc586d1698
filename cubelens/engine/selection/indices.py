"""Spectral indices, which give each pixel one number from a formula over its bands, such as a ratio or NDVI."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from cubelens.engine.core.band_axis import UNITS
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import shortened
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.display import WHOLE, Window
from cubelens.engine.io.raster import BLOCK_VALUES
from cubelens.engine.preparation.bands import HALF_STEP, band_step
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.selection.formula import Band, Reading, Term, evaluate, readings, why_undefined, written
from cubelens.engine.selection.formula_parser import parse
from cubelens.engine.selection.index_catalogue import CATALOGUE, PublishedIndex

MAX_BAND_DISTANCE = 15  # a band may be this far from the wanted position, or half a step if that is more
PUBLISHED = {written(parse(entry.formula)): entry for entry in CATALOGUE}


@dataclass(frozen=True)
class Index:
    """A formula over the bands nearest to some positions. A bad formula raises a `CubelensError`."""

    formula: str
    """It is kept in a standard form, so that two ways of typing one formula make equal indices."""
    stored_name: str = field(default="", compare=False)
    """The name under which a mask rule was stored before the catalogue named its formula."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "formula", written(self._term))

    @cached_property
    def _term(self) -> Term:
        return parse(self.formula)

    @property
    def published(self) -> PublishedIndex | None:
        """The catalogue's entry for the formula, with its description and citations, if it has one."""
        return PUBLISHED.get(self.formula)

    @property
    def name(self) -> str:
        return self.stored_name or (self.published.name if self.published else self.formula)

    def methods(self) -> Paragraph:
        """Return the formula as a phrase for a paper, with its source if it is in the catalogue."""
        if not self.published:
            return Paragraph(self.formula)
        return Paragraph.of(self.formula, " (", Paragraph.joined("; ", self.published.citations), ")")

    def image(self, cube: Cube, window: Window = WHOLE, progress: Progress = SILENT) -> np.ndarray:
        """Compute the index as (lines, samples), with NaN where it is undefined."""
        return index_images([self], cube, window, progress)[0]

    def why_not(self, cube: Cube) -> str:
        """Return the reason why the scan's bands cannot give this index, or nothing if they can. Nothing is read."""
        try:
            self._bands(cube)
        except CubelensError as error:
            return str(error)
        return ""

    def _bands(self, cube: Cube) -> dict[Reading, range]:
        """Return the scan's bands for each of the formula's bands and means."""
        found: dict[range, Reading] = {}
        for reading in dict.fromkeys(readings(self._term)):
            ends = (reading,) if isinstance(reading, Band) else (reading.first, reading.last)
            nearest = [self._nearest(cube, end) for end in ends]
            bands = range(min(nearest), max(nearest) + 1)
            if bands in found:  # their difference would be 0 and their ratio 1, whatever the sample
                where = cube.axis.band_name(bands[0]) if len(bands) == 1 else "the same bands"
                raise CubelensError(
                    f"{self._subject} needs {found[bands]} and {reading} apart, but in {cube.name} both fall on "
                    f"{where}. Choose an index whose bands lie further apart."
                )
            found[bands] = reading
        return {reading: bands for bands, reading in found.items()}

    def _nearest(self, cube: Cube, band: Band) -> int:
        axis = cube.axis.in_unit(band.unit)
        distances = np.abs(axis.positions - band.position)
        nearest = int(distances.argmin())
        if cube.wavelengths is None and distances[nearest] > 0.5:
            raise CubelensError(
                f"{cube.name} has no wavelengths. Write a formula with band numbers from 1 to {axis.count}, "
                f"as R1 to R{axis.count}."
            )
        if distances[nearest] > MAX_BAND_DISTANCE and distances[nearest] > HALF_STEP * band_step(axis.positions):
            may_be_wavenumber = cube.axis.in_wavenumbers and band.unit == "nm" and not self.published
            raise CubelensError(
                f"{self._subject} needs {band.position:g} {UNITS[band.unit]}, but the nearest band of {cube.name} "
                f"is {axis.band_name(nearest)}."
                + (f" Write a wavenumber as {band.position:g} cm-1." if may_be_wavenumber else "")
            )
        return nearest

    @property
    def _subject(self) -> str:
        return self.name if self.published else f"The formula {shortened(self.formula, 40)}"


NAMED_INDICES = {entry.name: Index(formula) for formula, entry in PUBLISHED.items()}


def index_named(text: str) -> Index:
    """Return the catalogue's index of this name, in any letter case, or else the index that has this formula."""
    names, key = {_name_key(name): name for name in NAMED_INDICES}, _name_key(str(text))
    if key in names:
        return NAMED_INDICES[names[key]]
    try:
        index = Index(text)
    except CubelensError as error:
        if key.isalnum() and (close := get_close_matches(key, names, 1, 0.75)):
            raise CubelensError(f"No index is named “{text}”. Did you mean {names[close[0]]}?") from error
        raise
    if reason := why_undefined(parse(index.formula)):
        raise CubelensError(reason)
    return index


def _name_key(name: str) -> str:
    return "".join(name.casefold().replace("_", "").split())


def index_for(cube: Cube, wanted: Index) -> Index:
    """Return `wanted` if the scan has its bands, or else an index of bands that the scan has, to start from."""
    own, unit = cube.axis.positions, "cm-1" if cube.axis.in_wavenumbers else "nm"
    a, b = (Band(round(float(own[len(own) // part])), unit) for part in (2, 5))
    choices = wanted, NAMED_INDICES["NDVI"], Index(f"({a} - {b}) / ({a} + {b})")
    return next((index for index in choices if not index.why_not(cube)), Index(str(a)))


def index_images(
    indices: Sequence[Index], cube: Cube, window: Window = WHOLE, progress: Progress = SILENT
) -> list[np.ndarray]:
    """Compute each index as (lines, samples), a few lines at a time, reading each band only once."""
    if not (bands := {reading: run for index in indices for reading, run in index._bands(cube).items()}):
        return []
    lines, samples = range(cube.shape[0])[window[0]], range(cube.shape[1])[window[1]]
    precision = np.result_type(cube.raster.dtype, np.float32)
    images = [np.empty((len(lines), len(samples)), precision) for _ in indices]
    used = sorted(set[int]().union(*bands.values()))
    if cube.raster.interleave == "bip":  # every band of a line is read to get at one, so all are taken in one go
        runs, depth = [range(used[0] - 1, used[-1] + 2)], cube.shape[2]
    else:
        runs, depth = _runs(used), max(len(used), 8 * lines.step)
    for piece in slices(len(lines), max(1, BLOCK_VALUES // (cube.shape[1] * depth))):
        progress.report(piece.start / len(lines))
        slab = Slab(cube, (slice(lines[piece].start, lines[piece].stop, lines.step), window[1]), runs)
        values = {run: slab.value(run) for run in set(bands.values())}
        by_reading = {reading: values[run] for reading, run in bands.items()}
        for index, image in zip(indices, images, strict=True):
            image[piece] = evaluate(index._term, by_reading.__getitem__)
    return images


def _runs(bands: Sequence[int]) -> list[range]:
    """Group rising band numbers into runs of neighbours."""
    return [range(run[0], run[-1] + 1) for run in np.split(bands, np.flatnonzero(np.diff(bands) > 1) + 1)]


class Slab:
    """The bands of a few lines of a scan, each of which is read at most once."""

    def __init__(self, cube: Cube, window: Window, runs: Iterable[range]) -> None:
        self._cube, self._window, self._planes = cube, window, dict[int, np.ndarray]()
        for run in runs:
            self._read(run)

    def value(self, bands: range) -> np.ndarray:
        """Return the mean of the valid values in a run of bands. A single band's gaps are filled from beside it."""
        if len(bands) > 1:
            return _valid_mean([self._planes[band] for band in bands])
        values = self._planes[bands[0]].copy()
        if (gaps := np.isnan(values)).any():  # a dead element must not cut a line through a mask
            beside = self._existing(range(bands[0] - 1, bands[0] + 2))
            for band in set(beside) - set(self._planes):
                self._read(range(band, band + 1))
            values[gaps] = _valid_mean([self._planes[band][gaps] for band in beside])
        return values

    def _existing(self, bands: range) -> range:
        return range(max(bands.start, 0), min(bands.stop, self._cube.shape[2]))

    def _read(self, bands: range) -> None:
        bands = self._existing(bands)
        values = self._cube.read(*self._window, slice(bands.start, bands.stop))
        self._planes.update(zip(bands, np.moveaxis(values, 2, 0), strict=True))


def _valid_mean(planes: Sequence[np.ndarray]) -> np.ndarray:
    values = np.stack(planes)
    invalid = np.isnan(values)
    values[invalid] = 0
    with np.errstate(invalid="ignore"):
        return values.sum(axis=0) / (len(values) - invalid.sum(axis=0, dtype=np.float32))
