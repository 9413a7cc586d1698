"""The `cubelens` command. With no command, it opens the window."""

import argparse
import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

from cubelens.cli.console import run_without_console
from cubelens.cli.wildcards import expand_wildcards
from cubelens.engine.core.errors import CubelensError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, by default that of this process, and return its exit status."""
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


def _run(argv: Sequence[str] | None) -> int:
    arguments = argparse.Namespace()
    try:
        with _starting_up() if argv is None else nullcontext():
            arguments = _parse(sys.argv[1:] if argv is None else argv)
        expand_wildcards(arguments)
        return arguments.run(arguments) or 0
    except CubelensError as error:
        from cubelens.cli.failing import fail

        return fail(error, arguments)
    except KeyboardInterrupt:
        print("cubelens: cancelled.", file=sys.stderr)
        return 130
    finally:
        sys.stdout.flush()


@contextmanager
def _starting_up() -> Iterator[None]:
    """Keep the garbage collector away from what is imported here. It stays to the end, so going through it is waste."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    from cubelens.cli.parsing import parse
    from cubelens.plugins.trial import TRIAL_OPTION, run_trial

    if len(argv) == 2 and argv[0] == TRIAL_OPTION:
        return argparse.Namespace(run=lambda _: run_trial(Path(argv[1])))
    return parse(argv)
