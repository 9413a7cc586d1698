"""Parting samples so that nothing that belongs together lies on both sides."""

from collections.abc import Sequence

import numpy as np

from cubelens.engine.analyses.association.targets import Targets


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


def deal_folds(groups: np.ndarray, targets: Targets, wanted: int, seed: int) -> np.ndarray:
    """Each sample's fold. Groups are dealt in turn, class by class, and at least two to a fold."""
    _, firsts, owners = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(np.argsort(firsts))
    if targets.kind == "classes":
        order = order[np.argsort(targets.data[firsts[order]].argmax(axis=1), kind="stable")]
    return (np.argsort(order) % max(min(wanted, len(order) // 2), 2))[owners]
