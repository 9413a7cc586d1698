"""A picture of each pixel's dissimilarity to one spectrum."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.display import WHOLE, Window
from cubelens.engine.model.blocks import over_window
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.known import measure_on


@dataclass(frozen=True)
class DissimilarityMap:
    """An image of the dissimilarity D(pixel || reference), with both spectra prepared alike."""

    measure: Measure
    settings: PreparationSettings
    reference: bytes
    """The reference spectrum as the bytes of doubles. Unlike numbers, bytes compare equal where they are NaN."""
    reference_name: str

    @property
    def name(self) -> str:
        return f"Dissimilarity to {self.reference_name} ({self.measure.title})"

    def image(self, cube: Cube, window: Window = WHOLE, progress: Progress = SILENT) -> np.ndarray:
        prepared = PreparedCube(cube, plan_preparation([cube], self.settings, self.measure))
        reference = prepared.prepare(np.frombuffer(self.reference)[None])
        measure = measure_on([cube], prepared.preparation, self.measure, progress.muted())
        if not reference.usable[0]:
            raise CubelensError("That spectrum is too dark or has too many invalid bands to compare with.")

        def dissimilarity(spectra: Spectra) -> np.ndarray:
            return spectra.in_double(lambda x, _: measure.pairwise(x, reference.values), 1)[:, 0]

        return over_window(prepared, dissimilarity, window, progress)
