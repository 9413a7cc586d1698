"""Telling the user what went wrong, and which option gets past it."""

import argparse
import sys

from cubelens.cli.options import flag
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.files import FilesExist
from cubelens.engine.cube.reference_search import AmbiguousReference
from cubelens.engine.cube.verdict import UnclearQuantity
from cubelens.engine.io.formats.layout import UnclearLayout
from cubelens.engine.io.formats.stored import IncompleteFile
from cubelens.engine.lab.merging import NoSharedIds
from cubelens.engine.lab.reading import SeveralSheets


def fail(error: CubelensError, arguments: argparse.Namespace) -> int:
    """Print the error with a hint, and return the command's exit status."""
    print(f"cubelens: {error}{_hint(error, arguments)}", file=sys.stderr)
    return 1


def _hint(error: CubelensError, arguments: argparse.Namespace) -> str:
    """Return a sentence on the option that gets past the error, or an empty text if there is none."""
    if isinstance(error, FilesExist):
        return " Choose another folder" + (", or pass --overwrite." if "overwrite" in arguments else ".")
    if isinstance(error, SeveralSheets):
        return " Choose one with --sheet NAME."
    if isinstance(error, NoSharedIds) and error.has_equal_rows:
        return " To do that, pass --by-order."
    if isinstance(error, UnclearLayout):
        return f" For example: {flag(error.option)} {error.example!r}"
    if isinstance(error, UnclearQuantity):
        return f" For example: {' or '.join(f'--quantity {choice}' for choice in error.choices)}"
    if isinstance(error, AmbiguousReference):
        return f" Use {flag(error.role)} FILE."
    if isinstance(error, IncompleteFile) and error.lines:
        return " To read the whole lines, pass --allow-incomplete."
    return ""
