"""Which bands an analysis leaves out, and why."""

from collections.abc import Sequence

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.preparation.settings import PreparationSettings

MOST_OUTSIDE = 0.1  # the share of bands that may lie beyond those that a measure was learned on


def left_out_bands(cube: Cube, settings: PreparationSettings) -> dict[str, np.ndarray]:
    """Masks over the bands by reason. A band appears under its first reason only."""
    axis = cube.axis.in_unit(settings.range_unit).positions
    reasons = {
        "outside the chosen range": (axis < settings.first_band) | (axis > (settings.last_band or np.inf)),
        "by your choice": _within(axis, settings.bad_ranges()),
        "marked bad in the header": cube.raster.metadata.marked_bad,
        "too noisy": _noisy(cube.calibration.signal_to_noise, settings.signal_to_noise),
        "mostly saturated or invalid": cube.survey.mostly_invalid,
        "constant": cube.survey.constant,
    }
    left_out = {}
    kept = np.ones(cube.shape[2], bool)
    for reason, mask in reasons.items():
        if mask is not None and (mask & kept).any():
            left_out[reason] = mask & kept
            kept &= ~mask
    return left_out


def kept_bands(cube: Cube, settings: PreparationSettings) -> np.ndarray:
    """A mask over the bands."""
    return ~np.any([np.zeros(cube.shape[2], bool), *left_out_bands(cube, settings).values()], axis=0)


def band_notes(cube: Cube, settings: PreparationSettings) -> list[str]:
    left_out = left_out_bands(cube, settings)
    return [f"{counted(mask.sum(), 'band')} left out: {reason}." for reason, mask in left_out.items()]


def runs_of(mask: np.ndarray) -> list[slice]:
    """The stretches in which `mask` is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [slice(int(start), int(stop)) for start, stop in edges.reshape(-1, 2)]


def band_step(positions: np.ndarray) -> float:
    """The usual distance between neighbouring bands."""
    return float(np.median(np.abs(np.diff(positions)))) if len(positions) > 1 else 0.0


def band_edges(positions: np.ndarray) -> np.ndarray:
    """The borders between bands on a plot, and the two ends."""
    return np.concatenate([positions[:1], (positions[1:] + positions[:-1]) / 2, positions[-1:]])


def carried_over(weights: np.ndarray, learned_at: Sequence[float], positions: np.ndarray) -> np.ndarray:
    """A measure's weights for each band, on other bands."""
    own, order = np.array(learned_at), np.argsort(learned_at)
    if np.mean((positions < own.min()) | (positions > own.max())) > MOST_OUTSIDE:
        raise CubelensError(
            f"This measure was learned on bands from {own.min():.0f} to {own.max():.0f}, but these run from "
            f"{positions.min():.0f} to {positions.max():.0f}. Narrow the band range, or choose another measure."
        )
    return np.interp(positions, own[order], weights[order])


def _within(axis: np.ndarray, ranges: list[tuple[float, float]]) -> np.ndarray:
    """A range that holds no band, such as a single wavelength, stands for the band that it falls in."""
    within = np.zeros(len(axis), bool)
    for low, high in ranges:
        held, misses = (axis >= low) & (axis <= high), np.abs(axis - (low + high) / 2)
        within |= held if held.any() else (misses == misses.min()) & (misses <= band_step(axis))
    return within


def _noisy(signal_to_noise: np.ndarray | None, least: float) -> np.ndarray | None:
    return None if signal_to_noise is None or not least else ~(signal_to_noise >= least)
