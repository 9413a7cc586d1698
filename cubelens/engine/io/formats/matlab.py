"""This module reads MATLAB files. Up to v7 a variable can only be read whole; v7.3 is HDF5."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.io.formats.arrays import Array, build_contents, three_axes
from cubelens.engine.io.formats.hdf5 import read_hdf5
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import Contents, StoredCube, library_errors
from cubelens.engine.io.read_options import ReadOptions

KIND = "a MATLAB file"
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = {"logical": "bool", **{kind: kind for kind in ("double", "single", *INTEGERS)}}


class MatlabReader(Reader):
    id = "matlab"
    label = "MATLAB"
    summary = "Files of versions 5 to 7.3."
    suffixes = (".mat",)
    magic = (b"MATLAB",)  # v7.3 files are HDF5 behind this text

    def read(self, path: Path, options: ReadOptions) -> Contents:
        from scipy.io import matlab

        with library_errors(path, KIND), path.open("rb") as file:
            if matlab.matfile_version(file)[0] == 2:
                return read_hdf5(path, column_major=True)
            variables = matlab.whosmat(file)
        arrays = [
            Array(name, shape, np.dtype(NUMBERS[kind]), partial(_load, path, name))
            for name, shape, kind in variables
            if kind in NUMBERS
        ]
        # What a struct holds is known only once it is loaded, so it is looked into only if something is missing.
        if not (any(three_axes(one.shape) for one in arrays) and any(one.may_be_wavelengths for one in arrays)):
            for name in (name for name, shape, kind in variables if kind == "struct" and math.prod(shape) == 1):
                arrays += [Array(key, one.shape, one.dtype, one.view) for key, one in _members(name, _load(path, name))]
        cubes = [_cube(path, array) for array in arrays if three_axes(array.shape) and array.dtype.kind != "b"]
        return build_contents(path, cubes, arrays)


def _cube(path: Path, array: Array) -> StoredCube:
    shape = tuple(array.shape[axis] for axis in three_axes(array.shape))
    return replace(array.as_cube(path, shape), column_major=True)


def _load(path: Path, name: str) -> np.ndarray:
    from scipy.io import matlab

    with library_errors(path, KIND), path.open("rb") as file:
        return matlab.loadmat(file, variable_names=[name])[name]


def _members(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the numeric arrays inside a struct and its nested structs, with dotted names."""
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        for key in value.dtype.names:
            yield from _members(f"{name}.{key}", value[key].item())
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        yield name, value
