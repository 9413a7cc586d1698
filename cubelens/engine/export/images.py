"""Images at full resolution."""

from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.geometry import Geometry
from cubelens.engine.legend import Legend, colour_table


def write_label_tiff(labels: np.ndarray, legend: Legend, path: Path) -> None:
    """Pixel values are the labels. The palette only makes viewers show them in colour."""
    import tifffile

    colours = colour_table(legend, hide=False)[:, :3].T.astype(np.uint16) * 257
    palette = np.pad(colours, ((0, 0), (0, 256**labels.itemsize - colours.shape[1])))
    names = [entry.name for entry in legend]
    tifffile.imwrite(
        path, labels, photometric="palette", colormap=palette, compression="zlib", metadata={"names": names}
    )


def write_colour_png(labels: np.ndarray, legend: Legend, path: Path) -> None:
    """Unassigned pixels and hidden clusters are black."""
    from PIL import Image

    Image.fromarray(colour_table(legend)[:, :3][labels]).save(path, compress_level=3)


def write_envi_classes(labels: np.ndarray, legend: Legend, path: Path) -> None:
    """The header for a data file of the labels' own bytes.

    Not written by `spectral`, which uses the system's code page and so fails on many names under Windows.
    """
    # The format has no escapes, so its own punctuation is swapped for the nearest look-alikes.
    names = [" ".join(entry.name.translate(str.maketrans(",{}", ";()")).split()) for entry in legend]
    colours = colour_table(legend, hide=False)[: len(legend) + 1, :3]
    fields = {
        "description": "{Cubelens labels}",
        "samples": labels.shape[1],
        "lines": labels.shape[0],
        "bands": 1,
        "header offset": 0,
        "file type": "ENVI Classification",
        "data type": 1 if labels.itemsize == 1 else 12,
        "interleave": "bsq",
        "byte order": 0,
        "classes": len(legend) + 1,
        "class names": "{" + ", ".join(["Unclassified", *names]) + "}",
        "class lookup": "{" + ", ".join(map(str, colours.flat)) + "}",
    }
    path.write_text("ENVI\n" + "".join(f"{key} = {value}\n" for key, value in fields.items()), encoding="utf-8")


def write_map(values: np.ndarray, geometry: Geometry, path: Path, **appearance: Any) -> None:
    """By the file's suffix: a figure with a colour bar, or the values themselves in the scan's own layout."""
    if path.suffix.lower() in (".tif", ".tiff"):
        import tifffile

        tifffile.imwrite(path, values.astype(np.float32), compression="zlib")
    else:
        from cubelens.engine.export.figure import write_map_figure

        write_map_figure(values, geometry, path, **appearance)
