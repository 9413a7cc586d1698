"""Folds for cross-validation that never split a group, such as the replicates of a sample or the pixels of a stroke.

Both functions take a group number for each row and return a fold, from 0, for each row. They draw their random numbers
differently, so that exchanging one for the other changes the result of a seed.
"""

import numpy as np


def deal_folds(groups: np.ndarray, count: int, seed: int, classes: np.ndarray | None = None) -> np.ndarray:
    """Deal the shuffled groups to up to `count` folds in turn, class by class if `classes` are given.

    A group takes the class of its first row. With few groups there are fewer folds, so that each gets at least two
    groups, but there are never fewer than two folds.
    """
    _, firsts, owners = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(seed).permutation(np.argsort(firsts))
    if classes is not None:
        order = order[np.argsort(classes[firsts[order]], kind="stable")]
    return (np.argsort(order) % max(min(count, len(order) // 2), 2))[owners]


def deal_folds_within_classes(
    groups: np.ndarray, count: int, rng: np.random.Generator, classes: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """Deal the shuffled groups of each class to `count` folds, so that no fold holds a whole class.

    A class with a single group is dealt row by row instead. Those classes are returned after the folds.
    """
    folds, split_classes = np.empty(len(classes), int), []
    for index in np.unique(classes):
        members = np.flatnonzero(classes == index)
        _, owners = np.unique(groups[members], return_inverse=True)
        if not owners.any():
            owners = np.arange(len(members))
            split_classes.append(int(index))
        folds[members] = (rng.permutation(owners.max() + 1)[owners] + index) % count
    return folds, split_classes
