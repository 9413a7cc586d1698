"""The images of a mapping's values: their names and colour scales, and painting them in single precision."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.analyses.association.rows import prepared_rows
from cubelens.engine.model.layers import Layer
from cubelens.engine.preparation.spectra import Spectra

if TYPE_CHECKING:
    from cubelens.engine.analyses.association.model import AssociationModel

MARGIN = 0.2  # of the measured range; single pixels vary more than the means that were measured
MOSTLY = 0.8  # of the pixels; with more usable ones, copying them out costs more than painting the others too
MAX_AXES = 3
CHECKED_SAMPLES = 100
MAX_ROUNDING = 2e-5  # of the range of the predictions


def layers_of(model: AssociationModel) -> tuple[Layer, ...]:
    """Return a layer for each value, or for each of the first axes of dissimilarities. Classes have none."""
    if model.has_classes:
        return ()
    names, values = model.validation.names, model.validation.measured
    if model.validation.kind == "pairs":
        values = model.predictor.predict(model.prepared(model.spectra))[:, :MAX_AXES]
        names = tuple(f"Axis {axis + 1}" for axis in range(values.shape[1]))
    lows, highs = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    margins = MARGIN * (highs - lows)
    lowest = np.where(lows >= 0, np.maximum(lows - margins, 0), lows - margins)
    levels = zip(lowest.tolist(), (highs + margins).tolist(), strict=True)
    return tuple(Layer(name, f"Predicted {name}", ends) for name, ends in zip(names, levels, strict=True))


def can_paint_in_single(model: AssociationModel) -> bool:
    """Tell whether single precision paints the mapping's own samples as double precision does.

    It does not where large weights cancel each other, or where SNV magnifies spectra that are nearly flat. Classes are
    left to double precision, because any rounding could change a label.
    """
    if model.has_classes:
        return False
    some = model.spectra[:: 1 + len(model.spectra) // CHECKED_SAMPLES, model.preparation.kept]
    x = model.basis.fill_gaps(some.astype(float)).astype(np.float32, order="F")  # sums are roughest in this order
    single, double = (
        model.outputs(prepared_rows(x.astype(precision), None, model.preparation), are_means=False)
        for precision in (np.float32, np.float64)
    )
    return bool((np.abs(single - double) <= MAX_ROUNDING * np.ptp(double, axis=0)).all())


def paint_in_single(model: AssociationModel, spectra: Spectra) -> np.ndarray:
    """Return the values of the layers as (pixels, layers), in the precision of the scan. Unusable pixels get zeros."""
    x, usable, count = spectra.values, spectra.usable, len(model.layers)
    if usable.mean() > MOSTLY:
        return model.outputs(x, are_means=False)[:, :count] * usable[:, None]
    x = x.T.compress(usable, axis=1).T if x.flags.f_contiguous else x[usable]
    values = np.zeros((len(usable), count))
    values[usable] = model.outputs(x, are_means=False)[:, :count]
    return values
