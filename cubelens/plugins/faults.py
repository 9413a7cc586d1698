"""Turning whatever a plugin does wrong into a message with its file and line."""

import inspect
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np

from cubelens.engine.core.errors import Cancelled, CubelensError
from cubelens.engine.core.plugin import Plugin
from cubelens.plugins.calling import call_plugin


def function_location(function: Callable[..., object]) -> str:
    """Return the file and line at which a function is defined."""
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}, line {code.co_firstlineno}"


def describe_error(error: BaseException, file: str) -> str:
    """Describe an error, naming the last line of `file` in its traceback."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    own_line = error.lineno if isinstance(error, SyntaxError) else None
    line = frames[-1].lineno if frames else own_line
    text = error.msg if isinstance(error, SyntaxError) and error.filename == file else error
    what = "it called sys.exit" if isinstance(error, SystemExit) else f"{type(error).__name__}: {text}"
    return f"{file}{f', line {line}' if line else ''}: {what}"


def call_hook(plugin: Plugin, function: Callable[[], Any], hook: Callable[..., Any]) -> Any:
    """Call a plugin's code so that it can be given up on, and so that an error names a line in the file of `hook`."""

    def call() -> Any:
        try:
            with np.errstate(all="ignore"):
                return function()
        except (CubelensError, Cancelled):
            raise
        except (Exception, SystemExit) as error:
            fault = describe_error(error, inspect.unwrap(hook).__code__.co_filename)
            raise CubelensError(f"The plugin {_label(plugin)} failed at {fault}") from error

    return call_plugin(_label(plugin), call)


def bad_result(plugin: Plugin, hook: Callable[..., Any], what: str) -> CubelensError:
    return CubelensError(
        f"The plugin {_label(plugin)} failed at {function_location(hook)}: {hook.__name__} returned {what}."
    )


def _label(plugin: Plugin) -> str:
    """Return the plugin's label, or its class name: a measure that only another one returns needs no label."""
    return getattr(plugin, "label", type(plugin).__name__)
