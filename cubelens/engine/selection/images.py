"""Neighbourhoods and borders in masks and label images."""

import numpy as np

EIGHT_CONNECTED = np.ones((3, 3), bool)


def border_values(image: np.ndarray) -> np.ndarray:
    """Return the values along an image's four sides."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def pad_box(box: tuple[slice, ...], pixels: int) -> tuple[slice, ...]:
    """Return a box that is larger by `pixels` on each side."""
    return tuple(slice(max(side.start - pixels, 0), side.stop + pixels) for side in box)
