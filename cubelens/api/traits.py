"""The functions that make the trait table and arrange the pictures of its objects."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING

from cubelens.api.arguments import File, as_list, as_mapping
from cubelens.api.trait_sources import (
    Indices,
    as_experiment,
    chosen_sources,
    on_scans,
    with_exclusions,
    with_factors,
    with_pixel_size,
)
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.groups.columns import title_in
from cubelens.engine.groups.question import Question
from cubelens.engine.lab.factors import is_unit_title
from cubelens.engine.lab.places import places
from cubelens.engine.lab.table import EXCLUDED
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.report.pictures import Plate
from cubelens.engine.selection.indices import index_named
from cubelens.engine.selection.objects import Objects
from cubelens.engine.traits import measuring
from cubelens.engine.traits.asking import Inquiry
from cubelens.engine.traits.columns import Column
from cubelens.engine.traits.gallery import Subject
from cubelens.engine.traits.measuring import TraitSources
from cubelens.engine.traits.table import TraitTable

if TYPE_CHECKING:
    import pandas as pd


def trait_table(
    objects: Objects | Iterable[Objects] | Experiment,
    runs: Run | Model | Iterable[Run | Model] = (),
    indices: Indices = (),
    lab: File | Iterable[File] | None = None,
    *,
    shapes: Iterable[str] = (),
    spots: Iterable[str | int] = (),
    smallest_spot: int | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    names: str | None = None,
    factors: Mapping[str, Sequence[object]] | None = None,
    link: str | None = None,
    excluded: Mapping[str, str] | None = None,
    spectra: bool = False,
    progress: Progress = SILENT,
) -> pd.DataFrame:
    """Measure objects, and put them in one table with their factors and lab values.

    Parameters
    ----------
    objects : Objects, a list of them, or a project
        What `find_objects` gave for each scan. A project from `load_project` brings its design and its columns, and
        the other arguments add to them. Scans of one name get their folders' names in front, and so do their ids.
    runs : Run or Model, or a list of these, default=()
        Each gives the fractions of its clusters, its predictions, or both. A model is applied to the scans first.
    indices : mapping or list, default=()
        Names from the catalogue, such as "NDVI", or formulas such as ``"(R750 - R705) / (R750 + R705)"``. A mapping
        gives each its column's title. A pair such as ``("NDVI", "Leaf")`` is averaged over that cluster alone.
    lab : path or list of path, optional
        Lab sheets. Each is joined by its ids, or by the factors that it shares with the scans and the other sheets.
    shapes : list of str, default=()
        Any of "length", "width", "perimeter", "circularity", "eccentricity" and "solidity".
    spots : list of str or int, default=()
        The names of the clusters whose separate spots are counted and measured, or their labels in the first run.
    smallest_spot : int, optional
        The least area of a spot in pixels. It is 4 by default.
    pixel_size : float or pair of float, optional
        The size of a pixel in mm, or its sizes along the scan and across the line.
    names : str, optional
        A pattern such as ``"day_{day}/tray_{tray}"``, by which the scans' folders and names give factors. By default
        one is proposed if a sheet needs it.
    factors : mapping of str to list, optional
        Further factors, each with a level for every scan, or None where it is unknown.
    link : str, optional
        Which objects of different scans are one plant, if no column says so: those of one "id", those at one "place",
        or "none". By default it is found from the design.
    excluded : mapping of str to str, optional
        The reason for leaving an object out, by its id. Its row stays, without numbers.
    spectra : bool, default=False
        Whether the table ends with each object's mean spectrum, with a column for each band.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    pandas.DataFrame
        A row for each object, with its ``id``, its ``scan``, its factors and its traits. A number that cannot be
        relied on is NaN, and the column ``note`` says why.

    Raises
    ------
    CubelensError
        If a formula, a cluster, a shape or a pattern is unknown or invalid, or a sheet cannot be read or joined.

    Warns
    -----
    UserWarning
        If some of a sheet's rows, or some objects, could not be matched, the pattern does not fit some scans, or levels
        that differ only in letter case were taken as one.

    Examples
    --------
    >>> objects = cubelens.find_objects("demo/simulated_tray_1")
    >>> traits = cubelens.trait_table([objects], indices=["NDVI"], shapes=["length"], pixel_size=0.5)
    >>> list(traits.columns)
    ['id', 'scan', 'x', 'y', 'pixels', 'area_mm2', 'length_mm', 'NDVI', 'run', 'note']
    >>> len(traits)
    12
    """
    if smallest_spot is not None and not (isinstance(smallest_spot, Integral) and smallest_spot >= 1):
        raise CubelensError(f"The smallest spot must be a whole number of pixels, not {smallest_spot!r}.")
    experiment = with_exclusions(with_factors(as_experiment(objects), as_mapping(factors, "factors")), excluded or {})
    sources = chosen_sources(
        experiment,
        runs,
        indices,
        lab,
        shapes=shapes,
        spots=spots,
        pixel_size=pixel_size,
        names=names,
        link=link,
        progress=progress.part(0, 0.3),
    )
    if smallest_spot is not None:
        sources = replace(sources, choice=replace(sources.choice, smallest_spot=smallest_spot))
    return measuring.trait_table(sources, progress.part(0.3, 1), spectra=spectra, dated=False).frame()


def arrange_objects(
    objects: Objects | Iterable[Objects] | Experiment,
    traits: pd.DataFrame,
    by: str | Sequence[str],
    *,
    time: str | None = None,
    show: str | Run | None = None,
    pixel_size: float | tuple[float, float] | None = None,
    progress: Progress = SILENT,
) -> Plate:
    """Arrange the pictures of objects by group, on one scale, as a panel for `compose_figure`.

    Parameters
    ----------
    objects : Objects, a list of them, or a project
        What was given to `trait_table`.
    traits : pandas.DataFrame
        The rows of the trait table that are to be pictured.
    by : str or list of str
        The factors whose groups make the rows.
    time : str, optional
        The factor whose levels make the columns.
    show : str or Run, optional
        An index by its name or formula, or a run, which gives its labels or its first prediction. By default the
        objects have their own colours.
    pixel_size : float or pair of float, optional
        The size of a pixel in mm, for a scale bar.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Plate
        The image, with the names of its rows and columns.

    Raises
    ------
    CubelensError
        If a column is missing, a row is of none of the objects, or there are more than 120 groups.

    Examples
    --------
    >>> objects = [cubelens.find_objects(f"demo/simulated_tray_{number}") for number in (1, 2)]
    >>> plate = cubelens.arrange_objects(objects, cubelens.trait_table(objects), "scan", show="NDVI")
    >>> [name for _, name in plate.row_names]
    ['simulated_tray_1', 'simulated_tray_2']
    """
    scans = with_pixel_size(as_experiment(objects), pixel_size).scans
    known = {(place.scan, place.id): place for place in places(scans, "objects")}
    by = tuple(title_in(traits, title) for title in as_list(by))
    time = time and title_in(traits, time)
    keys = list(zip(traits[title_in(traits, "scan")], traits[title_in(traits, "id")], strict=True))
    if strangers := {name for name, _ in keys} - {scan.name for scan in scans}:
        raise CubelensError(f"The table has rows of {listed(sorted(strangers))}, which is not among these scans.")
    rows = traits.loc[[key in known for key in keys]]
    if rows.empty:
        raise CubelensError("The table has no rows of these objects, so there is nothing to picture.")
    columns = [
        Column(title, "factor", values=rows[title].astype(object).fillna("").astype(str).to_numpy(object))
        for title in rows.columns
        if title in (*by, time, "id", EXCLUDED) or is_unit_title(str(title))
    ]
    subject: Subject = index_named(show) if isinstance(show, str) else show and on_scans(show, scans, progress)
    if isinstance(subject, Run) and not subject.model.has_labels:
        subject = subject, 0
    table = TraitTable([known[key] for key in keys if key in known], columns)
    return Inquiry(TraitSources(scans), table, Question("", by, time=time)).pictures(subject, progress).plate
