"""Quality checks that the person at the camera should hear of while the sample is still on the stage."""

import re
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted, listed, percent
from cubelens.engine.cube.cube import Cube
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.raster import Raster
from cubelens.engine.model.applying import REGIONS_ALONE
from cubelens.engine.model.model import Model
from cubelens.engine.model.run import ScanResult
from cubelens.engine.preparation.matching import match_bands
from cubelens.engine.preparation.quality import MAX_SATURATED
from cubelens.engine.selection.grid import LOST

MAX_UNFAMILIAR = 0.05
MAX_HOURS = 1.0  # a lamp drifts, and a dark level follows the room's temperature
CHECKED_LINES = 32


def checks(model: Model, result: ScanResult) -> tuple[dict[str, float], list[str]]:
    """Check a scan's result. Return the figures by title, with NaN where unknown, and a caution for each problem.

    Raise an error, which holds the scan back, if its numbers would be wrong.
    """
    cube = result.its_cube()
    (saturated, empty), hours = _saturated_and_empty(model, cube), _hours_from_white(cube)
    unfamiliar = result.unfamiliar_share
    objects, doubts = result.objects, result.objects.doubts if result.objects else {}
    faults, cautions = [], []
    if empty > 0:
        faults.append(f"About {percent(empty)} of the lines are empty. Was the capture cut short?")
    if lacking := model.batch_template.lacking_reference(cube):
        faults.append(lacking)
    if model.batch_template.objects and objects is None:
        faults.append(REGIONS_ALONE)
    if LOST in doubts.values():
        faults.append(LOST)
    if faults:
        raise CubelensError(" ".join([*faults, "The scan is held back."]))
    if saturated > MAX_SATURATED:
        cautions.append(f"About {percent(saturated)} of the pixels are saturated.")
    if hours > MAX_HOURS:
        cautions.append(f"The white was taken {hours:.3g} hours from the scan.")
    if cube.quantity is Quantity.UNKNOWN and model.preparation.quantity is Quantity.REFLECTANCE:
        cautions.append("There is no white reference.")
    if objects and not objects.items:
        cautions.append("0 objects found.")
    if doubts:
        cautions.append(f"{counted(len(doubts), 'object')} in doubt, and not measured: {listed(doubts)}.")
    if unfamiliar > model.batch_template.unfamiliar + MAX_UNFAMILIAR:
        cautions.append(f"{percent(unfamiliar)} of the pixels are unfamiliar.")
    if not result.sizes[1:].any():
        cautions.append("No pixel could be analysed.")
    figures = {"saturated": saturated, "unfamiliar": float(unfamiliar), "hours_from_white": hours}
    return figures | ({"objects": len(objects.items)} if objects else {}), cautions


def _saturated_and_empty(model: Model, cube: Cube) -> tuple[float, float]:
    """Estimate from a few lines the shares of pixels saturated in the model's bands, and of lines that are all zero."""
    bands = match_bands(cube, model.preparation.axis, model.preparation.kept).bands
    saturated, empty = [], []
    for line in np.unique(np.linspace(0, cube.shape[0] - 1, CHECKED_LINES).astype(int)):
        highest = (stored := cube.raster.read(slice(line, line + 1))[0]).max()
        empty.append(highest == 0 and bool(cube.references))  # raw counts always have a dark level
        is_suspect = cube.ceiling is not None and not highest < cube.ceiling
        saturated.append(cube.is_saturated(stored[:, bands]).any(axis=1).mean() if is_suspect else 0)
    return float(np.mean(saturated)) if cube.ceiling else np.nan, float(np.mean(empty))


def _hours_from_white(cube: Cube) -> float:
    """Return the hours between a scan and its white, by their headers if it can, since copying resets a file's time."""
    if (white := cube.references.get("white")) is None:
        return np.nan
    ours, theirs = _stated_time(cube.raster), _stated_time(white)
    seconds = (ours - theirs).total_seconds() if ours and theirs else (cube.raster.written - white.written) / 1e9
    return abs(seconds) / 3600


def _stated_time(raster: Raster) -> datetime | None:
    keys = ("acquisition date", "acquisition time", "acquisition start time", "start time")
    text = " ".join(raster.metadata.header.get(key, "") for key in keys)
    if match := re.search(r"(\d{4}-\d\d-\d\d).*?(\d\d:\d\d:\d\d)", text):
        with suppress(ValueError):
            return datetime.fromisoformat(f"{match[1]}T{match[2]}").replace(tzinfo=UTC)
    return None
