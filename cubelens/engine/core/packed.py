"""Label images and masks, kept compressed so that dozens of scans and every undo step fit in memory."""

from __future__ import annotations

import gzip
import io
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from cubelens.engine.core.digests import short_digest


@dataclass(frozen=True)
class PackedImage:
    data: bytes = field(repr=False)
    """The bytes of a gzipped `.npy` file, which is also how a project stores the image."""

    @classmethod
    def of(cls, image: np.ndarray) -> PackedImage:
        stream = io.BytesIO()
        np.save(stream, np.ascontiguousarray(image), allow_pickle=False)
        return cls(gzip.compress(stream.getbuffer(), compresslevel=1, mtime=0))

    @property
    def array(self) -> np.ndarray:
        """The unpacked image, as a read-only array of (lines, samples)."""
        return _unpack(self.data)

    @property
    def digest(self) -> str:
        return short_digest(self.data)


@lru_cache(maxsize=8)  # the layers of the scan in view
def _unpack(data: bytes) -> np.ndarray:
    image = np.load(io.BytesIO(gzip.decompress(data)), allow_pickle=False)
    image.flags.writeable = False
    return image
