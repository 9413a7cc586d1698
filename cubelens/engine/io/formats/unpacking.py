"""Cubes that are compressed or scattered, and so cannot be read in place, are unpacked once into a scratch file."""

import math
import shutil
import tempfile
from collections.abc import Iterable
from weakref import WeakValueDictionary

import numpy as np
import platformdirs

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.progress import Progress
from cubelens.engine.io.formats.stored import Piece
from cubelens.engine.io.raster import INTERLEAVES

ZEROS = 2**22

in_use: WeakValueDictionary[object, np.ndarray] = WeakValueDictionary()
"""The unpacked arrays that are still in use. Scans share references, and each new calibration reopens a scan."""


def unpack(
    name: str,
    pieces: Iterable[Piece],
    shape: tuple[int, ...],
    dtype: np.dtype,
    axes: str,
    interleave: str,
    progress: Progress,
) -> np.ndarray:
    """Assemble a cube of `shape` and `axes` in a scratch file, and return it as (lines, samples, bands)."""
    order = "".join("yxb"[axis] for axis in INTERLEAVES[interleave])
    sides = tuple(shape[axes.index(letter)] for letter in order)
    scratch = _scratch(name, sides, dtype.newbyteorder("="), progress.part(0, 0.1))
    as_stored, done = scratch.transpose([order.index(letter) for letter in axes]), 0
    for place, values in pieces:
        progress.part(0.1, 1, f"Unpacking {name}").report(done / scratch.size)
        if values.dtype.kind == "c":
            raise CubelensError(f"{name} holds complex numbers; a cube must hold real ones.")
        as_stored[place] = values
        done += values.size
    return scratch.transpose([order.index(letter) for letter in "yxb"])


def _scratch(name: str, shape: tuple[int, ...], dtype: np.dtype, progress: Progress) -> np.ndarray:
    """Return an array that is mapped to a scratch file, which the system removes with the array, even after a crash.

    The file lies in the cache folder, because the usual folder for temporary files may be held in memory.
    """
    folder, size = platformdirs.user_cache_path("Cubelens", appauthor=False), math.prod(shape) * dtype.itemsize
    with file_errors(f"unpack {name} in", folder):
        folder.mkdir(parents=True, exist_ok=True)
        if size > shutil.disk_usage(folder).free:
            raise CubelensError(f"Unpacking {name} takes {size / 2**30:,.1f} GB, and {folder} has less room than that.")
        with tempfile.TemporaryFile(dir=folder) as file:
            # Written out first, since a mapped file that meets a full disk kills the process.
            for part, _ in progress.each(slices(size, ZEROS)):
                file.write(bytes(part.stop - part.start))
            file.flush()
            return np.asarray(np.memmap(file, dtype, "r+", shape=shape))
