"""Comparing the spectra of groups, band by band."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted, joined
from cubelens.engine.groups.columns import combined
from cubelens.engine.groups.design import rows_were
from cubelens.engine.groups.methods import WELCH, on_sizes, on_software
from cubelens.engine.groups.permutation import Permutations, permutation_test
from cubelens.engine.groups.question import ALPHA, MIN_UNITS
from cubelens.engine.groups.sample import ROUNDING
from cubelens.engine.groups.sentences import amounts, p_text, sizes_text
from cubelens.engine.groups.unit_spectra import UnitSpectra, Words, averaged_spectra, centred
from cubelens.engine.report.charts import Chart, Series
from cubelens.engine.report.citations import Citation, Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.legend import colour
from cubelens.engine.report.table import Table, spectra_table

PERMUTATIONS = 5000
ON_RESIDUALS = (
    "Because the groups' scatter differed, standardised residuals were permuted too and scaled to each group's "
    "standard deviation, and the larger p was taken. "
)
NICHOLS_HOLMES = Citation(
    "Nichols and Holmes, 2002",
    "Nichols TE, Holmes AP (2002). Nonparametric permutation tests for functional neuroimaging: a primer with "
    "examples. Human Brain Mapping 15, 1–25.",
)


@dataclass(frozen=True, eq=False, repr=False)
class SpectraComparison:
    """Where the spectra of groups differ, by a permutation test of all bands at once."""

    p_values: np.ndarray
    """The p of each band, adjusted over all bands, or NaN for a band that was not tested."""
    statistics: np.ndarray
    notes: tuple[str, ...]
    axis: BandAxis
    spectra: UnitSpectra = field(kw_only=True)
    test: Permutations | None = field(kw_only=True)
    seed: int = field(kw_only=True)
    quantity: str = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<SpectraComparison: {self.sentence}>"

    @property
    def ranges(self) -> list[np.ndarray]:
        """The runs of neighbouring bands that differ, as their indices."""
        bands = np.flatnonzero(self.p_values < ALPHA)
        return np.split(bands, np.flatnonzero(np.diff(bands) > 1) + 1) if len(bands) else []

    @property
    def sentence(self) -> str:
        spectra, test = self.spectra, self.test
        if len(spectra.tested) < 2:
            return (
                f"The spectra were not tested, because a test needs two groups of at least {MIN_UNITS} {spectra.noun}s."
            )
        if not test:
            return f"The spectra were not tested, because no band varies and has {MIN_UNITS} values in every group."
        groups = joined([spectra.labels[group] for group in spectra.tested])
        sizes = sizes_text(spectra.sizes[spectra.tested].tolist(), spectra.noun)
        if test.least_p >= ALPHA:
            return (
                f"There are too few {spectra.noun}s to tell whether the spectra of {groups} differ: no p can be below "
                f"{test.least_p:.2g}, however large the difference ({sizes})."
            )
        band, count = int(np.nanargmax(self.statistics)), len(test.p_values)
        method = f"{'paired ' * spectra.is_paired}permutation test over {counted(count, 'band')}"
        evidence = f"{p_text(self.p_values[band])}, {method}, {sizes}"
        if not self.ranges:
            return f"No clear difference was found between the spectra of {groups} at any band (smallest {evidence})."
        means = spectra.summary[1][spectra.tested, band]
        higher, lower = spectra.tested[[means.argmax(), means.argmin()]]
        difference, margin = (float(own[band]) for own in self.spectra.difference(higher, lower))
        if difference < 0:  # within strata, the order can be the other way round
            higher, lower, difference = lower, higher, -difference
        size, low, high = amounts(difference, difference - margin, difference + margin, margin=margin)
        return (
            f"The spectra of {groups} differ at {self._ranges_text()}. At {self.axis.band_name(band)}, where it is "
            f"clearest, {spectra.labels[higher]} is higher than {spectra.labels[lower]} by {size} (95% interval {low} "
            f"to {high}; {evidence})."
        )

    def _ranges_text(self) -> str:
        if self.axis.wavelengths is not None:
            return joined([self.axis.span(bands) for bands in self.ranges])
        names = ["–".join(dict.fromkeys(map(str, bands[[0, -1]] + 1))) for bands in self.ranges]
        return f"{'band' if sum(map(len, self.ranges)) == 1 else 'bands'} {joined(names)}"

    def _pairs(self) -> dict[int, tuple[str, np.ndarray, np.ndarray]]:
        """Return the name, the difference and its margin of each tested group against the first."""
        labels, tested = self.spectra.labels, self.spectra.tested
        return {
            one: (f"{labels[one]} − {labels[tested[0]]}", *self.spectra.difference(one, tested[0]))
            for one in tested[1:]
        }

    def methods(self) -> Paragraph:
        spectra, test, noun = self.spectra, self.test, self.spectra.noun
        if not test:
            return Paragraph.joined(" ", [*spectra.left_out, self.sentence])
        sizes = on_sizes({spectra.labels[group]: int(spectra.sizes[group]) for group in spectra.tested}, noun)
        each = f"each {noun}{' in each group' * spectra.is_paired}"
        averaging = f", and the spectra of {each} were averaged first" if spectra.row_counts.max() > 1 else ""
        within = f" within {spectra.words.strata}" if spectra.strata.any() else ""
        permuted = f"the groups within each {noun}" if spectra.is_paired else f"whole {noun}s{within}"
        count = f"all {test.count:,} permutations" if test.is_exact else f"{test.count:,} random permutations"
        seed = "" if test.is_exact else f", with seed {self.seed}"
        how = Paragraph.of(
            f"At each of {counted(len(test.p_values), 'band')}, the groups were compared by Welch's statistic (",
            WELCH,
            f"). Its p was adjusted over all bands by the distribution of the largest statistic in {count} of ",
            f"{permuted}{seed} (",
            NICHOLS_HOLMES,
            "). ",
            ON_RESIDUALS * test.is_uneven,
            "The 95% confidence intervals are those of each band alone.",
        )
        units = f"The unit of replication was the {noun}{averaging} ({sizes})."
        return Paragraph.joined(" ", [units, *spectra.left_out, how, on_software()])

    def tables(self) -> dict[str, Deferred[Table]]:
        return {"bands": Deferred("Bands", self._bands_table)}

    def _bands_table(self) -> Table:
        means = zip(
            (f"mean {label}" for label in self.spectra.labels),
            self.spectra.summary[1],
            self.spectra.margins,
            strict=True,
        )
        columns = [("welch_f", self.statistics), ("p_adjusted", self.p_values)]
        for name, values, margins in (*means, *self._pairs().values()):
            columns += [(name, values), (f"{name} low", values - margins), (f"{name} high", values + margins)]
        return spectra_table(self.axis, ~np.isnan(self.p_values), columns)

    def charts(self) -> dict[str, Deferred[Chart]]:
        charts = {"spectra": Deferred("Mean spectra", self._spectra_chart)}
        return charts | ({"difference": Deferred("Difference", self._difference_chart)} if self.test else {})

    def _spectra_chart(self) -> Chart:
        spectra, margins = self.spectra, self.spectra.margins
        series = [
            Series(label, colour(group), self.axis.positions, spectra.summary[1][group], np.nan_to_num(margins[group]))
            for group, label in enumerate(spectra.labels)
            if spectra.sizes[group]
        ]
        return self._chart(self.quantity, series)

    def _difference_chart(self) -> Chart:
        x = self.axis.positions
        zero = Series("", colour(self.spectra.tested[0]), x, np.zeros(len(x)), dashed=True)
        pairs = [
            Series(name, colour(one), x, y, np.nan_to_num(margin)) for one, (name, y, margin) in self._pairs().items()
        ]
        return self._chart(f"Difference in {self.quantity[:1].lower()}{self.quantity[1:]}", [zero, *pairs])

    def _chart(self, title: str, series: list[Series]) -> Chart:
        x = self.axis.positions
        edges = np.concatenate([x[:1], (x[:-1] + x[1:]) / 2, x[-1:]])  # so that a single band has a width
        ends = (edges[[bands[0], bands[-1] + 1]] for bands in self.ranges)
        spans = [(float(own.min()), float(own.max())) for own in ends]
        return Chart(self.axis.title, title, series, spans=spans, span_name=f"Adjusted p < {ALPHA}" if spans else "")


def compare_spectra(
    spectra: np.ndarray,
    groups: Any,
    units: Any = None,
    seed: int = 0,
    *,
    strata: Any = None,
    times: Sequence[np.ndarray] = (),
    axis: BandAxis | None = None,
    permutations: int = PERMUTATIONS,
    quantity: str = "Value",
    words: Words,
    unwanted: Mapping[str, np.ndarray] | None = None,
    progress: Progress = SILENT,
) -> SpectraComparison:
    """Find the bands at which groups differ. `groups`, `units` and `strata` have a label for each row of `spectra`.

    `quantity` is the title of the charts' y axis. `times` has the codes of each column of times, which show whether a
    unit in several strata is one that was moved. `unwanted` has a mask of bands for each reason to leave some out.
    """
    axis = axis or BandAxis(spectra.shape[1])
    if axis.count != spectra.shape[1]:
        raise CubelensError(
            f"The spectra have {counted(spectra.shape[1], 'band')}, but {counted(axis.count, 'wavelength')}."
        )
    is_wanted, on_bands = np.ones(axis.count, bool), []
    for reason, mask in (unwanted or {}).items():
        is_wanted &= ~mask
        on_bands.append(f"{rows_were(mask.sum(), 'band')} left out as {reason}.")
    averaged = averaged_spectra(np.where(is_wanted, spectra, np.nan), groups, units, strata, words, times)
    averaged = replace(averaged, left_out=(*averaged.left_out, *on_bands))
    statistics, p_values = np.full((2, axis.count), np.nan)
    notes, test = [*averaged.left_out, *averaged.notes], None
    if len(averaged.tested) > 1:
        is_tested = np.isin(averaged.groups.codes, averaged.tested)
        values, codes = averaged.values[is_tested], combined(averaged.groups.codes[is_tested])
        layers = combined(averaged.strata[is_tested])
        # What a stratum's units share is the same in every permutation, and would only hide the groups' differences.
        deviations = centred(values, layers)
        varies = np.abs(np.nan_to_num(deviations)).max(axis=0) > ROUNDING * np.abs(np.nan_to_num(values)).max(axis=0)
        bands = varies & (averaged.summary[0][averaged.tested] >= MIN_UNITS).all(axis=0)
        if bands.any():
            test = permutation_test(deviations[:, bands], codes, layers, permutations, seed, progress)
            statistics[bands], p_values[bands] = test.statistics, test.p_values
        if untested := (is_wanted & ~bands).sum():
            notes.append(f"{counted(untested, 'band')} with too few values, or with no variation, got no test.")
        if missing := np.isnan(values[:, bands]).sum():
            notes.append(f"The test left out {counted(missing, 'missing value')} at single bands.")
    return SpectraComparison(
        p_values, statistics, tuple(notes), axis, spectra=averaged, test=test, seed=seed, quantity=quantity
    )
