"""Drawing the pixel sample that a model is fitted on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import map_threads, slices
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import draw_stratified, mean_and_spread
from cubelens.engine.core.wording import listed
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.wide_bands import COARSE_BANDS

LINES = 200  # pixels are drawn from about this many lines, so that drawing does not read the whole file
MAX_DRAWS = 6
PIECE = 1000  # pixels read by one thread at a time


@dataclass(frozen=True, eq=False)
class PixelSample:
    """Pixels drawn from one or more scans. Each array has one row for each pixel."""

    calibrated: np.ndarray
    """The spectra as (pixels, all bands) in the cube's units, with NaN where a value is invalid."""
    values: np.ndarray
    """The spectra as the measure sees them, in double precision."""
    level: np.ndarray
    """Each pixel's mean in the cube's units."""
    coarse: np.ndarray
    """The spectra in wide bands, for novelty detection."""
    weights: np.ndarray
    """The number of its scan's pixels that each pixel stands for."""
    neighbours: np.ndarray
    """The `values` of an adjacent pixel, or NaN if none is usable. It has no columns unless it was asked for."""

    @property
    def paired(self) -> np.ndarray:
        """The indices of the pixels that have a neighbour."""
        return np.flatnonzero(np.isfinite(self.neighbours[:, :1]).any(axis=1))

    def __getitem__(self, pixels: slice | np.ndarray) -> PixelSample:
        return PixelSample(*(array[pixels] for array in vars(self).values()))

    def some(self, count: int) -> PixelSample:
        """Return up to `count` of the pixels. Every nth would come from the same few columns."""
        return self[np.sort(np.random.default_rng(0).permutation(len(self.values))[:count])]

    def mean_and_spread(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Estimate the mean and spread of all the pixels that these stand for, of which a large scan has more."""
        return mean_and_spread(self.calibrated[pixels], self.weights[pixels])


def draw_sample(
    scans: Sequence[PreparedCube],
    size: int,
    seed: int,
    progress: Progress,
    *,
    neighbours: bool = False,
    diagonal: bool = False,
) -> PixelSample:
    """Draw up to `size` usable pixels from inside the masks, the same number from each scan whatever its size.

    With `neighbours`, the same pixels are drawn, and one beside or below each of them too, or else the one
    that lies on the `diagonal`, below and to the right.
    """
    rng, preparation = np.random.default_rng(seed), scans[0].preparation
    share = max(size // len(scans), 1)
    shares = [min(share, scan.cube.shape[0] * scan.cube.shape[1]) for scan in scans]
    ends, rows, kept = np.cumsum(shares), sum(shares), preparation.kept
    sample = PixelSample(
        np.empty((rows, len(kept)), np.float32),
        np.empty((rows, len(preparation.positions))),
        np.empty(rows),
        np.empty((rows, min(kept.sum(), COARSE_BANDS))),
        np.empty(rows),
        np.full((rows, len(preparation.positions) if neighbours else 0), np.nan),
    )
    filled = np.zeros(rows, bool)
    for index, scan in enumerate(scans):
        own = slice(ends[index] - shares[index], ends[index])
        _draw(scan, sample[own], filled[own], rng, progress.step(index, len(scans)), diagonal=diagonal)
    if not filled.any():
        names = listed(scan.cube.name for scan in scans)
        raise CubelensError(f"There is no pixel to analyse in {names}: all are masked, saturated, invalid or black.")
    return sample if filled.all() else sample[filled]


def _draw(
    scan: PreparedCube,
    sample: PixelSample,
    filled: np.ndarray,
    rng: np.random.Generator,
    progress: Progress,
    *,
    diagonal: bool,
) -> None:
    """Fill the rows of `sample` with usable pixels, drawing again while more than a tenth stay empty."""
    cube = scan.cube
    cube.raster.check_unchanged()
    inside = cube.mask.inside.array if cube.mask.inside else np.broadcast_to(True, cube.shape[:2])
    per_line = np.count_nonzero(inside, axis=1)

    def read(piece: tuple[np.ndarray, np.ndarray]) -> None:
        positions, rows = piece
        calibrated, spectra = scan.pixels(positions)
        usable = slice(None) if spectra.usable.all() else spectra.usable  # a slice copies nothing
        if spectra.usable.any():
            rows = rows[usable]
            sample.calibrated[rows] = calibrated[usable]
            sample.values[rows], sample.level[rows] = spectra.as_float64(usable)
            sample.coarse[rows] = spectra.wide[0][usable]
            filled[rows] = True
            if sample.neighbours.size and cube.shape[1] > 1:  # the rows of a table are no neighbours
                _read_neighbours(scan, inside, positions[usable], rows, sample.neighbours, diagonal=diagonal)

    drawn = np.empty(0, np.intp)
    for _ in range(MAX_DRAWS):
        empty = np.flatnonzero(~filled)
        if len(empty) <= len(filled) / 10 or len(drawn) == per_line.sum():
            break
        positions = _positions(inside, per_line, len(empty), rng)
        positions = positions[~np.isin(positions, drawn)]
        drawn = np.concatenate([drawn, positions])
        map_threads(read, [(positions[piece], empty[piece]) for piece in slices(len(positions), PIECE)], progress)
    sample.weights[:] = per_line.sum() / max(len(drawn), 1)


def _read_neighbours(
    scan: PreparedCube,
    inside: np.ndarray,
    positions: np.ndarray,
    rows: np.ndarray,
    neighbours: np.ndarray,
    *,
    diagonal: bool,
) -> None:
    """Fill some rows of `neighbours` with the pixels that lie next to those at `positions`."""
    lines, samples = np.divmod(positions, inside.shape[1])
    lines, samples = (lines + 1, samples + 1) if diagonal else (lines + rows % 2, samples + 1 - rows % 2)
    found = np.flatnonzero((lines < inside.shape[0]) & (samples < inside.shape[1]))
    found = found[inside[lines[found], samples[found]]]
    if found.size:
        found = found[np.lexsort([samples[found], lines[found]])]
        spectra = scan.pixels(lines[found] * inside.shape[1] + samples[found])[1]
        neighbours[rows[found[spectra.usable]]] = spectra.as_float64(spectra.usable)[0]


def _positions(inside: np.ndarray, per_line: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw flat pixel positions in rising order, spread evenly so that small things get their share."""
    lines = np.flatnonzero(per_line)
    lines = lines[draw_stratified(len(lines), max(LINES, int(2 * size / per_line[lines].mean()) + 1), rng)]
    candidates = np.flatnonzero(inside[lines])
    line, sample = np.divmod(candidates[draw_stratified(len(candidates), size, rng)], inside.shape[1])
    return lines[line] * inside.shape[1] + sample
