"""The charts by which a chemometrician judges a calibration and its samples."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.analyses.association.slopes import slopes_of
from cubelens.engine.preparation.bands import across_gaps
from cubelens.engine.report.charts import GREY, Chart, Series
from cubelens.engine.report.legend import PALETTE

if TYPE_CHECKING:
    from cubelens.engine.analyses.association.model import AssociationModel

FAR = 3  # times the RMSE, or the mean leverage


def guide(x: list[float], y: list[float], name: str = "", colour: str = GREY) -> Series:
    return Series(name, colour, np.array(x), np.array(y), dashed=True)


def influence(model: AssociationModel) -> Chart:
    domain = model.domain
    t2, q = domain.distances(model.filled)
    limits = guide([0, domain.t2_limit, domain.t2_limit], [domain.q_limit, domain.q_limit, 0], "Limits of the domain")
    title = f"T² against Q, with {domain.components} principal components"
    return Chart("Hotelling's T²", "Q residual", [limits, *_points(model, t2, np.maximum(q, 0))], title=title)


def leverage(model: AssociationModel, target: int) -> Chart:
    validation, count = model.validation, len(model.filled[model.training])
    leverages = (1 + model.domain.distances(model.filled)[0]) / count
    errors = validation.predicted[0, :, target] - validation.measured[:, target]
    errors /= np.sqrt(np.nanmean(errors**2)) or 1
    high, top = FAR * (model.domain.components + 1) / count, max(np.nanmax(np.abs(errors)), FAR)
    lines = [guide([0, max(leverages.max(), high)], [side, side]) for side in (-FAR, FAR)]
    series = [*lines, guide([high, high], [-top, top]), *_points(model, leverages, errors)]
    return Chart("Leverage", "Held-out residual / RMSE", series, title="Residual against leverage")


def regression_vector(model: AssociationModel, target: int) -> Chart:
    slopes = slopes_of(model, target)
    x, mean, spread = across_gaps(model.preparation.shown_positions, slopes.mean(axis=0), slopes.std(axis=0))
    series = [guide([np.nanmin(x), np.nanmax(x)], [0, 0]), Series("", PALETTE[0], x, mean, spread)]
    y_title = f"Change in {model.validation.names[target]} per unit"
    title = "Regression vector, with its spread over the samples"
    return Chart(model.preparation.axis.title, y_title, series, title=title)


def complexity(model: AssociationModel, target: int) -> Chart:
    assert model.inner is not None
    curve = model.inner.pls[target]
    rivals = zip(("Gaussian processes", "Association mapping"), model.inner.rivals[target], PALETTE[1:], strict=False)
    lines = [guide([1, len(curve)], [rmse, rmse], name, colour) for name, rmse, colour in rivals if np.isfinite(rmse)]
    series = [Series("PLS", PALETTE[0], np.arange(1, len(curve) + 1), curve), *lines]
    return Chart("PLS components", "RMSE in the inner folds", series, whole_x=True, title="Error against complexity")


def _points(model: AssociationModel, x: np.ndarray, y: np.ndarray) -> list[Series]:
    """Plot the samples, with those of the user's own test set apart."""
    rows, is_tested = np.arange(len(x)), np.ones(len(x), bool)
    is_tested[model.training] = False
    parts = [("Training set" * bool(is_tested.any()), ~is_tested), ("Test set", is_tested)]
    shown = [(name, rows[own & np.isfinite(y)], colour) for (name, own), colour in zip(parts, PALETTE, strict=False)]
    return [Series(name, colour, x[own], y[own], samples=own) for name, own, colour in shown if len(own)]
