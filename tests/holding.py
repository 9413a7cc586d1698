"""Holding a file as a camera or a spreadsheet does on Windows."""

import errno
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest


@contextmanager
def held(path, *, readable):
    """Nobody else may move, replace or remove the file. Elsewhere than on Windows, a share's refusals are imitated."""
    if sys.platform == "win32":
        import _winapi

        handle = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, int(readable), 0, _winapi.OPEN_EXISTING, 0, 0)
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)
        return

    def refusing(method):
        def call(*arguments, **options):
            if path in arguments:
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY), str(path))
            return method(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "unlink", *(() if readable else ("open",))):
            patch.setattr(Path, name, refusing(getattr(Path, name)))
        yield
