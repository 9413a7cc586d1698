"""Images at full resolution."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.core.geometry import Geometry
from cubelens.engine.cube.display import UNFAMILIAR_GREY, paint
from cubelens.engine.report.legend import Legend, colour_table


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


def write_value_tiff(values: np.ndarray, path: Path) -> None:
    import tifffile

    tifffile.imwrite(path, values.astype(np.float32), compression="zlib")


def write_value_png(
    values: np.ndarray, grey: np.ndarray | None, levels: tuple[float, float], geometry: Geometry, path: Path
) -> None:
    """Pixels without a value are black, unless they are marked in `grey`."""
    from PIL import Image

    picture = paint(values, levels, viridis())[..., :3]
    picture[False if grey is None else grey] = UNFAMILIAR_GREY
    Image.fromarray(geometry.shown(picture)).save(path, compress_level=3)


def viridis() -> np.ndarray:
    from matplotlib import colormaps

    return colormaps["viridis"](np.arange(256), bytes=True)[:, :3]


def write_envi_classes(labels: np.ndarray, legend: Legend, place: Mapping[str, str], path: Path) -> None:
    fields = {
        "file type": "ENVI Classification",
        "classes": len(legend) + 1,
        "class names": ["Unclassified", *(entry.name for entry in legend)],
        "class lookup": colour_table(legend, hide=False)[: len(legend) + 1, :3].ravel().tolist(),
    }
    write_envi_header((*labels.shape, 1), labels.dtype, {"description": ["Cubelens labels"], **fields, **place}, path)


def write_envi_values(values: np.ndarray, name: str, place: Mapping[str, str], path: Path) -> None:
    write_envi_header(
        (*values.shape, 1), values.dtype, {"description": ["Cubelens values"], "band names": [name], **place}, path
    )


def write_envi_header(shape: tuple[int, ...], dtype: np.dtype, fields: dict[str, Any], path: Path) -> None:
    """For a data file of an array's own bytes.

    Not written by `spectral`, which uses the system's code page and so fails on many names under Windows.
    """

    def written(value: Any) -> str:
        if not isinstance(value, list):
            return str(value)
        # The format has no escapes, so its own punctuation is swapped for the nearest look-alikes.
        return (
            "{" + ", ".join(" ".join(str(item).translate(str.maketrans(",{}", ";()")).split()) for item in value) + "}"
        )

    layout = dict(zip(("lines", "samples", "bands"), shape, strict=True))
    data_type = {"uint8": 1, "uint16": 12, "float32": 4, "float64": 5}[dtype.name]
    fields = {
        **layout,
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": data_type,
        "interleave": "bip",
        "byte order": 0,
        **fields,
    }
    path.write_text(
        "ENVI\n" + "".join(f"{key} = {written(value)}\n" for key, value in fields.items()), encoding="utf-8"
    )


def write_map(values: np.ndarray, geometry: Geometry, path: Path, **appearance: Any) -> None:
    """By the file's suffix: a figure with a colour bar, or the values themselves in the scan's own layout."""
    if path.suffix.lower() in (".tif", ".tiff"):
        write_value_tiff(values, path)
    else:
        from cubelens.engine.export.figure import write_map_figure

        write_map_figure(values, geometry, path, **appearance)
