"""The `groups` command."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cubelens.cli.options import add_overwrite
from cubelens.cli.printing import print_notes, print_table, print_written, progress_bar
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import write_files
from cubelens.engine.core.wording import counted
from cubelens.engine.export.groups import answer_writers
from cubelens.engine.groups.comparison import GroupComparison, compare_groups
from cubelens.engine.groups.question import Question
from cubelens.engine.groups.screen import Screen, likely_traits, screen_traits
from cubelens.engine.lab.factors import is_factor_title, title_words
from cubelens.engine.lab.reading import read_lab_table
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.lab.table import EXCLUDED, LabTable
from cubelens.engine.report.citations import Paragraph

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_PRINTED_ROWS = 60


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser("groups", help="test whether the traits in a table differ between groups")
    parser.add_argument(
        "table", type=Path, metavar="TABLE", help="a CSV file or a workbook, with a row for each sample"
    )
    parser.add_argument("--sheet", metavar="NAME", help="of a workbook with several tables")
    parser.add_argument("--trait", metavar="COLUMN", help="what is compared (default: screen all columns of numbers)")
    text = "names the groups; give it twice for two factors"
    parser.add_argument("--by", action="append", required=True, metavar="COLUMN", help=text)
    text = "names what was treated (default: a column such as plant, if it repeats)"
    parser.add_argument("--unit", metavar="COLUMN", help=text)
    parser.add_argument("--time", metavar="COLUMN", help="says when each row was measured")
    parser.add_argument("--block", metavar="COLUMN", help="such as the tray; the unit's column gives a paired test")
    parser.add_argument("--ranks", action="store_true", help="use the Mann-Whitney or the Kruskal-Wallis test")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a folder for tables, figures and methods.txt")
    add_overwrite(parser)
    parser.set_defaults(run=groups)


def groups(arguments: argparse.Namespace) -> None:
    table = read_lab_table(arguments.table, arguments.sheet, TableOptions(spectra="none"))
    roles = arguments.unit, arguments.time, arguments.block
    question = Question(arguments.trait or "", tuple(arguments.by), *roles, arguments.ranks)
    frame, notes = _as_frame(table, question)
    result: GroupComparison | Screen
    with progress_bar() as progress:
        if question.trait:
            result = compare_groups(frame, question, progress)
        else:
            result = screen_traits(frame, likely_traits(frame, question), question, progress)
    notes = [*table.notes, *notes, *result.notes]
    written = []
    if arguments.out:  # before anything is printed, since a closed pipe ends the command
        written = write_files(arguments.out, answer_writers(result, Paragraph(), notes), overwrite=arguments.overwrite)
    print(result.sentence)
    print_notes(notes)
    if isinstance(result, Screen):
        _print_frame(result.table.filter(regex="^(trait|p_adjusted.*|higher|lower|difference|n|note)$"))
    else:
        _print_frame(result.contrasts.drop(columns="factor"))
    if arguments.out:
        print_written(written, arguments.out)


def _as_frame(table: LabTable, question: Question) -> tuple[DataFrame, list[str]]:
    """Read the traits as numbers and keep all else as text. Also return notes on cells that hold no number."""
    import pandas as pd

    frame, notes = pd.DataFrame({title: table.column(title) for title in table.titles}), []
    roles = {table.title_of(typed) for typed in (*question.by, question.unit, question.time, question.block) if typed}
    traits = [title for title in table.titles if not (is_factor_title(title) or title_words(title) == EXCLUDED)]
    for title in [table.title_of(question.trait)] if question.trait else traits:
        if title not in roles and table.is_numeric(title):
            try:
                frame[title] = table.numbers(title)
            except CubelensError as error:
                if question.trait:
                    raise
                notes.append(str(error))
            else:
                notes.append(table.gaps(title))
    return frame, list(filter(None, notes))


def _print_frame(frame: DataFrame) -> None:
    shown = frame.head(MAX_PRINTED_ROWS).loc[:, (frame != "").any()]
    if shown.empty:
        return
    cells = shown.map(lambda cell: (f"{cell:.4g}" if cell == cell else "") if isinstance(cell, float) else str(cell))
    align = "".join(">" if kind.kind in "if" else "<" for kind in shown.dtypes)
    print_table([list(shown.columns), *cells.to_numpy().tolist()], align)
    if len(frame) > len(shown):
        print(f"  With --out, {counted(len(frame) - len(shown), 'more row')} can be read in the tables.")
