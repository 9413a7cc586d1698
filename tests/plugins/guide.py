"""The worked examples of the guide to plugins, so that what it shows is what is tested."""

import re
from pathlib import Path

import numpy as np

from tests.helpers import striped_scene

DOCS = Path(__file__).parents[2] / "docs"
SOBOLEV, WASSERSTEIN, BASELINE, ZARR, OWN_TEST = re.findall(
    r"```python\n(.*?)```", (DOCS / "plugins.md").read_text("utf-8"), re.DOTALL
)
BANDS = np.geomspace(400, 1000, 40).round(1)  # uneven, so that a plugin that ignores them goes wrong


def write_zarr(path, values, **attributes):
    import zarr

    array = zarr.create_array(path, data=values, chunks=(8, 16, 20))
    array.attrs.update(wavelengths=BANDS.tolist(), **attributes)
    return path


def write_zarr_capture(folder, name="leaf", seed=0):
    """Write the striped scene as raw counts with references, and return the scan's path and its reflectance."""
    counts = np.rint(100 + 3000 * striped_scene(3, seed=seed)[0]).astype(np.uint16)
    for prefix, level in (("WHITEREF_", 3100), ("DARKREF_", 100)):
        write_zarr(folder / f"{prefix}{name}.zarr", np.full_like(counts[:8], level))
    return write_zarr(folder / f"{name}.zarr", counts), (counts - 100.0) / 3000
