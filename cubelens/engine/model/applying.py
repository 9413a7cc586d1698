"""The one way in which the window, scripts and batches apply a model to a scan."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted, percent
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.batch_template import BatchTemplate
from cubelens.engine.model.blocks import map_blocks
from cubelens.engine.model.computed_layers import LayerSource, can_be_held
from cubelens.engine.model.in_clusters import step_after_labelling
from cubelens.engine.model.layers import pack_layers
from cubelens.engine.model.run import ScanResult
from cubelens.engine.preparation.prepared import PIXEL_FLAGS, PreparedCube
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.report.legend import label_type
from cubelens.engine.selection.objects import Objects
from cubelens.engine.selection.segmentation import find_objects
from cubelens.engine.selection.settings import OutlineSettings

if TYPE_CHECKING:
    from cubelens.engine.model.model import Model

REGIONS_ALONE = "The model's objects were masked by regions alone, which do not carry over to other scans."


def apply_to_scan(model: Model, cube: Cube, template: BatchTemplate, progress: Progress) -> ScanResult:
    """Mask and label a scan, and find its objects if the template has any."""
    if template.objects is None:
        return label_scan(model, cube, progress)
    result = label_scan(model, cube, progress.part(0, 0.7))
    rules = progress.part(0.7, 0.9).each(template.object_mask)
    steps = (step_after_labelling(rule, model, result, step) for rule, step in rules)
    masked = cube.with_mask(cube.mask.with_steps(steps)) if cube.mask.keeps_background else cube
    if masked.mask.keeps_background and isinstance(template.objects, OutlineSettings):
        return replace(result, notes=(*result.notes, REGIONS_ALONE))
    objects = find_objects(masked, template.objects, template.geometry, template.layout, None, progress.part(0.9, 1))
    objects = replace(objects.doubted(template.lacking_reference(cube)), cube=masked)
    return fitted_to(model, replace(result, objects=objects, object_mask=masked.mask), objects, progress.part(1, 1))


def fitted_to(model: Model, result: ScanResult, objects: Objects | None, progress: Progress) -> ScanResult:
    """Let a model change its result to suit the scan's objects, unless those were found on another capture."""
    if not (objects and objects.items) or objects.made_on:
        return result
    return model.with_objects(result, objects.pixels.array, len(objects.items), progress)


def label_scan(model: Model, cube: Cube, progress: Progress = SILENT) -> ScanResult:
    """Label a scan inside its own mask, or else inside the one that the model's rules give it."""
    model.check_scale(cube)
    if model.mask_rules and cube.mask.keeps_background:
        cube.raster.check_unchanged()
        steps = (rule.step(cube, step) for rule, step in progress.part(0, 0.5).each(model.mask_rules))
        cube = cube.with_mask(cube.mask.with_steps(steps))
        progress = progress.part(0.5, 1)
    return label_together([model], cube, progress)[0]


def label_together(models: Sequence[Model], cube: Cube, progress: Progress = SILENT) -> list[ScanResult]:
    """Label a scan inside its own mask with several models, which must prepare spectra alike, and read it only once."""
    cube.raster.check_unchanged()
    labellers = [_Labeller(model, cube) for model in models]
    prepared = PreparedCube(cube, models[0].preparation, wants_wide=any(one.only_familiar for one in labellers))

    def label_block(lines: slice, spectra: Spectra) -> list[Counter[str]]:
        return [labeller.add(lines, spectra) for labeller in labellers]

    parts = [part for model in models for part in model.parts_with_context]
    tallies = map_blocks(parts, prepared, label_block, progress)
    return [
        labeller.result(sum((own[index] for own in tallies), Counter[str]()), prepared.match.notes)
        for index, labeller in enumerate(labellers)
    ]


class _Labeller:
    """Gathers what one model makes of the blocks of a scan."""

    def __init__(self, model: Model, cube: Cube) -> None:
        self._model, self._cube, self.only_familiar = model, cube, not model.was_fitted_on(cube)
        self._labels, self._unfamiliar = (
            np.zeros(cube.shape[:2], label_type(model.legend)),
            np.zeros(cube.shape[:2], bool),
        )
        self._is_stored = model.stores_layers or cube.is_table
        self._has_room = self._is_stored or can_be_held(len(model.layers), self._labels.size)
        self._values = np.full((len(model.layers) * self._has_room, *self._labels.shape), np.nan, np.float32)

    def add(self, lines: slice, spectra: Spectra) -> Counter[str]:
        """Label some lines, and return how many of their pixels have each flag."""
        block, shape = self._model.predict_block(spectra, only_familiar=self.only_familiar), self._labels[lines].shape
        self._labels[lines] = block.labels.reshape(shape)
        if block.values is not None and self._has_room:
            has_values = block.labels > 0 if block.has_values is None else block.has_values
            self._values[:, lines] = np.where(has_values, block.values.T, np.nan).reshape(len(self._values), *shape)
        if not self.only_familiar:
            return spectra.tally
        self._unfamiliar[lines] = (spectra.usable & (block.labels == 0)).reshape(shape)
        return spectra.tally + Counter(unfamiliar=int(np.count_nonzero(self._unfamiliar[lines])))

    def result(self, tally: Counter[str], band_notes: Sequence[str]) -> ScanResult:
        model, cube, labels = self._model, self._cube, self._labels
        notes = [f"{counted(tally[flag], 'pixel')} {text}." for flag, text in PIXEL_FLAGS.items() if tally[flag]]
        outside = labels.size - int(np.count_nonzero(cube.mask.inside.array)) if cube.mask.inside else 0
        if cube.mask.inside:
            notes.insert(0, f"The mask kept {percent(1 - outside / labels.size)} of the scan.")
        source = LayerSource(model, PackedImage.of(labels))
        if self._has_room and not self._is_stored:
            source.hold(self._values)
        return ScanResult(
            name=cube.name,
            shape=labels.shape,
            packed=source.labels,
            sizes=count_labels(labels, len(model.legend), outside),
            signature=cube.signature,
            notes=(*band_notes, *notes),
            cube=cube,
            unfamiliar=PackedImage.of(self._unfamiliar) if tally["unfamiliar"] else None,
            layers=pack_layers(model.layers, self._values) if self._is_stored else source.images(),
            inside=cube.mask.inside,
            row_ids=cube.row_ids,
            mask_title="; ".join(step.title for step in cube.mask.steps),
        )


def count_labels(labels: np.ndarray, clusters: int, outside: int) -> np.ndarray:
    """Count the pixels of each label, less the `outside` ones that have 0 only because they are masked."""
    sizes = np.sum([np.bincount(lines.ravel(), minlength=clusters + 1) for lines in np.array_split(labels, 16)], axis=0)
    sizes[0] -= outside
    return sizes
