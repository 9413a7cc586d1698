"""HDF5, and so also NetCDF-4 and MATLAB's v7.3."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cubelens.engine.errors import CubelensError, file_errors
from cubelens.engine.io.formats.stored import Contents, NoScan, Piece, StoredCube, library_errors
from cubelens.engine.io.formats.wavelengths import listed_wavelengths, may_be_wavelengths
from cubelens.engine.io.raster import BLOCK_VALUES
from cubelens.engine.limits import check_piece
from cubelens.engine.parallel import slices

if TYPE_CHECKING:
    import h5py

KIND = "an HDF5 file"
# Letter case tells CF's factor, which multiplies, from NEON's, which divides.
KEYS = {
    "scale_factor": "data gain values",
    "add_offset": "data offset values",
    "Scale_Factor": "reflectance scale factor",
    "_FillValue": "data ignore value",
    "missing_value": "missing value",
}
SHARED_KEYS = (
    "reflectance scale factor",
    "data ignore value",
    "bbl",
    "wavelength units",
    "tint",
    "tint2",
    "vimg1",
    "cubelens quantity",
)
AXIS_NAMES = {
    "y": ("y", "line", "row", "along", "lat", "north"),
    "x": ("x", "sample", "col", "across", "lon", "east"),
    "b": ("b", "wav", "wl", "chan"),
}


def read_hdf5(path: Path, *, column_major: bool = False) -> Contents:
    import h5py

    with file_errors("read", path), path.open("rb") as start:
        if start.read(3) == b"CDF":
            raise CubelensError(f"{path.name} is NetCDF-3, which Cubelens does not read. Save it as NetCDF-4.")
    with library_errors(path, KIND), h5py.File(path, "r", locking=False) as file:
        if str(_text(file.attrs.get("format", ""))).startswith("cubelens-"):
            raise NoScan(f"{path.name} is a Cubelens model or run, not a scan.")
        parts, elsewhere = own_parts(file)
        datasets = {name: part for name, part in parts.items() if isinstance(part, h5py.Dataset)}
        cubes = [_cube(path, name, part, column_major) for name, part in datasets.items() if part.ndim == 3]
        if not cubes and elsewhere:
            raise CubelensError(f"{path.name} only links to data in other files ({elsewhere[0]}). Open those.")
        return Contents(path, cubes, dict(_wavelength_lists({"": file, **parts})))


def own_parts(file: h5py.File) -> tuple[dict[str, Any], list[str]]:
    """The groups and data sets that lie in the file itself, and the names of those that would be read from others."""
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

    attributes = {**dataset.file.attrs, **dataset.parent.attrs, **dataset.attrs}
    keys = {key: KEYS.get(key, key.lower().replace("_", " ")) for key in map(str, attributes)}
    fields = {ours: _text(attributes[key]) for key, ours in keys.items() if key in KEYS or ours in SHARED_KEYS}
    interleave = {ours: _text(attributes[key]).lower() for key, ours in keys.items() if ours == "interleave"}
    axes = _named_axes(dataset) or {"bil": "ybx", "bip": "yxb", "bsq": "byx"}.get(interleave.get("interleave", ""), "")
    dtype = dataset.dtype
    if "DIMENSION_LIST" in dataset.attrs and dtype.kind in "iuf" and dataset.fillvalue:  # NetCDF's mark for 'unwritten'
        fields.setdefault("data ignore value", str(dataset.fillvalue))
    if dtype.kind == "i" and _text(dataset.attrs.get("_Unsigned", "")).lower() == "true":
        dtype = np.dtype(dtype.str.replace("i", "u"))
        marks = (key for key in ("data ignore value", "missing value") if key in fields)
        fields |= {key: str(float(fields[key]) % 2 ** (8 * dtype.itemsize)) for key in marks}
    # HDF5 also has numbers of odd widths, which only the library can read.
    is_flat = dataset.dtype.kind in "iuf" and dataset.id.get_type() == h5py.h5t.py_create(dataset.dtype)
    return StoredCube(
        name=name,
        shape=dataset.shape[:: -1 if column_major else 1],
        dtype=dtype,
        axes="" if column_major else axes,
        column_major=column_major,
        offset=dataset.id.get_offset() if is_flat and dataset.id.get_storage_size() else None,
        pieces=partial(_pieces, path, name, column_major),
        fields=fields,
    )


def _named_axes(dataset: h5py.Dataset) -> str:
    def letter(axis: Any) -> str:
        name = (axis.label or (axis[0].name.rpartition("/")[2] if len(axis) else "")).lower()
        return next((letter for letter, starts in AXIS_NAMES.items() if name.startswith(starts)), "")

    axes = "".join(map(letter, dataset.dims))
    return axes if sorted(axes) == sorted("yxb") else ""


def _wavelength_lists(parts: dict[str, Any]) -> Iterator[tuple[str, dict[str, str]]]:
    for name, part in parts.items():
        lists = {f"{name}@{key}": part.attrs.get_id(key) for key in part.attrs}
        for title, stored in {**lists, name: part}.items():
            if may_be_wavelengths(title, getattr(stored, "shape", None), getattr(stored, "dtype", None)):
                values = part[()] if stored is part else part.attrs[title.removeprefix(f"{name}@")]
                units = [
                    _text(part.attrs[key]) for key in ("units", "Units", "unit") if stored is part and key in part.attrs
                ]
                yield from listed_wavelengths(title, values, *units[:1]).items()


def _pieces(path: Path, name: str, column_major: bool) -> Iterator[Piece]:
    import h5py

    with library_errors(path, KIND), h5py.File(path, "r", locking=False) as file:
        dataset = file[name]
        # Whole chunks, so that none is unpacked twice; small ones together, so that there are few calls.
        sides = list(dataset.chunks or (1, 1, 1))
        check_piece(path.name, tuple(sides), dataset.dtype.itemsize)
        for axis in (2, 1, 0):
            sides[axis] = min(dataset.shape[axis], sides[axis] * max(1, BLOCK_VALUES // int(np.prod(sides))))
        outer, middle, inner = map(slices, dataset.shape, sides)
        for place in ((one, two, three) for one in outer for two in middle for three in inner):
            yield (place[::-1], dataset[place].T) if column_major else (place, dataset[place])


def _text(value: Any) -> str:
    items = np.ravel(value)
    return ", ".join(item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items)
