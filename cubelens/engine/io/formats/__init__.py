"""This package opens a cube in any format. A new format is a `Reader`: a plugin, or a line in `catalogue.py`."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.limits import check_expansion, check_shape
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.io.formats import unpacking
from cubelens.engine.io.formats.catalogue import reader_by_content, reader_by_suffix, readers
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.layout import resolve_layout
from cubelens.engine.io.formats.metadata import read_metadata
from cubelens.engine.io.formats.own_dark import with_own_dark
from cubelens.engine.io.formats.reader import Reader, read_head
from cubelens.engine.io.formats.stored import Contents, IncompleteFile, Piece, StoredCube
from cubelens.engine.io.listing import listing
from cubelens.engine.io.raster import FileRaster, StoredRaster, UnpackedRaster, stamp_of
from cubelens.engine.io.read_options import ReadOptions

AS_STORED = ReadOptions()
# No built-in reader opens these well-known formats, but a refusal can name them.
UNREAD_MAGIC = {
    b"\x0e\x03\x13\x01": "an HDF4 file",
    b"CDF\x05": "a NetCDF file of the CDF-5 kind",
    b"PK\x03\x04": "a zip archive",
    b"SIMPLE  =": "a FITS file",
    b"\0\0\0\x0cjP  ": "a JPEG 2000 image",
    b"\xff\xd8\xff": "a JPEG picture",
    b"\x89PNG": "a single PNG picture",
    b"EHFA_HEADER_TAG": "an ERDAS Imagine file",
}
ZARR_FILES = (".zarray", ".zgroup", "zarr.json")


def cube_suffixes(offered: Sequence[Reader]) -> list[str]:
    """List the suffixes that a file dialog should offer."""
    companions = [suffix for reader in offered for suffix in reader.companion_suffixes]
    return [suffix for reader in offered for suffix in reader.suffixes] + companions


def main_file(path: Path) -> Path:
    """Return the file or folder that stands for a scan: the header of a pair, or else `path` itself."""
    with file_errors("read", path):
        if not path.exists():
            raise CubelensError(f"There is no file {path}.")
        if reader_by_suffix(path) or path.is_dir():
            return path
    beside = listing(path.parent)
    for reader in readers():
        if main := reader.main_file(path, beside):
            return main
    if reader_by_content(path):
        return path
    raise refusal(path)


def refusal(path: Path) -> CubelensError:
    """Return the error that says why none of the readers can open a file or folder."""
    if kind := unread_format(path):
        return CubelensError(
            f"{path.name} is {kind}, which Cubelens does not read. Save the cube as ENVI, HDF5 or TIFF, or install a "
            "plugin that reads it."
        )
    formats = format_names((reader for reader in readers() if reader.magic), "or")
    return CubelensError(
        f"{path.name} is not an {formats} file, and has no header beside it, such as "
        f"{path.stem}.hdr, that would make it an ENVI file. A plugin can read other formats."
    )


def unread_format(path: Path) -> str:
    """Return a phrase such as 'a zip archive' for a well-known format without a reader, or else an empty string."""
    if path.is_dir():  # a search asks this of every folder, and making a Path for each name would double its cost
        return "a Zarr store" if any(os.path.exists(f"{path}/{name}") for name in ZARR_FILES) else ""  # noqa: PTH110
    if unread_format(path.parent):
        return "part of a Zarr store"
    head = read_head(path)
    return next((kind for magic, kind in UNREAD_MAGIC.items() if head.startswith(magic)), "")


def format_names(formats: Iterable[Reader], conjunction: str) -> str:
    """Join the labels of some readers for a message, as in 'HDF5, TIFF or NumPy'."""
    return f" {conjunction} ".join(", ".join(reader.label for reader in formats).rsplit(", ", 1))


def scan_name(path: Path) -> str:
    """Return the name of the scan whose main file is `path`. A suffix that no reader knows stays part of the name."""
    return reader.scan_name(path) if (reader := reader_by_suffix(path)) else path.name


def read_contents(path: Path, options: ReadOptions = AS_STORED) -> Contents:
    """List the cubes in a file or folder. Its content decides which reader is used, and only then its name."""
    main = main_file(path)
    if reader := reader_by_content(main):
        return reader.read(path, options)
    if unread_format(main) or not (fallbacks := [reader for reader in readers() if reader.may_read(main)]):
        raise refusal(path)
    return fallbacks[0].read(path, options)


def open_raster(path: Path, options: ReadOptions = AS_STORED, progress: Progress = SILENT) -> StoredRaster:
    """Open the stored numbers of the cube that the options choose in a file or folder."""
    return build_raster(read_contents(path, options), path, options, progress)


def build_raster(contents: Contents, path: Path, options: ReadOptions, progress: Progress) -> StoredRaster:
    """Open the cube that the options choose among the `contents` of `path`.

    It is read in place if its values lie plainly in the file, and is otherwise unpacked.
    """
    main, layout = main_file(path), resolve_layout(contents, options)
    cube, axes, file = layout.cube, layout.axes, contents.path
    lines, samples, bands = shape = tuple(cube.shape[axes.index(letter)] for letter in "yxb")
    if min(shape) < 1 or cube.dtype.kind not in "biuf" or cube.dtype.itemsize > 8:
        raise CubelensError(f"{file.name} holds {cube.title} of {cube.dtype}; a cube must hold real numbers.")
    check_shape(file.name, *shape)
    header = Header({**layout.fields, **layout.about})
    header.name = main.name
    on_disk = axes[::-1] if cube.column_major else axes
    dtype = np.dtype(np.uint8) if cube.dtype.kind == "b" else cube.dtype
    own_name = cube.name.rpartition("/")[2] if contents.scans != [cube] else ""
    files = (file, *contents.files) if file.is_file() else contents.files
    raster = StoredRaster(
        name=f"{scan_name(main)} {own_name}".strip(),
        shape=(lines, samples, bands),
        dtype=dtype,
        interleave=("bsq", "bil", "bip")[on_disk.index("b")],
        metadata=read_metadata(header, bands, dtype, options, list(layout.notes)),
        signed_fields=layout.fields,
        path=file,
        axes=axes,
        stamps={each: stamp_of(each) for each in files},
    )
    packed, size = sum(size for size, _ in raster.stamps.values()), math.prod(shape) * dtype.itemsize
    if cube.offset is not None:
        if (found := raster.stamps[file][0]) < cube.offset + size:
            raise IncompleteFile(
                f"{file.name} is incomplete: it calls for {cube.offset + size:,} bytes, but {found:,} were found."
            )
        if on_disk.index("y") < on_disk.index("x"):  # otherwise every line would be spread over the whole file
            return with_own_dark(FileRaster(**vars(raster), offset=cube.offset))
    check_expansion(file.name, packed, size)
    key = (tuple(raster.stamps.items()), cube.name, axes)
    if (array := unpacking.in_use.get(key)) is None:
        pieces = cube.pieces() if cube.pieces else _planes(cube, raster)
        array = unpacking.unpack(file.name, pieces, cube.shape, dtype, axes, raster.interleave, progress)
        raster.check_unchanged()
        unpacking.in_use[key] = array
    return with_own_dark(UnpackedRaster(**vars(replace(raster, dtype=array.dtype)), array=array))


def _planes(cube: StoredCube, raster: StoredRaster) -> Iterator[Piece]:
    """Yield the pieces of a flat cube in the order in which they lie in its file."""
    outer, middle, inner = cube.shape[::-1] if cube.column_major else cube.shape
    flat = FileRaster(**vars(replace(raster, shape=(outer, middle, inner), interleave="bip")), offset=cube.offset or 0)
    for block in flat.blocks():
        yield (np.s_[:, :, block], flat.read(block).T) if cube.column_major else ((block,), flat.read(block))
