"""The functions that compare runs, and the studies that fit one run again in several ways."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from cubelens.api.arguments import as_measures, as_path, as_run, on_unknown_keywords
from cubelens.engine.comparison import studies
from cubelens.engine.comparison.agreement import find_agreement
from cubelens.engine.comparison.comparison import Comparison, compare_fully
from cubelens.engine.comparison.labellings import Labelling, of_array, of_run
from cubelens.engine.comparison.models import of_file
from cubelens.engine.comparison.settings import ComparisonSettings, StabilitySettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import Run
from cubelens.plugins.registry import all_measures


@on_unknown_keywords(ComparisonSettings.from_values)
def compare(
    runs: Sequence[Any],
    t_norm: str = ComparisonSettings.t_norm,
    *,
    on: str = ComparisonSettings.on,
    unassigned: int | None = 0,
    progress: Progress = SILENT,
) -> Comparison:
    """Measure how well two or more labellings of the same pixels agree.

    Parameters
    ----------
    runs : list of Run, array or path
        Runs, arrays of labels, arrays of memberships of shape (..., k), or files of labels or abundances. The first is
        the reference, to which the others' clusters are matched.
    t_norm : {"min", "product", "lukasiewicz"}, default="min"
        How two memberships combine. Only under the minimum does a fuzzy run agree fully with itself.
    on : {"auto", "labels", "memberships"}, default="auto"
        What is compared. With "auto", memberships count for abundances and if all runs are of fuzzy methods, and
        otherwise hard labels do.
    unassigned : int or None, default=0
        The label that is left out of an array of labels. Pass None for labels that count from 0.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Comparison
        It has a ``sentence`` that sums up the result, and each index as an attribute that is None where undefined, such
        as ``cohen_kappa``, ``fleiss_kappa`` and ``adjusted_rand``. Its ``scores`` hold the indices by name, with the
        standard ``error`` of those that are estimated.

    Raises
    ------
    CubelensError
        If fewer than two are given, a file cannot be read, or they do not cover the same pixels.

    References
    ----------
    .. [1] Geweniger (2010). Methods for validating the results of fuzzy cluster and classification algorithms. In:
       MIWOCI 2010, Machine Learning Reports MLR-2010-05.

    Examples
    --------
    Clusters are matched first, so their numbers do not matter:

    >>> first, second = np.array([1, 1, 1, 2, 2, 2]), np.array([2, 2, 1, 1, 1, 1])
    >>> result = cubelens.compare([first, second])
    >>> print(f"{result.cohen_kappa:.2f} {result.adjusted_rand:.2f}")
    0.67 0.32
    """
    if not isinstance(runs, list | tuple):
        raise CubelensError("Give the runs to compare in a list.")
    labellings = [_labelling(run, f"Run {number}", unassigned) for number, run in enumerate(runs, 1)]
    agreement = find_agreement(labellings, ComparisonSettings(t_norm=t_norm, on=on), progress.part(0, 0.6))
    return compare_fully(agreement, progress.part(0.6, 1))


@on_unknown_keywords(ComparisonSettings.from_values)
def study_stability(
    run: Run,
    repeats: int = StabilitySettings.repeats,
    *,
    on: str = ComparisonSettings.on,
    t_norm: str = ComparisonSettings.t_norm,
    progress: Progress = SILENT,
) -> studies.Stability:
    """Fit a clustering or a map again, each time with another seed and on a random 63% of the pixels.

    Parameters
    ----------
    run : Run
        A clustering or a map that has not been merged, split or grouped.
    repeats : int, default=10
        How often it is fitted again, from 2 to 50.
    on : {"auto", "labels", "memberships"}, default="auto"
        What is compared. With "auto", memberships count for abundances and if all runs are of fuzzy methods, and
        otherwise hard labels do.
    t_norm : {"min", "product", "lukasiewicz"}, default="min"
        How two memberships combine. Only under the minimum does a fuzzy run agree fully with itself.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Stability
        Its ``consensus`` is a run in which the original and the repeats vote on each pixel. Its ``confidence`` holds,
        by scan name, an image whose ``array`` is the winner's share of the votes in percent.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, the run is of another kind, or a scan is offline or has changed.

    Examples
    --------
    >>> strip = cubelens.open_cube("demo/simulated_tray_1").read(lines=slice(40, 60))
    >>> run = cubelens.cluster(strip, 2)
    >>> stability = cubelens.study_stability(run, repeats=2)
    >>> print(np.mean(stability.consensus.labels == run.labels) > 0.95)
    True
    """
    return studies.study_stability(
        as_run(run), StabilitySettings(repeats=repeats).repeats, ComparisonSettings(on=on, t_norm=t_norm), progress
    )


@on_unknown_keywords(ComparisonSettings.from_values)
def study_measures(
    run: Run,
    measures: Sequence[Measure | str] = (),
    truth: Any = None,
    *,
    on: str = ComparisonSettings.on,
    t_norm: str = ComparisonSettings.t_norm,
    progress: Progress = SILENT,
) -> studies.MeasureStudy:
    """Repeat a clustering under other measures, and rank the results.

    Parameters
    ----------
    run : Run
        The clustering whose scans and settings are used. It must not have been merged or split.
    measures : sequence of Measure or str, optional
        The measures to try. By default all are tried, with their default parameters.
    truth : Run, array or path, optional
        The ground truth to rank against, as for `compare`. Without it, the results are ranked by how far they agree
        with each other.
    on : {"auto", "labels", "memberships"}, default="auto"
        What is compared. With "auto", memberships count for abundances and if all runs are of fuzzy methods, and
        otherwise hard labels do.
    t_norm : {"min", "product", "lukasiewicz"}, default="min"
        How two memberships combine. Only under the minimum does a fuzzy run agree fully with itself.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    MeasureStudy
        Its ``ranking()`` is a row of titles and then a row for each measure, from best to worst. Its ``sentence`` names
        the best, and its ``notes`` name those that were left out because they cannot work on these spectra.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, the run is not a clustering, or too few measures work on its spectra.

    Examples
    --------
    >>> run = cubelens.cluster("demo/simulated_tray_1", 6, sample_size=2000)
    >>> truth = "demo/truth/simulated_tray_1_materials.tif"
    >>> study = cubelens.study_measures(run, ["euclidean", "gamma"], truth)
    >>> [row[0] for row in study.ranking()]
    ['Run', 'Gamma 0.5', 'Euclidean']
    """
    tried = as_measures(measures) or all_measures()
    reference = None if truth is None else _labelling(truth, "the truth", 0)
    return studies.study_measures(as_run(run), tried, reference, ComparisonSettings(on=on, t_norm=t_norm), progress)


def _labelling(given: Any, title: str, unassigned: int | None) -> Labelling:
    """Return a run, an array or a file in the form that is compared. `title` names an array."""
    if isinstance(given, str | PathLike):
        return of_file(as_path(given))
    return of_run(as_run(given)) if isinstance(given, Run | Model) else of_array(given, title, unassigned)
