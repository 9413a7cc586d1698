"""Writing new plugins into the user's folder: from a template, or a measure that was learned."""

from functools import partial
from importlib.resources import files
from pathlib import Path

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import file_name, write_files
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.plugin import Plugin
from cubelens.engine.project.measure_file import write_measure_file
from cubelens.plugins.discovery import id_from_name, user_folder
from cubelens.plugins.registry import plugin_registry


def new_plugin(kind: type[Plugin], name: str) -> Path:
    """Write a working plugin from its kind's template into the user's folder, and return its path."""
    label = _validate_name(kind, name)
    template = (files("cubelens") / "resources" / f"{kind.noun}_template.txt").read_text(encoding="utf-8")
    text = template.format(id=id_from_name(label), label=repr(label))
    file = f"{id_from_name(label).replace('-', '_')}.py"
    return write_files(user_folder(), {file: lambda path: path.write_text(text, encoding="utf-8")})[0]


def add_learned(measure: Measure, name: str) -> str:
    """Save a learned measure among the user's plugins, and return the name under which it is listed."""
    name = _validate_name(Measure, file_name(name).lstrip("_"))
    write_files(user_folder(), {f"{name}.json": partial(write_measure_file, measure)})
    return name


def _validate_name(kind: type[Plugin], typed: str) -> str:
    """Tidy the spaces in a typed name, and refuse the name if it is empty or its id is taken."""
    if not (name := " ".join(typed.split())):
        raise CubelensError(f"A {kind.noun} needs a name.")
    if id_from_name(name) in plugin_registry().of(kind):
        raise CubelensError(f"There is already a {kind.noun} {id_from_name(name)!r}. Choose another name.")
    return name
