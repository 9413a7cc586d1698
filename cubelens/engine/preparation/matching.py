"""Matching a scan's bands to a model's, by wavelength."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io.cube import Cube
from cubelens.engine.preparation.bands import band_step, runs_of

WIDEST_GAP = 3.5  # steps; nothing is interpolated across more


@dataclass(frozen=True, eq=False)
class Match:
    bands: np.ndarray
    """The scan's bands that are needed, in rising order."""
    weights: np.ndarray | None = None
    """(those bands, the model's bands), unless they are the same."""
    notes: tuple[str, ...] = ()


def match_bands(cube: Cube, wavelengths: np.ndarray | None, kept: np.ndarray) -> Match:
    """For the `kept` ones of a model's bands."""
    if cube.has_bands(wavelengths, len(kept)):
        by_number = (wavelengths is None) != (cube.wavelengths is None)
        note = "Only one of scan and model has wavelengths; bands were matched by number."
        return Match(np.flatnonzero(kept), notes=(note,) if by_number else ())
    if wavelengths is None or cube.wavelengths is None:
        raise CubelensError(
            f"{cube.name} has {cube.shape[2]} bands and the model {len(kept)}, "
            "and they cannot be matched without wavelengths on both sides."
        )
    wanted = wavelengths[kept]
    if not (covered := covers(cube, wanted)).all():
        missing = wanted[max(runs_of(~covered), key=lambda run: run.stop - run.start)]
        ends = f"{missing.min():.0f}", f"{missing.max():.0f}"
        raise CubelensError(
            f"The model needs {wanted.min():.0f}–{wanted.max():.0f} nm, "
            f"but {cube.name} has no usable bands at {'–'.join(dict.fromkeys(ends))} nm."
        )
    bands = _usable_bands(cube)
    weights = _resampling(cube.wavelengths[bands], wanted, band_step(wavelengths))
    needed = np.flatnonzero(weights.any(axis=1))
    needed = needed[np.argsort(bands[needed])]
    return Match(bands[needed], weights[needed], ("Its bands were resampled to the model's wavelengths.",))


def covers(cube: Cube, wanted: np.ndarray) -> np.ndarray:
    """Which of the wavelengths the scan has usable bands around."""
    assert cube.wavelengths is not None
    have, step = cube.wavelengths[_usable_bands(cube)], band_step(cube.wavelengths)
    if not len(have):
        return np.zeros(len(wanted), bool)
    above = np.searchsorted(have, wanted).clip(0, len(have) - 1)
    below = np.maximum(above - 1, 0)
    near = np.minimum(np.abs(have[above] - wanted), np.abs(have[below] - wanted)) <= 0.51 * step
    return near | (have[below] <= wanted) & (wanted <= have[above]) & (have[above] - have[below] <= WIDEST_GAP * step)


def _usable_bands(cube: Cube) -> np.ndarray:
    """By rising wavelength."""
    assert cube.wavelengths is not None
    marked = cube.raster.metadata.marked_bad
    bands = np.flatnonzero(~(cube.survey.mostly_invalid | cube.survey.constant | (False if marked is None else marked)))
    return bands[np.argsort(cube.wavelengths[bands], kind="stable")]


def _resampling(have: np.ndarray, wanted: np.ndarray, width: float) -> np.ndarray:
    """Linear interpolation, averaged across each wanted band where the scan's bands are finer."""
    points = max(1, round(width / (band_step(have) or np.inf)))
    weights, columns = np.zeros((len(have), len(wanted))), np.arange(len(wanted))
    for offset in ((np.arange(points) + 0.5) / points - 0.5) * width:
        below, share = np.divmod(np.interp(wanted + offset, have, np.arange(len(have))), 1)
        weights[below.astype(int), columns] += (1 - share) / points
        weights[np.minimum(below + 1, len(have) - 1).astype(int), columns] += share / points
    return weights
