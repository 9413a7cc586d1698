"""A quick look at what a model makes of part of a scan, on no more pixels than can be labelled at once."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.display import Window
from cubelens.engine.model.blocks import over_window
from cubelens.engine.model.derived_maps import uncertainty
from cubelens.engine.model.model import Model
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.report.legend import label_type

Spans = tuple[tuple[int, int], tuple[int, int]]
"""Where some lines start and stop, and where some samples do."""

PATCH = 5  # pixels each way; mixed pixels along an edge are uncertain too, but are no place to paint
MIN_UNCERTAINTY = 0.3


@dataclass(frozen=True, eq=False)
class Preview:
    model: Model
    scan: str
    window: Window
    labels: np.ndarray
    uncertainty: np.ndarray | None
    """It is there for a model with classes, and is NaN where a pixel has no label."""

    @classmethod
    def of(cls, model: Model, cube: Cube, window: Window, progress: Progress = SILENT) -> Preview:
        def value(spectra: Spectra) -> np.ndarray:
            if not model.has_classes:
                return model.predict_block(spectra).labels[:, None]
            memberships = model.memberships(spectra)
            return np.column_stack([memberships.argmax(axis=1) + 1, uncertainty(memberships)])

        image = over_window(PreparedCube(cube, model.preparation), value, window, progress, model)
        labels = np.nan_to_num(image[..., 0]).astype(label_type(model.legend))
        return cls(model, cube.name, window, labels, image[..., 1] if model.has_classes else None)

    @property
    def shares(self) -> np.ndarray:
        """The share of the labelled pixels that each label has, after a first entry for 0."""
        sizes = np.bincount(self.labels.ravel(), minlength=len(self.model.legend) + 1)
        return sizes / max(sizes[1:].sum(), 1)

    def least_sure(self) -> tuple[int, int] | None:
        """Return the line and sample at which a stroke would teach most, or None if no area is in doubt."""
        if self.uncertainty is None:
            return None
        padded = np.pad(np.nan_to_num(self.uncertainty), PATCH // 2)
        patches = np.lib.stride_tricks.sliding_window_view(padded, PATCH, axis=0).mean(axis=2)
        doubt = np.lib.stride_tricks.sliding_window_view(patches, PATCH, axis=1).mean(axis=2) * (self.labels > 0)
        line, sample = np.unravel_index(doubt.argmax(), doubt.shape)
        lines, samples = self.window
        place = int(lines.start + line * lines.step), int(samples.start + sample * samples.step)
        return place if doubt[line, sample] > MIN_UNCERTAINTY else None


def thinned(spans: Spans, pixels: int) -> Window:
    """Return the window that covers some spans with about as many pixels as given, or fewer."""
    step = math.ceil(math.sqrt(math.prod(stop - start for start, stop in spans) / pixels))
    return slice(*spans[0], step), slice(*spans[1], step)


def whole_spans(shape: tuple[int, ...]) -> Spans:
    return (0, shape[0]), (0, shape[1])
