"""Loading measures: the built-in ones, files in the plugin folders, and installed packages.

A project's folder is never searched, so opening someone's project runs none of their code.
"""

import importlib
import inspect
import logging
import os
import pkgutil
import re
import sys
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import platformdirs

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parameters import Parameters
from cubelens.engine.project.measure_file import read_measure_file
from cubelens.engine.project.model_file import MakeMeasure
from cubelens.plugins import builtin
from cubelens.plugins.calling import call_plugin
from cubelens.plugins.faults import described, place_of
from cubelens.plugins.trial import Failure, try_loading

ENTRY_POINT_GROUP = "cubelens.measures"
BUILT_IN = "Built in"

log = logging.getLogger(__name__)
_is_loading = ContextVar("is_loading", default=False)


@dataclass(frozen=True)
class Plugin:
    """One measure, or one thing that should have given a measure."""

    name: str
    origin: str
    kind: type[Measure] | None = None
    problem: str = ""


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A file or an entry point that has not been loaded yet. It can be pickled, for its trial."""

    name: str
    origin: str
    load: Callable[[], Any]
    module: str = ""
    """The module that an entry point names."""

    @property
    def is_code(self) -> bool:
        return bool(self.module) or not self.origin.endswith(".json")


def user_folder() -> Path:
    return platformdirs.user_data_path("Cubelens", appauthor=False) / "plugins"


def built_in_plugins() -> list[Plugin]:
    names = (module.name for module in pkgutil.iter_modules(builtin.__path__, f"{builtin.__name__}."))
    return [
        Plugin(kind.label, BUILT_IN, kind) for name in names for kind in _measures_in(importlib.import_module(name))
    ]


def external_plugins(make_measure: MakeMeasure) -> Iterator[Plugin]:
    from importlib.metadata import EntryPoint, entry_points

    named = [Path(name).expanduser() for name in os.environ.get("CUBELENS_PLUGINS", "").split(os.pathsep) if name]
    candidates = []
    for folder in dict.fromkeys(path.absolute() for path in (user_folder(), *named)):
        if folder in named and not folder.is_dir():
            yield Plugin(folder.name, "CUBELENS_PLUGINS", problem=f"There is no folder {folder}.")
        paths = sorted(folder.glob("[!._]*"))
        candidates += [_file_candidate(path, make_measure) for path in paths if path.suffix in (".py", ".json")]
    importlib.invalidate_caches()
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        package = f"Package {entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
        load = EntryPoint(entry.name, entry.value, entry.group).load  # without its package, which may not pickle
        candidates.append(_Candidate(entry.name, package, load, entry.module))
    yield from _tried_and_loaded(candidates)


def plugins_in_file(path: Path, make_measure: MakeMeasure) -> list[Plugin]:
    return list(_tried_and_loaded([_file_candidate(path.absolute(), make_measure)]))


def clash(plugin: Plugin, holder: Plugin) -> Plugin:
    assert plugin.kind is not None
    problem = f"{_place_of_id(plugin)}: the id {plugin.kind.id!r} is taken by {holder.name} ({holder.origin})."
    return Plugin(plugin.name, plugin.origin, problem=problem)


def _file_candidate(path: Path, make_measure: MakeMeasure) -> _Candidate:
    load = partial(_saved_measure, path, make_measure) if path.suffix == ".json" else partial(_run_file, path)
    return _Candidate(path.name, str(path), load)


def _tried_and_loaded(candidates: Sequence[_Candidate]) -> Iterator[Plugin]:
    if _is_loading.get():  # each child process would start another, without end
        raise CubelensError("While it is being loaded, a plugin can use only the built-in measures.")
    failures = try_loading({each: partial(_loaded, each) for each in candidates if each.is_code})
    for candidate in candidates:
        if candidate in failures:
            yield _skipped(candidate, failures[candidate])
        else:
            yield from call_plugin(candidate.name, partial(_loaded, candidate))


def _skipped(candidate: _Candidate, failure: Failure) -> Plugin:
    place = f"{candidate.origin} ({candidate.module})" if candidate.module else candidate.origin
    lines = [line for file, line in failure.frames if Path(file).name == Path(candidate.origin).name]
    problem = f"{place}{f', line {lines[0]}' if lines else ''}: {failure.reason}"
    log.warning("A plugin was skipped. %s", problem)  # which is how scripts and commands hear of it
    return Plugin(candidate.name, candidate.origin, problem=problem)


def _loaded(candidate: _Candidate) -> list[Plugin]:
    name, origin, token = candidate.name, candidate.origin, _is_loading.set(True)
    try:
        loaded = candidate.load()
        kinds = list(_measures_in(loaded)) if isinstance(loaded, ModuleType) else [loaded]
        for kind in kinds:
            _check_declaration(kind)
    except DeclarationError as error:
        return [Plugin(name, origin, problem=str(error))]
    except (Exception, SystemExit) as error:
        file = _file_of_module(candidate.module, error) if candidate.module else origin
        return [Plugin(name, origin, problem=described(error, file))]
    finally:
        _is_loading.reset(token)
    nothing = Plugin(name, origin, problem=f"{origin}: it defines no subclass of Measure with an id.")
    return [Plugin(kind.label, origin, kind) for kind in kinds] or [nothing]


class DeclarationError(CubelensError):
    pass


def _check_declaration(kind: type[Measure]) -> None:
    needs = {
        "an id of lower-case letters, digits and hyphens": re.fullmatch(
            r"[a-z0-9][a-z0-9_-]*", str(getattr(kind, "id", ""))
        ),
        "a label": isinstance(getattr(kind, "label", None), str),
        'accepts = "any" or "positive"': kind.accepts in ("any", "positive"),
        "a pairwise method": kind.has("pairwise"),
    }
    if missing := [need for need, met in needs.items() if not met]:
        raise DeclarationError(f"{_place_of_class(kind)}: {kind.__name__} needs {' and '.join(missing)}.")
    kind.from_values({})  # its defaults must be within its own limits


def _run_file(path: Path) -> ModuleType:
    """From its text each time: a cached build would hide an edit made within the same second."""
    module = ModuleType(f"cubelens_plugin_{uuid.uuid4().hex}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def _saved_measure(path: Path, make_measure: MakeMeasure) -> type[Measure]:
    try:
        measure = read_measure_file(path, make_measure)
    except CubelensError as error:
        raise DeclarationError(str(error)) from error
    members = {trait: getattr(measure, trait) for trait in ("accepts", "scale_free", "symmetric")}
    members |= {hook: getattr(measure, hook) for hook in ("pairwise", "update", "gradient")}

    def from_values(cls: type[Measure], values: dict[str, Any]) -> Measure:
        Parameters.from_values(values)  # refuses any: it has none to set
        return measure

    members |= {"label": path.stem, "summary": f"{measure.title}, as you saved it."}
    members |= {"id": saved_id(path.stem), "from_values": classmethod(from_values), "__module__": __name__}
    return type("Saved", (Measure,), members)


def saved_id(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or name.encode().hex()


def _measures_in(module: ModuleType) -> Iterator[type[Measure]]:
    """The classes that a module itself defines with an id of their own."""
    for value in list(vars(module).values()):
        is_measure = isinstance(value, type) and issubclass(value, Measure)
        if is_measure and value.__module__ == module.__name__ and "id" in vars(value):
            yield value


def _file_of_module(module: str, error: BaseException) -> str:
    """A module that failed to import is gone from `sys.modules`, but its file is in the traceback."""
    frames = (info.filename for info in inspect.getinnerframes(error.__traceback__, 0)) if error.__traceback__ else ()
    own = [name for name in frames if module.partition(".")[0] in name]
    return own[-1] if own else getattr(error, "filename", None) or module


def _place_of_class(kind: type[Measure]) -> str:
    try:
        return f"{inspect.getsourcefile(kind)}, line {inspect.getsourcelines(kind)[1]}"
    except (OSError, TypeError):
        return place_of(kind.pairwise)


def _place_of_id(plugin: Plugin) -> str:
    return plugin.origin if plugin.origin.endswith(".json") or not plugin.kind else _place_of_class(plugin.kind)
