"""Opening a cube in any format. A new format is a function that lists a file's contents, and its line in `READERS`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from cubelens.engine.errors import CubelensError, file_errors
from cubelens.engine.io.formats import envi, unpacking
from cubelens.engine.io.formats.band_images import read_band_images
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.hdf5 import read_hdf5
from cubelens.engine.io.formats.layout import settle_layout
from cubelens.engine.io.formats.matlab import read_matlab
from cubelens.engine.io.formats.metadata import read_metadata
from cubelens.engine.io.formats.npy import read_npy
from cubelens.engine.io.formats.stored import Contents, IncompleteFile, Piece, StoredCube
from cubelens.engine.io.formats.tiff import read_tiff
from cubelens.engine.io.raster import FileRaster, StoredRaster, UnpackedRaster, stamp_of
from cubelens.engine.io.source import ReadOptions
from cubelens.engine.limits import check_expansion, check_shape
from cubelens.engine.progress import SILENT, Progress

READERS: dict[str, Callable[[Path], Contents]] = {
    ".hdr": envi.read_envi,
    **dict.fromkeys((".h5", ".hdf5", ".he5", ".nc"), read_hdf5),
    ".mat": read_matlab,
    **dict.fromkeys((".tif", ".tiff"), read_tiff),
    ".npy": read_npy,
}
SUFFIXES = tuple(filter(None, (*READERS, *envi.DATA_SUFFIXES)))
AS_STORED = ReadOptions()


def main_file(path: Path) -> Path:
    """What stands for a scan: the header of a pair, or else the file or folder itself."""
    with file_errors("read", path):
        if not path.exists():
            raise CubelensError(f"There is no file {path}.")
        return path if path.is_dir() or path.suffix.lower() in READERS else envi.header_of(path)


def scan_name(path: Path) -> str:
    """'a' for a.tif, a.hdr and a.bil.hdr."""
    stem = Path(path.stem if path.suffix.lower() in READERS else path.name)
    return stem.stem if path.suffix.lower() == ".hdr" and stem.suffix.lower() in envi.DATA_SUFFIXES else stem.name


def read_contents(path: Path, *, allow_incomplete: bool = False) -> Contents:
    main = main_file(path)
    if main.is_dir():
        return read_band_images(main)
    reader = READERS[main.suffix.lower()]
    return envi.read_envi(path, allow_incomplete=allow_incomplete) if reader is envi.read_envi else reader(path)


def open_raster(path: Path, options: ReadOptions = AS_STORED, progress: Progress = SILENT) -> StoredRaster:
    contents = read_contents(path, allow_incomplete=options.allow_incomplete)
    layout = settle_layout(contents, options)
    cube, axes, file = layout.cube, layout.axes, contents.path
    lines, samples, bands = shape = tuple(cube.shape[axes.index(letter)] for letter in "yxb")
    if min(shape) < 1 or cube.dtype.kind not in "biuf" or cube.dtype.itemsize > 8:
        raise CubelensError(f"{file.name} holds {cube.title} of {cube.dtype}; a cube must hold real numbers.")
    check_shape(file.name, *shape)
    header = Header(layout.fields)
    header.name = main_file(path).name
    on_disk = axes[::-1] if cube.column_major else axes
    dtype = np.dtype(np.uint8) if cube.dtype.kind == "b" else cube.dtype
    own_name = cube.name.rpartition("/")[2] if len(contents.cubes) > 1 else ""
    files = (file, *contents.files) if file.is_file() else contents.files
    raster = StoredRaster(
        name=f"{scan_name(main_file(path))} {own_name}".strip(),
        shape=(lines, samples, bands),
        dtype=dtype,
        interleave=("bsq", "bil", "bip")[on_disk.index("b")],
        metadata=read_metadata(header, bands, list(layout.notes)),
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
            return FileRaster(**vars(raster), offset=cube.offset)
    check_expansion(file.name, packed, size)
    key = (tuple(raster.stamps.items()), cube.name, axes)
    if (array := unpacking.in_use.get(key)) is None:
        pieces = cube.pieces() if cube.pieces else _planes(cube, raster)
        array = unpacking.unpack(file.name, pieces, cube.shape, dtype, axes, raster.interleave, progress)
        raster.check_unchanged()
        unpacking.in_use[key] = array
    return UnpackedRaster(**vars(replace(raster, dtype=array.dtype)), array=array)


def _planes(cube: StoredCube, raster: StoredRaster) -> Iterator[Piece]:
    """A flat cube in the order in which it lies in its file."""
    outer, middle, inner = cube.shape[::-1] if cube.column_major else cube.shape
    flat = FileRaster(**vars(replace(raster, shape=(outer, middle, inner), interleave="bip")), offset=cube.offset or 0)
    for block in flat.blocks():
        yield (np.s_[:, :, block], flat.read(block).T) if cube.column_major else ((block,), flat.read(block))
