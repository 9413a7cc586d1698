"""Telling the bulk of an object from its odd pixels, such as a leaf's blade from its veins and lesions."""

from collections import defaultdict

import numpy as np

from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.progress import Progress
from cubelens.engine.preparation.novelty import PIXEL_REACH, coarse
from cubelens.engine.preparation.prepared import PreparedCube

JUDGES = 300  # pixels of each label
FEW_ODD = 0.01  # with a smaller share of odd pixels, all are averaged
TOLERATED = 0.02  # this relative difference is never odd


def typical_labels(scan: PreparedCube, labels: np.ndarray, progress: Progress) -> np.ndarray:
    """`labels`, with 0 for the pixels that lie far from the median of their own label."""
    chances = np.minimum(JUDGES / np.maximum(np.bincount(labels.ravel()), 1), 1)
    blocks = [lines for lines in scan.cube.raster.blocks() if labels[lines].any()]

    def points_in(lines: slice) -> tuple[np.ndarray, np.ndarray]:
        spectra = scan.block(lines)
        return coarse(spectra)[0], labels[lines].ravel() * spectra.usable

    def judges_in(lines: slice) -> tuple[np.ndarray, np.ndarray]:
        points, owners = points_in(lines)
        drawn = (owners > 0) & (np.random.default_rng(lines.start).random(len(owners)) < chances[owners])
        return points[drawn], owners[drawn]

    judges = defaultdict(list)
    for points, owners in map_threads(judges_in, blocks, progress.part(0, 0.5)):
        for owner in np.unique(owners):
            judges[owner].append(points[owners == owner])
    if not judges:
        return labels
    centres, limits = np.zeros((len(chances), points.shape[1])), np.zeros(len(chances))
    for owner, pieces in judges.items():
        centres[owner] = centre = np.median(own := np.vstack(pieces), axis=0)
        limits[owner] = max(
            PIXEL_REACH * np.median(np.linalg.norm(own - centre, axis=1)), TOLERATED * np.linalg.norm(centre)
        )
    typical = np.zeros_like(labels)

    def keep(lines: slice) -> None:
        points, owners = points_in(lines)
        typical[lines] = (owners * (np.linalg.norm(points - centres[owners], axis=1) <= limits[owners])).reshape(
            -1, labels.shape[1]
        )

    map_threads(keep, blocks, progress.part(0.5, 1))
    return typical
