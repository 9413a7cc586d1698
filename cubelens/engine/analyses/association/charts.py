"""The charts of a mapping, and the way in which its scores are shown."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.analyses.association import diagnostics
from cubelens.engine.analyses.association.intervals import LEVEL, half_widths
from cubelens.engine.analyses.association.validation import METHODS, TITLES
from cubelens.engine.core.statistics import softmax
from cubelens.engine.preparation.bands import across_gaps, band_step
from cubelens.engine.report.charts import GREY, Chart, Matrix, Series
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.legend import PALETTE

if TYPE_CHECKING:
    from cubelens.engine.analyses.association.model import AssociationModel


MIXING_FORMS = {"whitened": "whitened", "scaled": "times each band's deviation", "raw": "raw"}
SCORE_FORMATS = {"accuracy": ".1%", "balanced": ".1%", "r": "z.3f", "r2": "z.3f", "auc": "z.3f", "slope": "z.3f"}
MAX_POINTS, MAX_MIXED = 4000, 400
REPORTED = ("predicted", "distances", "residuals", "roc", "projection", "importance")
MIN_SECOND_AXIS = 0.1  # of a projection's first, so that rounding noise is not blown up into a pattern


def charts_of(model: AssociationModel, target: int) -> dict[str, Deferred[Chart]]:
    """List the charts that suit a mapping, by id."""
    validation, charts = model.validation, dict[str, Deferred[Chart]]()
    if len(validation.rows_for(target)):
        if validation.kind == "values":
            charts["predicted"] = Deferred("Predicted against measured", partial(_predicted, model, target))
            charts["residuals"] = Deferred("Residuals", partial(_residuals, model, target))
            charts["leverage"] = Deferred("Residual against leverage", partial(diagnostics.leverage, model, target))
        elif validation.kind == "pairs":
            charts["distances"] = Deferred("Mapped against reference", partial(_distances, model))
        else:
            if "auc" in validation.scores()[METHODS[0]]:
                charts["roc"] = Deferred("ROC curve", partial(_roc, model))
            charts["predicted"] = Deferred("Predicted against measured", partial(_confusion, model))
    charts["influence"] = Deferred("T² against Q", partial(diagnostics.influence, model))
    if validation.kind == "values":
        charts["regression"] = Deferred("Regression vector", partial(diagnostics.regression_vector, model, target))
    if model.inner:
        charts["complexity"] = Deferred("Error against complexity", partial(diagnostics.complexity, model, target))
    for index, title in enumerate(("Projection", "PCA", "PCoA")):
        charts[title.lower()] = Deferred(title, partial(_projection, model, target, index))
    charts["importance"] = Deferred("Band importance", partial(_importance, model))
    return charts | {form: Deferred(f"Mixing matrix, {form}", partial(_mixing, model, form)) for form in MIXING_FORMS}


def reported_charts(model: AssociationModel) -> list[Deferred[Chart]]:
    """List the charts of the validation figure. Each further target adds its predicted against its measured values."""
    first, *rest = (chart for key, chart in charts_of(model, 0).items() if key in REPORTED)
    targets = range(1, len(model.validation.names) if model.validation.kind == "values" else 1)
    return [first, *filter(None, (charts_of(model, target).get("predicted") for target in targets)), *rest]


def shown_score(name: str, score: float) -> str:
    if not np.isfinite(score):
        return "undefined"
    return format(score, SCORE_FORMATS.get(name, ".3g"))


def shown_scores(model: AssociationModel, target: int) -> list[list[str]]:
    """Return a row of titles and a row of scores for each method, or no rows if nothing was tested."""
    if not (scores := model.validation.scores(target)):
        return []
    for own in scores.values():
        if abs(own.get("bias", np.inf)) < 1e-9 * own.get("rmse", 0):  # it is what rounding has left of 0
            own["bias"] = 0
    rows = ([method, *map(shown_score, own, own.values())] for method, own in scores.items())
    return [["", *(TITLES[key] for key in scores[METHODS[0]])], *rows]


def importance_curve(model: AssociationModel) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions and importances of the bands, with NaN across the bands that were left out."""
    x, importance = across_gaps(model.preparation.shown_positions, model.importance)
    return x, importance


def _predicted(model: AssociationModel, target: int) -> Chart:
    validation = model.validation
    rows, name, scores = validation.rows_for(target), validation.names[target], validation.scores(target)[METHODS[0]]
    measured, predicted = validation.measured[rows, target], validation.predicted[0, rows, target]
    ends = np.array([measured.min(), measured.max()])
    title = ", ".join(f"{TITLES[key]} {shown_score(key, scores[key])}" for key in ("rmse", "r2", "bias", "rpd"))
    widths = np.full(2, half_widths(model)[target])
    band = Series(f"1:1 line, with the {LEVEL:.0%} interval", GREY, ends, ends, widths, dashed=True)
    series = [band, Series("", PALETTE[0], measured, predicted, samples=rows)]
    return Chart(f"Measured {name}", "Predicted, held out", series, title=title.replace("Bias", "bias"))


def _residuals(model: AssociationModel, target: int) -> Chart:
    validation = model.validation
    rows = validation.rows_for(target)
    measured, predicted = validation.measured[rows, target], validation.predicted[0, rows, target]
    level = Series("", GREY, np.array([predicted.min(), predicted.max()]), np.zeros(2), dashed=True)
    points = Series("", PALETTE[0], predicted, predicted - measured, samples=rows)
    x_title = f"Predicted {validation.names[target]}"
    return Chart(x_title, "Predicted − measured", [level, points], title="Residuals, held out")


def _distances(model: AssociationModel) -> Chart:
    reference, mapped = model.validation.distances[:2, :: 1 + model.validation.distances.shape[1] // MAX_POINTS]
    points = Series("", PALETTE[0], reference, mapped, samples=np.full(len(mapped), -1))
    title = f"Held-out pairs, r = {model.validation.scores()[METHODS[0]]['r']:.3f}"
    return Chart(model.subject, "Mapped distance", [points], title=title)


def _roc(model: AssociationModel) -> Chart:
    from sklearn.metrics import roc_curve

    validation = model.validation
    rows, scores = validation.rows_for(0), validation.scores()
    series = [Series("", GREY, np.arange(2), np.arange(2), dashed=True)]
    for method, odds, colour in reversed(list(zip(METHODS, validation.predicted[:2, rows], PALETTE, strict=False))):
        false, true, _ = roc_curve(validation.measured[rows, 1], odds[:, 1] - odds[:, 0])
        series.append(Series(f"{method}, AUC {scores[method]['auc']:.3f}", colour, false, true))
    return Chart("False positive rate", "True positive rate", series, title=f"Finding {validation.names[1]}, held out")


def _confusion(model: AssociationModel) -> Chart:
    """Plot each sample's probability of its own class over that class, in the colour of its predicted class."""
    validation = model.validation
    rows = validation.rows_for(0)
    odds, classes = validation.predicted[0, rows], validation.measured[rows].argmax(axis=1)
    own = softmax(odds)[np.arange(len(rows)), classes]
    x = classes + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
    series = [
        Series(entry.name, entry.colour, x[taken], own[taken], samples=rows[taken])
        for index, entry in enumerate(model.legend)
        if (taken := odds.argmax(axis=1) == index).any()
    ]
    ticks = [entry.name for entry in model.legend]
    x_title, title = f"Measured {model.subject}", "Held out, coloured by predicted class"
    return Chart(x_title, "Probability of that class", series, title=title, x_names=ticks, y_range=(0, 1))


def _projection(model: AssociationModel, target: int, index: int) -> Chart:
    validation, (x, y), rows = model.validation, model.projections[index].T, np.arange(len(model.places))
    is_pairs, is_flat = validation.kind == "pairs", model.predictor.matrix.shape[1] == 1
    title, x_title, y_title = (
        ("The mapping, on all its samples", "Axis 1", "Largest remaining variation" if is_flat else "Axis 2"),
        ("PCA of the spectra", "PC1", "PC2"),
        (f"PCoA of {model.subject if is_pairs else 'spectral angles'}", "Axis 1", "Axis 2"),
    )[index]
    if validation.kind == "classes":
        members = zip(model.legend, validation.measured.T > 0, strict=True)
        series = [Series(entry.name, entry.colour, x[own], y[own], samples=rows[own]) for entry, own in members]
    else:
        name = "PCoA axis 1" if is_pairs else validation.names[target]
        series = [Series(name, GREY, x, y, samples=rows, values=validation.measured[:, target])]
    # What a mapping of one dimension leaves over is in the units of the spectra, as their PC1 is.
    first_axis = model.projections[1, :, 0] if is_flat and index == 0 else x
    middle, half = (y.min() + y.max()) / 2, max(np.ptp(y), MIN_SECOND_AXIS * np.ptp(first_axis)) / 2
    title = f"{title}, r = {model.projection_fits[index]:.3f}"
    return Chart(x_title, y_title, series, title=title, y_range=(middle - half, middle + half))


def _importance(model: AssociationModel) -> Chart:
    curve = Series("", PALETTE[0], *importance_curve(model))
    return Chart(model.preparation.axis.title, "Importance", [curve], title="Band importance")


def _mixing(model: AssociationModel, form: str) -> Chart:
    """Draw the mixing matrix on an even axis, so that the bands that were left out stay blank."""
    positions, loadings = model.preparation.shown_positions, model.loadings[list(MIXING_FORMS).index(form)]
    step = band_step(positions) or 1
    even = np.linspace(positions.min(), positions.max(), int(np.clip(np.ptp(positions) / step + 1.5, 2, MAX_MIXED)))
    misses = np.abs(even[:, None] - positions)
    picked = np.where(misses.min(axis=1, keepdims=True) <= 1.01 * step, loadings[misses.argmin(axis=1)], np.nan)
    axis, mixing = model.preparation.axis.title, np.abs(picked @ picked.T)
    matrix = Matrix(mixing / (np.nanmax(mixing) or 1), (even[0] - step / 2, even[-1] + step / 2), "Mixing, relative")
    return Chart(axis, axis, [], title=f"Mixing matrix, {MIXING_FORMS[form]}", matrix=matrix)
