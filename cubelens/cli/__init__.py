"""The `cubelens` command. With no command, it opens the window."""

import argparse
import sys
from collections.abc import Sequence

from cubelens.cli import applying, associating, comparing, fitting, plugins, scans
from cubelens.cli.failing import fail
from cubelens.cli.window import window_parser
from cubelens.engine.errors import CubelensError
from cubelens.engine.version import VERSION
from cubelens.plugins.registry import catalogue

COMMANDS = ("info", "convert", "demo", "cluster", "teach", "map", "associate", "compare", "apply", "repeat", "plugins")


def main(argv: Sequence[str] | None = None) -> int:
    argv = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a Windows pipe cannot encode every file name
            stream.reconfigure(errors="replace")
    # The window loads plugins in the background; only the commands need them for their options.
    parser = _command_parser() if argv and argv[0] in (*COMMANDS, "-h", "--help", "--version") else window_parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        # The options of a plugin that failed to load are unknown too.
        parser.error("\n".join([f"unrecognized arguments: {' '.join(unknown)}", *catalogue().complaints]))
    try:
        return arguments.run(arguments) or 0
    except CubelensError as error:
        return fail(error, arguments)
    except KeyboardInterrupt:
        print("cubelens: cancelled.", file=sys.stderr)
        return 130


def _command_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cubelens",
        usage="cubelens [PATH ...] [--demo]\n       cubelens COMMAND ...",
        description="With no command, opens the window on the given scans, or with --demo on simulated trays.",
    )
    parser.add_argument("--version", action="version", version=f"Cubelens {VERSION}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", prog="cubelens")

    for module in (scans, fitting, associating, comparing, applying, plugins):
        module.add_commands(subparsers)
    return parser
