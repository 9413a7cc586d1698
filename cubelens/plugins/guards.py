"""Wrapping a user's hooks, so that they cannot hang the application, change its data or return bad values."""

import copy
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.feature_measures import FeatureMeasure
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.plugin import Kind
from cubelens.engine.io.formats.reader import Reader, namesakes
from cubelens.engine.io.formats.stored import Contents, Piece
from cubelens.engine.io.listing import listing
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.preparation.transform import Segments, Stage, Transform
from cubelens.plugins.faults import bad_result, call_hook

Hook = Callable[..., Any]

SHAPES: dict[str, Callable[..., tuple[int, ...]]] = {
    "pairwise": lambda x, w: (len(x), len(w)),
    "update": lambda x, h, w: np.shape(w),
    "gradient": lambda x, g, w: np.shape(w),
    "pixel_term": lambda x: (len(x),),
}

_guarded_classes: dict[type, Any] = {}  # made once each, so that equal plugins compare equal


def guard_class(cls: type[Kind]) -> type[Kind]:
    """Return a subclass with guarded hooks. A class that has no hooks from a user is returned as it is."""
    if cls not in _guarded_classes:
        members = {
            name: _guarded(guard, hook)
            for name, guard in GUARDS[cls.noun].items()
            if _is_users(hook := getattr(cls, name, None))
        }
        if issubclass(cls, Transform) and _is_users(cls.apply):  # it is called through the stage that for_bands makes
            members["for_bands"] = _guarded(_set_up, cls.for_bands)
        _guarded_classes[cls] = (
            type(cls.__name__, (cls,), {**members, "__module__": cls.__module__}) if members else cls
        )
    return _guarded_classes[cls]


def guarded_copy(plugin: Kind) -> Kind:
    """Return a plugin with guarded hooks, keeping whatever has been stored on it."""
    plugin = copy.copy(plugin)
    object.__setattr__(plugin, "__class__", guard_class(type(plugin)))
    return plugin


def as_in_a_run(plugin: Kind | type[Kind]) -> Kind:
    """Return a plugin with guarded hooks, and with its default parameters if it is given as a class."""
    return guarded_copy(plugin.from_values({}) if isinstance(plugin, type) else plugin)


def _is_users(hook: Any) -> bool:
    return hook is not None and not hook.__module__.startswith("cubelens.") and not hasattr(hook, "is_guard")


def _guarded(guard: Hook, hook: Any) -> Hook:
    @wraps(hook)
    def method(self: object, *arguments: Any) -> Any:
        return guard(self, hook, *arguments)

    vars(method)["is_guard"] = True
    return method


def _call(plugin: Any, hook: Hook, *arguments: Any) -> Any:
    return call_hook(plugin, partial(hook, plugin, *arguments), hook)


def _compute(name: str, measure: Measure, hook: Hook, *arrays: Any) -> Any:
    if name in SHAPES:  # these are promised double precision, which a fit does not always have
        arrays = tuple(np.asarray(array, float) for array in arrays)
    result = _call(measure, hook, *map(_read_only, arrays))
    if name == "features" and not isinstance(measure, FeatureMeasure):  # it is then only a helper of the plugin's own
        return result
    # Overflow in single precision is no fault: those pixels are computed again in double precision.
    is_exact = all(np.asarray(array).dtype != np.float32 for array in arrays)
    if name == "features" and (np.ndim(result) != 2 or len(result) != len(arrays[0])):
        raise bad_result(
            measure, hook, f"the shape {np.shape(result)} instead of a row for each of {len(arrays[0])} pixels"
        )
    if name in SHAPES and np.shape(result) != (shape := SHAPES[name](*arrays)):
        raise bad_result(measure, hook, f"the shape {np.shape(result)} instead of {shape}")
    if name not in ("templates", "pairwise_bounds") and is_exact and not np.isfinite(result).all():
        raise bad_result(measure, hook, "NaN or infinity")
    if name != "pairwise":
        return result
    if np.size(result) and np.min(result) < -1e-6 * np.max(np.abs(result)) - 1e-9:
        raise bad_result(measure, hook, "a value below 0")
    return np.maximum(result, 0)


def _other_measure(measure: Measure, hook: Hook, *arrays: Any) -> Measure:
    """Guard a measure that a plugin has made itself."""
    if not isinstance(other := _call(measure, hook, *map(_read_only, arrays)), Measure):
        raise bad_result(measure, hook, f"{type(other).__name__} instead of a measure")
    other = guarded_copy(other)
    if (wavelengths := arrays[0] if arrays else vars(measure).get("wavelengths")) is not None:
        vars(other).setdefault("wavelengths", _read_only(wavelengths))
    return other


def _apply(transform: Transform, hook: Hook, x: np.ndarray, wavelengths: np.ndarray) -> Any:
    return _call(transform, hook, x, _read_only(wavelengths))  # all calls share them


def _set_up(transform: Transform, hook: Hook, segments: Segments) -> Stage:
    if not isinstance(stage := _call(transform, hook, list(map(np.array, segments))), Stage):
        raise bad_result(transform, hook, f"{type(stage).__name__} instead of a Stage")
    if not (np.iterable(stage.segments) and all(np.ndim(segment) == 1 for segment in stage.segments)):
        raise bad_result(transform, hook, "a Stage whose segments are not a list of arrays, such as [wavelengths]")
    segments = [np.array(segment, float) for segment in stage.segments]
    own = type(transform).apply if transform.has("apply") else hook

    def apply(x: np.ndarray) -> np.ndarray:
        result = call_hook(transform, lambda: np.asarray(stage.apply(x), np.float64), own)
        if result.shape != (shape := (len(x), sum(map(len, segments)))):
            raise bad_result(transform, own, f"the shape {result.shape} instead of {shape}")
        return result

    return replace(stage, apply=apply, segments=segments)


def _read(reader: Reader, hook: Hook, path: Path, options: ReadOptions) -> Contents:
    companions = []
    if reader.companion_suffixes and not reader.has("main_file"):
        path = reader.main_file(path, beside := listing(path.parent)) or path
        companions = namesakes(path, reader.companion_suffixes, beside)
    if not isinstance(contents := _call(reader, hook, path, options), Contents):
        raise bad_result(reader, hook, f"{type(contents).__name__} instead of what array_contents gives")

    def pieces(own: Callable[[], Iterator[Piece]]) -> Iterator[Piece]:
        left = call_hook(reader, own, hook)
        while piece := call_hook(reader, partial(next, left, None), hook):
            yield piece

    cubes = [replace(one, pieces=one.pieces and partial(pieces, one.pieces)) for one in contents.cubes]
    files = dict.fromkeys([path, *companions, *contents.files] if companions else contents.files)
    return replace(contents, cubes=cubes, files=tuple(file for file in files if file != contents.path))


def _ask(reader: Reader, hook: Hook, *arguments: Any) -> Any:
    """Ask a reader about a file that may be anyone's. Its error counts as a no, or no other format would open."""
    try:
        return _call(reader, hook, *arguments)
    except CubelensError as error:
        logging.getLogger(__name__).warning("%s", error)
        return None


def _read_only(array: Any) -> np.ndarray:
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


GUARDS: dict[str, dict[str, Hook]] = {
    "measure": {
        **{name: partial(_compute, name) for name in (*SHAPES, "features", "templates", "pairwise_bounds")},
        "link": _call,
        "fitted_as": _other_measure,
        "for_bands": _other_measure,
    },
    "transform": {"apply": _apply, "for_bands": _set_up, "check": _call, "methods": _call},
    "reader": {"read": _read, "scan_name": _call, **dict.fromkeys(("recognises", "may_read", "main_file"), _ask)},
}
