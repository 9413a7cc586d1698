"""What scripts pass, turned into what the engine takes."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.plugins.registry import make_measure

File = str | PathLike[str]


def as_measure(measure: Measure | str) -> Measure:
    return measure if isinstance(measure, Measure) else make_measure(measure, {})


def as_measures(measures: Iterable[Measure | str] | Measure | str) -> list[Measure]:
    return [as_measure(one) for one in ([measures] if isinstance(measures, str | Measure) else measures)]


def as_preparation(given: PreparationSettings | Mapping[str, Any] | None) -> PreparationSettings:
    return given if isinstance(given, PreparationSettings) else PreparationSettings.from_values(given or {})


def as_path(file: object) -> Path:
    if not isinstance(file, str | PathLike):
        raise CubelensError(f"Expected the path of a file, not {type(file).__name__}.")
    return Path(file).expanduser()


def as_axis(wavelengths: Any, wavenumbers: Any = None) -> BandAxis | None:
    if wavenumbers is None:
        return None if wavelengths is None else BandAxis.at(as_numbers(wavelengths, "Wavelengths"), "nm")
    if wavelengths is not None or not ((numbers := as_numbers(wavenumbers, "Wavenumbers")) > 0).all():
        raise CubelensError("Give either wavelengths, or wavenumbers above 0.")
    return BandAxis.at(numbers, "cm-1")


def as_numbers(values: Any, what: str) -> np.ndarray:
    try:
        return np.array(values, float, ndmin=1).ravel()
    except (TypeError, ValueError):
        raise CubelensError(f"{what} must be numbers, not {values!r:.60}.") from None
