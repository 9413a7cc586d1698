"""Finding materials too rare to win a cluster by cost alone, such as a speck of leaf among kernels.

The sample is cut into many small cells. A small material is a rare group of pixels around one cell's centre
with a wide gap around it. The search uses coarse spectra and plain distances whatever the measure: that is
quick, and the noise of single bands cannot pass for a material.
"""

import numpy as np

from cubelens.engine.core.products import product
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import draw_weighted
from cubelens.engine.prototypes.objective import Objective
from cubelens.engine.prototypes.scene_adapted import AdaptedMeasure

COARSE_BANDS = 24
ROUNDS = 8
CELLS_PER_ROUND = 8
MAX_SHARE = 0.02
MIN_PIXELS = 5
ROUNDING = 1e-5  # of a squared distance in single precision
# Mixed pixels at a speck's rim lie in the gap, so it is taken to end where half as many pixels again are reached.
REACH = 1.5
# The gap's radius over the group's. Without a gap it stays near REACH, and below 2 even at the end of a gradient.
MIN_ISOLATION = 2.5
CHANCE_PIXELS = 10  # a group this small can stand apart by chance, and needs twice the gap


def find_small_materials(
    objective: Objective, max_count: int, rng: np.random.Generator, progress: Progress
) -> list[np.ndarray]:
    """Return the pixel indices of up to `max_count` small materials, the most distinct first."""
    sizes = np.arange(MIN_PIXELS, int(MAX_SHARE * len(objective)) + 1)
    if not max_count or not len(sizes):
        return []
    points = _coarse_spectra(objective)
    lengths = np.square(points).sum(axis=0)
    cells = _cut_into_cells(points, lengths, objective.weight, rng, progress)
    members = (cells == np.unique(cells)[:, None]).astype(np.float32)
    distances = _squared_distances(points @ members.T / members.sum(axis=1), points, lengths)

    reached = (REACH * sizes).astype(int)
    nearest = np.sort(np.partition(distances, reached[-1], axis=1)[:, : reached[-1] + 1], axis=1)
    # A few copies of one odd pixel have no spread at all, so no group counts as tighter than the usual cell.
    radii = np.maximum(nearest[:, sizes - 1], distances.min(axis=0).mean() + ROUNDING)
    gaps = nearest[:, reached]
    isolation = np.sqrt(gaps / radii) / (1 + (CHANCE_PIXELS / sizes) ** 2)
    best = isolation.argmax(axis=1)[:, None]
    radii, gaps, isolation = (np.take_along_axis(values, best, axis=1)[:, 0] for values in (radii, gaps, isolation))

    found: list[np.ndarray] = []
    taken = np.zeros(len(objective), bool)
    for cell in np.argsort(-gaps):
        group = distances[cell] < np.sqrt(radii[cell] * gaps[cell])
        if isolation[cell] > MIN_ISOLATION and len(found) < max_count and not taken[group].any():
            taken |= group
            found.append(np.flatnonzero(group))
    return found


def _coarse_spectra(objective: Objective) -> np.ndarray:
    """Return the spectra as (wide bands, pixels), scaled to lie within -1 to 1.

    Under a scale-free measure only their shapes are kept, because shade is no material. The scene-adapted
    measure has few and quiet coordinates of its own, which take the place of the bands.
    """
    if isinstance(objective.measure, AdaptedMeasure):
        points = objective.measure.features(objective.x).T
    else:
        bands = objective.x.shape[1]
        wide = np.arange(bands) * min(bands, COARSE_BANDS) // bands
        points = product((wide == np.unique(wide)[:, None]) / np.bincount(wide)[wide], objective.x)
    if objective.measure.scale_free:
        points /= np.sqrt(np.einsum("ij,ij->j", points, points)) + np.finfo(points.dtype).tiny
    size = np.abs(points).max()
    points -= points.mean(axis=1, keepdims=True)
    return (points / (max(np.abs(points).max(), 1e-3 * size) or 1)).astype(np.float32)


def _cut_into_cells(
    points: np.ndarray, lengths: np.ndarray, weight: np.ndarray, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    """Return the cell of each pixel. Each round puts new seeds where the earlier ones serve worst."""
    cells, nearest = np.zeros(len(lengths), np.intp), lengths.copy()
    for index in range(ROUNDS):
        progress.report(index / ROUNDS)
        # Squaring once more favours what is far from every seed over what is merely plentiful.
        seeds = points[:, draw_weighted(weight * nearest**2, CELLS_PER_ROUND, rng)]
        for cell, row in enumerate(_squared_distances(seeds, points, lengths), 1 + index * CELLS_PER_ROUND):
            cells[row < nearest] = cell
            np.minimum(nearest, row, out=nearest)
    return cells


def _squared_distances(centres: np.ndarray, points: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the squared distances, as (centres, pixels). `lengths` holds the squared length of each point."""
    distances = (-2 * centres.T) @ points
    distances += lengths
    distances += np.square(centres).sum(axis=0)[:, None]
    return np.maximum(distances, 0, out=distances)
