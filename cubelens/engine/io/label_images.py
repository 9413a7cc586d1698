"""Images of labels or abundances that users bring."""

import re
from pathlib import Path

import numpy as np

from cubelens.engine.errors import CubelensError, file_errors
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.envi import open_envi
from cubelens.engine.legend import Entry, colour

LABEL_SUFFIXES = (".tif", ".tiff", ".png", ".npy", ".hdr")


def read_label_image(path: Path) -> np.ndarray:
    """From TIFF, PNG, NumPy or ENVI."""
    import tifffile
    from PIL import Image

    suffix = path.suffix.lower()
    with file_errors("read", path):
        try:
            if suffix == ".npy":
                image = np.load(path, allow_pickle=False)
            elif suffix in (".tif", ".tiff"):
                image = tifffile.imread(path)
            elif suffix == ".png":
                image = np.array(Image.open(path))
            else:
                image = open_envi(path).read()
        except (ValueError, EOFError) as error:
            raise CubelensError(f"{path.name} cannot be read as an image: {error}") from error
    if image.ndim not in (2, 3) or image.dtype.kind not in "biuf":
        raise CubelensError(f"{path.name} is no image of numbers: it has the shape {image.shape}.")
    if image.ndim == 3 and {image.shape[0], image.shape[2]} & {3, 4} and image.dtype == np.uint8:
        raise CubelensError(f"{path.name} holds colours. Labels are one number for each pixel, as in a _labels.tif.")
    return image[..., 0] if image.ndim == 3 and image.shape[2] == 1 else image


def read_label_names(path: Path) -> dict[int, Entry]:
    """By label: those of an ENVI classification, or of a TIFF that Cubelens wrote."""
    import tifffile

    names: list[str] = []
    colours: list[list[int]] = []
    if path.suffix.lower() in (".tif", ".tiff"):
        with tifffile.TiffFile(path) as file:
            names, palette = ["", *(file.shaped_metadata or [{}])[0].get("names", [])], file.pages.first.colormap
            colours = [] if palette is None else (palette.T[: len(names)] // 257).tolist()
    elif path.suffix.lower() not in (".npy", ".png"):
        header = open_envi(path).metadata.header
        names = [name.strip() for name in header.get("class names", "").strip("{}").split(",")]
        numbers = [int(number) % 256 for number in re.findall(r"\d+", header.get("class lookup", ""))]
        colours = [numbers[start : start + 3] for start in range(0, len(numbers) - 2, 3)]
    return {
        label: Entry(str(name), f"#{bytes(colours[label]).hex()}" if label < len(colours) else colour(label - 1))
        for label, name in enumerate(names)
        if label and name
    }


def fitted_to(cube: Cube, image: np.ndarray) -> np.ndarray:
    """Abundances may have their classes as the first axis."""
    if image.shape[:2] != cube.shape[:2] and image.shape[1:] == cube.shape[:2]:
        image = np.moveaxis(image, 0, 2)
    if image.ndim not in (2, 3) or image.shape[:2] != cube.shape[:2] or image.dtype.kind not in "biuf":
        raise CubelensError(f"Labels for {cube.name} must be numbers in the shape {cube.shape[:2]}, not {image.shape}.")
    return image
