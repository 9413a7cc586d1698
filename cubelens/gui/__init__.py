"""The window. Panels talk to one workspace, never to each other, and never read a cube themselves."""

import ctypes
import sys
from contextlib import suppress

SEARCH_SYSTEM32 = 0x800  # for LoadLibraryEx

if sys.platform == "win32":
    # Qt needs Windows' own ICU. Conda's has the same file name and other function names, and would be found first.
    with suppress(OSError):
        ctypes.WinDLL("icuuc.dll", winmode=SEARCH_SYSTEM32)
