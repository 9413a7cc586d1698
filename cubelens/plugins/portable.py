"""Sending the plugin files that a model needs along with it, so that every worker runs the very same code."""

import tempfile
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.measure import Measure
from cubelens.engine.model.record import MakeMeasure
from cubelens.engine.project.model_file import read_model_file
from cubelens.plugins.discovery import plugins_in_file
from cubelens.plugins.faults import guard_class
from cubelens.plugins.registry import built_in, make_measure, plugin_registry


def _make_from_files(files: Mapping[str, tuple[str, bytes]], measure_id: str, values: Mapping[str, Any]) -> Measure:
    """Make a measure from `files`, which hold the name and content of each plugin file by the id of its measure."""
    if measure_id in files:
        return _load_from_source(measure_id, *files[measure_id]).from_values(values)
    return make_measure(measure_id, values)


def portable_measures(model_file: Path) -> MakeMeasure:
    """Return a picklable `make_measure` that carries the plugin files which a saved model's measures need."""
    files = {}

    def collect_and_make(measure_id: str, values: Mapping[str, Any]) -> Measure:
        for plugin in () if measure_id in built_in().measures else plugin_registry().plugins:
            if plugin.kind and plugin.kind.id == measure_id and (path := Path(plugin.origin)).suffix == ".py":
                with file_errors("read", path):
                    files[measure_id] = path.name, path.read_bytes()
        return make_measure(measure_id, values)

    read_model_file(model_file, collect_and_make)
    return partial(_make_from_files, files)


@cache
def _load_from_source(measure_id: str, name: str, content: bytes) -> type[Measure]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(content)
        plugins = plugins_in_file(path, make_measure)
    if kinds := [plugin.kind for plugin in plugins if plugin.kind and plugin.kind.id == measure_id]:
        return guard_class(kinds[0])
    raise CubelensError(plugins[0].problem)
