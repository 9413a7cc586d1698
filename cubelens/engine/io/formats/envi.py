"""This module reads an ENVI or ESRI pair, which is a text header and a flat binary file."""

import gzip
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.limits import check_expansion, check_shape
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.wording import counted, listed
from cubelens.engine.io.formats.envi_header import Header, read_header, signed_header
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import Contents, IncompleteFile, Piece, StoredCube, library_errors
from cubelens.engine.io.listing import Listing, listing
from cubelens.engine.io.raster import BLOCK_VALUES, INTERLEAVES, stamp_of
from cubelens.engine.io.read_options import ReadOptions

DATA_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
DATA_SUFFIXES = ("", ".raw", ".dat", ".img", ".bil", ".bip", ".bsq", ".bin", ".hyspex", ".cube", ".sli", ".spec", ".gz")
MAX_PADDING = 2**20
TRAILER = 16  # bytes


@dataclass(frozen=True)
class Frames:
    """This is how the values lie in the file. Spare bytes may precede and follow each plane (major) and row (minor)."""

    shape: tuple[int, ...]
    """The lengths of the axes, in the file's order."""
    dtype: np.dtype
    offset: int
    major: tuple[int, int]
    minor: tuple[int, int]

    @property
    def row_bytes(self) -> int:
        return self.shape[2] * self.dtype.itemsize + sum(self.minor)

    @property
    def plane_bytes(self) -> int:
        return self.shape[1] * self.row_bytes + sum(self.major)

    @property
    def end(self) -> int:
        return self.offset + self.shape[0] * self.plane_bytes

    @property
    def max_spare_bytes(self) -> int:
        """The most bytes after the values that pass for a trailer. More could be another line, column or band."""
        data_bytes = math.prod(self.shape) * self.dtype.itemsize
        return min(max(data_bytes, 2), max(data_bytes // max(self.shape), TRAILER)) - 1


class EnviReader(Reader):
    id = "envi"
    label = "ENVI"
    summary = "A header beside a file of plain values."
    suffixes = (".hdr",)
    companion_suffixes = (*filter(None, DATA_SUFFIXES), ".cue")

    def recognises(self, path: Path, head: bytes) -> bool:
        """Go by the suffix alone, since an ESRI header has no fixed beginning and a data file has no mark at all."""
        return self.may_read(path)

    def main_file(self, path: Path, beside: Listing) -> Path | None:
        names = path.name, path.stem, Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
        return next(filter(None, (beside.files.get(f"{name.lower()}.hdr") for name in names)), None)

    def scan_name(self, path: Path) -> str:
        """Return 'a' for both a.hdr and a.bil.hdr."""
        name, _, suffix = path.stem.rpartition(".")
        return name if name and f".{suffix.lower()}" in DATA_SUFFIXES else path.stem

    def read(self, path: Path, options: ReadOptions) -> Contents:
        header_path = path if path.suffix.lower() == ".hdr" else self.main_file(path, listing(path.parent)) or path
        header, notes = read_header(header_path), list[str]()
        shape = [header.whole_number(key, minimum=1) for key in ("lines", "samples", "bands")]
        check_shape(header.name, *shape)
        dtype, order = _dtype(header, notes), INTERLEAVES[_interleave(header, shape[2])]
        offset = header.whole_number("header offset", default=0)
        major, minor = _padding(header, "major frame offsets"), _padding(header, "minor frame offsets")
        frames = Frames(tuple(shape[axis] for axis in order), dtype, offset, major, minor)
        picked_data = path != header_path and path.suffix.lower() in DATA_SUFFIXES
        data_path = path if picked_data else _find_data_file(header_path, frames, picked=path)
        compressed = bool(header.number("file compression")) or data_path.suffix.lower() == ".gz"
        if compressed:
            check_expansion(data_path.name, stamp_of(data_path)[0], frames.end)
        else:
            try:
                _check_size(data_path, stamp_of(data_path)[0], frames, by_line=order[0] == 0)
            except IncompleteFile as error:
                if not (options.allow_incomplete and error.lines):
                    raise
                notes.append(f"The file is incomplete: {error.lines:,} of its {shape[0]:,} lines were read.")
                frames = replace(frames, shape=(error.lines, *frames.shape[1:]))
        cube = StoredCube(
            shape=frames.shape,
            dtype=dtype,
            axes="".join("yxb"[axis] for axis in order),
            offset=None if compressed or any(major + minor) else offset,
            pieces=partial(_pieces, data_path, frames, compressed),
            fields=signed_header(header_path, header),
            about=header,
            notes=tuple(notes),
        )
        return Contents(data_path, [cube], files=(header_path,))


def _pieces(path: Path, frames: Frames, compressed: bool) -> Iterator[Piece]:
    """Yield the values of a file that is compressed or padded, and so cannot be read in place."""
    with library_errors(path, "gzip data"), gzip.open(path) if compressed else path.open("rb") as file:

        def read(count: int) -> bytes:
            if len(content := file.read(count)) < count:
                raise IncompleteFile(
                    f"{path.name} is incomplete: it holds {file.tell():,} of the {frames.end:,} bytes declared."
                )
            return content

        file.seek(frames.offset)
        for plane in range(frames.shape[0]):
            read(frames.major[0])
            for part in slices(frames.shape[1], max(1, BLOCK_VALUES // frames.row_bytes)):
                count = part.stop - part.start
                strides = frames.row_bytes, frames.dtype.itemsize
                rows = read(count * frames.row_bytes)
                yield (plane, part), np.ndarray((count, frames.shape[2]), frames.dtype, rows, frames.minor[0], strides)
            read(frames.major[1])
        # Reaching the end is also what makes gzip test its checksum.
        if compressed and len(file.read(frames.max_spare_bytes + 1)) > frames.max_spare_bytes:
            raise CubelensError(f"{path.name} unpacks to more than the {frames.end:,} bytes that its header calls for.")


def _padding(header: Header, key: str) -> tuple[int, int]:
    """Return the numbers of spare bytes before and after each frame."""
    values = header.numbers(key, 2) if header.get(key) else np.zeros(2)
    if values is None or len(values) != 2 or (values % 1).any() or not 0 <= min(values) <= max(values) <= MAX_PADDING:
        raise CubelensError(f"{header.name}: '{key}' must be two whole numbers from 0 to {MAX_PADDING:,}.")
    return int(values[0]), int(values[1])


def _find_data_file(header_path: Path, frames: Frames, picked: Path) -> Path:
    """Find a header's data file: one with a usual suffix, or else one with any suffix and exactly the right size."""
    beside = listing(header_path.parent)
    files, stem = beside.files, header_path.stem.lower()
    names = [stem + suffix for suffix in DATA_SUFFIXES]
    found = [files[name] for name in names if name in files] or [files[f"{n}.gz"] for n in names if f"{n}.gz" in files]
    namesakes = (path for path in beside.by_stem.get(stem, ()) if path.suffix.lower() != ".hdr")
    found = found or [path for path in namesakes if stamp_of(path)[0] == frames.end]
    # With a.raw, a.raw.hdr, a.dat and a.hdr, the last belongs to a.dat.
    found = [path for path in found if path.name.lower() == stem or f"{path.name.lower()}.hdr" not in files]
    if len(found) > 1:
        choices = listed(path.name for path in found)
        raise CubelensError(f"{header_path.name} could describe any of {choices}. Open the data file itself.")
    if not found and picked == header_path:
        raise CubelensError(
            f"{header_path.name} has no data file beside it, such as {header_path.stem}.raw, of {frames.end:,} bytes. "
            "Copy both files."
        )
    return found[0] if found else picked


def _dtype(header: Header, notes: list[str]) -> np.dtype:
    code = header.whole_number("data type")
    if code not in DATA_TYPES:
        what = "complex numbers" if code in (6, 9) else "not an ENVI type"
        raise CubelensError(f"{header.name} has data type {code} ({what}); a cube must hold real numbers.")
    order = header.whole_number("byte order", default=0)
    if order > 1:
        raise CubelensError(f"{header.name} gives 'byte order' as {order}; it must be 0 or 1.")
    if not header.get("byte order") and code != 1:
        notes.append("The header gives no byte order; taken as little-endian.")
    return np.dtype("<>"[order] + DATA_TYPES[code])


def _interleave(header: Header, bands: int) -> str:
    interleave = header.get("interleave", "bsq" if bands == 1 else "").lower()
    if interleave not in INTERLEAVES:
        raise CubelensError(f"{header.name} gives 'interleave' as {interleave[:40]!r}; it must be bil, bip or bsq.")
    return interleave


def _check_size(path: Path, found: int, frames: Frames, *, by_line: bool) -> None:
    """Refuse a data file whose size of `found` bytes does not fit its header."""
    sizes = f"its header calls for {frames.end:,} bytes, but {found:,} were found"
    if found < frames.end:
        # In BSQ the missing end holds the last bands of every line.
        whole = max(found - frames.offset, 0) // frames.plane_bytes if by_line else 0
        state = f"It holds {counted(whole, 'whole line')} of {frames.shape[0]:,}. " if whole else ""
        raise IncompleteFile(f"{path.name} is incomplete: {sizes}. {state}Copy it again if you can.", whole)
    if found - frames.end > frames.max_spare_bytes:
        raise CubelensError(f"{path.name} is too large: {sizes}. Check the header's size and data type.")
