"""The functions that scripts call. They look measures up and hand everything else to the engine."""

import math
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.association.arrays import array_problem, array_targets
from cubelens.engine.association.fitting import fit_mapping
from cubelens.engine.association.model import Mapping as Association
from cubelens.engine.association.screening import SelfAssociation
from cubelens.engine.association.settings import AssociationSettings
from cubelens.engine.batch.distributed import run_on_cluster
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.running import Runner, run_batch, run_here
from cubelens.engine.batch.task import Outcome
from cubelens.engine.clustering.fitting import cluster_scans
from cubelens.engine.clustering.settings import ClusterSettings
from cubelens.engine.comparison import studies
from cubelens.engine.comparison.agreement import find_agreement
from cubelens.engine.comparison.comparison import Comparison, compare_fully
from cubelens.engine.comparison.labellings import Labelling, of_array, of_run
from cubelens.engine.comparison.models import of_file
from cubelens.engine.comparison.settings import ComparisonSettings, StabilitySettings
from cubelens.engine.errors import CubelensError
from cubelens.engine.export import cubes
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, export_run
from cubelens.engine.files import write_files
from cubelens.engine.io.certificate import Certificate, read_certificate
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.formats.stored import listed_numbers
from cubelens.engine.io.formats.wavelengths import read_wavelength_file
from cubelens.engine.io.library import KnownSpectrum, Library, picked, read_library
from cubelens.engine.io.opening import (
    CubeLike,
    Cubes,
    as_cube_or_table,
    as_cubes,
    one_cube_or_table,
    open_array,
    open_source,
)
from cubelens.engine.io.raster import ALL
from cubelens.engine.io.source import ReadOptions, Source
from cubelens.engine.maps import study
from cubelens.engine.maps.fitting import fit_map
from cubelens.engine.maps.model import MapModel
from cubelens.engine.maps.settings import MapSettings
from cubelens.engine.measure import Measure
from cubelens.engine.model import Model, Run
from cubelens.engine.packed import PackedImage
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.progress import SILENT, Progress
from cubelens.engine.project import recipe
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import read_project
from cubelens.engine.project.linking import reopened
from cubelens.engine.project.measure_file import read_measure_file, write_measure_file
from cubelens.engine.project.model_file import read_model_file, write_model_file
from cubelens.engine.teaching.fitting import teach_model
from cubelens.engine.teaching.lessons import from_file, from_image
from cubelens.engine.teaching.model import TaughtModel
from cubelens.engine.teaching.settings import TeachSettings
from cubelens.plugins.portable import portable_measures
from cubelens.plugins.registry import DEFAULT_MEASURE, all_measures, make_measure, map_measure, teaching_measures

File = str | PathLike[str]


def open_cube(
    path: CubeLike,
    white: File | None = None,
    dark: File | None = None,
    white_dark: File | None = None,
    panel: float | File | Sequence[float] = 1.0,
    *,
    find_references: bool = True,
    white_region: np.ndarray | None = None,
    wavelengths: Any = None,
    **options: Any,
) -> Cube:
    """Open a file or a capture folder. References that are not given are looked for beside it.

    `panel` is the white's reflectance: a number, one for each band, or a certificate file. `white_region` marks
    a white panel inside the scan, as (lines, samples).
    `options` are the other fields of `ReadOptions`. `wavelengths` are numbers, a file of them, or text as for
    `ReadOptions`. A (lines, samples, bands) array is taken as it is, with any `wavelengths` as numbers in nm.
    """
    certificate = None if isinstance(panel, Real) else _certificate(panel)
    if wavelengths is not None and isinstance(path, str | PathLike | Cube):
        options["wavelengths"] = _typed_wavelengths(wavelengths)
    read_options = ReadOptions.from_values(options if certificate else {"panel": panel, **options})
    if isinstance(path, str | PathLike):
        white, dark, white_dark = (None if file is None else _path(file) for file in (white, dark, white_dark))
        region = None if white_region is None else PackedImage.of(np.asarray(white_region, bool))
        return open_source(
            Source(_path(path), white, dark, white_dark, find_references, read_options, certificate, region)
        )
    if (
        any(given is not None for given in (white, dark, white_dark, certificate, white_region))
        or read_options.changed()
    ):
        raise CubelensError("References and reading options apply only to a scan opened from a file.")
    if isinstance(path, Cube):
        return path
    return open_array(np.asanyarray(path), None if wavelengths is None else _numbers(wavelengths, "Wavelengths"))


def measure(measure_id: str, /, **parameters: Any) -> Measure:
    """A dissimilarity measure, as in `measure("gamma", gamma=0.5)`."""
    return make_measure(measure_id, parameters)


def cluster(
    cube: Cubes,
    clusters: int = ClusterSettings.clusters,
    measure: Measure | str = DEFAULT_MEASURE,
    *,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    library: Iterable[KnownSpectrum] = (),
    progress: Progress = SILENT,
    **settings: Any,
) -> Run:
    """Cluster a scan, or a list of scans with one model. `settings` are the fields of `ClusterSettings`.

    `library` holds spectra from `load_library` to start from.
    """
    starts = tuple(library)
    if not all(isinstance(known, KnownSpectrum) for known in starts):
        raise CubelensError("A library is a list of the spectra that load_library gives.")
    checked = ClusterSettings.from_values({"clusters": clusters, **settings})
    return cluster_scans(as_cubes(cube), _preparation(preparation), _measure(measure), checked, progress, starts)


def teach(
    cube: CubeLike,
    labels: np.ndarray | File,
    *,
    measures: Sequence[Measure | str] = (),
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    progress: Progress = SILENT,
    **settings: Any,
) -> TaughtModel:
    """Learn a classifier and its measure. `settings` are the fields of `TeachSettings`.

    `labels` is (lines, samples) with 0 where nothing is painted, or shares as (lines, samples, classes), or a
    file of either. `measures` are tried beside the two that are learned.
    """
    checked, scan = TeachSettings.from_values(settings), open_cube(cube)
    lesson = (
        from_file(scan, _path(labels)) if isinstance(labels, str | PathLike) else from_image(scan, np.asarray(labels))
    )
    others = teaching_measures(
        [_measure(other) for other in ([measures] if isinstance(measures, str | Measure) else measures)]
    )
    return teach_model([scan], lesson, _preparation(preparation), others, checked, progress)


def train_map(
    spectra: Cubes,
    rule: str = MapSettings.rule,
    lattice: str = MapSettings.lattice,
    shape: int | Sequence[int] | None = None,
    ensemble: int = MapSettings.ensemble,
    fusion: str = MapSettings.fusion,
    seed: int = MapSettings.seed,
    *,
    measure: Measure | str | None = None,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    progress: Progress = SILENT,
    **settings: Any,
) -> MapModel:
    """Train a map on (n, bands) or on scans. `settings` are the other fields of `MapSettings`.

    `shape` is (rows, columns), or the number of units of a ring or a line. `measure` is for a SOM.
    """
    settings |= {"rule": rule, "lattice": lattice, "ensemble": ensemble, "fusion": fusion, "seed": seed}
    return fit_map(
        as_cube_or_table(spectra), _preparation(preparation), *_map_recipe(shape, measure, settings), progress
    )


def study_ensembles(
    spectra: Cubes,
    *,
    shape: int | Sequence[int] | None = None,
    measure: Measure | str | None = None,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    fusions: Sequence[str] = study.STUDIED,
    progress: Progress = SILENT,
    **settings: Any,
) -> study.EnsembleStudy:
    """Cross-validate ensembles of 1 to 15 of the maps that `train_map` would make."""
    if settings.keys() & {"ensemble", "fusion"}:
        raise CubelensError("The study tries every size of ensemble itself. Name the ways to fuse them in `fusions`.")
    recipe = _preparation(preparation), *_map_recipe(shape, measure, settings)
    return study.study_ensembles(as_cube_or_table(spectra), *recipe, progress, fusions=fusions)


def associate(
    spectra: Any,
    targets: Any = None,
    groups: Any = None,
    seed: int = AssociationSettings.seed,
    *,
    classes: bool = False,
    dissimilarities: Any = None,
    test: Any = None,
    names: Sequence[str] = (),
    wavelengths: Any = None,
    earlier: Association | None = None,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    progress: Progress = SILENT,
    **settings: Any,
) -> Association:
    """Fit and test a mapping from (n, bands). `settings` are the fields of `AssociationSettings`.

    `targets` are (n,) or (n, values) numbers with NaN for missing ones; or class labels, which need `classes` if they
    are numbers; or, for self-association, a measure or "kendall". `dissimilarities`, (n, n), take their place.
    `test` marks a test set of your own. `earlier` is a mapping to go on from.
    """
    checked = AssociationSettings.from_values({"seed": seed, **settings})
    x = one_cube_or_table(np.asarray(spectra) if hasattr(spectra, "to_numpy") else spectra)
    if not x.is_table:
        raise CubelensError("A mapping is fitted on spectra of (n, bands), such as one mean for each leaf.")
    if (targets is None) == (dissimilarities is None):
        raise CubelensError("Give either targets or dissimilarities.")
    if isinstance(targets, str | Measure):
        targets = SelfAssociation(None if targets == "kendall" else _measure(targets))
    problem = array_problem(
        x.read()[:, 0],
        None if wavelengths is None else _numbers(wavelengths, "Wavelengths"),
        targets if isinstance(targets, SelfAssociation) else array_targets(targets, dissimilarities, classes, names),
        groups,
        test,
        _preparation(preparation),
    )
    return fit_mapping(problem, checked, earlier, progress)


def compare(
    runs: Sequence[Any],
    t_norm: str = ComparisonSettings.t_norm,
    *,
    on: str = ComparisonSettings.on,
    unassigned: int | None = 0,
    progress: Progress = SILENT,
) -> Comparison:
    """Two or more runs, membership arrays of (..., k), label arrays, or files of labels or abundances.

    In a label array, the label `unassigned` is left out; for labels that count from 0, pass None.
    """
    if not isinstance(runs, list | tuple):
        raise CubelensError("Give the runs to compare in a list.")
    labellings = [_labelling(run, f"Run {number}", unassigned) for number, run in enumerate(runs, 1)]
    agreement = find_agreement(labellings, ComparisonSettings(t_norm=t_norm, on=on), progress.part(0, 0.6))
    return compare_fully(agreement, progress.part(0.6, 1))


def study_stability(
    run: Run, repeats: int = StabilitySettings.repeats, *, progress: Progress = SILENT, **settings: Any
) -> studies.Stability:
    """Fit a clustering or a map again, on other seeds and resampled pixels. `settings` are `on` and `t_norm`."""
    return studies.study_stability(
        _run(run), StabilitySettings(repeats=repeats).repeats, ComparisonSettings.from_values(settings), progress
    )


def study_measures(
    run: Run, measures: Sequence[Measure | str] = (), truth: Any = None, *, progress: Progress = SILENT, **settings: Any
) -> studies.MeasureStudy:
    """A clustering's settings under other measures, by default all, ranked against `truth` if it is given."""
    tried = [
        _measure(one) for one in ([measures] if isinstance(measures, str | Measure) else measures)
    ] or all_measures()
    reference = None if truth is None else _labelling(truth, "the truth", 0)
    return studies.study_measures(_run(run), tried, reference, ComparisonSettings.from_values(settings), progress)


def save_model(model: Model | Run, path: File, *, overwrite: bool = False) -> None:
    model = model.model if isinstance(model, Run) else model
    write_files(_path(path).parent, {_path(path).name: partial(write_model_file, model)}, overwrite=overwrite)


def save_measure(measure: Measure, path: File) -> None:
    """Write a learned measure as JSON. In a plugin folder, it joins the other measures under the file's name."""
    write_files(_path(path).parent, {_path(path).name: partial(write_measure_file, measure)})


def load_measure(path: File) -> Measure:
    return read_measure_file(_path(path), make_measure)


def export(
    run: Run | Model, folder: File, kinds: Iterable[str] = DEFAULT_KINDS, *, overwrite: bool = False, **page: Any
) -> list[Path]:
    """Write a run's images and tables into `folder`, and return their paths. A model has no images.

    `kinds` may be `BUNDLE`. `page` are the fields of `Page`.
    """
    whole = Run(run, ()) if isinstance(run, Model) else run
    return export_run(whole, _path(folder), kinds, page=Page.from_values(page), overwrite=overwrite)


def repeat(bundle: File, scans: File | None = None, *, progress: Progress = SILENT) -> recipe.Repeat:
    """Do the analysis of an export with a recipe again. `scans` is the folder that they have moved to."""
    return recipe.repeat(_path(bundle), make_measure, None if scans is None else _path(scans), progress)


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
        _path(folder).absolute(), model if isinstance(model, Model) else load_model(model), kinds, overwrite=overwrite
    )
    places = [Source(_path(place)) for place in ([scans] if isinstance(scans, str | PathLike) else scans)]
    return run_batch(results, places, batch_runner(scheduler), lambda _: None, progress)


def batch_runner(scheduler: str | None) -> Runner:
    return partial(run_on_cluster, scheduler, portable_measures) if scheduler else run_here


def export_cube(
    cube: CubeLike,
    path: File,
    *,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    lines: slice = ALL,
    samples: slice = ALL,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Path]:
    """Write a cube as ENVI (.hdr) or HDF5 (.h5): as calibrated, or with a `preparation` as analyses see it."""
    if not (isinstance(lines, slice) and isinstance(samples, slice)):
        raise CubelensError("Lines and samples are chosen by slices, such as slice(0, 10).")
    return cubes.export_cube(
        open_cube(cube),
        _path(path),
        _preparation(preparation),
        prepared=preparation is not None,
        crop=(lines, samples),
        overwrite=overwrite,
        progress=progress,
    )


def load_library(path: File, names: Sequence[str] = ()) -> Library:
    """The named spectra of an ENVI spectral library, or all. What was assumed about it gives a warning."""
    library, notes = read_library(_path(path))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return picked(library, [names] if isinstance(names, str) else names)


def load_model(path: File) -> Model:
    """A model from a `model.h5`."""
    return read_model_file(_path(path), make_measure)


def load_project(folder: File) -> Experiment:
    """A project's scans and runs, for reading. A part that cannot be opened gives a warning."""
    stored = read_project(_path(folder).absolute(), make_measure)
    for problem in stored.problems:
        warnings.warn(problem, stacklevel=2)
    experiment = stored.experiment.with_scans(*map(reopened, stored.experiment.scans))
    return replace(experiment, runs=tuple(map(experiment.linked, experiment.runs)))


def _measure(measure: Measure | str) -> Measure:
    return measure if isinstance(measure, Measure) else make_measure(measure, {})


def _map_recipe(
    shape: int | Sequence[int] | None, measure: Measure | str | None, values: dict[str, Any]
) -> tuple[Measure, MapSettings]:
    if shape is not None:
        sides, is_sheet = np.ravel(shape).tolist(), values.get("lattice", MapSettings.lattice) in ("hex", "rect")
        if len(sides) not in ((2,) if is_sheet else (1, 2)) or not all(
            isinstance(side, int) and side > 0 for side in sides
        ):
            raise CubelensError(
                f"A shape is (rows, columns), or a number of units for a ring or a line, not {shape!r:.60}."
            )
        values = values | ({"rows": sides[0], "columns": sides[1]} if is_sheet else {"units": math.prod(sides)})
    settings = MapSettings.from_given(values)
    return map_measure(settings, None if measure is None else _measure(measure)), settings


def _run(run: object) -> Run:
    if not isinstance(run, Run):
        raise CubelensError(f"Expected a run, not {run!r:.60}. A model gives one when it is applied to a scan.")
    return run


def _labelling(given: Any, title: str, unassigned: int | None) -> Labelling:
    if isinstance(given, str | PathLike):
        return of_file(_path(given))
    return of_run(_run(given)) if isinstance(given, Run | Model) else of_array(given, title, unassigned)


def _preparation(given: PreparationSettings | Mapping[str, Any] | None) -> PreparationSettings:
    return given if isinstance(given, PreparationSettings) else PreparationSettings.from_values(given or {})


def _path(file: object) -> Path:
    if not isinstance(file, str | PathLike):
        raise CubelensError(f"Expected the path of a file, not {type(file).__name__}.")
    return Path(file).expanduser()


def _numbers(values: Any, what: str) -> np.ndarray:
    try:
        return np.array(values, float, ndmin=1).ravel()
    except (TypeError, ValueError):
        raise CubelensError(f"{what} must be numbers, not {values!r:.60}.") from None


def _typed_wavelengths(given: Any) -> str:
    if isinstance(given, PathLike) or (isinstance(given, str) and os.path.isfile(given)):  # noqa: PTH113 (a long list is no error)
        return read_wavelength_file(_path(given))
    return given if isinstance(given, str) else listed_numbers(_numbers(given, "Wavelengths"))


def _certificate(panel: Any) -> Certificate:
    if isinstance(panel, str | PathLike):
        return read_certificate(_path(panel))
    return Certificate("The panel", tuple(_numbers(panel, "The panel's values").tolist()))
