"""This module summarises a cube's bands from a grid of pixels that is the same for every interleave."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.statistics import mean_and_spread, quantiles_by_band
from cubelens.engine.cube.references import MAD_TO_DEVIATION

PROBE_LINES = 16
PROBE_PIXELS = 2048
EXAMPLES = 24


def probe_positions(shape: tuple[int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the line and the sample of each pixel in an even grid over a cube."""

    def spread(length: int, count: int) -> np.ndarray:
        return np.unique(((np.arange(count) + 0.5) * length / count).astype(np.intp))

    samples = spread(shape[1], PROBE_PIXELS // min(shape[0], PROBE_LINES))
    lines = spread(shape[0], PROBE_PIXELS // len(samples))
    return np.repeat(lines, len(samples)), np.tile(samples, len(lines))


@dataclass(frozen=True, eq=False)
class BandStatistics:
    """These statistics have one entry for each band. The pixels are not kept, because dozens of scans may be open."""

    mean: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    """The 1st percentile of each band."""
    high: np.ndarray
    """The 99th percentile of each band."""
    mostly_invalid: np.ndarray
    constant: np.ndarray
    signed: bool
    """Whether negative values are part of the data, as in derivatives, rather than noise around zero."""
    noise: float
    """The standard deviation of one value near black."""
    examples: np.ndarray
    """A few of the spectra, in order from dark to bright."""

    @classmethod
    def of(cls, spectra: np.ndarray, marked_bad: np.ndarray | None) -> BandStatistics:
        """Compute the statistics of spectra of (pixels, bands)."""
        has_data = (np.abs(spectra) > 0).any(axis=1)
        spectra = spectra[has_data] if has_data.any() else spectra
        lowest, low, middle, high, highest = quantiles_by_band(spectra, [0, 0.01, 0.5, 0.99, 1])
        mostly_invalid = (np.isnan(spectra).mean(axis=0) > 0.5) & has_data.any()
        # Where most bands are constant the scene is plain, and no band is to blame.
        constant = (lowest == highest) & (np.mean(lowest == highest) < 0.5)
        good = ~(mostly_invalid | constant | (False if marked_bad is None else marked_bad))
        values = np.where(np.isnan(spectra), np.nan_to_num(middle), spectra).compress(good | ~good.any(), axis=1)
        levels = values.mean(axis=1)
        by_level = np.argsort(levels, kind="stable")
        return cls(
            *mean_and_spread(spectra),
            low=np.nan_to_num(low),
            high=np.nan_to_num(high),
            mostly_invalid=mostly_invalid,
            constant=constant,
            # By the typical band, since a few noisy ones can outweigh all the rest.
            signed=bool(np.mean(-np.minimum(values, 0).sum(axis=0) > 0.5 * np.maximum(values, 0).sum(axis=0)) > 0.3),
            noise=_noise(values[by_level[: max(2, len(values) // 50)]], levels),
            examples=spectra[by_level[np.unique(np.linspace(0, len(levels) - 1, EXAMPLES).astype(int))]],
        )


def _noise(darkest: np.ndarray, levels: np.ndarray) -> float:
    """Estimate the noise from the differences between the darkest spectra. `levels` are the means of all spectra."""
    if len(darkest) < 2:
        return 0.0
    deviation = np.median(np.abs(np.diff(darkest, axis=0))) * MAD_TO_DEVIATION / np.sqrt(2)
    # In a scene with nothing dark, the darkest pixels differ by material and not by noise.
    return float(np.clip(0.05 * np.quantile(levels, 0.95), 0, deviation))
