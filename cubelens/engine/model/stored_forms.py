"""The JSON of what models, projects and recipes share: preparations, sources, mask rules and batch templates."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.converter import converter
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.plugin import MakePlugin
from cubelens.engine.cube.mask import Rule
from cubelens.engine.io.certificate import Certificate
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.source import ROLES, PanelLook, Source
from cubelens.engine.model.batch_template import BatchTemplate
from cubelens.engine.model.in_clusters import InClusters
from cubelens.engine.model.record import Json, Record
from cubelens.engine.model.trait_choice import TraitChoice
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.stored import fitted_settings_json, settings_from_json, with_checked_steps
from cubelens.engine.selection.background import WithoutBackground
from cubelens.engine.selection.formula import Band
from cubelens.engine.selection.indices import Index
from cubelens.engine.selection.objects import Layout
from cubelens.engine.selection.rules import Threshold
from cubelens.engine.selection.settings import GridSettings, OutlineSettings

if TYPE_CHECKING:
    from cubelens.engine.model.model import Model

RULES: dict[str, type[Rule]] = {"threshold": Threshold, "background": WithoutBackground}
TWO_BAND_FORMULAS = {"difference": "({0} − {1}) / ({0} + {1})", "ratio": "{0} / {1}", "band": "{0}"}
TWO_BAND_NAMES = "NDVI", "NDRE", "PRI", "Water index"  # all that format 1 knew by name
CALIBRATION: Json = {
    "certificate": Certificate | None,
    "white_region": PackedImage | None,
    "panel_look": PanelLook | None,
    "revision": str,
}


def preparation_json(preparation: Preparation, typical: np.ndarray, record: Record) -> Json:
    return {"settings": fitted_settings_json(preparation, typical), **record.write(preparation, "settings")}


def stored_preparation(record: Record, make_plugin: MakePlugin) -> Preparation:
    """Read a model's preparation. A plugin that has changed since counts as missing."""
    stored = {"joins_strays": False, **record.values["preparation"]}  # format 1 lacks that key
    settings = settings_from_json(stored["settings"], make_plugin)
    return with_checked_steps(record.read(Preparation, stored, settings=settings), stored["settings"])


def source_json(source: Source) -> Json:
    """Return a scan's files and calibration as JSON that refers to no part of a project."""
    files = {role: path.as_posix() for role, path in source.files.items()}
    calibration = {name: converter.unstructure(getattr(source, name)) for name in CALIBRATION}
    return {"files": files, "options": source.options.changed(), **calibration}


def source_from_json(stored: Json) -> Source:
    files: Json = {role: Path(stored["files"][role]) for role in ("path", *ROLES) if role in stored["files"]}
    calibration = {key: converter.structure(stored[key], kind) for key, kind in CALIBRATION.items() if key in stored}
    return Source(**files, find_references=False, options=ReadOptions.from_values(stored["options"]), **calibration)


def rule_json(rule: Rule, store: Callable[[Model], str]) -> Json:
    """Return a mask rule as JSON. `store` puts a model away, and returns the name that it goes by."""
    if isinstance(rule, InClusters):
        return {"kind": "clusters", "model": store(rule.model), "labels": list(map(int, rule.labels))}
    (kind,) = (kind for kind, cls in RULES.items() if isinstance(rule, cls))
    return {"kind": kind, **converter.unstructure(rule)}


def rule_from_json(stored: Json, fetch: Callable[[str], Model]) -> Rule:
    if stored["kind"] == "clusters":
        return InClusters(fetch(stored["model"]), tuple(stored["labels"]))
    if stored["kind"] == "threshold" and stored["index"]["formula"] in TWO_BAND_FORMULAS:
        stored = stored | {"index": _two_band_index(stored["index"])}
    return converter.structure(stored, RULES[stored["kind"]])


def _two_band_index(stored: Json) -> Json:
    """Rewrite an index that was stored as one of three formulas over two positions, and keep the name that it had."""
    pattern, unit = TWO_BAND_FORMULAS[stored["formula"]], stored.get("unit", "nm")
    bands = [Band(float(stored[key]), unit) for key in "ab"]
    index = Index(pattern.format(*bands))
    rounded = pattern.format(*(Band(float(f"{band.position:g}"), unit) for band in bands))
    name = index.name if index.name in TWO_BAND_NAMES else rounded
    return {"formula": index.formula, "stored_name": "" if name == index.name else name}


def template_json(template: BatchTemplate, store: Callable[[Model], str]) -> Json:
    objects, layout = template.objects, converter.unstructure(template.layout)
    return {
        "example": template.example and source_json(template.example),
        "geometry": template.geometry.values(),
        "objects": objects and {"grid": isinstance(objects, GridSettings), **objects.values()},
        "object_mask": [rule_json(rule, store) for rule in template.object_mask],
        "grid_box": layout.pop("box"),
        **layout,
        "unfamiliar": template.unfamiliar,
        "names": template.names,
        "traits": converter.unstructure(template.traits),
        "trait_runs": [[name, model and store(model)] for name, model in template.trait_runs],
    }


def template_from_json(stored: Json, fetch: Callable[[str], Model]) -> BatchTemplate:
    objects = stored["objects"]
    return BatchTemplate(
        stored["example"] and source_from_json(stored["example"]),
        Geometry.from_values(stored["geometry"]),
        objects and (GridSettings if objects.pop("grid") else OutlineSettings).from_values(objects),
        tuple(rule_from_json(rule, fetch) for rule in stored["object_mask"]),
        converter.structure({**stored, "box": stored["grid_box"]}, Layout),
        stored["unfamiliar"],
        stored.get("names", ""),
        converter.structure(stored.get("traits", {}), TraitChoice),
        tuple((name, fetch(model) if model else None) for name, model in stored.get("trait_runs", ())),
    )
