"""The JSON of preparation settings, whose further steps may come from plugins."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.plugin import MakePlugin, plugin_json, stand_in
from cubelens.engine.core.probes import check_probe, probe_json
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.transform import Segments, Stage, Transform

TRAITS = "goes_negative", "normalises", "magnifies_dark"


def settings_json(settings: PreparationSettings) -> dict[str, Any]:
    return settings.values() | ({"further": list(map(step_json, settings.further))} if settings.further else {})


def fitted_settings_json(preparation: Preparation, typical: np.ndarray) -> dict[str, Any]:
    """Return a model's settings as JSON, in which each further step also keeps the bands and values that it gives.

    `typical` holds some of the model's spectra, on all bands.
    """
    stored = settings_json(preparation.settings)
    for step, (transform, stage, bands) in zip(stored.get("further", []), _further_stages(preparation), strict=True):
        step["bands"] = [segment.tolist() for segment in stage.segments]
        step |= probe_json(transform, stage.apply, typical[:, preparation.kept], bands)
    return stored


def with_checked_steps(preparation: Preparation, stored: Mapping[str, Any]) -> Preparation:
    """Put stand-ins for the further steps if one now gives other bands or values than its `stored` settings say."""
    steps = stored.get("further", [])
    try:
        for step, (transform, stage, _) in zip(steps, _further_stages(preparation), strict=True):
            then, now = np.hstack(step["bands"]), np.hstack(stage.segments)
            if then.shape != now.shape or not np.allclose(then, now):
                raise CubelensError("It gives other bands than before.")
            if not transform.why_missing:
                check_probe(step, stage.apply)
    except CubelensError as error:
        further = tuple(missing_step(step, error) for step in steps)
        return replace(preparation, settings=replace(preparation.settings, further=further))
    return preparation


def _further_stages(preparation: Preparation) -> list[tuple[Transform, Stage, int]]:
    """Return each further step with its stage, and the number of bands that it is given."""
    if not (preparation.settings.further and preparation.pipeline):
        return []
    stages = preparation.pipeline.stages
    bands = [int(preparation.kept.sum()), *(sum(map(len, stage.segments)) for _, stage in stages)]
    return [(*stage, count) for stage, count in zip(stages, bands, strict=False)][-len(preparation.settings.further) :]


def settings_from_json(stored: Mapping[str, Any], make_plugin: MakePlugin) -> PreparationSettings:
    further = [step_from_json(step, make_plugin) for step in stored.get("further", ())]
    return PreparationSettings.from_values({**stored, "further": further})


def step_json(step: Transform) -> dict[str, Any]:
    return plugin_json(step) | {trait: getattr(step, trait) for trait in TRAITS}


def step_from_json(stored: Mapping[str, Any], make_plugin: MakePlugin) -> Transform:
    try:
        return make_plugin(Transform, stored["id"], stored["parameters"])
    except CubelensError as error:
        return missing_step(stored, error)


def missing_step(stored: Mapping[str, Any], error: CubelensError) -> Transform:
    """Return a stand-in that knows the bands which the step gave, so that a model's charts and tables still work."""

    def for_bands(step: Transform, segments: Segments) -> Stage:
        bands = list(map(np.array, stored["bands"])) if "bands" in stored else segments
        return Stage(lambda x: step.apply(x, np.concatenate(segments)), bands)

    return stand_in(Transform, stored, error, "apply", for_bands=for_bands, **{key: stored[key] for key in TRAITS})
