"""The `info`, `convert` and `demo` commands."""

import argparse
from pathlib import Path
from typing import Any

from cubelens.cli.failing import fail
from cubelens.cli.options import (
    add_overwrite,
    add_preparation,
    add_scans,
    given_preparation,
    given_sources,
)
from cubelens.cli.printing import print_notes, progress_bar
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.opening import open_source
from cubelens.engine.export.cubes import export_cube
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.preparation import quality
from cubelens.engine.preparation.bands import band_notes, kept_bands
from cubelens.engine.preparation.settings import PreparationSettings


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser("info", help="print a scan's size, wavelengths, references and notes")
    add_scans(parser)
    add_preparation(parser)
    parser.set_defaults(run=info)

    parser = subparsers.add_parser("convert", help="write a scan as a calibrated, prepared or cropped cube")
    add_scans(parser)
    parser.add_argument("--out", required=True, type=Path, metavar="FILE", help="a .hdr for ENVI, or a .h5")
    add_overwrite(parser)
    parser.add_argument("--prepared", action="store_true", help="as analyses see it; implied by a preparation option")
    for axis in ("lines", "samples"):
        parser.add_argument(f"--{axis}", nargs=2, type=int, metavar=("START", "STOP"), help="from 0, without STOP")
    add_preparation(parser)
    parser.set_defaults(run=convert)

    parser = subparsers.add_parser("demo", help="write simulated captures and their lab table")
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--trial", action="store_true", help="write a trial of two genotypes and treatments over days")
    parser.set_defaults(run=demo)


def info(arguments: argparse.Namespace) -> int:
    settings, status = given_preparation(arguments), 0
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
        "Wavelengths": cube.axis.span(),
        "Stored as": f"{cube.raster.dtype.name}, {cube.raster.interleave.upper()}",
        "Values": "of unknown kind" if cube.quantity is Quantity.UNKNOWN else cube.quantity,
        "White": getattr(cube.source, "white", None) or "none",
        "Dark": getattr(cube.source, "dark", None) or "none",
        "White's dark": getattr(cube.source, "white_dark", None),
        "Bands used": f"{kept.sum()} of {len(kept)}",
    }
    print(cube.name)
    print(*(f"  {name + ':':<14}{fact}" for name, fact in facts.items() if fact), sep="\n")
    saturation = quality.saturation_notes(quality.saturated_pixels(cube, kept))
    print_notes([*cube.notes, *band_notes(cube, settings), *saturation])


def convert(arguments: argparse.Namespace) -> None:
    source, *others = given_sources(arguments)
    if others:
        raise CubelensError("Cubes are exported one at a time.")
    crop = slice(*arguments.lines or [None]), slice(*arguments.samples or [None])
    settings = given_preparation(arguments)
    with progress_bar() as progress:
        cube = open_source(source, progress.part(0, 0.2))
        written = export_cube(
            cube,
            arguments.out,
            settings,
            prepared=arguments.prepared or settings != PreparationSettings(),
            crop=crop,
            overwrite=arguments.overwrite,
            progress=progress.part(0.2, 1),
        )
    print_notes(cube.notes)
    print(f"Wrote {listed(map(str, written))}")


def demo(arguments: argparse.Namespace) -> None:
    from cubelens.engine.demo.trial import CAPTURES, write_trial
    from cubelens.engine.demo.writing import TRAYS, write_demo

    write, count = (write_trial, len(CAPTURES)) if arguments.trial else (write_demo, len(TRAYS))
    with progress_bar() as progress:
        write(arguments.folder, progress)
    print(f"Wrote {counted(count, 'simulated capture')}, a lab table and the truth to {arguments.folder}")
