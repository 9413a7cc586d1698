"""A learned measure as JSON."""

import json
from pathlib import Path

from cubelens.engine.analyses.association.mapped_measure import MappedMeasure
from cubelens.engine.analyses.teaching.learned_measure import LearnedMeasure
from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.measure import Measure
from cubelens.engine.project.hdf5 import FORMAT_VERSION
from cubelens.engine.project.model_file import MakeMeasure

FORMAT = "cubelens-measure"
LEARNED: dict[str, type[LearnedMeasure] | type[MappedMeasure]] = {
    kind.id: kind for kind in (LearnedMeasure, MappedMeasure)
}


def write_measure_file(measure: Measure, path: Path) -> None:
    if not isinstance(measure, tuple(LEARNED.values())):
        raise CubelensError(f"{measure.title} was not learned, so there is nothing to save.")
    path.write_text(
        json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, "id": measure.id, **measure.values()}),
        encoding="utf-8",
    )


def read_measure_file(path: Path, make_measure: MakeMeasure) -> Measure:
    with file_errors("read", path):
        content = path.read_bytes()
    try:
        stored = json.loads(content)
        if stored["format"] == FORMAT and stored["format_version"] > FORMAT_VERSION:
            raise CubelensError(f"{path} was saved by a newer Cubelens. Update Cubelens to use it.")
        return make_measure(LEARNED[stored.get("id", LearnedMeasure.id)].id, stored)
    except (ValueError, KeyError, TypeError) as error:
        raise CubelensError(f"{path} is damaged, or is not a Cubelens measure.") from error
