"""This module reads TIFF files that have one page with a sample for each band, or one page for each band."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.limits import MAX_BANDS, check_piece
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import (
    MAX_PICTURE_PLANES,
    Contents,
    IncompleteFile,
    Piece,
    StoredCube,
    library_errors,
)
from cubelens.engine.io.read_options import ReadOptions

if TYPE_CHECKING:
    import tifffile

KIND = "a TIFF file"
GDAL_KEYS = {
    "description": ("band names", ""),
    "wavelength": ("wavelength", ""),
    "scale": ("data gain values", "1"),
    "offset": ("data offset values", "0"),
}


class TiffReader(Reader):
    id = "tiff"
    label = "TIFF"
    summary = "Stacks and files with many samples a pixel."
    suffixes = (".tif", ".tiff")
    magic = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")

    def read(self, path: Path, options: ReadOptions) -> Contents:
        return read_tiff(path)


def read_tiff(path: Path) -> Contents:
    """List the cubes in a TIFF file. Pages of one shape and type make one cube."""
    with library_errors(path, KIND), _open_file(path) as file:
        if len(file.pages) > MAX_BANDS:
            raise CubelensError(f"{path.name} has {len(file.pages):,} pages; the limit is {MAX_BANDS:,}.")
        # A chain of pages that is cut off would otherwise pass for a cube with fewer bands.
        file.filehandle.seek(file.pages.next_page_offset or 0)
        if file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize):
            raise IncompleteFile(f"{path.name} is incomplete: it breaks off after page {len(file.pages)}.")
        groups: dict[tuple[object, ...], list[int]] = {}
        stacks = [series for series in file.series if len(series) > 1 and len(file.series) > 1]
        stack_of = {page.offset: index for index, series in enumerate(stacks) for page in series if page}
        for number, page in enumerate([page.aspage() for page in file.pages]):
            if not (page.is_reduced or page.is_mask):
                key = page.shape, page.dtype, page.samplesperpixel > 1 and number, stack_of.get(page.offset)
                groups.setdefault(key, []).append(number)
        cubes = [_cube(path, file, numbers, named=len(groups) > 1) for numbers in groups.values()]
    # Beside a cube, a colour picture or a single page is a preview.
    return Contents(path, [cube for cube in cubes if min(cube.shape) > MAX_PICTURE_PLANES] or cubes)


def _open_file(path: Path) -> tifffile.TiffFile:
    import tifffile

    return tifffile.TiffFile(path, _multifile=False)  # OME may name other files


def _cube(path: Path, file: tifffile.TiffFile, numbers: list[int], *, named: bool) -> StoredCube:
    page, series = file.pages[numbers[0]].aspage(), file.series[0]
    if page.dtype is None or page.imagedepth > 1 or sum(side > 1 for side in series.shape) > 3:
        raise CubelensError(f"{path.name} has the shape {series.shape}; a cube has three axes of plain numbers.")
    # Past 4 GB, ImageJ describes only the first page.
    count = series.size // page.size if series.is_truncated else len(numbers)
    separate, _, lines, samples, together = page.shaped
    shape = (lines, samples, together) if together > 1 else (count * separate, lines, samples)
    # tifffile cuts any array into pages along its first axis, so there the pages may be lines.
    by_page = "" if count > 1 and series.axes.startswith("Q") and series.ndim == 3 else "byx"
    axes = "yxb" if together > 1 else by_page
    if series.shape == shape and sorted(re.sub("[^YX]", "b", series.axes)) == sorted("YXb") and "Q" not in series.axes:
        axes = re.sub("[^YX]", "b", series.axes).lower()
    return StoredCube(
        name=f"page {numbers[0] + 1}" if named else "",
        shape=shape,
        dtype=page.dtype.newbyteorder(file.byteorder),
        axes=axes,
        likely_axes="byx",
        offset=series.dataoffset if not named and series.size == np.prod(shape) else None,
        pieces=partial(_pieces, path, numbers),
        fields=_fields(file, page),
        about=_about(file, page),
    )


def _fields(file: tifffile.TiffFile, page: tifffile.TiffPage) -> dict[str, str]:
    """Return what GDAL and ImageJ say about the bands, as ENVI fields."""
    items: dict[str, dict[int, str]] = {}
    pattern = r'<Item name="(\w+)" sample="(\d+)"[^>]*>([^<]*)<'
    for key, band, text in re.findall(pattern, str(page.tags.valueof("GDAL_METADATA", ""))):
        items.setdefault(key.lower(), {})[int(band)] = html.unescape(text).replace(",", " ")
    # GDAL lists only the bands that differ from its defaults.
    fields = {
        ours: ", ".join(items[key].get(band, default) for band in range(page.samplesperpixel))
        for key, (ours, default) in GDAL_KEYS.items()
        if key in items
    }
    others = {
        "wavelength units": items.get("wavelength_units", {}).get(0),
        "data ignore value": page.tags.valueof("GDAL_NODATA"),
        "band names": ", ".join(map(str, np.ravel((file.imagej_metadata or {}).get("Labels", [])))),
        "file type": "Classification" if page.colormap is not None and len(file.pages) == 1 else "",
    }
    return {key: str(text) for key, text in others.items() if text} | fields


def _about(file: tifffile.TiffFile, page: tifffile.TiffPage) -> dict[str, str]:
    """Return the unit that GDAL gives the first band, and the description unless it is a program's own metadata."""
    unit = re.search(r'<Item name="UNITTYPE"[^>]*>([^<]*)<', str(page.tags.valueof("GDAL_METADATA", "")))
    is_plain = not (file.is_shaped or file.is_imagej or file.is_ome)
    return {"unit type": html.unescape(unit[1]) if unit else "", "description": page.description if is_plain else ""}


def _pieces(path: Path, numbers: list[int]) -> Iterator[Piece]:
    with library_errors(path, KIND), _open_file(path) as file:
        for index, page in enumerate(file.pages[number].aspage() for number in numbers):
            check_piece(path.name, page.chunks, np.dtype(page.dtype).itemsize)
            if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > file.filehandle.size:
                raise IncompleteFile(f"{path.name} is incomplete. Copy it again if you can.")
            _, _, lines, samples, together = page.shaped
            for values, (plane, _, top, left, _), shape in page.segments(maxworkers=1, buffersize=2**24):
                filled = np.full(shape, page.nodata, page.dtype) if values is None else values  # sparse tiles
                block = filled[0, : lines - top, : samples - left]
                place = np.s_[top : top + block.shape[0], left : left + block.shape[1]]
                yield (place, block) if together > 1 else ((index + plane, *place), block[..., 0])
