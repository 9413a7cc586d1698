"""Splitting one cluster of a run by clustering its pixels again."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cubelens.engine.analyses.clustering.fitting import fit_clusters
from cubelens.engine.analyses.clustering.model import ClusterModel
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.model.editing import EditedModel, checked_labels, inherited_fields, origin_of
from cubelens.engine.model.layers import Block
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.legend import MAX_CLUSTERS, Entry, spare_colour


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class SplitModel(EditedModel):
    kind = "split"

    label: int
    inner: Model
    """The model that divides the pixels of that label. Its first part keeps the label, and the others come last."""

    @property
    def edit(self) -> str:
        return f"split to {counted(len(self.legend), 'cluster')}"

    @property
    def summary(self) -> str:
        return f"{self.parent.summary} Split in {len(self.inner.legend)}: {self.parent.legend[self.label - 1].name}."

    @property
    def part_labels(self) -> np.ndarray:
        """The label that each label of the inner model becomes, starting with 0 for unassigned."""
        return np.array([0, self.label, *range(len(self.parent.legend) + 1, len(self.legend) + 1)], np.uint8)

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        block = self.parent.predict_block(spectra, only_familiar=only_familiar)
        parts = self.part_labels[self.inner.predict_block(spectra).labels]
        return replace(block, labels=np.where(block.labels == self.label, parts, block.labels))

    def redo(self, parent: Run, progress: Progress) -> Run:
        return split_cluster(parent, self.label, len(self.inner.legend), progress)

    def methods(self) -> Paragraph:
        name, parts = self.parent.legend[self.label - 1].name, len(self.inner.legend)
        return Paragraph.of(self.parent.methods(), f" {name} was then clustered again, into {parts} parts.")

    def memberships(self, spectra: Spectra) -> np.ndarray:
        memberships = np.pad(self.parent.memberships(spectra), ((0, 0), (0, len(self.inner.legend) - 1)))
        memberships[:, self.part_labels[1:] - 1] = memberships[:, [self.label - 1]] * self.inner.memberships(spectra)
        return memberships


def split_cluster(run: Run, label: int, parts: int = 2, progress: Progress = SILENT) -> Run:
    """Cluster the pixels of one cluster again, with the run's own settings. No other pixel changes."""
    model = run.model
    (index,) = checked_labels(model, [label]) - 1
    if not isinstance(origin := origin_of(model), PrototypeModel):
        raise CubelensError(f"{model.title} has no clusters to split. Keep its pixels as a mask, and cluster those.")
    if not 2 <= parts <= MAX_CLUSTERS + 1 - len(model.legend):
        raise CubelensError(f"A cluster splits into 2 or more parts, and a run holds at most {MAX_CLUSTERS} clusters.")
    masks = (Mask((Step("", "", PackedImage.of(result.labels == label)),)) for result in run.scans)
    cubes = [result.its_cube().with_mask(mask) for result, mask in zip(run.scans, masks, strict=True)]
    settings = origin.settings if isinstance(origin, ClusterModel) else ClusterSettings()
    settings = replace(settings, clusters=parts, context=0.0)  # the parts' labels must not depend on this mask
    inner = fit_clusters(cubes, model.preparation, origin.measure, settings, progress.part(0, 0.5))
    inner_run = inner.apply(cubes, progress=progress.part(0.5, 1))

    def with_parts(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.concatenate([old[:index], new[:1], old[index + 1 :], new[1:]])

    legend = list(model.legend)
    legend[index] = replace(legend[index], name=f"{legend[index].name}.1")
    for number in range(2, len(inner.legend) + 1):
        colour = spare_colour((entry.colour for entry in legend), 0)
        legend.append(Entry(f"{model.legend[index].name}.{number}", colour))
    means, spreads = with_parts(model.means, inner.means), with_parts(model.spreads, inner.spreads)
    part_sizes = model.sample_sizes[index] * inner.sample_sizes / inner.sample_sizes.sum()
    inherited = inherited_fields(model, tuple(legend), means, spreads, with_parts(model.sample_sizes, part_sizes))
    edited = SplitModel(**inherited, label=int(label), inner=inner)
    results = []
    for result, parted in zip(run.scans, inner_run.scans, strict=True):
        labels = np.where(result.labels == label, edited.part_labels[parted.labels], result.labels)
        sizes = np.append(result.sizes[0] + parted.sizes[0], with_parts(result.sizes[1:], parted.sizes[1:]))
        results.append(replace(result, packed=PackedImage.of(labels), sizes=sizes))
    return Run(edited, tuple(results))
