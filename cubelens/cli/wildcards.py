"""Expanding * and ? in paths, which the shells of Windows leave to each program."""

import argparse
import glob
import sys
from pathlib import Path

from cubelens.engine.core.errors import CubelensError

SHELL_EXPANDS = sys.platform != "win32"


def expand_wildcards(arguments: argparse.Namespace) -> None:
    """Replace each pattern among the parsed paths by its matches. Other texts, such as formulas, keep their stars."""
    if SHELL_EXPANDS:
        return
    for name, value in vars(arguments).items():
        if isinstance(value, Path):
            setattr(arguments, name, _only_match(value))
        elif isinstance(value, list) and all(isinstance(item, Path) for item in value):
            setattr(arguments, name, [match for pattern in value for match in _matches(pattern)])


def _matches(pattern: Path) -> list[Path]:
    text = str(pattern)
    if not {"*", "?"} & set(text.removeprefix(pattern.drive)):  # a long path's drive is written as \\?\C:
        return [pattern]
    # Brackets are ordinary letters on Windows. Unlike Path.glob, this passes over hidden files, as a shell does.
    if found := sorted(map(Path, glob.glob(text.replace("[", "[[]")))):  # noqa: PTH207
        return found
    raise CubelensError(f"No file matches {pattern}.")


def _only_match(pattern: Path) -> Path:
    first, *others = _matches(pattern)
    if others:
        raise CubelensError(f"{pattern} matches {len(others) + 1} files, but only one can be used there.")
    return first
