"""A quick look at what a measure makes of a scan, to set beside what another makes of it."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np

from cubelens.engine.analyses.clustering.fitting import fit_clusters
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.preview import Preview, thinned, whole_spans
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.legend import Legend

PIXELS = 250_000


@dataclass(frozen=True, eq=False)
class MeasureTrial:
    title: str
    labels: np.ndarray
    """The clusters of the scan, which is thinned if it is large."""
    legend: Legend
    seconds: float

    @classmethod
    def of(
        cls, measure: Measure, cube: Cube, settings: PreparationSettings, clusters: int, progress: Progress
    ) -> MeasureTrial:
        import_module("scipy.spatial")  # or the first measure that needs it would seem slow
        start, preparation = time.perf_counter(), plan_preparation([cube], settings, measure)
        model = fit_clusters([cube], preparation, measure, ClusterSettings(clusters=clusters), progress.part(0, 0.5))
        labels = Preview.of(model, cube, thinned(whole_spans(cube.shape), PIXELS), progress.part(0.5, 1)).labels
        return cls(measure.title, labels, model.legend, time.perf_counter() - start)

    def matched_to(self, other: MeasureTrial) -> tuple[MeasureTrial, float]:
        """Give each cluster the colour of its partner in `other`, and return the share of pixels that agree too."""
        from scipy.optimize import linear_sum_assignment

        overlap = np.zeros((len(self.legend) + 1, len(other.legend) + 1))
        np.add.at(overlap, (self.labels, other.labels), 1)
        own, partners = linear_sum_assignment(overlap := overlap[1:, 1:], maximize=True)
        colours = {index: other.legend[partner] for index, partner in zip(own, partners, strict=True)}
        legend = tuple(colours.get(index, entry) for index, entry in enumerate(self.legend))
        return replace(self, legend=legend), overlap[own, partners].sum() / max(overlap.sum(), 1)
