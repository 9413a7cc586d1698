"""This module reads HDF5, and so also NetCDF-4 and MATLAB's v7.3."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.limits import check_piece
from cubelens.engine.core.parallel import slices
from cubelens.engine.io.formats.arrays import Array, attribute_text, build_contents, cube_facts, named_axes, three_axes
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import Contents, NoScan, Piece, StoredCube, library_errors
from cubelens.engine.io.raster import BLOCK_VALUES
from cubelens.engine.io.read_options import ReadOptions

if TYPE_CHECKING:
    import h5py

KIND = "an HDF5 file"


class Hdf5Reader(Reader):
    id = "hdf5"
    label = "HDF5"
    summary = "HDF5 and NetCDF-4 files."
    suffixes = (".h5", ".hdf5", ".he5", ".nc", ".nc4", ".nxs")
    magic = (b"\x89HDF\r\n\x1a\n",)

    def read(self, path: Path, options: ReadOptions) -> Contents:
        return read_hdf5(path)


def read_hdf5(path: Path, *, column_major: bool = False) -> Contents:
    """List the cubes in an HDF5 file. `column_major` reverses the axes of every array, as MATLAB does."""
    import h5py

    with library_errors(path, KIND), h5py.File(path, "r", locking=False) as file:
        if attribute_text(file.attrs.get("format", "")).startswith("cubelens-"):
            raise NoScan(f"{path.name} is a Cubelens model or run, not a scan.")
        parts, elsewhere = own_parts(file)
        datasets = {name: one for name, one in parts.items() if isinstance(one, h5py.Dataset) and one.shape is not None}
        cubes = [_cube(path, name, part, column_major) for name, part in datasets.items() if three_axes(part.shape)]
        if not cubes and elsewhere:
            raise CubelensError(f"{path.name} only links to data in other files ({elsewhere[0]}). Open those.")
        band_scales = {scale for cube in cubes for scale in _band_scales(datasets[cube.name], cube.axes)}
        arrays = list[Array]()
        for name, part in {"": file, **parts}.items():
            arrays += _attribute_arrays(name, part)
            if name in datasets and not three_axes(part.shape) and part.dtype.kind in "biuf":
                shape, load = part.shape[:: -1 if column_major else 1], partial(_load, path, name, column_major)
                arrays.append(Array(name, shape, part.dtype, load, _attributes(part), part.name in band_scales))
        return build_contents(path, cubes, arrays)


def own_parts(file: h5py.File) -> tuple[dict[str, Any], list[str]]:
    """Return the groups and data sets that lie in the file itself, and the names of those that lie in other files."""
    import h5py

    names: list[str] = []
    file.visit_links(names.append)
    links = {name: file.get(name, getlink=True) for name in names}
    parts = {name: file[name] for name, link in links.items() if isinstance(link, h5py.HardLink)}
    elsewhere = [name for name, link in links.items() if isinstance(link, h5py.ExternalLink)]
    elsewhere += [
        name for name, one in parts.items() if isinstance(one, h5py.Dataset) and (one.is_virtual or one.external)
    ]
    return {name: part for name, part in parts.items() if name not in elsewhere}, elsewhere


def _cube(path: Path, name: str, dataset: h5py.Dataset, column_major: bool) -> StoredCube:
    import h5py

    own, inherited = _attributes(dataset), _attributes(dataset.file) | _attributes(dataset.parent)
    kept = three_axes(dataset.shape)
    if "DIMENSION_LIST" in dataset.attrs and dataset.dtype.kind in "iuf" and dataset.fillvalue:
        inherited = {"_FillValue": dataset.fillvalue, **inherited}  # NetCDF's mark for 'unwritten'
    texts = {key.lower(): one for key, one in (inherited | own).items()}
    interleave, labels = (attribute_text(texts.get(key, "")).lower() for key in ("interleave", "dimension_labels"))
    dimensions = [dataset.dims[axis] for axis in kept]
    axes = named_axes([one.label or (one[0].name.rpartition("/")[2] if len(one) else "") for one in dimensions])
    axes = axes or named_axes(list(map(str.strip, labels.split(","))))  # NEON's interleave is not that of its array
    # HDF5 also has numbers of odd widths, which only the library can read.
    is_flat = dataset.dtype.kind in "iuf" and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
    return StoredCube(
        name=name,
        shape=tuple(dataset.shape[axis] for axis in kept)[:: -1 if column_major else 1],
        axes="" if column_major else axes or {"bil": "ybx", "bip": "yxb", "bsq": "byx"}.get(interleave, ""),
        column_major=column_major,
        offset=dataset.id.get_offset() if is_flat and dataset.id.get_storage_size() else None,
        pieces=partial(_pieces, path, name, column_major),
        **cube_facts(name, dataset.dtype, own, inherited),
    )


def _attributes(part: Any) -> dict[str, Any]:
    """Return the attributes that hold numbers or text, without the references that tie axes to their scales."""
    return {str(key): part.attrs[key] for key in part.attrs if key not in ("DIMENSION_LIST", "REFERENCE_LIST")}


def _attribute_arrays(name: str, part: Any) -> Iterator[Array]:
    for key in part.attrs:
        if (stored := part.attrs.get_id(key)).shape and stored.dtype.kind in "biuf":
            yield Array(f"{name}@{key}", stored.shape, stored.dtype, part.attrs[key].copy)


def _band_scales(dataset: h5py.Dataset, axes: str) -> list[str]:
    """Return the names of the data sets that the file attaches to a cube's band axis."""
    return [scale.name for scale in dataset.dims[three_axes(dataset.shape)[axes.index("b")]].values()] if axes else []


def _load(path: Path, name: str, column_major: bool) -> np.ndarray:
    import h5py

    with library_errors(path, KIND), h5py.File(path, "r", locking=False) as file:
        values = np.asarray(file[name][()])
    return values.T if column_major else values


def _pieces(path: Path, name: str, column_major: bool) -> Iterator[Piece]:
    import h5py

    with library_errors(path, KIND), h5py.File(path, "r", locking=False) as file:
        dataset = file[name]
        kept = three_axes(dataset.shape)
        # Whole chunks, so that none is unpacked twice; small ones together, so that there are few calls.
        sides = list(dataset.chunks or (1,) * dataset.ndim)
        check_piece(path.name, tuple(sides), dataset.dtype.itemsize)
        for axis in reversed(kept):
            sides[axis] = min(dataset.shape[axis], sides[axis] * max(1, BLOCK_VALUES // int(np.prod(sides))))
        for part in product(*map(slices, dataset.shape, sides)):
            values = dataset[part].squeeze(tuple(set(range(dataset.ndim)) - set(kept)))
            place = tuple(part[axis] for axis in kept)
            yield (place[::-1], values.T) if column_major else (place, values)
