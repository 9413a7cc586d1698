"""Turning whatever a plugin does wrong into a message with its file and line."""

import copy
import inspect
import traceback
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.plugins.calling import call_plugin

MEASURE_HOOKS = ("fitted_as", "for_bands")
HOOKS = ("pairwise", "update", "gradient", "features", "templates", "link", "pixel_term", *MEASURE_HOOKS)
SHAPES: dict[str, Callable[..., tuple[int, ...]]] = {
    "pairwise": lambda x, w: (len(x), len(w)),
    "update": lambda x, h, w: np.shape(w),
    "gradient": lambda x, g, w: np.shape(w),
    "pixel_term": lambda x: (len(x),),
}

_guarded_classes: dict[type[Measure], type[Measure]] = {}  # made once each, so that equal measures compare equal


def function_location(function: Callable[..., object]) -> str:
    """Return the file and line at which a function is defined."""
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}, line {code.co_firstlineno}"


def describe_error(error: BaseException, file: str) -> str:
    """Describe an error, naming the last line of `file` in its traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    own_line = error.lineno if isinstance(error, SyntaxError) else None
    line = frames[-1].lineno if frames else own_line
    text = error.msg if isinstance(error, SyntaxError) and error.filename == file else error
    what = "it called sys.exit" if isinstance(error, SystemExit) else f"{type(error).__name__}: {text}"
    return f"{file}{f', line {line}' if line else ''}: {what}"


def guard_class(kind: type[Measure]) -> type[Measure]:
    """Return a subclass whose hooks cannot hang the application, change its data or return bad values.

    A measure that has no hooks from a plugin is returned as it is.
    """
    members = {
        name: _guard_hook(hook, name)
        for name in HOOKS
        if (hook := getattr(kind, name, None))
        and not hook.__module__.startswith("cubelens.")
        and not hasattr(hook, "is_guard")
    }
    if members and kind not in _guarded_classes:
        _guarded_classes[kind] = type(kind.__name__, (kind,), {**members, "__module__": kind.__module__})
    return _guarded_classes.get(kind, kind)


def _guard_hook(hook: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(hook)
    def guard(self: Measure, *arrays: Any) -> Any:
        return call_plugin(_label(self), partial(call_and_validate, self, *arrays))

    def call_and_validate(self: Measure, *arrays: Any) -> Any:
        # Overflow in single precision is no fault: those pixels are computed again in double precision.
        is_exact = all(np.asarray(array).dtype != np.float32 for array in arrays) or name == "pairwise"
        try:
            with np.errstate(all="ignore"):
                result = hook(self, *(array if name == "link" else _read_only(array) for array in arrays))
        except CubelensError:
            raise
        except (Exception, SystemExit) as error:
            fault = describe_error(error, hook.__code__.co_filename)
            raise CubelensError(f"The plugin {_label(self)} failed at {fault}") from error
        fault = ""
        if name in SHAPES and np.shape(result) != (shape := SHAPES[name](*arrays)):
            fault = f"the shape {np.shape(result)} instead of {shape}"
        elif name in SHAPES and is_exact and not np.isfinite(result).all():
            fault = "NaN or infinity"
        elif name == "pairwise" and np.size(result) and np.min(result) < -1e-6 * np.max(np.abs(result)) - 1e-9:
            fault = "a value below 0"
        elif name in MEASURE_HOOKS and not isinstance(result, Measure):
            fault = f"{type(result).__name__} instead of a measure"
        if fault:
            place = function_location(hook)
            raise CubelensError(f"The plugin {_label(self)} failed at {place}: {name} returned {fault}.")
        if name in MEASURE_HOOKS:
            return _guard_instance(result)
        return np.maximum(result, 0) if name == "pairwise" else result

    vars(guard)["is_guard"] = True
    return guard


def _guard_instance(measure: Measure) -> Measure:
    """Guard a measure that a plugin has made itself, keeping whatever it has stored on it."""
    if (kind := guard_class(type(measure))) is not type(measure):
        measure = copy.copy(measure)
        object.__setattr__(measure, "__class__", kind)
    return measure


def _label(measure: Measure) -> str:
    """Return the measure's label, or its class name: a measure that only another one returns needs no label."""
    return getattr(measure, "label", type(measure).__name__)


def _read_only(array: Any) -> np.ndarray:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
