"""A model in HDF5: settings as JSON text, numbers as data sets, other models as groups. Nothing in it is code."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cubelens.engine.analyses.catalogue import model_classes
from cubelens.engine.comparison.models import ConsensusModel, ImportedModel
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.plugin import Kind, MakePlugin
from cubelens.engine.core.probes import without_probes
from cubelens.engine.model.editing import MergedModel
from cubelens.engine.model.model import Model
from cubelens.engine.model.record import Record
from cubelens.engine.project import hdf5

if TYPE_CHECKING:
    import h5py

RECORD = "recipe"  # the name of the data set that holds a record's JSON


def no_plugins(kind: type[Kind], plugin_id: str, values: Mapping[str, Any]) -> Kind:
    """Refuse to make a plugin. This serves for a model that is only read to be written again."""
    raise CubelensError(f"The {kind.noun} {plugin_id} was not looked up.")


def write_model_file(model: Model, path: Path, *, with_probes: bool = True) -> None:
    with hdf5.writing(path, "model") as file:
        write_model(model, file.create_group("model"), with_probes=with_probes)


def read_model_file(path: Path, make_plugin: MakePlugin) -> Model:
    """Read the model from a model file or a run file."""
    with hdf5.reading(path, "model", "run") as file:
        return read_model(file["model"], make_plugin)


def write_model(model: Model, group: h5py.Group, *, with_probes: bool = True) -> None:
    record = model.to_record()
    for name, child in record.models.items():
        write_model(child, group.create_group(name), with_probes=with_probes)
    hdf5.write_json(group, RECORD, record.values if with_probes else without_probes(record.values))
    for name, array in record.arrays.items():
        group.create_dataset(name, data=array, fletcher32=bool(array.size))


def read_model(group: h5py.Group, make_plugin: MakePlugin) -> Model:
    import h5py

    record = Record(hdf5.read_json(group, RECORD))
    for name, part in group.items():
        if isinstance(part, h5py.Dataset):
            record.arrays[name] = part[()]
        elif RECORD in part:
            record.models[name] = read_model(part, make_plugin)
        else:
            record.arrays.update({f"{name}/{inner}": array[()] for inner, array in part.items()})
    classes: list[type[Model]] = [*model_classes(), MergedModel, ConsensusModel, ImportedModel]
    kinds = {cls.kind: cls for cls in classes}
    return kinds[record.values["kind"]].from_record(record, make_plugin)
