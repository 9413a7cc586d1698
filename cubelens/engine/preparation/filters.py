"""A linear filter along the bands, such as binning or Savitzky-Golay's."""

from collections.abc import Sequence

import numpy as np

from cubelens.engine.core.parallel import slices

BANDS_AT_ONCE = 8


class Filter:
    """Each new band is a weighted sum of some neighbouring bands, and nothing reaches from one segment into the next.

    For each segment, `rows` has the first band of each sum, and the weights as (new bands, window). The filter is kept
    as small dense blocks, which BLAS multiplies several times sooner than a sparse matrix.
    """

    def __init__(self, rows: Sequence[tuple[np.ndarray, np.ndarray]], lengths: Sequence[int]) -> None:
        self._blocks: list[tuple[slice, slice, np.ndarray]] = []
        self.count, self._bands = 0, 0
        for (starts, weights), length in zip(rows, lengths, strict=True):
            for new in slices(len(starts), BANDS_AT_ONCE):
                first, windows = starts[new.start], starts[new, None] + np.arange(weights.shape[1])
                block = np.zeros((len(windows), windows.max() + 1 - first))
                np.put_along_axis(block, windows - first, weights[new], axis=1)
                block = block[:, : length - first]
                old = slice(self._bands + first, self._bands + first + block.shape[1])
                self._blocks.append((slice(self.count + new.start, self.count + new.stop), old, block))
            self.count, self._bands = self.count + len(starts), self._bands + length

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Filter spectra of (pixels, bands), in their own precision."""
        result = np.empty((self.count, len(x)), x.dtype)
        for new, old, block in self._blocks:
            np.matmul(block.astype(x.dtype), x[:, old].T, out=result[new])
        return result.T

    def on_bands(self, weights: np.ndarray) -> np.ndarray:
        """Turn weights on the new bands, along the first axis, into those that do the same on the old ones."""
        result = np.zeros((self._bands, *weights.shape[1:]))
        for new, old, block in self._blocks:
            result[old] += block.T @ weights[new]
        return result
