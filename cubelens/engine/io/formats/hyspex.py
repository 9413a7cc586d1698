"""This module reads the dark frame and the response that a HySpex camera writes in front of its raw counts."""

import struct
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import file_errors

MAGIC = b"HYSPEX\0\0"
# Offsets in bytes. The lists follow the fixed part: wavelengths, quantum efficiency, response and dark.
SIZES_AT, LISTS_AT = 1961, 2181


def read_hyspex_frames(path: Path, offset: int, samples: int, bands: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the dark and the relative response as (samples, bands), or None if there are none of this size."""
    start = LISTS_AT + 2 * 8 * bands
    if offset < start + 2 * 8 * samples * bands:
        return None
    with file_errors("read", path), path.open("rb") as file:
        fixed = file.read(LISTS_AT)
        if not fixed.startswith(MAGIC) or struct.unpack_from("<2I", fixed, SIZES_AT) != (bands, samples):
            return None
        file.seek(start)
        response, dark = np.fromfile(file, "<f8", 2 * bands * samples).reshape(2, bands, samples)
    if not ((dark >= 0) & (dark < 2**16)).all():
        return None
    is_sound = (response > 0) & (response < 1e6)
    # A camera without a calibration leaves its response empty.
    return dark.T, np.where(is_sound, response, np.nan).T if is_sound.mean() > 0.5 else np.ones(dark.T.shape)
