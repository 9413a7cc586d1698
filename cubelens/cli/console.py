"""Running without a console, as Cubelens.exe and cubelens-gui do on Windows."""

import ctypes
import io
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout

ERROR_ICON = 0x10  # for MessageBoxW
MAX_LINES = 20  # a message box cannot be scrolled


def run_without_console(command: Callable[[], int]) -> int:
    """Run a command with stand-ins for the standard streams. If it fails, show its last words in a message box."""
    errors = io.StringIO()
    with (
        open(os.devnull, "w", encoding="utf-8", errors="replace") as nowhere,  # noqa: PTH123
        redirect_stdout(sys.stdout or nowhere),
        redirect_stderr(sys.stderr or errors),
    ):
        try:
            status = command()
        except SystemExit as stop:  # argparse ends in this way
            status = stop.code if isinstance(stop.code, int) else 1
        except Exception:
            traceback.print_exc()
            status = 1
    if status and (lines := errors.getvalue().splitlines()):
        show_message("\n".join(lines[-MAX_LINES:]).removeprefix("cubelens: "))
    return status


def show_message(text: str) -> None:
    """Show an error in the system's own message box, which works even if it is Qt that failed to load."""
    if sys.platform == "win32":
        ctypes.windll.user32.MessageBoxW(None, text, "Cubelens", ERROR_ICON)
