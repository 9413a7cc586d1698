"""The columns in which tables give a mapping's predictions and their intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.analyses.association.intervals import LEVEL, half_widths

if TYPE_CHECKING:
    from cubelens.engine.analyses.association.model import AssociationModel


def object_titles(model: AssociationModel) -> list[str]:
    return [f"{name}, from the mean spectrum" for name in model.predicted_names] + interval_titles(model)


def interval_titles(model: AssociationModel) -> list[str]:
    """List the low and the high end of each value, or nothing if the mapping has no intervals."""
    names = () if np.isnan(half_widths(model)).all() else model.predicted_names
    return [f"{name}, {LEVEL:.0%} {end}" for name in names for end in ("low", "high")]


def interval_cells(model: AssociationModel, values: np.ndarray) -> np.ndarray:
    """Return the cells under the `interval_titles`, for predictions of (samples, values)."""
    if np.isnan(widths := half_widths(model)).all():
        return np.empty((len(values), 0))
    return (values[..., None] + widths[:, None] * [-1, 1]).reshape(len(values), -1)
