"""This module reads classic NetCDF. NetCDF-4 is HDF5, and is read as that."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.io.formats.arrays import Array, build_contents, cube_facts, named_axes, three_axes
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import Contents, Piece, StoredCube, library_errors
from cubelens.engine.io.read_options import ReadOptions


class NetCdf3Reader(Reader):
    id = "netcdf-3"
    label = "NetCDF"
    summary = "The classic format. NetCDF-4 is read as HDF5."
    suffixes = (".nc3",)
    magic = (b"CDF\x01", b"CDF\x02")

    def read(self, path: Path, options: ReadOptions) -> Contents:
        with _open_file(path) as file:
            shared = dict(file._attributes)
            described = {
                name: (one.shape, one.data.dtype, one.dimensions, dict(one._attributes))
                for name, one in file.variables.items()
                if one.data.dtype.kind in "iuf"
            }
        lists = {key: value for key, value in shared.items() if isinstance(value, np.ndarray)}
        cubes, arrays = [], [Array(f"@{key}", one.shape, one.dtype, one.copy) for key, one in lists.items()]
        for name, (shape, dtype, dimensions, attributes) in described.items():
            if kept := three_axes(shape):
                sides, axes = tuple(shape[axis] for axis in kept), named_axes([dimensions[axis] for axis in kept])
                facts = cube_facts(name, dtype, attributes, shared)
                cubes.append(
                    StoredCube(name=name, shape=sides, axes=axes, pieces=partial(_pieces, path, name), **facts)
                )
            else:
                arrays.append(Array(name, shape, dtype, partial(_load, path, name), attributes))
        return build_contents(path, cubes, arrays)


@contextmanager
def _open_file(path: Path) -> Iterator[Any]:
    """Open the file by mapping it, since SciPy would otherwise load all of it. Only copies may outlive the block."""
    from scipy.io import netcdf_file

    with library_errors(path, "a NetCDF file"), netcdf_file(path, mmap=True) as file:
        yield file


def _load(path: Path, name: str) -> np.ndarray:
    with _open_file(path) as file:
        return file.variables[name].data.copy()


def _pieces(path: Path, name: str) -> Iterator[Piece]:
    with _open_file(path) as file:
        shape = [file.variables[name].shape[axis] for axis in three_axes(file.variables[name].shape)]
        for plane in range(shape[0]):
            yield (plane,), file.variables[name].data.reshape(shape)[plane].copy()
