"""Saving, loading and exporting, for one run or a whole batch."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from cubelens.api.arguments import File, as_path
from cubelens.engine.batch.distributed import run_on_cluster
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.running import Runner, run_batch, run_here
from cubelens.engine.batch.task import Outcome
from cubelens.engine.core.files import write_files
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, export_run
from cubelens.engine.io.source import Source
from cubelens.engine.model.model import Model, Run
from cubelens.engine.project import recipe
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import read_project
from cubelens.engine.project.linking import reopened
from cubelens.engine.project.measure_file import read_measure_file, write_measure_file
from cubelens.engine.project.model_file import read_model_file, write_model_file
from cubelens.plugins.portable import portable_measures
from cubelens.plugins.registry import make_measure


def save_model(model: Model | Run, path: File, *, overwrite: bool = False) -> None:
    model = model.model if isinstance(model, Run) else model
    write_files(as_path(path).parent, {as_path(path).name: partial(write_model_file, model)}, overwrite=overwrite)


def load_model(path: File) -> Model:
    """A model from a `model.h5`."""
    return read_model_file(as_path(path), make_measure)


def save_measure(measure: Measure, path: File, *, overwrite: bool = False) -> None:
    """Write a learned measure as JSON. In a plugin folder, it joins the other measures under the file's name."""
    write_files(as_path(path).parent, {as_path(path).name: partial(write_measure_file, measure)}, overwrite=overwrite)


def load_measure(path: File) -> Measure:
    return read_measure_file(as_path(path), make_measure)


def load_project(folder: File) -> Experiment:
    """A project's scans and runs, for reading. A part that cannot be opened gives a warning."""
    stored = read_project(as_path(folder).absolute(), make_measure)
    for problem in stored.problems:
        warnings.warn(problem, stacklevel=2)
    experiment = stored.experiment.with_scans(*map(reopened, stored.experiment.scans))
    return replace(experiment, runs=tuple(map(experiment.linked, experiment.runs)))


def export(
    run: Run | Model, folder: File, kinds: Iterable[str] = DEFAULT_KINDS, *, overwrite: bool = False, **page: Any
) -> list[Path]:
    """Write a run's images and tables into `folder`, and return their paths. A model has no images.

    `kinds` may be `BUNDLE`. `page` are the fields of `Page`.
    """
    whole = Run(run, ()) if isinstance(run, Model) else run
    return export_run(whole, as_path(folder), kinds, page=Page.from_values(page), overwrite=overwrite)


def repeat(bundle: File, scans: File | None = None, *, progress: Progress = SILENT) -> recipe.Repeat:
    """Do the analysis of an export with a recipe again. `scans` is the folder that they have moved to."""
    return recipe.repeat(as_path(bundle), make_measure, None if scans is None else as_path(scans), progress)


def batch(
    model: Model | File,
    scans: File | Sequence[File],
    folder: File,
    kinds: Iterable[str] = DEFAULT_KINDS,
    *,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Outcome]:
    """Apply a model to files and folders, one scan at a time. Called again, it does only what is left."""
    results = BatchFolder(
        as_path(folder).absolute(), model if isinstance(model, Model) else load_model(model), kinds, overwrite=overwrite
    )
    places = [Source(as_path(place)) for place in ([scans] if isinstance(scans, str | PathLike) else scans)]
    return run_batch(results, places, batch_runner(scheduler), lambda _: None, progress)


def batch_runner(scheduler: str | None) -> Runner:
    return partial(run_on_cluster, scheduler, portable_measures) if scheduler else run_here
