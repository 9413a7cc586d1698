"""Layers that are computed from the scan when they are wanted, so that a run takes no more room than its labels."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.display import WHOLE, Window
from cubelens.engine.model.blocks import map_blocks, over_window
from cubelens.engine.model.layers import LayerImage
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.spectra import Spectra

if TYPE_CHECKING:
    from cubelens.engine.model.model import Model

HELD_VALUES = 2**25  # of all the layers that were computed last
SMALL_WINDOW = 1 / 32  # of the pixels; anything larger is worth computing whole

_held: WeakKeyDictionary[LayerSource, np.ndarray] = WeakKeyDictionary()
_lock = threading.Lock()


def can_be_held(layers: int, pixels: int) -> bool:
    return layers * pixels <= HELD_VALUES


@dataclass(frozen=True, eq=False)
class LayerSource:
    """The layers that a model gives to the labelled pixels of one scan."""

    model: Model
    labels: PackedImage

    def images(self) -> tuple[LayerImage, ...]:
        return tuple(LayerImage(layer, self, index) for index, layer in enumerate(self.model.layers))

    def hold(self, values: np.ndarray) -> None:
        """Keep all the layers at hand, in place of those that have been held the longest."""
        values.flags.writeable = False
        with _lock:
            _held[self] = values
            while sum(one.size for one in _held.values()) > HELD_VALUES:
                del _held[next(iter(_held))]

    def read(self, layers: Sequence[int], cube: Cube | None, window: Window, progress: Progress) -> list[np.ndarray]:
        """Return some layers within a window."""
        if (values := _held.get(self)) is not None:
            return [values[layer][window] for layer in layers]
        if cube is None:
            raise CubelensError(f"The values of {self.model.title} need their scan, which is offline or has changed.")
        cube.raster.check_unchanged()
        prepared, labels, count = PreparedCube(cube, self.model.preparation), self.labels.array, len(self.model.layers)
        if labels[window].size >= SMALL_WINDOW * labels.size and can_be_held(count, labels.size):
            self.hold(values := self._whole(range(count), prepared, progress))
            return [values[layer][window] for layer in layers]
        if window == WHOLE:
            return list(self._whole(layers, prepared, progress))
        image = over_window(prepared, lambda spectra: self._values(spectra, layers), window, progress)
        return [np.where(labels[window] > 0, layer, np.nan) for layer in np.moveaxis(image, 2, 0)]

    def _whole(self, layers: Sequence[int], prepared: PreparedCube, progress: Progress) -> np.ndarray:
        labels = self.labels.array
        values = np.full((len(layers), *labels.shape), np.nan, np.float32)

        def fill(lines: slice, spectra: Spectra) -> None:
            block = self._values(spectra, layers).T.reshape(values[:, lines].shape)
            np.copyto(values[:, lines], block, where=labels[lines] > 0)

        map_blocks(self.model.parts_with_context, prepared, fill, progress)
        return values

    def _values(self, spectra: Spectra, layers: Sequence[int]) -> np.ndarray:
        values = self.model.predict_block(spectra).values
        assert values is not None
        return values[:, layers]
