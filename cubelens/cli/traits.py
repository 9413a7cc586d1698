"""The `traits` command."""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

from cubelens.api.results import load_model, load_project
from cubelens.api.trait_sources import chosen_sources
from cubelens.cli.options import (
    add_design,
    add_options,
    add_overwrite,
    add_scans,
    flag,
    given_reading_options,
    given_settings,
    given_sources,
    given_values,
)
from cubelens.cli.printing import print_notes, progress_bar
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import refuse_existing, write_files
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.cube.opening import open_source
from cubelens.engine.export.tables import write_table
from cubelens.engine.lab.design import LINKS
from cubelens.engine.project.applying import with_objects
from cubelens.engine.project.experiment import Experiment
from cubelens.engine.project.folder import project_at
from cubelens.engine.selection.settings import OutlineSettings
from cubelens.engine.traits.measuring import trait_table
from cubelens.engine.traits.shape import SHAPES


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser("traits", help="write the trait table of a project, or of the objects in some scans")
    add_scans(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a .csv or a .xlsx")
    add_overwrite(parser)
    parser.add_argument("--long", action="store_true", help="write a row for each object and trait")
    group = parser.add_argument_group("columns; each option can be repeated")
    group.add_argument("--model", action="append", default=[], type=Path, help="gives fractions or predictions")
    group.add_argument("--index", action="append", default=[], metavar="[TITLE=]INDEX", help="a name or a formula")
    group.add_argument("--shape", action="append", default=[], choices=list(SHAPES))
    group.add_argument("--spots", action="append", default=[], metavar="CLUSTER", help="count this cluster's spots")
    group.add_argument("--spectra", action="store_true", help="end with the mean spectrum")
    group.add_argument("--pixel-size", nargs="+", type=float, metavar="MM", help="or along the scan, and across it")
    add_design(parser).add_argument("--link", choices=list(LINKS), help="which objects are one plant")
    add_options(parser, "objects", OutlineSettings)
    parser.set_defaults(run=traits)


def traits(arguments: argparse.Namespace) -> None:
    out = arguments.out
    if out.suffix.lower() not in (".csv", ".xlsx"):
        raise CubelensError(f"The table is written as .csv or .xlsx, and {out.name} is neither.")
    if arguments.long and arguments.spectra:
        raise CubelensError("The long table holds no spectra. Leave out --long or --spectra.")
    if not arguments.overwrite:
        refuse_existing(out.parent, [out.name])
    indices = _indices(arguments.index)
    with progress_bar() as progress, warnings.catch_warnings(record=True) as caught:
        sources = chosen_sources(
            _experiment(arguments, progress.part(0, 0.5)),
            runs=list(map(load_model, arguments.model)),
            indices=indices,
            lab=arguments.lab or None,
            shapes=arguments.shape,
            spots=arguments.spots,
            pixel_size=arguments.pixel_size,
            names=arguments.names,
            link=arguments.link,
            progress=progress.part(0.5, 0.7),
        )
        table = trait_table(sources, progress.part(0.7, 1), spectra=arguments.spectra, dated=False)
    write = partial(write_table, table=table.long() if arguments.long else table.wide())
    write_files(out.parent, {out.name: write}, overwrite=arguments.overwrite)
    print_notes([str(warning.message) for warning in caught])
    print(f"Wrote {counted(len(table.places), 'object')} to {out}")


def _indices(texts: list[str]) -> dict[str, str]:
    """Return each index's name or formula by the title of its column."""
    indices: dict[str, str] = {}
    for typed, _, index in (text.rpartition("=") for text in texts):
        if indices.setdefault(title := typed.strip() or index, index) != index:
            raise CubelensError(f"Two indices are titled {title}. Give each its own title.")
    return indices


def _experiment(arguments: argparse.Namespace, progress: Progress) -> Experiment:
    if len(arguments.scans) == 1 and (project := project_at(arguments.scans[0])):
        if given := [*given_values(OutlineSettings, arguments), *given_reading_options(arguments)]:
            raise CubelensError(
                "A project keeps its own objects, and its own way to read its scans. "
                f"Leave out {listed(map(flag, given), len(given))}, or name the scans instead of the project."
            )
        return load_project(project)
    cubes = [open_source(source, step) for source, step in progress.part(0, 0.3).each(given_sources(arguments))]
    experiment, outline = Experiment().with_cubes(cubes), given_settings(OutlineSettings, arguments)
    return experiment.with_scans(*with_objects(experiment.scans, outline, None, None, progress.part(0.3, 1)))
