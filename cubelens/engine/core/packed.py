"""Label images and masks, kept compressed so that dozens of scans and every undo step fit in memory."""

from __future__ import annotations

import gzip
import io
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from cubelens.engine.core.digests import short_digest

SYSTEM_BYTE = 9  # where a gzip header names the system that wrote it
UNIX, OTHER_SYSTEMS = 3, (10, 11, 19, 255)  # Windows and macOS, and any system from Python 3.13 on


@dataclass(frozen=True)
class PackedImage:
    data: bytes = field(repr=False)
    """The bytes of a gzipped `.npy` file, which is also how a project stores the image."""

    @classmethod
    def of(cls, image: np.ndarray) -> PackedImage:
        stream = io.BytesIO()
        np.save(stream, np.ascontiguousarray(image), allow_pickle=False)
        # Stored work holds digests of these bytes, so they must be the same on every system.
        return cls(_as_from(UNIX, gzip.compress(stream.getbuffer(), compresslevel=1, mtime=0)))

    @property
    def array(self) -> np.ndarray:
        """The unpacked image, as a read-only array of (lines, samples)."""
        return _unpack(self.data)

    @property
    def digest(self) -> str:
        return short_digest(self.data)

    def has_digest(self, digest: str) -> bool:
        """Tell whether a stored digest is this image's, whichever system's name its header had then."""
        return any(short_digest(_as_from(system, self.data)) == digest for system in (UNIX, *OTHER_SYSTEMS))


def _as_from(system: int, data: bytes) -> bytes:
    return data[:SYSTEM_BYTE] + bytes([system]) + data[SYSTEM_BYTE + 1 :]


@lru_cache(maxsize=8)  # the layers of the scan in view
def _unpack(data: bytes) -> np.ndarray:
    image = np.load(io.BytesIO(gzip.decompress(data)), allow_pickle=False)
    image.flags.writeable = False
    return image
