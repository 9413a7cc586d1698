"""Following a tray from the scan on which its grid was laid to a scan in which it lies shifted or turned."""

from dataclasses import dataclass

import numpy as np

MOST_ASKEW = 22  # degrees
COARSE, FINE = 128, 384  # the longest side of the images that are compared
LEAST_OVERLAP = 0.5  # of the smaller of the two foregrounds
TURN_COST = 0.002  # of the overlap, for each degree; so a tray is taken as straight unless it shows otherwise
UNMOVED = 0.25  # of a cell


@dataclass(frozen=True, eq=False)
class Move:
    """A turn about the middle of the first scan, and then a shift in pixels."""

    degrees: float
    shift: np.ndarray
    stretch: float

    def of(self, image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        from scipy import ndimage

        cos, sin = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        matrix = np.array([[cos, -sin / self.stretch], [sin * self.stretch, cos]])
        middle = (np.array(image.shape) - 1) / 2
        offset = middle - matrix @ (middle + self.shift)
        order = int(image.dtype.kind == "f")
        return ndimage.affine_transform(image, matrix, offset, shape, order=order, mode="grid-constant")


def find_move(template: np.ndarray, seen: np.ndarray, cell: np.ndarray, cells: int, stretch: float) -> Move | None:
    """The move that lays the foreground `template` on `seen`, or None if none fits or several do.

    `cell` is the size of a cell in lines and samples, and `cells` their number along the grid's longer side.
    """
    if not seen.any():
        return Move(0, np.zeros(2), stretch)
    longest = max(*template.shape, *seen.shape)
    coarse, fine = (-(-longest // side) for side in (min(max(COARSE, 6 * cells), FINE), FINE))
    degrees, _, _ = _best_turn(template, seen, coarse, np.arange(-MOST_ASKEW, MOST_ASKEW + 1, 2.0), stretch)
    degrees, overlaps, shifts = _best_turn(template, seen, fine, degrees + np.arange(-1.5, 2, 0.5), stretch)
    # Wells repeat, so a tray with an empty side fits as well one cell further on.
    fits = overlaps >= overlaps.max() * (1 - 0.5 / max(cells, 4))
    rivals, best = shifts[fits], shifts[fits][overlaps[fits].argmax()]
    if (np.abs(rivals - best) > 0.75 * cell).any():
        is_unmoved = (np.abs(rivals) <= UNMOVED * cell).all(axis=1)
        if not is_unmoved.any():
            return None
        best = rivals[(overlaps[fits] * is_unmoved).argmax()]
    return Move(degrees, best, stretch) if overlaps.max() >= LEAST_OVERLAP else None


def cuts_through(footprints: np.ndarray, seen: np.ndarray) -> bool:
    """Whether the borders between cells run through samples that would each fit into one."""
    from scipy import ndimage

    areas = np.bincount(ndimage.label(seen)[0].ravel())[1:]
    if 2 * areas[areas < np.count_nonzero(footprints == 1)].sum() <= areas.sum():
        return False
    is_border = (ndimage.minimum_filter(footprints, 3) != footprints) & (footprints > 0)
    return bool(is_border.any() and seen[is_border].mean() > 0.5 * seen[footprints > 0].mean())


def _best_turn(
    template: np.ndarray, seen: np.ndarray, step: int, turns: np.ndarray, stretch: float
) -> tuple[float, np.ndarray, np.ndarray]:
    """The turn; how far the two overlap after it for each shift; and those shifts."""
    from scipy import fft, ndimage
    from skimage.transform import downscale_local_mean

    ours, theirs = (downscale_local_mean(image.astype(np.float32), step) for image in (template, seen))
    size = [fft.next_fast_len(a + b, real=True) for a, b in zip(ours.shape, theirs.shape, strict=True)]
    spectrum = fft.rfft2(theirs, size) / min(np.square(ours).sum(), np.square(theirs).sum())

    def overlaps(degrees: float) -> np.ndarray:
        turned = Move(degrees, np.zeros(2), stretch).of(ours, ours.shape)
        return fft.irfft2(spectrum * np.conj(fft.rfft2(turned, size)), size)

    best = max(turns.tolist(), key=lambda degrees: overlaps(degrees).max() * (1 - TURN_COST * abs(degrees)))
    along = (
        np.where((index := np.arange(length)) < own, index, index - length)
        for length, own in zip(size, theirs.shape, strict=True)
    )
    shifts = step * np.stack(np.meshgrid(*along, indexing="ij"), axis=-1)
    # Small samples fit large ones in many places, of which the middle is the right one.
    return best, ndimage.gaussian_filter(overlaps(best), 1, mode="wrap"), shifts
