"""Novelty detection: telling spectra that resemble a model's training pixels from those that do not.

Each cluster's training pixels are summed up by some landmarks. A pixel is familiar if it lies as near to one of its
cluster's landmarks as those pixels did. Spectra are compared in a dozen wide bands, where noise counts little.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.statistics import draw_weighted
from cubelens.engine.preparation.prepared import Spectra

COARSE_BANDS = 12
LANDMARKS = 64
PIXELS_PER_LANDMARK = 8
MAX_PIXELS = 4000  # of one cluster
MARGIN = 1.5  # on the 99th percentile of the squared distances
PIXEL_REACH = 3  # times the median distance of a pixel from the means
DRIFT = 0.01  # this relative change is tolerated however tight a cluster is
NOISE_ALLOWANCE = 4  # times a pixel's own squared noise...
MAX_ALLOWANCE = 10  # ...up to this many limits, or a jagged alien would excuse itself


def wide_bands(bands: int) -> np.ndarray:
    """Return the matrix of (wide bands, bands) that averages neighbouring bands."""
    wide = np.arange(bands) * min(bands, COARSE_BANDS) // bands
    return (wide == np.unique(wide)[:, None]) / np.bincount(wide)[wide]


def in_wide_bands(spectra: Spectra) -> tuple[np.ndarray, np.ndarray]:
    """Return the spectra in wide bands, and each pixel's squared noise in them.

    The spectra have unit length if the analysis discounts brightness. The noise is estimated from the difference
    between odd and even bands.
    """
    bands = spectra.filled.shape[1]
    mean = wide_bands(bands)
    wide = mean.argmax(axis=0)
    signs = (-1.0) ** np.arange(bands)
    weights = np.vstack([mean, mean * (signs - (mean @ signs)[wide])])
    points, noise = np.split((weights.astype(spectra.filled.dtype) @ spectra.filled.T).astype(np.float64), 2)
    scale = np.linalg.norm(points, axis=0) + np.finfo(float).tiny if spectra.preparation.needs_signal else 1
    return (points / scale).T, np.square(noise / scale).sum(axis=0)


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
        clusters = [points[:: -(-len(points) // MAX_PIXELS)].copy() for points in clusters]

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
        (points, noise), (landmarks, limits) = in_wide_bands(spectra), self.tables()
        distances = np.empty(len(points))
        for cluster in np.unique(winners):
            members = winners == cluster
            distances[members] = _nearest(points[members], landmarks[cluster])
        limits = limits[winners]
        return distances <= limits + np.minimum(NOISE_ALLOWANCE * noise, MAX_ALLOWANCE * limits)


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
    scores = (-2 * landmarks) @ points.T
    scores += np.square(landmarks).sum(axis=1)[:, None]
    return scores
