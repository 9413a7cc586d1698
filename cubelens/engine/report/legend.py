"""Names and colours of clusters. Every view and export takes them from here."""

from __future__ import annotations

import colorsys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

# Okabe and Ito's colours, then some of Paul Tol's: both sets are made for colour-blind readers.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#56b4e9", "#d55e00"),
    *("#882255", "#999933", "#332288", "#99ddcc", "#bbbbbb"),
)
UNASSIGNED = "Unassigned"
MAX_CLUSTERS = 250


@dataclass(frozen=True)
class Entry:
    name: str
    colour: str
    hidden: bool = False

    @property
    def rgb(self) -> tuple[int, ...]:
        return tuple(bytes.fromhex(self.colour[1:]))


Legend = tuple[Entry, ...]
"""Entry `i` belongs to label `i + 1`."""


def colour(index: int) -> str:
    if index < len(PALETTE):
        return PALETTE[index]
    golden_turn = 0.381966 * index % 1
    rgb = colorsys.hls_to_rgb(golden_turn, (0.35, 0.55, 0.75)[index % 3], 0.65)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


def spare_colour(taken: Iterable[str], start: int = 6) -> str:
    """Return a colour that is not taken. By default it skips the first clusters', so pins and regions stand apart."""
    taken = set(taken)
    return next(candidate for index in count(start) if (candidate := colour(index)) not in taken)


def default_legend(clusters: int) -> Legend:
    return tuple(Entry(f"Cluster {index + 1}", colour(index)) for index in range(clusters))


def label_type(legend: Legend) -> np.dtype:
    """Return the type of a label image: one byte, or two for a large map."""
    return np.min_scalar_type(len(legend))


def colour_table(legend: Legend, *, hide: bool = True) -> np.ndarray:
    """Return the RGBA colour of each label, in at least 256 rows. Unassigned and hidden are transparent black."""
    table = np.zeros((max(256, len(legend) + 1), 4), np.uint8)
    for label, entry in enumerate(legend, 1):
        if not (hide and entry.hidden):
            table[label] = (*entry.rgb, 255)
    return table
