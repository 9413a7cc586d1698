"""The `apply` and `repeat` commands."""

import argparse
import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from cubelens.api.batches import batch_runner, with_design
from cubelens.api.results import load_model
from cubelens.cli.options import (
    add_design,
    add_options,
    add_output,
    add_scans,
    given_places,
    given_settings,
    given_values,
)
from cubelens.cli.printing import print_notes, print_written, progress_bar
from cubelens.engine.analyses.association.model import AssociationModel
from cubelens.engine.analyses.association.tables import applied_table
from cubelens.engine.batch.folder import BatchFolder
from cubelens.engine.batch.records import Holdup, Outcome
from cubelens.engine.batch.running import run_batch, watch
from cubelens.engine.core.files import refuse_existing, write_files
from cubelens.engine.core.wording import counted
from cubelens.engine.export.results import DEFAULT_KINDS, export_run, exported_names, file_stems
from cubelens.engine.export.tables import write_csv
from cubelens.engine.io.grids import TABLE_SUFFIXES
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.lab.reading import read_lab_table
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.lab.table import LabTable
from cubelens.engine.model.model import Model
from cubelens.engine.model.tables import rows_table
from cubelens.engine.project import recipe
from cubelens.engine.report.table import Table
from cubelens.plugins.registry import make_plugin


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser("apply", help="apply a saved model to scans; run it again to resume")
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model.h5")
    add_scans(parser)
    add_options(parser, "tables of spectra", TableOptions)
    add_output(parser, whole_run=False)
    add_design(parser).add_argument("--project", type=Path, metavar="DIR", help="write its trait table's columns")
    parser.add_argument("--watch", action="store_true", help="go on with each new capture in the folders, until Ctrl+C")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster at this address")
    parser.set_defaults(run=apply)

    parser = subparsers.add_parser("repeat", help="do the analysis of a paper bundle again, and compare the labels")
    parser.add_argument("bundle", type=Path, metavar="BUNDLE", help="a folder with a recipe.json")
    parser.add_argument("--scans", type=Path, metavar="DIR", help="where the scans are, if they have moved")
    parser.add_argument("--out", type=Path, metavar="DIR", help="a folder for the new results")
    parser.set_defaults(run=repeat)


def apply(arguments: argparse.Namespace) -> int:
    """Apply a model to scans or tables. The exit status is 1 if any scan failed or is still waiting."""
    from tqdm import tqdm

    model = load_model(arguments.model)
    if all(path.suffix.lower() in TABLE_SUFFIXES for path in arguments.scans):
        return _apply_to_tables(model, arguments)

    def print_outcome(outcome: Outcome | Holdup) -> None:
        """Print what became of a scan. A holdup is not printed, because it is logged as a warning."""
        if isinstance(outcome, Outcome) and (outcome.status != "waiting" or outcome.remark):
            stream = sys.stderr if outcome.status == "failed" else sys.stdout
            tqdm.write(f"{outcome.name}: {outcome.status}. {outcome.remark}".strip(), stream)
            sys.stdout.flush()

    kinds, chosen = [*DEFAULT_KINDS, *arguments.also], list(given_values(ReadOptions, arguments))
    model, design = with_design(model, arguments.lab, arguments.names, arguments.project)
    batch = BatchFolder(
        arguments.out.absolute(), model, kinds, overwrite=arguments.overwrite, chosen=chosen, design=design
    )
    job = batch, given_places(arguments), batch_runner(arguments.scheduler), print_outcome
    with progress_bar() as progress:
        if arguments.watch:
            print("Watching; Ctrl+C stops.", flush=True)
            watch(*job, progress)
        outcomes = run_batch(*job, progress)
    counts = Counter(outcome.status for outcome in outcomes)
    others = "".join(f", {counts[status]} {status}" for status in ("failed", "waiting") if counts[status])
    print(f"{counted(counts['done'], 'scan')} done{others}. The results are in {arguments.out}")
    return int(bool(others))


def _apply_to_tables(model: Model, arguments: argparse.Namespace) -> int:
    read = partial(read_lab_table, options=given_settings(TableOptions, arguments))
    tables = zip(file_stems(path.stem for path in arguments.scans), map(read, arguments.scans), strict=True)
    writers = {f"{stem}_predicted.csv": partial(write_csv, rows=_predicted(model, table)) for stem, table in tables}
    print_written(write_files(arguments.out, writers, overwrite=arguments.overwrite), arguments.out)
    return 0


def _predicted(model: Model, table: LabTable) -> Table:
    if isinstance(model, AssociationModel):
        return applied_table(model, table)
    run = model.apply([table.read_like(model.preparation.axis).as_cube()])
    print_notes(run.scans[0].notes)
    return rows_table(run)


def repeat(arguments: argparse.Namespace) -> int:
    """Repeat a bundle's analysis. The exit status is 1 if any pixel differs."""
    if arguments.out:
        refuse_existing(arguments.out, exported_names([], DEFAULT_KINDS))
    with progress_bar() as progress:
        again = recipe.repeat(arguments.bundle, make_plugin, arguments.scans, progress.part(0, 0.8))
        if arguments.out:
            export_run(again.run, arguments.out, DEFAULT_KINDS, progress=progress.part(0.8, 1))
    print(again.sentence)
    return int(again.differing > 0)
