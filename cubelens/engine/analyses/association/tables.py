"""The tables of a mapping: its predictions, its scores and its weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.analyses.association.charts import MIXING_FORMS
from cubelens.engine.analyses.association.columns import interval_cells
from cubelens.engine.analyses.association.slopes import slopes_of
from cubelens.engine.analyses.association.validation import METHODS, TITLES
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.cube.opening import open_table
from cubelens.engine.lab.table import LabTable
from cubelens.engine.report.table import Table

if TYPE_CHECKING:
    from cubelens.engine.analyses.association.model import AssociationModel


MAX_TABLED = 2000


def predictions_table(model: AssociationModel) -> Table:
    """Tabulate each sample's reference, its held-out prediction by each method, and its place in the projections."""
    validation = model.validation
    columns: dict[str, list[object]] = {
        "id": [place.id for place in model.places],
        "scan": [place.scan for place in model.places],
        "group": list(validation.groups + 1),
        "fold": [fold + 1 if fold >= 0 else "" for fold in validation.folds],
    }
    sources = dict(zip(("measured", *METHODS), (validation.measured, *validation.predicted), strict=True))
    for source, values in sources.items():
        if validation.kind == "classes":
            classes: list[object] = ["" if np.isnan(row[0]) else validation.names[row.argmax()] for row in values]
            columns[f"{model.subject}, {source}"] = classes
        else:
            columns |= {f"{name}, {source}": list(values[:, index]) for index, name in enumerate(validation.names)}
    for title, points in zip(("Projection", "PCA", "PCoA"), model.projections, strict=True):
        columns |= {f"{title} {axis + 1}": list(points[:, axis]) for axis in range(2)}
    ends = interval_cells(model, validation.predicted[0]).T
    columns |= dict(zip(model.interval_columns, map(list, ends), strict=True))
    columns |= dict(zip(("T2", "Q"), map(list, model.domain.distances(model.filled)), strict=True))
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def scores_table(model: AssociationModel) -> Table:
    validation = model.validation
    rows: Table = [["target", "method", "score", "value", "held-out samples"]]
    for target, name in enumerate(validation.names if validation.kind == "values" else [model.subject]):
        for method, scores in validation.scores(target).items():
            held_out = len(validation.rows_for(target))
            rows += [[name, method, TITLES[key], score, held_out] for key, score in scores.items()]
    return rows


def bands_table(model: AssociationModel) -> Table:
    """Tabulate each band's importance, its row of the mapping's matrix L in three forms, and its mean slopes."""
    titles = [f"{form} {axis + 1}" for form in MIXING_FORMS for axis in range(model.loadings.shape[2])]
    names = model.validation.names if model.validation.kind == "values" else ()
    slopes = [slopes_of(model, target).mean(axis=0) for target in range(len(names))]
    titles += [f"regression vector, {name}" for name in names]
    values = np.column_stack([model.preparation.shown_positions, model.importance, *model.loadings, *slopes])
    return [[model.preparation.axis.column_title, "importance", *titles], *map(list, values)]


def mixing_table(model: AssociationModel, form: str) -> Table:
    positions = model.preparation.shown_positions
    if len(positions) > MAX_TABLED:
        raise CubelensError(
            f"A matrix of over {MAX_TABLED:,} bands is too large. The table by band holds its factor L."
        )
    return [[MIXING_FORMS[form], *positions], *map(list, np.column_stack([positions, model.mixing_matrix(form)]))]


def applied_table(model: AssociationModel, table: LabTable) -> Table:
    """Tabulate the mapping's prediction for each familiar row of a table of spectra.

    If most rows are unfamiliar, the table is from another instrument, and nothing is predicted.
    """
    table = table.read_like(model.preparation.axis)
    spectra = open_table(table.spectra_on_axis, table.axis)
    names = [*model.predicted_names, *model.interval_columns]
    predicted = model.predict_silently(spectra).reshape(len(table.rows), -1)[:, : len(model.predicted_names)]
    cells = np.hstack([predicted, interval_cells(model, predicted)]) if model.interval_columns else predicted
    familiar = model.is_familiar(spectra)
    familiar &= familiar.mean() >= 0.5
    rows: Table = [["id", *names, "familiar"]]
    for name, own, known in zip(table.ids, cells.tolist(), familiar, strict=True):
        rows.append([name, *own, "yes"] if known else [name, *[""] * len(names), "no"])
    return rows


TABLES: dict[str, tuple[str, Callable[[AssociationModel], Table]]] = {
    "predictions": ("Predictions by sample", predictions_table),
    "scores": ("Scores", scores_table),
    "bands": ("Importance and weights by band", bands_table),
}
"""The title and the maker of each table that every mapping has, by id."""
