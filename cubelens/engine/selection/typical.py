"""Telling the bulk of an object from its odd pixels, such as a leaf's blade from its veins and lesions."""

from collections import defaultdict

import numpy as np

from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.progress import Progress
from cubelens.engine.preparation.novelty import PIXEL_REACH
from cubelens.engine.preparation.prepared import PreparedCube

PIXELS_PER_LABEL = 300  # about this many pixels of each label give its median and its limit
MIN_OUTLIER_SHARE = 0.01  # with a smaller share of odd pixels, all are averaged
TOLERANCE = 0.02  # this relative difference is never odd


def typical_labels(scan: PreparedCube, labels: np.ndarray, progress: Progress) -> np.ndarray:
    """Return `labels` with 0 for the pixels that lie far from the median spectrum of their own label."""
    chances = np.minimum(PIXELS_PER_LABEL / np.maximum(np.bincount(labels.ravel()), 1), 1)
    blocks = [lines for lines in scan.cube.raster.blocks() if labels[lines].any()]

    def points_in(lines: slice) -> tuple[np.ndarray, np.ndarray]:
        spectra = scan.block(lines)
        return spectra.wide[0], labels[lines].ravel() * spectra.usable

    def draw_from(lines: slice) -> tuple[np.ndarray, np.ndarray]:
        points, owners = points_in(lines)
        is_drawn = (owners > 0) & (np.random.default_rng(lines.start).random(len(owners)) < chances[owners])
        return points[is_drawn], owners[is_drawn]

    drawn = defaultdict(list)
    for points, owners in map_threads(draw_from, blocks, progress.part(0, 0.5)):
        for owner in np.unique(owners):
            drawn[owner].append(points[owners == owner])
    if not drawn:
        return labels
    centres, limits = np.zeros((len(chances), points.shape[1])), np.zeros(len(chances))
    for owner, pieces in drawn.items():
        centres[owner] = centre = np.median(own := np.vstack(pieces), axis=0)
        scatter = np.median(np.linalg.norm(own - centre, axis=1))
        limits[owner] = max(PIXEL_REACH * scatter, TOLERANCE * np.linalg.norm(centre))
    typical = np.zeros_like(labels)

    def keep(lines: slice) -> None:
        points, owners = points_in(lines)
        is_typical = np.linalg.norm(points - centres[owners], axis=1) <= limits[owners]
        typical[lines] = (owners * is_typical).reshape(-1, labels.shape[1])

    map_threads(keep, blocks, progress.part(0.5, 1))
    return typical
