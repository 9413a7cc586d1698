"""Telling a file's format by its content, since its ending may be anything."""

import os
from pathlib import Path

from cubelens.engine.core.errors import file_errors

# MATLAB comes first, because its newer files are HDF5 behind a text of their own.
SIGNATURES = {
    b"MATLAB": ".mat",
    b"\x89HDF\r\n\x1a\n": ".h5",
    **dict.fromkeys((b"CDF\x01", b"CDF\x02"), ".nc3"),
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), ".tif"),
    b"\x93NUMPY": ".npy",
}
UNREAD_SIGNATURES = {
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


def usual_suffix(path: Path) -> str:
    """The ending that files with this one's first bytes usually have; empty if Cubelens reads none such."""
    return _looked_up(path, SIGNATURES)


def unread_format(path: Path) -> str:
    """What a file or folder is, if it is in a known format that Cubelens does not read."""
    if path.is_dir():
        return "a Zarr store" if any(os.path.exists(path / name) for name in ZARR_FILES) else ""  # noqa: PTH110
    return "part of a Zarr store" if unread_format(path.parent) else _looked_up(path, UNREAD_SIGNATURES)


def _looked_up(path: Path, signatures: dict[bytes, str]) -> str:
    with file_errors("read", path), path.open("rb") as file:
        start = file.read(16)
    return next((meaning for signature, meaning in signatures.items() if start.startswith(signature)), "")
