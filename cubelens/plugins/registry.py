"""Finding plugins by their kind and id."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, cast

from cubelens.engine.analyses.catalogue import LEARNED_MEASURES
from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.core.plugin import Kind, UnknownPlugin
from cubelens.engine.core.wording import listed
from cubelens.engine.io.formats import unpacking
from cubelens.engine.io.formats.catalogue import Readers, add_readers
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.stored import step_from_json, step_json
from cubelens.engine.preparation.transform import Transform
from cubelens.plugins.discovery import (
    BUILT_IN,
    FoundPlugin,
    built_in_classes,
    external_plugins,
    is_loading,
    mark_clash,
    may_have_readers,
    plugins_in_file,
)
from cubelens.plugins.guards import guard_class
from cubelens.plugins.kinds import KINDS


@dataclass(frozen=True, eq=False)
class PluginRegistry:
    """The plugins that were found, including those that failed to load."""

    plugins: tuple[FoundPlugin, ...]

    def of(self, kind: type[Kind]) -> dict[str, type[Kind]]:
        """Return the plugins of one kind by id: the default first, then the other built-in ones, then the user's."""
        return {one.cls.id: guard_class(one.cls) for one in self.plugins if one.cls and issubclass(one.cls, kind)}

    @cached_property
    def measures(self) -> Mapping[str, type[Measure]]:
        return self.of(Measure)

    @cached_property
    def own_readers(self) -> Readers:
        """The readers that are not built in."""
        return tuple(cls() for key, cls in self.of(Reader).items() if key not in built_in().of(Reader))

    def renewed(self, settings: PreparationSettings) -> PreparationSettings:
        """Return the settings with each further step as its plugin is now, or a stand-in if that has gone."""
        steps = list(settings.further)
        for index, old in enumerate(steps):
            if type(old) is not self.of(Transform).get(old.id):
                new = step_from_json(step_json(old), self.make)
                steps[index] = old if old.why_missing and new.why_missing else new
        return settings if tuple(steps) == settings.further else replace(settings, further=tuple(steps))

    def make(self, kind: type[Kind], plugin_id: str, values: Mapping[str, Any]) -> Kind:
        if plugin_id not in (classes := self.of(kind)):
            failed = "".join(f" A plugin failed to load: {problem}" for problem in self.problems)
            raise UnknownPlugin(
                f"There is no {kind.noun} {plugin_id!r}.{failed}", f"The {kind.noun}s are: {listed(classes, 40)}."
            )
        return classes[plugin_id].from_values(values)

    @property
    def problems(self) -> list[str]:
        return [plugin.problem for plugin in self.plugins if plugin.problem]

    @property
    def problem_messages(self) -> list[str]:
        return [f"A plugin was not loaded. {problem}" for problem in self.problems]


_known: dict[str, Any] = {}
"""The registry and the readers, once they have been asked for. A reload replaces them only when it has finished."""


@cache
def built_in() -> PluginRegistry:
    """Return the registry of the built-in plugins alone, without running any of the user's."""
    order = list(KINDS)
    classes = sorted(
        built_in_classes(), key=lambda cls: (order.index(cls.noun), cls.id != DEFAULT_MEASURE, cls.label.lower())
    )
    return PluginRegistry(tuple(FoundPlugin(cls.label, BUILT_IN, cls) for cls in classes))


def plugin_registry() -> PluginRegistry:
    """Return the registry of all plugins. The first call runs the user's."""
    return _known.get("registry") or reload()


def reload() -> PluginRegistry:
    registry = PluginRegistry((*built_in().plugins, *_mark_clashes(external_plugins(make_plugin))))
    _known.update(registry=registry, readers=registry.own_readers)
    if registry.own_readers:
        unpacking.in_use.clear()  # an edited reader may find other values in the same file
    return registry


def forget() -> None:
    """Make the next question load the plugins anew."""
    _known.clear()


def _own_readers() -> Readers:
    if is_loading():
        return ()
    if "readers" not in _known:
        _known.setdefault("readers", plugin_registry().own_readers if may_have_readers() else ())
    return _known["readers"]


add_readers(_own_readers)


def _mark_clashes(external: Iterable[FoundPlugin]) -> list[FoundPlugin]:
    """Mark the plugins whose id is already taken in their kind as failed. The built-in ones take their ids first."""
    holders = {(one.cls.noun, one.cls.id): one for one in built_in().plugins if one.cls}
    holders |= {(Measure.noun, key): FoundPlugin("learned measures", BUILT_IN) for key in LEARNED_MEASURES}
    plugins = []
    for plugin in external:
        holder = holders.setdefault((plugin.cls.noun, plugin.cls.id), plugin) if plugin.cls else plugin
        plugins.append(plugin if holder is plugin else mark_clash(plugin, holder))
    return plugins


def make_plugin(kind: type[Kind], plugin_id: str, values: Mapping[str, Any]) -> Kind:
    """Make the plugin with this id and these parameter values. The user's are loaded only if it is not built in."""
    if kind is Measure and plugin_id in LEARNED_MEASURES and values:
        return cast(Kind, LEARNED_MEASURES[plugin_id].from_stored(values, built_in().make))
    return (built_in() if plugin_id in built_in().of(kind) else plugin_registry()).make(kind, plugin_id, values)


def make_measure(measure_id: str, values: Mapping[str, Any]) -> Measure:
    return make_plugin(Measure, measure_id, values)


def find_plugins(id_or_file: str) -> list[FoundPlugin]:
    """Find the plugins with this id or in this file.

    A file outside the plugin folders is loaded as if it were in one, so that a clash of ids is reported too.
    """
    path = Path(id_or_file).absolute()
    known = [one for one in reload().plugins if one.origin == str(path) or (one.cls and one.cls.id == id_or_file)]
    return known or _mark_clashes(plugins_in_file(path, make_plugin))


def all_measures() -> list[Measure]:
    """Return every measure in the registry, with its default parameters."""
    return [cls.from_values({}) for cls in plugin_registry().measures.values()]


def gamma_series() -> list[Measure]:
    """Return the gamma divergence at a range of values, for a study of measures."""
    return [make_measure("gamma", {"gamma": gamma}) for gamma in (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)]
