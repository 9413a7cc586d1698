"""The one selection that links the viewer, the spectrum inspector, the lattice, the tables and the charts."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.model.in_clusters import pixels_in
from cubelens.engine.model.run import ScanResult
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.report.legend import Entry
from cubelens.engine.selection.scan import Scan
from cubelens.gui.widgets.theme import PICKED_COLOURS


@dataclass(frozen=True)
class PixelSet:
    """Any pixels of one scan, such as those on which two runs disagree."""

    scan: str
    name: str
    shape: tuple[int, ...]
    inside: PackedImage


@dataclass(frozen=True)
class Selection:
    clusters: frozenset[int] = frozenset()
    """The labels of clusters, or of a lattice's units, in the run in view."""
    regions: frozenset[str] = frozenset()
    objects: frozenset[tuple[str, int]] = frozenset()
    """Objects of any scans, each by the name of its scan and its index there."""
    rows: frozenset[int] = frozenset()
    """Samples of the model in view that are neither objects nor regions, such as rows of a table of spectra."""
    pixels: PixelSet | None = None

    def __bool__(self) -> bool:
        return self != Selection()

    def objects_in(self, scan: Scan | None) -> list[int]:
        return sorted(index for name, index in self.objects if scan and name == scan.name)

    def object_entries(self, scan: Scan, limit: int) -> dict[int, Entry]:
        """Return the id and colour of a scan's first selected objects, by their labels in its image of objects."""
        if not scan.objects:
            return {}
        pairs = zip(self.objects_in(scan)[:limit], cycle(PICKED_COLOURS))
        return {index + 1: Entry(scan.objects.items[index].id, colour) for index, colour in pairs}

    def pixels_in(self, scan: Scan | None) -> PixelSet | None:
        return self.pixels if scan and self.pixels and self.pixels.scan == scan.name else None

    def fitted_to(self, experiment: Experiment, scan: Scan | None, *, is_same_run: bool) -> "Selection":
        """Drop whatever no longer exists, and what was selected in another run."""
        owners = {one.name: one for one in experiment.scans} if self.objects or self.pixels else {}
        counts = {name: len(one.objects.items) for name, one in owners.items() if one.objects}
        objects = frozenset((name, index) for name, index in self.objects if index < counts.get(name, 0))
        owner = owners.get(self.pixels.scan) if self.pixels else None
        return Selection(
            clusters=self.clusters if is_same_run else frozenset(),
            regions=self.regions & {region.name for region in (scan.regions if scan else ())},
            objects=objects,
            rows=self.rows if is_same_run and not objects else frozenset(),
            pixels=self.pixels if owner and self.pixels and owner.shape == self.pixels.shape else None,
        )

    def image(self, scan: Scan, result: ScanResult | None) -> np.ndarray:
        """Mark every pixel of a scan that is selected in any way."""
        parts = [region.inside.array for region in scan.regions if region.name in self.regions]
        if result and self.clusters:
            parts.append(pixels_in(result, self.clusters))
        if scan.objects and (objects := self.objects_in(scan)):
            parts.append(np.isin(scan.objects.pixels.array, np.add(objects, 1)))
        if pixels := self.pixels_in(scan):
            parts.append(pixels.inside.array)
        return np.logical_or.reduce([np.zeros(scan.shape, bool), *parts])
