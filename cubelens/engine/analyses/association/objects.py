"""Predictions for whole objects. They are averaged as the mapping's samples were, since that is what was tested."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np

from cubelens.engine.analyses.association.columns import interval_cells
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.layers import ObjectPrediction
from cubelens.engine.model.run import ScanResult
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.spectra import Spectra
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
    averaged = _averaged_pixels(model, cube, labels, progress.part(0, 0.6))
    spectra = _mean_spectra(model, cube, averaged, count, progress.part(0.6, 1))
    block, predictions = model.predict_block(spectra, only_familiar=True), []
    cells = None if block.values is None else np.hstack([block.values, interval_cells(model, block.values)])
    for row, label in enumerate(block.labels.tolist()):
        if not label:
            predictions.append(ObjectPrediction(note=UNFAMILIAR if spectra.usable[row] else UNUSABLE))
        else:
            own = (model.legend[label - 1].name,) if cells is None else tuple(cells[row].tolist())
            predictions.append(ObjectPrediction(own))
    return predictions


def aligned_to_objects(
    model: AssociationModel, result: ScanResult, labels: np.ndarray, count: int, progress: Progress
) -> ScanResult:
    """Shift each object's part of the pictures, so that its mean is the value that is predicted for the object."""
    cube, pictures = result.its_cube(), []
    averaged = _averaged_pixels(model, cube, labels, progress.part(0, 0.6))
    block = model.predict_block(_mean_spectra(model, cube, averaged, count, progress.part(0.6, 1)), only_familiar=True)
    owners = averaged[painted := (averaged > 0) & (result.labels > 0)]
    sizes = np.bincount(owners, minlength=count + 1)[1:]
    for image, values in zip(result.layers, cast(np.ndarray, block.values).T, strict=True):
        means = np.bincount(owners, image.image(cube)[painted], count + 1)[1:] / np.maximum(sizes, 1)
        shifts = np.append(0, np.where((block.labels > 0) & (sizes > 0), values - means, 0)).astype(np.float32)
        pictures.append(replace(image, source=PackedImage.of(image.image(cube) + shifts[labels])))
    return replace(result, layers=tuple(pictures))


def _averaged_pixels(model: AssociationModel, cube: Cube, labels: np.ndarray, progress: Progress) -> np.ndarray:
    if model.of_all_pixels or model.settings.pixels == "all":
        return labels
    by_shape = replace(model.preparation, needs_signal=not cube.band_statistics.signed)
    typical = typical_labels(PreparedCube(cube, by_shape), labels, progress)
    return typical if np.count_nonzero(typical) < (1 - MIN_OUTLIER_SHARE) * np.count_nonzero(labels) else labels


def _mean_spectra(model: AssociationModel, cube: Cube, labels: np.ndarray, count: int, progress: Progress) -> Spectra:
    means = summarise(cube, labels, count, progress).means
    return replace(PreparedCube(cube, model.preparation).prepare(means), are_means=True)
