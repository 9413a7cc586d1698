"""The functions that save, load, export and repeat results."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from cubelens.api.arguments import File, as_list, as_measure, as_model, as_path, as_settings, on_unknown_keywords
from cubelens.engine.core.files import Writer, write_files
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, export_run
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.project import recipe
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import read_project
from cubelens.engine.project.linking import reopen_scans
from cubelens.engine.project.measure_file import read_measure_file, write_measure_file
from cubelens.engine.project.model_file import read_model_file, write_model_file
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
    _save(path, partial(write_model_file, as_model(model)), overwrite)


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
    _save(path, partial(write_measure_file, as_measure(measure)), overwrite)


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
    whole = run if isinstance(run, Run) else Run(as_model(run), ())
    return export_run(whole, as_path(folder), as_list(kinds), page=as_settings(Page, locals()), overwrite=overwrite)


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


def _save(file: File, write: Writer, overwrite: bool) -> None:
    path = as_path(file)
    write_files(path.parent, {path.name: write}, overwrite=overwrite)
