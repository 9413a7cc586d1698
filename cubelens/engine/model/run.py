"""A run is what a model gave on some scans."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.version import VERSION
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.mask import Mask, Step
from cubelens.engine.cube.signature import Signature
from cubelens.engine.model.batch_template import BatchTemplate
from cubelens.engine.model.blocks import map_blocks
from cubelens.engine.model.layers import LayerImage, read_layers
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.report.legend import Legend
from cubelens.engine.selection.objects import Objects
from cubelens.engine.selection.scan import Scan

if TYPE_CHECKING:
    from cubelens.engine.model.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class ScanResult:
    """The labels and layers of one scan. They are kept packed, and unpacking them is work for a background thread."""

    name: str
    """The scan's name, which is unique within the run."""
    shape: tuple[int, ...]
    """The numbers of lines and samples."""
    packed: PackedImage
    sizes: np.ndarray
    """The number of pixels inside the mask for each label, with the unassigned first."""
    signature: Signature
    """The signature that the scan had when it was labelled."""
    notes: tuple[str, ...] = ()
    cube: Cube | None = None
    """The cube, or None if the scan is not at hand. The labels need none."""
    unfamiliar: PackedImage | None = None
    """The unassigned pixels that were unlike the training data."""
    layers: tuple[LayerImage, ...] = ()
    abundances: PackedImage | None = None
    """The shares as (lines, samples, classes), if they were imported."""
    inside: PackedImage | None = None
    """The pixels that the scan's mask kept."""
    mask_title: str = ""
    objects: Objects | None = None
    """The objects that applying the model found. A project keeps them with the scan, and not with the run."""
    object_mask: Mask = field(default_factory=Mask)
    row_ids: tuple[str, ...] = ()
    """The id of each line, if the scan is a table of spectra."""

    @property
    def labels(self) -> np.ndarray:
        """The read-only labels as (lines, samples): 1 to k, and 0 for an unassigned or masked pixel."""
        return self.packed.array

    @property
    def values(self) -> np.ndarray:
        """The layers as (lines, samples, layers), without any residual."""
        return np.dstack(read_layers([image for image in self.layers if not image.layer.is_residual], self.cube))

    def layer(self, name: str) -> np.ndarray:
        """Return one layer as (lines, samples), by its name."""
        images = {image.layer.name: image for image in self.layers}
        if name not in images:
            raise CubelensError(f"There is no layer {name!r}. The layers are: {listed(images, 25) or 'none'}.")
        return images[name].image(self.cube)

    @property
    def mask(self) -> Mask:
        """The mask that the scan was labelled in, as a single step."""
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

    def completing(self, scan: Scan, batch_template: BatchTemplate) -> Scan:
        """Give a scan the mask and the objects that applying the model found, where it has none of its own."""
        if not (scan.geometry.changed() or scan.objects):
            scan = replace(scan, geometry=batch_template.geometry)
        if self.objects:
            return replace(scan, mask=self.object_mask, objects=replace(self.objects, cube=None))
        return replace(scan, mask=self.its_cube().mask) if scan.mask.keeps_background and not scan.objects else scan

    def its_cube(self) -> Cube:
        if self.cube is None:
            raise CubelensError(f"This needs {self.name} as it was for the run, but it is offline or has changed.")
        return self.cube

    def prepared_for(self, model: Model, cube: Cube | None = None) -> PreparedCube:
        """Return its cube, or the same scan as opened anew, masked and prepared as when the model labelled it."""
        cube = cube or self.its_cube()
        cube.raster.check_unchanged()
        return PreparedCube(cube.with_mask(self.mask) if self.inside else cube, model.preparation)


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """A model with its results on some scans.

    Attributes
    ----------
    model : Model
        The model, which can be applied to other scans and saved.
    scans : sequence of ScanResult
        The result on each scan, with its `name`, `labels`, `sizes`, `notes` and any `objects`.
    id : str
        A unique name, by which a project stores the run.
    created : datetime.datetime
        When the run was made.
    version : str
        The version of Cubelens that made it.
    name : str
        What the user has called it in the window, if anything.

    Examples
    --------
    >>> run = cubelens.cluster("demo/simulated_tray_1", 3)
    >>> run.labels.shape == run.memberships().shape[:2]
    True
    >>> [scan.name for scan in run.scans]
    ['simulated_tray_1']
    """

    model: Model
    scans: Sequence[ScanResult]
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    version: str = VERSION
    name: str = ""

    def __repr__(self) -> str:
        return f"<Run: {self.title}, on {counted(len(self.scans), 'scan')}>"

    @property
    def title(self) -> str:
        """The name that the run was given, or else its model's title."""
        return self.name or self.model.title

    @property
    def is_of_rows(self) -> bool:
        """Whether it labels the rows of tables of spectra, which have no images."""
        return bool(self.scans) and all(result.row_ids for result in self.scans)

    @property
    def scope(self) -> str:
        """The words for what the run covers, such as '3 scans'."""
        if not self.scans:
            return "a table"
        return self.scans[0].name if len(self.scans) == 1 else counted(len(self.scans), "scan")

    @property
    def labels(self) -> np.ndarray:
        """The labels as (lines, samples), from 1, with 0 for unassigned. With several scans, use `scans[i].labels`."""
        return self._only_scan().labels.copy()

    @property
    def values(self) -> np.ndarray:
        """The layers as (lines, samples, layers), with NaN where a pixel is unfamiliar, unusable or masked."""
        if not (result := self._only_scan()).layers:
            raise CubelensError(f"{self.model.title} gives labels, and no values.")
        return result.values

    def memberships(self, scan: int | None = None, *, progress: Progress = SILENT) -> np.ndarray:
        """Compute each pixel's membership in each cluster, which reads the scan again.

        Parameters
        ----------
        scan : int, optional
            The index of the scan, for a run on several.
        progress : Progress, optional
            Receives reports, and can cancel the work.

        Returns
        -------
        numpy.ndarray
            The memberships as float32 of (lines, samples, clusters). They are all 0 for an unassigned pixel.
        """
        result = self._only_scan() if scan is None else self.scans[scan]
        if not self.model.labels_any_scan:
            crisp = result.labels[..., None] == np.arange(1, len(self.model.legend) + 1)
            return (result.abundances.array if result.abundances else crisp).astype(np.float32)
        labels = result.labels
        memberships = np.zeros((*labels.shape, len(self.model.legend)), np.float32)

        def fill(lines: slice, spectra: Spectra) -> None:
            block = self.model.memberships(spectra).reshape(memberships[lines].shape)
            memberships[lines] = block * (labels[lines, :, None] > 0)

        map_blocks(self.model.parts_with_context, result.prepared_for(self.model), fill, progress)
        return memberships

    def result(self, name: str) -> ScanResult | None:
        return next((result for result in self.scans if result.name == name), None)

    def with_scan_names(self, names: Mapping[str, str]) -> Run:
        """Rename scans. `names` maps each old name to the new one."""
        scans = tuple(replace(one, name=names.get(one.name, one.name)) for one in self.scans)
        if all(new.name == old.name for new, old in zip(scans, self.scans, strict=True)):
            return self
        return replace(self, scans=scans, model=self.model.with_scan_names(names))

    def with_legend(self, legend: Legend) -> Run:
        """Return the same run with other names and colours."""
        model = replace(self.model, legend=legend)
        if model.layers == self.model.layers:
            return replace(self, model=model)

        def renamed(result: ScanResult) -> ScanResult:
            pairs = zip(result.layers, model.layers, strict=True)
            return replace(result, layers=tuple(replace(image, layer=layer) for image, layer in pairs))

        return replace(self, model=model, scans=tuple(map(renamed, self.scans)))

    def _only_scan(self) -> ScanResult:
        if len(self.scans) != 1:
            raise CubelensError(f"This run covers {len(self.scans)} scans. Pick one from `run.scans`.")
        return self.scans[0]
