"""Finding the purest spectra of a scan, as the corners of the largest simplex of its pixels (N-FINDR)."""

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.pca import leading_axes
from cubelens.engine.core.wording import counted

MAX_SWEEPS = 20
STRAYS = 0.01  # of the pixels; those furthest from the simplex's space, such as glints, are no corners
PUREST = 0.01  # of the pixels, at most, are averaged for one endmember
REACH = 3  # times the usual distance of a pixel from the simplex's space


def purest_pixels(x: np.ndarray, count: int) -> list[np.ndarray]:
    """Return the indices of the pixels whose mean is each endmember.

    A corner is the most extreme pixel, and so errs outwards. It is averaged with those that differ from it no more than
    pixels differ from any mixture.
    """
    ordinary = np.arange(len(x))
    for _ in range(2):  # the second time, the strays no longer tilt the space
        mean, axes, _ = leading_axes(x[ordinary], count - 1)
        if axes.shape[1] < count - 1:
            raise CubelensError(f"These spectra hold at most {counted(axes.shape[1] + 1, 'endmember')}. Ask for fewer.")
        points = (centred := x - mean) @ axes[:, : count - 1]
        off = np.sqrt(np.maximum(np.einsum("ij,ij->i", centred, centred) - np.square(points).sum(axis=1), 0))
        ordinary = np.flatnonzero(off <= np.quantile(off, 1 - STRAYS) + 1e-6 * np.abs(points).max())
    groups = []
    for corner in ordinary[_largest_simplex(points[ordinary])]:
        distances = np.linalg.norm(points[ordinary] - points[corner], axis=1)
        nearest = np.argsort(distances, kind="stable")[: 1 + int(PUREST * len(x))]
        groups.append(ordinary[nearest[distances[nearest] <= REACH * np.median(off)]])
    return sorted(groups, key=lambda pixels: x[pixels].mean())


def _largest_simplex(points: np.ndarray) -> list[int]:
    corners = [int(np.square(points).sum(axis=1).argmax())]
    rest = points - points[corners[0]]
    while len(corners) <= points.shape[1]:  # each is the furthest from the space of those before it
        corners.append(int(np.square(rest).sum(axis=1).argmax()))
        direction = rest[corners[-1]] / (np.linalg.norm(rest[corners[-1]]) or 1)
        rest = rest - np.outer(rest @ direction, direction)
    lifted = np.column_stack([points / np.abs(points).max(), np.ones(len(points))])
    for _ in range(MAX_SWEEPS * len(corners)):
        # A point in place of a corner multiplies the volume by its barycentric coordinate.
        gains = np.abs(lifted @ np.linalg.pinv(lifted[corners]))
        point, corner = np.unravel_index(gains.argmax(), gains.shape)
        if gains[point, corner] <= 1 + 1e-9:
            break
        corners[corner] = int(point)
    return corners
