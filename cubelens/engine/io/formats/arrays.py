"""This module interprets the band lists, references and attributes beside a cube in HDF5, NetCDF and MATLAB files."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.core.limits import MAX_BANDS, check_piece
from cubelens.engine.io.formats.stored import MAX_PICTURE_PLANES, Contents, Piece, StoredCube, listed_numbers
from cubelens.engine.io.formats.wavelengths import listed_wavelengths
from cubelens.engine.io.reference_names import role_of_data_set

# Letter case tells CF's factor, which multiplies, from NEON's, which divides.
CASED_KEYS = {
    "scale_factor": "data gain values",
    "add_offset": "data offset values",
    "Scale_Factor": "reflectance scale factor",
    "_FillValue": "data ignore value",
    "missing_value": "missing value",
}
VALUE_KEYS = (
    *CASED_KEYS.values(),
    *(
        "valid range",
        "valid min",
        "valid max",
        "bbl",
        "wavelength units",
        "tint",
        "tint2",
        "vimg1",
        "cubelens quantity",
    ),
)
OWN_TEXT_KEYS = ("units", "long name", "standard name")
TEXT_KEYS = (
    *("description", "fwhm", "map info", "coordinate system string", "projection info", "x start", "y start"),
    *("integration time", "shutter", "gain"),
)
AXIS_NAMES = {
    "y": r"y|line|row|along|downtrack|lat|north",
    "x": r"x|sample|col|across|crosstrack|lon|east",
    "b": r"b|wav|wl|chan|c$|spec|lambda",
}
WAVELENGTH_NAMES = r"wave|wvl|lambda|^wls?\b|^wl_|^bands?$|band.?cent|^nm$"
BAND_FLAG_NAMES = r"^bbl$|(good|bad|valid).?(band|wave)"


@dataclass(frozen=True, eq=False)
class Array:
    """This describes a named array of numbers in a file. It is loaded only if it turns out to matter."""

    name: str
    shape: tuple[int, ...]
    """The shape as the program that wrote the file shows it."""
    dtype: np.dtype
    load: Callable[[], np.ndarray]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    is_band_scale: bool = False
    """Whether the file attaches the array to the bands of a cube."""

    @property
    def leaf(self) -> str:
        """The array's own name in lower case, without the groups that hold it."""
        return re.split("[/.@]", self.name)[-1].lower()

    @property
    def unit(self) -> str:
        units = (value for key, value in self.attributes.items() if key.lower() in ("units", "unit"))
        return attribute_text(next(units, ""))

    @property
    def is_list(self) -> bool:
        """Whether the array has just one axis that is longer than 1, and so may have an entry for each band."""
        return bool(self.shape) and 1 < math.prod(self.shape) == max(self.shape) <= MAX_BANDS

    @property
    def may_be_wavelengths(self) -> bool:
        is_named = re.search(WAVELENGTH_NAMES, self.leaf) and not re.search(f"fwhm|{BAND_FLAG_NAMES}", self.leaf)
        return self.is_list and self.dtype.kind != "b" and bool(is_named or (self.is_band_scale and self.unit))

    def as_cube(self, path: Path, shape: tuple[int, ...]) -> StoredCube:
        """Describe the array, which lies in the file `path`, as a cube of `shape`."""
        facts = cube_facts(self.name, self.dtype, self.attributes, {})
        return StoredCube(name=self.name, shape=shape, pieces=partial(self.pieces, path, shape), **facts)

    def pieces(self, path: Path, shape: tuple[int, ...]) -> Iterator[Piece]:
        """Load the array whole, and yield it as the pieces of a cube. It is reshaped by columns, as in MATLAB."""
        check_piece(path.name, shape, self.dtype.itemsize)
        values = self.load().reshape(shape, order="F")
        for plane in range(shape[2]):
            yield np.s_[:, :, plane], values[:, :, plane]


def build_contents(path: Path, cubes: list[StoredCube], arrays: Sequence[Array]) -> Contents:
    """Sort the `arrays` beside a file's cubes into wavelengths, other band lists, reference frames and flat cubes."""
    wavelengths: dict[str, dict[str, str]] = {}
    band_lists: dict[str, dict[str, str]] = {}
    for array in arrays:
        if array.may_be_wavelengths:
            wavelengths |= listed_wavelengths(array.name, array.load(), array.unit)
        elif array.is_list and "fwhm" in array.leaf:
            band_lists[array.name] = {"fwhm": listed_numbers(array.load())}
        elif array.is_list and re.search(BAND_FLAG_NAMES, array.leaf) and np.isin(flags := array.load(), (0, 1)).all():
            # A list that is called bad may mark either kind with 1, but most bands are good.
            good = flags == (0 if "bad" in array.leaf and flags.mean() < 0.5 else 1)
            band_lists[array.name] = {"bbl": listed_numbers(good.astype(int))}
    flat = (array for array in arrays if len(array.shape) in (1, 2) and all(array.shape))
    frames = [array.as_cube(path, (1, 1, *array.shape)[-3:]) for array in flat if role_of_data_set(array.name)]
    if all(min(cube.shape) <= MAX_PICTURE_PLANES for cube in cubes):
        cubes = [*cubes, *_pixel_matrices(path, arrays)]
    return Contents(path, cubes, wavelengths, band_lists=band_lists, frames=frames)


def three_axes(shape: tuple[int, ...]) -> list[int]:
    """Return the axes of an array that make a cube once spare axes of length 1 are dropped, or an empty list."""
    axes = list(range(3)) if len(shape) == 3 else [axis for axis, length in enumerate(shape) if length != 1]
    return axes if len(axes) == 3 else []


def named_axes(names: Sequence[str]) -> str:
    """Return the order of three axes, such as 'ybx', if their names tell it, or else an empty string."""
    axes = "".join(
        next((letter for letter, start in AXIS_NAMES.items() if re.match(start, name.lower())), "") for name in names
    )
    return axes if sorted(axes) == sorted("yxb") else ""


def cube_facts(name: str, dtype: np.dtype, own: Mapping[str, Any], inherited: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `dtype`, `fields` and `about` of a stored cube, from its own attributes and those it inherits."""
    attributes = {CASED_KEYS.get(key, _as_header_key(key)): value for key, value in {**inherited, **own}.items()}
    fields = {key: attribute_text(value) for key, value in attributes.items() if key in VALUE_KEYS}
    limits = [key for key in ("valid range", "valid min", "valid max") if key in fields]
    fields |= {key: re.sub(r"(?<=[\d.]) +(?=[-\d])", ", ", fields[key]) for key in limits}  # as in "0 10000"
    if dtype.kind == "i" and attribute_text(own.get("_Unsigned", "")).lower() == "true":
        dtype = np.dtype(dtype.str.replace("i", "u"))
        for key in fields.keys() & {"data ignore value", "missing value", *limits}:
            with suppress(ValueError):
                fields[key] = ", ".join(str(float(item) % 2 ** (8 * dtype.itemsize)) for item in fields[key].split(","))
    if dtype.kind in "iu" and any(np.asarray(attributes[key]).dtype.kind == "f" for key in limits):
        fields["valid range is fractional"] = "1"
    about = {ours: attribute_text(own[key]) for key in own if (ours := _as_header_key(key)) in OWN_TEXT_KEYS}
    about |= {key: attribute_text(attributes[key]) for key in TEXT_KEYS if key in attributes}
    return {"dtype": dtype, "fields": fields, "about": about | {"data set": re.split("[/.]", name)[-1]}}


def attribute_text(value: Any) -> str:
    """Write an attribute's value as the text of a header field, with commas between its items."""
    items = np.ravel(value)
    return ", ".join(item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items)


def _as_header_key(key: str) -> str:
    return key.lower().replace("_", " ")


def _pixel_matrices(path: Path, arrays: Sequence[Array]) -> list[StoredCube]:
    """Find cubes that are kept as matrices of bands by pixels beside `nRow` and `nCol`, as in unmixing benchmarks."""
    scalars = {array.leaf.removesuffix("s"): array for array in arrays if math.prod(array.shape) == 1}
    if not {"nrow", "ncol"} <= scalars.keys():
        return []
    rows, columns = (int(np.nan_to_num(scalars[key].load().item())) for key in ("nrow", "ncol"))
    cubes = []
    for array in arrays:
        if len(array.shape) == 2 and min(*array.shape, rows) > 1 and rows * columns in array.shape:
            bands_first = array.shape[1] == rows * columns
            shape = (array.shape[0], rows, columns) if bands_first else (rows, columns, array.shape[1])
            note = f"The pixels of {array.name} were laid out in {rows:,} rows and {columns:,} columns, by columns."
            axes, pieces = "byx" if bands_first else "yxb", partial(array.pieces, path, shape)
            cube = StoredCube(name=array.name, shape=shape, dtype=array.dtype, axes=axes, pieces=pieces, notes=(note,))
            cubes.append(cube)
    return cubes
