"""Writing the header of an ENVI file, for images and cubes alike."""

from pathlib import Path
from typing import Any

import numpy as np


def write_envi_header(shape: tuple[int, ...], dtype: np.dtype, fields: dict[str, Any], path: Path) -> None:
    """Write the header for a data file that holds an array's own bytes.

    The `spectral` package is not used, since it writes in the system's code page and so fails on many names on Windows.
    """

    def written(value: Any) -> str:
        if not isinstance(value, list):
            return str(value)
        # The format has no escapes, so its own punctuation is swapped for the nearest look-alikes.
        items = (str(item).translate(str.maketrans(",{}", ";()")) for item in value)
        return "{" + ", ".join(" ".join(item.split()) for item in items) + "}"

    layout = dict(zip(("lines", "samples", "bands"), shape, strict=True))
    data_type = {"uint8": 1, "uint16": 12, "float32": 4, "float64": 5}[dtype.name]
    storage = {"header offset": 0, "file type": "ENVI Standard", "data type": data_type, "interleave": "bip"}
    lines = (f"{key} = {written(value)}\n" for key, value in {**layout, **storage, "byte order": 0, **fields}.items())
    path.write_text("ENVI\n" + "".join(lines), encoding="utf-8")
