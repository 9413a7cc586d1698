"""The `cluster`, `teach` and `map` commands."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cubelens.api.results import save_measure
from cubelens.cli.options import (
    add_measure,
    add_options,
    add_output,
    add_scans,
    given_measure,
    given_settings,
    given_sources,
    optional_measure,
)
from cubelens.cli.printing import print_notes, progress_bar
from cubelens.engine.analyses.clustering.fitting import cluster_scans
from cubelens.engine.analyses.clustering.settings import ClusterSettings
from cubelens.engine.analyses.maps.fitting import map_scans
from cubelens.engine.analyses.maps.grouping import group_units
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.teaching.fitting import teach_model
from cubelens.engine.analyses.teaching.lessons import from_file
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import refuse_existing
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import counted, percent
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import picked
from cubelens.engine.cube.opening import named_apart, open_source
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, export_run, exported_names
from cubelens.engine.lab.libraries import read_library
from cubelens.engine.model.model import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.plugins.registry import (
    DEFAULT_MEASURE,
    Catalogue,
    map_measure,
    teaching_measures,
)


def add_commands(subparsers: Any, known: Catalogue) -> None:
    parser = subparsers.add_parser("cluster", help="cluster scans with one model and export the result")
    add_scans(parser)
    add_output(parser)
    group = add_options(parser, "clustering", ClusterSettings.declared())
    group.add_argument(
        "--library",
        type=Path,
        action="append",
        metavar="FILE",
        help="start from known spectra; repeat it for several files",
    )
    group.add_argument("--spectra", nargs="+", default=[], metavar="NAME", help="which of them (default all)")
    add_options(parser, "preparation", PreparationSettings.declared())
    add_measure(parser, known, DEFAULT_MEASURE, "default %(default)s")
    parser.set_defaults(run=cluster)

    parser = subparsers.add_parser("teach", help="learn classes from a label image, classify the scans and export")
    add_scans(parser)
    parser.add_argument(
        "--labels", required=True, type=Path, metavar="FILE", help="of the first scan: labels or abundances"
    )
    parser.add_argument("--save-measure", type=Path, metavar="FILE", help="write the learned measure as JSON")
    add_output(parser)
    add_options(parser, "teaching", TeachSettings.declared())
    add_options(parser, "preparation", PreparationSettings.declared())
    add_measure(parser, known, None, "a further candidate")
    parser.set_defaults(run=teach)

    parser = subparsers.add_parser("map", help="train a SIM, MAX-SIM or SOM on scans and export the result")
    add_scans(parser)
    parser.add_argument("--clusters", type=int, metavar="K", help="group the units, and export these clusters")
    add_output(parser)
    add_options(parser, "map", MapSettings.declared())
    add_options(parser, "preparation", PreparationSettings.declared())
    add_measure(parser, known, None, f"for a SOM, default {DEFAULT_MEASURE}")
    parser.set_defaults(run=train_map)


def cluster(arguments: argparse.Namespace) -> None:
    recipe = (
        given_settings(PreparationSettings, arguments),
        given_measure(arguments),
        given_settings(ClusterSettings, arguments),
    )
    library, notes = read_library(arguments.library) if arguments.library else ((), [])
    print_notes(notes)
    library = picked(library, arguments.spectra)
    _run_and_export(arguments, lambda cubes, progress: cluster_scans(cubes, *recipe, progress, library))


def teach(arguments: argparse.Namespace) -> None:
    measures = teaching_measures([further] if (further := optional_measure(arguments)) else [])
    settings, saved = given_settings(TeachSettings, arguments), arguments.save_measure
    recipe = given_settings(PreparationSettings, arguments), measures, settings
    if saved and not settings.learns_measure:
        raise CubelensError(
            "Fuzzy labelled neural gas learns no measure. Leave out --save-measure, or change --method."
        )
    if saved and not arguments.overwrite:
        refuse_existing(saved.parent, [saved.name])

    def analyse(cubes: list[Cube], progress: Progress) -> Run:
        model = teach_model(cubes, from_file(cubes[0], arguments.labels), *recipe, progress.part(0, 0.8))
        print(*(f"{percent(score):>7}  {name}" for name, score in model.scores.items()), model.outcome, sep="\n")
        if saved:
            save_measure(model.measure, saved, overwrite=arguments.overwrite)
        return model.apply(cubes, progress=progress.part(0.8, 1))

    _run_and_export(arguments, analyse)


def train_map(arguments: argparse.Namespace) -> None:
    settings, preparation = given_settings(MapSettings, arguments), given_settings(PreparationSettings, arguments)
    measure = map_measure(settings, optional_measure(arguments))

    def analyse(cubes: list[Cube], progress: Progress) -> Run:
        run = map_scans(cubes, preparation, measure, settings, progress)
        return run if arguments.clusters is None else group_units(run, arguments.clusters)

    arguments.also = [*arguments.also, "figure-png"]  # the lattice in it is the key to the colours
    _run_and_export(arguments, analyse)


def _run_and_export(arguments: argparse.Namespace, analyse: Callable[[list[Cube], Progress], Run]) -> None:
    cubes, kinds = named_apart(list(map(open_source, given_sources(arguments)))), [*DEFAULT_KINDS, *arguments.also]
    if not arguments.overwrite:
        refuse_existing(arguments.out, exported_names((cube.name for cube in cubes), kinds))
    with progress_bar() as progress:
        run = analyse(cubes, progress.part(0, 0.8))
        written = export_run(
            run,
            arguments.out,
            kinds,
            page=given_settings(Page, arguments),
            overwrite=arguments.overwrite,
            progress=progress.part(0.8, 1),
        )
    print(run.model.title)
    print_notes(run.model.notes)
    for cube, scan in zip(cubes, run.scans, strict=True):
        print(scan.name)
        print_notes([*cube.notes, *scan.notes])
    print(f"Wrote {counted(len(written), 'file')} to {arguments.out}")
