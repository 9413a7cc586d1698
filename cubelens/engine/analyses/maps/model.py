"""A trained map. Its units are its clusters: unit `i` gives the label `i + 1`."""

from dataclasses import dataclass

import numpy as np

from cubelens.engine.analyses.maps.lattice import Lattice, Net
from cubelens.engine.analyses.maps.plane import Plane
from cubelens.engine.analyses.maps.quality import Quality, judge
from cubelens.engine.analyses.maps.settings import FUSIONS, MapSettings
from cubelens.engine.analyses.maps.space import Space
from cubelens.engine.core.parallel import map_threads, serial_blas
from cubelens.engine.core.progress import SILENT
from cubelens.engine.cube.opening import Cubes, one_cube_or_table
from cubelens.engine.preparation.prepared import PreparedCube, Spectra
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.prototypes.model import PrototypeModel

MOST_JUDGED = 100_000


@dataclass(frozen=True, eq=False)
class Sight:
    """What it takes to draw a map, also while it trains."""

    net: Net
    space: Space
    plane: Plane
    cloud: np.ndarray
    """Some training pixels in the plane."""


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MapModel(PrototypeModel):
    settings: MapSettings
    lattice: Lattice
    plane: Plane
    cloud: np.ndarray
    zones: np.ndarray
    """By unit. A unit has too few pixels to tell what is familiar, so similar units do that together."""
    scatters: np.ndarray
    """The mean distance from each unit to its pixels."""
    code: np.ndarray
    """Each unit's place in the square of colours."""
    held_out: Quality
    masked: bool

    @property
    def family(self) -> str:
        return f"{self.sight.space.title} {self.lattice.title}"

    @property
    def title(self) -> str:
        fused = f", {FUSIONS[self.settings.fusion]} of {self.settings.ensemble}" if self.settings.ensemble > 1 else ""
        return self.family + fused + (" in a mask" if self.masked else "")

    @property
    def weights(self) -> np.ndarray:
        """(units, prepared bands)"""
        return self.prototypes.spectra

    @property
    def sight(self) -> Sight:
        return Sight(Net(self.lattice, self.weights), Space(self.measure, self.settings), self.plane, self.cloud)

    def winners(self, spectra: Cubes) -> np.ndarray:
        """The unit, from 0, of each of (n, bands) or of each pixel of a cube; -1 where a spectrum is unusable."""
        scan = PreparedCube(one_cube_or_table(spectra), self.preparation)

        def block(lines: slice) -> np.ndarray:
            return self.assign(scan.block(lines)) - 1

        winners = np.concatenate(map_threads(block, scan.cube.raster.blocks()))
        return winners if scan.cube.is_table else winners.reshape(scan.cube.shape[:2])

    def quality(self, spectra: Cubes) -> Quality:
        """On (n, bands) or a cube; of more than 100,000 spectra, on a sample."""
        scan, sight = PreparedCube(one_cube_or_table(spectra), self.preparation), self.sight
        lines, samples, _ = scan.cube.shape
        sample = draw_sample([scan], min(lines * samples, MOST_JUDGED), 0, SILENT)
        with serial_blas():
            return judge(sight.net, sight.space.pixels(sample.values), sight.space)

    def nearest(self, spectra: Spectra) -> np.ndarray:
        if self.settings.published:
            return (spectra.exactly(slice(None))[0] @ self.weights.T).argmax(axis=1)
        return super().nearest(spectra)

    def knows(self, spectra: Spectra, winners: np.ndarray) -> np.ndarray:
        return super().knows(spectra, self.zones[winners])

    def memberships(self, spectra: Spectra) -> np.ndarray:
        if self.settings.published:  # its winner need not be the nearest unit
            return (self.nearest(spectra)[:, None] == np.arange(len(self.lattice))).astype(float)
        return super().memberships(spectra)
