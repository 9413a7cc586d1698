"""What the viewer's picture is of. The user makes a `PictureChoice`, and an `ImageSource` reads it from one scan."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.cube import display
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.model.layers import LayerImage, read_layers
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.bands import kept_bands
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.selection.indices import Index

Levels = tuple[float, float]
MODES = {
    "composite": "True colour",
    "rgb": "Three bands",
    "band": "One band",
    "index": "Index",
    "membership": "Membership",
    "uncertainty": "Uncertainty",
    "dissimilarity": "Dissimilarity",
    "layer": "Values",
    "layers": "Three values",
}


@dataclass(frozen=True)
class PictureChoice:
    """The mode of the picture, with what was last chosen in each mode."""

    mode: str = "composite"
    band: int | None = None
    rgb: tuple[int, ...] = ()
    index: Index | None = None
    layer: int = 0
    layers: tuple[int, ...] = (0, 1, 2)
    """The layers that are shown as red, green and blue."""

    @property
    def layers_in_view(self) -> tuple[int, ...]:
        return {"layer": (self.layer,), "layers": self.layers}.get(self.mode, ())

    def on_other_bands(self) -> "PictureChoice":
        """Forget the choices that name bands."""
        mode = "composite" if self.mode in ("rgb", "band", "index") else self.mode
        return PictureChoice(mode, layer=self.layer, layers=self.layers)

    def for_run(self, run: Run | None) -> "PictureChoice":
        """Return the first picture of another run. One without clusters opens on its first layers."""
        mode = "composite" if self.layers_in_view else self.mode
        if run and run.scans and not run.model.has_labels:
            mode = "layers" if run.model.has_composite else "layer"
        return replace(self, mode=mode, layer=0, layers=PictureChoice.layers)


@dataclass(frozen=True)
class ImageSource:
    """An image of a scan, of which any window can be read."""

    cube: Cube
    subject: object
    """What is shown. Two sources of one cube and one subject give the same image."""
    title: str = field(compare=False)
    """The text on its colour bar. A colour picture has none."""
    read: Callable[[display.Window, Progress], np.ndarray] = field(compare=False)
    levels: Levels | None = field(default=None, compare=False)
    """The range that holds most of its values, if that is known before it is read."""
    is_slow: bool = False
    """Whether reading it takes a pass through the whole cube."""
    within: tuple[Step, ...] = ()
    """The steps of a mask outside which it is blank."""

    def usual_range(self, values: np.ndarray) -> Levels:
        return self.levels or finite_quantiles(values[:: 1 + len(values) // 200], 0.01, 0.99)


def usual_composite(cube: Cube) -> display.Composite:
    """Choose the bands of a colour picture, whatever range of bands is analysed."""
    return display.choose_composite(cube, kept_bands(cube, PreparationSettings()))


def composite_source(cube: Cube, composite: display.Composite) -> ImageSource:
    return ImageSource(cube, composite, "", lambda *where: display.read_composite(cube, composite, *where), (0, 1))


def band_source(cube: Cube, band: int) -> ImageSource:
    title, statistics = f"{cube.quantity.label} at {cube.axis.band_name(band)}", cube.band_statistics
    levels = float(statistics.low[band]), float(statistics.high[band])
    return ImageSource(
        cube, band, title, lambda *where: display.read_bands(cube, slice(band, band + 1), *where), levels
    )


def index_source(cube: Cube, index: Index, mask: Mask) -> ImageSource:
    """Show an index inside a mask. On a background many indices are wild, and would take up the whole colour scale."""
    others = mask.without(index.name)  # a threshold on this very index can then still be moved either way

    def read(window: display.Window, progress: Progress) -> np.ndarray:
        values = index.image(cube, window, progress)
        return np.where(others.inside.array[window], values, np.nan) if others.inside else values

    return ImageSource(cube, index, index.name, read, within=others.steps)


def layer_source(cube: Cube, image: LayerImage) -> ImageSource:
    return ImageSource(cube, image, image.name, partial(image.image, cube), image.layer.levels, not image.is_stored)


def layers_source(cube: Cube, images: tuple[LayerImage, ...]) -> ImageSource:
    """Show three layers as red, green and blue, each over its own range."""

    def read(window: display.Window, progress: Progress) -> np.ndarray:
        low, high = np.array([image.layer.levels for image in images], np.float32).T
        return (np.dstack(read_layers(images, cube, window, progress)) - low) / np.where(high > low, high - low, 1)

    return ImageSource(cube, images, "", read, (0, 1), not images[0].is_stored)
