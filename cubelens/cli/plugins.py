"""The `plugins` command."""

import argparse
from pathlib import Path
from typing import Any

from cubelens.engine.core.errors import CubelensError
from cubelens.plugins.creating import new_plugin
from cubelens.plugins.discovery import user_folder
from cubelens.plugins.kinds import KINDS, check_plugin
from cubelens.plugins.reader_checks import reader_of
from cubelens.plugins.registry import find_plugins, plugin_registry


def add_commands(subparsers: Any) -> None:
    parser = subparsers.add_parser("plugins", help="list, create and check measures, transforms and readers")
    parser.set_defaults(run=list_plugins)
    actions = parser.add_subparsers(metavar="ACTION")
    actions.add_parser("list", help="each plugin with its kind, origin and status (the default)")
    new = actions.add_parser("new", help="write a working plugin into your plugin folder")
    new.add_argument("name")
    new.add_argument("--kind", choices=KINDS, default="measure", help="default measure")
    new.set_defaults(run=lambda arguments: print(f"Wrote {new_plugin(KINDS[arguments.kind], arguments.name)}"))
    check = actions.add_parser("check", help="try a file's plugins, or one by id, against the contract")
    check.add_argument("plugin", metavar="FILE")
    check.add_argument("--sample", type=Path, metavar="SCAN", help="a file or folder for a reader to read")
    check.set_defaults(run=check_plugins)


def list_plugins(_: argparse.Namespace) -> None:
    for plugin in plugin_registry().plugins:
        cls = plugin.cls
        print(
            f"{cls.id:17} {plugin.name:29} {cls.noun:10} {plugin.origin}" if cls else f"{'FAILED':18}{plugin.problem}"
        )
    print(f"Your plugin folder is {user_folder()}")


def check_plugins(arguments: argparse.Namespace) -> int:
    status, classes, sample = 0, [], arguments.sample
    for plugin in find_plugins(arguments.plugin):
        if plugin.cls is None:
            raise CubelensError(plugin.problem)
        classes.append(plugin.cls)
    # Of several readers in a file, only the sample's own is tried on it. If there is none, each must say why.
    owner = sample and reader_of(sample, classes)
    for cls in classes:
        print(report := check_plugin(cls, sample if owner in (cls, None) else None))
        status |= not report.ok
    return status
