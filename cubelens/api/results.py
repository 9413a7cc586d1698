"""The functions that save, load and export results, for one run or a whole batch."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from cubelens.api.arguments import File, as_path, as_settings, on_unknown_keywords
from cubelens.engine.batch.distributed import run_on_cluster
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.running import Runner, run_batch, run_here
from cubelens.engine.batch.task import Outcome
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import write_files
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, export_run
from cubelens.engine.io.source import Source
from cubelens.engine.lab.design import Design
from cubelens.engine.lab.names import check_pattern
from cubelens.engine.lab.reading import read_lab_table
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.project import recipe
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import read_project
from cubelens.engine.project.linking import reopen_scans
from cubelens.engine.project.measure_file import read_measure_file, write_measure_file
from cubelens.engine.project.model_file import read_model_file, write_model_file
from cubelens.plugins.portable import pack_plugins
from cubelens.plugins.registry import make_plugin


def save_model(model: Model | Run, path: File, *, overwrite: bool = False) -> None:
    """Save a model as an HDF5 file, to apply it to later scans.

    Parameters
    ----------
    model : Model or Run
        The model, or a run whose model is saved.
    path : path
        The file to write, usually ending in ``.h5``.
    overwrite : bool, default=False
        Whether existing files may be replaced.

    Raises
    ------
    CubelensError
        If the file exists and `overwrite` is false, or it cannot be written.

    Examples
    --------
    >>> strip = cubelens.open_cube("demo/simulated_tray_1").read(lines=slice(40, 60))
    >>> cubelens.save_model(cubelens.cluster(strip, 3), "three.h5")
    >>> len(cubelens.load_model("three.h5").means)
    3
    """
    model = model.model if isinstance(model, Run) else model
    write_files(as_path(path).parent, {as_path(path).name: partial(write_model_file, model)}, overwrite=overwrite)


def load_model(path: File) -> Model:
    """Load a model that `save_model`, `export` or the window has saved.

    Parameters
    ----------
    path : path
        The model's file, such as the ``model.h5`` of an export.

    Returns
    -------
    Model
        The model, whose ``apply`` labels scans.

    Raises
    ------
    CubelensError
        If the file is missing, damaged or from a newer Cubelens, or its measure is a plugin that is not installed.

    Examples
    --------
    >>> cubelens.save_model(cubelens.cluster("demo/simulated_tray_1", 3, sample_size=2000), "trays.h5")
    >>> cubelens.load_model("trays.h5").apply("demo/simulated_tray_2").labels.shape
    (372, 512)
    """
    model = read_model_file(as_path(path), make_plugin)
    for lack in model.lacks:
        warnings.warn(lack, stacklevel=2)
    return model


def save_measure(measure: Measure, path: File, *, overwrite: bool = False) -> None:
    """Save a learned measure as a JSON file.

    In a plugin folder, the file joins the other measures under its own name.

    Parameters
    ----------
    measure : Measure
        The ``measure`` of a model from `teach` or `associate`.
    path : path
        The file to write, usually ending in ``.json``.
    overwrite : bool, default=False
        Whether existing files may be replaced.

    Raises
    ------
    CubelensError
        If the measure was not learned, the file exists and `overwrite` is false, or it cannot be written.

    Examples
    --------
    >>> spectra = np.random.default_rng(0).uniform(0.1, 1, (30, 5))
    >>> mapping = cubelens.associate(spectra, spectra[:, 2], snv="no", penalty=1e-6, folds=1)
    >>> cubelens.save_measure(mapping.measure, "water.json")
    >>> cubelens.load_measure("water.json").id == mapping.measure.id
    True
    """
    write_files(as_path(path).parent, {as_path(path).name: partial(write_measure_file, measure)}, overwrite=overwrite)


def load_measure(path: File) -> Measure:
    """Load a learned measure that `save_measure` or the window has saved.

    Parameters
    ----------
    path : path
        The measure's JSON file.

    Returns
    -------
    Measure
        The measure, which `cluster` and the other functions take like any other.

    Raises
    ------
    CubelensError
        If the file is missing, damaged or from a newer Cubelens.

    Examples
    --------
    >>> spectra = np.random.default_rng(0).uniform(0.1, 1, (30, 5))
    >>> mapping = cubelens.associate(spectra, spectra[:, 2], snv="no", penalty=1e-6, folds=1)
    >>> cubelens.save_measure(mapping.measure, "learned.json")
    >>> cubelens.load_measure("learned.json").pairwise(spectra, spectra[:2]).shape
    (30, 2)
    """
    return read_measure_file(as_path(path), make_plugin)


def load_project(folder: File) -> Experiment:
    """Read the scans and runs of a project that the window has saved. The project is not changed.

    Parameters
    ----------
    folder : path
        The project's folder.

    Returns
    -------
    Experiment
        The project's contents, with its ``scans`` and its ``runs``.

    Raises
    ------
    CubelensError
        If the folder is not a project, or its index is damaged or from a newer Cubelens.

    Warns
    -----
    UserWarning
        For each part that cannot be opened. The rest is still returned.

    Examples
    --------
    After opening the demo's first tray in the window and saving the project as ``trays``:

    >>> project = cubelens.load_project("trays")
    >>> [scan.name for scan in project.scans], len(project.runs)
    (['simulated_tray_1'], 0)
    """
    stored = read_project(as_path(folder).absolute(), make_plugin)
    for problem in (*stored.problems, *stored.experiment.lacks):
        warnings.warn(problem, stacklevel=2)
    experiment = stored.experiment.with_scans(*reopen_scans(stored.experiment.scans))
    return replace(experiment, runs=tuple(map(experiment.linked, experiment.runs)))


@on_unknown_keywords(Page.from_values)
def export(
    run: Run | Model,
    folder: File,
    kinds: Iterable[str] = DEFAULT_KINDS,
    *,
    figure_width: float = Page.figure_width,
    dpi: int = Page.dpi,
    font_size: float = Page.font_size,
    titles: bool = Page.titles,
    overwrite: bool = False,
) -> list[Path]:
    """Write a run's images, tables, figures and model into a folder.

    Parameters
    ----------
    run : Run or Model
        What to export. A model alone has no images.
    folder : path
        The folder to write into. It is made if need be.
    kinds : iterable of str, default=("colour", "labels", "tables", "model")
        The kinds of file: these four, "envi", "figure-png", "figure-svg", "figure-pdf", "methods" and "recipe".
        `BUNDLE` holds those that a paper needs.
    figure_width : float, default=183.0
        The width of figures in mm, from 70 to 400. Journals take about 89 for one column and 183 for two.
    dpi : int, default=300
        The resolution of PNG figures in dots per inch, from 50 to 1,200.
    font_size : float, default=8.0
        The size of the text in figures in points, from 5 to 14.
    titles : bool, default=True
        Whether a scan's figure shows its name. A contact sheet names its scans in any case.
    overwrite : bool, default=False
        Whether existing files may be replaced.

    Returns
    -------
    list of Path
        The files that were written.

    Raises
    ------
    CubelensError
        If a kind or a setting is unknown or out of range, a file exists and `overwrite` is false, or the folder cannot
        be written to.

    Examples
    --------
    >>> run = cubelens.cluster("demo/simulated_tray_1", 3, sample_size=2000)
    >>> sorted(path.name for path in cubelens.export(run, "results", ["labels", "tables"]))
    ['clusters.csv', 'prototypes.csv', 'simulated_tray_1_labels.tif']
    """
    whole = Run(run, ()) if isinstance(run, Model) else run
    return export_run(whole, as_path(folder), kinds, page=as_settings(Page, locals()), overwrite=overwrite)


def repeat(bundle: File, scans: File | None = None, *, progress: Progress = SILENT) -> recipe.Repeat:
    """Repeat an exported analysis from its raw scans, and compare the result with the exported one.

    Clusterings and maps are fitted anew. Models that need more than the scans, such as taught classes, are applied as
    stored.

    Parameters
    ----------
    bundle : path
        The folder of an export that includes the kind "recipe", or its ``recipe.json``.
    scans : path, optional
        The folder that holds the scans, if they have moved.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Repeat
        It has the new ``run``, whether the model was ``refitted``, the number of ``differing`` pixels, and a
        ``sentence`` that says so.

    Raises
    ------
    CubelensError
        If the recipe is missing or damaged, or a scan cannot be found or is not the same as it was.

    Examples
    --------
    >>> run = cubelens.cluster("demo/simulated_tray_1", 3, sample_size=2000)
    >>> files = cubelens.export(run, "bundle", ["recipe"])
    >>> again = cubelens.repeat("bundle")
    >>> again.refitted, again.differing
    (True, 0)
    """
    return recipe.repeat(as_path(bundle), make_plugin, None if scans is None else as_path(scans), progress)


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
        The kinds of file to write, as for `export`.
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
    sheets = [lab] if isinstance(lab, str | PathLike) else lab
    model, design = with_design(model if isinstance(model, Model) else load_model(model), sheets, names, project)
    results = BatchFolder(as_path(folder).absolute(), model, kinds, overwrite=overwrite, design=design)
    places = [Source(as_path(place)) for place in ([scans] if isinstance(scans, str | PathLike) else scans)]
    return run_batch(results, places, batch_runner(scheduler), lambda _: None, progress)


def with_design(model: Model, sheets: Sequence[File], names: str | None, project: File | None) -> tuple[Model, Design]:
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
        design = design.with_sheet(read_lab_table(as_path(file)))
    return model, design


def batch_runner(scheduler: str | None) -> Runner:
    """Return the runner that sends a batch's scans to a Dask scheduler, or without one works on this computer."""
    return partial(run_on_cluster, scheduler, pack_plugins) if scheduler else run_here
