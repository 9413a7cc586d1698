"""Reading a scan for a model, block by block, with the context that the model wants."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from cubelens.engine.core.parallel import map_threads, slices
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.display import Window
from cubelens.engine.model.context import STEPS, diffuse
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.spectra import Spectra

if TYPE_CHECKING:
    from cubelens.engine.model.model import Model

Result = TypeVar("Result")

STRIP_VALUES = 2**21  # the memberships and scores that one thread holds
MIN_STRIP, MAX_STRIP = 4 * STEPS, 128  # lines; each strip also reads `STEPS` lines on either side
PIECE = 4096  # pixels


def map_blocks(
    parts: Sequence[Model],
    prepared: PreparedCube,
    function: Callable[[slice, Spectra], Result],
    progress: Progress = SILENT,
    lines: slice = slice(None),
) -> list[Result]:
    """Return `function` of the lines and the spectra of each block, except those that lie outside the mask.

    The spectra carry the smoothed memberships of the `parts`, which are models with context. These do not
    depend on the blocks.
    """
    cube = prepared.cube
    inside = cube.mask.inside.array if cube.mask.inside else None
    start, stop, _ = lines.indices(cube.shape[0])
    size = strip_size = cube.raster.blocks()[0].stop
    if parts:
        layers = sum(len(part.legend) + 4 for part in parts)
        strip_size = int(np.clip(STRIP_VALUES // (cube.shape[1] * layers), MIN_STRIP, MAX_STRIP))

    def blocks(start: int, stop: int) -> list[slice]:
        found = (slice(start + block.start, start + block.stop) for block in slices(stop - start, size))
        return [block for block in found if inside is None or inside[block].any()]

    def read(block: slice) -> Spectra:
        progress.muted().report(0)  # a strip takes long enough to be worth cancelling
        return prepared.block(block, None if inside is None else inside[block])

    def in_strip(strip: slice) -> list[Result]:
        own = blocks(start + strip.start, start + strip.stop)
        if not (parts and own):
            return [function(block, read(block)) for block in own]
        top, bottom = max(own[0].start - STEPS, 0), min(own[-1].stop + STEPS, cube.shape[0])
        images = [_Images(part, bottom - top, cube.shape[1]) for part in parts]
        kept = []
        for block in (*blocks(top, own[0].start), *own, *blocks(own[-1].stop, bottom)):
            spectra = read(block)
            for image in images:
                image.fill(block.start - top, spectra)
            if block in own:
                kept.append(spectra.put_aside(partial(read, block), keep_wide=prepared.wants_wide))
        for image in images:
            image.smooth()
        # Each is let go in its turn, in case it has been read again.
        return [function(block, _in_context(kept.pop(0), images, block.start - top)) for block in own]

    return [result for strip in map_threads(in_strip, slices(stop - start, strip_size), progress) for result in strip]


def over_window(
    prepared: PreparedCube,
    value: Callable[[Spectra], np.ndarray],
    window: Window,
    progress: Progress = SILENT,
    model: Model | None = None,
) -> np.ndarray:
    """Return an image of `value`, which gives a row for each pixel. It is NaN where a pixel is masked or unusable.

    The `model` gets its context only in a window that leaves out no pixels.
    """
    cube = prepared.cube
    lines, samples = (range(size)[part] for size, part in zip(cube.shape, window, strict=False))
    inside = cube.mask.inside.array[window] if cube.mask.inside else np.broadcast_to(True, (len(lines), len(samples)))

    def as_image(spectra: Spectra, width: int) -> np.ndarray:
        values = value(spectra).astype(np.float32)
        values[~spectra.usable] = np.nan
        return values.reshape(-1, width, *values.shape[1:])

    def in_context(block: slice, spectra: Spectra) -> tuple[slice, np.ndarray]:
        return slice(block.start - lines.start, block.stop - lines.start), as_image(spectra, cube.shape[1])[
            :, window[1]
        ]

    def alone(piece: slice) -> tuple[slice, np.ndarray]:
        values = cube.read(slice(lines[piece].start, lines[piece].stop, lines.step), window[1])
        return piece, as_image(prepared.prepare(values.reshape(-1, cube.shape[2])), len(samples))

    if model and model.parts_with_context and lines.step == samples.step == 1 and inside.any():
        pieces = map_blocks(model.parts_with_context, prepared, in_context, progress, window[0])
    else:
        size = cube.raster.blocks()[0].stop * cube.shape[1] // len(samples)
        pieces = map_threads(alone, slices(len(lines), size), progress)
    image = np.full((len(lines), *pieces[0][1].shape[1:]), np.nan, np.float32)
    for piece, values in pieces:
        image[piece] = values
    image[~inside] = np.nan
    return image


def pixel_memberships(model: Model, prepared: PreparedCube, line: int, sample: int) -> np.ndarray:
    """Return the memberships of one pixel, reading no more than the patch around it that its context reaches."""
    cube, reach = prepared.cube, STEPS if model.parts_with_context else 0
    lines, samples = patch = tuple(slice(max(at - reach, 0), at + reach + 1) for at in (line, sample))
    values = cube.read(*patch)
    spectra = prepared.prepare(values.reshape(-1, cube.shape[2]))
    if cube.mask.inside:
        spectra = replace(spectra, usable=spectra.usable & cube.mask.inside.array[patch].ravel())
    images = [_Images(part, *values.shape[:2]) for part in model.parts_with_context]
    for image in images:
        image.fill(0, spectra)
        image.smooth()
    memberships = model.memberships(_in_context(spectra, images, 0)).reshape(*values.shape[:2], -1)
    return memberships[line - lines.start, sample - samples.start]


def memberships_at(
    model: Model, prepared: PreparedCube, positions: np.ndarray, progress: Progress = SILENT
) -> np.ndarray:
    """Return the memberships of the pixels at flat positions in rising order, as float32 of (pixels, clusters)."""
    memberships, samples = np.zeros((len(positions), len(model.legend)), np.float32), prepared.cube.shape[1]

    def read_alone(piece: slice) -> None:
        memberships[piece] = model.memberships(prepared.pixels(positions[piece])[1])

    def pick_from(block: slice, spectra: Spectra) -> None:
        piece = slice(*np.searchsorted(positions, [block.start * samples, block.stop * samples]))
        memberships[piece] = model.memberships(spectra)[positions[piece] - block.start * samples]

    if model.parts_with_context and len(positions):
        map_blocks(
            model.parts_with_context,
            prepared,
            pick_from,
            progress,
            slice(positions[0] // samples, positions[-1] // samples + 1),
        )
    else:
        map_threads(read_alone, slices(len(positions), PIECE), progress)
    return memberships


class _Images:
    """The memberships and edge scores that one model gives to some lines."""

    def __init__(self, model: Model, lines: int, samples: int) -> None:
        assert model.context is not None
        self.model, self.samples = model, samples
        self.memberships = np.zeros((len(model.legend), lines * samples), np.float32)
        self._scores = np.zeros((model.context.axes.shape[1], lines * samples), np.float32)
        self._usable = np.zeros(lines * samples, bool)

    def pixels(self, first_line: int, spectra: Spectra) -> slice:
        return slice(first_line * self.samples, first_line * self.samples + len(spectra.usable))

    def fill(self, first_line: int, spectra: Spectra) -> None:
        assert self.model.context is not None
        pixels = self.pixels(first_line, spectra)
        self.memberships[:, pixels] = self.model.memberships(spectra).T
        self._scores[:, pixels] = self.model.context.scores(spectra.values).T
        self._usable[pixels] = spectra.usable

    def smooth(self) -> None:
        diffuse(self.memberships, self._scores, self._usable.reshape(-1, self.samples))


def _in_context(spectra: Spectra, images: list[_Images], first_line: int) -> Spectra:
    smoothed = {image.model: image.memberships[:, image.pixels(first_line, spectra)].T for image in images}
    return spectra.in_context(smoothed)
