"""Spectral indices, which give each pixel one number from one or two bands, such as a ratio or NDVI."""

import numpy as np

from cubelens.engine.core.band_axis import UNITS
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parameters import Parameters, parameter
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.display import WHOLE, Window, read_bands
from cubelens.engine.preparation.bands import HALF_STEP, band_step

MAX_BAND_DISTANCE = 15  # a band may be this far from the wanted position, or half a step if that is more
BAND_HELP = "A position on the axis, or a band number for a scan without wavelengths"


class Index(Parameters):
    """A formula over the bands nearest to the positions A and B."""

    formula: str = parameter(
        "difference", label="Formula", choices={"difference": "(A − B) / (A + B)", "ratio": "A / B", "band": "A alone"}
    )
    a: float = parameter(800.0, label="A", help=BAND_HELP, minimum=0, maximum=1e7)
    b: float = parameter(670.0, label="B", help=BAND_HELP, minimum=0, maximum=1e7)
    unit: str = parameter("nm", label="Unit", help="The unit of A and B", choices=UNITS)

    @property
    def name(self) -> str:
        if known := next((name for name, index in NAMED_INDICES.items() if index == self), None):
            return known
        a, b = (f"R{band:g}" if self.unit == "nm" else f"{band:g} {UNITS[self.unit]}" for band in (self.a, self.b))
        return {"difference": f"({a} − {b}) / ({a} + {b})", "ratio": f"{a} / {b}", "band": a}[self.formula]

    def image(self, cube: Cube, window: Window = WHOLE, progress: Progress = SILENT) -> np.ndarray:
        """Compute the index as (lines, samples), with NaN where it is undefined."""
        a = self._band(cube, self.a, window, progress.part(0, 0.5))
        if self.formula == "band":
            return a
        b = self._band(cube, self.b, window, progress.part(0.5, 1))
        above, below = (a - b, a + b) if self.formula == "difference" else (a, b)
        return np.divide(above, below, out=np.full_like(a, np.nan), where=below > 0)

    def _band(self, cube: Cube, position: float, window: Window, progress: Progress) -> np.ndarray:
        axis = cube.axis.in_unit(self.unit).positions
        band = int(np.abs(axis - position).argmin())
        if cube.wavelengths is None and abs(axis[band] - position) > 0.5:
            raise CubelensError(f"{cube.name} has no wavelengths. Give A and B as band numbers from 1 to {len(axis)}.")
        if abs(axis[band] - position) > max(MAX_BAND_DISTANCE, HALF_STEP * band_step(axis)):
            raise CubelensError(
                f"{self.name} needs {position:g} {UNITS[self.unit]}, but the nearest band of {cube.name} is "
                f"{cube.axis.in_unit(self.unit).band_name(band)}."
            )
        values = read_bands(cube, slice(band, band + 1), window, progress.part(0, 0.5))
        if (gaps := np.isnan(values)).any():  # a dead element must not cut a line through a mask
            values[gaps] = read_bands(cube, slice(max(band - 1, 0), band + 2), window, progress.part(0.5, 1))[gaps]
        return values


NAMED_INDICES = {
    "NDVI": Index(a=800, b=670),
    "NDRE": Index(a=790, b=720),
    "PRI": Index(a=531, b=570),
    "Water index": Index(formula="ratio", a=900, b=970),
}


def index_for(cube: Cube, wanted: Index) -> Index:
    """Return `wanted` if the scan has its bands, or else an index of two bands that the scan has, to start from."""
    axis = cube.axis.in_unit(wanted.unit).positions
    if axis.min() <= min(wanted.a, wanted.b) and max(wanted.a, wanted.b) <= axis.max():
        return wanted
    own = cube.axis.positions
    return Index(a=round(own[len(own) // 2]), b=round(own[len(own) // 5]), unit=cube.axis.unit)
