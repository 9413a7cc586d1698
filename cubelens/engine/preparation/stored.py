"""The JSON of preparation settings, whose further steps may come from plugins."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.plugin import MakePlugin, plugin_json, stand_in
from cubelens.engine.preparation.pipeline import Pipeline
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.preparation.transform import Segments, Stage, Transform

TRAITS = "goes_negative", "normalises", "magnifies_dark"


def settings_json(settings: PreparationSettings, pipeline: Pipeline | None = None) -> dict[str, Any]:
    """Return the settings as JSON. With a model's `pipeline`, each further step also keeps the bands that it gives."""
    steps = list(map(step_json, settings.further))
    for step, (_, stage) in zip(reversed(steps), reversed(pipeline.stages if pipeline else []), strict=False):
        step["bands"] = [segment.tolist() for segment in stage.segments]
    return settings.values() | ({"further": steps} if steps else {})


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
