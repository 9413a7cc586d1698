"""What each command does."""

import argparse
import gc
import sys
from collections.abc import Callable
from functools import partial

from cubelens.cli.options import (
    flag,
    given_measure,
    given_settings,
    given_sources,
    optional_measure,
)
from cubelens.cli.printing import print_notes, progress_bar
from cubelens.cli.qt_libraries import check_linux_desktop
from cubelens.engine.clustering.fitting import cluster_scans
from cubelens.engine.clustering.settings import ClusterSettings
from cubelens.engine.errors import CubelensError
from cubelens.engine.export.cubes import export_cube
from cubelens.engine.export.page import Page
from cubelens.engine.export.results import DEFAULT_KINDS, export_run, exported_names
from cubelens.engine.files import FilesExist, refuse_existing, write_files
from cubelens.engine.io.captures import AmbiguousReference
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.formats.envi import IncompleteFile
from cubelens.engine.io.formats.layout import UnclearLayout
from cubelens.engine.io.library import picked, read_library
from cubelens.engine.io.opening import open_source
from cubelens.engine.lab.reading import SeveralSheets
from cubelens.engine.maps.fitting import map_scans
from cubelens.engine.maps.grouping import group_units
from cubelens.engine.maps.settings import MapSettings
from cubelens.engine.model import Run
from cubelens.engine.preparation import quality
from cubelens.engine.preparation.bands import band_notes, kept_bands
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.progress import Progress
from cubelens.engine.project.measure_file import write_measure_file
from cubelens.engine.teaching.fitting import teach_model
from cubelens.engine.teaching.lessons import from_file
from cubelens.engine.teaching.settings import TeachSettings
from cubelens.engine.wording import counted, listed, percent
from cubelens.plugins import check_measure
from cubelens.plugins.discovery import user_folder
from cubelens.plugins.registry import catalogue, map_measure, plugins_named, teaching_measures


def open_window(arguments: argparse.Namespace) -> int:
    for path in arguments.paths:
        if not path.exists():
            raise CubelensError(f"{path} is neither a command nor a file. See cubelens --help.")
    if sys.platform == "linux":
        check_linux_desktop()
    gc.disable()  # the window collects garbage itself, and imports are quicker without
    from cubelens.gui.app import run_app

    return run_app(arguments.paths, demo=arguments.demo)


def info(arguments: argparse.Namespace) -> int:
    settings, status = given_settings(PreparationSettings, arguments), 0
    for source in given_sources(arguments):
        try:
            _describe(open_source(source), settings)
        except CubelensError as error:
            status = fail(error, arguments)
    return status


def _describe(cube: Cube, settings: PreparationSettings) -> None:
    kept = kept_bands(cube, settings)
    facts = {
        "Size": quality.size_text(cube),
        "Wavelengths": quality.wavelength_text(cube),
        "Stored as": f"{cube.raster.dtype.name}, {cube.raster.interleave.upper()}",
        "Values": "of unknown kind" if cube.quantity == "value" else cube.quantity,
        "White": getattr(cube.source, "white", None) or "none",
        "Dark": getattr(cube.source, "dark", None) or "none",
        "White's dark": getattr(cube.source, "white_dark", None),
        "Bands used": f"{kept.sum()} of {len(kept)}",
    }
    print(cube.name)
    print(*(f"  {name + ':':<14}{fact}" for name, fact in facts.items() if fact), sep="\n")
    saturation = quality.saturation_notes(quality.saturated_pixels(cube, kept))
    print_notes([*cube.notes, *band_notes(cube, settings), *saturation])


def demo(arguments: argparse.Namespace) -> None:
    from cubelens.engine.demo.writing import TRAYS, write_demo

    with progress_bar() as progress:
        write_demo(arguments.folder, progress)
    print(f"Wrote {counted(len(TRAYS), 'simulated capture')}, a lab table and the truth to {arguments.folder}")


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


def convert(arguments: argparse.Namespace) -> None:
    source, *others = given_sources(arguments)
    if others:
        raise CubelensError("Cubes are exported one at a time.")
    crop = tuple(slice(*(ends or [None])) for ends in (arguments.lines, arguments.samples))
    settings = given_settings(PreparationSettings, arguments)
    with progress_bar() as progress:
        cube = open_source(source, progress.part(0, 0.2))
        written = export_cube(
            cube,
            arguments.out,
            settings,
            prepared=arguments.prepared or bool(settings.changed()),
            crop=(crop[0], crop[1]),
            overwrite=arguments.overwrite,
            progress=progress.part(0.2, 1),
        )
    print_notes(cube.notes)
    print(f"Wrote {listed(map(str, written))}")


def teach(arguments: argparse.Namespace) -> None:
    measures = teaching_measures([further] if (further := optional_measure(arguments)) else [])
    recipe = given_settings(PreparationSettings, arguments), measures, given_settings(TeachSettings, arguments)

    def analyse(cubes: list[Cube], progress: Progress) -> Run:
        model = teach_model(cubes, from_file(cubes[0], arguments.labels), *recipe, progress.part(0, 0.8))
        print(*(f"{percent(score):>7}  {name}" for name, score in model.scores.items()), model.outcome, sep="\n")
        if arguments.save_measure:
            save = partial(write_measure_file, model.measure)
            write_files(
                arguments.save_measure.parent, {arguments.save_measure.name: save}, overwrite=arguments.overwrite
            )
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


def list_plugins(_: argparse.Namespace) -> None:
    for plugin in catalogue().plugins:
        print(
            f"{plugin.kind.id:18}{plugin.name:30}{plugin.origin}" if plugin.kind else f"{'FAILED':18}{plugin.problem}"
        )
    print(f"Your plugin folder is {user_folder()}")


def check_plugin(arguments: argparse.Namespace) -> int:
    status = 0
    for plugin in plugins_named(arguments.plugin):
        if plugin.kind is None:
            raise CubelensError(plugin.problem)
        print(report := check_measure(plugin.kind))
        status |= not report.ok
    return status


def _run_and_export(arguments: argparse.Namespace, analyse: Callable[[list[Cube], Progress], Run]) -> None:
    cubes, kinds = list(map(open_source, given_sources(arguments))), [*DEFAULT_KINDS, *arguments.also]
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


def fail(error: CubelensError, arguments: argparse.Namespace) -> int:
    print(f"cubelens: {error}{_hint(error, arguments)}", file=sys.stderr)
    return 1


def _hint(error: CubelensError, arguments: argparse.Namespace) -> str:
    if isinstance(error, FilesExist):
        return " Choose another folder" + (", or pass --overwrite." if "overwrite" in arguments else ".")
    if isinstance(error, SeveralSheets):
        return " Choose one with --sheet NAME."
    if isinstance(error, UnclearLayout):
        return f" For example: {flag(error.option)} {error.example!r}"
    if isinstance(error, AmbiguousReference):
        return f" Use {flag(error.role)} FILE."
    if isinstance(error, IncompleteFile) and error.lines:
        return " To read the whole lines, pass --allow-incomplete."
    return ""
