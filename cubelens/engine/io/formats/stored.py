"""This module defines what every reader returns: the cubes in a file, described but not yet read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import Cancelled, CubelensError, file_errors
from cubelens.engine.io.reference_names import role_of_data_set

MAX_PICTURE_PLANES = 4

Piece = tuple[tuple[slice | int, ...], np.ndarray]
"""A piece is an index into a stored cube, and the values that belong there."""


class NoScan(CubelensError):
    """The file or folder is sound, but is something else."""


class IncompleteFile(CubelensError):
    """The file ends before its values do. Its first `lines` lines could be opened all the same."""

    def __init__(self, message: str, lines: int = 0) -> None:
        super().__init__(message)
        self.lines = lines


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredCube:
    """This describes one three-dimensional array in a file. It needs either an `offset` or `pieces` to be read."""

    name: str = ""
    """The cube's name within its file."""
    shape: tuple[int, ...]
    """The shape as the program that wrote the file shows it."""
    dtype: np.dtype
    axes: str = ""
    """The order of the axes in `shape`, if the file says: y for lines, x for samples and b for bands."""
    likely_axes: str = "yxb"
    """The order to suggest to the user if the file does not say."""
    column_major: bool = False
    offset: int | None = None
    """The byte at which the values begin, if they follow one another in the file without packing or gaps."""
    pieces: Callable[[], Iterator[Piece]] | None = None
    """A function that yields the values piece by piece, for a cube that cannot be read in place."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """The facts that give the numbers their meaning, under the keys of an ENVI header."""
    about: Mapping[str, str] = field(default_factory=dict)
    """Further header fields, and other spellings of `fields`, which are no part of the scan's signature."""
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.name} ({' × '.join(map(str, self.shape))})".strip()


@dataclass(frozen=True, eq=False)
class Contents:
    """The contents of a file or folder are its cubes, and the lists and references beside them."""

    path: Path
    """The file or folder that holds the values."""
    cubes: list[StoredCube]
    wavelengths: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The lists that may be wavelengths, by name, as ENVI fields."""
    files: tuple[Path, ...] = ()
    """The other files that belong to the scan, such as its header. They are watched for changes too."""
    band_lists: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The other lists that have an entry for each band, by name, as ENVI fields."""
    frames: Sequence[StoredCube] = ()
    """The references that are a single frame or spectrum, as cubes of one line."""

    @property
    def scans(self) -> list[StoredCube]:
        """The cubes that are neither the references of another nor pictures beside one."""
        cubes = [cube for cube in self.cubes if not role_of_data_set(cube.name)] or self.cubes
        return [cube for cube in cubes if not self.is_picture(cube)] or cubes

    def is_picture(self, cube: StoredCube) -> bool:
        """Tell whether a cube has so few planes that it may be a preview, a mask or abundances."""
        if cube.axes:
            return cube.shape[cube.axes.index("b")] <= MAX_PICTURE_PLANES
        listed = {list_length(one["wavelength"]) for one in self.wavelengths.values()}
        has_bands = any(length > MAX_PICTURE_PLANES for length in listed & set(cube.shape))
        return not has_bands and min(cube.shape[0], cube.shape[2]) <= MAX_PICTURE_PLANES

    def is_like(self, other: "Contents") -> bool:
        """Tell whether one program may have written both files: their data sets differ in at most one axis."""
        return [cube.name for cube in self.cubes] == [cube.name for cube in other.cubes] and all(
            np.count_nonzero(np.subtract(ours.shape, theirs.shape)) <= 1
            for ours, theirs in zip(self.cubes, other.cubes, strict=True)
        )


@contextmanager
def library_errors(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever exception a library raises on a damaged file into a message that names the file and its `kind`."""
    with file_errors("read", path):
        try:
            yield
        except (CubelensError, Cancelled, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno and error.filename:
                raise
            raise CubelensError(f"{path.name} is damaged, or is not {kind}: {str(error)[:200]}") from error


def list_length(text: str) -> int:
    """Count the items of a list in the form that `listed_numbers` writes."""
    return text.count(",") + 1


def listed_numbers(values: np.ndarray) -> str:
    """Write numbers as a list, each as short as its precision allows, so that a float32 400.1 stays 400.1."""
    return ", ".join(map(str, np.ravel(values)))
