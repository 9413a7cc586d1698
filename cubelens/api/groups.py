"""The functions that compare groups of samples, such as genotypes or treatments."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from cubelens.api.arguments import as_axis, as_list
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.groups import comparison, screen
from cubelens.engine.groups import spectra as of_spectra
from cubelens.engine.groups.question import Question, unit_noun
from cubelens.engine.groups.unit_spectra import Words

if TYPE_CHECKING:
    from pandas import DataFrame


def compare_groups(
    table: DataFrame,
    trait: str,
    by: str | Sequence[str],
    unit: str | None = None,
    *,
    time: str | None = None,
    block: str | None = None,
    ranks: bool = False,
    progress: Progress = SILENT,
) -> comparison.GroupComparison:
    """Test whether a trait differs between groups, and say by how much.

    Rows are first averaged to their unit. The design then decides the test: Welch's t test or ANOVA for one factor, a
    linear model for two factors or a block, and a mixed model for units that are followed over time.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each object or measurement. Rows with text in a column ``excluded`` are left out.
    trait : str
        The column of numbers to compare.
    by : str or list of str
        The column that names the groups, or two such columns. One with a title such as "day" is taken as `time`.
    unit : str, optional
        The column that names what was treated. By default it is a column such as "plant" that repeats, or else an "id"
        that repeats, or else each row is a unit.
    time : str, optional
        The column that says when each row was measured.
    block : str, optional
        A column such as the tray, within whose levels the groups are compared. The unit's column gives a paired test.
    ranks : bool, default=False
        Whether to use the Mann-Whitney or the Kruskal-Wallis test, for one factor.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    GroupComparison
        It has the answer as a ``sentence``, the ``p_value`` of the first factor, and ``notes``. Its DataFrames are
        ``effects``, ``contrasts`` and ``groups``, and ``methods().text`` is a paragraph for a paper. If the values
        allow no test, ``p_value`` is NaN and the sentence says why.

    Raises
    ------
    CubelensError
        If a column does not exist, the trait holds no numbers, or a factor has one level, has too many, or cannot be
        told apart from another factor or the block.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"genotype": ["WT"] * 4 + ["mutant"] * 4, "height": [21, 23, 22, 24, 17, 19, 16, 18]})
    >>> result = cubelens.compare_groups(table, "height", by="genotype")
    >>> print(result.sentence.split(";")[0])
    height is higher in WT than in mutant, by 5.0 (95% interval 2.8 to 7.2
    >>> round(result.p_value, 4)
    0.0015
    """
    question = Question(trait, _titles(by), unit, time, block, bool(ranks))
    return comparison.compare_groups(_as_frame(table), question, progress)


def screen_traits(
    table: DataFrame,
    traits: str | Sequence[str] | None = None,
    *,
    by: str | Sequence[str],
    unit: str | None = None,
    time: str | None = None,
    block: str | None = None,
    ranks: bool = False,
    progress: Progress = SILENT,
) -> screen.Screen:
    """Test many traits as `compare_groups` does, and adjust for their number by Benjamini and Hochberg's method.

    Parameters
    ----------
    table : pandas.DataFrame
        A row for each object or measurement.
    traits : list of str, optional
        The columns to test. By default, all columns of numbers that are not titled as factors are. Of a table from
        `trait_table`, the position and the spectrum are passed over, and the area is tested once.
    by : str or list of str
        The column that names the groups, or two such columns.
    unit, time, block : str, optional
        The columns that name the units, the times and the blocks, as in `compare_groups`.
    ranks : bool, default=False
        Whether to use the Mann-Whitney or the Kruskal-Wallis test, for one factor.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Screen
        Its ``table`` is a DataFrame with a row for each trait, the clearest first. A trait that allows no test has NaN
        for its ``p``, and a ``note`` that says why. It also has a ``sentence``, ``notes`` and ``methods()``.

    Raises
    ------
    CubelensError
        If a column does not exist, there are no traits, or the factors allow no comparison.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"genotype": ["WT"] * 4 + ["mutant"] * 4, "height": [21, 23, 22, 24, 17, 19, 16, 18]})
    >>> table["width"] = [5, 7, 6, 8, 6, 8, 7, 6]
    >>> print(cubelens.screen_traits(table, by="genotype").table[["trait", "p_adjusted"]].round(3))
        trait  p_adjusted
    0  height       0.003
    1   width       0.767
    """
    frame, question = _as_frame(table), Question("", _titles(by), unit, time, block, bool(ranks))
    titles = screen.likely_traits(frame, question) if traits is None else _titles(traits)
    return screen.screen_traits(frame, titles, question, progress)


def compare_spectra(
    spectra: Any,
    groups: Any,
    units: Any = None,
    seed: int = 0,
    *,
    strata: Any = None,
    wavelengths: Any = None,
    permutations: int = of_spectra.PERMUTATIONS,
    progress: Progress = SILENT,
) -> of_spectra.SpectraComparison:
    """Find the bands at which the spectra of groups differ.

    Welch's statistic at each band is judged against its largest value over all bands when whole units change groups at
    random. So if the groups are alike, the chance that any band is called different is 5%.

    Parameters
    ----------
    spectra : array_like of shape (rows, bands)
        The spectra, with NaN for what is missing.
    groups : array_like of shape (rows,)
        The group of each spectrum. If this is a pandas Series with the name of a time, such as "day", a unit in several
        groups is one unit, and the test is paired. Otherwise one name in several groups stands for several units.
    units : array_like of shape (rows,), optional
        What was treated, such as the plant. The spectra of one unit are averaged. By default each row is a unit.
    seed : int, default=0
        The seed of the random permutations.
    strata : array_like of shape (rows,), optional
        A second factor or a block. Units change groups only within their stratum. One name in several strata stands
        for several units, unless the strata are a pandas Series with the name of a time, such as "day".
    wavelengths : array_like of shape (bands,), optional
        The wavelengths in nm. Without them, bands go by number.
    permutations : int, default=5000
        How many permutations are drawn. If there are no more than this, all are used and the test is exact.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    SpectraComparison
        Its ``p_values`` of shape (bands,) are adjusted over all bands, and NaN for a band that allows no test. It also
        has a ``sentence`` that names the ranges that differ, ``notes`` and ``methods()``.

    Raises
    ------
    CubelensError
        If the arguments' shapes do not agree, there is only one group, or each stratum holds only one group.

    Examples
    --------
    >>> spectra = np.random.default_rng(0).normal(0.4, 0.01, (16, 30))
    >>> spectra[8:, 10:13] += 0.05
    >>> result = cubelens.compare_spectra(spectra, ["control"] * 8 + ["drought"] * 8, wavelengths=range(600, 900, 10))
    >>> print(result.sentence.split(".")[0])
    The spectra of control and drought differ at 700–720 nm
    >>> np.flatnonzero(result.p_values < 0.05)
    array([10, 11, 12])
    """
    try:
        values: np.ndarray = np.ma.filled(np.ma.asarray(spectra, float), np.nan)
    except (TypeError, ValueError):
        raise CubelensError("The spectra must be numbers, with a row for each spectrum.") from None
    if values.ndim != 2 or not values.size:
        raise CubelensError(f"The spectra must have the shape (rows, bands), not {values.shape}.")
    for name, number, least in (("seed", seed, 0), ("number of permutations", permutations, 100)):
        if not isinstance(number, Integral) or number < least:
            raise CubelensError(f"The {name} must be a whole number of at least {least}, not {number!r}.")
    words, axis = Words(unit_noun(str(getattr(units, "name", None) or ""))), as_axis(wavelengths)
    return of_spectra.compare_spectra(
        values, groups, units, seed, strata=strata, axis=axis, permutations=permutations, words=words, progress=progress
    )


def _titles(given: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(map(str, as_list(given)))


def _as_frame(table: object) -> DataFrame:
    import pandas as pd

    if not isinstance(table, pd.DataFrame):
        raise CubelensError(f"The table must be a pandas DataFrame, not {type(table).__name__}.")
    return table
