"""Comparing one trait between groups: the answer, its tables, its charts and its methods."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import distinct
from cubelens.engine.groups.charts import box_chart, time_chart
from cubelens.engine.groups.columns import read_trait, title_in
from cubelens.engine.groups.contrasts import Contrast, find_contrasts, simplified
from cubelens.engine.groups.design import read_design
from cubelens.engine.groups.effects import Method, Outcome, find_effects
from cubelens.engine.groups.letters import cell_letters
from cubelens.engine.groups.methods import on_contrasts, on_software, on_test, on_units
from cubelens.engine.groups.question import Question
from cubelens.engine.groups.sample import Sample, Untestable, averaged, on_left_out
from cubelens.engine.groups.sentences import answer
from cubelens.engine.report.charts import Chart
from cubelens.engine.report.citations import Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame

EFFECT_COLUMNS = ["effect", "statistic", "value", "df", "error_df", "p"]
CONTRAST_COLUMNS = ["factor", "within", "first", "second", "difference", "low", "high", "p_adjusted", "hedges_g"]
CONTRAST_COLUMNS += ["n_first", "n_second"]


@dataclass(frozen=True, eq=False, repr=False)
class GroupComparison:
    """Whether groups differ in one trait, and by how much."""

    sentence: str
    p_value: float
    """The p of the first factor, or NaN if there is no test."""
    effects: DataFrame
    contrasts: DataFrame
    groups: DataFrame
    notes: tuple[str, ...]
    sample: Sample = field(kw_only=True)
    outcome: Outcome | None = field(kw_only=True)
    letters: np.ndarray = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<GroupComparison: {self.sentence}>"

    def methods(self) -> Paragraph:
        sample, outcome = self.sample, self.outcome
        part = outcome.sample if outcome else None
        tests = [on_test(outcome, sample.trait), on_contrasts(outcome)] if outcome else [self.sentence]
        software = on_software(has_statsmodels=outcome is not None and outcome.method is Method.LINEAR)
        left_out = [*sample.design.left_out, *on_left_out(sample, part)]
        return Paragraph.joined(" ", [on_units(part or sample), *left_out, *tests, software])

    def tables(self) -> dict[str, Deferred[Table]]:
        return {
            "contrasts": Deferred("Differences", lambda: as_table(self.contrasts)),
            "effects": Deferred("Effects", lambda: as_table(self.effects)),
            "groups": Deferred("Groups", lambda: as_table(self.groups)),
            "units": Deferred("Points", lambda: _units_table(self.sample)),
        }

    def charts(self) -> dict[str, Deferred[Chart]]:
        charts = {"box": Deferred("Box plot", lambda: box_chart(self.sample.drawn, self.letters))}
        if (time := self.sample.design.time) is not None:
            charts["time"] = Deferred("Over time", lambda: time_chart(self.sample.drawn, time))
        return charts


def compare_groups(frame: DataFrame, question: Question, progress: Progress = SILENT) -> GroupComparison:
    """Test whether a trait differs between groups. Values that allow no test give a result that says why."""
    import pandas as pd

    trait = title_in(frame, question.trait)
    design = read_design(frame, question)
    sample = averaged(design, trait, read_trait(frame, trait))
    progress.report(0.1)
    try:
        found = find_effects(sample)
    except Untestable as reason:
        outcome, part, contrasts, sentence = None, None, [], f"{trait} was not tested, because {reason}"
        letters = np.full(design.shape, "", object)
    else:
        outcome, part, contrasts = found, found.sample, find_contrasts(found, progress.part(0.3, 1))
        letters, sentence = cell_letters(part, contrasts), answer(found, contrasts)
    effects = [
        [design.title(one.term), one.symbol, one.statistic, one.df, one.error_df, one.p]
        for one in (outcome.effects if outcome else ())
    ]
    return GroupComparison(
        sentence,
        outcome.effects[0].p if outcome else np.nan,
        pd.DataFrame(effects, columns=EFFECT_COLUMNS),
        pd.DataFrame([_contrast_row(part or sample, one) for one in contrasts], columns=CONTRAST_COLUMNS),
        _groups_frame(sample, letters),
        (*design.left_out, *on_left_out(sample, part), *design.notes, *(_cautions(outcome) if outcome else ())),
        sample=sample,
        outcome=outcome,
        letters=letters,
    )


def as_table(frame: DataFrame) -> Table:
    return [list(frame.columns), *map(list, frame.itertuples(index=False))]


def _cautions(outcome: Outcome) -> Iterator[str]:
    """Yield notes on what the test cannot do with these values."""
    from scipy.special import comb

    sample = outcome.sample
    if outcome.method is Method.MANN_WHITNEY and comb(len(sample.values), sample.counts.min()) <= 40:
        yield f"With so few {sample.design.noun}s, a test of ranks cannot show a difference, however large it is."
    is_sensitive = sample.design.ranks or (outcome.method is Method.LINEAR and outcome.is_type_2)
    is_small = 2 * sample.counts <= sample.counts.max()
    if is_sensitive and is_small.any() and sample.variances[is_small].mean() > 2 * sample.variances[~is_small].mean():
        yield "The smaller groups scatter more than the larger ones, which makes this test's p somewhat too small."


def _contrast_row(sample: Sample, contrast: Contrast) -> list[object]:
    factors, first, second, within, at = simplified(contrast)
    names = (
        sample.design.title(factors),
        sample.label(within, at),
        *(sample.label(factors, one) for one in (first, second)),
    )
    return [*names, contrast.difference, contrast.low, contrast.high, contrast.p, contrast.hedges_g, *contrast.sizes]


def _groups_frame(sample: Sample, letters: np.ndarray) -> DataFrame:
    import pandas as pd

    means, margins, factors = sample.means, sample.half_widths, sample.design.factors
    numbers = {"n": sample.counts, "mean": means, "sd": np.sqrt(sample.variances)}
    numbers |= {"low": means - margins, "high": means + margins, "letter": letters}
    titles = distinct([*numbers, *(factor.title for factor in factors)])[len(numbers) :]
    levels = {
        title: np.take(factor.levels, places)
        for title, factor, places in zip(titles, factors, np.indices(sample.shape), strict=True)
    }
    return pd.DataFrame({title: values.ravel() for title, values in (levels | numbers).items()})


def _units_table(sample: Sample) -> Table:
    """List the values that were tested and drawn."""
    design = sample.design
    columns = [
        (design.noun, [design.unit_names[unit] for unit in sample.units]),
        *(
            (factor.title, np.take(factor.levels, codes).tolist())
            for factor, codes in zip(design.factors, sample.codes, strict=True)
        ),
        *([(design.block.title, np.take(design.block.levels, sample.blocks).tolist())] if design.block else []),
        ("rows", sample.row_counts.tolist()),
        (sample.trait, sample.values.tolist()),
    ]
    titles, values = zip(*columns, strict=True)
    return [list(distinct(titles)), *map(list, zip(*values, strict=True))]
