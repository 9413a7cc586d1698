"""Colours for clusters that suit what they cover, so that leaves are green and a tray is grey."""

from dataclasses import replace

import numpy as np

from cubelens.engine.cube.display import MAX_COLOUR_DISTANCE, RGB_WAVELENGTHS, SCREEN_GAMMA
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.report.legend import PALETTE, Legend, colour

# The two matrices of Ottosson's Oklab, in which equal distances look about equally different.
TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
TO_OKLAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])
GREY_CHROMA, FULL_CHROMA = 0.02, 0.08  # natural colours are dull, so hue counts in full from a low chroma on
LIGHTNESS_WEIGHT = 0.7
OLIVE = "#999933"  # it is left out, since foliage would take it and look withered
NATURAL = ("#117733", "#555555")  # a leaf green and a dark grey, which are also among Paul Tol's colours


def with_suited_colours(legend: Legend, means: np.ndarray, sizes: np.ndarray, preparation: Preparation) -> Legend:
    """Give each cluster the colour of the palette that is nearest its own, and no two the same. Large ones count most.

    A scan without visible light has no colours of its own, and its legend is returned as it is.
    """
    if (own := _true_colours(means, preparation)) is None:
        return legend
    usual = map(colour, range(max(len(legend), len(PALETTE))))
    palette = [*(one for one in usual if one != OLIVE), *NATURAL]
    offered = np.array([list(bytes.fromhex(one[1:])) for one in palette]) / 255
    distances = np.square(_place(own)[:, None] - _place(offered)).sum(axis=2)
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


def _place(rgb: np.ndarray) -> np.ndarray:
    """Place colours mainly by their hue, since a dark or dull leaf is still green. Greys lie in the middle."""
    lightness, *ab = TO_OKLAB @ np.cbrt(TO_CONES @ rgb.T**SCREEN_GAMMA)
    chroma = np.hypot(*ab).clip(GREY_CHROMA)
    strength = np.interp(chroma, (GREY_CHROMA, FULL_CHROMA), (0, 1))
    return np.column_stack([*(ab * strength / chroma), LIGHTNESS_WEIGHT * lightness])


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
