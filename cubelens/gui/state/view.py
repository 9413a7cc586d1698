"""What the user is looking at, as an immutable value. Changing it is not an edit."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.layers import Layer
from cubelens.engine.model.run import Run, ScanResult
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.selection.indices import Index
from cubelens.engine.selection.scan import Scan
from cubelens.gui.state.pictures import PictureChoice
from cubelens.gui.state.selection import Selection
from cubelens.plugins import registry


@dataclass(frozen=True, eq=False)
class Reading:
    """What a run's result says about one pixel."""

    result: ScanResult
    label: int
    membership: float | None
    values: dict[Layer, float]
    is_unfamiliar: bool


@dataclass(frozen=True, eq=False)
class Pixel:
    """A spectrum that the user points at or has pinned."""

    cube: Cube
    line: int
    sample: int
    spectrum: np.ndarray
    reading: Reading | None = None
    colour: str = ""

    @property
    def name(self) -> str:
        return f"x {self.sample}, y {self.line}"


@dataclass(frozen=True, eq=False)
class Focus:
    """A scan and a run, as one image shows them."""

    scan: Scan | None
    run: Run | None

    @property
    def result(self) -> ScanResult | None:
        """The run's result on the scan."""
        result = self.run.result(self.scan.name) if self.run and self.scan else None
        return result if result and self.scan and result.shape == self.scan.shape else None

    @property
    def is_outdated(self) -> bool:
        return bool(self.result and self.scan and self.result.is_outdated_for(self.scan))


@dataclass(frozen=True, eq=False)
class View:
    scan: str | None = None
    run: str | None = None
    picture: PictureChoice = field(default_factory=PictureChoice)
    selection: Selection = field(default_factory=Selection)
    measure: Measure = field(default_factory=lambda: registry.make_measure(DEFAULT_MEASURE, {}))
    measure_id: str = DEFAULT_MEASURE
    """The measure's key in the plugin registry, where a saved measure goes by its own name."""
    pins: tuple[Pixel, ...] = ()
    line: tuple[tuple[float, float], ...] = ()
    """The two ends of the line along which a profile is shown, each as (line, sample)."""
    threshold: tuple[float, bool] | None = None
    """While a mask is being made, the threshold on the picture's index, and whether the values above it are kept."""
    preparing: bool = False
    """Whether the Prepare page is open, so that the band range can be dragged and the prepared spectra are shown."""
    sheet: int | None = None
    """The index of the lab sheet in hand. By default it is the last."""
    names: str = ""
    """The pattern for the scans' names that is being previewed."""

    @property
    def band(self) -> int | None:
        """The band in the viewer, if it shows a single one."""
        return self.picture.band if self.picture.mode == "band" else None

    @property
    def index(self) -> Index | None:
        """The index in the viewer, if it shows one."""
        return self.picture.index if self.picture.mode == "index" else None

    def changed(self, **changes: Any) -> View:
        """Return the view with some of its own fields, or some of its selection's, replaced."""
        selected = {one.name: changes.pop(one.name) for one in fields(Selection) if one.name in changes}
        return replace(self, **{"selection": replace(self.selection, **selected), **changes})

    def fitted_to(self, experiment: Experiment, old_cube: Cube | None, old_run: str | None) -> View:
        """Drop whatever the experiment lacks, and what suited only the cube or the run that was in view before."""
        scan = experiment.scan(self.scan) or next(reversed(experiment.scans), None)
        run = _run_to_show(experiment, scan, experiment.run(self.run))
        cube, cubes = scan.cube if scan else None, [one.cube for one in experiment.scans]
        picture, is_same_run = self.picture, (run and run.id) == old_run
        if not (cube and old_cube and cube.has_bands_of(old_cube)):
            picture = picture.on_other_bands()
        if not is_same_run:
            picture = picture.for_run(run)
        return replace(
            self,
            scan=scan.name if scan else None,
            run=run.id if run else None,
            picture=picture,
            selection=self.selection.fitted_to(experiment, scan, is_same_run=is_same_run),
            pins=tuple(pin for pin in self.pins if pin.cube in cubes),
            line=self.line if cube is old_cube else (),
        )

    def scan_for(self, run: Run, experiment: Experiment) -> str | None:
        """Choose the scan on which to show a run: the one in view, or else a ticked one, or else any."""
        scans = {result.name: scan for result in run.scans if (scan := experiment.scan(result.name))}
        if self.scan in scans or not scans:
            return self.scan
        return max(scans, key=lambda name: scans[name].ticked)


def _run_to_show(experiment: Experiment, scan: Scan | None, wanted: Run | None) -> Run | None:
    """Return a run on the scan in view, preferably `wanted`. Return `wanted` too if all its scans were removed."""
    if wanted and not any(experiment.scan(result.name) for result in wanted.scans):
        return wanted
    candidates = (run for run in (wanted, *reversed(experiment.runs)) if run and scan and run.result(scan.name))
    return next(candidates, None)
