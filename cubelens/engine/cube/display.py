"""This module makes pictures of a cube for display."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.parallel import slices
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.io.quantity import Quantity

RGB_WAVELENGTHS = np.array([630, 545, 465])
MAX_COLOUR_DISTANCE = 30  # nm
SCREEN_GAMMA = 2.2
UNFAMILIAR_GREY = (150, 150, 150)
READ_VALUES = 2**23

Window = tuple[slice, slice]
"""A window is a slice of lines and a slice of samples, either of which may have a step."""
WHOLE = slice(None), slice(None)


@dataclass(frozen=True)
class Composite:
    """A composite names the bands that are shown as red, green and blue."""

    bands: tuple[int, ...]
    true_colour: bool


def choose_composite(cube: Cube, kept: np.ndarray) -> Composite:
    """Choose three of the `kept` bands: for true colour if possible, else the file's own choice, else a spread."""
    usable = np.flatnonzero(kept) if kept.any() else np.arange(cube.shape[2])
    if cube.wavelengths is not None and cube.quantity is not Quantity.ABSORBANCE:
        misses = np.abs(cube.wavelengths[usable, None] - RGB_WAVELENGTHS)
        if misses.min(axis=0).max() <= MAX_COLOUR_DISTANCE:
            return Composite(tuple(usable[misses.argmin(axis=0)].tolist()), true_colour=True)
    suggested = cube.raster.metadata.default_bands
    if suggested and kept[list(suggested)].all():
        return Composite(suggested, true_colour=False)
    spread = (0, 1, 2) if len(usable) == 3 else (int(share * len(usable)) for share in (0.8, 0.45, 0.12))
    return Composite(tuple(int(usable[index]) for index in spread), true_colour=False)


def read_bands(cube: Cube, bands: slice, window: Window, progress: Progress = SILENT) -> np.ndarray:
    """Return the mean of the valid values in a run of bands, as (lines, samples)."""
    lines = range(cube.shape[0])[window[0]]
    # In BIP, every band of a line is read to get at one.
    per_line = cube.shape[1] * (cube.shape[2] if cube.raster.interleave == "bip" else 8 * lines.step)
    pieces = []
    for piece in slices(len(lines), max(1, READ_VALUES // per_line)):
        progress.report(piece.start / len(lines))
        values = cube.read(slice(lines[piece].start, lines[piece].stop, lines.step), window[1], bands)
        if values.shape[2] == 1:
            pieces.append(values[..., 0])
            continue
        valid = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            pieces.append(np.where(valid, values, 0).sum(axis=2) / valid.sum(axis=2, dtype=np.float32))
    return np.concatenate(pieces)


def read_composite(cube: Cube, composite: Composite, window: Window, progress: Progress = SILENT) -> np.ndarray:
    """Return a composite as (lines, samples, 3), scaled so that 0 to 1 is the usual contrast."""
    # Neighbouring bands, where they are close, calm the noise and hide dead elements.
    reach = int(cube.shape[2] >= 48)
    runs = (slice(max(band - reach, 0), band + reach + 1) for band in composite.bands)
    channels = np.dstack([read_bands(cube, run, window, progress) for run in runs])
    low, high = (ends[list(composite.bands)] for ends in (cube.band_statistics.low, cube.band_statistics.high))
    if composite.true_colour:
        low[:] = 0
        if cube.quantity is Quantity.REFLECTANCE:  # otherwise each channel's own top stands in for a white balance
            high[:] = high.max()
    channels -= low.astype(channels.dtype)
    channels /= np.where(high > low, high - low, 1).astype(channels.dtype)
    return np.maximum(channels, 0) ** (1 / SCREEN_GAMMA) if composite.true_colour else channels


def paint(values: np.ndarray, levels: tuple[float, float], colours: np.ndarray | None = None) -> np.ndarray:
    """Convert values to RGBA bytes, transparent where invalid. `colours` is a (256, 3) map for a single channel."""
    low, high = levels
    scaled = np.clip((values - low) * (255 / ((high - low) or 1)), 0, 255)
    invalid = np.isnan(scaled)
    scaled[invalid] = 0
    steps = scaled.astype(np.uint8)
    if colours is not None:
        picture = np.pad(colours, ((0, 0), (0, 1)), constant_values=255).take(steps, axis=0)
    else:
        picture = np.dstack([steps, np.full(steps.shape[:2], 255, np.uint8)])
        invalid = invalid[..., 0] | invalid[..., 1] | invalid[..., 2]
    picture[invalid] = 0
    return picture
