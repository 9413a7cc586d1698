"""A Model is small, frozen and can label any scan. A Run is what it gave on some scans."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.version import VERSION
from cubelens.engine.core.wording import counted, percent, unused_name
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Mask, Rule, Step
from cubelens.engine.cube.opening import Cubes, as_cubes
from cubelens.engine.cube.signature import Signature
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.source import Source
from cubelens.engine.model.batch_template import Routine
from cubelens.engine.model.in_clusters import step_after_labelling
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.prepared import FATES, PreparedCube, Spectra
from cubelens.engine.report.legend import Legend, label_type
from cubelens.engine.selection.objects import Objects
from cubelens.engine.selection.scan import Scan
from cubelens.engine.selection.segmentation import find_objects
from cubelens.engine.selection.settings import OutlineSettings

REGIONS_ALONE = "The model's objects were masked by regions alone, which do not carry over to other scans."


@dataclass(frozen=True)
class Output:
    """A value that a model gives each pixel."""

    name: str
    levels: tuple[float, float]
    """The ends of its colour scale, the same for every scan."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A kind of model says how prepared spectra get a label; applying and exporting are the same for all."""

    preparation: Preparation
    mask_rules: tuple[Rule, ...] = ()
    """How the training scans were masked. A scan with no mask of its own is masked likewise."""
    trained_on: tuple[Signature, ...] = ()
    routine: Routine = field(default_factory=Routine)
    legend: Legend
    means: np.ndarray
    """Each cluster's mean spectrum in the fitted sample: (clusters, all bands) in the cube's units."""
    spreads: np.ndarray
    """The standard deviations about those means."""
    sample_sizes: np.ndarray
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Model: {self.title}>"

    @property
    def title(self) -> str:
        raise NotImplementedError

    @property
    def recipe(self) -> str:
        """Its settings, for people."""
        raise NotImplementedError

    @property
    def family(self) -> str:
        """What its title, and those of its edits, begin with."""
        raise NotImplementedError

    @property
    def outputs(self) -> tuple[Output, ...]:
        return ()

    @property
    def is_fuzzy(self) -> bool:
        """Whether its memberships are what it was fitted for, and not only derived from its distances."""
        return False

    @property
    def has_classes(self) -> bool:
        """Whether its labels were given to it, and not found."""
        return False

    @property
    def labels_any_scan(self) -> bool:
        return True

    @property
    def choices(self) -> dict[str, str]:
        """All that was set for it, by label."""
        return {}

    @property
    def lasting_notes(self) -> tuple[str, ...]:
        """The notes that stay true when clusters are merged or split."""
        return self.notes

    def estimate(self, spectra: Spectra) -> np.ndarray:
        """(pixels, outputs), for a model that has any."""
        raise NotImplementedError

    def with_scan_names(self, names: Mapping[str, str]) -> Model:
        """For a model that refers to scans by name."""
        return self

    def was_fitted_on(self, cube: Cube) -> bool:
        return cube.signature in self.trained_on

    def assign(self, spectra: Spectra, *, only_familiar: bool = False) -> np.ndarray:
        """Each pixel's label from 1; 0 if it is unusable or, when asked, unlike the training data."""
        raise NotImplementedError

    def memberships(self, spectra: Spectra) -> np.ndarray:
        """(pixels, clusters); rows sum to 1."""
        raise NotImplementedError

    def apply(self, cube: Cubes, *, progress: Progress = SILENT) -> Run:
        """Mask and label a scan, or each of a list, and find its objects if the model's own scans had any.

        On a scan that it was not fitted on, unfamiliar pixels get 0. Files are calibrated as the model's own were.
        """
        cubes = as_cubes(cube, self.completed)
        for scan in cubes:
            PreparedCube(scan, self.preparation)  # so that an unfit last scan is refused at once
        results: list[ScanResult] = []
        for index, scan in enumerate(cubes):
            name = unused_name(scan.name, (result.name for result in results))
            step = progress.step(index, len(cubes), f"Labelling {name}")
            results.append(self.apply_to(scan.renamed(name), self.routine, step))
        return Run(self, tuple(results))

    def completed(self, source: Source, chosen: Collection[str] = ()) -> Source:
        return self.routine.completed(source, chosen, is_raw=self.preparation.quantity is Quantity.COUNTS)

    def apply_to(self, cube: Cube, routine: Routine, progress: Progress) -> ScanResult:
        """The one way in which the window, scripts and batches treat a scan."""
        if routine.objects is None:
            return self.label_scan(cube, progress)
        result = self.label_scan(cube, progress.part(0, 0.7))
        steps = (
            step_after_labelling(rule, self, result, step)
            for rule, step in progress.part(0.7, 0.9).each(routine.object_mask)
        )
        masked = cube.with_mask(cube.mask.with_steps(steps)) if cube.mask.keeps_background else cube
        if masked.mask.keeps_background and isinstance(routine.objects, OutlineSettings):
            return replace(result, notes=(*result.notes, REGIONS_ALONE))
        objects = find_objects(masked, routine.objects, routine.geometry, routine.layout, None, progress.part(0.9, 1))
        return replace(result, objects=objects.doubted(routine.lacking_reference(cube)), object_mask=masked.mask)

    def label_scan(self, cube: Cube, progress: Progress = SILENT) -> ScanResult:
        """Label a scan inside its own mask, or else inside that of the model's rules."""
        cube.raster.check_unchanged()
        only_familiar = not self.was_fitted_on(cube)
        if self.mask_rules and cube.mask.keeps_background:
            steps = (rule.step(cube, step) for rule, step in progress.part(0, 0.5).each(self.mask_rules))
            cube = cube.with_mask(cube.mask.with_steps(steps))
            progress = progress.part(0.5, 1)
        prepared = PreparedCube(cube, self.preparation)
        inside = cube.mask.inside.array if cube.mask.inside else None
        labels, unfamiliar = np.zeros(cube.shape[:2], label_type(self.legend)), np.zeros(cube.shape[:2], bool)

        values = np.full((*labels.shape, len(self.outputs)), np.nan, np.float32)

        def label_block(lines: slice) -> Counter[str]:
            if inside is not None and not inside[lines].any():
                return Counter()
            spectra = prepared.block(lines, None if inside is None else inside[lines])
            block = self.assign(spectra, only_familiar=only_familiar)
            labels[lines] = block.reshape(-1, cube.shape[1])
            if values.size:
                estimates = np.where(block[:, None] > 0, self.estimate(spectra), np.nan)
                values[lines] = estimates.reshape(values[lines].shape)
            if only_familiar:
                unfamiliar[lines] = (spectra.usable & (block == 0)).reshape(-1, cube.shape[1])
                spectra.tally["unfamiliar"] = int(np.count_nonzero(unfamiliar[lines]))
            return spectra.tally

        tally = sum(map_threads(label_block, cube.raster.blocks(), progress), Counter[str]())
        notes = [f"{counted(tally[fate], 'pixel')} {text}." for fate, text in FATES.items() if tally[fate]]
        outside = 0 if inside is None else inside.size - int(np.count_nonzero(inside))
        sizes = count_labels(labels, len(self.legend), outside)
        if inside is not None:
            notes.insert(0, f"The mask kept {percent(1 - outside / inside.size)} of the scan.")
        return ScanResult(
            name=cube.name,
            packed=PackedImage.of(labels),
            unfamiliar=PackedImage.of(unfamiliar) if tally["unfamiliar"] else None,
            sizes=sizes,
            notes=(*prepared.match.notes, *notes),
            signature=cube.signature,
            cube=cube,
            values=PackedImage.of(values) if values.size else None,
            inside=cube.mask.inside,
            mask_title="; ".join(step.title for step in cube.mask.steps),
        )


def provenance(cubes: Sequence[Cube], preparation: Preparation) -> dict[str, Any]:
    """The fields of a model that say what it was made from."""
    # A rule that not every scan was masked by is no part of the model.
    rules = tuple(rule for rule in cubes[0].mask.rules if all(rule in cube.mask.rules for cube in cubes))
    trained_on, routine = tuple(cube.signature for cube in cubes), Routine.like(cubes[0].source)
    return {"preparation": preparation, "mask_rules": rules, "trained_on": trained_on, "routine": routine}


def count_labels(labels: np.ndarray, clusters: int, outside: int) -> np.ndarray:
    sizes = np.sum([np.bincount(lines.ravel(), minlength=clusters + 1) for lines in np.array_split(labels, 16)], axis=0)
    sizes[0] -= outside
    return sizes


@dataclass(frozen=True, eq=False, repr=False)
class ScanResult:
    name: str
    """Unique within its run."""
    packed: PackedImage
    unfamiliar: PackedImage | None
    """Those of the unassigned pixels that were unlike the training data."""
    sizes: np.ndarray
    """Pixels inside the mask by label, the unassigned first."""
    notes: tuple[str, ...]
    signature: Signature
    """Of the scan as it was."""
    cube: Cube | None = None
    """None if the scan is not at hand; the labels need none."""
    values: PackedImage | None = None
    """(lines, samples, the model's outputs), NaN where unassigned."""
    abundances: PackedImage | None = None
    """(lines, samples, classes), if they were imported."""
    inside: PackedImage | None = None
    """The mask that it was made in."""
    mask_title: str = ""
    objects: Objects | None = None
    """Those that applying the model found. A project keeps them with the scan, and not with the run."""
    object_mask: Mask = field(default_factory=Mask)

    @property
    def labels(self) -> np.ndarray:
        """(lines, samples): 1..k, and 0 for unassigned or masked. Read-only."""
        return self.packed.array

    @property
    def mask(self) -> Mask:
        """The one that it was made in, as a single step."""
        return Mask((Step("run", self.mask_title, self.inside),) if self.inside else ())

    @property
    def shares(self) -> np.ndarray:
        return self.sizes / max(self.sizes.sum(), 1)

    @property
    def unfamiliar_share(self) -> float:
        return np.count_nonzero(self.unfamiliar.array) / max(int(self.sizes.sum()), 1) if self.unfamiliar else 0.0

    def is_outdated_for(self, scan: Scan) -> bool:
        """Tell whether the scan is now another capture than it was for this result, or is read differently."""
        return scan.signature.content != self.signature.content

    def completing(self, scan: Scan, routine: Routine) -> Scan:
        """Give a scan the mask and the objects that applying the model found, where it has none of its own."""
        if not (scan.geometry.changed() or scan.objects):
            scan = replace(scan, geometry=routine.geometry)
        if self.objects:
            return replace(scan, mask=self.object_mask, objects=self.objects)
        return replace(scan, mask=self.its_cube().mask) if scan.mask.keeps_background and not scan.objects else scan

    def its_cube(self) -> Cube:
        if self.cube is None:
            raise CubelensError(f"This needs {self.name} as it was for the run, but it is offline or has changed.")
        return self.cube


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    model: Model
    scans: Sequence[ScanResult]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    version: str = VERSION
    name: str = ""
    """What the user has called it, if anything."""

    def __repr__(self) -> str:
        return f"<Run: {self.title}, on {counted(len(self.scans), 'scan')}>"

    @property
    def title(self) -> str:
        return self.name or self.model.title

    @property
    def scope(self) -> str:
        """What it is on."""
        if not self.scans:
            return "a table"
        return self.scans[0].name if len(self.scans) == 1 else counted(len(self.scans), "scan")

    @property
    def labels(self) -> np.ndarray:
        """(lines, samples): 1..k, and 0 for unassigned. With several scans, use `scans[i].labels`."""
        return self._only_scan().labels.copy()

    @property
    def values(self) -> np.ndarray:
        """(lines, samples, outputs) of a mapping to values, NaN where unfamiliar, unusable or masked."""
        if (values := self._only_scan().values) is None:
            raise CubelensError(f"{self.model.title} gives labels, and no values.")
        return values.array.copy()

    def memberships(self, scan: int | None = None, *, progress: Progress = SILENT) -> np.ndarray:
        """(lines, samples, k) of float32, all 0 where unassigned. Reads the scan again."""
        result = self._only_scan() if scan is None else self.scans[scan]
        if not self.model.labels_any_scan:
            crisp = result.labels[..., None] == np.arange(1, len(self.model.legend) + 1)
            return (result.abundances.array if result.abundances else crisp).astype(np.float32)
        prepared, labels = PreparedCube(result.its_cube(), self.model.preparation), result.labels
        prepared.cube.raster.check_unchanged()
        memberships = np.empty((*labels.shape, len(self.model.legend)), np.float32)

        def fill(lines: slice) -> None:
            block = self.model.memberships(prepared.block(lines)).reshape(memberships[lines].shape)
            memberships[lines] = block * (labels[lines, :, None] > 0)

        map_threads(fill, prepared.cube.raster.blocks(), progress)
        return memberships

    def result(self, name: str) -> ScanResult | None:
        return next((result for result in self.scans if result.name == name), None)

    def with_scan_names(self, names: Mapping[str, str]) -> Run:
        """`names` are the new ones by the old."""
        scans = tuple(replace(one, name=names.get(one.name, one.name)) for one in self.scans)
        if all(new.name == old.name for new, old in zip(scans, self.scans, strict=True)):
            return self
        return replace(self, scans=scans, model=self.model.with_scan_names(names))

    def with_legend(self, legend: Legend) -> Run:
        """The same run under other names and colours."""
        return replace(self, model=replace(self.model, legend=legend))

    def _only_scan(self) -> ScanResult:
        if len(self.scans) != 1:
            raise CubelensError(f"This run covers {len(self.scans)} scans. Pick one from `run.scans`.")
        return self.scans[0]
