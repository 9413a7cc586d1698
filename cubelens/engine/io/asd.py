"""This module reads the binary files of ASD's FieldSpec, LabSpec and TerraSpec spectrometers."""

import re
import struct
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.formats.stored import library_errors

# Offsets in bytes, in a header of fixed size.
KIND_AT, WAVELENGTHS_AT, NUMBER_TYPE_AT, CHANNELS_AT, HEADER_BYTES = 186, 191, 199, 204, 484
REFERENCE_HEADER = struct.Struct("<H16xH")  # whether there is a reference, its two times, and the length of a comment
NUMBER_TYPES = ("<f4", "<i4", "<f8")
REFLECTANCE = 1
MAX_BYTES = 2**21  # holds the most channels that the header can declare


def read_asd(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return a file's wavelengths in nm and its reflectance.

    From version 2, a file holds the counts of the target and of a white, and the reflectance is their ratio.
    """
    with library_errors(path, "an ASD file"), path.open("rb") as file:
        content = file.read(MAX_BYTES)
        if not re.match(rb"ASD|asd|as\d", content):
            raise ValueError("it does not begin as one.")
        first, step = struct.unpack_from("<2f", content, WAVELENGTHS_AT)
        (channels,), dtype = struct.unpack_from("<H", content, CHANNELS_AT), NUMBER_TYPES[content[NUMBER_TYPE_AT]]
        target = np.frombuffer(content, dtype, channels, HEADER_BYTES)
        wavelengths, end = (first + step * np.arange(channels)).round(4), HEADER_BYTES + target.nbytes
        if not (channels and first > 0 and step > 0):
            raise ValueError("its wavelengths are not all above 0.")
        if content.startswith(b"ASD"):
            if content[KIND_AT] == REFLECTANCE:
                return wavelengths, target.astype(float)
        else:
            has_white, comment_bytes = REFERENCE_HEADER.unpack_from(content, end)
            white = np.frombuffer(content, dtype, channels, end + REFERENCE_HEADER.size + comment_bytes)
            if has_white:
                return wavelengths, target / np.where(white > 0, white, np.nan)
    raise CubelensError(f"{path.name} was measured without a white reference, so it holds no reflectance.")
