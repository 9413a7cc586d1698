"""Opening the window, which is what `cubelens` does with no command."""

import argparse
import ctypes
import gc
import os
import sys
from pathlib import Path

from cubelens.engine.core.errors import CubelensError

# The system libraries that Qt needs on Linux, each with its package in Debian and in Fedora.
ALWAYS = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
}
FOR_X11 = {
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
}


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


def check_linux_desktop() -> None:
    """Raise an error that names any missing display or system library. Qt would abort without saying why."""
    platform = os.environ.get("QT_QPA_PLATFORM") or ("wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb")
    if platform == "xcb" and not os.environ.get("DISPLAY"):
        raise CubelensError("There is no display for the window. The commands in cubelens --help need none.")
    needed = ALWAYS | (FOR_X11 if platform == "xcb" else {})
    if missing := [packages for library, packages in needed.items() if not _loads(library)]:
        debian, fedora = map(" ".join, zip(*missing, strict=True))
        raise CubelensError(
            "The window needs system libraries that are missing.\n"
            f"  On Debian or Ubuntu: sudo apt install {debian}\n  On Fedora: sudo dnf install {fedora}"
        )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
