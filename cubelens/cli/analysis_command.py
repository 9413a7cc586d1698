"""The command that any analysis gets from its entry in the catalogue."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from cubelens.cli.options import (
    add_measure,
    add_options,
    add_output,
    add_preparation,
    add_scans,
    flag,
    given_measure,
    given_preparation,
    given_reading_options,
    given_settings,
    given_sources,
)
from cubelens.cli.printing import print_notes, print_written, progress_bar
from cubelens.engine.analyses.analysis import Analysis, Inputs
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import refuse_existing
from cubelens.engine.core.measure import DEFAULT_MEASURE
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import open_source, with_distinct_names
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, export_run, exported_names
from cubelens.engine.io.grids import TABLE_SUFFIXES
from cubelens.engine.lab.reading import read_lab_table
from cubelens.engine.model.run import Run
from cubelens.plugins.registry import PluginRegistry, make_measure


class AnalysisCommand:
    """A command that opens scans, runs an analysis and exports its result.

    A subclass adds what only its analysis has.
    """

    help = "analyse scans with one model and export the result"
    settings_title = "settings"
    default_measure: str | None = DEFAULT_MEASURE
    measure_help = "default %(default)s"
    further_kinds: tuple[str, ...] = ()
    """The kinds of export that it writes besides the usual ones."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis

    def add_to(self, subparsers: Any, known: PluginRegistry) -> None:
        parser = subparsers.add_parser(self.analysis.id, help=self.help)
        self.add_inputs(parser)
        add_output(parser)
        self.add_settings(add_options(parser, self.settings_title, self.analysis.settings))
        add_preparation(parser)
        if self.analysis.takes_measure:
            add_measure(parser, known, self.default_measure, self.measure_help)
        parser.set_defaults(run=self.run)

    def add_inputs(self, parser: argparse.ArgumentParser) -> None:
        add_scans(parser)

    def add_settings(self, group: Any) -> None:
        """Add options beside those of the declared settings."""

    def inputs(self, arguments: argparse.Namespace, settings: Any) -> Inputs:
        """Return all inputs but the cubes, so that a wrong option is refused before any scan is opened."""
        measure = given_measure(arguments) if self.analysis.takes_measure else None
        return Inputs((), given_preparation(arguments), make_measure, measure)

    def analyse(self, arguments: argparse.Namespace, inputs: Inputs, settings: Any, progress: Progress) -> Run:
        return self.analysis.run(inputs, settings, progress)

    def run(self, arguments: argparse.Namespace) -> None:
        settings, page = given_settings(self.analysis.settings, arguments), given_settings(Page, arguments)
        inputs = self.inputs(arguments, settings)
        cubes = self.cubes(arguments)
        if not arguments.overwrite:
            refuse_existing(arguments.out, exported_names([cube.name for cube in cubes], self.kinds(arguments)))
        with progress_bar() as progress:
            run = self.analyse(arguments, replace(inputs, cubes=cubes), settings, progress.part(0, 0.8))
            written = self.export(arguments, run, page, progress.part(0.8, 1))
        print(run.model.title)
        print_notes(run.model.notes)
        for cube, scan in zip(cubes, run.scans, strict=True):
            print(scan.name)
            print_notes([*cube.notes, *scan.notes])
        print_written(written, arguments.out)

    def cubes(self, arguments: argparse.Namespace) -> list[Cube]:
        """Open the scans, or else the tables of spectra."""
        tables = [path for path in arguments.scans if path.suffix.lower() in TABLE_SUFFIXES and path.is_file()]
        if not tables:
            return with_distinct_names(list(map(open_source, given_sources(arguments))))
        if len(tables) < len(arguments.scans):
            raise CubelensError("Give either scans or tables of spectra, and not both.")
        if given := given_reading_options(arguments):
            raise CubelensError(
                f"A table of spectra is read as it is. Leave out {listed(map(flag, given), len(given))}."
            )
        return with_distinct_names([read_lab_table(path).as_cube() for path in tables])

    def kinds(self, arguments: argparse.Namespace) -> list[str]:
        """Return the kinds of file to export."""
        return [*DEFAULT_KINDS, *arguments.also, *self.further_kinds]

    def export(self, arguments: argparse.Namespace, run: Run, page: Page, progress: Progress) -> list[Path]:
        kinds = self.kinds(arguments)
        return export_run(run, arguments.out, kinds, page=page, overwrite=arguments.overwrite, progress=progress)
