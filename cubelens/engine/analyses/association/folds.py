"""Parting samples so that nothing that belongs together lies on both sides."""

from collections.abc import Sequence

import numpy as np


def numbered(labels: Sequence[object]) -> np.ndarray:
    """Equal labels get one number. Each empty one stands alone."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(object() if label == "" else label, len(numbers)) for label in labels], int)


def joined(*groupings: np.ndarray) -> np.ndarray:
    """Samples that share a group in any of the groupings share one here."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count = len(groupings[0])
    firsts = [np.unique(groups, return_index=True, return_inverse=True)[1:] for groups in groupings]
    ends = np.tile(np.arange(count), len(firsts)), np.concatenate([first[own] for first, own in firsts])
    return connected_components(csr_array((np.ones(len(ends[0])), ends), (count, count)), directed=False)[1]


def equal_rows(values: np.ndarray) -> np.ndarray:
    return numbered([row.tobytes() for row in np.nan_to_num(values + 0.0, nan=np.inf)])
