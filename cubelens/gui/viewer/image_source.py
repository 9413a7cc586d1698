"""The source of the viewer's picture, and how its values are read."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.cube import display
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.derived_maps import DissimilarityMap, MembershipMap
from cubelens.engine.model.layers import LayerImage
from cubelens.engine.selection.indices import Index

Levels = tuple[float, float]


@dataclass(frozen=True)
class ImageSource:
    """A cube and what is shown of it: a composite, an index, a derived map, a layer or the band of a number."""

    cube: Cube
    shown: display.Composite | Index | MembershipMap | DissimilarityMap | LayerImage | int

    @property
    def label(self) -> str:
        if isinstance(self.shown, int):
            return f"{self.cube.quantity.label} at {self.cube.axis.band_name(self.shown)}"
        return "" if isinstance(self.shown, display.Composite) else self.shown.name

    def read(self, window: display.Window, progress: Progress) -> tuple[np.ndarray, Levels]:
        """Return the values in a window, and the range that holds most of them."""
        cube, shown = self.cube, self.shown
        if isinstance(shown, display.Composite):
            return display.read_composite(cube, shown, window, progress), (0, 1)
        if isinstance(shown, MembershipMap):
            return shown.image(cube, window, progress), (0, 1)
        if isinstance(shown, LayerImage):
            return shown.image(cube, window), shown.layer.levels
        if not isinstance(shown, int):
            values = shown.image(cube, window, progress)
            return values, finite_quantiles(values[:: 1 + len(values) // 200], 0.01, 0.99)
        values = display.read_bands(cube, slice(shown, shown + 1), window, progress)
        return values, (cube.band_statistics.low[shown], cube.band_statistics.high[shown])
