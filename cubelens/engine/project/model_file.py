"""A model in HDF5: settings as JSON text, numbers as data sets, other models as groups. Nothing in it is code."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cubelens.engine.analyses.association.model import Mapping as Association
from cubelens.engine.analyses.clustering.brightness import IF_SHADE, MAYBE_SHADE
from cubelens.engine.analyses.clustering.model import ClusterModel
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.maps.lattice import Lattice
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.analyses.maps.plane import Plane
from cubelens.engine.analyses.maps.quality import Quality
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.comparison.models import ConsensusModel, ImportedModel
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.cube.library import stored_library
from cubelens.engine.cube.mask import Rule
from cubelens.engine.cube.signature import Signature
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.model.batch_template import Routine
from cubelens.engine.model.editing import MergedModel, SplitModel
from cubelens.engine.model.in_clusters import InClusters
from cubelens.engine.model.model import Model
from cubelens.engine.preparation.novelty import Familiarity
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.project import hdf5
from cubelens.engine.project.mapping_file import mapping_parts, read_mapping
from cubelens.engine.project.source_json import source_from_json, source_json
from cubelens.engine.prototypes.model import PrototypeModel
from cubelens.engine.prototypes.objective import Prototypes
from cubelens.engine.report.legend import Entry
from cubelens.engine.report.notes import Note
from cubelens.engine.selection.background import WithoutBackground
from cubelens.engine.selection.indices import Index
from cubelens.engine.selection.objects import Box, Layout
from cubelens.engine.selection.rules import Threshold
from cubelens.engine.selection.settings import GridSettings, OutlineSettings
from cubelens.engine.selection.trays import TrayShape

if TYPE_CHECKING:
    import h5py

MakeMeasure = Callable[[str, Mapping[str, Any]], Measure]
Json = dict[str, Any]


def no_plugins(measure_id: str, parameters: Mapping[str, Any]) -> Measure:
    """For a model that is only read to be written again."""
    raise CubelensError(f"The measure {measure_id} was not looked up.")


def write_model_file(model: Model, path: Path) -> None:
    with hdf5.writing(path, "model") as file:
        write_model(model, file.create_group("model"))


def read_model_file(path: Path, make_measure: MakeMeasure) -> Model:
    """From a model file, or from a run's."""
    with hdf5.reading(path, "model", "run") as file:
        return read_model(file["model"], make_measure)


def write_model(model: Model, group: h5py.Group) -> None:
    def nested(name: str, other: Model) -> str:
        write_model(other, group.create_group(name))
        return name

    preparation = model.preparation
    recipe: Json = {
        "preparation": {
            "settings": preparation.settings.values(),
            "quantity": preparation.quantity,
            "positive": preparation.positive,
            "needs_signal": preparation.needs_signal,
            "unit": preparation.unit,
            "joins_strays": preparation.joins_strays,
        },
        "mask_rules": [rule_json(rule, lambda other: nested(f"mask_{len(group)}", other)) for rule in model.mask_rules],
        "trained_on": [asdict(signature) for signature in model.trained_on],
        "legend": [asdict(entry) for entry in model.legend],
        "notes": model.notes,
        "routine": _routine_json(model.routine, lambda other: nested(f"mask_{len(group)}", other)),
    }
    arrays = {"wavelengths": preparation.wavelengths, "kept": preparation.kept}
    arrays |= {"means": model.means, "spreads": model.spreads, "sample_sizes": model.sample_sizes}
    if isinstance(model, PrototypeModel):
        recipe |= {"settings": model.settings.values(), "beta": model.beta}
        recipe["measure"] = {"id": model.measure.id, "parameters": model.measure.values(), "title": model.measure.title}
        arrays |= {"prototypes": model.prototypes.spectra, "log_levels": model.prototypes.log_levels}
    if isinstance(model, PrototypeModel | Association):
        arrays["landmarks"], arrays["limits"] = model.familiarity.tables()
    match model:
        case ClusterModel():
            recipe |= {"kind": "clustering", "masked": model.masked, "library": list(map(asdict, model.library))}
        case TaughtModel():
            recipe |= {"kind": "taught", "softness": model.softness, "scores": model.scores, "chosen": model.chosen}
            arrays |= {"label_vectors": model.label_vectors, "confusion": model.confusion}
        case MapModel():
            plane = model.plane
            recipe |= {
                "kind": "map",
                "masked": model.masked,
                "held_out": asdict(model.held_out),
                "drops": [plane.drops_scale, plane.drops_offset],
            }
            arrays |= {"plane": np.vstack([plane.mean, plane.axes]), "plane_spreads": plane.spreads}
            arrays |= {"cloud": model.cloud, "zones": model.zones, "scatters": model.scatters, "code": model.code}
            if model.lattice.links is not None:
                recipe["links"], arrays["positions"] = model.lattice.links.tolist(), model.lattice.positions
        case Association():
            own_recipe, own_arrays = mapping_parts(model)
            recipe, arrays = recipe | own_recipe, arrays | own_arrays
        case ImportedModel():
            recipe |= {"kind": "imported", "file": model.file}
        case ConsensusModel():
            recipe |= {"kind": "consensus", "parent": nested("parent", model.parent)}
            recipe["repeats"] = [nested(f"repeat_{number}", repeat) for number, repeat in enumerate(model.repeats)]
            arrays["new_labels"] = model.new_labels
        case MergedModel():
            recipe |= {"kind": "merge", "parent": nested("parent", model.parent)}
            arrays["new_labels"] = model.new_labels
        case SplitModel():
            recipe |= {"kind": "split", "label": int(model.label), "parent": nested("parent", model.parent)}
            recipe["inner"] = nested("inner", model.inner)
        case _:
            raise TypeError(f"{type(model).__name__} has no stored form")
    hdf5.write_json(group, "recipe", recipe)
    for name, array in arrays.items():
        if array is not None:
            group.create_dataset(name, data=array, fletcher32=bool(array.size))


def read_model(group: h5py.Group, make_measure: MakeMeasure) -> Model:
    def nested(name: str) -> Model:
        return read_model(group[name], make_measure)

    recipe = hdf5.read_json(group, "recipe")
    prepared = {"joins_strays": False, **recipe["preparation"]}  # format 1 has no such key
    common: Json = {name: group[name][:] for name in ("means", "spreads", "sample_sizes")} | {
        "preparation": Preparation(
            settings=PreparationSettings.from_values(prepared.pop("settings")),
            wavelengths=group["wavelengths"][:] if "wavelengths" in group else None,
            kept=group["kept"][:],
            quantity=Quantity(prepared.pop("quantity")),
            **prepared,
        ),
        "mask_rules": tuple(rule_from_json(rule, nested) for rule in recipe["mask_rules"]),
        "trained_on": tuple(Signature(**signature) for signature in recipe["trained_on"]),
        "legend": tuple(Entry(**entry) for entry in recipe["legend"]),
        "notes": tuple(recipe["notes"]),
        "routine": _routine(recipe["routine"], nested) if "routine" in recipe else Routine(),
    }
    if recipe["kind"] == "imported":
        return ImportedModel(**common, file=recipe["file"])
    if recipe["kind"] == "consensus":
        repeats = tuple(map(nested, recipe["repeats"]))
        return ConsensusModel(
            **common, parent=nested(recipe["parent"]), repeats=repeats, new_labels=group["new_labels"][:]
        )
    if recipe["kind"] == "merge":
        return MergedModel(**common, parent=nested(recipe["parent"]), new_labels=group["new_labels"][:])
    if recipe["kind"] == "split":
        return SplitModel(
            **common, parent=nested(recipe["parent"]), inner=nested(recipe["inner"]), label=recipe["label"]
        )
    tables = group["landmarks"][:], group["limits"][:]
    common["familiarity"] = Familiarity(lambda: tables)
    if recipe["kind"] == "mapping":
        return read_mapping(group, recipe, common)
    common |= {
        "measure": _measure(recipe["measure"], make_measure, common["preparation"]),
        "prototypes": Prototypes(group["prototypes"][:], group["log_levels"][:]),
        "beta": recipe["beta"],
    }
    if recipe["kind"] == "clustering":
        common["notes"] = tuple(Note(one, MAYBE_SHADE) if one.endswith(IF_SHADE) else one for one in common["notes"])
        common["library"] = stored_library(recipe.get("library", []))
        return ClusterModel(**common, settings=ClusterSettings.from_values(recipe["settings"]), masked=recipe["masked"])
    if recipe["kind"] == "map":
        return _map(group, recipe, common)
    common |= {name: recipe[name] for name in ("softness", "scores", "chosen")}
    common |= {name: group[name][:] for name in ("label_vectors", "confusion")}
    return TaughtModel(**common, settings=TeachSettings.from_values(recipe["settings"]))


def _map(group: h5py.Group, recipe: Json, common: Json) -> MapModel:
    settings = MapSettings.from_values(recipe["settings"])
    if "links" in recipe:
        positions = group["positions"][:]
        lattice = Lattice("graph", (1, len(positions)), positions, np.array(recipe["links"], int).reshape(-1, 2))
    else:
        lattice = Lattice.of(settings.lattice, settings.shape)
    return MapModel(
        **common,
        settings=settings,
        lattice=lattice,
        plane=Plane(group["plane"][0], group["plane"][1:], group["plane_spreads"][:], *recipe["drops"]),
        **{name: group[name][:] for name in ("cloud", "zones", "scatters", "code")},
        masked=recipe["masked"],
        held_out=Quality(**recipe["held_out"]),
    )


def _routine_json(routine: Routine, store: Callable[[Model], str]) -> Json:
    return {
        "example": routine.example and source_json(routine.example),
        "geometry": routine.geometry.values(),
        "objects": routine.objects and {"grid": isinstance(routine.objects, GridSettings), **routine.objects.values()},
        "object_mask": [rule_json(rule, store) for rule in routine.object_mask],
        "grid_box": routine.layout.box,
        "template": routine.layout.template and base64.b64encode(routine.layout.template.data).decode(),
        "tray": routine.layout.tray and asdict(routine.layout.tray),
        "unfamiliar": routine.unfamiliar,
    }


def _routine(stored: Json, fetch: Callable[[str], Model]) -> Routine:
    objects = stored["objects"]
    return Routine(
        stored["example"] and source_from_json(stored["example"]),
        Geometry.from_values(stored["geometry"]),
        objects and (GridSettings if objects.pop("grid") else OutlineSettings).from_values(objects),
        tuple(rule_from_json(rule, fetch) for rule in stored["object_mask"]),
        layout_from(
            stored["grid_box"],
            (text := stored.get("template")) and PackedImage(base64.b64decode(text)),
            stored.get("tray"),
        ),
        stored["unfamiliar"],
    )


def layout_from(box: list[int] | None, template: PackedImage | None, tray: Json | None) -> Layout:
    parts: Json = {key: tuple(pair) for key, pair in (tray or {}).items()}
    return Layout(cast(Box, tuple(box)) if box else None, template, TrayShape(**parts) if parts else None)


def rule_json(rule: Rule, store: Callable[[Model], str]) -> Json:
    """`store` puts a model away and returns the name that it goes by."""
    if isinstance(rule, InClusters):
        return {"kind": "clusters", "model": store(rule.model), "labels": list(map(int, rule.labels))}
    if isinstance(rule, WithoutBackground):
        return {"kind": "background", "keeps_fixtures": rule.keeps_fixtures}
    assert isinstance(rule, Threshold)
    return {"kind": "threshold", "index": rule.index.values(), "level": rule.level, "above": rule.above}


def rule_from_json(stored: Json, fetch: Callable[[str], Model]) -> Rule:
    if stored["kind"] == "clusters":
        return InClusters(fetch(stored["model"]), tuple(stored["labels"]))
    if stored["kind"] == "background":
        return WithoutBackground(stored["keeps_fixtures"])
    return Threshold(Index.from_values(stored["index"]), stored["level"], stored["above"])


def _measure(stored: Json, make_measure: MakeMeasure, preparation: Preparation) -> Measure:
    """Without its plugin a model still opens, and saves again unchanged; only labelling is refused."""
    try:
        measure = make_measure(stored["id"], stored["parameters"])
        return measure.for_bands(preparation.positions) if measure.has("for_bands") else measure
    except CubelensError as error:
        reason = f"This needs the measure {stored['title']}, whose plugin is missing or has changed. {error}"

    class Unavailable(Measure):
        id = stored["id"]
        label = title = stored["title"]

        def values(self) -> Json:
            return stored["parameters"]

        def pairwise(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
            raise CubelensError(reason)

    return Unavailable()
