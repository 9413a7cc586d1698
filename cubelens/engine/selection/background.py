"""Telling samples from their background, which is the material that fills the scan's border.

Spectra are compared in wide bands. Shade scales a spectrum, so a pixel is background if it is near some multiple of the
background's spectrum, within the limits of what shade can do.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Rule, Step
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.wide_bands import in_wide_bands
from cubelens.engine.selection.fixtures import fixtures, material_of, materials_among
from cubelens.engine.selection.images import EIGHT_CONNECTED, border_values, pad_box

SAMPLED_LINES, SAMPLED_PIXELS, BORDER = 48, 12_000, 2
SHADE = (0.25, 2.0)  # how much darker and brighter than at the border the light may make the background
SCATTERS = 5  # a sample differs by this many times the border's own scatter...
MIN_DIFFERENCE = 0.04  # ...by this share of the background's spectrum...
STRAY_LIGHT = 0.15  # ...and by this share of what samples typically do, since they light up their surroundings
EDGE, EDGE_REACH = 0.4, 2  # a pixel at an edge is mostly background below this share of the difference next to it
STEP = 0.2  # in log brightness; shade changes by less from one pixel to the next but one


@dataclass(frozen=True)
class WithoutBackground(Rule):
    """The default mask rule, which takes the material along each scan's own border for its background."""

    keeps_fixtures: bool = False

    def step(self, cube: Cube, progress: Progress = SILENT) -> Step:
        inside = foreground(cube, keeps_fixtures=self.keeps_fixtures, progress=progress)
        return Step("background", self.title, PackedImage.of(inside), self)

    @property
    def title(self) -> str:
        return "Without the background" if self.keeps_fixtures else "Without background, tape and panels"


def background_steps(cubes: Sequence[Cube], rule: WithoutBackground, progress: Progress) -> dict[str, Step]:
    """Return the rule's step for each scan by name, or raise an error if it keeps nothing in any scan."""
    steps = {cube.name: rule.step(cube, step) for cube, step in progress.each(cubes)}
    if not any(step.inside.array.any() for step in steps.values()):
        raise CubelensError(
            f"Nothing in {listed(steps)} stands out from what fills its border. Mask by a threshold or by clusters."
        )
    return steps


@dataclass(frozen=True, eq=False)
class _Background:
    spectrum: np.ndarray

    def level(self, points: np.ndarray) -> np.ndarray:
        """Return the multiple of the background's spectrum that is nearest to each point."""
        return points @ self.spectrum / (self.spectrum @ self.spectrum or 1)

    def difference(self, points: np.ndarray) -> np.ndarray:
        """Return each point's distance from the nearest shade of the background."""
        rest = points - np.clip(self.level(points), *SHADE)[:, None] * self.spectrum
        return np.sqrt(np.einsum("ij,ij->i", rest, rest))


def foreground(cube: Cube, *, keeps_fixtures: bool, progress: Progress) -> np.ndarray:
    """Mark the pixels of samples, as (lines, samples). With `keeps_fixtures`, mark tape, labels and panels too."""
    scan = PreparedCube(cube, plan_preparation([cube], PreparationSettings()))
    border, drawn = _draw_pixels(scan, progress.part(0, 0.15))
    # A border that is saturated, or was masked by another program, has no spectrum.
    is_blank = np.isnan(border[:, 0]).mean() > 0.5
    border, drawn = (points[~np.isnan(points[:, 0])] for points in (border, drawn))
    background = _Background(np.zeros(border.shape[1]) if is_blank else _modal_spectrum(border))
    limit = 0.0 if is_blank else _limit(background, border, drawn)
    materials = materials_among(drawn[background.difference(drawn) > limit])

    difference, level = np.zeros((2, *cube.shape[:2]), np.float32)
    material = np.zeros(cube.shape[:2], np.uint8)

    def measure(lines: slice) -> None:
        points, shape = _read_wide_bands(scan, lines), level[lines].shape
        difference[lines] = background.difference(points).reshape(shape)
        level[lines] = background.level(points).reshape(shape)
        stands_out = difference[lines] > limit
        material[lines][stands_out] = material_of(points[stands_out.ravel()], materials)

    map_threads(measure, cube.raster.blocks(), progress.part(0.15, 0.7))
    inside = difference > limit
    if not is_blank:
        inside = _without_halo(inside, difference, progress.part(0.7, 0.75))
        inside |= _grey_samples(level, inside, progress.part(0.75, 0.9))
    if cube.source and (panel := cube.source.white_region) and panel.array.shape == inside.shape:
        inside &= ~_part_holding(inside, panel.array)
    return inside if keeps_fixtures else inside & ~fixtures(inside, material, progress.part(0.9, 1))


def _part_holding(inside: np.ndarray, region: np.ndarray) -> np.ndarray:
    """Mark the connected part of the foreground that holds most of a region."""
    from scipy import ndimage

    parts, count = ndimage.label(inside, EIGHT_CONNECTED)
    return (2 * np.bincount(parts[region], minlength=count + 1) > np.count_nonzero(region))[parts]


def _read_wide_bands(scan: PreparedCube, lines: slice) -> np.ndarray:
    """Read some lines as (pixels, wide bands), with NaN for a pixel that cannot be used."""
    spectra = scan.block(lines)
    x = spectra.filled
    points = in_wide_bands(x)[0]
    points[~spectra.usable] = np.nan
    return points


def _draw_pixels(scan: PreparedCube, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Return pixels of the border, whose four sides count by their lengths, and pixels of the whole scan."""
    lines, samples, _ = scan.cube.shape
    chosen = np.unique(np.linspace(0, lines - 1, SAMPLED_LINES).astype(int))
    rows = np.array(map_threads(lambda line: _read_wide_bands(scan, slice(line, line + 1)), chosen.tolist(), progress))
    along = np.linspace(0, samples - 1, max(1, round(BORDER * len(chosen) * samples / lines))).astype(int)
    border = np.vstack([*rows[:, :BORDER], *rows[:, -BORDER:], rows[0, along], rows[-1, along]])
    return border, rows[:, :: 1 + len(rows) * samples // SAMPLED_PIXELS].reshape(-1, rows.shape[2])


def _modal_spectrum(points: np.ndarray) -> np.ndarray:
    """Return the mean of the tightest third of the points, which ignores samples that reach the border."""
    from scipy.spatial.distance import cdist

    points = points[:: 1 + len(points) // 500]
    distances, count = cdist(points, points), len(points) // 3
    nearest = distances[np.partition(distances, count)[:, count].argmin()]
    return points[np.argsort(nearest)[: count + 1]].mean(axis=0)


def _limit(background: _Background, border: np.ndarray, drawn: np.ndarray) -> float:
    """Return the difference from the background above which a pixel belongs to a sample."""
    scatter = np.quantile(background.difference(border), 0.4)
    limit = max(SCATTERS * scatter, MIN_DIFFERENCE * np.linalg.norm(background.spectrum))
    differences = background.difference(drawn)
    beyond = differences[differences > limit]
    return float(max(limit, STRAY_LIGHT * np.median(beyond)) if beyond.size else limit)


def _without_halo(inside: np.ndarray, difference: np.ndarray, progress: Progress) -> np.ndarray:
    """Drop the blurred pixels around each sample, and add the unusable pixels within it, such as glare."""
    from scipy import ndimage

    is_unusable, width = np.isnan(difference), 2 * EDGE_REACH + 1
    strongest = ndimage.maximum_filter(np.where(is_unusable, 0, difference), width)
    is_near_background = ndimage.maximum_filter(~(inside | is_unusable), width)
    inside = inside & ~(is_near_background & (difference < EDGE * strongest))
    progress.report(0.3)
    if not is_unusable.any():
        return inside
    wide = ndimage.maximum_filter(ndimage.minimum_filter(is_unusable, width), width)
    blank = _reaching_border(ndimage.label(wide)[0])  # as where a lens leaves the corners black
    inside &= ~ndimage.maximum_filter(blank, width)
    progress.report(0.6)
    # A dead column must not cut a sample in two.
    closed = ndimage.minimum_filter(ndimage.maximum_filter(inside, width), width)
    return inside | (ndimage.binary_fill_holes(inside | closed & is_unusable) & is_unusable)


def _reaching_border(parts: np.ndarray) -> np.ndarray:
    reaches = np.bincount(border_values(parts), minlength=parts.max() + 1) > 0
    return reaches[parts] & (parts > 0)


def _grey_samples(level: np.ndarray, inside: np.ndarray, progress: Progress) -> np.ndarray:
    """Find the samples that differ from the background only as shade does, by the sharp edge all round them.

    A cast shadow may have such an edge too, but is smaller than the sample that it touches.
    """
    from scipy import ndimage

    brightness = np.log(np.clip(np.nan_to_num(level, nan=1), *SHADE))
    steps = ndimage.maximum_filter(brightness, 3) - ndimage.minimum_filter(brightness, 3)
    progress.report(0.3)
    even, _ = ndimage.label(~inside & (steps < max(STEP, 3 * np.median(steps[::4, ::4]))))
    is_ground = _reaching_border(even)
    patches, count = ndimage.label(~is_ground, EIGHT_CONNECTED)
    sample_areas, even_areas = (np.bincount(patches[part], minlength=count + 1) for part in (inside, even > 0))
    found = np.zeros_like(inside)
    for number, box in enumerate(ndimage.find_objects(patches), 1):
        if sample_areas[number] < even_areas[number]:
            progress.report(0.6 + 0.4 * number / count)
            box = pad_box(box, 1)
            own, seen = patches[box] == number, brightness[box]
            if is_ground[box].any():
                ground, middle = np.median(seen[is_ground[box]]), np.median(seen[own & (even[box] > 0)])
                is_speck = ndimage.binary_erosion(own, iterations=2 * EDGE_REACH) & (even[box] == 0)
                is_sample = is_speck | (np.abs(seen - middle) < np.abs(seen - ground))
                found[box] |= own & is_sample & (abs(middle - ground) > STEP)
    return found
