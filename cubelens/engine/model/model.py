"""The one seam between an analysis and everything else: storage, export, batches, comparison and the window."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.plugin import MakePlugin, Plugin
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import unused_name
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Rule
from cubelens.engine.cube.opening import Cubes, as_cubes
from cubelens.engine.cube.signature import Signature
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.source import Source
from cubelens.engine.model.applying import apply_to_scan, label_scan
from cubelens.engine.model.batch_template import BatchTemplate
from cubelens.engine.model.context import Context
from cubelens.engine.model.layers import Block, Layer, ObjectPrediction
from cubelens.engine.model.record import Record
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.model.stored_forms import (
    preparation_json,
    rule_from_json,
    rule_json,
    stored_preparation,
    template_from_json,
    template_json,
)
from cubelens.engine.model.tables import counted_prototypes_table, rows_table, sizes_table
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.scales import check_scales
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.report.charts import Chart
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.drawing import Drawing
from cubelens.engine.report.legend import Legend
from cubelens.engine.report.notes import Note
from cubelens.engine.report.table import Table


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A fitted analysis. It is small and frozen, and can be applied to any scan with the same bands.

    A kind of model gives its `kind`, `title`, `predict_block` and `methods`. Everything else has a default, so it is
    saved, exported, batched, compared and shown like any other.

    Attributes
    ----------
    preparation : Preparation
        The bands that it uses, and how spectra are transformed first.
    mask_rules : tuple of Rule
        How the training scans were masked. A scan with no mask of its own is masked likewise.
    trained_on : tuple of Signature
        The signatures of the training scans.
    batch_template : BatchTemplate
        How the training scans were read, turned and split into objects.
    legend : tuple of Entry
        The name and colour of each cluster. A model without clusters has one entry, for the pixels that have values.
    means, spreads : numpy.ndarray
        Each cluster's mean spectrum and standard deviation in the training pixels, as (clusters, bands) in the cube's
        units.
    sample_sizes : numpy.ndarray
        The number of training pixels in each cluster.
    notes : tuple of str
        What was assumed or left out in fitting.

    Examples
    --------
    >>> model = cubelens.cluster("demo/simulated_tray_1", 3).model
    >>> len(model.means)
    3
    >>> int(model.apply("demo/simulated_tray_2").labels.max())
    3
    """

    kind: ClassVar[str]
    """The name under which it is stored."""
    can_refit: ClassVar[bool] = False
    """Whether it was made from scans alone, and so has a `refit`."""
    can_change_measure: ClassVar[bool] = False
    """Whether its `refit` takes any measure."""
    has_lattice: ClassVar[bool] = False
    """Whether its labels are too many for a list, so that its `lattice_drawing` is their legend."""
    stored_note_codes: ClassVar[Mapping[str, str]] = {}
    """The code for the stored notes that hold each phrase. Files keep a note's sentence alone."""

    preparation: Preparation
    mask_rules: tuple[Rule, ...] = ()
    trained_on: tuple[Signature, ...] = ()
    batch_template: BatchTemplate = field(default_factory=BatchTemplate)
    legend: Legend
    means: np.ndarray
    spreads: np.ndarray
    sample_sizes: np.ndarray
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Model: {self.title}>"

    # What it is

    @property
    def title(self) -> str:
        """Its name in lists and figures."""
        raise NotImplementedError

    @property
    def family(self) -> str:
        """The words with which its title, and the titles of its edits, begin."""
        return self.title

    @property
    def summary(self) -> str:
        """A few words on the settings that are not the default."""
        return self.preparation.settings.described()

    @property
    def outcome(self) -> str:
        """A sentence on how well it did, if it was tested."""
        return ""

    @property
    def choices(self) -> dict[str, str]:
        """Everything that was set for it, by label."""
        return self.preparation.settings.labelled()

    @property
    def lasting_notes(self) -> tuple[str, ...]:
        """The notes that stay true when clusters are merged or split."""
        return self.notes

    @property
    def lacks(self) -> list[str]:
        """A sentence for each plugin that it needs and that is missing. Without them it cannot be applied."""
        parts = [*self.preparation.settings.further, *vars(self).values()]
        parts += [getattr(rule, "model", None) for rule in (*self.mask_rules, *self.batch_template.object_mask)]
        own = [part.why_missing for part in parts if isinstance(part, Plugin) and part.why_missing]
        return list(dict.fromkeys([*own, *(one for part in parts if isinstance(part, Model) for one in part.lacks)]))

    @property
    def has_labels(self) -> bool:
        """Whether its labels are clusters or classes. If not, they only mark the pixels that have values."""
        return True

    @property
    def has_classes(self) -> bool:
        """Whether its labels were given to it, and not found."""
        return False

    @property
    def is_fuzzy(self) -> bool:
        """Whether its memberships are what it was fitted for, and not only derived from its distances."""
        return False

    @property
    def needs_its_scale(self) -> bool:
        """Whether a scan on another scale must be refused, because no pixel of it would be found unfamiliar."""
        return False

    @property
    def labels_any_scan(self) -> bool:
        """Whether it works from spectra. Imported ground truth does not."""
        return True

    @property
    def layers(self) -> tuple[Layer, ...]:
        """The values that it gives each pixel."""
        return ()

    @property
    def stores_layers(self) -> bool:
        """Whether a run keeps its layers. If not, they are computed from the scan when they are wanted."""
        return True

    @property
    def has_composite(self) -> bool:
        """Whether its first three layers, as red, green and blue, are the best first view of it."""
        return False

    @property
    def layer_caution(self) -> str:
        """What to keep in mind when looking at its layers."""
        return ""

    @property
    def context(self) -> Context | None:
        """The spatial context by which its own memberships are smoothed, if any."""
        return None

    @property
    def parts_with_context(self) -> tuple[Model, ...]:
        """The models within it, itself included, that have a `context`."""
        return (self,) if self.context else ()

    # Applying it

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        """Label some pixels and give their values. An unusable pixel gets 0, and so may an unfamiliar one if asked."""
        raise NotImplementedError

    def memberships(self, spectra: Spectra) -> np.ndarray:
        """Return the memberships as (pixels, clusters). Those of a usable pixel sum to 1."""
        return np.eye(len(self.legend) + 1)[self.predict_block(spectra).labels, 1:]

    @property
    def object_columns(self) -> list[str]:
        """The titles of what it says about a whole object, with its layers first."""
        return [f"{layer.name}, mean" for layer in self.layers]

    def predict_objects(
        self, result: ScanResult, objects: np.ndarray, count: int, progress: Progress
    ) -> list[ObjectPrediction]:
        """Fill the `object_columns` for each number from 1 to `count` in the image `objects`."""
        pixels, sums = np.zeros(count + 1, np.intp), []
        for image, step in progress.each(result.layers):
            values = image.image(result.cube, progress=step)
            owners = objects[where := np.isfinite(values)]
            pixels = np.bincount(owners, minlength=count + 1)
            sums.append(np.bincount(owners, values[where], count + 1))
        return [
            ObjectPrediction(tuple(float(own[number] / pixels[number]) for own in sums))
            if pixels[number]
            else ObjectPrediction(note="None of its pixels has a value.")
            for number in range(1, count + 1)
        ]

    @property
    def interval_columns(self) -> list[str]:
        """The titles of those `object_columns` that are the ends of intervals, and no traits of their own."""
        return []

    def with_objects(self, result: ScanResult, objects: np.ndarray, count: int, progress: Progress) -> ScanResult:
        """Return its result on a scan as it is once the scan's objects are known, which most models do not change."""
        return result

    def was_fitted_on(self, cube: Cube) -> bool:
        return cube.signature in self.trained_on

    def check_scale(self, cube: Cube) -> None:
        """Refuse a scan that is on another scale than the training scans, if the model `needs_its_scale`."""
        if self.needs_its_scale and cube.signature not in self.trained_on:
            check_scales([cube], self.preparation.settings, {"the model's own scans": self.means + self.spreads})

    def apply(self, cube: Cubes, *, progress: Progress = SILENT) -> Run:
        """Mask and label scans, and find their objects if the model's own scans had any.

        Files are calibrated as the model's own were. On a scan that the model was not fitted on, pixels that are unlike
        its training data stay unassigned.

        Parameters
        ----------
        cube : Cube, path, array of (lines, samples, bands), or a list of these
            The scans.
        progress : Progress, optional
            Receives reports, and can cancel the work.

        Returns
        -------
        Run
            The result on each scan.
        """
        if self.lacks:
            raise CubelensError(" ".join(self.lacks))
        cubes = as_cubes(cube, self.completed)
        for scan in cubes:
            PreparedCube(scan, self.preparation)  # so that an unfit last scan is refused at once
            self.check_scale(scan)
        results: list[ScanResult] = []
        for index, scan in enumerate(cubes):
            name = unused_name(scan.name, (result.name for result in results))
            step = progress.step(index, len(cubes), f"Labelling {name}")
            results.append(apply_to_scan(self, scan.renamed(name), self.batch_template, step))
        return Run(self, tuple(results))

    def label_scan(self, cube: Cube, progress: Progress = SILENT) -> ScanResult:
        """Label one scan, without finding its objects."""
        return label_scan(self, cube, progress)

    def completed(self, source: Source, chosen: Collection[str] = ()) -> Source:
        """Add the choices with which its own scans were opened to those of a new scan."""
        return self.batch_template.completed(source, chosen, is_raw=self.preparation.quantity is Quantity.COUNTS)

    def with_scan_names(self, names: Mapping[str, str]) -> Model:
        """Follow scans to their new names, if it refers to any by name."""
        return self

    # Fitting it again

    @property
    def seed(self) -> int:
        """The seed with which it was fitted."""
        return 0

    def refit(self, cubes: Sequence[Cube], seed: int, progress: Progress, measure: Measure | None = None) -> Model:
        """Fit a model with the same settings to some scans."""
        raise NotImplementedError

    def repeat(self, cubes: Sequence[Cube], progress: Progress) -> Run | None:
        """Do the whole analysis again, or return None if it was made from more than these scans."""
        if not (self.can_refit and self.trained_on == tuple(cube.signature for cube in cubes)):
            return None
        return self.refit(cubes, self.seed, progress.part(0, 0.6)).apply(cubes, progress=progress.part(0.6, 1))

    # Reporting it

    def methods(self) -> Paragraph:
        """Say for a paper how it was fitted."""
        raise NotImplementedError

    def tables(self, run: Run, progress: Progress = SILENT) -> dict[str, Deferred[Table]]:
        """List a run's tables by their ids, which name their files."""
        title = "Clusters by row" if self.has_labels else "Values by row"
        rows = {"rows": Deferred(title, partial(rows_table, run))} if run.is_of_rows else {}
        if not (self.has_labels and run.scans):
            return rows
        return {
            **rows,
            "prototypes": Deferred("Mean spectra", partial(counted_prototypes_table, run, progress)),
            "clusters": Deferred("Sizes", partial(sizes_table, run)),
        }

    def charts(self, layer: int = 0) -> dict[str, Deferred[Chart]]:
        """List its charts by their ids. Some may be about one of its layers."""
        return {}

    def band_chart(self, layers: Sequence[int]) -> Chart | None:
        """Chart by band what some of its layers mean, for the spectrum inspector."""
        return None

    def figures(self) -> dict[str, list[Deferred[Chart]]]:
        """List the charts that are exported together, by the name of their file."""
        return {"charts": list(charts.values())} if (charts := self.charts()) else {}

    def lattice_drawing(self) -> Drawing:
        """Draw the lattice in the colours of the image, for a model that `has_lattice`."""
        raise NotImplementedError

    # Storing it

    def to_record(self, *without: str) -> Record:
        """Store each field under its name. A subclass names the fields that it stores in another way."""
        record = Record({"kind": self.kind})

        def store(model: Model) -> str:
            return record.add_model(f"mask_{len(record.models)}", model)

        children = {name: child for name, child in vars(self).items() if isinstance(child, Model)}
        record.values.update(
            preparation=preparation_json(self.preparation, self.means, record),
            mask_rules=[rule_json(rule, store) for rule in self.mask_rules],
            routine=template_json(self.batch_template, store),
            **{name: record.add_model(name, child) for name, child in children.items()},
            **record.write(self, "preparation", "mask_rules", "batch_template", *children, *without),
        )
        return record

    @classmethod
    def from_record(cls, record: Record, make_plugin: MakePlugin, **given: Any) -> Self:
        """Undo `to_record`. A subclass gives the fields that it has stored in another way."""
        values, fetch = record.values, record.models.__getitem__
        given |= {one.name: fetch(one.name) for one in fields(cls) if one.name in record.models}

        def coded(note: str) -> str:
            return next((Note(note, code) for phrase, code in cls.stored_note_codes.items() if phrase in note), note)

        return record.read(
            cls,
            values,
            preparation=stored_preparation(record, make_plugin),
            mask_rules=tuple(rule_from_json(rule, fetch) for rule in values["mask_rules"]),
            batch_template=template_from_json(values["routine"], fetch) if "routine" in values else BatchTemplate(),
            notes=tuple(map(coded, values["notes"])),
            **given,
        )


def provenance(cubes: Sequence[Cube], preparation: Preparation) -> dict[str, Any]:
    """Return the fields of a model that say what it was made from."""
    # A rule that not every scan was masked by is no part of the model.
    rules = tuple(rule for rule in cubes[0].mask.rules if all(rule in cube.mask.rules for cube in cubes))
    trained_on, batch_template = tuple(cube.signature for cube in cubes), BatchTemplate.like(cubes[0].source)
    return {"preparation": preparation, "mask_rules": rules, "trained_on": trained_on, "batch_template": batch_template}
