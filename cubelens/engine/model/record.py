"""A model's stored form, which knows nothing of files: JSON values, arrays and other models."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, get_type_hints

import numpy as np

from cubelens.engine.core.converter import converter

if TYPE_CHECKING:
    from cubelens.engine.model.model import Model

_type_hints = cache(get_type_hints)
Stored = TypeVar("Stored")
Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Record:
    values: Json = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    models: dict[str, Model] = field(default_factory=dict)

    def add_model(self, name: str, model: Model) -> str:
        """Keep another model, and return the name by which the values refer to it."""
        self.models[name] = model
        return name

    def write(self, instance: Any, *without: str, folder: str = "") -> Json:
        """Keep the array fields of a dataclass under their names, and return its other fields as JSON."""
        values = {}
        for name, kind in _field_types(type(instance)).items():
            if name in without:
                continue
            if not _is_array(kind):
                values[name] = converter.unstructure(getattr(instance, name), kind)
            elif (array := getattr(instance, name)) is not None:
                self.arrays[folder + name] = array
        return values

    def read(self, cls: type[Stored], values: Json, /, *, folder: str = "", **given: Any) -> Stored:
        """Undo `write`. The fields that it left out are `given`, and one that an older file lacks takes its default."""
        for name, kind in _field_types(cls).items():
            if name in given:
                continue
            if _is_array(kind):
                given[name] = self.arrays[folder + name] if kind is np.ndarray else self.arrays.get(folder + name)
            elif name in values:
                given[name] = converter.structure(values[name], kind)
        return cls(**given)


def _field_types(cls: Any) -> dict[str, Any]:
    hints = _type_hints(cls)
    return {one.name: hints[one.name] for one in dataclasses.fields(cls)}


def _is_array(kind: Any) -> bool:
    return kind in (np.ndarray, np.ndarray | None)
