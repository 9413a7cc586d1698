"""Parsing a command line. Only the command that it names is imported and given its options."""

import argparse
from collections.abc import Sequence
from importlib import import_module
from pkgutil import resolve_name

from cubelens.cli.window import window_parser
from cubelens.engine.analyses.catalogue import ANALYSES
from cubelens.engine.core.version import VERSION
from cubelens.plugins.registry import PluginRegistry, built_in, plugin_registry

OTHER_COMMANDS = {
    "info": "scans",
    "convert": "scans",
    "demo": "scans",
    "traits": "traits",
    "groups": "groups",
    "compare": "comparing",
    "apply": "applying",
    "repeat": "applying",
    "plugins": "plugins",
}
"""The commands that are no analyses, each with the module that adds it."""
ANALYSIS_COMMANDS = {
    "decompose": "fitting:DecomposeCommand",
    "match": "fitting:MatchCommand",
    "unmix": "fitting:UnmixCommand",
    "cluster": "fitting:ClusterCommand",
    "teach": "fitting:TeachCommand",
    "map": "fitting:MapCommand",
    "associate": "associating:AssociateCommand",
}
"""The analyses that have options of their own. Any other gets the default command."""


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse the command line, loading plugins only if it may hold or ask for their options."""
    command, analyses = argv[0] if argv else "", [analysis.id for analysis in ANALYSES]
    if command in ("-h", "--help", "--version"):
        return _parser(["info", *analyses, *OTHER_COMMANDS], built_in()).parse_args(argv)  # those for scans lead
    if command in OTHER_COMMANDS:
        return _parser([command], built_in()).parse_args(argv)
    if command not in analyses:
        return window_parser().parse_args(argv)
    if not _asks_for_plugins(argv):
        arguments, unknown = _parser([command], built_in()).parse_known_args(argv)
        if not unknown:
            return arguments
    parser = _parser([command], plugin_registry())
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        # The options of a plugin that failed to load are unknown too.
        parser.error("\n".join([f"unrecognized arguments: {' '.join(unknown)}", *plugin_registry().problem_messages]))
    return arguments


def _asks_for_plugins(argv: Sequence[str]) -> bool:
    """Return whether the command line asks for help or for a measure that is not built in.

    Only --measure and --help are parsed, because a whole parser could take a plugin's option as short for one of its
    own.
    """
    parser = argparse.ArgumentParser("cubelens", add_help=False)
    parser.add_argument("--measure", nargs="?")
    parser.add_argument("-h", "--help", action="store_true")
    asked, _ = parser.parse_known_args(argv)
    return asked.help or asked.measure not in (None, *built_in().measures)


def _parser(commands: Sequence[str], known: PluginRegistry) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cubelens",
        usage="cubelens [PATH ...] [--demo]\n       cubelens COMMAND ...",
        description="With no command, opens the window on the given scans, or with --demo on simulated trays.",
    )
    parser.add_argument("--version", action="version", version=f"Cubelens {VERSION}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", prog="cubelens")

    analyses = {analysis.id: analysis for analysis in ANALYSES}
    for command in commands:
        if command in analyses:
            path = ANALYSIS_COMMANDS.get(command, "analysis_command:AnalysisCommand")
            resolve_name(f"cubelens.cli.{path}")(analyses[command]).add_to(subparsers, known)
        elif command not in subparsers.choices:  # one module may add several
            import_module(f"cubelens.cli.{OTHER_COMMANDS[command]}").add_commands(subparsers)
    return parser
