"""Writing the labels or a layer of a scan as PNG, TIFF, ENVI or a figure."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.parallel import thread_count
from cubelens.engine.cube.display import UNFAMILIAR_GREY, paint
from cubelens.engine.export.envi import write_envi_header
from cubelens.engine.export.page import PNG_COMPRESSION, Page
from cubelens.engine.io.formats.georeference import georeference
from cubelens.engine.model.layers import Layer
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import ScanResult
from cubelens.engine.report.drawing import Zones
from cubelens.engine.report.legend import Legend, colour_table


@dataclass(frozen=True)
class ScanImage:
    """The labels or one layer of one scan, as they are exported."""

    model: Model
    scan: ScanResult
    geometry: Geometry
    index: int | None
    """The index of the layer, or None for the labels."""
    page: Page
    zones: Zones = ()

    @property
    def layer(self) -> Layer:
        return self.model.layers[self.index or 0]

    @property
    def values(self) -> np.ndarray:
        return self.scan.layers[self.index or 0].image(self.scan.cube)

    @property
    def georeferencing(self) -> dict[str, str]:
        """The header fields that georeference the image, if its scan is at hand and has any."""
        return georeference(self.scan.cube.raster.metadata.header) if self.scan.cube else {}

    @property
    def unfamiliar(self) -> np.ndarray | None:
        return self.scan.unfamiliar.array if self.scan.unfamiliar else None


def write_label_tiff(labels: np.ndarray, legend: Legend, path: Path) -> None:
    """Write the labels as pixel values. The palette only makes viewers show them in colour."""
    import tifffile

    colours = colour_table(legend, hide=False)[:, :3].T.astype(np.uint16) * 257
    palette = np.pad(colours, ((0, 0), (0, 256**labels.itemsize - colours.shape[1])))
    metadata = {"names": [entry.name for entry in legend]}
    tifffile.imwrite(path, labels, photometric="palette", colormap=palette, compression="zlib", metadata=metadata)


def write_value_tiff(values: np.ndarray, path: Path) -> None:
    import tifffile

    tifffile.imwrite(
        path, values.astype(np.float32), compression="zlib", compressionargs={"level": 1}, maxworkers=thread_count()
    )


def write_png(image: ScanImage, path: Path) -> None:
    """Write the image in colour. Hidden and unassigned pixels are black, but a layer's unfamiliar ones are grey."""
    from PIL import Image

    if image.index is None:
        picture = colour_table(image.model.legend)[:, :3].take(image.scan.labels, axis=0)
    else:
        picture = paint(image.values, image.layer.levels, viridis())[..., :3]
        picture[False if image.unfamiliar is None else image.unfamiliar] = UNFAMILIAR_GREY
    strategy = zlib.Z_DEFAULT_STRATEGY if image.index is None else zlib.Z_RLE  # noisy values repeat no patterns
    Image.fromarray(image.geometry.shown(picture)).save(path, compress_level=PNG_COMPRESSION, compress_type=strategy)


def write_scan_figure(image: ScanImage, path: Path) -> None:
    from cubelens.engine.export.figure import write_figure, write_map_figure  # matplotlib takes half a second to import

    if image.index is None:
        write_figure(image.model, image.scan, image.geometry, path, image.page, image.zones)
    else:
        scale: dict[str, Any] = {"label": image.layer.title, "levels": image.layer.levels, "colours": viridis()}
        title, grey = image.scan.name, image.unfamiliar
        write_map_figure(image.values, image.geometry, path, title=title, grey=grey, page=image.page, **scale)


def write_overview(images: list[ScanImage], path: Path) -> None:
    """Write the same image of several scans as a contact sheet."""
    from cubelens.engine.export.figure import write_contact_sheet

    first = images[0]
    write_contact_sheet(
        first.model, [(one.scan, one.geometry) for one in images], first.index, path, first.page, first.zones
    )


def viridis() -> np.ndarray:
    from matplotlib import colormaps

    return colormaps["viridis"](np.arange(256), bytes=True)[:, :3]


def write_class_header(image: ScanImage, path: Path) -> None:
    labels, legend = image.scan.labels, image.model.legend
    fields = {
        "description": ["Cubelens labels"],
        "file type": "ENVI Classification",
        "classes": len(legend) + 1,
        "class names": ["Unclassified", *(entry.name for entry in legend)],
        "class lookup": colour_table(legend, hide=False)[: len(legend) + 1, :3].ravel().tolist(),
    }
    write_envi_header((*labels.shape, 1), labels.dtype, fields | image.georeferencing, path)


def write_value_header(image: ScanImage, path: Path) -> None:
    fields = {"description": ["Cubelens values"], "band names": [image.layer.name], **image.georeferencing}
    write_envi_header((*image.values.shape, 1), image.values.dtype, fields, path)


def write_map(values: np.ndarray, geometry: Geometry, path: Path, **appearance: Any) -> None:
    """Write an image of values. A TIFF holds them in the scan's own layout; any other suffix gives a figure."""
    if path.suffix.lower() in (".tif", ".tiff"):
        write_value_tiff(values, path)
    else:
        from cubelens.engine.export.figure import write_map_figure

        write_map_figure(values, geometry, path, **appearance)
