"""Describing any array as the contents of a file, which is all that most readers of users need."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import slices
from cubelens.engine.io.formats.arrays import attribute_text
from cubelens.engine.io.formats.stored import Contents, Piece, StoredCube, library_errors
from cubelens.engine.io.read_options import ORDERS

PIECE_BYTES = 2**24


def array_contents(
    path: Path,
    array: Any,
    *,
    axes: str = "",
    wavelengths: ArrayLike | None = None,
    header: Mapping[str, Any] | None = None,
) -> Contents:
    """Describe an array as the one cube of a file or folder. This is what a reader's `read` returns.

    Parameters
    ----------
    path : Path
        The file or folder, as `read` was given it. A change to any file in a folder counts as a change to the scan.
    array : array_like
        The stored values, with three axes. Anything with a `shape`, a `dtype` and slicing will do. It is read piece by
        piece, so a lazy array is never in memory as a whole.
    axes : str, optional
        The order of its axes, with y for lines, x for samples and b for bands, such as "yxb". By default Cubelens tells
        it from the wavelengths, or asks.
    wavelengths : array_like of shape (bands,), optional
        Where the bands lie. The unit is found as for any file, unless the header has "wavelength units".
    header : mapping, optional
        Whatever else the file says, under the keys of an ENVI header, such as "reflectance scale factor", "data ignore
        value" or "bbl". Values that are None are left out.

    Returns
    -------
    Contents
        The description of the file.

    Examples
    --------
    >>> from pathlib import Path
    >>> from cubelens.plugins import array_contents
    >>> array_contents(Path("leaf.npz"), np.ones((4, 5, 2)), axes="yxb", wavelengths=[550, 800]).cubes[0].shape
    (4, 5, 2)
    """
    shape, dtype = tuple(map(int, array.shape)), np.dtype(array.dtype)
    if len(shape) != 3:
        raise CubelensError(f"{path.name} has the shape {shape}; a cube has three axes.")
    if axes and axes not in ORDERS:
        raise CubelensError(f'The axes of {path.name} must be an order of y, x and b, such as "yxb", not {axes!r}.')

    def pieces() -> Iterator[Piece]:
        # Whole chunks, since a piece that cuts through one has it unpacked again.
        chunk = first if isinstance(first := (getattr(array, "chunks", None) or (1,))[0], int) else 1
        size = chunk * max(PIECE_BYTES // (chunk * math.prod(shape[1:]) * dtype.itemsize), 1)
        for piece in slices(shape[0], size):
            with library_errors(path, "what its reader expects"):
                values = np.asarray(array[piece])
            yield (piece,), values

    fields = {key.lower(): attribute_text(value) for key, value in (header or {}).items() if value is not None}
    cube = StoredCube(shape=shape, dtype=dtype, axes=axes, pieces=pieces, fields=fields)
    lists = {} if wavelengths is None else {"wavelengths": {"wavelength": attribute_text(wavelengths)}}
    return Contents(path, [cube], lists, tuple(sorted(file for file in path.rglob("*") if file.is_file())))
