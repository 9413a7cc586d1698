"""The objective of a mapping: the correlation, over pairs of samples, between mapped and reference distances."""

import numpy as np

from cubelens.engine.analyses.association.targets import Targets

MIN_PARTNERS = 3


def draw_pairs(count: int, max_pairs: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the first and the second indices of pairs among `count` samples.

    All pairs are returned if there are at most `max_pairs`. Otherwise about that many are drawn, with every sample in
    equally many.
    """
    steps = max(max_pairs // max(count, 1), MIN_PARTNERS)
    if 2 * steps >= count - 1:
        first, second = np.triu_indices(count, 1)
        return first, second
    order = np.random.default_rng(0).permutation(count)
    return np.tile(order, steps), np.concatenate([np.roll(order, step + 1) for step in range(steps)])


def pair_distances(points: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Euclidean distance between the two rows of `points` in each pair."""
    return np.linalg.norm(points[first] - points[second], axis=1)


def correlation(mapped: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return Pearson's r of each row of `mapped` with `reference`, or 0 where either is constant.

    Pairs whose reference is NaN are left out.
    """
    known = np.isfinite(reference)
    if not known.any():
        return np.zeros(mapped.shape[:-1])
    mapped, reference = (one[..., known] - one[..., known].mean(axis=-1, keepdims=True) for one in (mapped, reference))
    return mapped @ reference / np.maximum(np.linalg.norm(mapped, axis=-1) * np.linalg.norm(reference), 1e-100)


class Pairs:
    """A fixed draw of pairs of samples, with their reference distances."""

    def __init__(self, targets: Targets, max_pairs: int) -> None:
        from scipy.sparse import csr_array

        first, second = draw_pairs(len(targets), max_pairs)
        distances = targets.distances(first, second)
        known = np.isfinite(distances)
        count = int(known.sum())
        ends = np.column_stack([first[known], second[known]]).ravel()
        signs = np.tile([1.0, -1.0], count)
        self._difference = csr_array((signs, ends, 2 * np.arange(count + 1)), (count, len(targets)))
        centred = distances[known] - distances[known].sum() / max(count, 1)
        size = np.linalg.norm(centred)
        self.distances_vary = bool(size > 1e-9 * np.linalg.norm(distances[known]))
        self._reference = centred / (size or 1)

    def correlation(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return r for each of several mappings, and its derivative by `y`.

        `y` holds the mapped spectra, as (samples, mappings, dimensions).
        """
        differences = (self._difference @ y.reshape(len(y), -1)).reshape(-1, *y.shape[1:])
        if y.shape[2] == 1:
            lengths = np.abs(differences[..., 0])
        else:
            lengths = np.sqrt(np.einsum("pmd,pmd->pm", differences, differences))
        slopes = lengths - lengths.mean(axis=0)
        size = np.sqrt(np.einsum("pm,pm->m", slopes, slopes)) + 1e-100
        r = self._reference @ slopes / size
        slopes *= -r / size
        slopes += self._reference[:, None]
        lengths += 1e-100  # equal points have no direction, and stay 0
        slopes /= lengths
        differences *= slopes[..., None]
        return r, (self._difference.T @ differences.reshape(len(differences), -1)).reshape(y.shape) / size[:, None]
