"""The JSON of preparation settings, whose further steps may come from plugins."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.plugin import MakePlugin, plugin_json, stand_in
from cubelens.engine.core.probes import KEY, check_probe, probe_json
from cubelens.engine.preparation.pipeline import Pipeline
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
    stored, pipeline = settings_json(preparation.settings), preparation.pipeline
    for index, step in enumerate(steps := stored.get("further", []), -len(steps)):
        assert pipeline is not None
        transform, stage = pipeline.stages[index]
        step["bands"] = [segment.tolist() for segment in stage.segments]
        step |= probe_json(transform, stage.apply, typical[:, preparation.kept], partial(_given_to, pipeline, index))
    return stored


def _given_to(pipeline: Pipeline, index: int, x: np.ndarray) -> np.ndarray:
    return pipeline.apply(x, index)[0]


def with_checked_steps(preparation: Preparation, stored: Mapping[str, Any]) -> Preparation:
    """Put in a stand-in for a further step that now gives other bands or values than its `stored` settings say.

    A later step cannot be probed without it, so one that has a probe gets a stand-in too, which keeps that.
    """
    steps, further, blamed = stored.get("further", []), list(preparation.settings.further), ""
    for index, step in enumerate(steps):
        if not (blamed or further[index].why_missing):
            try:
                _check_step(step, _with_further(preparation, further[: index + 1]))
            except CubelensError as error:
                further[index] = missing_step(step, error)
        elif KEY in step and not further[index].why_missing:
            further[index] = missing_step(step, blamed)
        blamed = blamed or further[index].why_missing
    return _with_further(preparation, further) if blamed else preparation


def _with_further(preparation: Preparation, steps: list[Transform]) -> Preparation:
    return replace(preparation, settings=replace(preparation.settings, further=tuple(steps)))


def _check_step(stored: Mapping[str, Any], up_to_it: Preparation) -> None:
    assert up_to_it.pipeline is not None
    then, now = np.hstack(stored["bands"]), up_to_it.shown_positions
    if then.shape != now.shape or not np.allclose(then, now):
        raise CubelensError("It gives other bands than before.")
    check_probe(stored, up_to_it.pipeline.stages[-1][1].apply)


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


def missing_step(stored: Mapping[str, Any], error: CubelensError | str) -> Transform:
    """Return a stand-in that knows the bands which the step gave, so that a model's charts and tables still work."""

    def for_bands(step: Transform, segments: Segments) -> Stage:
        bands = list(map(np.array, stored["bands"])) if "bands" in stored else segments
        return Stage(lambda x: step.apply(x, np.concatenate(segments)), bands)

    return stand_in(Transform, stored, error, "apply", for_bands=for_bands, **{key: stored[key] for key in TRAITS})
