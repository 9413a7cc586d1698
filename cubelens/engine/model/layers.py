"""What a model gives each pixel: a label, and a value in each of its layers."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.display import WHOLE, Window


@dataclass(frozen=True)
class Layer:
    """A value that a model gives each pixel, such as a predicted concentration."""

    name: str
    """The short name, which files and columns take."""
    title: str
    """The text on its colour bar."""
    levels: tuple[float, float]
    """The ends of its colour scale, which are the same for every scan."""


@dataclass(frozen=True, eq=False)
class Block:
    """A model's answer for some pixels."""

    labels: np.ndarray
    """Each pixel's label from 1, or 0 for none. A model without clusters gives 1 to each pixel that has values."""
    values: np.ndarray | None = None
    """The values as (pixels, layers), if the model has layers. Those of a pixel with the label 0 are dropped."""


@dataclass(frozen=True)
class LayerImage:
    """One layer on one scan. Each is packed alone, so that showing one does not unpack the others."""

    layer: Layer
    packed: PackedImage
    """The values as (lines, samples), with NaN where a pixel has no label."""

    @property
    def name(self) -> str:
        return self.layer.title

    def image(self, cube: Cube, window: Window = WHOLE, progress: Progress = SILENT) -> np.ndarray:
        return self.packed.array[window]


def pack_layers(layers: tuple[Layer, ...], values: np.ndarray) -> tuple[LayerImage, ...]:
    """Pack values of (layers, lines, samples)."""
    return tuple(LayerImage(layer, PackedImage.of(image)) for layer, image in zip(layers, values, strict=True))


@dataclass(frozen=True)
class ObjectPrediction:
    """What a model says about one whole object."""

    cells: tuple[float | str, ...] = ()
    """An entry for each of the model's `object_columns`, or none at all."""
    note: str = ""
    """The reason why there are no entries."""
