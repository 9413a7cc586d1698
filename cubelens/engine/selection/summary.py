"""The mean spectra of regions, objects and clusters, over all their pixels, in one pass through the cube."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.parallel import map_threads, slices
from cubelens.engine.core.products import weighted_sums
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube

BLOCKS_AT_ONCE = 16
MAX_BY_PRODUCT = 64  # labels in one block; with more, sorting its pixels is quicker than a matrix product


@dataclass(frozen=True, eq=False)
class Summary:
    """The statistics of each label from 1. Means and spreads are (labels, bands), and NaN if no value was valid."""

    means: np.ndarray
    spreads: np.ndarray
    left_out: np.ndarray
    """The number of invalid values that each label's mean spectrum leaves out."""
    coverage: np.ndarray
    """The share of each label's pixels that are valid in each band."""


def summarise(cube: Cube, labels: np.ndarray, count: int, progress: Progress = SILENT) -> Summary:
    """Compute the mean spectrum and the spread of the labels from 1 to `count` in one scan."""
    return summarise_scans([cube], [labels], count, progress)


def summarise_scans(
    cubes: Sequence[Cube], images: Sequence[np.ndarray | PackedImage], count: int, progress: Progress = SILENT
) -> Summary:
    """Summarise the labels over several scans that have the same bands. `images` are their label images."""
    valid, means, squares = np.zeros((3, count + 1, cubes[0].shape[2]))
    areas = np.zeros(count + 1, int)
    for (cube, image), step in progress.each(list(zip(cubes, images, strict=True))):
        labels = image.array if isinstance(image, PackedImage) else image
        blocks = [lines for lines in cube.raster.blocks() if labels[lines].any()]
        for some, part in step.each(slices(len(blocks), BLOCKS_AT_ONCE)):
            # Each block's own mean and squares are pooled with those so far, which loses no precision.
            for rows, sizes, here, mean, own_squares in map_threads(
                partial(_moments, cube, labels), blocks[some], part
            ):
                shift, share = mean - means[rows], here / np.maximum(valid[rows] + here, 1)
                squares[rows] += own_squares + shift**2 * valid[rows] * share
                means[rows] += shift * share
                valid[rows] += here
                areas[rows] += sizes
    left_out = areas * valid.shape[1] - valid.sum(axis=1).astype(int)
    coverage = valid / np.maximum(areas, 1)[:, None]
    valid[valid == 0] = np.nan
    return Summary(np.where(valid > 0, means, np.nan)[1:], np.sqrt(squares / valid)[1:], left_out[1:], coverage[1:])


def _moments(cube: Cube, labels: np.ndarray, lines: slice) -> tuple[np.ndarray, ...]:
    """Return the labels that occur in some lines, their areas, and three moments of their spectra.

    The moments are the number of valid values, their mean and their sum of squares about it, each as (labels, bands).
    """
    areas = np.bincount(own := labels[lines].ravel())
    rows, owners, sizes = np.flatnonzero(areas), (np.cumsum(areas > 0) - 1)[own], areas[areas > 0]
    x = cube.read(lines).reshape(-1, cube.shape[2])
    if len(sizes) <= MAX_BY_PRODUCT:
        members = (owners == np.arange(len(sizes))[:, None]).astype(x.dtype)
        sums = partial(weighted_sums, members)
    else:
        from scipy.sparse import csr_array

        members, x = csr_array((np.ones(len(x), x.dtype), (owners, np.arange(len(x))))), np.ascontiguousarray(x)
        sums = partial(csr_array.dot, members)
    has_gaps = np.flatnonzero(np.isnan(x @ np.ones(x.shape[1], x.dtype)))
    pixels, bands = np.nonzero(np.isnan(x[has_gaps]))
    gaps, shape = (has_gaps[pixels], bands), (len(sizes), x.shape[1])
    valid = sizes[:, None] - np.bincount(owners[gaps[0]] * shape[1] + bands, minlength=np.prod(shape)).reshape(shape)
    x[gaps] = 0
    rough = (sums(x) / np.maximum(valid, 1)).astype(x.dtype)
    x -= (rough.T @ members).T if x.flags.f_contiguous else members.T @ rough
    x[gaps] = 0
    rest = sums(x) / np.maximum(valid, 1)  # what single precision left of the mean
    return rows, sizes, valid, rough + rest, np.maximum(sums(np.square(x, out=x)) - valid * rest**2, 0)
