"""Novelty detection: telling spectra that resemble a model's training pixels from those that do not.

Each cluster's training pixels are summed up by some landmarks. A pixel is familiar if it lies as near to one of its
cluster's landmarks as those pixels did. Spectra are compared in a dozen wide bands, where noise counts little.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.products import product
from cubelens.engine.core.statistics import draw_weighted
from cubelens.engine.preparation.spectra import Spectra

LANDMARKS = 64
PIXELS_PER_LANDMARK = 8
MAX_PIXELS = 4000  # of one cluster
MARGIN = 1.5  # on the 99th percentile of the squared distances
PIXEL_REACH = 3  # times the median distance of a pixel from the means
DRIFT = 0.01  # this relative change is tolerated however tight a cluster is
NOISE_ALLOWANCE = 4  # times a pixel's own squared noise...
MAX_ALLOWANCE = 10  # ...up to this many limits, or a jagged alien would excuse itself


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """A novelty detector with landmarks and a limit on the squared distance for each cluster."""

    tables: Callable[[], tuple[np.ndarray, np.ndarray]]
    """A function that returns the landmarks, as (clusters, landmarks, wide bands), and each cluster's limit."""

    @classmethod
    def of(cls, clusters: Sequence[np.ndarray]) -> NoveltyDetector:
        """Make a detector from each cluster's pixels in wide bands.

        It is fitted on first use, because labelling the training scans does not need it.
        """
        clusters = [points[:: -(-len(points) // MAX_PIXELS)].astype(float) for points in clusters]

        @cache
        def tables() -> tuple[np.ndarray, np.ndarray]:
            with serial_blas():
                landmarks, limits = zip(*map(_fit_landmarks, clusters), strict=True)
            return np.array(landmarks), np.array(limits)

        return cls(tables)

    def widened_for(self, pixels: np.ndarray) -> NoveltyDetector:
        """Return a detector that also accepts single pixels, which scatter more than the means it was fitted on.

        The detector must have one cluster. `pixels` are some of the pixels behind the means, in wide bands.
        """
        landmarks, limits = self.tables()
        tables = landmarks, np.maximum(limits, PIXEL_REACH**2 * np.median(_nearest(pixels, landmarks[0])))
        return NoveltyDetector(lambda: tables)

    def is_inlier(self, spectra: Spectra, winners: np.ndarray) -> np.ndarray:
        """Mark the pixels that resemble the training pixels of their clusters. `winners` count from 0."""
        (points, noise), (centres, units, rows) = spectra.wide, self._around_centres
        order, sizes = np.argsort(winners.astype(np.uint16), kind="stable"), np.bincount(winners, minlength=len(rows))
        points, ends = points.T.take(order, axis=1), np.cumsum(sizes).tolist()
        points -= centres.astype(points.dtype).repeat(sizes, axis=1)
        steps, nearest = np.ones((len(points) + 1, len(order)), np.float32), np.empty(len(order), np.float32)
        np.divide(points, units.astype(points.dtype).repeat(sizes), out=steps[:-1])
        for own_rows, start, stop in zip(rows, [0, *ends], ends, strict=False):
            if start < stop:
                (own_rows @ steps[:, start:stop]).min(axis=0, out=nearest[start:stop])
        distances = np.empty(len(order))
        distances[order] = (nearest + np.einsum("ij,ij->j", steps[:-1], steps[:-1])) * (units**2).repeat(sizes)
        limits = self.tables()[1][winners]
        return distances <= limits + np.minimum(NOISE_ALLOWANCE * noise, MAX_ALLOWANCE * limits)

    @cached_property
    def _around_centres(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each cluster's centre, its unit of length, and the rows that give `_scores` in one product.

        Single precision is enough for the steps from a cluster's centre, in units of its limit.
        """
        landmarks, limits = self.tables()
        centres, units = landmarks.mean(axis=1), np.sqrt(limits) + (limits == 0)
        steps = (landmarks - centres[:, None]) / units[:, None, None]
        return centres.T.copy(), units, np.dstack([-2 * steps, np.square(steps).sum(axis=2)]).astype(np.float32)


def _fit_landmarks(points: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the landmarks of one cluster, seeded by distance and refined by k-means, and the cluster's limit."""
    rng, count = np.random.default_rng(0), int(np.clip(len(points) // PIXELS_PER_LANDMARK, 1, LANDMARKS))
    landmarks, nearest = points[:1], _nearest(points, points[:1])
    while len(landmarks) < count:  # a cluster's thin tails need landmarks too, or they would set its limit
        landmarks = np.vstack([landmarks, points[draw_weighted(np.sqrt(nearest), 1, rng)]])
        nearest = np.minimum(nearest, _nearest(points, landmarks[-1:]))
    for _ in range(4):
        members = _scores(points, landmarks).argmin(axis=0) == np.arange(count)[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        landmarks = np.where(sizes, members @ points / np.maximum(sizes, 1), landmarks)
    limit = MARGIN * np.quantile(_nearest(points, landmarks), 0.99)
    least = DRIFT**2 * np.square(landmarks).sum(axis=1).mean()
    return landmarks[np.arange(LANDMARKS) % count], float(max(limit, least))


def _nearest(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return each point's squared distance to its nearest landmark."""
    return np.maximum(_scores(points, landmarks).min(axis=0) + np.einsum("ij,ij->i", points, points), 0)


def _scores(points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return the squared distances as (landmarks, points), less each point's own squared length."""
    scores = product(-2 * landmarks, points)
    scores += np.square(landmarks).sum(axis=1)[:, None]
    return scores
