"""Loading plugins: the built-in ones, files in the plugin folders, and installed packages.

A project's folder is never searched, so opening someone's project runs none of their code.
"""

import importlib
import inspect
import logging
import os
import pkgutil
import re
import sys
import traceback
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import data_folder, typed_path
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parameters import Parameters
from cubelens.engine.core.plugin import MakePlugin, Plugin
from cubelens.engine.io.formats.catalogue import BUILT_IN_READERS
from cubelens.engine.preparation import transforms
from cubelens.engine.project.measure_file import read_measure_file
from cubelens.engine.prototypes.scene_adapted import SceneAdapted
from cubelens.plugins import builtin
from cubelens.plugins.calling import call_plugin
from cubelens.plugins.faults import describe_error
from cubelens.plugins.kinds import KINDS, undeclared
from cubelens.plugins.trial import Failure, try_loading

BUILT_IN = "Built in"

log = logging.getLogger(__name__)
_is_loading = ContextVar("is_loading", default=False)


@dataclass(frozen=True)
class FoundPlugin:
    """A plugin that was loaded, or a file or package that should have given one and has a `problem` instead."""

    name: str
    origin: str
    """The path of its file, the name of its package, or `BUILT_IN`."""
    cls: type[Plugin] | None = None
    problem: str = ""


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A file or an entry point that has not been loaded yet. It can be pickled, to be tried in a child process."""

    name: str
    origin: str
    load: Callable[[], Any]
    module: str = ""
    """The module that an entry point names."""
    nouns: tuple[str, ...] = tuple(KINDS)
    """The kinds of plugin to take from it. An entry point's group names one."""


class DeclarationError(CubelensError):
    """A plugin loaded, but does not declare what its kind must. The message already names the file."""


def user_folder() -> Path:
    return data_folder() / "plugins"


def built_in_classes() -> Iterator[type[Plugin]]:
    yield SceneAdapted
    for module in pkgutil.iter_modules(builtin.__path__, f"{builtin.__name__}."):
        yield from _classes_in(importlib.import_module(module.name))
    yield from _classes_in(transforms)
    yield from map(type, BUILT_IN_READERS)


def external_plugins(make_plugin: MakePlugin) -> Iterator[FoundPlugin]:
    """Load the plugins in the user's folder, in the folders of CUBELENS_PLUGINS and in installed packages."""
    for folder in _named_folders():
        if not folder.is_dir():
            yield FoundPlugin(folder.name, "CUBELENS_PLUGINS", problem=f"There is no folder {folder}.")
    importlib.invalidate_caches()
    yield from _try_and_load([*(_file_candidate(path, make_plugin) for path in _files()), *_entry_points()])


def may_have_readers() -> bool:
    """Tell, without running any plugin, whether one may be a reader. Opening a scan loads them only then."""
    for path in _files():
        with suppress(OSError):
            if path.suffix == ".py" and b"Reader" in path.read_bytes():
                return True
    return any("reader" in candidate.nouns for candidate in _entry_points())


def is_loading() -> bool:
    """Tell whether the caller is the top level of a plugin."""
    return _is_loading.get()


def _named_folders() -> list[Path]:
    names = os.environ.get("CUBELENS_PLUGINS", "").split(os.pathsep)
    return list(dict.fromkeys(typed_path(name).absolute() for name in names if name))


def _files() -> list[Path]:
    folders = dict.fromkeys([user_folder().absolute(), *_named_folders()])
    return [path for folder in folders for path in sorted(folder.glob("[!._]*")) if path.suffix in (".py", ".json")]


def _entry_points() -> Iterator[_Candidate]:
    from importlib.metadata import EntryPoint, entry_points

    installed = entry_points()
    for noun in KINDS:
        for entry in installed.select(group=f"cubelens.{noun}s"):
            package = f"Package {entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
            load = EntryPoint(entry.name, entry.value, entry.group).load  # without its package, which may not pickle
            yield _Candidate(entry.name, package, load, entry.module, (noun,))


def plugins_in_file(path: Path, make_plugin: MakePlugin) -> list[FoundPlugin]:
    return list(_try_and_load([_file_candidate(path.absolute(), make_plugin)]))


def mark_clash(plugin: FoundPlugin, holder: FoundPlugin) -> FoundPlugin:
    """Mark `plugin` as failed, because `holder` already has its id."""
    assert plugin.cls is not None
    place = plugin.origin if plugin.origin.endswith(".json") else _class_location(plugin.cls)
    problem = f"{place}: the id {plugin.cls.id!r} is taken by {holder.name} ({holder.origin})."
    return FoundPlugin(plugin.name, plugin.origin, problem=problem)


def _file_candidate(path: Path, make_plugin: MakePlugin) -> _Candidate:
    load = partial(_load_saved_measure, path, make_plugin) if path.suffix == ".json" else partial(_run_file, path)
    return _Candidate(path.name, str(path), load)


def _try_and_load(candidates: Sequence[_Candidate]) -> Iterator[FoundPlugin]:
    """Try the candidates in a child process, then load here those that did not hang or crash it."""
    if _is_loading.get():  # each child process would start another, without end
        raise CubelensError("While it is being loaded, a plugin can use only what is built in.")
    with_code = [each for each in candidates if each.module or not each.origin.endswith(".json")]
    failures = try_loading({each: partial(_load, each) for each in with_code})
    for candidate in candidates:
        if candidate in failures:
            yield _skip(candidate, failures[candidate])
        else:
            yield from call_plugin(candidate.name, partial(_load, candidate))


def _skip(candidate: _Candidate, failure: Failure) -> FoundPlugin:
    place = f"{candidate.origin} ({candidate.module})" if candidate.module else candidate.origin
    lines = [line for file, line in failure.frames if Path(file).name == Path(candidate.origin).name]
    problem = f"{place}{f', line {lines[0]}' if lines else ''}: {failure.reason}"
    log.warning("A plugin was skipped. %s", problem)  # which is how scripts and commands hear of it
    return FoundPlugin(candidate.name, candidate.origin, problem=problem)


def _load(candidate: _Candidate) -> list[FoundPlugin]:
    name, origin, token = candidate.name, candidate.origin, _is_loading.set(True)
    try:
        loaded = candidate.load()
        found = _classes_in(loaded) if isinstance(loaded, ModuleType) else [loaded]
        classes = [cls for cls in found if cls.noun in candidate.nouns]
        for cls in classes:
            _check_declaration(cls)
    except DeclarationError as error:
        return [FoundPlugin(name, origin, problem=str(error))]
    except (Exception, SystemExit) as error:
        file = _file_of_module(candidate.module, error) if candidate.module else origin
        return [FoundPlugin(name, origin, problem=describe_error(error, file))]
    finally:
        _is_loading.reset(token)
    bases = " or ".join(noun.capitalize() for noun in candidate.nouns)
    nothing = FoundPlugin(name, origin, problem=f"{origin}: it defines no subclass of {bases} with an id.")
    return [FoundPlugin(cls.label, origin, cls) for cls in classes] or [nothing]


def _check_declaration(cls: type[Plugin]) -> None:
    if missing := undeclared(cls):
        raise DeclarationError(f"{_class_location(cls)}: {cls.__name__} needs {' and '.join(missing)}.")
    cls.from_values({})  # its defaults must be within its own limits


def _run_file(path: Path) -> ModuleType:
    """Run a plugin file from its source, because cached bytecode would hide an edit made within the same second."""
    module = ModuleType(f"cubelens_plugin_{uuid.uuid4().hex}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
    return module


def _load_saved_measure(path: Path, make_plugin: MakePlugin) -> type[Measure]:
    """Wrap a measure that the user saved as JSON in a class, so that it is listed like any other plugin."""
    try:
        measure = read_measure_file(path, make_plugin)
    except CubelensError as error:
        raise DeclarationError(str(error)) from error
    members = {trait: getattr(measure, trait) for trait in ("accepts", "scale_free", "symmetric")}
    members |= {hook: getattr(measure, hook) for hook in ("pairwise", "update", "gradient")}

    def from_values(cls: type[Measure], values: dict[str, Any]) -> Measure:
        Parameters.from_values(values)  # refuses any: it has none to set
        return measure

    members |= {"label": path.stem, "summary": f"{measure.title}, as you saved it."}
    members |= {"id": id_from_name(path.stem), "from_values": classmethod(from_values), "__module__": __name__}
    return type("Saved", (Measure,), members)


def id_from_name(name: str) -> str:
    """Make a valid id from a name that the user typed."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-") or name.encode().hex()


def _classes_in(module: ModuleType) -> Iterator[type[Plugin]]:
    """Yield the plugins that a module itself defines with an id of their own."""
    for value in list(vars(module).values()):
        is_plugin = isinstance(value, type) and issubclass(value, Plugin)
        if is_plugin and value.__module__ == module.__name__ and "id" in vars(value):
            yield value


def _file_of_module(module: str, error: BaseException) -> str:
    """Find the file of a module that failed to import. It is gone from `sys.modules`, but is in the traceback."""
    files = (frame.filename for frame in traceback.extract_tb(error.__traceback__))
    own = [file for file in files if module.partition(".")[0] in file]
    return own[-1] if own else getattr(error, "filename", None) or module


def _class_location(cls: type[Plugin]) -> str:
    try:
        return f"{inspect.getsourcefile(cls)}, line {inspect.getsourcelines(cls)[1]}"
    except (OSError, TypeError):
        return getattr(sys.modules.get(cls.__module__), "__file__", None) or cls.__module__
