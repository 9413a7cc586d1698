"""This module carries a scan's place on a map over to the images that are exported from it."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress

from cubelens.engine.io.formats.envi_header import Header

PROJECTION_KEYS = ("coordinate system string", "projection info")


def georeference(fields: Mapping[str, str], top: int = 0, left: int = 0) -> dict[str, str]:
    """Return the ENVI fields, ready to be written, for an image that begins at line `top` and sample `left`."""
    header = Header(fields)
    texts = {key: header[key] for key in PROJECTION_KEYS if header.get(key)}
    with suppress(ValueError):  # a place that cannot be read cannot be shifted, and is better left out
        texts["map info"] = _shift_map_info(header.get("map info", ""), top, left)
    braced = {key: "{" + " ".join(text.strip("{}").split()) + "}" for key, text in texts.items()}
    starts = {"x start": left, "y start": top}
    return braced | {key: f"{start + by:g}" for key, by in starts.items() if (start := header.number(key)) is not None}


def _shift_map_info(map_info: str, top: int, left: int) -> str:
    """Move the origin of a 'map info' field by some lines and samples.

    The field's items are the projection, a pixel, that pixel's easting and northing, and the size of a pixel.
    """
    items = [item.strip() for item in map_info.strip("{}").split(",")]
    easting, northing, width, height = map(float, items[3:7])
    rotation = re.search(r"rotation[\s=]*([-+.\deE]+)", map_info)
    angle = math.radians(float(rotation[1])) if rotation else 0.0  # anticlockwise
    across, down = left * width, top * height
    if top or left:
        items[3] = f"{easting + across * math.cos(angle) + down * math.sin(angle):.15g}"
        items[4] = f"{northing + across * math.sin(angle) - down * math.cos(angle):.15g}"
    return ", ".join(items)
