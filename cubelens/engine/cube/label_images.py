"""This module reads the images of labels or abundances that users bring."""

import re
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.limits import check_piece
from cubelens.engine.cube.cube import Cube
from cubelens.engine.io.formats import AS_STORED, open_raster, read_contents
from cubelens.engine.io.formats.band_images import open_image
from cubelens.engine.io.formats.layout import chosen_cube
from cubelens.engine.io.formats.tiff import TiffReader
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.report.legend import Entry, colour

LABEL_SUFFIXES = (".tif", ".tiff", ".png", ".npy", ".hdr")


def read_label_image(path: Path) -> np.ndarray:
    """Read labels or abundances from a PNG picture, or from any file that may hold a cube."""
    if path.suffix.lower() == ".png":
        with open_image(path) as picture:
            image = np.atleast_3d(np.array(picture, np.uint8 if picture.mode == "1" else None))  # black is no label
    else:
        stored = chosen_cube(read_contents(path), "")
        check_piece(path.name, stored.shape, stored.dtype.itemsize)
        image = np.array(open_raster(path, AS_STORED if stored.axes else ReadOptions(axes="yxb")).read())
    if {image.shape[0], image.shape[2]} & {3, 4} and image.shape[2] > 1 and image.dtype == np.uint8:
        raise CubelensError(f"{path.name} holds colours. Labels are one number for each pixel, as in a _labels.tif.")
    return image[..., 0] if image.shape[2] == 1 else image


def read_label_names(path: Path) -> dict[int, Entry]:
    """Read the name and colour of each label from an ENVI classification, or from a TIFF that Cubelens wrote."""
    import tifffile

    names: list[str] = []
    colours: list[list[int]] = []
    if path.suffix.lower() in TiffReader.suffixes:
        with tifffile.TiffFile(path) as file:
            names, palette = ["", *(file.shaped_metadata or [{}])[0].get("names", [])], file.pages.first.colormap
            colours = [] if palette is None else (palette.T[: len(names)] // 257).tolist()
    elif path.suffix.lower() not in (".npy", ".png"):
        header = chosen_cube(read_contents(path), "").about
        names = [name.strip() for name in header.get("class names", "").strip("{}").split(",")]
        numbers = [int(number) % 256 for number in re.findall(r"\d+", header.get("class lookup", ""))]
        colours = [numbers[start : start + 3] for start in range(0, len(numbers) - 2, 3)]
    return {
        label: Entry(str(name), f"#{bytes(colours[label]).hex()}" if label < len(colours) else colour(label - 1))
        for label, name in enumerate(names)
        if label and name
    }


def check_label_shape(cube: Cube, image: np.ndarray) -> np.ndarray:
    """Check that a label image has the cube's size. If abundances have their classes first, move that axis last."""
    if image.shape[:2] != cube.shape[:2] and image.shape[1:] == cube.shape[:2]:
        image = np.moveaxis(image, 0, 2)
    if image.ndim not in (2, 3) or image.shape[:2] != cube.shape[:2] or image.dtype.kind not in "biuf":
        raise CubelensError(f"Labels for {cube.name} must be numbers in the shape {cube.shape[:2]}, not {image.shape}.")
    return image
