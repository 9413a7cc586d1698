"""This module reads NumPy's own files. Only their header is interpreted, so nothing is ever unpickled."""

from pathlib import Path

import numpy as np

from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import Contents, NoScan, StoredCube, library_errors
from cubelens.engine.io.read_options import ReadOptions


class NpyReader(Reader):
    id = "numpy"
    label = "NumPy"
    summary = "A single array."
    suffixes = (".npy",)
    magic = (b"\x93NUMPY",)

    def read(self, path: Path, options: ReadOptions) -> Contents:
        with library_errors(path, "a NumPy file"), path.open("rb") as file:
            npy = np.lib.format
            read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
            shape, column_major, dtype = read_header(file)
            offset = file.tell()
        if dtype.hasobject:
            raise NoScan(f"{path.name} holds pickled Python objects, which are never loaded. Save plain numbers.")
        if len(shape) not in (2, 3):
            raise NoScan(f"{path.name} has the shape {shape}; a cube has three axes.")
        axes = "" if len(shape) == 3 else "yxb"
        cube = StoredCube(shape=(*shape, 1)[:3], dtype=dtype, axes=axes, column_major=column_major, offset=offset)
        return Contents(path, [cube])
