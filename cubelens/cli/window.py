"""Opening the window, which is what `cubelens` does with no command."""

import argparse
import gc
import sys
from pathlib import Path

from cubelens.cli.qt_libraries import check_linux_desktop
from cubelens.engine.core.errors import CubelensError


def window_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("cubelens")
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument("--demo", action="store_true")
    parser.set_defaults(run=open_window)
    return parser


def open_window(arguments: argparse.Namespace) -> int:
    for path in arguments.paths:
        if not path.exists():
            raise CubelensError(f"{path} is neither a command nor a file. See cubelens --help.")
    if sys.platform == "linux":
        check_linux_desktop()
    gc.disable()  # the window collects garbage itself, and imports are quicker without
    from cubelens.gui.shell.app import run_app

    return run_app(arguments.paths, demo=arguments.demo)
