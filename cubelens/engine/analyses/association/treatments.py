"""The six pretreatments that calibrations try: with or without SNV, and with no, a first or a second derivative."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubelens.engine.preparation.filters import Filter
from cubelens.engine.preparation.pipeline import split_at_gaps
from cubelens.engine.preparation.transforms import DERIVATIVES, SavitzkyGolay, snv

MIN_FOR_SNV, MIN_FOR_DERIVATIVES = 4, 16  # bands
MIN_WINDOW, BANDS_PER_WINDOW = 7, 50


@dataclass(frozen=True, eq=False)
class Treatment:
    snv: bool
    derivative: int
    filter: Filter | None
    """The Savitzky-Golay filter that gives the derivative."""

    @property
    def title(self) -> str:
        parts = ["SNV"] * self.snv + [f"the {DERIVATIVES[self.derivative]} derivative"] * bool(self.derivative)
        return " and ".join(parts) or "no pretreatment"

    def apply(self, x: np.ndarray) -> np.ndarray:
        x = snv(x) if self.snv else x
        return x if self.filter is None else self.filter(x)

    def on_bands(self, weights: np.ndarray) -> np.ndarray:
        """Turn weights on treated spectra into those that do the same to spectra that have had SNV at most."""
        return weights if self.filter is None else self.filter.on_bands(weights)


Treated = Sequence[tuple[Treatment, np.ndarray]]
"""Each treatment with the spectra that it gives."""


def treatments_for(positions: np.ndarray) -> list[Treatment]:
    """List the treatments that suit spectra with bands at `positions`."""
    bands = len(positions)
    runs = split_at_gaps(positions, np.ones(bands, bool), joins_strays=False)
    window = max(MIN_WINDOW, bands // BANDS_PER_WINDOW | 1)
    filters: dict[int, Filter | None] = {0: None}
    for order in (1, 2) if max(map(len, runs)) >= MIN_FOR_DERIVATIVES else ():
        filters[order] = SavitzkyGolay(window=window, derivative=order).filter([positions[run] for run in runs])
    return [
        Treatment(with_snv, *one) for with_snv in (False, True)[: 1 + (bands >= MIN_FOR_SNV)] for one in filters.items()
    ]
