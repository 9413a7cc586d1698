"""Noticing that a user's plugin no longer computes what it did when a model was made.

A model keeps a probe of each such plugin: a few spectra, and what the plugin made of them. A digest of the code would
object to a new comment, and would miss a change in a library that the plugin calls.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cubelens.engine.core.errors import Cancelled, CubelensError
from cubelens.engine.core.plugin import Plugin
from cubelens.engine.core.statistics import column_means

TOLERANCE = 1e-4  # of the largest value; a plugin in single precision rounds differently on another machine
KEY = "plugin-probe"  # no parameter can have this name

Compute = Callable[[np.ndarray], np.ndarray]


def probe_json(
    plugin: Plugin, compute: Compute, typical: np.ndarray, prepare: Compute = lambda spectra: spectra
) -> dict[str, Any]:
    """Return the key to add to a plugin's JSON. It is tried on spectra like the model's `typical` ones.

    `prepare` turns those into what the plugin is given. A spectrum that either refuses is left out.
    """
    if plugin.why_missing or type(plugin).__module__.startswith("cubelens."):
        return {}
    ends = np.where(np.isnan(ends := typical[[0, -1]]), column_means(ends.T)[:, None], ends)
    rippled = ends[0] * (0.8 + 0.2 * np.sin(np.arange(ends.shape[1])))
    given = [_values(prepare, spectrum[None]) for spectrum in (*ends, rippled)]
    if not (taken := [spectrum for spectrum in given if spectrum.size and _values(compute, spectrum).size]):
        return {}
    return {KEY: {"spectra": (spectra := np.vstack(taken)).tolist(), "values": _values(compute, spectra).tolist()}}


def check_probe(stored: Mapping[str, Any], compute: Compute) -> None:
    """Raise an error if a plugin's JSON has a probe for which it now gives other values."""
    if probe := stored.get(KEY):
        then, now = np.array(probe["values"]), _values(compute, np.array(probe["spectra"]))
        if then.shape != now.shape or (np.abs(now - then) > TOLERANCE * np.abs(then).max(initial=0)).any():
            raise CubelensError("It gives other values than when the model was made.")


def without_probes(stored: Mapping[str, Any]) -> Any:
    """Return JSON with no probe in it. Probes do not tell models apart: older files lack them, and rounding varies."""
    return json.loads(json.dumps(stored), object_hook=lambda own: {key: own[key] for key in own if key != KEY})


def _values(compute: Compute, spectra: np.ndarray) -> np.ndarray:
    """Return a plugin's result as finite numbers, or none if it refuses the spectra: that must not prevent saving."""
    try:
        with np.errstate(all="ignore"):
            return np.nan_to_num(compute(spectra.copy()), posinf=0, neginf=0)
    except Cancelled:
        raise
    except Exception:  # a class from a script has no guards
        return np.empty(0)
