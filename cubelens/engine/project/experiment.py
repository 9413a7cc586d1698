"""Everything that a user has set up and found, as one immutable value. Undo goes back to an earlier value."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import unused_name
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import Library
from cubelens.engine.cube.mask import Step
from cubelens.engine.io.naming import names_by_folder
from cubelens.engine.io.source import Source
from cubelens.engine.lab.design import Design
from cubelens.engine.lab.names import named
from cubelens.engine.lab.places import choose_ids
from cubelens.engine.lab.spelling import normalise_text
from cubelens.engine.lab.table import LabTable
from cubelens.engine.model.run import Run
from cubelens.engine.model.trait_choice import TraitChoice
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.report.composition import Composition
from cubelens.engine.selection.objects import ObjectEntry
from cubelens.engine.selection.scan import Scan
from cubelens.engine.traits.measuring import TraitSources


@dataclass(frozen=True, eq=False)
class Experiment:
    """The scans, runs and settings of a project, with its design, its spectral library and its figure."""

    scans: tuple[Scan, ...] = ()
    runs: tuple[Run, ...] = ()
    preparation: PreparationSettings = field(default_factory=PreparationSettings)
    design: Design = field(default_factory=Design)
    library: Library = ()
    traits: TraitChoice = field(default_factory=TraitChoice)
    figure: Composition = field(default_factory=Composition)

    @property
    def has_work(self) -> bool:
        """Whether the user has done more than open some scans."""
        return bool(
            self.runs
            or self.design != Design()
            or any(scan.factors for scan in self.scans)
            or self.library
            or self.figure.panels
            or self.preparation != PreparationSettings()
            or any(scan.regions or scan.mask.steps or scan.objects or scan.geometry.changed() for scan in self.scans)
        )

    @property
    def lacks(self) -> list[str]:
        """A sentence for each plugin that its preparation or its runs need, and that is missing."""
        own = [step.why_missing for step in self.preparation.further if step.why_missing]
        return list(dict.fromkeys([*own, *(lack for run in self.runs for lack in run.model.lacks)]))

    def scan(self, name: str | None) -> Scan | None:
        return next((scan for scan in self.scans if scan.name == name), None)

    def run(self, run_id: str | None) -> Run | None:
        return next((run for run in self.runs if run.id == run_id), None)

    def scan_of(self, cube: Cube) -> Scan | None:
        """Return the scan that comes from the same file as `cube`, if it still has the same size."""
        same = (scan for scan in self.scans if cube.source and scan.source.identity == cube.source.identity)
        return next((scan for scan in same if scan.shape == cube.shape[:2]), None)

    def is_outdated(self, run: Run) -> bool:
        """Tell whether any of a run's scans has changed since, or is now calibrated or read differently."""
        pairs = ((result, self.scan(result.name)) for result in run.scans)
        return any(scan and result.is_outdated_for(scan) for result, scan in pairs)

    def analysed_with(self, scan: Scan) -> list[Scan]:
        """List the scans that are analysed together with `scan`, itself included.

        A ticked scan goes with the other ticked scans from its camera. An unticked one is analysed alone.
        """
        if not (scan.ticked and scan.cube):
            return [scan]
        return [other for other in self.scans if other.ticked and other.cube and other.cube.is_like(scan.cube)]

    def linked(self, run: Run) -> Run:
        """Return the run with the cubes of those of its scans or tables that are open and unchanged."""
        cubes = {(scan.name, scan.signature.content): scan.cube for scan in self.scans}
        if run.is_of_rows:
            tables = (sheet.as_cube() for sheet in self.design.sheets if sheet.spectra)
            cubes = {(table.name, table.signature.content): table for table in tables}
        results = (replace(one, cube=cubes.get((one.name, one.signature.content)) or one.cube) for one in run.scans)
        return replace(run, scans=tuple(results))

    def zone_namer(self, run: Run) -> Run | None:
        """Return the run after whose clusters a lattice's zones are named: the latest on its scans, classes first."""
        names = {result.name for result in run.scans}
        others = [
            other
            for other in self.runs
            if other.model.has_labels and not other.model.has_lattice and names & {one.name for one in other.scans}
        ]
        return max(others[::-1], key=lambda other: other.model.has_classes, default=None)

    def trait_sources(self, in_view: Run | None = None, *, insists: bool = False) -> TraitSources:
        """Return all that the trait table is made from.

        Beside the runs that the user has picked, it has one of each other sort: the run `in_view`, or else the latest.
        Clusters are one sort, and each predicted quantity is another. With `insists`, the run in view is never
        left out.
        """

        def sort_of(run: Run) -> object:
            return run.model.has_labels or tuple(run.model.object_columns)

        with_objects = {scan.name for scan in self.scans if scan.objects}
        picked = [run for run in self.runs if run.id in self.traits.runs]
        # A lattice would bring a column for each of its units.
        latest = (
            run
            for run in reversed(self.runs)
            if not run.model.has_lattice and with_objects & {one.name for one in run.scans}
        )
        for run in (*([in_view] if in_view and in_view.scans else []), *latest):
            is_wanted = run.id not in self.traits.refused_runs and sort_of(run) not in map(sort_of, picked)
            picked += [run] * (is_wanted or (insists and run is in_view))
        choice = replace(self.traits, runs=tuple(dict.fromkeys(run.id for run in picked)))
        return TraitSources(self.scans, tuple(map(self.linked, self.runs)), choice, self.design)

    def for_export(self, run: Run, *, with_other_runs: bool = False) -> Run:
        """Return the run with its cubes, and with its scans' present orientation, objects and traits in its model.

        A model is passed around, so it takes the trait table's other models along only `with_other_runs`.
        """
        run = self.linked(run)
        scans = list(filter(None, (self.scan(result.name) for result in run.scans)))
        if (scan := min(scans, key=_example_rank, default=None)) is None:
            return run
        template = replace(run.model.batch_template, geometry=scan.geometry)  # it keeps the calibration of its training
        if own := [result.unfamiliar_share for result in run.scans if result.signature in run.model.trained_on]:
            template = replace(template, unfamiliar=float(max(own)))
        if found := scan.objects:
            template = replace(template, objects=found.settings, object_mask=scan.mask.rules, layout=found.layout)
            choice = self.trait_sources(run, insists=True).choice
            others = [
                one.id for one in self.runs if with_other_runs and one.model.labels_any_scan and one.result(scan.name)
            ]
            runs = [one for one in self.runs if one.id in choice.needed_runs & {run.id, *others}] or [run]
            template = replace(
                template,
                names=self.design.names,
                traits=choice.with_run_ids({one.id: str(number) for number, one in enumerate(runs)}),
                trait_runs=tuple(("", None) if one.id == run.id else (one.name, one.model) for one in runs),
            )
        return replace(run, model=replace(run.model, batch_template=template))

    def with_cubes(self, cubes: Sequence[Cube]) -> Experiment:
        """Add a scan for each new cube. A scan that is there already keeps the references that it was given.

        Scans to which their camera has given the same name are named after their folders, unless work bears the old
        name.
        """
        experiment = self
        sources = {cube.source.identity: cube for cube in cubes if cube.source and not self.scan_of(cube)}
        old = [scan for scan in self.scans if scan.cube]
        all_cubes = (*(cast(Cube, scan.cube) for scan in old), *sources.values())
        paths = [(cube.raster.name, cast(Source, cube.source).path) for cube in all_cubes]
        names = names_by_folder(paths)
        for scan, (own, _), name in zip(old if sources else (), paths, names, strict=False):
            is_used = scan.objects or self.design.sheets or any(run.result(scan.name) for run in self.runs)
            if scan.name == own != name and not (is_used or experiment.scan(name)):
                experiment = experiment.with_scan_renamed(own, name)
        results = [result for run in self.runs for result in run.scans]
        for cube, name in zip(sources.values(), names[len(old) :], strict=True):
            # A name that a run still uses goes only to the scan that the run was made on.
            taken = [result.name for result in results if result.signature.content != cube.signature.content]
            name = unused_name(name, [*taken, *(scan.name for scan in experiment.scans)])
            scan = named(Scan.of(cube.renamed(name)), self.design.names)
            experiment = replace(experiment, scans=(*experiment.scans, scan))
        return experiment._with_needed_names() if sources else experiment

    def with_sheet(self, sheet: LabTable, in_place_of: int | None = None) -> Experiment:
        """Add a lab sheet or replace one. If it goes by factors that the scans' names hold, the scans get those."""
        design = self.design.with_sheet(choose_ids(sheet, self.scans), in_place_of)
        return replace(self, design=design)._with_needed_names()

    def with_names(self, pattern: str) -> Experiment:
        """Read factors from the names of the scans and their folders, also for scans that are added later."""
        scans = tuple(named(scan, pattern, self.design.names) for scan in self.scans)
        return replace(self, scans=scans, design=replace(self.design, names=pattern))

    def _with_needed_names(self) -> Experiment:
        pattern = "" if self.design.names else self.design.needed_names(self.scans)
        return self.with_names(pattern) if pattern else self

    def with_entries(
        self, objects: Collection[tuple[str, int]], change: Callable[[ObjectEntry], ObjectEntry]
    ) -> Experiment:
        """Change the entries of some objects, each given by the name of its scan and its index there."""
        indices: dict[str, set[int]] = {}
        for name, index in objects:
            indices.setdefault(name, set()).add(index)
        owners = ((scan, scan.objects) for scan in self.scans if scan.name in indices)
        return self.with_scans(
            *(replace(scan, objects=own.changed(indices[scan.name], change)) for scan, own in owners if own)
        )

    def with_scan_renamed(self, old: str, new: str) -> Experiment:
        """Rename a scan, also in its runs. The ids of its objects follow, unless a lab sheet refers to them."""
        names = {scan.name for scan in self.scans} | {result.name for run in self.runs for result in run.scans}
        if not (new := " ".join(new.split())):
            raise CubelensError("A scan's name cannot be empty.")
        if unused_name(new, names - {old}) != new:
            raise CubelensError(f"Another scan is already called {new}.")
        known = {normalise_text(name) for sheet in self.design.sheets for name in sheet.ids}

        def renamed(scan: Scan) -> Scan:
            return scan.renamed(new, with_ids=not (scan.objects and known & set(map(normalise_text, scan.objects.ids))))

        scans = tuple(renamed(scan) if scan.name == old else scan for scan in self.scans)
        return replace(self, scans=scans, runs=tuple(run.with_scan_names({old: new}) for run in self.runs))

    def with_scans(self, *changed: Scan) -> Experiment:
        """Replace the scans that have the same names as the `changed` ones."""
        by_name = {scan.name: scan for scan in changed}
        return replace(self, scans=tuple(by_name.get(scan.name, scan) for scan in self.scans))

    def with_steps(self, steps: Mapping[str, Step]) -> Experiment:
        """Add a step to the mask of each scan, given by the scan's name."""
        masked = (scan for scan in self.scans if scan.name in steps)
        return self.with_scans(*(replace(scan, mask=scan.mask.with_step(steps[scan.name])) for scan in masked))

    def without_scan(self, name: str) -> Experiment:
        return replace(self, scans=tuple(scan for scan in self.scans if scan.name != name))

    def with_run(self, changed: Run) -> Experiment:
        """Add or replace a run. Runs stay in order of creation, even if one is kept from a study later."""
        runs = {run.id: run for run in (*self.runs, changed)}.values()
        return replace(self, runs=tuple(sorted(runs, key=lambda run: run.created)))

    def without_run(self, run_id: str) -> Experiment:
        return replace(self, runs=tuple(run for run in self.runs if run.id != run_id))


def _example_rank(scan: Scan) -> tuple[bool, bool, int]:
    """Rank a scan as the example for later ones. The lowest has objects, none in doubt, and the largest tray."""
    objects = scan.objects
    counts = objects.layout.tray.counts if objects and objects.layout.tray else (0, 0)
    return objects is None, bool(objects and objects.doubts), -counts[0] * counts[1]
