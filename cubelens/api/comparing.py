"""Comparing runs, and the studies that repeat one."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from cubelens.api.arguments import as_measures, as_path
from cubelens.engine.comparison import studies
from cubelens.engine.comparison.agreement import find_agreement
from cubelens.engine.comparison.comparison import Comparison, compare_fully
from cubelens.engine.comparison.labellings import Labelling, of_array, of_run
from cubelens.engine.comparison.models import of_file
from cubelens.engine.comparison.settings import ComparisonSettings, StabilitySettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.model.model import Model, Run
from cubelens.plugins.registry import all_measures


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
    tried = as_measures(measures) or all_measures()
    reference = None if truth is None else _labelling(truth, "the truth", 0)
    return studies.study_measures(_run(run), tried, reference, ComparisonSettings.from_values(settings), progress)


def _run(run: object) -> Run:
    if not isinstance(run, Run):
        raise CubelensError(f"Expected a run, not {run!r:.60}. A model gives one when it is applied to a scan.")
    return run


def _labelling(given: Any, title: str, unassigned: int | None) -> Labelling:
    if isinstance(given, str | PathLike):
        return of_file(as_path(given))
    return of_run(_run(given)) if isinstance(given, Run | Model) else of_array(given, title, unassigned)
