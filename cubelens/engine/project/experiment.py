"""Everything a user has set up and found, as one immutable value. Undo is going back to an earlier one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from cubelens.engine.errors import CubelensError
from cubelens.engine.geometry import Geometry
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.raster import Lines
from cubelens.engine.io.signature import Signature
from cubelens.engine.io.source import Source
from cubelens.engine.lab.table import LabTable
from cubelens.engine.libraries.known import Library
from cubelens.engine.model import Run
from cubelens.engine.packed import PackedImage
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.progress import Progress
from cubelens.engine.selection.mask import Mask, Step
from cubelens.engine.selection.objects import Box, Objects
from cubelens.engine.selection.regions import Region
from cubelens.engine.selection.segmentation import find_objects, lay_grid
from cubelens.engine.selection.settings import GridSettings, OutlineSettings
from cubelens.engine.wording import unused_name


@dataclass(frozen=True, eq=False)
class Scan:
    name: str
    """Unique in its experiment; runs refer to the scan by it."""
    source: Source
    shape: tuple[int, int]
    signature: Signature
    cube: Cube | None = None
    """None while it is offline; `problem` then says why."""
    problem: str = ""
    ticked: bool = True
    geometry: Geometry = field(default_factory=Geometry)
    regions: tuple[Region, ...] = ()
    mask: Mask = field(default_factory=Mask)
    objects: Objects | None = None

    @property
    def objects_outdated(self) -> bool:
        return self.objects is not None and self.objects.mask != (self.mask.inside.digest if self.mask.inside else "")

    def masked_cube(self) -> Cube:
        if self.cube is None:
            raise CubelensError(f"{self.name} is offline. {self.problem}")
        return self.cube.with_mask(self.mask)

    def oriented(self, geometry: Geometry) -> Scan:
        """A grid's rows and columns are those on the screen, so they turn with it."""
        objects = self.objects
        if (
            objects
            and isinstance(grid := objects.settings, GridSettings)
            and (geometry.turns - self.geometry.turns) % 2
        ):
            objects = replace(objects, settings=replace(grid, rows=grid.columns, columns=grid.rows))
        return replace(self, geometry=geometry, objects=objects)

    def segmented(self, settings: OutlineSettings | GridSettings, box: Box | None, progress: Progress) -> Objects:
        """Its objects, which keep the ids of those that it has. A grid is laid over `box`."""
        inside = self.mask.inside.array if self.mask.inside else None
        if isinstance(settings, GridSettings):
            return lay_grid(self.name, self.shape, box, inside, settings, self.geometry, self.objects)
        if inside is None:
            raise CubelensError(f"{self.name} has no mask, so its objects have no outlines. Mask out the background.")
        return find_objects(self.name, inside, settings, self.geometry, self.objects, progress)

    def with_cube(self, cube: Cube) -> Scan:
        assert cube.source is not None
        if (
            cube.shape[:2] != self.shape
            and isinstance(cube.raster, Lines)
            and cube.raster.whole.shape[:2] == self.shape
        ):
            return self._cut_to(cube.shape[0]).with_cube(cube)
        if cube.shape[:2] != self.shape:
            raise CubelensError(
                f"{cube.source.path} has {cube.shape[0]} × {cube.shape[1]} pixels, but {self.name} had "
                f"{self.shape[0]} × {self.shape[1]}. It can be opened as a new scan."
            )
        return replace(self, source=cube.source, signature=cube.signature, cube=cube.renamed(self.name), problem="")

    def _cut_to(self, lines: int) -> Scan:
        """Format 1 took a camera's dark lines for part of the scan. All that was drawn above them is kept."""

        def cut(image: PackedImage) -> PackedImage:
            return PackedImage.of(image.array[:lines])

        regions = tuple(Region.of(one.name, one.colour, one.inside.array[:lines]) for one in self.regions)
        mask = Mask(tuple(replace(step, inside=cut(step.inside)) for step in self.mask.steps))
        if objects := self.objects:
            objects = replace(
                objects,
                mask=mask.inside.digest if mask.inside and not self.objects_outdated else objects.mask,
                footprints=cut(objects.footprints),
                pixels=cut(objects.pixels),
                lost_footprints=cut(objects.lost_footprints),
            )
        return replace(self, shape=(lines, self.shape[1]), regions=regions, mask=mask, objects=objects)


def masked_cubes(scans: Iterable[Scan]) -> list[Cube]:
    return [scan.masked_cube() for scan in scans]


@dataclass(frozen=True, eq=False)
class Experiment:
    scans: tuple[Scan, ...] = ()
    runs: tuple[Run, ...] = ()
    preparation: PreparationSettings = field(default_factory=PreparationSettings)
    lab: LabTable | None = None
    library: Library = ()

    @property
    def has_work(self) -> bool:
        """Whether there is more to it than having opened some scans."""
        return bool(
            self.runs
            or self.lab
            or self.library
            or self.preparation.changed()
            or any(scan.regions or scan.mask.steps or scan.objects or scan.geometry.changed() for scan in self.scans)
        )

    def scan(self, name: str | None) -> Scan | None:
        return next((scan for scan in self.scans if scan.name == name), None)

    def run(self, run_id: str | None) -> Run | None:
        return next((run for run in self.runs if run.id == run_id), None)

    def scan_of(self, cube: Cube) -> Scan | None:
        """The scan from the same file, if it still has the same size."""
        same = (scan for scan in self.scans if cube.source and scan.source.identity == cube.source.identity)
        return next((scan for scan in same if scan.shape == cube.shape[:2]), None)

    def is_outdated(self, run: Run) -> bool:
        """Whether any of its scans has changed since, or is now calibrated or read differently."""
        pairs = ((result, self.scan(result.name)) for result in run.scans)
        return any(scan and scan.signature.content != result.signature.content for result, scan in pairs)

    def analysed_with(self, scan: Scan) -> list[Scan]:
        """A ticked scan goes with the other ticked scans from its camera; an unticked one alone."""
        if not (scan.ticked and scan.cube):
            return [scan]
        return [other for other in self.scans if other.ticked and other.cube and other.cube.is_like(scan.cube)]

    def linked(self, run: Run) -> Run:
        """A run with those of its cubes that are at hand and unchanged."""
        cubes = {(scan.name, scan.signature.content): scan.cube for scan in self.scans}
        results = (replace(one, cube=cubes.get((one.name, one.signature.content)) or one.cube) for one in run.scans)
        return replace(run, scans=tuple(results))

    def for_export(self, run: Run) -> Run:
        """Linked, and with a model that knows how its first scan is turned and split into objects now."""
        run = self.linked(run)
        if (scan := next(filter(None, (self.scan(result.name) for result in run.scans)), None)) is None:
            return run
        routine = replace(run.model.routine, geometry=scan.geometry)  # its calibration stays that of its training
        if own := [result.unfamiliar_share for result in run.scans if result.signature in run.model.trained_on]:
            routine = replace(routine, unfamiliar=float(max(own)))
        if found := scan.objects:
            routine = replace(routine, objects=found.settings, object_mask=scan.mask.rules, grid_box=found.box)
        return replace(run, model=replace(run.model, routine=routine))

    def with_cube(self, cube: Cube) -> Experiment:
        """With a new scan, unless it has this one already; that then keeps the references that it was given."""
        assert cube.source is not None
        if self.scan_of(cube):
            return self
        # A name that a run still uses goes only to the scan that the run was made on.
        results = [result for run in self.runs for result in run.scans]
        taken = [result.name for result in results if result.signature.content != cube.signature.content]
        name = unused_name(cube.name, [*taken, *(scan.name for scan in self.scans)])
        return replace(
            self, scans=(*self.scans, Scan(name, cube.source, cube.shape[:2], cube.signature).with_cube(cube))
        )

    def with_scans(self, *changed: Scan) -> Experiment:
        by_name = {scan.name: scan for scan in changed}
        return replace(self, scans=tuple(by_name.get(scan.name, scan) for scan in self.scans))

    def with_steps(self, steps: Mapping[str, Step]) -> Experiment:
        """The masks of the named scans, narrowed."""
        named = (scan for scan in self.scans if scan.name in steps)
        return self.with_scans(*(replace(scan, mask=scan.mask.with_step(steps[scan.name])) for scan in named))

    def without_scan(self, name: str) -> Experiment:
        return replace(self, scans=tuple(scan for scan in self.scans if scan.name != name))

    def with_run(self, changed: Run) -> Experiment:
        """Runs stand in the order in which they were made, also one that is kept from a study later."""
        runs = {run.id: run for run in (*self.runs, changed)}.values()
        return replace(self, runs=tuple(sorted(runs, key=lambda run: run.created)))

    def without_run(self, run_id: str) -> Experiment:
        return replace(self, runs=tuple(run for run in self.runs if run.id != run_id))
