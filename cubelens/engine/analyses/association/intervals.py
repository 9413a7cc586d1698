"""Prediction intervals from held-out errors."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.errors import CubelensError

if TYPE_CHECKING:
    from cubelens.engine.analyses.association.model import AssociationModel

LEVEL = 0.9  # of the intervals in tables and charts


def half_widths(model: AssociationModel, level: float = LEVEL) -> np.ndarray:
    """Return half the width of each value's interval, or NaN if it has none.

    The errors are those of the test or, for a value that was not tested, those of the inner folds. Adapting a mapping
    can widen its intervals, but never narrows them.
    """
    validation = model.validation
    if validation.kind != "values":
        return np.full(len(model.predicted_names), np.nan)
    tested = (validation.predicted[0] - validation.measured).T
    inner = model.inner.errors if model.inner else tested
    errors = (own if np.isfinite(own).any() else other for own, other in zip(tested, inner, strict=True))
    adapted = [half_width(own, level) for own in model.adaptation.errors.T] if model.adaptation else np.nan
    return np.fmax([half_width(own, level) for own in errors], adapted)


def half_width(errors: np.ndarray, level: float) -> float:
    """Return the distance from a prediction within which the share `level` of true values lies.

    This is the conformal quantile of the absolute errors. Where there are too few for it, they are taken to be normal.
    """
    if not 0 < level < 1:
        raise CubelensError(f"The level of an interval lies between 0 and 1, such as 0.9, and not at {level}.")
    sizes = np.sort(np.abs(errors[np.isfinite(errors)]))
    if (rank := math.ceil((len(sizes) + 1) * level)) < len(sizes):
        return float(sizes[rank - 1])
    from scipy.special import stdtrit

    return float(stdtrit(len(sizes), (1 + level) / 2) * np.sqrt(np.mean(sizes**2))) if len(sizes) else math.nan
