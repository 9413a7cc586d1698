"""The function that applies a model to a batch of scans, and what it shares with the `apply` command."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from cubelens.api.arguments import File, as_list, as_model, as_path, as_paths
from cubelens.api.results import load_model, load_project
from cubelens.engine.batch.distributed import run_on_cluster
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.records import Outcome
from cubelens.engine.batch.running import Runner, run_batch, run_here
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.export.results import DEFAULT_KINDS
from cubelens.engine.io.source import Source
from cubelens.engine.lab.design import Design
from cubelens.engine.lab.names import check_pattern
from cubelens.engine.lab.reading import read_lab_table
from cubelens.engine.model.model import Model
from cubelens.plugins.portable import pack_plugins


def batch(
    model: Model | File,
    scans: File | Sequence[File],
    folder: File,
    kinds: Iterable[str] = DEFAULT_KINDS,
    *,
    lab: File | Sequence[File] = (),
    names: str | None = None,
    project: File | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Outcome]:
    """Apply a model to files and folders, one scan at a time, and export each result.

    Called again with the same folder, it does only what is left. A scan that fails does not stop the others.

    Parameters
    ----------
    model : Model or path
        The model, or its file.
    scans : path or sequence of path
        Scans, or folders to search for scans.
    folder : path
        The folder for the results.
    kinds : iterable of str, default=("colour", "labels", "tables", "model")
        The kinds of image to write for each scan, as for `export`. The tables and the model are always written, and
        the methods and the recipe never.
    lab : path or sequence of path, optional
        Lab sheets to join to the table of objects.
    names : str, optional
        A pattern by which the scans' folders and names give factors, as for `trait_table`. By default it is the one of
        the project that the model was saved from.
    project : path, optional
        A project whose trait table the table of objects follows, with its sheets and all its runs. `model` must be that
        of one of its runs.
    scheduler : str, optional
        The address of a Dask scheduler whose workers do the work. By default it is done on this computer.
    overwrite : bool, default=False
        Whether results that are not this batch's own may be replaced.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    list of Outcome
        For each scan, its ``name``, a ``status`` of "done", "failed" or "waiting", and a ``remark`` that gives the
        reason or what the checks found.

    Raises
    ------
    CubelensError
        If the model cannot be loaded, a kind is unknown, the folder holds other results and `overwrite` is false, or
        the scheduler cannot be reached.

    Examples
    --------
    >>> model = cubelens.cluster("demo/simulated_tray_1", 3, sample_size=2000).model
    >>> outcomes = cubelens.batch(model, ["demo/simulated_tray_2"], "labelled", ["labels"])
    >>> [(outcome.name, outcome.status) for outcome in outcomes]
    [('simulated_tray_2', 'done')]
    """
    given = load_model(model) if isinstance(model, str | PathLike) else as_model(model)
    model, design = with_design(given, as_paths(lab), names, project)
    results = BatchFolder(as_path(folder).absolute(), model, as_list(kinds), overwrite=overwrite, design=design)
    places = [Source(path) for path in as_paths(scans)]
    return run_batch(results, places, batch_runner(scheduler), lambda _: None, progress)


def with_design(model: Model, sheets: Sequence[Path], names: str | None, project: File | None) -> tuple[Model, Design]:
    """Return the model with the columns that a batch is to write, and the design to join to them."""
    design = Design()
    if project is not None:
        experiment = load_project(project)
        own = [run for run in experiment.runs if run.model.means.tobytes() == model.means.tobytes()]
        if not own:
            raise CubelensError(f"{model.title} is the model of no run in {as_path(project).name}.")
        model, design = experiment.for_export(own[-1], with_other_runs=True).model, experiment.design
    if names:
        check_pattern(names)
        model = replace(model, batch_template=replace(model.batch_template, names=names))
    if (sheets or names) and not model.batch_template.objects:
        raise CubelensError(
            "This model finds no objects to join a design to. Find objects in the window, and save it again."
        )
    for file in sheets:
        design = design.with_sheet(read_lab_table(file))
    return model, design


def batch_runner(scheduler: str | None) -> Runner:
    """Return the runner that sends a batch's scans to a Dask scheduler, or without one works on this computer."""
    return partial(run_on_cluster, scheduler, pack_plugins) if scheduler else run_here
