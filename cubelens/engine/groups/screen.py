"""The same test for many traits, adjusted for their number."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import counted, joined, listed
from cubelens.engine.groups.columns import INVALID_VALUES, is_trait_table, read_trait, title_in
from cubelens.engine.groups.comparison import as_table
from cubelens.engine.groups.contrasts import hedges_g_of_extremes
from cubelens.engine.groups.design import Design, read_design
from cubelens.engine.groups.effects import Method, Outcome, find_effects
from cubelens.engine.groups.methods import on_software, on_test, on_units
from cubelens.engine.groups.question import ALPHA, Question
from cubelens.engine.groups.sample import Untestable, averaged, on_left_out
from cubelens.engine.groups.sentences import group_sizes, sizes_text
from cubelens.engine.lab.factors import is_factor_title, title_words
from cubelens.engine.lab.table import EXCLUDED
from cubelens.engine.report.citations import Citation, Paragraph
from cubelens.engine.report.deferred import Deferred
from cubelens.engine.report.table import Table

if TYPE_CHECKING:
    from pandas import DataFrame

BAND_TITLE = re.compile(r"[\d.]+( cm-1)?|band \d+")
BENJAMINI_HOCHBERG = Citation(
    "Benjamini and Hochberg, 1995",
    "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical and powerful approach to "
    "multiple testing. Journal of the Royal Statistical Society B 57, 289–300.",
)


@dataclass(frozen=True, eq=False, repr=False)
class Screen:
    """The same comparison of groups made in every trait, with p adjusted over the traits."""

    sentence: str
    table: DataFrame
    """A row for each trait, the clearest first. Its p is that of the first factor, and other effects have their own."""
    notes: tuple[str, ...]
    design: Design = field(kw_only=True)
    outcomes: tuple[Outcome, ...] = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<Screen: {self.sentence}>"

    def methods(self) -> Paragraph:
        if not self.outcomes:
            return Paragraph(self.sentence)
        fullest, count = _fullest(self.outcomes), len(self.outcomes)
        test = on_test(fullest, "each trait")
        fewer = sum(one.sample.row_counts.sum() < fullest.sample.row_counts.sum() for one in self.outcomes)
        others = [on_test(one, one.sample.trait) for one in self.outcomes if on_test(one, "each trait") != test]
        adjusted = f"The p values of each effect were adjusted over the {counted(count, 'trait')} for the false "
        return Paragraph.joined(
            " ",
            [
                on_units(fullest.sample),
                *self.design.left_out,
                f"Missing values left fewer {self.design.row_noun}s for {counted(fewer, 'trait')}." if fewer else "",
                *_on_lost_levels(self.design, self.outcomes),
                test,
                *others,
                Paragraph.of(adjusted, "discovery rate (", BENJAMINI_HOCHBERG, ")."),
                on_software(has_statsmodels=any(one.method is Method.LINEAR for one in self.outcomes)),
            ],
        )

    def tables(self) -> dict[str, Deferred[Table]]:
        return {"screen": Deferred("All traits", lambda: as_table(self.table))}


def likely_traits(frame: DataFrame, question: Question) -> list[str]:
    """List the columns of numbers that have no part in the question, and are not titled as factors are."""
    roles = {title_in(frame, typed) for typed in (*question.by, question.unit, question.time, question.block) if typed}
    titles = [str(title) for title, kind in frame.dtypes.items() if kind.kind in "iuf"]
    passed_over = roles | _without_traits(frame)
    return [
        title
        for title in titles
        if title not in passed_over and not is_factor_title(title) and title_words(title) != EXCLUDED
    ]


def _without_traits(frame: DataFrame) -> set[str]:
    """Return the titles of the columns of numbers that the window does not screen, if this is its trait table.

    They are the position, the mean spectrum and one of the two areas, which would all distort the adjustment.
    """
    if not is_trait_table(frame):
        return set()
    titles = list(map(str, frame.columns))
    spectrum = titles[titles.index(INVALID_VALUES) :] if INVALID_VALUES in titles else []
    has_mm = "area_mm2" in titles and frame["area_mm2"].dtype.kind in "if" and frame["area_mm2"].notna().any()
    bands = [title for title in spectrum if BAND_TITLE.fullmatch(title)]
    position = ["x", "y"] if {"x", "y"} <= set(titles) else []
    return {*position, INVALID_VALUES, *bands, "pixels" if has_mm else "area_mm2"}


def screen_traits(frame: DataFrame, traits: Sequence[str], question: Question, progress: Progress = SILENT) -> Screen:
    """Put the question, whose own trait is ignored, to each of the `traits`."""
    import pandas as pd
    from scipy.stats import false_discovery_control

    design, titles = read_design(frame, question), list(dict.fromkeys(title_in(frame, trait) for trait in traits))
    if not titles:
        raise CubelensError("There are no traits to screen. A trait is a column of numbers.")
    rows, outcomes = [], []
    for trait, _ in progress.each(titles):
        row: dict[str, object] = {"trait": trait}
        try:
            sample = averaged(design, trait, read_trait(frame, trait))
            outcome = find_effects(sample)
        except Untestable as reason:
            row["note"] = f"Not tested, because {reason}"
        except CubelensError as error:
            row["note"] = str(error)
        else:
            outcomes.append(outcome)
            row |= {f"p ({design.title(one.term)})" if one.term != (0,) else "p": one.p for one in outcome.effects}
            row |= _size(outcome) | {"note": " ".join(on_left_out(sample, outcome.sample))}
        rows.append(row)

    table = pd.DataFrame(rows)
    others = [title for title in table.columns if title.startswith("p (")]
    tests = [name for title in others for name in (title, _adjusted(title))]
    columns = ["trait", "p", "p_adjusted", "higher", "lower", "difference", "hedges_g", "n", *tests, "note"]
    table = table.reindex(columns=columns).astype({"higher": object, "lower": object})
    for title in ("p", *others):
        is_tested = table[title].notna()
        table.loc[is_tested, _adjusted(title)] = false_discovery_control(table.loc[is_tested, title].to_numpy())
    table = table.fillna({"higher": "", "lower": "", "n": 0}).astype({"n": int})
    table = table.sort_values("p", kind="stable", ignore_index=True)
    sentence = _answer(design, table, others, outcomes)
    return Screen(sentence, table, (*design.left_out, *design.notes), design=design, outcomes=tuple(outcomes))


def _adjusted(title: str) -> str:
    return f"p_adjusted{title[1:]}"


def _fullest(outcomes: Sequence[Outcome]) -> Outcome:
    return max(outcomes, key=lambda outcome: outcome.sample.row_counts.sum())


def _on_lost_levels(design: Design, outcomes: Sequence[Outcome]) -> list[str]:
    """Say which traits were tested without some levels, since nothing is known of them there."""
    traits: dict[str, list[str]] = {}
    for outcome in outcomes:
        if lost := outcome.sample.lost_levels:
            traits.setdefault(joined(lost), []).append(outcome.sample.trait)
    return [
        f"For lack of {design.noun}s, the test of {'each trait' if len(own) == len(outcomes) else listed(own)} "
        f"left out {lost}."
        for lost, own in traits.items()
    ]


def _size(outcome: Outcome) -> dict[str, object]:
    """Describe the difference between the highest and the lowest level of the first factor."""
    higher, lower, difference, g = hedges_g_of_extremes(outcome)
    names = {"higher": outcome.sample.label((0,), (higher,)), "lower": outcome.sample.label((0,), (lower,))}
    return {**names, "difference": difference, "hedges_g": g, "n": outcome.sample.unit_count}


def _answer(design: Design, table: DataFrame, others: list[str], outcomes: list[Outcome]) -> str:
    if not outcomes:
        return f"No trait could be tested. {table['trait'][0]}: {table['note'][0]}"

    def found(title: str) -> list[str]:
        return list(table.sort_values(title, kind="stable").loc[table[_adjusted(title)] < ALPHA, "trait"])

    fullest, factor, total = _fullest(outcomes), design.factors[0].title, counted(len(outcomes), "trait")
    sizes = sizes_text(list(group_sizes(fullest.sample).values()), design.noun)
    evidence = f"adjusted p < {ALPHA}, {fullest.method}, {sizes}"
    if names := found("p"):
        verb = "differs" if len(names) == 1 else "differ"
        sentences = [f"{len(names)} of {total} {verb} with {factor}: {joined(names)} ({evidence})."]
    else:
        sentences = [f"No clear difference with {factor} was found in {total} (no {evidence})."]
    sentences += _on_lost_levels(design, outcomes)
    for title in others:
        if names := found(title):
            effect = title.removeprefix("p (").removesuffix(")")
            sentences.append(f"There is an effect of {effect} on {joined(names)}.")
    if untested := len(table) - len(outcomes):
        sentences.append(f"{counted(untested, 'trait')} could not be tested.")
    return " ".join(sentences)
