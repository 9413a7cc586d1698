"""The commands of the analyses that work on scans, each with the options that only it has."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from cubelens.cli.analysis_command import AnalysisCommand
from cubelens.cli.printing import print_notes
from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.analyses.maps.grouping import group_units
from cubelens.engine.analyses.teaching.analysis import TeachingInputs
from cubelens.engine.analyses.teaching.label_sources import from_file
from cubelens.engine.analyses.teaching.model import TaughtModel
from cubelens.engine.analyses.teaching.settings import TeachSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import refuse_existing
from cubelens.engine.core.measure import DEFAULT_MEASURE
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.wording import percent
from cubelens.engine.cube.library import select_spectra
from cubelens.engine.lab.libraries import read_library
from cubelens.engine.model.run import Run


class DecomposeCommand(AnalysisCommand):
    help = "find the components of scans, by PCA or MNF, and export their scores"


class LibraryCommand(AnalysisCommand):
    """The command of an analysis that takes known spectra."""

    library_help, needs_library = "", False

    def add_settings(self, group: Any) -> None:
        text = f"{self.library_help}; repeat it for several files"
        group.add_argument(
            "--library", type=Path, action="append", metavar="FILE", required=self.needs_library, help=text
        )
        group.add_argument("--spectra", nargs="+", default=[], metavar="NAME", help="which of them (default all)")

    def inputs(self, arguments: argparse.Namespace, settings: Any) -> Inputs:
        inputs = super().inputs(arguments, settings)
        library, notes = read_library(arguments.library) if arguments.library else ((), [])
        print_notes(notes)
        return replace(inputs, library=select_spectra(library, arguments.spectra))


class MatchCommand(LibraryCommand):
    help = "label each pixel by its nearest known spectrum, and export"
    library_help, needs_library = "the known spectra", True


class UnmixCommand(LibraryCommand):
    help = "find how much of each material the pixels hold, and export"
    library_help = "known endmembers, in place of those found in the scans"

    def inputs(self, arguments: argparse.Namespace, settings: Any) -> Inputs:
        if arguments.library and arguments.endmembers is not None:
            raise CubelensError(
                "Give either --endmembers or --library, and not both. --spectra chooses among a library's spectra."
            )
        return super().inputs(arguments, settings)


class ClusterCommand(LibraryCommand):
    help = "cluster scans with one model and export the result"
    settings_title, library_help = "clustering", "start from known spectra"


class TeachCommand(AnalysisCommand):
    help = "learn classes from a label image, classify the scans and export"
    settings_title = "teaching"
    default_measure, measure_help = None, "a further candidate"

    def add_inputs(self, parser: argparse.ArgumentParser) -> None:
        super().add_inputs(parser)
        parser.add_argument(
            "--labels", required=True, type=Path, metavar="FILE", help="of the first scan: labels or abundances"
        )
        parser.add_argument("--save-measure", type=Path, metavar="FILE", help="write the learned measure as JSON")

    def inputs(self, arguments: argparse.Namespace, settings: TeachSettings) -> Inputs:
        if (saved := arguments.save_measure) and not settings.learns_measure:
            raise CubelensError(
                "Fuzzy labelled neural gas learns no measure. Leave out --save-measure, or change --method."
            )
        if saved and not arguments.overwrite:
            refuse_existing(saved.parent, [saved.name])
        return super().inputs(arguments, settings)

    def analyse(self, arguments: argparse.Namespace, inputs: Inputs, settings: Any, progress: Progress) -> Run:
        labels, candidates = from_file(inputs.cubes[0], arguments.labels), [inputs.measure] if inputs.measure else []
        inputs = TeachingInputs(**vars(inputs), labels=labels, candidates=candidates)
        run = self.analysis.run(inputs, settings, progress)
        model = cast(TaughtModel, run.model)
        print(*(f"{percent(score):>7}  {name}" for name, score in model.scores.items()), model.outcome, sep="\n")
        if arguments.save_measure:
            from cubelens.api.results import save_measure  # no other analysis needs all that this imports

            save_measure(model.measure, arguments.save_measure, overwrite=arguments.overwrite)
        return run


class MapCommand(AnalysisCommand):
    help = "train a SIM, MAX-SIM or SOM on scans and export the result"
    settings_title = "map"
    default_measure, measure_help = None, f"for a SOM, default {DEFAULT_MEASURE}"
    further_kinds = ("figure-png",)  # the lattice in it is the key to the colours

    def add_inputs(self, parser: argparse.ArgumentParser) -> None:
        super().add_inputs(parser)
        parser.add_argument("--clusters", type=int, metavar="K", help="group the units, and export these clusters")

    def analyse(self, arguments: argparse.Namespace, inputs: Inputs, settings: Any, progress: Progress) -> Run:
        run = self.analysis.run(inputs, settings, progress)
        return run if arguments.clusters is None else group_units(run, arguments.clusters)
