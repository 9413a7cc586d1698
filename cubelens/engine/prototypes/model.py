"""Models that label a pixel by its nearest prototype."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parameters import Parameters
from cubelens.engine.core.plugin import MakePlugin, plugin_json, stand_in
from cubelens.engine.core.probes import check_probe, probe_json
from cubelens.engine.model.context import Context
from cubelens.engine.model.layers import Block
from cubelens.engine.model.model import Model
from cubelens.engine.model.record import Record
from cubelens.engine.model.stored_forms import stored_preparation
from cubelens.engine.preparation.novelty import NoveltyDetector
from cubelens.engine.preparation.spectra import Spectra
from cubelens.engine.prototypes.mapped_measure import MappedMeasure
from cubelens.engine.prototypes.objective import Objective, Prototypes, fuzzy_shares
from cubelens.engine.prototypes.scene_adapted import SceneAdapted
from cubelens.engine.prototypes.winners import ProductWinners, Winners, quick_winners
from cubelens.engine.report.charts import BLUE, Chart, Series
from cubelens.engine.report.citations import GREEN_1988, MIWOCI_2010, Citation, Paragraph
from cubelens.engine.report.deferred import Deferred

FUJISAWA_2008 = Citation(
    "Fujisawa and Eguchi, 2008",
    "Fujisawa H, Eguchi S (2008). Robust parameter estimation with a small bias against heavy contamination. "
    "Journal of Multivariate Analysis 99, 2053–2081.",
)
BOLLENBECK_2010 = Citation(
    "Bollenbeck and Seiffert, 2010",
    "Bollenbeck F, Seiffert U (2010). Application-adaptive dissimilarity measures for hyperspectral images. "
    f"{MIWOCI_2010}.",
)
MEASURE_SOURCES = {
    "gamma": Paragraph.of(" (", FUJISAWA_2008, "; ", BOLLENBECK_2010, ")"),
    "adapted": Paragraph.of(
        " (a distance along the directions in which the scene varies most against neighbouring pixels, after ",
        GREEN_1988,
        ")",
    ),
}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PrototypeModel(Model):
    former_settings: ClassVar[Mapping[str, object]] = {}
    """The values that settings had before they existed, and so have in the files that lack them."""

    settings: Parameters
    measure: Measure
    prototypes: Prototypes
    beta: float
    """The weight of squared differences in log brightness."""
    novelty: NoveltyDetector
    edge_axes: np.ndarray | None = None
    """The `axes` of its spatial context, if it has one."""
    is_adapted: bool = False
    """Whether its measure was adapted to its own scans, and so would be adapted again in a new fit."""

    @property
    def context(self) -> Context | None:
        return None if self.edge_axes is None else Context(self.edge_axes)

    @property
    def chosen_measure(self) -> Measure:
        """The measure as it was asked for."""
        return SceneAdapted() if self.is_adapted else self.measure

    @property
    def family(self) -> str:
        return self.measure.title

    @property
    def summary(self) -> str:
        return f"{self.settings.described()} {self.preparation.settings.described()}".strip() or "Default settings."

    @property
    def choices(self) -> dict[str, str]:
        bands = f"{self.preparation.kept.sum()} of {len(self.preparation.kept)}"
        mask = "yes" if getattr(self, "masked", self.mask_rules) else "no"
        settings = self.settings.labelled() | self.preparation.settings.labelled()
        return {"Measure": self.measure.title, **settings, "Bands used": bands, "Masked": mask}

    def predict_block(self, spectra: Spectra, *, only_familiar: bool = False) -> Block:
        winners = spectra.smoothed[self].argmax(axis=1) if self in spectra.smoothed else self.nearest(spectra)
        assigned = spectra.usable & self.is_inlier(spectra, winners) if only_familiar else spectra.usable
        return Block((winners + 1) * assigned)

    def is_inlier(self, spectra: Spectra, winners: np.ndarray) -> np.ndarray:
        return self.novelty.is_inlier(spectra, winners)

    def memberships(self, spectra: Spectra) -> np.ndarray:
        return spectra.smoothed[self] if self in spectra.smoothed else self.own_memberships(spectra)

    def own_memberships(self, spectra: Spectra) -> np.ndarray:
        """Return the memberships that each pixel has by its spectrum alone."""
        return fuzzy_shares(self.costs(spectra))

    def nearest(self, spectra: Spectra) -> np.ndarray:
        """Return the index of each pixel's nearest prototype."""
        return self._winners.of(spectra) if self._winners else self.costs(spectra).argmin(axis=1)

    def costs(self, spectra: Spectra) -> np.ndarray:
        """Return the costs as (pixels, prototypes). Those of an unusable pixel mean nothing."""
        costs = self._winners.costs if isinstance(self._winners, ProductWinners) else self._costs
        return spectra.in_double(costs, len(self.prototypes))

    def _costs(self, x: np.ndarray, level: np.ndarray) -> np.ndarray:
        return Objective.of(self.measure, x, np.log(level) if self.beta else level, beta=self.beta).costs(
            self.prototypes
        )

    def cited_measure(self) -> Paragraph:
        """Name the model's measure for a methods paragraph."""
        brightness = f" plus {self.beta:.3g} times the squared difference in log brightness" if self.beta else ""
        return Paragraph.of(f"the measure {self.measure.title}", MEASURE_SOURCES.get(self.measure.id, ""), brightness)

    def charts(self, layer: int = 0) -> dict[str, Deferred[Chart]]:
        is_learned = hasattr(self.measure, "relevances")
        return {"relevance": Deferred("Relevance of the bands", self._relevance_chart)} if is_learned else {}

    def _relevance_chart(self) -> Chart:
        axis, relevances = self.preparation.axis, np.array(self.measure.relevances)  # type: ignore[attr-defined]
        if isinstance(self.measure, MappedMeasure):
            relevances = self.measure.relevances_among(self.prototypes.spectra)
        line = Series("", BLUE, self.preparation.shown_positions, relevances / (relevances.mean() or 1))
        return Chart(axis.title, "Relevance", [line], title="Relevance of the bands", y_range=(0, line.y.max()))

    def to_record(self, *without: str) -> Record:
        record = super().to_record("measure", "prototypes", "novelty", *without)
        record.values["measure"] = measure_json(self.measure, self.prototypes.spectra)
        record.arrays.update(prototypes=self.prototypes.spectra, log_levels=self.prototypes.log_levels)
        record.arrays["landmarks"], record.arrays["limits"] = self.novelty.tables()
        return record

    @classmethod
    def from_record(cls, record: Record, make_plugin: MakePlugin, **given: Any) -> Self:
        tables = record.arrays["landmarks"], record.arrays["limits"]
        record.values["settings"] = {**cls.former_settings, **record.values["settings"]}
        return super().from_record(
            record,
            make_plugin,
            measure=stored_measure(record, make_plugin),
            prototypes=Prototypes(record.arrays["prototypes"], record.arrays["log_levels"]),
            novelty=NoveltyDetector(lambda: tables),
            **given,
        )

    @cached_property
    def _winners(self) -> Winners | None:
        return quick_winners(self.measure, self.prototypes, self.beta)


def measure_json(measure: Measure, prototypes: np.ndarray) -> dict[str, Any]:
    return plugin_json(measure) | probe_json(measure, lambda x: measure.pairwise(x, x), prototypes)


def stored_measure(record: Record, make_plugin: MakePlugin) -> Measure:
    """Make a model's measure, or a stand-in if its plugin is missing or has changed since."""
    stored = record.values["measure"]
    try:
        measure = make_plugin(Measure, stored["id"], stored["parameters"])
        measure = measure.for_bands(stored_preparation(record, make_plugin).positions)
        check_probe(stored, lambda x: measure.pairwise(x, x))
    except CubelensError as error:
        return stand_in(Measure, stored, error, "pairwise")
    return measure
