"""Colours for clusters that suit what they cover, so that leaves are green and a tray is grey."""

from dataclasses import replace

import numpy as np

from cubelens.engine.cube.display import MAX_COLOUR_DISTANCE, RGB_WAVELENGTHS, SCREEN_GAMMA
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.report.legend import PALETTE, Legend, colour

OPPONENT = np.array([[1, -1, 0], [0.5, 0.5, -1]]) * [[3**0.5 / 2], [1]]  # red to green, and yellow to blue
CHROMA_BOOST = 2.5  # natural colours are far duller than those of the palette
MIN_CHROMA = 0.1  # less than this looks grey
LIGHTNESS_WEIGHT = 0.5
NATURAL = ("#117733", "#555555")  # a leaf green and a dark grey, which are also among Paul Tol's colours


def with_suited_colours(legend: Legend, means: np.ndarray, sizes: np.ndarray, preparation: Preparation) -> Legend:
    """Give each cluster the colour of the palette that is nearest its own, and no two the same. Large ones count most.

    A scan without visible light has no colours of its own, and its legend is returned as it is.
    """
    if (own := _true_colours(means, preparation)) is None:
        return legend
    palette = [*map(colour, range(max(len(legend), len(PALETTE)))), *NATURAL]
    offered = np.array([list(bytes.fromhex(one[1:])) for one in palette]) / 255
    distances = np.square(_place(own, CHROMA_BOOST)[:, None] - _place(offered, 1)).sum(axis=2)
    order = _assign(np.pad(distances * np.sqrt(sizes)[:, None], ((0, len(palette) - len(legend)), (0, 0))))
    return tuple(replace(entry, colour=palette[index]) for entry, index in zip(legend, order, strict=False))


def _true_colours(means: np.ndarray, preparation: Preparation) -> np.ndarray | None:
    """Return the red, green and blue of each mean spectrum as the viewer shows them, from 0 to 1."""
    if preparation.wavelengths is None or preparation.quantity is Quantity.ABSORBANCE:
        return None
    misses = np.where(
        np.isfinite(means).all(axis=0), np.abs(RGB_WAVELENGTHS[:, None] - preparation.wavelengths), np.inf
    )
    if misses.min(axis=1).max() > MAX_COLOUR_DISTANCE:
        return None
    rgb = means[:, misses.argmin(axis=1)].clip(0)
    # Without a white reference, each channel's own top stands in for a white balance.
    top = rgb.max(axis=None if preparation.quantity is Quantity.REFLECTANCE else 0)
    return (rgb / np.where(top > 0, top, 1)) ** (1 / SCREEN_GAMMA)


def _place(rgb: np.ndarray, boost: float) -> np.ndarray:
    """Place colours by hue and saturation, and less by lightness, since a dark leaf is still green."""
    chroma = rgb @ OPPONENT.T / (rgb.max(axis=1, keepdims=True) + 0.1)
    strength = np.linalg.norm(chroma, axis=1, keepdims=True).clip(MIN_CHROMA)
    chroma *= np.minimum(boost * (strength - MIN_CHROMA), 1) / strength
    return np.column_stack([chroma, LIGHTNESS_WEIGHT * rgb.mean(axis=1)])


def _assign(costs: np.ndarray) -> np.ndarray:
    """Give each row its own column, by making the best swap for as long as one lowers the total cost.

    SciPy solves this exactly, but importing its solver takes as long as clustering a large scan.
    """
    order = np.arange(len(costs))
    while True:
        taken = costs[:, order]
        gains = np.diag(taken)[:, None] + np.diag(taken) - taken - taken.T
        if not gains.max() > 1e-9:
            return order
        pair = list(np.unravel_index(gains.argmax(), gains.shape))
        order[pair] = order[pair[::-1]]
