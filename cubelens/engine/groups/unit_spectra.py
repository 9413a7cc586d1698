"""Spectra, averaged to their units and sorted into groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.groups.columns import Factor, as_factor, combined, count_of, varies_within
from cubelens.engine.groups.design import MAX_GROUPS, rows_were, units_within
from cubelens.engine.groups.effects import satterthwaite
from cubelens.engine.groups.question import MIN_UNITS
from cubelens.engine.lab.factors import is_time_title


@dataclass(frozen=True)
class Words:
    """What the one who asks calls the parts of a design."""

    unit: str = "sample"
    row: str = "row"
    stratum: str = "stratum"
    strata: str = "strata"


@dataclass(frozen=True, eq=False)
class UnitSpectra:
    values: np.ndarray
    """The mean spectrum of each unit, as (units, bands), with NaN for what is missing."""
    groups: Factor
    strata: np.ndarray
    row_counts: np.ndarray
    words: Words
    is_paired: bool
    """Whether each stratum is one unit, which has a mean spectrum in each of several groups."""
    left_out: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def noun(self) -> str:
        return self.words.unit

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups.codes, minlength=len(self.groups.levels))

    @property
    def tested(self) -> np.ndarray:
        """The indices of the groups that have enough units."""
        return np.flatnonzero(self.sizes >= MIN_UNITS)

    @property
    def labels(self) -> list[str]:
        return list(map(self.groups.label, range(len(self.groups.levels))))

    @cached_property
    def summary(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The count, the mean and the squared standard error of each group, as (groups, bands)."""
        codes, size = self.groups.codes, len(self.groups.levels)
        means, counts = means_by(self.values, codes, size)
        squares, _ = means_by((self.values - means[codes]) ** 2, codes, size)
        return counts, means, squares / np.where(counts >= MIN_UNITS, counts - 1, np.nan)

    @property
    def margins(self) -> np.ndarray:
        """Half the width of the 95% interval of each group's mean."""
        from scipy.special import stdtrit

        counts, _, errors = self.summary
        return stdtrit(np.maximum(counts - 1, 1), 0.975) * np.sqrt(errors)

    def difference(self, first: int, second: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the difference of two groups, and half the width of its 95% interval at each band alone.

        It is Welch's or, with strata, that of a linear model which has them as blocks.
        """
        from scipy.special import stdtrit

        if not self.strata.any():
            counts, means, errors = (own[[first, second]] for own in self.summary)
            t = np.where(errors.any(axis=0), stdtrit(satterthwaite(errors.T, np.maximum(counts.T, 2)), 0.975), 0)
            return means[0] - means[1], t * np.sqrt(errors.sum(axis=0))
        in_pair = np.isin(self.groups.codes, [first, second])
        values, strata = self.values[in_pair], combined(self.strata[in_pair])
        x, y = (centred(own, strata) for own in (0 * values + (self.groups.codes[in_pair, None] == first), values))
        df = (means_by(values, strata, strata.max() + 1)[1] - 1).clip(0).sum(axis=0) - 1
        squares = np.where(np.nansum(x**2, axis=0) > 0, np.nansum(x**2, axis=0), np.nan)
        slope = np.nansum(x * y, axis=0) / squares
        return slope, stdtrit(df, 0.975) * np.sqrt(np.nansum((y - slope * x) ** 2, axis=0) / df.clip(1) / squares)


def centred(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return values - means_by(values, codes, codes.max() + 1)[0][codes]


def means_by(values: np.ndarray, codes: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Average the rows that share a code, leaving out NaN. Return the means and their counts, as (size, bands)."""
    from scipy.sparse import csr_array

    members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), (size, len(codes)))
    counts = members @ ~np.isnan(values)
    return members @ np.nan_to_num(values) / np.where(counts > 0, counts, np.nan), counts


def averaged_spectra(
    spectra: np.ndarray, groups: Any, units: Any, strata: Any, words: Words, times: Sequence[np.ndarray]
) -> UnitSpectra:
    spectra, noun = np.where(np.isfinite(spectra), spectra, np.nan), words.unit
    given = ("group", groups), (noun, units), (words.stratum, strata)
    group, unit, stratum = (None if values is None else _factor(role, values, len(spectra)) for role, values in given)
    factors = [(role, one) for (role, _), one in zip(given, (group, unit, stratum), strict=True) if one]
    is_used, left_out = np.ones(len(spectra), bool), []
    present = {"spectrum": ~np.isnan(spectra).all(axis=1)} | {role: one.codes >= 0 for role, one in factors}
    for role, has_it in present.items():
        if lacking := np.count_nonzero(is_used & ~has_it):
            left_out.append(f"{rows_were(lacking, words.row)} left out for having no {role}.")
            is_used &= has_it
    if not (group and is_used.any()):
        raise CubelensError(" ".join(["There are no spectra to compare.", *left_out]))
    if len(group.levels) == 1:
        raise CubelensError(f"All spectra are of one group, {group.levels[0]}, so there is nothing to compare.")
    if len(group.levels) > MAX_GROUPS:
        raise CubelensError(f"There are {len(group.levels):,} groups, and at most {MAX_GROUPS} can be compared.")

    codes = group.codes[is_used]
    names = unit.codes[is_used] if unit else np.arange(len(codes))
    layers = stratum.codes[is_used] if stratum else np.zeros(len(codes), int)
    if varies_within(codes, np.zeros_like(codes)) and not varies_within(codes, layers):
        raise CubelensError(
            f"Each {words.stratum} holds only one group, so the two cannot be told apart. Leave out the {words.strata}."
        )
    # A plant is the same one on every day, whether the days are the groups or the strata.
    is_timed, notes = is_time_title(group.title), [note for _, factor in factors for note in factor.merged]
    owners = names if is_timed else combined(codes, names)
    if stratum and not is_time_title(stratum.title):
        moments = [own[is_used] for own in times] + [codes] * is_timed
        owners = units_within(stratum.of_rows(is_used), owners, noun, moments, noun, notes)
    if is_timed and varies_within(codes, owners):
        # One that was seen once cannot show a change, and its own level would pass for one.
        is_followed = np.bincount(owners[np.unique(combined(owners, codes), return_index=True)[1]])[owners] > 1
        if lone := count_of(owners[~is_followed]):
            left_out.append(f"{rows_were(lone, noun)} left out for being measured at only one {group.title}.")
        is_used[is_used] = is_followed
        codes, names, layers = codes[is_followed], owners[is_followed], owners[is_followed]
        owners = names
    owners = combined(codes, owners)
    _, first, row_counts = np.unique(owners, return_index=True, return_counts=True)
    is_paired = varies_within(codes, names) and not (varies_within(names, layers) or varies_within(layers, names))
    if not is_timed and varies_within(codes, names) and varies_within(names, layers):
        notes.append(
            f"The same {noun} occurs in more than one group, and was taken to be a different {noun} in each. "
            f"If it is the same, make the {noun} the {words.stratum} too, for a paired test."
        )
    if varies_within(layers, owners):
        notes.append(f"A {noun} that occurs in several {words.strata} was averaged over them, and counted once.")
    # Units can change places only if they were measured in the same strata.
    own_layers: list[set[int]] = [set() for _ in first]
    for owner, layer in zip(owners.tolist(), layers.tolist(), strict=True):
        own_layers[owner].add(layer)
    numbers: dict[frozenset[int], int] = {}
    unit_strata = np.array([numbers.setdefault(frozenset(own), len(numbers)) for own in own_layers])

    sizes = np.bincount(codes[first], minlength=len(group.levels))
    if small := [f"{group.label(index)} (n = {size})" for index, size in enumerate(sizes) if size < MIN_UNITS]:
        left_out.append(f"Too few {noun}s for a test, which needs {MIN_UNITS}, are in {listed(small)}.")
    values = means_by(spectra[is_used], owners, len(first))[0]
    by_unit = Factor(group.title, group.levels, codes[first])
    return UnitSpectra(values, by_unit, unit_strata, row_counts, words, is_paired, tuple(left_out), tuple(notes))


def _factor(role: str, values: Sequence[object] | np.ndarray, count: int) -> Factor:
    import pandas as pd

    if np.ndim(values) != 1 or len(values) != count:  # type: ignore[arg-type]
        raise CubelensError(f"Give one {role} for each spectrum: a flat list of {counted(count, 'value')}.")
    series = pd.Series(values)
    return as_factor(series.name if isinstance(series.name, str) else role, series)
