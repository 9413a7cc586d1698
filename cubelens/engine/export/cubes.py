"""Exporting a calibrated, prepared or cropped cube as ENVI or HDF5, block by block."""

import math
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.files import Writer, write_files
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.cube import Cube
from cubelens.engine.export.envi import write_envi_header
from cubelens.engine.io.formats.envi import DATA_SUFFIXES
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.georeference import georeference
from cubelens.engine.io.formats.statements import EXPORTED
from cubelens.engine.io.raster import ALL
from cubelens.engine.preparation.bands import kept_bands
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.selection.regions import bounding_box

ENVI, HDF5 = (".hdr", ".img"), (".h5", ".hdf5")
Crop = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class ExportedCube:
    shape: tuple[int, int, int]
    dtype: np.dtype
    fields: dict[str, Any]
    """The metadata, under the keys of an ENVI header."""
    blocks: Callable[[], Iterator[np.ndarray]]


def export_cube(
    cube: Cube,
    path: Path,
    settings: PreparationSettings,
    *,
    prepared: bool = False,
    crop: Crop = (ALL, ALL),
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Path]:
    """Write a cube in the format that the path's suffix names, and return the files.

    Invalid values and pixels outside the mask are NaN. Unless the cube is `prepared`, left-out bands are only marked.
    """
    if path.suffix.lower() not in ENVI + HDF5:
        raise CubelensError(f"A cube is exported as {listed(ENVI + HDF5)}; {path.name} is none of these.")
    exported = _exported_cube(cube, settings, prepared, crop, progress)
    writers: dict[str, Writer] = {path.name: partial(_write_hdf5, exported)}
    if is_envi := path.suffix.lower() in ENVI:
        writers = {
            f"{path.stem}.img": partial(_write_values, exported, 0),
            f"{path.stem}.hdr": partial(write_envi_header, exported.shape, exported.dtype, exported.fields),
        }
    with file_errors("write to", path.parent):
        targets = (path.parent / name for name in writers)
        if any(target.exists() and target.samefile(file) for target in targets for file in cube.files):
            raise CubelensError(f"{path.name} would replace a file of the scan itself. Choose another name.")
        pairs = (path.with_suffix(suffix) for suffix in DATA_SUFFIXES if is_envi and suffix != ".img")
        if other := next((file for file in pairs if file.is_file()), None):
            raise CubelensError(f"{path.stem}.hdr would be taken for the header of {other.name}. Choose another name.")
    return write_files(path.parent, writers, overwrite=overwrite)


def crop_around(inside: np.ndarray) -> Crop:
    top, bottom, left, right = bounding_box(inside)
    return slice(top, bottom), slice(left, right)


def _exported_cube(
    cube: Cube, settings: PreparationSettings, prepared: bool, crop: Crop, progress: Progress
) -> ExportedCube:
    lines, samples = (range(length)[part] for length, part in zip(cube.shape, crop, strict=False))
    if not (lines and samples and lines.step == samples.step == 1):
        raise CubelensError(f"A crop is a run of lines and a run of samples within {cube.shape[0]} × {cube.shape[1]}.")
    positions, quantity, good = cube.axis.positions, cube.quantity.value, kept_bands(cube, settings)
    header = Header(cube.raster.metadata.header)
    widths = _widths(header, cube)
    if scan := PreparedCube(cube, plan_preparation([cube], settings)) if prepared else None:
        good = np.ones(len(scan.preparation.positions), bool)
        positions = scan.preparation.shown_positions
        widths = None if widths is None or settings.transforms else widths[scan.preparation.kept]
        if settings.normalises or settings.order or settings.further:
            quantity = "unknown"
        elif settings.absorbance:
            quantity = "absorbance"
    dtype = np.result_type(cube.raster.dtype, np.float32).newbyteorder("<")
    inside = cube.mask.inside.array if cube.mask.inside else None

    def blocks() -> Iterator[np.ndarray]:
        for block, _ in progress.each(cube.raster.blocks()):
            if (part := slice(max(block.start, lines.start), min(block.stop, lines.stop))).start >= part.stop:
                continue
            if scan:
                spectra = scan.block(part)
                values = np.where(spectra.usable[:, None], spectra.values, np.nan).reshape(-1, cube.shape[1], len(good))
            else:
                values = cube.read(part)
            if inside is not None:
                values[~inside[part]] = np.nan
            yield np.ascontiguousarray(values[:, crop[1]], dtype)

    about = f"{cube.name}, lines {lines[0]} to {lines[-1]}, samples {samples[0]} to {samples[-1]}."
    fields: dict[str, Any] = {
        "description": [f"From Cubelens: {about} {settings.described() if prepared else ''}"],
        EXPORTED: quantity,
        **georeference(header, lines[0], samples[0]),
    }
    if cube.wavelengths is not None:
        fields["wavelength units"] = "Wavenumber" if cube.axis.in_wavenumbers else "nm"
        fields["wavelength"] = positions.tolist()
    if widths is not None:
        fields["fwhm"] = widths.tolist()
    if quantity == "counts" and (exposure := cube.raster.metadata.exposure):  # for a white that is applied later
        fields["tint"] = exposure
        if not prepared and (second := cube.raster.metadata.second_detector):
            fields |= {"vimg1": [1, second[0]], "tint2": second[1]}
    if quantity == "counts":
        fields |= {key: header[key] for key in ("gain", "shutter") if header.number(key) is not None}
    if not good.all():
        fields["bbl"] = good.astype(int).tolist()
    return ExportedCube((len(lines), len(samples), len(good)), dtype, fields, blocks)


def _widths(header: Header, cube: Cube) -> np.ndarray | None:
    """Return the bands' widths in the unit of the exported positions, which may differ from the header's."""
    widths, stated = (header.numbers(key, cube.shape[2]) for key in ("fwhm", "wavelength"))
    if widths is None or stated is None or cube.wavelengths is None or not len(widths) == len(stated) == cube.shape[2]:
        return None
    largest = np.argmax(stated)
    return (widths * cube.axis.positions[largest] / stated[largest]).round(6)


def _write_values(exported: ExportedCube, offset: int, path: Path) -> None:
    with path.open("r+b" if offset else "wb") as file:
        file.seek(offset)
        for block in exported.blocks():
            file.write(block.data)


def _write_hdf5(exported: ExportedCube, path: Path) -> None:
    """Write the cube as HDF5. That library can crash the process when a write fails, so it only lays the file out."""
    import h5py

    if shutil.disk_usage(path.parent).free < math.prod(exported.shape) * exported.dtype.itemsize + 2**24:
        raise CubelensError(f"There is not enough room on the disk for {path.name}.")
    layout, fields = h5py.h5p.create(h5py.h5p.DATASET_CREATE), dict(exported.fields)
    layout.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    with h5py.File(path, "w", libver=("v108", "v110"), locking=False) as file:
        if "wavelength" in fields:
            wavelengths = file.create_dataset("wavelengths", data=fields.pop("wavelength"))
            wavelengths.attrs["units"] = fields.pop("wavelength units")
        dataset = file.create_dataset("cube", exported.shape, exported.dtype, dcpl=layout, fill_time="never")
        for axis, label in zip(dataset.dims, ("line", "sample", "band"), strict=True):
            axis.label = label
        dataset.attrs.update(fields | {"description": fields["description"][0]})
        offset = dataset.id.get_offset()
    _write_values(exported, offset, path)
