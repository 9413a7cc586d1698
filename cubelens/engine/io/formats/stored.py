"""What every reader gives: the cubes in a file, described but not yet read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import Cancelled, CubelensError, file_errors
from cubelens.engine.io.reference_names import role_of_data_set

MOST_PICTURE_PLANES = 4

Piece = tuple[tuple[slice | int, ...], np.ndarray]
"""Where some values belong in a stored cube, and the values."""


class NoScan(CubelensError):
    """The file or folder is sound, but is something else."""


class IncompleteFile(CubelensError):
    """The file ends before its values do. Its first `lines` lines could be opened all the same."""

    def __init__(self, message: str, lines: int = 0) -> None:
        super().__init__(message)
        self.lines = lines


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredCube:
    name: str = ""
    """Within its file."""
    shape: tuple[int, ...]
    """As the program that wrote it shows it."""
    dtype: np.dtype
    axes: str = ""
    """Those of `shape`, if the file says: y for lines, x for samples, b for bands."""
    likely_axes: str = "yxb"
    column_major: bool = False
    offset: int | None = None
    """Where its values begin, if they follow one another in the file as they are."""
    pieces: Callable[[], Iterator[Piece]] | None = None
    """How to get at them otherwise."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """What the numbers mean, under the keys of an ENVI header."""
    about: Mapping[str, str] = field(default_factory=dict)
    """Further fields, and other spellings of those, which are no part of the scan's signature."""
    notes: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{self.name} ({' × '.join(map(str, self.shape))})".strip()


@dataclass(frozen=True, eq=False)
class Contents:
    path: Path
    """The file or folder that holds the values."""
    cubes: list[StoredCube]
    wavelengths: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Lists that may be wavelengths, by name, as ENVI fields."""
    files: tuple[Path, ...] = ()
    """Any others that belong to it."""
    band_lists: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """Other lists with an entry for each band, by name, as ENVI fields."""
    frames: Sequence[StoredCube] = ()
    """References of a single frame or spectrum, as cubes of one line."""

    @property
    def scans(self) -> list[StoredCube]:
        """The cubes that are neither the references of another nor pictures beside one."""
        cubes = [cube for cube in self.cubes if not role_of_data_set(cube.name)] or self.cubes
        return [cube for cube in cubes if not self.is_picture(cube)] or cubes

    def is_picture(self, cube: StoredCube) -> bool:
        """Whether it has so few planes that it may be a preview, a mask or abundances."""
        if cube.axes:
            return cube.shape[cube.axes.index("b")] <= MOST_PICTURE_PLANES
        listed = {one["wavelength"].count(",") + 1 for one in self.wavelengths.values()}
        has_bands = any(length > MOST_PICTURE_PLANES for length in listed & set(cube.shape))
        return not has_bands and min(cube.shape[0], cube.shape[2]) <= MOST_PICTURE_PLANES

    def is_like(self, other: "Contents") -> bool:
        """Whether one program may have written both: the same data sets, which differ in at most one axis."""
        return [cube.name for cube in self.cubes] == [cube.name for cube in other.cubes] and all(
            np.count_nonzero(np.subtract(ours.shape, theirs.shape)) <= 1
            for ours, theirs in zip(self.cubes, other.cubes, strict=True)
        )


@contextmanager
def library_errors(path: Path, kind: str) -> Iterator[None]:
    """Libraries meet a damaged file with whatever exception its bytes happen to cause."""
    with file_errors("read", path):
        try:
            yield
        except (CubelensError, Cancelled, MemoryError):
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno and error.filename:
                raise
            raise CubelensError(f"{path.name} is damaged, or is not {kind}: {str(error)[:200]}") from error


def listed_numbers(values: np.ndarray) -> str:
    """Each as short as its own precision allows, so that 400.1 in single precision stays 400.1."""
    return ", ".join(map(str, np.ravel(values)))
