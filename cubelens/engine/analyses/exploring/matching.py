"""Labelling each pixel by its nearest known spectrum."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.analyses.exploring.known_classes import SAMPLE_SIZE, class_fields
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import serial_blas
from cubelens.engine.core.parameters import Parameters, parameter
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import finite_quantiles
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.model.layers import Block, Layer
from cubelens.engine.model.model import Model, provenance
from cubelens.engine.model.record import Record
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.sampling import draw_sample
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.known import measure_on, plan_for_known, prepare_known
from cubelens.engine.prototypes.model import MEASURE_SOURCES, measure_json, stored_measure
from cubelens.engine.prototypes.objective import fuzzy_shares
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.legend import MAX_CLUSTERS


class MatchSettings(Parameters):
    threshold: float = parameter(
        0.0,
        label="Reject above",
        help="A pixel that is further than this from every known spectrum stays unassigned. Run once without it, "
        "and read a value off the picture of the distance",
        minimum=0,
        maximum=1e12,
        lowest="Never",
        step=0.01,
    )


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class MatchModel(Model):
    kind = "match"

    settings: MatchSettings
    measure: Measure
    known: np.ndarray
    """The known spectra, as (spectra, prepared bands)."""
    usual_distance: float
    """The distance within which most training pixels have a known spectrum."""

    @property
    def title(self) -> str:
        return f"Match to {len(self.known)} {'spectra' if len(self.known) > 1 else 'spectrum'}"

    @property
    def has_classes(self) -> bool:
        return True

    @property
    def summary(self) -> str:
        return " ".join(filter(None, [f"{self.measure.title}.", self.settings.described(), super().summary]))

    @property
    def choices(self) -> dict[str, str]:
        return {"Measure": self.measure.title, **self.settings.labelled(), **super().choices}

    @property
    def needs_its_scale(self) -> bool:
        return not (self.measure.scale_free or self.settings.threshold)  # a threshold rejects the pixels instead

    @property
    def layers(self) -> tuple[Layer, ...]:
        return (Layer("distance", f"Distance to the best match ({self.measure.title})", (0, self.usual_distance)),)

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        labels, nearest = _matched(self._distances(spectra), self.settings.threshold)
        spectra.tally["rejected"] = int(np.count_nonzero(spectra.usable & (labels == 0)))
        return Block(labels * spectra.usable, nearest[:, None], has_values=spectra.usable & np.isfinite(nearest))

    def memberships(self, spectra: Spectra) -> np.ndarray:
        return fuzzy_shares(self._distances(spectra))

    def was_fitted_on(self, cube: Cube) -> bool:
        """Return True, because its threshold alone decides what is left unassigned, on any scan."""
        return True

    def methods(self) -> Paragraph:
        names, limit = listed((entry.name for entry in self.legend), 20), self.settings.threshold
        rejected = f" Pixels further than {limit:g} from all of them were left unassigned." if limit else ""
        matched = f"Each pixel was given to the nearest of the known spectra ({names}) under {self.measure.title}"
        return Paragraph.of(matched, MEASURE_SOURCES.get(self.measure.id, ""), ".", rejected)

    def to_record(self, *without: str) -> Record:
        record = super().to_record("measure", *without)
        record.values["measure"] = measure_json(self.measure, self.known)
        return record

    @classmethod
    def from_record(cls, record: Record, make_plugin: MakePlugin, **given: Any) -> Self:
        return super().from_record(record, make_plugin, measure=stored_measure(record, make_plugin), **given)

    def _distances(self, spectra: Spectra) -> np.ndarray:
        """Return the distances as (pixels, known spectra). A plugin never sees unusable pixels."""
        return spectra.in_double(lambda x, _: _distances_to(self.known, x, self.measure), len(self.known))


def _distances_to(known: np.ndarray, x: np.ndarray, measure: Measure) -> np.ndarray:
    """Return the distances as (pixels, known spectra). One that the measure leaves undefined is infinite."""
    return np.nan_to_num(measure.pairwise(x, known), nan=np.inf, posinf=np.inf)


def _matched(distances: np.ndarray, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's label, which is 0 if it is rejected, and its distance to the nearest known spectrum."""
    nearest = distances.min(axis=1)
    is_near = np.isfinite(nearest) & (nearest <= (threshold or np.inf))
    return (distances.argmin(axis=1) + 1) * is_near, nearest


def fit(inputs: Inputs, settings: MatchSettings, progress: Progress) -> MatchModel:
    cubes, library = inputs.cubes, inputs.library
    if not 0 < len(library) <= MAX_CLUSTERS:
        raise CubelensError(f"Matching takes from 1 to {MAX_CLUSTERS} known spectra, and there are {len(library)}.")
    preparation, notes = plan_for_known(cubes, inputs.preparation, library, inputs.measure_or_default)
    known = prepare_known(library, cubes[0], preparation)
    sample = draw_sample([PreparedCube(cube, preparation) for cube in cubes], SAMPLE_SIZE, 0, progress)
    with serial_blas():
        measure = measure_on(cubes, preparation, inputs.measure_or_default, progress.muted())
        labels, nearest = _matched(_distances_to(known, sample.values, measure), settings.threshold)
    return MatchModel(
        **provenance(cubes, preparation),
        **class_fields([one.name for one in library], labels - 1, sample, preparation),
        notes=tuple(notes),
        settings=settings,
        measure=measure,
        known=known,
        usual_distance=finite_quantiles(nearest, 0, 0.99)[1] or 1.0,
    )


MATCH = Analysis("match", "Match", MatchSettings, fit, (MatchModel,), step="Explore", takes_measure=True)
