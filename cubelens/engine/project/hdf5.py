"""What model files and run files share: a stated format and version, and one kind of error."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.limits import check_expansion
from cubelens.engine.core.version import VERSION
from cubelens.engine.io.formats.hdf5 import own_parts
from cubelens.engine.project.format_version import FORMAT_VERSION, refuse_newer

if TYPE_CHECKING:
    import h5py


@contextmanager
def writing(path: Path, kind: str) -> Iterator[h5py.File]:
    """Yield a new file that states its kind and version, and save it on leaving."""
    import h5py

    # Made in memory, because HDF5 can crash the process when a write fails.
    content = io.BytesIO()
    with h5py.File(content, "w", libver=("v110", "v110")) as file:  # that version checksums the file's structure
        file.attrs.update(
            format=np.bytes_(f"cubelens-{kind}"), format_version=FORMAT_VERSION, cubelens_version=np.bytes_(VERSION)
        )
        yield file
    path.write_bytes(content.getbuffer())


@contextmanager
def reading(path: Path, *kinds: str) -> Iterator[h5py.File]:
    """Yield a file of one of the `kinds`. Any sign of damage, also while it is read, becomes a `CubelensError`."""
    import h5py

    if not path.is_file():
        raise CubelensError(f"There is no file {path}.")
    try:
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") not in [f"cubelens-{kind}".encode() for kind in kinds]:
                raise CubelensError(f"{path.name} is not a Cubelens {kinds[0]}.")
            parts, elsewhere = own_parts(file)
            if elsewhere:
                raise CubelensError(f"{path.name} links to other files, which no Cubelens {kinds[0]} does.")
            check_expansion(path.name, path.stat().st_size, sum(getattr(part, "nbytes", 0) for part in parts.values()))
            refuse_newer(path.name, file.attrs["format_version"])
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise CubelensError(f"{path.name} is damaged, or is not a Cubelens {kinds[0]}.") from error


def write_json(group: h5py.Group, name: str, value: object) -> None:
    """Store a value as JSON in a data set of fixed length, since HDF5 has no checksum for other text."""
    group.create_dataset(name, data=np.array([json.dumps(value).encode()]), fletcher32=True)


def read_json(group: h5py.Group, name: str) -> Any:
    return json.loads(group[name][0])
