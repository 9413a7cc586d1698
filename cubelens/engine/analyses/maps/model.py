"""A trained map. Its units are its clusters: unit `i` gives the label `i + 1`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from cubelens.engine.analyses.maps.drawing import MapSnapshot, by_legend, drawing_of
from cubelens.engine.analyses.maps.lattice import Codebook, Lattice
from cubelens.engine.analyses.maps.plane import Plane
from cubelens.engine.analyses.maps.quality import Quality, evaluate_map
from cubelens.engine.analyses.maps.settings import FUSIONS, MapSettings
from cubelens.engine.analyses.maps.space import Space
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import map_threads, serial_blas
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import Cubes, one_cube_or_table
from cubelens.engine.model.record import Record
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.report.citations import Citation, Paragraph
from cubelens.engine.report.drawing import Drawing

MAX_JUDGED = 100_000
KOHONEN_1995 = Citation("Kohonen, 1995", "Kohonen T (1995). Self-Organizing Maps. Springer.")
BARUQUE_2009 = Citation(
    "Baruque and Corchado, 2009",
    "Baruque B, Corchado E (2009). A novel ensemble of scale-invariant feature maps. In: Computer Recognition "
    "Systems 3. Springer.",
)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MapModel(PrototypeModel):
    """A topographic map, whose units lie on a lattice and each stand for some spectra.

    Attributes
    ----------
    weights : numpy.ndarray
        The weight vector of each unit, as (units, prepared bands).
    held_out : Quality
        The quality of the map on the pixels that were held out of training.
    """

    kind = "map"
    can_refit = has_lattice = True
    former_settings: ClassVar = {"even": False}

    settings: MapSettings
    lattice: Lattice
    plane: Plane
    cloud: np.ndarray
    """The coordinates of some training pixels in the `plane`."""
    zones: np.ndarray
    """The zone of each unit. A unit has too few pixels to detect novelty alone, so similar units share a zone."""
    scatters: np.ndarray
    """The mean distance from each unit to its pixels."""
    code: np.ndarray
    """Each unit's place in the square of colours."""
    held_out: Quality
    masked: bool
    is_even: bool = False
    """Whether its pixels were drawn evenly over the spectra that occur."""

    @property
    def family(self) -> str:
        return f"{self.snapshot.space.title} {self.lattice.title}"

    @property
    def title(self) -> str:
        fused = f", {FUSIONS[self.settings.fusion]} of {self.settings.ensemble}" if self.settings.ensemble > 1 else ""
        return self.family + fused + (" in a mask" if self.masked else "")

    @property
    def weights(self) -> np.ndarray:
        """The weight vector of each unit, as (units, prepared bands)."""
        return self.prototypes.spectra

    @property
    def snapshot(self) -> MapSnapshot:
        codebook = Codebook(self.lattice, self.weights)
        return MapSnapshot(codebook, Space(self.measure, self.settings), self.plane, self.cloud)

    def winners(self, spectra: Cubes) -> np.ndarray:
        """Find the winning unit of each spectrum.

        Parameters
        ----------
        spectra : array of (n, bands), Cube or path
            A table of spectra, or one scan.

        Returns
        -------
        numpy.ndarray
            The row of `weights` that wins each spectrum, as (n,) or (lines, samples). An unusable spectrum gives -1.
        """
        scan = PreparedCube(one_cube_or_table(spectra), self.preparation)

        def block(lines: slice) -> np.ndarray:
            return self.predict_block(scan.block(lines)).labels - 1

        winners = np.concatenate(map_threads(block, scan.cube.raster.blocks()))
        return winners if scan.cube.is_table else winners.reshape(scan.cube.shape[:2])

    def quality(self, spectra: Cubes) -> Quality:
        """Measure how well the map represents some spectra.

        Parameters
        ----------
        spectra : array of (n, bands), Cube or path
            A table of spectra, or one scan. Of more than 100,000 spectra, that many are drawn.

        Returns
        -------
        Quality
            The quantisation error, topographic error, distortion, goodness and share of dead units. Lower is better.
        """
        scan, snapshot = PreparedCube(one_cube_or_table(spectra), self.preparation), self.snapshot
        lines, samples, _ = scan.cube.shape
        sample = draw_sample([scan], min(lines * samples, MAX_JUDGED), 0, SILENT)
        with serial_blas():
            return evaluate_map(snapshot.codebook, snapshot.space.pixels(sample.values), snapshot.space)

    def nearest(self, spectra: Spectra) -> np.ndarray:
        if self.settings.published:
            return (spectra.as_float64(slice(None))[0] @ self.weights.T).argmax(axis=1)
        return super().nearest(spectra)

    def is_inlier(self, spectra: Spectra, winners: np.ndarray) -> np.ndarray:
        return super().is_inlier(spectra, self.zones[winners])

    def memberships(self, spectra: Spectra) -> np.ndarray:
        if self.settings.published:  # its winner need not be the nearest unit
            return (self.nearest(spectra)[:, None] == np.arange(len(self.lattice))).astype(float)
        return super().memberships(spectra)

    @property
    def seed(self) -> int:
        return self.settings.seed

    def refit(self, cubes: Sequence[Cube], seed: int, progress: Progress, measure: Measure | None = None) -> MapModel:
        from cubelens.engine.analyses.maps.fitting import fit_map  # which imports this class

        return fit_map(
            cubes, self.preparation.settings, self.chosen_measure, replace(self.settings, seed=seed), progress
        )

    def methods(self) -> Paragraph:
        is_som = self.settings.rule == "som"
        return Paragraph.of(
            f"A topographic map ({self.title}; ",
            KOHONEN_1995 if is_som else Paragraph.of("after ", BARUQUE_2009),
            Paragraph.of(") (", BARUQUE_2009) if is_som and self.settings.ensemble > 1 else "",
            ") was trained under ",
            self.cited_measure(),
            " on pixels that were drawn evenly over the spectra that occur" if self.is_even else "",
            f", with seed {self.seed}; its held-out topographic error was {self.held_out.topographic_error:.2f}.",
        )

    def lattice_drawing(self) -> Drawing:
        return drawing_of(self.snapshot, by_legend(self.legend), self.legend)

    def to_record(self, *without: str) -> Record:
        record, plane = super().to_record("lattice", "plane", *without), self.plane
        record.values["drops"] = [plane.drops_scale, plane.drops_offset]
        record.arrays.update(plane=np.vstack([plane.mean, plane.axes]), plane_spreads=plane.spreads)
        if self.lattice.links is not None:
            record.values["links"], record.arrays["positions"] = self.lattice.links.tolist(), self.lattice.positions
        return record

    @classmethod
    def from_record(cls, record: Record, make_plugin: MakePlugin, **given: Any) -> Self:
        values, arrays = record.values, record.arrays
        if "links" in values:
            links = np.array(values["links"], int).reshape(-1, 2)
            lattice = Lattice("graph", (1, len(arrays["positions"])), arrays["positions"], links)
        else:
            settings = MapSettings.from_values(values["settings"])
            lattice = Lattice.of(settings.lattice, settings.shape)
        plane = Plane(arrays["plane"][0], arrays["plane"][1:], arrays["plane_spreads"], *values["drops"])
        return super().from_record(record, make_plugin, lattice=lattice, plane=plane, **given)
