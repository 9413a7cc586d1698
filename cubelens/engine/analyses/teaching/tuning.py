"""Tuning the declared parameters of a measure, one after another, by how well it does on held-out strokes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from cubelens.engine.analyses.teaching.classifier import Candidate
from cubelens.engine.analyses.teaching.families import Family
from cubelens.engine.analyses.teaching.validation import Trial
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parameters import Parameter
from cubelens.engine.core.progress import Progress

ROUNDS = 4
FACTORS = 0.01, 0.1, 1 / 3, 3, 10, 100  # times the given value
EVEN_STEPS = 5  # across a range that has two ends
MIN_GAIN = 1e-3  # in merit; a value that the user chose is not given up for less


def tune(
    candidate: Candidate,
    trial: Trial,
    positions: np.ndarray,
    try_one: Callable[[Candidate, Progress], Trial],
    progress: Progress,
) -> tuple[Candidate, Trial]:
    """Return the candidate with the best parameters that were found for its given measure, and its trial."""
    best = candidate.family.given
    assert best is not None
    tried = [best.values()]
    for (name, declared), step in progress.each(ROUNDS * list(best.declared().items())):
        earlier = {values[name] for values in tried}
        for value, own_step in step.each(values_to_try(declared, getattr(best, name), earlier)):
            if (values := best.values() | {name: value}) in tried:
                continue
            tried.append(values)
            with suppress(CubelensError):  # a plugin may refuse a value, or overflow with it
                measure = replace(best, **{name: value})
                other = replace(candidate, family=Family(measure.for_bands(positions), given=measure))
                if (outcome := try_one(other, own_step)).merit > trial.merit + MIN_GAIN:
                    best, candidate, trial = measure, other, outcome
    return candidate, trial


def values_to_try(declared: Parameter, current: Any, tried: set[Any]) -> list[Any]:
    """List other values for a parameter, given those that have been `tried` in earlier rounds.

    A number is first tried on a log scale and evenly between its limits, and then halfway to its neighbours.
    """
    if isinstance(current, bool):
        return [not current]
    if declared.choices or isinstance(current, str):
        return list(declared.choices)
    low, high = declared.minimum, declared.maximum
    if others := tried - {current}:
        below, above = [one for one in others if one < current], [one for one in others if one > current]
        values = (current + np.array([max(below, default=current), min(above, default=current)])) / 2
    else:
        values = (current or declared.default or 1) * np.array(FACTORS)
        if np.isfinite(high - low):
            values = np.append(values, np.linspace(low, high, EVEN_STEPS))
    rounded = np.round(values) if isinstance(current, int) else [float(f"{value:.3g}") for value in values]
    return [type(current)(value) for value in np.unique(np.clip(rounded, low, high))]
