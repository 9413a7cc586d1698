"""Cutting a clump of rounded things at the necks between them."""

import numpy as np

from cubelens.engine.selection.images import EIGHT_CONNECTED

NECK = 0.8  # two parts are separate objects if they join by a neck narrower than this share of the thinner one


def distance_to_edge(inside: np.ndarray, stretch: float = 1.0) -> np.ndarray:
    """Return each pixel's distance from the outside."""
    from scipy import ndimage

    return ndimage.distance_transform_edt(np.pad(inside, 1), sampling=(stretch, 1))[1:-1, 1:-1]


def split_at_necks(clump: np.ndarray, stretch: float) -> np.ndarray:
    """Number the parts from 1, by a watershed of the depth from those peaks that stand clear of their saddles."""
    from scipy import ndimage
    from skimage.morphology import local_maxima, reconstruction
    from skimage.segmentation import watershed

    depth = ndimage.gaussian_filter(distance_to_edge(clump, stretch), 1)
    peaks, found = ndimage.label(local_maxima(reconstruction(NECK * depth - 0.5, depth)) & clump, EIGHT_CONNECTED)
    return watershed(-depth, peaks, mask=clump, connectivity=2) if found > 1 else clump.astype(np.int32)
