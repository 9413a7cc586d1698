"""Storing a learned measure as JSON."""

import json
from pathlib import Path

from cubelens.engine.analyses.catalogue import LEARNED_MEASURES
from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.project.format_version import FORMAT_VERSION, refuse_newer

FORMAT = "cubelens-measure"


def write_measure_file(measure: Measure, path: Path) -> None:
    if not isinstance(measure, tuple(LEARNED_MEASURES.values())):
        raise CubelensError(f"{measure.title} was not learned, so there is nothing to save.")
    stored = {"format": FORMAT, "format_version": FORMAT_VERSION, "id": measure.id, **measure.values()}
    path.write_text(json.dumps(stored), encoding="utf-8")


def read_measure_file(path: Path, make_plugin: MakePlugin) -> Measure:
    with file_errors("read", path):
        content = path.read_bytes()
    try:
        stored = json.loads(content)
        if stored["format"] == FORMAT:
            refuse_newer(str(path), stored["format_version"])
        return make_plugin(Measure, LEARNED_MEASURES[stored.get("id", next(iter(LEARNED_MEASURES)))].id, stored)
    except (ValueError, KeyError, TypeError) as error:
        raise CubelensError(f"{path} is damaged, or is not a Cubelens measure.") from error
