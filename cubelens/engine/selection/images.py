"""Neighbourhoods and borders in masks and label images."""

import numpy as np

EIGHT_WAYS = np.ones((3, 3), bool)


def on_border(image: np.ndarray) -> np.ndarray:
    """Return the values along an image's four sides."""
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def widened(box: tuple[slice, ...], pixels: int) -> tuple[slice, ...]:
    return tuple(slice(max(side.start - pixels, 0), side.stop + pixels) for side in box)
