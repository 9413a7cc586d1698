"""Building a mapping's training data from the arrays that a script passes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cubelens.engine.analyses.association.groups import group_numbers
from cubelens.engine.analyses.association.samples import table_samples
from cubelens.engine.analyses.association.screening import SelfAssociation, TrainingData
from cubelens.engine.analyses.association.targets import Targets
from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.preparation.settings import PreparationSettings


def array_targets(targets: Any, dissimilarities: Any, classes: bool, names: Sequence[str]) -> Targets:
    """Return the targets that a script gave as dissimilarities, class labels or numbers."""
    names = [names] if isinstance(names, str) else list(map(str, names))
    try:
        if dissimilarities is not None:
            return Targets.of_pairs(next(iter(names), "the dissimilarities"), np.array(dissimilarities, float))
        cells = np.array(targets.tolist() if isinstance(targets, np.ma.MaskedArray) else targets, object, ndmin=1)
        if classes or any(isinstance(cell, str | bool | np.bool_) for cell in cells.flat):
            if cells.ndim != 1:
                raise ValueError(cells.shape)
            return Targets.of_classes(next(iter(names), "the classes"), _labels(cells))
        values = cells.astype(float).reshape(len(cells), -1)
    except (TypeError, ValueError):
        raise CubelensError(
            "Targets must be numbers with a row for each spectrum, or one class label for each."
        ) from None
    names = names or (["the target"] if values.shape[1] == 1 else [f"target {n + 1}" for n in range(values.shape[1])])
    if len(names) != values.shape[1]:
        raise CubelensError(f"{len(names)} names were given for {values.shape[1]} targets.")
    return Targets.of_values(names, values)


def array_training_data(
    spectra: np.ndarray,
    axis: BandAxis | None,
    targets: Targets | SelfAssociation,
    groups: Any,
    test: Any,
    settings: PreparationSettings,
    exclusions: Sequence[str] = (),
) -> TrainingData:
    """Check that the targets, groups and test marks fit the spectra, and return them as training data."""
    groups, test = (None if given is None else np.array(given, object, ndmin=1) for given in (groups, test))
    reference = targets if isinstance(targets, Targets) else None
    for name, given in {"targets": reference, "groups": groups, "test marks": test}.items():
        if given is not None and (len(given) != len(spectra) or getattr(given, "ndim", 1) != 1):
            raise CubelensError(f"There are {len(spectra)} spectra, but {len(given)} {name}.")
    if test is not None and not set(test) <= {True, False}:
        raise CubelensError("The test set is marked by True or False for each spectrum.")
    tested, ids = None if test is None else test.astype(bool), [f"Row {row + 1}" for row in range(len(spectra))]
    measure = targets.measure if isinstance(targets, SelfAssociation) else None
    samples = table_samples(spectra, axis, ids, tested, settings, measure, exclusions)
    groupings = [] if groups is None else [group_numbers(_labels(groups))]
    return TrainingData(samples, targets, groupings, groups is not None, tested, exclusions)


def _labels(cells: np.ndarray) -> list[str]:
    """Return the cells as text. None and NaN count as missing, and become empty."""
    texts = (f"{cell:.15g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return ["" if cell is None or cell != cell else text for cell, text in zip(cells, texts, strict=True)]
