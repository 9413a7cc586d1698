"""Sending the plugin files that a batch needs along with it, so that every worker runs the very same code."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from cubelens.engine.batch.distributed import Packed
from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.plugin import Kind, MakePlugin, Plugin
from cubelens.engine.io.formats import main_file
from cubelens.engine.io.formats.catalogue import reader_by_content, using_readers
from cubelens.engine.project.model_file import read_model_file
from cubelens.plugins.discovery import plugins_in_file
from cubelens.plugins.registry import PluginRegistry, built_in, make_plugin, plugin_registry

Files = tuple[tuple[str, bytes], ...]
"""The name and the content of some plugin files."""


def pack_plugins(model_file: Path, scans: Sequence[Path]) -> Packed:
    """Return, in a form that can be pickled, the plugin files that a saved model and some scans need."""
    needed: set[tuple[str, str]] = set()

    def note_and_make(kind: type[Kind], plugin_id: str, values: Mapping[str, Any]) -> Kind:
        needed.add((kind.noun, plugin_id))
        return make_plugin(kind, plugin_id, values)

    read_model_file(model_file, note_and_make)
    for scan in scans:
        with suppress(CubelensError):  # its own task will say what is wrong
            if reader := reader_by_content(main_file(scan)):
                needed.add((reader.noun, reader.id))
    files = {}
    if needed := needed - {_key(one.cls) for one in built_in().plugins if one.cls}:
        for plugin in plugin_registry().plugins:
            if plugin.cls and _key(plugin.cls) in needed and (path := Path(plugin.origin)).suffix == ".py":
                with file_errors("read", path):
                    files[path] = path.name, path.read_bytes()
    return partial(_unpacked, tuple(files.values()))


def _key(cls: type[Plugin]) -> tuple[str, str]:
    return cls.noun, cls.id


@contextmanager
def _unpacked(files: Files) -> Iterator[MakePlugin]:
    sent = _load(files)

    def make(kind: type[Kind], plugin_id: str, values: Mapping[str, Any]) -> Kind:
        return (sent.make if plugin_id in sent.of(kind) else make_plugin)(kind, plugin_id, values)

    with using_readers(sent.own_readers):
        yield make


@cache
def _load(files: Files) -> PluginRegistry:
    plugins = []
    for name, content in files:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, name)).write_bytes(content)
            plugins += plugins_in_file(path, make_plugin)
    if problems := (sent := PluginRegistry(tuple(plugins))).problems:
        raise CubelensError(problems[0])
    return sent
