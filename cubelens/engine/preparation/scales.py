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
    spectra = {**others, **{cube.name: cube.band_statistics.high for cube in cubes}}
    tops = {name: top for name, values in spectra.items() if (top := typical_top(values)) > 0}
    if len(tops) < 2 or settings.normalises or cubes[0].quantity is Quantity.ABSORBANCE:
        return
    low, *_, high = sorted(tops, key=tops.__getitem__)
    if usual_scale(spectra[low]) != usual_scale(spectra[high]) and tops[high] > MIN_RATIO * tops[low]:
        raise CubelensError(
            f"The values of {low} reach about {tops[low]:.2g}, and those of {high} {tops[high]:.3g}. They are on "
            "different scales, such as fractions and percent. Set the scale of each scan, or normalise."
        )
