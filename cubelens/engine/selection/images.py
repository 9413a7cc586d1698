"""Neighbourhoods and borders in masks and label images, and the cutting of clumps at their necks."""

import numpy as np

from cubelens.engine.core.progress import Progress

EIGHT_CONNECTED = np.ones((3, 3), bool)
NECK = 0.8  # two parts are separate objects if they join by a neck narrower than this share of the thinner one


def border_values(image: np.ndarray) -> np.ndarray:
    """Return the values along an image's four sides."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def pad_box(box: tuple[slice, ...], pixels: int) -> tuple[slice, ...]:
    """Return a box that is larger by `pixels` on each side."""
    return tuple(slice(max(side.start - pixels, 0), side.stop + pixels) for side in box)


def distance_to_edge(inside: np.ndarray, stretch: float = 1.0) -> np.ndarray:
    """Return each pixel's distance from the outside."""
    from scipy import ndimage

    return ndimage.distance_transform_edt(np.pad(inside, 1), sampling=(stretch, 1))[1:-1, 1:-1]


def split_at_necks(clump: np.ndarray, stretch: float, progress: Progress) -> np.ndarray:
    """Number the parts from 1, by a watershed of the depth from those peaks that stand clear of their saddles."""
    from scipy import ndimage
    from skimage.morphology import local_maxima, reconstruction
    from skimage.segmentation import watershed

    depth = ndimage.gaussian_filter(distance_to_edge(clump, stretch), 1)
    progress.report(0.1)
    plateaus = reconstruction(NECK * depth - 0.5, depth)
    progress.report(0.5)
    peaks, found = ndimage.label(local_maxima(plateaus) & clump, EIGHT_CONNECTED)
    progress.report(0.6)
    return watershed(-depth, peaks, mask=clump, connectivity=2) if found > 1 else clump.astype(np.int32)
