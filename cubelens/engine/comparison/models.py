"""Two kinds of run that come from comparing: a vote among repeats, and ground truth from a file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from cubelens.engine.comparison.labellings import ARRAY, Labelling, holds_memberships, of_array, of_memberships
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.statistics import one_hot
from cubelens.engine.core.wording import counted
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.label_images import check_label_shape, read_label_image, read_label_names
from cubelens.engine.model.applying import count_labels
from cubelens.engine.model.editing import EditedModel
from cubelens.engine.model.layers import Block
from cubelens.engine.model.model import Model
from cubelens.engine.model.record import Record
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.selection.summary import summarise


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ConsensusModel(EditedModel):
    """A model whose labels are the vote of its parent and the parent's repeats. A tie goes to the parent."""

    kind = "consensus"

    repeats: tuple[Model, ...]
    new_labels: np.ndarray
    """The parent's label for each label of each repeat, as (repeats, labels), or 0 where none matches."""

    @property
    def edit(self) -> str:
        return f"consensus of {len(self.repeats) + 1}"

    @property
    def summary(self) -> str:
        return f"{self.parent.summary} A vote with {len(self.repeats)} repeats on other seeds and resampled pixels."

    @property
    def parts_with_context(self) -> tuple[Model, ...]:
        return tuple(part for voter in (self.parent, *self.repeats) for part in voter.parts_with_context)

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        own = self.parent.predict_block(spectra, only_familiar=only_familiar)
        return replace(own, labels=vote(self._opinions(spectra, own.labels))[0])

    def methods(self) -> Paragraph:
        repeats = counted(len(self.repeats), "repeat")
        return Paragraph.of(self.parent.methods(), f" Labels are the vote of this and {repeats} on resampled pixels.")

    def to_record(self, *without: str) -> Record:
        record = super().to_record("repeats", *without)
        record.values["repeats"] = [record.add_model(f"repeat_{n}", one) for n, one in enumerate(self.repeats)]
        return record

    @classmethod
    def from_record(cls, record: Record, make_plugin: MakePlugin, **given: Any) -> Self:
        repeats = tuple(record.models[name] for name in record.values["repeats"])
        return super().from_record(record, make_plugin, repeats=repeats, **given)

    def memberships(self, spectra: Spectra) -> np.ndarray:
        opinions = self._opinions(spectra, self.parent.predict_block(spectra).labels)
        votes = sum(one_hot(labels, len(self.legend) + 1)[:, 1:].astype(float) for labels in opinions)
        return votes / np.maximum(np.sum(votes, axis=1, keepdims=True), 1)

    def _opinions(self, spectra: Spectra, own: np.ndarray) -> np.ndarray:
        pairs = zip(self.repeats, self.new_labels, strict=True)
        return np.array([own, *(labels[repeat.predict_block(spectra).labels] for repeat, labels in pairs)], np.uint16)


def vote(opinions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's most common label along the first axis, and its votes.

    A tie goes to the first opinion, or else to the lower label. A pixel that the first leaves unassigned stays so.
    """
    best, most = opinions[0].copy(), (opinions == opinions[0]).sum(axis=0, dtype=np.uint8)
    for labels in opinions[1:]:
        votes = (opinions == labels).sum(axis=0, dtype=np.uint8)
        wins = (
            (labels > 0) & (best > 0) & ((votes > most) | ((votes == most) & (labels < best) & (best != opinions[0])))
        )
        np.copyto(best, labels, where=wins)
        np.copyto(most, votes, where=wins)
    return best, most


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class ImportedModel(Model):
    """The stand-in model of ground truth that was read from a file for one scan."""

    kind = "imported"

    file: str

    @property
    def title(self) -> str:
        return self.file

    @property
    def summary(self) -> str:
        return "Imported as ground truth."

    @property
    def has_classes(self) -> bool:
        return True

    @property
    def labels_any_scan(self) -> bool:
        return False

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        raise CubelensError(f"{self.file} was imported for one scan, and cannot label spectra. Teach from it instead.")

    @property
    def choices(self) -> dict[str, str]:
        return {}

    def methods(self) -> Paragraph:
        return Paragraph(self.summary)


def of_file(path: Path, cube: Cube | None = None) -> Labelling:
    """Read a labelling from an image of abundances, or of labels with 0 for none."""
    image = read_label_image(path) if cube is None else check_label_shape(cube, read_label_image(path))
    if cube is None and image.ndim == 3 and image.shape[0] < image.shape[2] and not holds_memberships(image):
        image = np.moveaxis(image, 0, 2)  # the classes come first
    title = path.name
    labelling = of_memberships(np.nan_to_num(image), title) if image.ndim == 3 else of_array(image.ravel(), title)
    names = read_label_names(path)
    numbers = (int(entry.name.removeprefix("Class ")) for entry in labelling.legend)
    legend = tuple(names.get(number) or entry for number, entry in zip(numbers, labelling.legend, strict=True))
    return replace(labelling, legend=legend, images={ARRAY: labelling.labels(ARRAY).reshape(image.shape[:2])})


def import_truth(cube: Cube, path: Path, progress: Progress = SILENT) -> Run:
    """Read an image of labels or abundances as a run on the scan."""
    labelling = of_file(path, cube)
    labels, legend = labelling.labels(ARRAY), labelling.legend
    if not legend:
        raise CubelensError(f"{path.name} has no label but 0, which stands for none.")
    summary, sizes = summarise(cube, labels, len(legend), progress), count_labels(labels, len(legend), 0)
    model = ImportedModel(
        preparation=plan_preparation([cube], PreparationSettings()),
        legend=legend,
        means=summary.means,
        spreads=summary.spreads,
        sample_sizes=sizes[1:],
        file=path.name,
    )
    result = ScanResult(cube.name, labels.shape, PackedImage.of(labels), sizes, cube.signature, cube=cube)
    if labelling.shares_at:
        shares = labelling.shares_at(ARRAY, slice(None), progress).astype(np.float32)
        result = replace(result, abundances=PackedImage.of(shares.reshape(*labels.shape, -1)))
    return Run(model, (result,))
