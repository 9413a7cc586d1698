"""MATLAB files. Up to v7 a variable can only be read whole; v7.3 is HDF5."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.io.formats.hdf5 import read_hdf5
from cubelens.engine.io.formats.stored import Contents, Piece, StoredCube, library_errors
from cubelens.engine.io.formats.wavelengths import listed_wavelengths, may_be_wavelengths
from cubelens.engine.limits import check_piece

KIND = "a MATLAB file"
NUMBERS = ("double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))


def read_matlab(path: Path) -> Contents:
    from scipy.io import matlab

    with library_errors(path, KIND), path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 2:
            return read_hdf5(path, column_major=True)
        variables = matlab.whosmat(file)
    arrays: dict[str, tuple[Any, np.dtype, Callable[[], np.ndarray]]] = {
        name: (shape, np.dtype(kind), partial(_load, path, name)) for name, shape, kind in variables if kind in NUMBERS
    }
    # What a struct holds is known only once it is loaded, so it is looked into only if something is missing.
    has_cube = any(len(shape) == 3 for shape, _, _ in arrays.values())
    if not (has_cube and any(may_be_wavelengths(name, shape, dtype) for name, (shape, dtype, _) in arrays.items())):
        for name in (name for name, shape, kind in variables if kind == "struct" and math.prod(shape) == 1):
            arrays |= {key: (one.shape, one.dtype, one.view) for key, one in _members(name, _load(path, name))}
    cubes = [
        StoredCube(
            name=name, shape=shape, dtype=dtype, column_major=True, pieces=partial(_pieces, path, shape, dtype, load)
        )
        for name, (shape, dtype, load) in arrays.items()
        if len(shape) == 3
    ]
    lists = {name: load() for name, (shape, dtype, load) in arrays.items() if may_be_wavelengths(name, shape, dtype)}
    return Contents(
        path, cubes, dict(item for name, values in lists.items() for item in listed_wavelengths(name, values).items())
    )


def _load(path: Path, name: str) -> np.ndarray:
    from scipy.io import matlab

    with library_errors(path, KIND), path.open("rb") as file:
        return matlab.loadmat(file, variable_names=[name])[name]


def _members(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        for key in value.dtype.names:
            yield from _members(f"{name}.{key}", value[key].item())
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iuf":
        yield name, value


def _pieces(path: Path, shape: tuple[int, ...], dtype: np.dtype, load: Callable[[], np.ndarray]) -> Iterator[Piece]:
    check_piece(path.name, shape, dtype.itemsize)
    values = load()
    for plane in range(shape[2]):
        yield np.s_[:, :, plane], values[:, :, plane]
