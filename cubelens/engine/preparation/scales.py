"""Refusing to compare spectra whose numbers are on different scales, such as fractions and percent."""

from collections.abc import Mapping, Sequence

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import usual_scale
from cubelens.engine.cube.probe import typical_top
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.preparation.settings import PreparationSettings

MIN_RATIO = 20  # scans that are less far apart may only lie on either side of a guess


def check_scales(cubes: Sequence[Cube], settings: PreparationSettings, others: Mapping[str, np.ndarray] = {}) -> None:
    """Raise an error if the scans, or some `others` by name, are on different scales that the preparation keeps."""
    spectra = [*others.items(), *((cube.name, cube.band_statistics.high) for cube in cubes)]
    tops = sorted((top, usual_scale(values), name) for name, values in spectra if (top := typical_top(values)) > 0)
    if len(tops) < 2 or settings.normalises or cubes[0].quantity is Quantity.ABSORBANCE:
        return
    (low, low_scale, dim), *_, (high, high_scale, bright) = tops
    if low_scale != high_scale and high > MIN_RATIO * low:
        raise CubelensError(
            f"The values of {dim} reach about {low:.2g}, and those of {bright} {high:.3g}. They are on different "
            "scales, such as fractions and percent. Set the scale of each scan, or normalise."
        )
