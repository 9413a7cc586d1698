"""Checksums of whole scans, which tell an edit from a copy when a file has been written again.

A signature reads only pieces of a scan, so that opening is quick. A checksum reads all of it, later and out of sight,
and is kept in the user's cache folder.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import platformdirs

from cubelens.engine.errors import CubelensError, file_errors
from cubelens.engine.files import write_file
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.raster import StoredRaster
from cubelens.engine.io.signature import Signature
from cubelens.engine.progress import Progress

PIECE = 2**22


def checksum(cube: Cube, progress: Progress) -> str:
    """Of the files of a scan and its references."""
    rasters = (raster for raster in (cube.raster, *cube.references.values()) if isinstance(raster, StoredRaster))
    digest = hashlib.sha256()
    for path, step in progress.each(list(dict.fromkeys(path for raster in rasters for path in raster.stamps))):
        with file_errors("read", path), path.open("rb") as file:
            while piece := file.read(PIECE):
                step.report(0)
                digest.update(piece)
    return digest.hexdigest()[:24]


def remember(cube: Cube, progress: Progress) -> None:
    """Without a checksum, a file that is written again counts as changed, so a failure here is safe."""
    with suppress(CubelensError):
        if not recall(cube.signature) and (found := checksum(cube, progress)) and cube.is_current():
            write_file(_place(cube.signature), lambda path: path.write_text(found, encoding="ascii"))


def recall(signature: Signature) -> str:
    try:
        return _place(signature).read_text(encoding="ascii")
    except (OSError, ValueError):
        return ""


def _place(signature: Signature) -> Path:
    key = hashlib.sha256(f"{signature.content} {signature.written}".encode()).hexdigest()[:24]
    return platformdirs.user_cache_path("Cubelens", appauthor=False) / "checksums" / key
