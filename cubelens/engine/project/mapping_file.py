"""What a model file holds of an association mapping."""

from __future__ import annotations

from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Any

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.learning import Choice, Predictor
from cubelens.engine.analyses.association.model import Mapping
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.validation import Validation
from cubelens.engine.lab.joining import Place

if TYPE_CHECKING:
    import h5py

ARRAYS = {
    "": ("spectra", "projections", "projection_fits", "loadings"),
    "predictor": ("mean", "matrix", "coefficients"),
    "basis": ("mean", "axes", "variances"),
    "validation": ("measured", "groups", "folds", "predicted", "distances"),
}


def mapping_parts(model: Mapping) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Its share of the recipe, and its data sets."""
    recipe = {
        "kind": "mapping",
        "settings": model.settings.values(),
        "subject": model.subject,
        "choice": asdict(model.predictor.choice),
        "targets": {"kind": model.validation.kind, "names": model.validation.names},
        "cautions": model.cautions,
        "sample_kind": model.sample_kind,
        "of_all_pixels": model.of_all_pixels,
        "places": list(map(astuple, model.places)),
    }
    owners = {part: getattr(model, part) if part else model for part in ARRAYS}
    return recipe, {
        f"{part}/{name}".lstrip("/"): getattr(owners[part], name) for part in ARRAYS for name in ARRAYS[part]
    }


def read_mapping(group: h5py.Group, recipe: dict[str, Any], common: dict[str, Any]) -> Mapping:
    arrays = {part: {name: group[f"{part}/{name}".lstrip("/")][()] for name in names} for part, names in ARRAYS.items()}
    return Mapping(
        **common,
        **arrays[""],
        settings=AssociationSettings.from_values(recipe["settings"]),
        subject=recipe["subject"],
        predictor=Predictor(Choice(**recipe["choice"]), **arrays["predictor"]),
        basis=Basis(**arrays["basis"]),
        validation=Validation(recipe["targets"]["kind"], tuple(recipe["targets"]["names"]), **arrays["validation"]),
        cautions=tuple(recipe["cautions"]),
        sample_kind=recipe["sample_kind"],
        of_all_pixels=recipe["of_all_pixels"],
        places=tuple(Place(*place) for place in recipe["places"]),
    )
