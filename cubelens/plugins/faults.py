"""Turning whatever a plugin does wrong into a message with its file and line."""

import inspect
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.measure import Measure

HOOKS = ("pairwise", "update", "gradient", "features", "templates", "link", "pixel_term", "fitted_as", "for_bands")
SHAPES: dict[str, Callable[..., tuple[int, ...]]] = {
    "pairwise": lambda x, w: (len(x), len(w)),
    "update": lambda x, h, w: np.shape(w),
    "gradient": lambda x, g, w: np.shape(w),
    "pixel_term": lambda x: (len(x),),
}


def place_of(function: Callable[..., object]) -> str:
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}, line {code.co_firstlineno}"


def described(error: BaseException, file: str) -> str:
    """The error, at its last line in `file`."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    own_line = error.lineno if isinstance(error, SyntaxError) else None
    line = frames[-1].lineno if frames else own_line
    text = error.msg if isinstance(error, SyntaxError) and error.filename == file else error
    what = "it called sys.exit" if isinstance(error, SystemExit) else f"{type(error).__name__}: {text}"
    return f"{file}{f', line {line}' if line else ''}: {what}"


def guarded(kind: type[Measure]) -> type[Measure]:
    """The same measure, unable to take the application down, spoil its data or pass it nonsense."""
    own = {
        name: hook
        for name in HOOKS
        if (hook := getattr(kind, name, None)) and not hook.__module__.startswith("cubelens.")
    }
    members = {name: _guard(hook, name) for name, hook in own.items()}
    return type(kind.__name__, (kind,), {**members, "__module__": kind.__module__})


def _guard(hook: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(hook)
    def guard(self: Measure, *arrays: Any) -> Any:
        # Single precision is only a first look: what overflows there is done again.
        is_exact = all(np.asarray(array).dtype != np.float32 for array in arrays) or name == "pairwise"
        try:
            with np.errstate(all="ignore"):
                result = hook(self, *(array if name == "link" else _read_only(array) for array in arrays))
        except CubelensError:
            raise
        except (Exception, SystemExit) as error:
            raise CubelensError(
                f"The plugin {self.label} failed at {described(error, hook.__code__.co_filename)}"
            ) from error
        fault = ""
        if name in SHAPES and np.shape(result) != (shape := SHAPES[name](*arrays)):
            fault = f"the shape {np.shape(result)} instead of {shape}"
        elif name in SHAPES and is_exact and not np.isfinite(result).all():
            fault = "NaN or infinity"
        elif name == "pairwise" and np.size(result) and np.min(result) < -1e-6 * np.max(np.abs(result)) - 1e-9:
            fault = "a value below 0"
        if fault:
            raise CubelensError(f"The plugin {self.label} failed at {place_of(hook)}: {name} returned {fault}.")
        return np.maximum(result, 0) if name == "pairwise" else result

    return guard


def _read_only(array: Any) -> np.ndarray:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
