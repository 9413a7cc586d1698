"""Conversions from the arguments that scripts pass to the types that the engine takes."""

from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import typed_path
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parameters import Parameters
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.plugins.registry import make_measure

File = str | PathLike[str]
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Settings = TypeVar("Settings", bound=Parameters)


def on_unknown_keywords(
    refuse: Callable[[dict[str, Any]], object],
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a function pass the keywords that it does not have to `refuse`, which raises a `CubelensError`.

    A misspelt setting is bad input like any other. Python's own TypeError would not list the settings that exist.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        known = signature(function).parameters

        @wraps(function)
        def checked(*args: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            if unknown := {name: value for name, value in keywords.items() if name not in known}:
                refuse(unknown)
            return function(*args, **keywords)

        return checked

    return decorate


def as_settings(kind: type[Settings], arguments: Mapping[str, Any]) -> Settings:
    """Build checked settings from a function's `locals()`, which must hold every setting that `kind` declares."""
    return kind(**{name: arguments[name] for name in kind.declared()})


def as_list(given: Any) -> list[Any]:
    """Return a list of things that may be given singly too. A string is one thing."""
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def as_mapping(given: Mapping[Any, Any] | None, name: str) -> Mapping[Any, Any]:
    """Return the dict that was given for the argument `name`, or an empty one for None."""
    if given and not hasattr(given, "items"):
        raise CubelensError(f"`{name}` must be a dict, not {given!r:.60}.")
    return given or {}


def as_run(run: object) -> Run:
    if not isinstance(run, Run):
        raise CubelensError(f"Expected a run, not {run!r:.60}. A model gives one when it is applied to a scan.")
    return run


def as_model(given: object) -> Model:
    """Return the model itself, or that of a run."""
    if not isinstance(given, Run | Model):
        raise CubelensError(f"Expected a run or a model, not {type(given).__name__}.")
    return given.model if isinstance(given, Run) else given


def as_measure(measure: Measure | str) -> Measure:
    """Return the measure itself, or for an id the measure with its default parameters."""
    return measure if isinstance(measure, Measure) else make_measure(measure, {})


def as_measures(measures: Iterable[Measure | str] | Measure | str) -> list[Measure]:
    return [as_measure(one) for one in as_list(measures)]


def as_preparation(given: PreparationSettings | Mapping[str, Any] | None) -> PreparationSettings:
    if not isinstance(given, PreparationSettings | Mapping | None):
        raise CubelensError(
            f"A preparation is PreparationSettings or a dict such as {{'scaling': 'snv'}}, not {given!r:.60}."
        )
    return given if isinstance(given, PreparationSettings) else PreparationSettings.from_values(given or {})


def as_path(file: object) -> Path:
    if not isinstance(file, str | PathLike):
        raise CubelensError(f"Expected the path of a file, not {type(file).__name__}.")
    return typed_path(file)


def as_paths(files: File | Iterable[File]) -> list[Path]:
    return [as_path(file) for file in as_list(files)]


def as_axis(wavelengths: Any, wavenumbers: Any = None) -> BandAxis | None:
    """Return the band axis for wavelengths in nm or wavenumbers in cm-1, or None if neither is given."""
    if wavenumbers is None:
        return None if wavelengths is None else BandAxis.at(as_numbers(wavelengths, "Wavelengths"), "nm")
    if wavelengths is not None or not ((numbers := as_numbers(wavenumbers, "Wavenumbers")) > 0).all():
        raise CubelensError("Give either wavelengths, or wavenumbers above 0.")
    return BandAxis.at(numbers, "cm-1")


def as_numbers(values: Any, what: str) -> np.ndarray:
    """Return the values as a flat array of floats. `what` names them in the error message."""
    try:
        return np.array(values, float, ndmin=1).ravel()
    except (TypeError, ValueError):
        raise CubelensError(f"{what} must be numbers, not {values!r:.60}.") from None
