"""Limits on the size that a file may declare. They lie far above real use, and are checked before allocating."""

import math

from cubelens.engine.core.errors import CubelensError

MAX_BANDS = 100_000
MAX_PIXELS = 500_000_000
MAX_LINE_VALUES = 100_000_000  # a line is the least that is read at once
MAX_PIECE_BYTES = 2**32  # of what a format can only unpack whole
MAX_EXPANSION = 1000  # measured data shrinks by less than 10
UNCHECKED_BYTES = 2**27  # bytes; a plain mask may shrink by any factor


def check_shape(name: str, lines: int, samples: int, bands: int) -> None:
    """Refuse a cube that declares too many bands, pixels or values in a line."""
    for count, limit, noun in (
        (bands, MAX_BANDS, "bands"),
        (lines * samples, MAX_PIXELS, "pixels"),
        (samples * bands, MAX_LINE_VALUES, "values in one line"),
    ):
        if count > limit:
            raise CubelensError(f"{name} declares {count:,} {noun}; the limit is {limit:,}.")


def check_expansion(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    """Refuse compressed data that would unpack to implausibly many bytes."""
    if unpacked_bytes > max(UNCHECKED_BYTES, MAX_EXPANSION * packed_bytes):
        raise CubelensError(
            f"{name} would unpack from {packed_bytes:,} to {unpacked_bytes:,} bytes; the limit is "
            f"{MAX_EXPANSION:,} times a file's size. It is probably damaged."
        )


def check_piece(name: str, shape: tuple[int, ...], item_bytes: int) -> None:
    """Refuse an array that is too large for a format that can only unpack it whole."""
    if math.prod(shape) * item_bytes > MAX_PIECE_BYTES:
        raise CubelensError(
            f"{name} holds more than {MAX_PIECE_BYTES // 2**30} GB in one piece, which is the limit. "
            "Save it in strips or chunks, or as ENVI."
        )
