"""Predictions for whole objects. They are averaged as the mapping's samples were, since that is what was tested."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.layers import ObjectPrediction
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.selection.summary import summarise
from cubelens.engine.selection.typical import MIN_OUTLIER_SHARE, typical_labels

if TYPE_CHECKING:
    from cubelens.engine.analyses.association.model import AssociationModel


UNUSABLE = "It has no usable spectrum, so nothing is predicted."
UNFAMILIAR = "Its spectrum is unlike those that the mapping was fitted on, so nothing is predicted."


def predict_from_means(
    model: AssociationModel, cube: Cube, labels: np.ndarray, count: int, progress: Progress
) -> list[ObjectPrediction]:
    """Predict from the mean spectrum of each object. The image `labels` numbers the objects from 1 to `count`."""
    if not (model.of_all_pixels or model.settings.pixels == "all"):
        by_shape = replace(model.preparation, needs_signal=not cube.band_statistics.signed)
        typical = typical_labels(PreparedCube(cube, by_shape), labels, progress.part(0, 0.6))
        labels = typical if np.count_nonzero(typical) < (1 - MIN_OUTLIER_SHARE) * np.count_nonzero(labels) else labels
    means = summarise(cube, labels, count, progress.part(0.6, 1)).means
    spectra = replace(PreparedCube(cube, model.preparation).prepare(means), are_means=True)
    block, predictions = model.predict_block(spectra, only_familiar=True), []
    for row, label in enumerate(block.labels.tolist()):
        if not label:
            predictions.append(ObjectPrediction(note=UNFAMILIAR if spectra.usable[row] else UNUSABLE))
        elif block.values is None:
            predictions.append(ObjectPrediction((model.legend[label - 1].name,)))
        else:
            predictions.append(ObjectPrediction(tuple(block.values[row].tolist())))
    return predictions
