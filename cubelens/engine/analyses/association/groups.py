"""Finding the groups of samples, such as replicates, that must not be split between training and testing."""

from collections.abc import Sequence

import numpy as np


def group_numbers(labels: Sequence[object]) -> np.ndarray:
    """Return a group number for each label. Equal labels share a number, but each empty label gets its own."""
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(object() if label == "" else label, len(numbers)) for label in labels], int)


def merge_groups(*groupings: np.ndarray) -> np.ndarray:
    """Return group numbers under which samples share a group if they do so in any of the groupings."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count = len(groupings[0])
    firsts = [np.unique(groups, return_index=True, return_inverse=True)[1:] for groups in groupings]
    ends = np.tile(np.arange(count), len(firsts)), np.concatenate([first[own] for first, own in firsts])
    return connected_components(csr_array((np.ones(len(ends[0])), ends), (count, count)), directed=False)[1]


def group_equal_rows(values: np.ndarray) -> np.ndarray:
    """Return a group number for each row. Equal rows share a number, and NaN counts as equal to NaN."""
    return group_numbers([row.tobytes() for row in np.nan_to_num(values + 0.0, nan=np.inf)])


def are_among(spectra: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Tell which spectra equal a known one in single precision. Bands that either set lacks altogether do not count."""
    if spectra.shape[1] != known.shape[1]:
        return np.zeros(len(spectra), bool)
    shared = np.isfinite(spectra).any(axis=0) & np.isfinite(known).any(axis=0)
    groups = group_equal_rows(np.vstack([spectra, known], dtype=np.float32)[:, shared])
    return np.isin(groups[: len(spectra)], groups[len(spectra) :]) & shared.any()


def training_parts(folds: np.ndarray) -> np.ndarray:
    """Return masks of (folds + 1, samples): the training samples of each fold, and last all the samples."""
    return np.vstack([folds != np.arange(folds.max() + 1)[:, None], np.ones(len(folds), bool)])
