"""This module recognises well-known formats that no built-in reader opens, so that a refusal can name them."""

import os
from pathlib import Path

from cubelens.engine.io.formats.reader import read_head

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


def unread_format(path: Path) -> str:
    """Return a phrase such as 'a zip archive' for a file or folder in such a format, or else an empty string."""
    if path.is_dir():
        return "a Zarr store" if any(os.path.exists(path / name) for name in ZARR_FILES) else ""  # noqa: PTH110
    if unread_format(path.parent):
        return "part of a Zarr store"
    head = read_head(path)
    return next((kind for magic, kind in UNREAD_MAGIC.items() if head.startswith(magic)), "")
