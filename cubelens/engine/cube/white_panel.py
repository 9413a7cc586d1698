"""This module finds a white panel again in another scan than the one on which its region was drawn."""

from dataclasses import replace

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.cube.references import to_physical
from cubelens.engine.cube.signature import capture_digest
from cubelens.engine.io.raster import ALL, Raster
from cubelens.engine.io.source import PanelLook, Source

SAME_LIGHT = 0.08  # the panel's level, or its contrast, changes by less than this from scan to scan
USUAL_UNEVENNESS, NOISE = 0.15, 0.02


def locate_panel(scan: Raster, dark: Raster | None, source: Source) -> Source:
    """Return the source with its white region moved onto the panel in this scan, and the panel's appearance there."""
    if source.white_region is None:
        return source
    appearance, capture = source.panel_look, capture_digest(scan.fingerprint(), source)
    if appearance and appearance.capture == capture:
        return source
    region = source.white_region.array
    if not region.any() or (appearance is None and region.shape != scan.shape[:2]):
        return source
    image = _brightness(scan, dark)
    ground = max(float(np.quantile(image, 0.1)), 1e-3 * float(image.max()), 1e-30)
    if appearance:
        region = _relocate_region(region, image, ground, appearance, scan.name)
    level = max(float(image[region].mean()), 1e-30)
    unevenness = float(image[region].std() / level)
    _, levels, _ = _statistics_under(region, image, scan.name)
    is_brightest = bool(level > (1 - SAME_LIGHT) * levels.max())
    appearance = PanelLook(capture, level, level / ground, unevenness, is_brightest)
    # The signature holds the packed region's digest, which packing it again with another zlib would change.
    packed = source.white_region if np.array_equal(region, source.white_region.array) else PackedImage.of(region)
    return replace(source, white_region=packed, panel_look=appearance)


def _brightness(scan: Raster, dark: Raster | None) -> np.ndarray:
    """Return an image of the brightness in the middle bands, above the dark and for one unit of exposure."""
    bands = slice(max(scan.shape[2] // 2 - 1, 0), scan.shape[2] // 2 + 2)

    def read(raster: Raster, lines: slice) -> np.ndarray:
        return np.nan_to_num(np.fmax.reduce(to_physical(raster, raster.read(lines, ALL, bands), bands), axis=2))

    image = np.vstack([read(scan, lines) for lines in scan.blocks()])
    return (image - (np.median(read(dark, slice(0, 1))) if dark else 0)) / (scan.metadata.exposure or 1)


def _panel_not_found(name: str) -> CubelensError:
    return CubelensError(f"The white panel was not found in {name}. Draw a white region on that scan.")


def _statistics_under(
    region: np.ndarray, image: np.ndarray, name: str
) -> tuple[tuple[slice, ...], np.ndarray, np.ndarray]:
    """Return the region's bounding box, and the level and unevenness under the region for each place in the image."""
    from scipy import ndimage
    from scipy.signal import correlate

    (box,) = ndimage.find_objects(region.astype(np.uint8))
    if np.greater(region[box].shape, image.shape).any():
        raise _panel_not_found(name)
    levels, squares = (correlate(image**power, region[box] / region.sum(), "valid") for power in (1, 2))
    levels = np.maximum(levels, 1e-30)
    return box, levels, np.sqrt(np.maximum(squares - levels**2, 0)) / levels


def _relocate_region(
    region: np.ndarray, image: np.ndarray, ground: float, appearance: PanelLook, name: str
) -> np.ndarray:
    """Move the region to the place where the scan is as even and as bright as the panel was."""
    box, levels, unevenness = _statistics_under(region, image, name)
    shape = region[box]
    if appearance.level:
        misfit = np.minimum(np.abs(levels / appearance.level - 1), np.abs(levels / ground / appearance.contrast - 1))
    else:  # a model of format 1 does not say how its panel looked, so that must be the brightest thing
        misfit = np.where(levels > (1 + SAME_LIGHT) * ground, 1 - levels / levels.max(), 1)
    usual = appearance.unevenness if appearance.level else USUAL_UNEVENNESS
    fits = (misfit < SAME_LIGHT) & (unevenness**2 < 1.5 * usual**2 + NOISE**2)
    if appearance.is_brightest:
        fits &= levels > (1 - 1.5 * SAME_LIGHT) * levels.max()
    if not fits.any():
        raise _panel_not_found(name)
    # Of places that are as good, the nearest is taken. Being off the panel shows first as unevenness.
    lines, samples = np.nonzero(fits)
    distances = np.hypot(lines - box[0].start, samples - box[1].start) / max(image.shape)
    best = (misfit[fits] + 3 * unevenness[fits] + NOISE * (distances + 0.25 * (distances > 0))).argmin()
    moved = np.zeros(image.shape, bool)
    moved[lines[best] :, samples[best] :][: shape.shape[0], : shape.shape[1]] = shape
    return moved
