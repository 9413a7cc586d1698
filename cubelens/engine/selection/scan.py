"""A scan with all that the user has drawn and found on it, each part bound to the capture that it was made on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.cube.signature import Signature
from cubelens.engine.io.raster import Lines
from cubelens.engine.io.source import Source
from cubelens.engine.selection.objects import ObjectEntry, Objects
from cubelens.engine.selection.regions import Region
from cubelens.engine.selection.settings import GridSettings

MASK_CHANGED = "The mask has changed since the objects were found. Find them again, or confirm them."
CONFIRM = "Make it again, or right-click the scan and confirm it."


@dataclass(frozen=True, eq=False)
class Scan:
    """One entry in an experiment's list of scans."""

    name: str
    """The name by which runs refer to the scan. It is unique in its experiment."""
    source: Source
    shape: tuple[int, int]
    signature: Signature
    cube: Cube | None = None
    """The opened cube, or None while the scan is offline. `problem` then says why."""
    problem: str = ""
    ticked: bool = True
    geometry: Geometry = field(default_factory=Geometry)
    regions: tuple[Region, ...] = ()
    mask: Mask = field(default_factory=Mask)
    objects: Objects | None = None
    factors: dict[str, str] = field(default_factory=dict)
    """The scan's level of each factor, such as its day, by title. They are typed, or read from its file's name."""
    has_moved: bool = False
    """Whether the project found the scan's file in another place, and has not opened it there yet."""

    @classmethod
    def of(cls, cube: Cube) -> Scan:
        return cls(cube.name, cube.source or Source(Path()), cube.shape[:2], cube.signature, cube)

    @property
    def is_stale(self) -> bool:
        """Whether any of its regions, its mask or its objects were made on another capture."""
        return self.mask.is_stale or any(part and part.made_on for part in (*self.regions, self.objects))

    @property
    def checked_regions(self) -> tuple[Region, ...]:
        """The regions, for taking numbers from. It is an error if any was drawn on another capture."""
        if stale := [region.name for region in self.regions if region.made_on]:
            raise CubelensError(f"{self.name} has been replaced since {listed(stale)} was drawn. {CONFIRM}")
        return self.regions

    @property
    def objects_outdated(self) -> bool:
        """Whether the mask has changed since the objects were found."""
        if self.objects is None:
            return False
        return not inside.has_digest(self.objects.mask) if (inside := self.mask.inside) else bool(self.objects.mask)

    @property
    def checked_objects(self) -> Objects | None:
        """The objects, which are all in doubt if the mask has changed since they were found."""
        return self.objects and self.objects.doubted(MASK_CHANGED * self.objects_outdated)

    def masked_cube(self) -> Cube:
        """Return the cube with its mask, or raise an error if the scan is offline or the mask is stale."""
        if self.cube is None:
            raise CubelensError(f"{self.name} is offline. {self.problem}")
        if self.mask.is_stale:
            raise CubelensError(f"{self.name} has been replaced since its mask was made. {CONFIRM}")
        return self.cube.with_mask(self.mask)

    def analysed_cube(self) -> Cube:
        """Return the masked cube without the objects that the user has excluded."""
        cube, objects = self.masked_cube(), self.objects
        is_excluded = np.array([False, *(bool(item.excluded) for item in (objects.items if objects else ()))])
        if not (objects and is_excluded.any()) or objects.made_on:
            return cube
        inside = PackedImage.of(~is_excluded[objects.footprints.array])
        return cube.with_mask(self.mask.with_step(Step(inside.digest, "Without the excluded objects", inside)))

    def confirmed(self) -> Scan:
        """Return the scan after the user has confirmed it.

        One confirmation settles the first of these that applies: parts that were made on another capture, objects that
        were found in another mask, and objects that are in doubt.
        """
        if self.is_stale or self.objects is None:
            return self._map_made_on(lambda _: "")
        if self.objects_outdated:
            return replace(self, objects=replace(self.objects, mask=self.mask.digest))
        items = tuple(replace(item, doubt="") for item in self.objects.items)
        return replace(self, objects=replace(self.objects, items=items))

    def renamed(self, name: str, *, with_ids: bool) -> Scan:
        """Return the scan under a new name. With `with_ids`, the ids that were made from the old name change too."""

        def follow(item: ObjectEntry) -> ObjectEntry:
            is_derived = not item.typed and item.id.startswith(f"{self.name}_")
            return replace(item, id=name + item.id.removeprefix(self.name)) if with_ids and is_derived else item

        if objects := self.objects:
            objects = replace(objects, items=tuple(map(follow, objects.items)), lost=tuple(map(follow, objects.lost)))
        return replace(self, name=name, cube=self.cube and self.cube.renamed(name), objects=objects)

    def oriented(self, geometry: Geometry) -> Scan:
        """Return the scan with a new geometry. A grid's rows and columns are those on screen, so they turn with it."""
        objects, swaps_axes = self.objects, (geometry.turns - self.geometry.turns) % 2
        if swaps_axes and objects and isinstance(grid := objects.settings, GridSettings):
            objects = replace(objects, settings=replace(grid, rows=grid.columns, columns=grid.rows))
        return replace(self, geometry=geometry, objects=objects)

    def with_cube(self, cube: Cube) -> Scan:
        """Return the scan with a newly opened cube. If that is another capture, what was drawn is marked as stale."""
        assert cube.source is not None
        if cube.shape[:2] != self.shape:
            if isinstance(cube.raster, Lines) and cube.raster.whole.shape[:2] == self.shape:
                return self._cut_to(cube.shape[0]).with_cube(cube)
            raise CubelensError(
                f"{cube.source.path} has {cube.shape[0]} × {cube.shape[1]} pixels, but {self.name} had "
                f"{self.shape[0]} × {self.shape[1]}. It can be opened as a new scan."
            )
        old, new, scan = self.signature, cube.signature, self
        if old.content != new.content and (old.capture != new.capture if old.capture else old.written != new.written):
            earlier = old.capture or old.content
            scan = self._map_made_on(lambda made_on: "" if made_on == new.capture else made_on or earlier)
        renamed = cube.renamed(self.name)
        return replace(scan, source=cube.source, signature=new, cube=renamed, problem="", has_moved=False)

    def _map_made_on(self, made_on: Callable[[str], str]) -> Scan:
        """Return the scan with the `made_on` of each region, mask step and set of objects passed through a function."""
        return replace(
            self,
            regions=tuple(replace(one, made_on=made_on(one.made_on)) for one in self.regions),
            mask=Mask(tuple(replace(one, made_on=made_on(one.made_on)) for one in self.mask.steps)),
            objects=self.objects and replace(self.objects, made_on=made_on(self.objects.made_on)),
        )

    def _cut_to(self, lines: int) -> Scan:
        """Return the scan cut to its first lines, with all that was drawn on them.

        Format 1 took a camera's dark lines for part of the scan.
        """

        def cut(image: PackedImage) -> PackedImage:
            return PackedImage.of(image.array[:lines])

        regions = tuple(Region.of(one.name, one.colour, one.inside.array[:lines]) for one in self.regions)
        mask = Mask(tuple(replace(step, inside=cut(step.inside)) for step in self.mask.steps))
        if objects := self.objects:
            objects = replace(
                objects,
                mask=mask.digest if mask.inside and not self.objects_outdated else objects.mask,
                footprints=cut(objects.footprints),
                pixels=cut(objects.pixels),
                lost_footprints=cut(objects.lost_footprints),
            )
        return replace(self, shape=(lines, self.shape[1]), regions=regions, mask=mask, objects=objects)


def masked_cubes(scans: Iterable[Scan]) -> list[Cube]:
    """Return the masked cubes for one analysis.

    A scan without the others' mask is refused, because its background must not enter a model of their samples.
    """
    scans = list(scans)
    if shared_rules(scans) and (bare := [scan.name for scan in scans if scan.mask.keeps_background]):
        raise CubelensError(f"Unlike the other scans, {listed(bare)} has no mask. Mask it, or untick it.")
    return [scan.analysed_cube() for scan in scans]


def shared_rules(scans: Sequence[Scan]) -> list[Step]:
    """Return the steps whose rules are shared by all the scans that are masked by rules."""
    first, *others = [scan.mask for scan in scans if scan.mask.rules] or [Mask()]
    return [
        step for step in first.steps if step.rule and all(any(map(step.rule.is_like, mask.rules)) for mask in others)
    ]


def rebuild_masks(scans: Sequence[Scan], progress: Progress) -> dict[str, Mask]:
    """Make new masks, by scan name, where the shared rules are lacking or were applied to another capture."""
    shared, masks = shared_rules(scans), {}
    for scan, part in progress.each(scans):
        lacking = shared if scan.mask.keeps_background else []
        old = [*scan.mask.steps, *(replace(step, made_on="another scan") for step in lacking)]
        if scan.cube and any(step.made_on and step.rule for step in old):
            masks[scan.name] = Mask().with_steps(
                replace(step.rule.step(scan.cube, own), source=step.source) if step.made_on and step.rule else step
                for step, own in part.each(old)
            )
    return masks
