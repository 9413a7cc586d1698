"""Adapting a mapping to another instrument or season, from a few samples whose values are known."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted

MIN_SAMPLES, MIN_FOR_SLOPE = 3, 8
SLOPE_GAIN = 0.4  # a slope must bring the squared errors below this share of those that a bias alone leaves


@dataclass(frozen=True, eq=False)
class Adaptation:
    """A bias and a slope for each value, and the spectra that they were found from."""

    spectra: np.ndarray
    """The new samples' spectra, as (samples, kept bands)."""
    slopes: np.ndarray
    biases: np.ndarray
    errors: np.ndarray
    """The error for each new sample when it is left out, as (samples, values), with NaN where it has no value."""

    @classmethod
    def of(cls, spectra: np.ndarray, predicted: np.ndarray, measured: np.ndarray, names: tuple[str, ...]) -> Adaptation:
        lines, errors = [], np.full(measured.shape, np.nan)
        for index, name in enumerate(names):
            if (count := (known := np.isfinite(measured[:, index])).sum()) < MIN_SAMPLES:
                has = counted(count, "usable sample")
                raise CubelensError(f"Adapting needs {name} for at least {MIN_SAMPLES} samples, and there are {has}.")
            line, errors[known, index] = _correction(predicted[known, index], measured[known, index])
            lines.append(line)
        slopes, biases = np.transpose(lines)
        return cls(spectra, slopes, biases, errors)

    def corrected(self, predicted: np.ndarray) -> np.ndarray:
        return predicted * self.slopes + self.biases

    def sentence(self, names: tuple[str, ...], index: int) -> str:
        slope = self.slopes[index]
        by = f"a bias of {self.biases[index]:.3g}" + ("" if slope == 1 else f" and a slope of {slope:.3g}")
        errors = self.errors[np.isfinite(self.errors[:, index]), index]
        return (
            f"It was adapted to {counted(len(errors), 'new sample')} by {by}, and predicts their {names[index]} to "
            f"within {np.sqrt(np.mean(errors**2)):.3g} (RMSE) when each is left out."
        )


def _correction(predicted: np.ndarray, measured: np.ndarray) -> tuple[tuple[float, float], np.ndarray]:
    """Return the slope and the bias that lead from predicted to measured values, and each one's error if left out."""
    count, gaps, centred = len(measured), predicted - measured, predicted - predicted.mean()
    errors = (gaps - gaps.mean()) * count / (count - 1)
    if count >= MIN_FOR_SLOPE and (leverages := 1 / count + centred**2 / (centred @ centred or np.nan)).max() < 0.99:
        slope = centred @ measured / (centred @ centred)
        sloped = (slope * centred + measured.mean() - measured) / (1 - leverages)
        if slope > 0 and sloped @ sloped < SLOPE_GAIN * (errors @ errors):
            return (slope, measured.mean() - slope * predicted.mean()), sloped
    return (1.0, -gaps.mean()), errors
