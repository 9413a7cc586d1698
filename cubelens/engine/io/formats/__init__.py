"""Opening a cube in any format. A new format is a function that lists a file's contents, and its line in `READERS`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.limits import check_expansion, check_shape
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.io.formats import envi, unpacking
from cubelens.engine.io.formats.band_images import read_band_images
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.hdf5 import read_hdf5
from cubelens.engine.io.formats.layout import settle_layout
from cubelens.engine.io.formats.matlab import read_matlab
from cubelens.engine.io.formats.metadata import read_metadata
from cubelens.engine.io.formats.netcdf3 import read_netcdf3
from cubelens.engine.io.formats.npy import read_npy
from cubelens.engine.io.formats.own_dark import with_own_dark
from cubelens.engine.io.formats.recognition import unread_format, usual_suffix
from cubelens.engine.io.formats.stored import Contents, IncompleteFile, Piece, StoredCube
from cubelens.engine.io.formats.tiff import read_tiff
from cubelens.engine.io.raster import FileRaster, StoredRaster, UnpackedRaster, stamp_of
from cubelens.engine.io.source import ReadOptions

READERS: dict[str, Callable[[Path], Contents]] = {
    ".hdr": envi.read_envi,
    **dict.fromkeys((".h5", ".hdf5", ".he5", ".nc", ".nc4", ".nxs"), read_hdf5),
    ".nc3": read_netcdf3,
    ".mat": read_matlab,
    **dict.fromkeys((".tif", ".tiff"), read_tiff),
    ".npy": read_npy,
}
SUFFIXES = tuple(filter(None, (*READERS, *envi.DATA_SUFFIXES, ".cue")))
AS_STORED = ReadOptions()


def main_file(path: Path) -> Path:
    """What stands for a scan: the header of a pair, or else the file or folder itself."""
    with file_errors("read", path):
        if not path.exists():
            raise CubelensError(f"There is no file {path}.")
        if path.is_dir() or path.suffix.lower() in READERS:
            return path
    if main := envi.header_of(path) or (usual_suffix(path) and path):
        return main
    raise refusal(path)


def refusal(path: Path) -> CubelensError:
    """Say why a file or folder that no reader knows cannot be opened."""
    if kind := unread_format(path):
        return CubelensError(
            f"{path.name} is {kind}, which Cubelens does not read. Save the cube as ENVI, HDF5 or TIFF."
        )
    return CubelensError(
        f"{path.name} is not an HDF5, NetCDF, MATLAB, TIFF or NumPy file, and has no header beside it, such as "
        f"{path.stem}.hdr, that would make it an ENVI file."
    )


def scan_name(path: Path) -> str:
    """'a' for a.tif, a.hdr and a.bil.hdr."""
    stem = Path(path.stem if path.suffix.lower() in READERS else path.name)
    return stem.stem if path.suffix.lower() == ".hdr" and stem.suffix.lower() in envi.DATA_SUFFIXES else stem.name


def read_contents(path: Path, *, allow_incomplete: bool = False) -> Contents:
    main = main_file(path)
    if main.is_dir():
        return read_band_images(main)
    if main.suffix.lower() == ".hdr":
        return envi.read_envi(path, allow_incomplete=allow_incomplete)
    if not (suffix := usual_suffix(path)) and unread_format(path):
        raise refusal(path)
    return READERS[suffix or path.suffix.lower()](path)


def open_raster(path: Path, options: ReadOptions = AS_STORED, progress: Progress = SILENT) -> StoredRaster:
    return raster_of(read_contents(path, allow_incomplete=options.allow_incomplete), path, options, progress)


def raster_of(contents: Contents, path: Path, options: ReadOptions, progress: Progress) -> StoredRaster:
    """Open the cube that the options choose among the `contents` of `path`."""
    return with_own_dark(_whole_raster(contents, main_file(path), options, progress))


def _whole_raster(contents: Contents, main: Path, options: ReadOptions, progress: Progress) -> StoredRaster:
    layout = settle_layout(contents, options)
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
