"""Models that label a pixel by its nearest prototype."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cubelens.engine.core.measure import Measure, ProductMeasure
from cubelens.engine.core.parameters import Parameters
from cubelens.engine.model.model import Model
from cubelens.engine.preparation.novelty import Familiarity
from cubelens.engine.preparation.prepared import Spectra
from cubelens.engine.prototypes.objective import Objective, Prototypes, fuzzy_shares
from cubelens.engine.prototypes.winners import Winners


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PrototypeModel(Model):
    settings: Parameters
    measure: Measure
    prototypes: Prototypes
    beta: float
    """The weight of squared differences in log brightness."""
    familiarity: Familiarity

    @property
    def family(self) -> str:
        return self.measure.title

    @property
    def recipe(self) -> str:
        return f"{self.settings.described()} {self.preparation.settings.described()}".strip() or "Default settings."

    @property
    def choices(self) -> dict[str, str]:
        bands = f"{self.preparation.kept.sum()} of {len(self.preparation.kept)}"
        mask = "yes" if getattr(self, "masked", self.mask_rules) else "no"
        return {
            "Measure": self.measure.title,
            **self.settings.labelled(),
            **self.preparation.settings.labelled(),
            "Bands used": bands,
            "Masked": mask,
        }

    def assign(self, spectra: Spectra, *, only_familiar: bool = False) -> np.ndarray:
        winners = self.nearest(spectra)
        assigned = spectra.usable & self.knows(spectra, winners) if only_familiar else spectra.usable
        return (winners + 1) * assigned

    def knows(self, spectra: Spectra, winners: np.ndarray) -> np.ndarray:
        return self.familiarity.knows(spectra, winners)

    def memberships(self, spectra: Spectra) -> np.ndarray:
        return fuzzy_shares(self.costs(spectra))

    def nearest(self, spectra: Spectra) -> np.ndarray:
        """Each pixel's nearest prototype."""
        if self._fast is None:
            return self.costs(spectra).argmin(axis=1)
        winners, certain = self._fast.screen(spectra.values, self._log(spectra.level))
        if (doubtful := np.flatnonzero(spectra.usable & ~certain)).size:
            x, level = spectra.exactly(doubtful)
            winners[doubtful] = self._fast.exact(x, self._log(level))
        return winners

    def costs(self, spectra: Spectra) -> np.ndarray:
        """(pixels, prototypes); 0 for the pixels that are not usable, which the measure never sees."""
        costs = np.zeros((len(spectra.usable), len(self.prototypes)))
        if (usable := np.flatnonzero(spectra.usable)).size:
            x, level = spectra.exactly(usable)
            costs[usable] = Objective.of(self.measure, x, self._log(level), beta=self.beta).costs(self.prototypes)
        return costs

    @cached_property
    def _fast(self) -> Winners | None:
        measure = self.measure.fitted_as()
        return Winners(measure, self.prototypes, self.beta) if isinstance(measure, ProductMeasure) else None

    def _log(self, level: np.ndarray) -> np.ndarray:
        """Without a brightness term the level may be negative, and is not used."""
        return np.log(level) if self.beta else level
