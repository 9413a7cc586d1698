"""The `compare` command."""

import argparse
from pathlib import Path
from typing import Any

from cubelens.api.results import load_model, load_project
from cubelens.cli.options import add_options, add_overwrite, given_settings
from cubelens.cli.printing import print_table, print_written, progress_bar
from cubelens.engine.comparison.agreement import find_agreement
from cubelens.engine.comparison.comparison import TITLES, format_score, remark
from cubelens.engine.comparison.labellings import Labelling, of_run
from cubelens.engine.comparison.models import of_file
from cubelens.engine.comparison.report import Report
from cubelens.engine.comparison.settings import ComparisonSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import Progress
from cubelens.engine.project.folder import project_at


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "compare", help="say how far label images, abundances, models or a project's runs agree"
    )
    text = "an image, a model.h5, or a project; the first is the reference"
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help=text)
    parser.add_argument("--scan", nargs="+", type=Path, metavar="SCAN", help="what the models are applied to")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a folder for tables, figures and the disagreement map")
    add_overwrite(parser)
    add_options(parser, "comparison", ComparisonSettings)
    parser.set_defaults(run=compare)


def compare(arguments: argparse.Namespace) -> None:
    settings = given_settings(ComparisonSettings, arguments)
    with progress_bar() as progress:
        paths = progress.part(0, 0.4).each(arguments.runs)
        labellings = [one for path, step in paths for one in _labellings(path, arguments.scan, step)]
        agreement = find_agreement(labellings, settings, progress.part(0.4, 0.7))
        report = Report.of(agreement).completed(progress.part(0.7, 1))
    print(report.sentence, report.about, sep="\n")
    scores = report.scores.items()
    rows = [[TITLES[name], format_score(score), remark(report.agreement, name, score)] for name, score in scores]
    print_table(rows, align="<><")
    if arguments.out:
        from cubelens.engine.export.comparison import export_report

        print_written(export_report(report, arguments.out, overwrite=arguments.overwrite), arguments.out)


def _labellings(path: Path, scans: list[Path] | None, progress: Progress) -> list[Labelling]:
    """Return the labellings in a project or an image, or the one that a saved model gives on the `scans`."""
    if project := project_at(path):
        return [of_run(run) for run in load_project(project).runs if run.scans and run.model.has_labels]
    if path.suffix.lower() != ".h5":
        return [of_file(path)]
    if not scans:
        raise CubelensError(f"{path} is a model. Say with --scan what to apply it to.")
    return [of_run(load_model(path).apply(list(scans), progress=progress))]
