"""Following a tray from the scan on which its grid was laid to a scan in which it lies shifted or turned."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.progress import Progress

MAX_ASKEW = 22  # in degrees
COARSE, FINE = 128, 384  # the longest side of the images that are compared, in the first and the second search
MIN_LIKENESS = 0.35  # the correlation of the two foregrounds in and around the grid
RIVAL, COVERED = 0.25, 0.96  # a rival place has this share of the best correlation, and of the most samples in its grid
TURN_COST = 0.002  # of the correlation, for each degree; so a tray is taken as straight unless it shows otherwise
UNMOVED = 0.4  # of a cell


@dataclass(frozen=True, eq=False)
class RigidMotion:
    """A rotation about the middle of the first scan, followed by a shift in pixels."""

    degrees: float
    shift: np.ndarray
    stretch: float

    def apply(self, image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Return the moved image, at the size `shape`."""
        from scipy import ndimage

        cos, sin = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        matrix = np.array([[cos, -sin / self.stretch], [sin * self.stretch, cos]])
        middle = (np.array(image.shape) - 1) / 2
        offset = middle - matrix @ (middle + self.shift)
        order = int(image.dtype.kind == "f")
        return ndimage.affine_transform(image, matrix, offset, shape, order=order, mode="grid-constant")


def find_motion(
    template: np.ndarray, seen: np.ndarray, grid: np.ndarray, cell: np.ndarray, stretch: float, progress: Progress
) -> RigidMotion | None:
    """Return the motion that lays the foreground `template` on `seen`, or None if none fits or several do.

    `grid` marks the grid's pixels in the template, and `cell` is the size of a cell in lines and samples.
    """
    from scipy import ndimage

    if not seen.any():
        return RigidMotion(0, np.zeros(2), stretch)
    progress.report(0)
    template, seen = _without_large_parts(template, seen, grid, cell)
    progress.report(0.1)
    around = ndimage.maximum_filter(grid, np.maximum(cell, 1).astype(int))
    around = around if 0.01 < template[around].mean() < 0.95 else np.ones_like(grid)
    longest = max(*template.shape, *seen.shape)
    coarse, fine = (-(-longest // side) for side in (COARSE, FINE))
    coarse = int(max(min(coarse, cell.min() / 4), fine))
    images = template, around, grid, seen
    degrees, *_ = _best_turn(
        images, coarse, np.arange(-MAX_ASKEW, MAX_ASKEW + 1, 2.0), stretch, progress.part(0.1, 0.4)
    )
    near = degrees + np.arange(-1.5, 2, 0.5)
    degrees, correlation, covered, shifts = _best_turn(images, fine, near, stretch, progress.part(0.4, 1))
    if correlation.max() < MIN_LIKENESS:
        return None
    # Wells repeat, so the tray also fits whole cells further on. It lies where its grid holds all the samples.
    is_peak = correlation == ndimage.maximum_filter(correlation, np.maximum(cell / fine, 1).astype(int), mode="wrap")
    is_peak &= correlation >= RIVAL * correlation.max()
    is_peak &= covered >= covered[is_peak].max() * max(COVERED, 1 - 0.4 * np.sqrt(cell.prod() / grid.sum()))
    rivals = shifts[is_peak][np.argsort(-correlation[is_peak])]
    if (np.abs(rivals - rivals[0]) > 0.75 * cell).any():
        rivals = rivals[(np.abs(rivals) <= UNMOVED * cell).all(axis=1)]
    return RigidMotion(degrees, rivals[0], stretch) if len(rivals) else None


def _without_large_parts(
    template: np.ndarray, seen: np.ndarray, grid: np.ndarray, cell: np.ndarray
) -> list[np.ndarray]:
    """Return both foregrounds without parts larger than a cell, such as a panel, unless that removes the tray."""
    from scipy import ndimage

    def small(image: np.ndarray) -> np.ndarray:
        parts, _ = ndimage.label(image)
        sizes = np.reshape([parts[box].shape for box in ndimage.find_objects(parts)], (-1, 2))
        return np.append(False, (sizes < 1.5 * cell).all(axis=1))[parts]

    samples = small(template)
    return [samples, small(seen)] if 2 * samples[grid].sum() > template[grid].sum() else [template, seen]


def cuts_through(footprints: np.ndarray, seen: np.ndarray) -> bool:
    """Return whether the borders between cells run through samples that would each fit into one cell."""
    from scipy import ndimage

    areas = np.bincount(ndimage.label(seen)[0].ravel())[1:]
    if 2 * areas[areas < np.count_nonzero(footprints == 1)].sum() <= areas.sum():
        return False
    is_border = (ndimage.minimum_filter(footprints, 3) != footprints) & (footprints > 0)
    return bool(is_border.any() and seen[is_border].mean() > 0.5 * seen[footprints > 0].mean())


def _best_turn(
    images: tuple[np.ndarray, ...], step: int, turns: np.ndarray, stretch: float, progress: Progress
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Find the best of the `turns`, in images that are reduced by `step`.

    Return that angle and three arrays over all the shifts after it: the correlation, the amount of foreground inside
    the grid, and the shift itself.
    """
    from scipy import fft, ndimage
    from skimage.transform import downscale_local_mean

    template, around, grid, seen = (downscale_local_mean(image.astype(np.float32), step) for image in images)
    # Blurred, a small sample fits the middle of a large one better than its rim.
    template, seen = (ndimage.gaussian_filter(image, 1) for image in (template, seen))
    size = [fft.next_fast_len(a + b, real=True) for a, b in zip(template.shape, seen.shape, strict=True)]
    plain, squared = fft.rfft2(seen, size), fft.rfft2(seen**2, size)
    pattern = (template - np.average(template, weights=around)) * around

    def turned(image: np.ndarray, degrees: float) -> np.ndarray:
        return np.conj(fft.rfft2(RigidMotion(degrees, np.zeros(2), stretch).apply(image, image.shape), size))

    def correlation(degrees: float) -> np.ndarray:
        window, energy = turned(around, degrees), np.square(pattern).sum()
        spread = fft.irfft2(squared * window, size) - fft.irfft2(plain * window, size) ** 2 / around.sum()
        norm = np.sqrt(energy * np.maximum(spread, 0.02 * energy) + 1e-9)
        return fft.irfft2(plain * turned(pattern, degrees), size) / norm

    scores = [correlation(turn).max() * (1 - TURN_COST * abs(turn)) for turn, _ in progress.each(turns.tolist())]
    best = float(turns[np.argmax(scores)])
    # The transform wraps round, so the positions beyond the scan stand for negative shifts.
    along = (np.r_[:own, own - length : 0] for length, own in zip(size, seen.shape, strict=True))
    shifts = step * np.stack(np.meshgrid(*along, indexing="ij"), axis=-1)
    return best, correlation(best), fft.irfft2(plain * turned(grid, best), size), shifts
