"""Checksums of whole scans, which tell an edit from a copy when a file has been written again.

A signature reads only pieces of a scan, so that opening is quick. A checksum reads all of it, later and out of sight,
and is saved with the project.
"""

import hashlib
from contextlib import suppress

from cubelens.engine.core.digests import DIGEST_LENGTH
from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.signature import Signature
from cubelens.engine.io.raster import StoredRaster

PIECE = 2**22
KNOWN: dict[Signature, str] = {}
"""Those that were taken or read so far. They stand outside the experiment, since no undo should forget one."""


def checksum(cube: Cube, progress: Progress) -> str:
    """Of the files of a scan and its references."""
    rasters = (raster for raster in (cube.raster, *cube.references.values()) if isinstance(raster, StoredRaster))
    digest = hashlib.sha256()
    for path, step in progress.each(list(dict.fromkeys(path for raster in rasters for path in raster.stamps))):
        with file_errors("read", path), path.open("rb") as file:
            while piece := file.read(PIECE):
                step.report(0)
                digest.update(piece)
    return digest.hexdigest()[:DIGEST_LENGTH]


def remember(cube: Cube, progress: Progress) -> None:
    """Without a checksum, a file that is written again counts as changed, so a failure here is safe."""
    with suppress(CubelensError):
        if cube.signature not in KNOWN and (found := checksum(cube, progress)) and cube.is_current():
            KNOWN[cube.signature] = found
