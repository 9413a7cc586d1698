"""The `cubelens` command. With no command, it opens the window."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from cubelens.cli import applying, associating, commands, comparing
from cubelens.cli.options import (
    add_measure,
    add_options,
    add_output,
    add_scans,
)
from cubelens.engine.clustering.settings import ClusterSettings
from cubelens.engine.errors import CubelensError
from cubelens.engine.maps.settings import MapSettings
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.teaching.settings import TeachSettings
from cubelens.engine.version import VERSION
from cubelens.plugins.registry import DEFAULT_MEASURE, catalogue, new_plugin

COMMANDS = ("info", "convert", "demo", "cluster", "teach", "map", "associate", "compare", "apply", "repeat", "plugins")


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a Windows pipe cannot encode every file name
            stream.reconfigure(errors="replace")
    # The window loads plugins in the background; only the commands need them for their options.
    parser = _command_parser() if argv and argv[0] in (*COMMANDS, "-h", "--help", "--version") else _window_parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        # The options of a plugin that failed to load are unknown too.
        parser.error("\n".join([f"unrecognized arguments: {' '.join(unknown)}", *catalogue().complaints]))
    try:
        return arguments.run(arguments) or 0
    except CubelensError as error:
        return commands.fail(error, arguments)
    except KeyboardInterrupt:
        print("cubelens: cancelled.", file=sys.stderr)
        return 130


def _window_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cubelens")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--demo", action="store_true")
    parser.set_defaults(run=commands.open_window)
    return parser


def _command_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cubelens",
        usage="cubelens [PATH ...] [--demo]\n       cubelens COMMAND ...",
        description="With no command, opens the window on the given scans, or with --demo on simulated trays.",
    )
    parser.add_argument("--version", action="version", version=f"Cubelens {VERSION}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", prog="cubelens")

    info = subparsers.add_parser("info", help="print a scan's size, wavelengths, references and notes")
    add_scans(info)
    add_options(info, "preparation", PreparationSettings.declared())
    info.set_defaults(run=commands.info)

    convert = subparsers.add_parser("convert", help="write a scan as a calibrated, prepared or cropped cube")
    add_scans(convert)
    convert.add_argument("--out", required=True, type=Path, metavar="FILE", help="a .hdr for ENVI, or a .h5")
    convert.add_argument("--overwrite", action="store_true", help="replace files that are already there")
    convert.add_argument("--prepared", action="store_true", help="as analyses see it; implied by a preparation option")
    for axis in ("lines", "samples"):
        convert.add_argument(f"--{axis}", nargs=2, type=int, metavar=("START", "STOP"), help="from 0, without STOP")
    add_options(convert, "preparation", PreparationSettings.declared())
    convert.set_defaults(run=commands.convert)

    demo = subparsers.add_parser("demo", help="write simulated captures and their lab table")
    demo.add_argument("folder", type=Path, metavar="DIR")
    demo.set_defaults(run=commands.demo)

    cluster = subparsers.add_parser("cluster", help="cluster scans with one model and export the result")
    add_scans(cluster)
    add_output(cluster)
    group = add_options(cluster, "clustering", ClusterSettings.declared())
    group.add_argument("--library", type=Path, metavar="FILE", help="start from the spectra of an ENVI library")
    group.add_argument("--spectra", nargs="+", default=[], metavar="NAME", help="which of them (default all)")
    add_options(cluster, "preparation", PreparationSettings.declared())
    add_measure(cluster, DEFAULT_MEASURE, "default %(default)s")
    cluster.set_defaults(run=commands.cluster)

    teach = subparsers.add_parser("teach", help="learn classes from a label image, classify the scans and export")
    add_scans(teach)
    teach.add_argument(
        "--labels", required=True, type=Path, metavar="FILE", help="of the first scan: labels or abundances"
    )
    teach.add_argument("--save-measure", type=Path, metavar="FILE", help="write the learned measure as JSON")
    add_output(teach)
    add_options(teach, "teaching", TeachSettings.declared())
    add_options(teach, "preparation", PreparationSettings.declared())
    add_measure(teach, None, "a further candidate")
    teach.set_defaults(run=commands.teach)

    feature_map = subparsers.add_parser("map", help="train a SIM, MAX-SIM or SOM on scans and export the result")
    add_scans(feature_map)
    feature_map.add_argument("--clusters", type=int, metavar="K", help="group the units, and export these clusters")
    add_output(feature_map)
    add_options(feature_map, "map", MapSettings.declared())
    add_options(feature_map, "preparation", PreparationSettings.declared())
    add_measure(feature_map, None, f"for a SOM, default {DEFAULT_MEASURE}")
    feature_map.set_defaults(run=commands.train_map)

    associating.add_command(subparsers)
    comparing.add_command(subparsers)

    plugins = subparsers.add_parser("plugins", help="list, create and check measures")
    plugins.set_defaults(run=commands.list_plugins)
    actions = plugins.add_subparsers(metavar="ACTION")
    actions.add_parser("list", help="each measure with its origin and status (the default)")
    new = actions.add_parser("new", help="write a working plugin into your plugin folder")
    new.add_argument("name")
    new.set_defaults(run=lambda arguments: print(f"Wrote {new_plugin(arguments.name)}"))
    check = actions.add_parser("check", help="try a file's measures, or one by id, against the contract")
    check.add_argument("plugin", metavar="FILE")
    check.set_defaults(run=commands.check_plugin)

    applying.add_commands(subparsers)
    return parser
