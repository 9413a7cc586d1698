"""This module finds the dark that some cameras record in the scan's own file."""

import struct
from dataclasses import replace

import numpy as np

from cubelens.engine.core.errors import file_errors
from cubelens.engine.core.wording import counted
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.raster import FileRaster, Metadata, Raster, StoredRaster, array_raster
from cubelens.engine.io.revisions import Revision
from cubelens.engine.report.notes import Note

CHECKED_LINES = 8
LIT = 1.05  # a line this many times as bright as a dark one had light on it
MAX_BELOW_DARK = 0.02  # the share of raw counts that may lie below half of their dark
HYSPEX_MAGIC = b"HYSPEX\0\0"
# Offsets in bytes in a HySpex header. The lists follow the fixed part: wavelengths, quantum efficiency, response, dark.
SIZES_AT, LISTS_AT = 1961, 2181


def with_own_dark(raster: StoredRaster) -> StoredRaster:
    """Return the raster with the dark from its own file, if it has one. Dark lines are taken off the scan."""
    start = Header(raster.metadata.header).number("autodarkstartline") or 0
    if 1 <= start < raster.shape[0]:
        return _split_at(raster, int(start))
    return _with_hyspex_frames(raster) if isinstance(raster, FileRaster) and raster.dtype.kind in "iu" else raster


def _split_at(raster: StoredRaster, start: int) -> StoredRaster:
    """Split off the lines from `start` on, for which Specim's cameras close their shutter.

    The header's key outlives a crop, so the lines are first checked to be dark.
    """
    lines = raster.shape[0]
    level = float(np.median(_line_means(raster, _spaced_lines(start, lines))))
    margin, earlier = (LIT - 1) * abs(level), np.sort(_line_means(raster, _spaced_lines(0, start)))
    # An empty belt is no darker than it was before the samples came. The darkest line may be a dropped frame.
    if not level + margin < earlier[:2].max():
        note = f"The header says that the file ends in a dark from line {start}, but those lines are lit."
        return raster.with_metadata(notes=(*raster.metadata.notes, note))
    # The shutter takes a line or two to close.
    closing = _line_means(raster, np.arange(start, min(start + CHECKED_LINES, lines)))
    dark = raster.lines(start + int(np.argmax(closing <= level + margin)), lines)
    text = f"The file's last {counted(lines - start, 'line')}, its dark, are no part of the scan."
    scan = raster.lines(0, start).with_metadata(notes=(*raster.metadata.notes, Note(text, Revision.DARK_LINES)))
    return replace(scan, dark=replace(dark, name=_dark_name(raster)))


def _with_hyspex_frames(raster: FileRaster) -> StoredRaster:
    """Attach the dark and the response from a HySpex binary header, unless the counts are corrected already."""
    _, samples, bands = raster.shape
    start = LISTS_AT + 2 * 8 * bands
    if raster.offset < start + 2 * 8 * samples * bands:
        return raster
    with file_errors("read", raster.path), raster.path.open("rb") as file:
        fixed = file.read(LISTS_AT)
        if not fixed.startswith(HYSPEX_MAGIC) or struct.unpack_from("<2I", fixed, SIZES_AT) != (bands, samples):
            return raster
        file.seek(start)
        response, dark = np.fromfile(file, "<f8", 2 * bands * samples).reshape(2, bands, samples).transpose(0, 2, 1)
    if not ((dark >= 0) & (dark < 2**16)).all():
        return raster
    # The camera can also correct its counts as it records them, and then still writes both frames.
    middle = raster.read(slice(raster.shape[0] // 2, raster.shape[0] // 2 + 1))[0]
    if "corr" in raster.name.lower().split("_") or np.mean(middle < dark / 2) > MAX_BELOW_DARK:
        return raster
    is_sound = (response > 0) & (response < 1e6)
    # A camera without a calibration leaves its response empty.
    response = np.where(is_sound, response, np.nan) if is_sound.mean() > 0.5 else np.ones(dark.shape)
    note = Note("The file's binary header holds the camera's dark frame and response.", Revision.BINARY_HEADER)
    frame = replace(array_raster(dark[None], Metadata(ceiling=raster.metadata.ceiling)), name=_dark_name(raster))
    return replace(raster.with_metadata(notes=(*raster.metadata.notes, note)), dark=frame, response=response)


def _dark_name(raster: Raster) -> str:
    return f"the dark inside {raster.name}"


def _spaced_lines(start: int, stop: int) -> np.ndarray:
    return np.unique(np.linspace(start, stop - 1, CHECKED_LINES).astype(int))


def _line_means(raster: Raster, lines: np.ndarray) -> np.ndarray:
    stored = (raster.read(slice(line, line + 1)) for line in lines)
    return np.array([np.nan_to_num(values, posinf=0, neginf=0).mean(dtype=float) for values in stored])
