"""Splitting one cluster of a run by clustering its pixels again."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cubelens.engine.analyses.clustering.fitting import fit_clusters
from cubelens.engine.analyses.clustering.model import ClusterModel
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.model.editing import SplitModel, checked_labels, inherited_fields, origin_of
from cubelens.engine.model.model import Run
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.report.legend import MOST_CLUSTERS, Entry, spare_colour


def split_cluster(run: Run, label: int, parts: int = 2, progress: Progress = SILENT) -> Run:
    """Cluster the pixels of one cluster again, with the run's own settings. No other pixel changes."""
    model = run.model
    (index,) = checked_labels(model, [label]) - 1
    if not isinstance(origin := origin_of(model), PrototypeModel):
        raise CubelensError(f"{model.title} has no clusters to split. Keep its pixels as a mask, and cluster those.")
    if not 2 <= parts <= MOST_CLUSTERS + 1 - len(model.legend):
        raise CubelensError(f"A cluster splits into 2 or more parts, and a run holds at most {MOST_CLUSTERS} clusters.")
    cubes = [
        result.its_cube().with_mask(Mask((Step("", "", PackedImage.of(result.labels == label)),)))
        for result in run.scans
    ]
    settings = replace(origin.settings if isinstance(origin, ClusterModel) else ClusterSettings(), clusters=parts)
    inner = fit_clusters(cubes, model.preparation, origin.measure, settings, progress.part(0, 0.5))
    inner_run = inner.apply(cubes, progress=progress.part(0.5, 1))

    def with_parts(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.concatenate([old[:index], new[:1], old[index + 1 :], new[1:]])

    legend = list(model.legend)
    legend[index] = replace(legend[index], name=f"{legend[index].name}.1")
    for number in range(2, len(inner.legend) + 1):
        legend.append(
            Entry(f"{model.legend[index].name}.{number}", spare_colour((entry.colour for entry in legend), 0))
        )
    edited = SplitModel(
        **inherited_fields(
            model,
            tuple(legend),
            with_parts(model.means, inner.means),
            with_parts(model.spreads, inner.spreads),
            with_parts(model.sample_sizes, model.sample_sizes[index] * inner.sample_sizes / inner.sample_sizes.sum()),
        ),
        label=label,
        inner=inner,
    )
    results = []
    for result, parted in zip(run.scans, inner_run.scans, strict=True):
        labels = np.where(result.labels == label, edited.part_labels[parted.labels], result.labels)
        sizes = np.append(result.sizes[0] + parted.sizes[0], with_parts(result.sizes[1:], parted.sizes[1:]))
        results.append(replace(result, packed=PackedImage.of(labels), sizes=sizes))
    return Run(edited, tuple(results))
