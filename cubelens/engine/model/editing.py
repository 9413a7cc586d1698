"""Merging clusters and splitting one. Each gives a new run, whose model does the same on any scan."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.layers import Block, Layer
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.legend import Legend, label_type


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class EditedModel(Model):
    """A model that changes the labels of its parent, and keeps the parent's layers."""

    parent: Model

    @property
    def family(self) -> str:
        return self.parent.family

    @property
    def is_fuzzy(self) -> bool:
        return self.parent.is_fuzzy

    @property
    def needs_its_scale(self) -> bool:
        return self.parent.needs_its_scale

    @property
    def labels_any_scan(self) -> bool:
        return self.parent.labels_any_scan

    @property
    def edit(self) -> str:
        """The words for what was done to the parent, such as 'merged to 3 clusters'."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        return f"{self.family}, {self.edit}"

    @property
    def choices(self) -> dict[str, str]:
        return self.parent.choices | {"Edited": self.edit}

    @property
    def layers(self) -> tuple[Layer, ...]:
        return self.parent.layers

    @property
    def stores_layers(self) -> bool:
        return self.parent.stores_layers

    @property
    def parts_with_context(self) -> tuple[Model, ...]:
        return self.parent.parts_with_context

    def repeat(self, cubes: Sequence[Cube], progress: Progress) -> Run | None:
        parent = self.parent.repeat(cubes, progress.part(0, 0.7))
        if parent is None or len(parent.model.legend) != len(self.parent.legend):
            return parent
        return self.redo(parent, progress.part(0.7, 1))

    def redo(self, parent: Run, progress: Progress) -> Run | None:
        """Make the same edit to a run that repeats its parent's, if that can be done."""
        return None

    def was_fitted_on(self, cube: Cube) -> bool:
        return self.parent.was_fitted_on(cube)


def origin_of(model: Model) -> Model:
    """Return the model that all the edits began with."""
    return origin_of(model.parent) if isinstance(model, EditedModel) else model


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MergedModel(EditedModel):
    kind = "merge"

    new_labels: np.ndarray
    """The new label for each of the parent's labels, 0 included."""

    @property
    def edit(self) -> str:
        return f"merged to {counted(len(self.legend), 'cluster')}"

    @property
    def summary(self) -> str:
        if np.count_nonzero(np.bincount(self.new_labels) > 1) != 1:
            return f"{self.parent.summary} Grouped into {counted(len(self.legend), 'cluster')}."
        merged = np.flatnonzero(self.new_labels == np.bincount(self.new_labels).argmax())
        return f"{self.parent.summary} Merged: {listed(self.parent.legend[label - 1].name for label in merged)}."

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        block = self.parent.predict_block(spectra, only_familiar=only_familiar)
        return replace(block, labels=self.new_labels[block.labels])

    def redo(self, parent: Run, progress: Progress) -> Run:
        return regrouped(parent, self.new_labels[1:] - 1, self.legend, progress)

    def methods(self) -> Paragraph:
        clusters = counted(len(self.legend), "cluster")
        return Paragraph.of(self.parent.methods(), f" These were then merged into {clusters}.")

    def memberships(self, spectra: Spectra) -> np.ndarray:
        return self.parent.memberships(spectra) @ np.eye(len(self.legend))[self.new_labels[1:] - 1]


def merge_clusters(run: Run, labels: Collection[int], progress: Progress = SILENT) -> Run:
    """Merge some clusters into one, which takes the name and colour of the largest. The others keep theirs."""
    model = run.model
    merged = checked_labels(model, labels) - 1
    if len(merged) < 2:
        raise CubelensError("Pick two or more clusters to merge.")
    leader = merged[model.sample_sizes[merged].argmax()]
    owners = np.arange(len(model.legend))
    owners[merged] = leader
    staying, new_index = np.unique(owners, return_inverse=True)

    return regrouped(run, new_index, tuple(model.legend[index] for index in staying), progress)


def regrouped(run: Run, owners: np.ndarray, legend: Legend, progress: Progress) -> Run:
    """Return a run in which each cluster has joined the entry of `legend` that `owners` gives for it."""
    model = run.model
    means, spreads = np.full((2, len(legend), model.means.shape[1]), np.nan)
    for owner in np.unique(owners[model.sample_sizes > 0]):
        parts = np.flatnonzero((owners == owner) & (model.sample_sizes > 0))
        # A band in which a part has no valid pixel is the other parts' alone.
        weights = model.sample_sizes[parts, None] * np.isfinite(model.means[parts])
        with np.errstate(invalid="ignore"):
            means[owner] = np.nansum(weights * model.means[parts], axis=0) / weights.sum(axis=0)
            squares = model.spreads[parts] ** 2 + (model.means[parts] - means[owner]) ** 2
            spreads[owner] = np.sqrt(np.nansum(weights * squares, axis=0) / weights.sum(axis=0))
    edited = MergedModel(
        **inherited_fields(model, legend, means, spreads, np.bincount(owners, model.sample_sizes)),
        new_labels=np.append(0, owners + 1).astype(label_type(legend)),
    )
    results, merging = [], np.eye(len(legend), dtype=np.float32)[owners]
    for result, _ in progress.each(run.scans):
        pixels = np.bincount(edited.new_labels, result.sizes).astype(int)
        shares = result.abundances and PackedImage.of(result.abundances.array @ merging)
        labels = PackedImage.of(edited.new_labels[result.labels])
        results.append(replace(result, packed=labels, sizes=pixels, abundances=shares))
    return Run(edited, tuple(results))


def checked_labels(model: Model, labels: Collection[int]) -> np.ndarray:
    if wrong := [label for label in labels if label not in range(1, len(model.legend) + 1)]:
        raise CubelensError(f"There is no cluster {wrong[0]}; they run from 1 to {len(model.legend)}.")
    return np.unique(np.array(list(labels), int))


def inherited_fields(
    parent: Model, legend: Legend, means: np.ndarray, spreads: np.ndarray, sizes: np.ndarray
) -> dict[str, Any]:
    common = {field.name: getattr(parent, field.name) for field in fields(Model)}
    common["notes"] = parent.lasting_notes
    return common | {"parent": parent, "legend": legend, "means": means, "spreads": spreads, "sample_sizes": sizes}
