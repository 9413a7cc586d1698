"""Loading plugins in a child process first, to find those that would hang or crash this one.

The two processes talk through files, since a windowed program on Windows has no standard streams.
"""

import ctypes
import faulthandler
import logging
import os
import pickle
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn, TypeVar

from cubelens.engine.core.errors import Cancelled, CubelensError
from cubelens.engine.core.parallel import POLL_SECONDS
from cubelens.engine.core.progress import should_give_up

Key = TypeVar("Key")
log = logging.getLogger(__name__)

TRIAL_OPTION = "--try-plugins"
LOAD_SECONDS = 20
START_SECONDS = 60  # for the child's own imports, on a cold disk with a virus scanner
LOADS, POSITION, STACK = "loads", "position", "stack"
NO_CRASH_DIALOGS = 0x8003  # for SetErrorMode on Windows


@dataclass(frozen=True)
class Failure:
    """Why and where a plugin stopped the child process."""

    reason: str
    frames: list[tuple[str, str]]
    """The files and line numbers at which the plugin stopped, innermost first, or none if they are not known."""


def try_loading(loads: Mapping[Key, Callable[[], object]]) -> dict[Key, Failure]:
    """Call each loader in a child process, and return the failures of those that hang or end it.

    This takes one child process, and one more for each failure.
    """
    left, failures = dict(loads), {}
    while left and (found := _first_failure(list(left.values()))):
        key = list(left)[found[0]]
        failures[key] = found[1]
        del left[key]
    return failures


def run_trial(folder: Path) -> NoReturn:
    """Call the loaders that are pickled in `folder`. This is the child process's main function.

    The watchdog of `faulthandler` needs no GIL, and ends this process even if its parent has gone.
    """
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetErrorMode(NO_CRASH_DIALOGS)
    loads = pickle.loads((folder / LOADS).read_bytes())
    with (folder / STACK).open("w") as stack:
        faulthandler.enable(stack)
        for position, load in enumerate(loads):
            (folder / POSITION).write_text(str(position))
            faulthandler.dump_traceback_later(_time_limit(), exit=True, file=stack)
            load()
        (folder / POSITION).write_text(str(len(loads)))
        os._exit(0)  # without waiting for any thread that a plugin has started


def _time_limit() -> int:
    wanted = os.environ.get("CUBELENS_PLUGIN_SECONDS") or str(LOAD_SECONDS)
    if not wanted.isdecimal() or not 1 <= int(wanted) <= 3600:
        raise CubelensError(f"CUBELENS_PLUGIN_SECONDS must be a whole number from 1 to 3600, not {wanted!r}.")
    return int(wanted)


def _first_failure(loads: list[Callable[[], object]]) -> tuple[int, Failure] | None:
    """Run the loaders in one child process, and return the position and failure of the first that stops it."""
    limit = _time_limit()
    try:
        with tempfile.TemporaryDirectory(prefix="cubelens-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / LOADS).write_bytes(pickle.dumps(loads))
            has_ended = _run_child(folder, START_SECONDS + limit * len(loads))
            position, stack = int((folder / POSITION).read_text()), (folder / STACK).read_text(errors="replace")
    except (OSError, ValueError) as error:
        # No plugin is to blame. In an embedded Python, for example, there may be no interpreter to start.
        log.warning("Plugins are loaded untried, because no child process could try them: %s", error)
        return None
    if position == len(loads):
        return None
    if has_ended and not re.search(r"^Timeout \(", stack, re.MULTILINE):
        reason = "it crashed or ended the process while loading."
    else:
        reason = f"it did not finish loading in {limit} s. If it needs longer, set CUBELENS_PLUGIN_SECONDS."
    frames = re.findall(r'File "(.*)", line (\d+)', stack)
    return position, Failure(reason, frames)


def _run_child(folder: Path, seconds: float) -> bool:
    """Run the child process, and return whether it ended by itself within `seconds`."""
    # A packaged app is its own interpreter. Elsewhere, -P keeps the working folder off the child's path.
    program = [sys.executable] if getattr(sys, "frozen", False) else [sys.executable, "-P", "-m", "cubelens"]
    start = time.monotonic()
    with subprocess.Popen(
        [*program, TRIAL_OPTION, str(folder)],
        stdin=subprocess.PIPE,  # it stays open and silent, so that input() hangs as it would at a terminal
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as child:
        try:
            while child.poll() is None and time.monotonic() < start + seconds:
                if should_give_up(0):
                    raise Cancelled
                with suppress(subprocess.TimeoutExpired):
                    child.wait(POLL_SECONDS)
            return child.poll() is not None
        finally:
            child.kill()
