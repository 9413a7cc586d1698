"""The `associate` command."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from cubelens.api.results import load_model, load_project
from cubelens.api.tables import joined_table
from cubelens.cli.analysis_command import AnalysisCommand
from cubelens.cli.options import add_options, given_measure, given_preparation, given_settings
from cubelens.cli.printing import print_notes, print_table, print_written, progress_bar
from cubelens.engine.analyses.association.analysis import AssociationInputs
from cubelens.engine.analyses.association.band_study import study_bands
from cubelens.engine.analyses.association.charts import shown_scores
from cubelens.engine.analyses.association.from_table import TargetChoice, build_training_data
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.screening import SelfAssociation
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.tables import TABLES
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import refuse_existing
from cubelens.engine.export.page import Page
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.project.experiment import Experiment
from cubelens.plugins.registry import make_measure


class AssociateCommand(AnalysisCommand):
    help = "fit a mapping to a table of spectra, and print its validation"
    settings_title = "mapping"
    default_measure, measure_help = None, "associate the spectra with their own dissimilarities under it"

    def add_inputs(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("table", type=Path, metavar="TABLE", help="CSV, TSV or a workbook")
        parser.add_argument("--sheet", metavar="NAME", help="of a workbook with several tables")
        group = add_options(parser, "table", TableOptions)
        group.add_argument("--values", type=Path, metavar="FILE", help="lab values for the spectra, joined by id")
        group.add_argument("--values-sheet", metavar="NAME", help="the sheet that holds them")
        group.add_argument("--by-order", action="store_true", help="join them row by row if there are no shared ids")
        parser.add_argument(
            "--project", type=Path, metavar="DIR", help="for a table without spectra: the scans to join it to"
        )
        group = parser.add_argument_group("reference")
        group.add_argument(
            "--target", action="append", metavar="COLUMN", help="values or classes; repeat it for several values"
        )
        group.add_argument("--classes", action="store_true", help="take a column of numbers as classes")
        group.add_argument(
            "--kendall", action="store_true", help="associate the spectra with their own 1 - Kendall's tau"
        )
        group.add_argument("--dissimilarities", type=Path, metavar="FILE", help="a square table, titled by ids")
        group.add_argument("--group", metavar="COLUMN", help="samples that agree in it stay in one fold")
        group.add_argument("--test", metavar="COLUMN", help="says train or test; found by default, and '' uses none")
        group.add_argument(
            "--continue", dest="earlier", type=Path, metavar="MODEL", help="an earlier mapping to go on from"
        )
        group.add_argument("--adapt", type=Path, metavar="MODEL", help="a mapping to adapt to these few samples")
        group.add_argument("--which-bands", action="store_true", help="also test filter cameras of 2 to 32 bands")

    def run(self, arguments: argparse.Namespace) -> None:
        settings, page = given_settings(AssociationSettings, arguments), given_settings(Page, arguments)
        preparation, reference, earlier = given_preparation(arguments), _reference(arguments), _earlier(arguments)
        if not arguments.overwrite:
            refuse_existing(arguments.out, ["model.h5", *(f"{name}.csv" for name in TABLES)])
        project = _project_with_table(arguments)
        table, scans = project.design.sheets[-1], project.scans
        if not table.spectra and not scans:
            raise CubelensError(
                f"{table.name} has no spectra: at least 8 columns whose titles differ only in a number. "
                "Name them with --spectra FIRST:LAST. To join it to scans, give their --project."
            )
        test = None if arguments.adapt else table.test_column if arguments.test is None else arguments.test
        choice = TargetChoice(reference, arguments.classes, arguments.group, test)
        data = partial(build_training_data, table, scans, choice, preparation, design=project.design)
        inputs = AssociationInputs(
            (), preparation, make_measure, training_data=data, earlier=earlier, adapts=bool(arguments.adapt)
        )
        with progress_bar() as progress:
            run = self.analysis.run(inputs, settings, progress.part(0, 0.9))
            written = self.export(arguments, run, page, progress.part(0.9, 1))
        model = cast(AssociationModel, run.model)
        _print_validation(model, test)
        if arguments.which_bands:
            _print_band_studies(model)
        print_written(written, arguments.out)
        for kind in sorted({"envi", "recipe"}.intersection(arguments.also)):
            print_notes([f"--also {kind} wrote nothing, since this command applies the mapping to no scan."])


def _reference(arguments: argparse.Namespace) -> Any:
    """Return what the spectra are to be associated with: columns, a file of dissimilarities, or their own."""
    measure = given_measure(arguments)
    asked: list[Any] = [
        tuple(arguments.target or ()),
        arguments.dissimilarities,
        measure and SelfAssociation(measure),
        arguments.kendall and SelfAssociation(None),
    ]
    if len(asked := list(filter(None, asked))) != 1:
        raise CubelensError("Give one of --target, --dissimilarities, --measure and --kendall.")
    return asked[0]


def _earlier(arguments: argparse.Namespace) -> AssociationModel | None:
    """Load the mapping that is to be continued or adapted, if there is one."""
    if arguments.earlier and arguments.adapt:
        raise CubelensError("Give either --continue or --adapt.")
    earlier = load_model(path) if (path := arguments.earlier or arguments.adapt) else None
    if not isinstance(earlier, AssociationModel | None):
        raise CubelensError(f"{path} is {earlier.title}, and no mapping.")
    return earlier


def _project_with_table(arguments: argparse.Namespace) -> Experiment:
    """Return the given project, or an empty one, with the given table as its last sheet."""
    project = load_project(arguments.project) if arguments.project else Experiment()
    reading = arguments.sheet, given_settings(TableOptions, arguments), arguments.values, arguments.values_sheet
    table = joined_table(arguments.table, *reading, arguments.by_order)
    # The project's own sheets may say where each plant lies, but its lab values give way to those that are given.
    others = (sheet for sheet in project.design.sheets if not set(sheet.titles) - set(sheet.factors))
    return replace(project, design=replace(project.design, sheets=tuple(others))).with_sheet(table)


def _print_validation(model: AssociationModel, test: str | None) -> None:
    print(f"{model.title}. {model.summary}")
    print_notes([*model.notes, *([f"Tested on the rows that the column {test} sets aside."] if test else [])])
    for target, name in enumerate(model.validation.names if model.validation.kind == "values" else [""]):
        if table_of_scores := shown_scores(model, target):
            table_of_scores[0][0] = name
            print_table(table_of_scores)
    print(model.outcome)


def _print_band_studies(model: AssociationModel) -> None:
    for target in range(len(model.predicted_names)):
        with progress_bar() as progress:
            study = study_bands(model, target, progress)
        print_table(
            [[f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row] for row in study.table()]
        )
        print(study.outcome)
