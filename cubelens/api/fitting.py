"""Making models."""

import math
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from cubelens.api.arguments import File, as_axis, as_measure, as_measures, as_path, as_preparation
from cubelens.api.scans import open_cube
from cubelens.engine.analyses.association.arrays import array_problem, array_targets
from cubelens.engine.analyses.association.fitting import fit_mapping
from cubelens.engine.analyses.association.model import Mapping as Association
from cubelens.engine.analyses.association.screening import SelfAssociation
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.clustering.fitting import cluster_scans
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.maps import study
from cubelens.engine.analyses.maps.fitting import fit_map
from cubelens.engine.analyses.maps.model import MapModel
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.teaching.fitting import teach_model
from cubelens.engine.analyses.teaching.lessons import from_file, from_image
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.library import KnownSpectrum
from cubelens.engine.cube.opening import (
    CubeLike,
    Cubes,
    as_cube_or_table,
    as_cubes,
    one_cube_or_table,
)
from cubelens.engine.model.model import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.plugins.registry import DEFAULT_MEASURE, make_measure, map_measure, teaching_measures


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
    return cluster_scans(as_cubes(cube), as_preparation(preparation), as_measure(measure), checked, progress, starts)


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
        from_file(scan, as_path(labels)) if isinstance(labels, str | PathLike) else from_image(scan, np.asarray(labels))
    )
    others = teaching_measures(as_measures(measures))
    return teach_model([scan], lesson, as_preparation(preparation), others, checked, progress)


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
        as_cube_or_table(spectra), as_preparation(preparation), *_map_recipe(shape, measure, settings), progress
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
    recipe = as_preparation(preparation), *_map_recipe(shape, measure, settings)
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
    wavenumbers: Any = None,
    earlier: Association | None = None,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    progress: Progress = SILENT,
    **settings: Any,
) -> Association:
    """Fit and test a mapping from (n, bands). `settings` are the fields of `AssociationSettings`.

    `targets` are (n,) or (n, values) numbers with NaN for missing ones; or class labels, which need `classes` if they
    are numbers; or, for self-association, a measure or "kendall". `dissimilarities`, (n, n), take their place.
    `test` marks a test set of your own. `earlier` is a mapping to go on from. The bands lie at `wavelengths` in nm,
    or at `wavenumbers` in cm-1.
    """
    checked = AssociationSettings.from_values({"seed": seed, **settings})
    x = one_cube_or_table(np.asarray(spectra) if hasattr(spectra, "to_numpy") else spectra)
    if not x.is_table:
        raise CubelensError("A mapping is fitted on spectra of (n, bands), such as one mean for each leaf.")
    if (targets is None) == (dissimilarities is None):
        raise CubelensError("Give either targets or dissimilarities.")
    if isinstance(targets, str | Measure):
        targets = SelfAssociation(None if targets == "kendall" else as_measure(targets))
    problem = array_problem(
        x.read()[:, 0],
        as_axis(wavelengths, wavenumbers),
        targets if isinstance(targets, SelfAssociation) else array_targets(targets, dissimilarities, classes, names),
        groups,
        test,
        as_preparation(preparation),
    )
    return fit_mapping(problem, checked, earlier, progress)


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
    return map_measure(settings, None if measure is None else as_measure(measure)), settings
