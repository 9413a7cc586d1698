"""Finding the tape, labels and reference panels among samples: rectangles of a material that no sample is made of."""

import numpy as np

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import unit_length
from cubelens.engine.selection.images import pad_box

MATERIAL_ANGLE = np.radians(10)  # spectra within this angle of each other are of one material
MAX_MATERIALS, MIN_MATERIAL_SHARE = 24, 0.003  # a material must hold at least this share of the pixels
MIN_AREA = 120  # in pixels; a smaller disc cannot be told from a square
CORNERED, COMPACT = 0.3, 1.08  # a rectangle scores 0.43 and 1.05, and an ellipse 0 and 1
MAX_FIXTURES = 0.4  # of the foreground


def materials_among(points: np.ndarray) -> np.ndarray:
    """Return the unit spectra of the commonest materials among (pixels, wide bands)."""
    left, found = unit_length(points[:: 1 + len(points) // 1500]), list[np.ndarray]()
    fewest = max(MIN_MATERIAL_SHARE * len(left), 2)
    is_alike = left @ left.T > np.cos(MATERIAL_ANGLE)
    is_left = np.ones(len(left), bool)
    while (
        len(found) < MAX_MATERIALS and (counts := (is_alike & is_left).sum(axis=1) * is_left).max(initial=0) >= fewest
    ):
        members = is_alike[counts.argmax()] & is_left
        found.append(left[members].mean(axis=0))
        is_left &= ~members
    return unit_length(np.reshape(found, (-1, points.shape[1])))


def material_of(points: np.ndarray, materials: np.ndarray) -> np.ndarray | int:
    """Return the number of the material that each point is most like, counted from 1."""
    return (points @ materials.T).argmax(axis=1) + 1 if len(materials) else 0


def fixtures(inside: np.ndarray, material: np.ndarray, progress: Progress) -> np.ndarray:
    """Mark the fixtures in the foreground `inside`. If the samples are rectangles too, nothing is marked."""
    from scipy import ndimage

    found, whole = np.zeros_like(inside), np.count_nonzero(inside)
    material = material * inside
    areas = np.bincount(material.ravel())
    candidates = [number for number, area in enumerate(areas) if number and MIN_AREA <= area <= MAX_FIXTURES * whole]
    for number, step in progress.part(0, 0.8).each(candidates):
        found |= _mark_rectangles(material == number, inside, step)
    if not found.any() or found.sum() > MAX_FIXTURES * whole:
        return np.zeros_like(inside)
    samples = ndimage.binary_fill_holes(inside & ~found)
    return found & ~samples & ~_mark_rectangles(samples, samples, progress.part(0.8, 1)).any()


def _mark_rectangles(pixels: np.ndarray, inside: np.ndarray, progress: Progress) -> np.ndarray:
    """Mark the rectangles of `pixels` that lie in the open, and the scraps that cling to samples.

    Nothing is marked unless such rectangles make up most of `pixels`.
    """
    from scipy import ndimage

    parts, count = ndimage.label(pixels)
    areas, is_rectangle = np.bincount(parts.ravel()), np.zeros(count + 1, bool)
    for number, box in enumerate(ndimage.find_objects(parts), 1):
        if areas[number] >= MIN_AREA:
            progress.report(number / count)
            box = pad_box(box, 2)
            own = ndimage.binary_fill_holes(parts[box] == number)
            around = inside[box][ndimage.binary_dilation(own, iterations=2) & ~own]
            is_rectangle[number] = 2 * around.sum() <= around.size and _is_rectangle(own)
    if 2 * areas[is_rectangle].sum() <= np.count_nonzero(pixels):
        return np.zeros_like(pixels)
    clings = np.bincount(parts[ndimage.maximum_filter(inside & ~pixels, 3)], minlength=count + 1) > 0
    return (is_rectangle | clings)[parts] & pixels


def _is_rectangle(own: np.ndarray) -> bool:
    """Return whether a shape is a rectangle.

    When it is scaled to an equal spread in all directions, any rectangle is a square, and any ellipse is a disc.
    """
    pixels = np.argwhere(own)
    points = pixels - pixels.mean(axis=0)
    spread = np.cov(points.T) + np.eye(2) / 12
    even = points @ np.linalg.cholesky(np.linalg.inv(spread)) @ [1, 1j]
    corners = abs(np.mean(even**4)) / np.mean(np.abs(even) ** 4)
    return bool(corners > CORNERED and 4 * np.pi * np.sqrt(np.linalg.det(spread)) < COMPACT * len(points))
