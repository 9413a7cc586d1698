"""The `cubelens` command. With no command, it opens the window."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from cubelens.cli import applying, comparing, groups, plugins, scans, traits
from cubelens.cli.analysis_command import AnalysisCommand
from cubelens.cli.associating import AssociateCommand
from cubelens.cli.console import run_without_console
from cubelens.cli.failing import fail
from cubelens.cli.fitting import ClusterCommand, DecomposeCommand, MapCommand, MatchCommand, TeachCommand, UnmixCommand
from cubelens.cli.wildcards import expand_wildcards
from cubelens.cli.window import window_parser
from cubelens.engine.analyses.catalogue import ANALYSES
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.version import VERSION
from cubelens.plugins.registry import PluginRegistry, built_in, plugin_registry
from cubelens.plugins.trial import TRIAL_OPTION, run_trial

OTHER_COMMANDS = ("info", "convert", "demo", "traits", "groups", "compare", "apply", "repeat", "plugins")
ANALYSIS_COMMANDS = {
    "decompose": DecomposeCommand,
    "match": MatchCommand,
    "unmix": UnmixCommand,
    "cluster": ClusterCommand,
    "teach": TeachCommand,
    "map": MapCommand,
    "associate": AssociateCommand,
}
"""The analyses that have options of their own. Any other gets the default command."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    argv = list(sys.argv[1:] if argv is None else argv)
    if len(argv) == 2 and argv[0] == TRIAL_OPTION:
        run_trial(Path(argv[1]))
    if sys.stdout is None or sys.stderr is None:
        return run_without_console(lambda: _run(argv))
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a Windows pipe cannot encode every file name
            stream.reconfigure(errors="replace")
    try:
        return _run(argv)
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python flushes once more as it ends, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # what a shell reports for any program whose pipe was closed


def _run(argv: list[str]) -> int:
    arguments = argparse.Namespace()
    try:
        arguments = _parse(argv)
        expand_wildcards(arguments)
        return arguments.run(arguments) or 0
    except CubelensError as error:
        return fail(error, arguments)
    except KeyboardInterrupt:
        print("cubelens: cancelled.", file=sys.stderr)
        return 130
    finally:
        sys.stdout.flush()


def _parse(argv: list[str]) -> argparse.Namespace:
    """Parse the command line, loading plugins only if it may hold or ask for their options."""
    analyses = [analysis.id for analysis in ANALYSES]
    if not argv or argv[0] not in (*analyses, *OTHER_COMMANDS, "-h", "--help", "--version"):
        return window_parser().parse_args(argv)
    if argv[0] not in analyses:
        return _command_parser().parse_args(argv)
    if not _asks_for_plugins(argv):
        arguments, unknown = _command_parser().parse_known_args(argv)
        if not unknown:
            return arguments
    parser = _command_parser(plugin_registry())
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        # The options of a plugin that failed to load are unknown too.
        parser.error("\n".join([f"unrecognized arguments: {' '.join(unknown)}", *plugin_registry().problem_messages]))
    return arguments


def _asks_for_plugins(argv: list[str]) -> bool:
    """Return whether the command line asks for help or for a measure that is not built in.

    Only --measure and --help are parsed, because a whole parser could take a plugin's option as short for one of its
    own.
    """
    parser = argparse.ArgumentParser("cubelens", add_help=False)
    parser.add_argument("--measure", nargs="?")
    parser.add_argument("-h", "--help", action="store_true")
    asked, _ = parser.parse_known_args(argv)
    return asked.help or asked.measure not in (None, *built_in().measures)


def _command_parser(known: PluginRegistry | None = None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cubelens",
        usage="cubelens [PATH ...] [--demo]\n       cubelens COMMAND ...",
        description="With no command, opens the window on the given scans, or with --demo on simulated trays.",
    )
    parser.add_argument("--version", action="version", version=f"Cubelens {VERSION}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", prog="cubelens")

    scans.add_commands(subparsers)
    for analysis in ANALYSES:
        ANALYSIS_COMMANDS.get(analysis.id, AnalysisCommand)(analysis).add_to(subparsers, known or built_in())
    for module in (traits, groups, comparing, applying, plugins):
        module.add_commands(subparsers)
    return parser
