"""This module reads a folder with one grey image for each band, whose names differ only in numbers."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.formats.reader import Reader
from cubelens.engine.io.formats.stored import Contents, Piece, StoredCube, library_errors, listed_numbers
from cubelens.engine.io.formats.tiff import TiffReader, read_tiff
from cubelens.engine.io.listing import listing
from cubelens.engine.io.read_options import ReadOptions

SUFFIXES = (*TiffReader.suffixes, ".png", ".bmp")
GREYS = {"1": "u1", "L": "u1", "I;16": "u2", "I;16B": "u2", "I": "i4", "F": "f4"}
NUMBER = r"\d{3,}[_p]\d\d?(?=[ _-]?nm)|\d+(?:[.,]\d+)?"  # 400_5nm is 400.5
MIN_IMAGES = 3


class BandImagesReader(Reader):
    id = "band-images"
    label = "Band images"
    summary = "A folder with a grey picture for each band."

    def may_read(self, path: Path) -> bool:
        """Accept any folder, since nothing marks one that holds band images."""
        return path.is_dir()

    def read(self, path: Path, options: ReadOptions) -> Contents:
        series: dict[str, list[Path]] = {}
        for name, image in listing(path).files.items():
            if image.suffix.lower() in SUFFIXES:
                series.setdefault(re.sub(NUMBER, "#", name), []).append(image)
        series = {name: _sort_by_band(paths) for name, paths in series.items() if len(paths) >= MIN_IMAGES}
        cubes = [
            StoredCube(
                name=name,
                shape=(len(paths), *plane.shape[1:]),
                dtype=plane.dtype,
                axes="byx",
                pieces=partial(_pieces, paths, plane),
                fields={"wavelength": listed_numbers(_wavelengths(paths)), "wavelength units": "nm"},
                notes=(f"Its bands are the images from {paths[0].name} to {paths[-1].name}.", *_gap_notes(paths)),
            )
            for name, paths in series.items()
            if (plane := grey_plane(paths[0]))
        ]
        return Contents(path, cubes, files=tuple(image for cube in cubes for image in series[cube.name]))


@contextmanager
def open_image(path: Path) -> Iterator[Any]:
    """Open a picture with Pillow. Its warnings are silenced, and its errors become messages for the user."""
    from PIL import Image

    with library_errors(path, "an image"), warnings.catch_warnings(action="ignore"), Image.open(path) as image:
        yield image


def grey_plane(path: Path) -> StoredCube | None:
    """Describe a grey image as a cube of one band. Return None for a colour picture, a label image or a whole cube."""
    if path.suffix.lower() in TiffReader.suffixes:
        plane = read_tiff(path).cubes[0]
        return plane if plane.shape[0] == 1 and plane.axes == "byx" and "file type" not in plane.fields else None

    def pieces() -> Iterator[Piece]:
        with open_image(path) as image:
            yield (0,), np.asarray(image)

    with open_image(path) as image:
        if image.mode not in GREYS:
            return None
        return StoredCube(shape=(1, image.height, image.width), dtype=np.dtype(GREYS[image.mode]), pieces=pieces)


def _numbers(path: Path, before: str = "") -> list[float]:
    """Return the numbers in a file's name that are followed by the pattern `before`."""
    return [float(re.sub("[,_p]", ".", number)) for number in re.findall(f"({NUMBER}){before}", path.name.lower())]


def _sort_by_band(paths: list[Path]) -> list[Path]:
    paths = sorted(paths, key=_numbers)
    return [paths[index] for index in np.argsort(wavelengths)] if (wavelengths := _wavelengths(paths)).size else paths


def _wavelengths(paths: list[Path]) -> np.ndarray:
    """Return the wavelengths in the names of band images, or an empty array.

    They are the numbers that differ in every name and stand before 'nm'. Without that unit, they are the only differing
    numbers that cannot be a count.
    """
    marked, plain = (
        [one for one in np.transpose([_numbers(path, before) for path in paths]) if len(set(one)) == len(paths)]
        for before in ("[ _-]?nm", "")
    )
    spaced = [
        one
        for one in marked or plain
        if 200 <= one.min() < one.max() <= 20_000 and (marked or np.diff(np.sort(one)).min() != 1)
    ]
    return spaced[0] if len(spaced) == 1 else np.empty(0)


def _gap_notes(paths: list[Path]) -> list[str]:
    """Return a note if the images are counted one by one and a number is missing."""
    for steps in np.diff(list(map(_numbers, paths)), axis=0).T:
        if np.median(steps) == 1 and (gaps := np.flatnonzero(steps > 1)).size:
            return [f"An image seems to be missing after {paths[gaps[0]].name}."]
    return []


def _pieces(paths: list[Path], first: StoredCube) -> Iterator[Piece]:
    for band, path in enumerate(paths):
        plane = grey_plane(path)
        if not (plane and plane.pieces and plane.shape == first.shape and plane.dtype.name == first.dtype.name):
            raise CubelensError(f"{path.name} differs from {paths[0].name} in its size, colours or bit depth.")
        for place, values in plane.pieces():
            yield (band, *place[1:]), values
