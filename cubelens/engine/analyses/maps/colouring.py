"""The ways to colour a map's units, such as by their distances, their pixel counts or their spectra."""

from __future__ import annotations

import numpy as np

from cubelens.engine.analyses.maps.drawing import MapSnapshot, by_legend
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.analyses.maps.quality import u_heights
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.cube.display import paint
from cubelens.engine.model.run import Run
from cubelens.engine.model.zones import cross_counts
from cubelens.engine.report.drawing import Colouring, Scale
from cubelens.engine.report.legend import colour_table

CURVE_POINTS = 48


def by_values(title: str, values: np.ndarray, colours: np.ndarray) -> Colouring:
    values = values.astype(float)
    levels = finite_quantiles(values, 0, 1)
    about = [f"{title}: {value:,.{7 if value % 1 == 0 else 3}g}" if np.isfinite(value) else "" for value in values]
    return Colouring(title, paint(values, levels, colours), Scale(values, levels, colours), about=about)


def by_u_matrix(snapshot: MapSnapshot, colours: np.ndarray) -> Colouring:
    title = "Distance to neighbours" + (" (°)" if snapshot.space.settings.is_spherical else "")
    return by_values(title, u_heights(snapshot.codebook, snapshot.space), colours)


def by_hits(run: Run, colours: np.ndarray) -> Colouring:
    hits = np.sum([scan.sizes[1:] for scan in run.scans], axis=0)
    return by_values("Pixels", np.where(hits > 0, hits, np.nan), colours)


def by_band(model: MapModel, band: int, colours: np.ndarray) -> Colouring:
    """Colour each unit by the mean of its pixels in one band."""
    where = model.preparation.axis.band_name(band)
    return by_values(f"{model.preparation.quantity.label} at {where}", model.means[:, band], colours)


def by_spectra(model: MapModel) -> Colouring:
    """Draw each unit's mean spectrum over a tint of its colour, with all spectra on one scale."""
    kept = np.flatnonzero(model.preparation.kept)
    bands = kept[np.unique(np.linspace(0, len(kept) - 1, CURVE_POINTS).astype(int))]
    x, y = model.preparation.axis.positions[bands], model.means[:, bands]
    low, high = finite_quantiles(y, 0, 1)
    x, y = np.broadcast_arrays(np.interp(x, (x.min(), x.max()), (-1, 1)), np.interp(y, (min(low, 0), high), (1, -1)))
    tints = by_legend(model.legend).fills.copy()
    tints[:, 3] = 60
    return Colouring("Mean spectra", tints, curves=np.dstack([x, y]))


def by_majority(run: Run, other: Run, progress: Progress = SILENT) -> Colouring:
    """Colour each unit by the cluster or class of another run that most of its pixels have."""
    legend = other.model.legend
    if not (counts := cross_counts(run, other, progress)).any():
        raise CubelensError(f"{other.title} has no pixel in common with this map.")
    labels = (counts.argmax(axis=1) + 1) * counts.any(axis=1)
    about = [
        f"{legend[label - 1].name}: {row.max() / row.sum():.0%}" if label else ""
        for label, row in zip(labels, counts, strict=True)
    ]
    key = tuple(dict.fromkeys(legend[label - 1] for label in np.unique(labels[labels > 0])))
    return Colouring(other.title, colour_table(legend, hide=False)[labels], key=key, about=about)
