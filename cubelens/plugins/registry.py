"""Finding measures by id."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.teaching.fitting import Measures
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import file_name, write_files
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.wording import listed
from cubelens.engine.project.measure_file import LEARNED, write_measure_file
from cubelens.plugins.discovery import (
    BUILT_IN,
    Plugin,
    built_in_plugins,
    clash,
    external_plugins,
    plugins_in_file,
    saved_id,
    user_folder,
)
from cubelens.plugins.faults import guarded

DEFAULT_MEASURE = "gamma"


@dataclass(frozen=True, eq=False)
class Catalogue:
    plugins: tuple[Plugin, ...]
    measures: Mapping[str, type[Measure]]
    """By id: the default first, then the other built-in ones by label, then the user's."""

    @property
    def problems(self) -> list[str]:
        return [plugin.problem for plugin in self.plugins if plugin.problem]

    @property
    def complaints(self) -> list[str]:
        return [f"A plugin was not loaded. {problem}" for problem in self.problems]


@cache
def built_in() -> Catalogue:
    plugins = sorted(built_in_plugins(), key=lambda plugin: (plugin.name.lower() != DEFAULT_MEASURE, plugin.name))
    return Catalogue(tuple(plugins), {plugin.kind.id: plugin.kind for plugin in plugins if plugin.kind})


@cache
def catalogue() -> Catalogue:
    """With the user's plugins, which are run when this is first called."""
    external = _without_clashes(external_plugins(make_measure))
    measures = {plugin.kind.id: guarded(plugin.kind) for plugin in external if plugin.kind}
    return Catalogue((*built_in().plugins, *external), {**built_in().measures, **measures})


def _without_clashes(external: Iterable[Plugin]) -> list[Plugin]:
    """An id belongs to the first that has it, and the built-in measures come first."""
    holders = {plugin.kind.id: plugin for plugin in built_in().plugins if plugin.kind}
    holders |= dict.fromkeys(LEARNED, Plugin("learned measures", BUILT_IN))
    plugins = []
    for plugin in external:
        holder = holders.setdefault(plugin.kind.id, plugin) if plugin.kind else plugin
        plugins.append(plugin if holder is plugin else clash(plugin, holder))
    return plugins


def reload() -> Catalogue:
    catalogue.cache_clear()
    return catalogue()


def make_measure(measure_id: str, values: Mapping[str, Any]) -> Measure:
    if measure_id in LEARNED and values:
        return LEARNED[measure_id].stored(values, _make_built_in)
    known = built_in() if measure_id in built_in().measures else catalogue()
    if measure_id not in known.measures:
        failed = "".join(f" A plugin failed to load: {problem}" for problem in known.problems)
        raise CubelensError(
            f"There is no measure {measure_id!r}. The measures are: {listed(known.measures, 40)}.{failed}"
        )
    return known.measures[measure_id].from_values(values)


def plugins_named(id_or_file: str) -> list[Plugin]:
    """As the application sees them, or would if the file were in a plugin folder."""
    path = Path(id_or_file).absolute()
    known = [p for p in reload().plugins if p.origin == str(path) or (p.kind and p.kind.id == id_or_file)]
    return known or _without_clashes(plugins_in_file(path, make_measure))


def teaching_measures(others: Sequence[Measure] = ()) -> Measures:
    return Measures(make_measure("gamma", {}), make_measure("euclidean", {}), others)


def map_measure(settings: MapSettings, chosen: Measure | None) -> Measure:
    """Only a SOM has a choice."""
    if settings.rule == "som":
        return chosen or make_measure(DEFAULT_MEASURE, {})
    if chosen:
        raise CubelensError("SIM and MAX-SIM have their own measure. For another, choose the rule 'som'.")
    return make_measure("euclidean" if settings.published else "spectral-angle", {})


def all_measures() -> list[Measure]:
    """Each with its default parameters."""
    return [kind.from_values({}) for kind in catalogue().measures.values()]


def gamma_series() -> list[Measure]:
    return [make_measure("gamma", {"gamma": gamma}) for gamma in (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)]


def new_plugin(name: str) -> Path:
    """A working measure to start from, in the user's folder."""
    label = _free_name(name)
    template = (files("cubelens") / "resources" / "plugin_template.txt").read_text(encoding="utf-8")
    text = template.format(id=saved_id(label), label=repr(label))
    file = f"{saved_id(label).replace('-', '_')}.py"
    return write_files(user_folder(), {file: lambda path: path.write_text(text, encoding="utf-8")})[0]


def add_learned(measure: Measure, name: str) -> str:
    """Save it among the user's plugins. Returns the name that it goes by."""
    name = _free_name(file_name(name).lstrip("_"))
    write_files(user_folder(), {f"{name}.json": partial(write_measure_file, measure)})
    return name


def _free_name(typed: str) -> str:
    if not (name := " ".join(typed.split())):
        raise CubelensError("A measure needs a name.")
    if saved_id(name) in catalogue().measures:
        raise CubelensError(f"There is already a measure {saved_id(name)!r}. Choose another name.")
    return name


def _make_built_in(measure_id: str, values: Mapping[str, Any]) -> Measure:
    return built_in().measures[measure_id].from_values(values)
