"""Finding measures by id."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from cubelens.engine.analyses.catalogue import LEARNED_MEASURES
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import file_name, write_files
from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.core.wording import listed
from cubelens.engine.project.measure_file import write_measure_file
from cubelens.plugins.discovery import (
    BUILT_IN,
    Plugin,
    built_in_measures,
    external_plugins,
    id_from_name,
    mark_clash,
    plugins_in_file,
    user_folder,
)
from cubelens.plugins.faults import guard_class


@dataclass(frozen=True, eq=False)
class PluginRegistry:
    """The plugins that were found, including those that failed to load, and the measures that they give."""

    plugins: tuple[Plugin, ...]
    measures: Mapping[str, type[Measure]]
    """The measures by id: the default first, then the other built-in ones by label, then the user's."""

    @property
    def problems(self) -> list[str]:
        return [plugin.problem for plugin in self.plugins if plugin.problem]

    @property
    def problem_messages(self) -> list[str]:
        return [f"A plugin was not loaded. {problem}" for problem in self.problems]


@cache
def built_in() -> PluginRegistry:
    """Return the registry of the built-in measures alone, without running any of the user's plugins."""
    kinds = sorted(built_in_measures(), key=lambda kind: (kind.id != DEFAULT_MEASURE, kind.label))
    plugins = tuple(Plugin(kind.label, BUILT_IN, kind) for kind in kinds)
    return PluginRegistry(plugins, {kind.id: kind for kind in kinds})


@cache
def plugin_registry() -> PluginRegistry:
    """Return the registry of all measures. The first call runs the user's plugins."""
    external = _mark_clashes(external_plugins(make_measure))
    measures = {plugin.kind.id: guard_class(plugin.kind) for plugin in external if plugin.kind}
    return PluginRegistry((*built_in().plugins, *external), {**built_in().measures, **measures})


def _mark_clashes(external: Iterable[Plugin]) -> list[Plugin]:
    """Mark the plugins whose id is already taken as failed. The built-in measures take their ids first."""
    holders = {plugin.kind.id: plugin for plugin in built_in().plugins if plugin.kind}
    holders |= dict.fromkeys(LEARNED_MEASURES, Plugin("learned measures", BUILT_IN))
    plugins = []
    for plugin in external:
        holder = holders.setdefault(plugin.kind.id, plugin) if plugin.kind else plugin
        plugins.append(plugin if holder is plugin else mark_clash(plugin, holder))
    return plugins


def reload() -> PluginRegistry:
    plugin_registry.cache_clear()
    return plugin_registry()


def make_measure(measure_id: str, values: Mapping[str, Any]) -> Measure:
    """Make the measure with this id and these parameter values. Plugins are loaded only if it is not built in."""
    if measure_id in LEARNED_MEASURES and values:
        return LEARNED_MEASURES[measure_id].from_stored(values, _make_built_in)
    known = built_in() if measure_id in built_in().measures else plugin_registry()
    if measure_id not in known.measures:
        failed = "".join(f" A plugin failed to load: {problem}" for problem in known.problems)
        raise CubelensError(
            f"There is no measure {measure_id!r}. The measures are: {listed(known.measures, 40)}.{failed}"
        )
    return known.measures[measure_id].from_values(values)


def find_plugins(id_or_file: str) -> list[Plugin]:
    """Find the plugins with this id or in this file.

    A file outside the plugin folders is loaded as if it were in one, so that a clash of ids is reported too.
    """
    path = Path(id_or_file).absolute()
    known = [p for p in reload().plugins if p.origin == str(path) or (p.kind and p.kind.id == id_or_file)]
    return known or _mark_clashes(plugins_in_file(path, make_measure))


def all_measures() -> list[Measure]:
    """Return every measure in the registry, with its default parameters."""
    return [kind.from_values({}) for kind in plugin_registry().measures.values()]


def gamma_series() -> list[Measure]:
    """Return the gamma divergence at a range of values, for a study of measures."""
    return [make_measure("gamma", {"gamma": gamma}) for gamma in (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)]


def new_plugin(name: str) -> Path:
    """Write a working plugin from the template into the user's folder, and return its path."""
    label = _validate_name(name)
    template = (files("cubelens") / "resources" / "plugin_template.txt").read_text(encoding="utf-8")
    text = template.format(id=id_from_name(label), label=repr(label))
    file = f"{id_from_name(label).replace('-', '_')}.py"
    return write_files(user_folder(), {file: lambda path: path.write_text(text, encoding="utf-8")})[0]


def add_learned(measure: Measure, name: str) -> str:
    """Save a learned measure among the user's plugins, and return the name under which it is listed."""
    name = _validate_name(file_name(name).lstrip("_"))
    write_files(user_folder(), {f"{name}.json": partial(write_measure_file, measure)})
    return name


def _validate_name(typed: str) -> str:
    """Tidy the spaces in a typed name, and refuse the name if it is empty or its id is taken."""
    if not (name := " ".join(typed.split())):
        raise CubelensError("A measure needs a name.")
    if id_from_name(name) in plugin_registry().measures:
        raise CubelensError(f"There is already a measure {id_from_name(name)!r}. Choose another name.")
    return name


def _make_built_in(measure_id: str, values: Mapping[str, Any]) -> Measure:
    return built_in().measures[measure_id].from_values(values)
