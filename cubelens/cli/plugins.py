"""The `plugins` command."""

import argparse
from typing import Any

from cubelens.engine.core.errors import CubelensError
from cubelens.plugins import check_measure
from cubelens.plugins.discovery import user_folder
from cubelens.plugins.registry import find_plugins, new_plugin, plugin_registry


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser("plugins", help="list, create and check measures")
    parser.set_defaults(run=list_plugins)
    actions = parser.add_subparsers(metavar="ACTION")
    actions.add_parser("list", help="each measure with its origin and status (the default)")
    new = actions.add_parser("new", help="write a working plugin into your plugin folder")
    new.add_argument("name")
    new.set_defaults(run=lambda arguments: print(f"Wrote {new_plugin(arguments.name)}"))
    check = actions.add_parser("check", help="try a file's measures, or one by id, against the contract")
    check.add_argument("plugin", metavar="FILE")
    check.set_defaults(run=check_plugin)


def list_plugins(_: argparse.Namespace) -> None:
    for plugin in plugin_registry().plugins:
        kind = plugin.kind
        print(f"{kind.id:18}{plugin.name:30}{plugin.origin}" if kind else f"{'FAILED':18}{plugin.problem}")
    print(f"Your plugin folder is {user_folder()}")


def check_plugin(arguments: argparse.Namespace) -> int:
    status = 0
    for plugin in find_plugins(arguments.plugin):
        if plugin.kind is None:
            raise CubelensError(plugin.problem)
        print(report := check_measure(plugin.kind))
        status |= not report.ok
    return status
