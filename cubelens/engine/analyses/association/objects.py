"""What a mapping predicts for whole objects. They are averaged as its samples were, since that is what was tested."""

from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.association.model import Mapping
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import first_applying
from cubelens.engine.cube.cube import Cube
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.selection.summary import summarise
from cubelens.engine.selection.typical import FEW_ODD, typical_labels


@dataclass(frozen=True)
class Prediction:
    cells: tuple[float | str, ...] = ()
    """A value for each of the mapping's outputs, or the name of a class; or none."""
    note: str = ""
    """Why there is none."""


def predict_objects(model: Mapping, cube: Cube, labels: np.ndarray, count: int, progress: Progress) -> list[Prediction]:
    """One for each number from 1 in the image `labels`."""
    if not (model.of_all_pixels or model.settings.pixels == "all"):
        by_shape = replace(model.preparation, needs_signal=not cube.survey.signed)
        typical = typical_labels(PreparedCube(cube, by_shape), labels, progress.part(0, 0.6))
        labels = typical if np.count_nonzero(typical) < (1 - FEW_ODD) * np.count_nonzero(labels) else labels
    means = summarise(cube, labels, count, progress.part(0.6, 1)).means
    spectra = replace(PreparedCube(cube, model.preparation).prepare(means), are_means=True)
    classes, values = model.assign(spectra, only_familiar=True), model.estimate(spectra)
    predictions = []
    for label, row, is_usable in zip(classes.tolist(), values.tolist(), spectra.usable, strict=True):
        reasons = {
            "It has no usable spectrum, so nothing is predicted.": not is_usable,
            "Its spectrum is unlike those that the mapping was fitted on, so nothing is predicted.": not label,
        }
        cells = (model.legend[label - 1].name,) if model.has_classes else tuple(row[: len(model.outputs)])
        predictions.append(Prediction(cells if label else (), first_applying(reasons)))
    return predictions
