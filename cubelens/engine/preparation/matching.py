"""Matching a scan's bands to a model's, by wavelength."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.cube.cube import Cube
from cubelens.engine.preparation.bands import HALF_STEP, band_step, true_slices

MAX_GAP = 3.5  # in band steps; nothing is interpolated across a wider gap


@dataclass(frozen=True, eq=False)
class Match:
    """The way to get a model's bands from those of a scan."""

    bands: np.ndarray
    """The scan's bands that are needed, in rising order."""
    weights: np.ndarray | None = None
    """The resampling matrix of (needed bands, the model's bands), or None if the bands are the same."""
    notes: tuple[str, ...] = ()


def match_bands(cube: Cube, axis: BandAxis, kept: np.ndarray) -> Match:
    """Match a scan's bands to the `kept` bands on a model's `axis`.

    Bands are resampled in the unit of that axis, because they are evenly spaced in it.
    """
    if cube.has_bands(axis.wavelengths, len(kept)):
        by_number = (axis.wavelengths is None) != (cube.wavelengths is None)
        note = "Only one of scan and model has wavelengths; bands were matched by number."
        return Match(np.flatnonzero(kept), notes=(note,) if by_number else ())
    if axis.wavelengths is None or cube.wavelengths is None:
        raise CubelensError(
            f"{cube.name} has {cube.shape[2]} bands and the model {len(kept)}, "
            "and they cannot be matched without wavelengths on both sides."
        )
    own, bands, wanted = cube.axis.in_unit(axis.unit), usable_bands(cube), axis.positions[kept]
    if not (covered := covers(own, bands, wanted)).all():
        missing = np.flatnonzero(kept)[max(true_slices(~covered), key=lambda run: run.stop - run.start)]
        raise CubelensError(
            f"The model needs {axis.span(kept)}, but {cube.name} has no usable bands at {axis.span(missing)}."
        )
    bands = bands[np.argsort(own.positions[bands], kind="stable")]
    weights = _resampling_matrix(own.positions[bands], wanted, band_step(axis.positions))
    needed = np.flatnonzero(weights.any(axis=1))
    needed = needed[np.argsort(bands[needed])]
    return Match(bands[needed], weights[needed], ("Its bands were resampled to the model's wavelengths.",))


def covers(axis: BandAxis, bands: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Mark the `wanted` positions on an axis that lie at one of its `bands` or closely between two."""
    have, step = np.sort(axis.positions[bands]), band_step(axis.positions)
    if not len(have):
        return np.zeros(len(wanted), bool)
    above = np.searchsorted(have, wanted).clip(0, len(have) - 1)
    below = np.maximum(above - 1, 0)
    near = np.minimum(np.abs(have[above] - wanted), np.abs(have[below] - wanted)) <= HALF_STEP * step
    return near | (have[below] <= wanted) & (wanted <= have[above]) & (have[above] - have[below] <= MAX_GAP * step)


def usable_bands(cube: Cube) -> np.ndarray:
    """Return the numbers of the bands that are not marked bad, constant or mostly invalid."""
    marked, statistics = cube.raster.metadata.marked_bad, cube.band_statistics
    return np.flatnonzero(~(statistics.mostly_invalid | statistics.constant | (False if marked is None else marked)))


def _resampling_matrix(have: np.ndarray, wanted: np.ndarray, width: float) -> np.ndarray:
    """Return a matrix that interpolates linearly, and averages across each wanted band if the scan's are finer."""
    points = max(1, round(width / (band_step(have) or np.inf)))
    weights, columns = np.zeros((len(have), len(wanted))), np.arange(len(wanted))
    for offset in ((np.arange(points) + 0.5) / points - 0.5) * width:
        below, share = np.divmod(np.interp(wanted + offset, have, np.arange(len(have))), 1)
        weights[below.astype(int), columns] += (1 - share) / points
        weights[np.minimum(below + 1, len(have) - 1).astype(int), columns] += share / points
    return weights
