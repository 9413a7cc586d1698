"""Checksums of a scan's whole files, which tell an edit from a copy when a file has been written again.

A signature reads only pieces of a scan, so that opening is quick. A checksum reads all of it, later and in the
background, and is saved with the project. A batch cannot use it, because it must also know a capture whose header was
edited or whose file has grown; see `batch.content`.
"""

import hashlib
from contextlib import suppress

from cubelens.engine.core.digests import DIGEST_LENGTH
from cubelens.engine.core.errors import CubelensError, file_errors
from cubelens.engine.core.progress import Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.signature import Signature

CHUNK_BYTES = 2**22
KNOWN_CHECKSUMS: dict[Signature, str] = {}
"""The checksums that were computed or read so far.

They are kept outside the experiment, so that no undo forgets one. All projects can share them, because a signature
holds both the content and the time of the files.
"""


def checksum(cube: Cube, progress: Progress) -> str:
    """Compute one digest over all bytes of a scan's files and those of its references."""
    digest = hashlib.sha256()
    for path, step in progress.each(list(cube.files)):
        with file_errors("read", path), path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                step.report(0)
                digest.update(chunk)
    return digest.hexdigest()[:DIGEST_LENGTH]


def remember_checksum(cube: Cube, progress: Progress) -> None:
    """Compute and keep a scan's checksum, unless it is known already.

    A failure is safe to ignore: without a checksum, a file that is written again counts as changed.
    """
    with suppress(CubelensError):
        if cube.signature not in KNOWN_CHECKSUMS and (found := checksum(cube, progress)) and cube.is_current():
            KNOWN_CHECKSUMS[cube.signature] = found
