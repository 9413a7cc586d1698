"""The positions of a spectrum's bands, in the unit that its instrument uses."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

NM_PER_CM = 1e7
UNITS = {"nm": "nm", "cm-1": "cm⁻¹"}
"""The spelling that is shown for each unit, by the spelling that is typed."""


@dataclass(frozen=True, eq=False)
class BandAxis:
    """The bands of a cube or a table.

    Wavelengths are always held in nm. Those that were measured as wavenumbers are shown and exported as such.
    """

    count: int
    wavelengths: np.ndarray | None = None
    unit: str = "nm"
    """A key of `UNITS`. It means nothing for bands without wavelengths."""

    @classmethod
    def at(cls, positions: np.ndarray, unit: str) -> "BandAxis":
        """Make the axis of bands whose positions are given in `unit`."""
        return cls(len(positions), NM_PER_CM / positions if unit == "cm-1" else positions, unit)

    @property
    def in_wavenumbers(self) -> bool:
        return self.wavelengths is not None and self.unit == "cm-1"

    @cached_property
    def positions(self) -> np.ndarray:
        """The position of each band on a plot. Bands without wavelengths are numbered from 1."""
        return np.arange(1.0, self.count + 1) if self.wavelengths is None else self.from_nm(self.wavelengths)

    def from_nm(self, wavelengths: np.ndarray) -> np.ndarray:
        """Convert wavelengths to this axis' unit. Rounding gives back the very numbers that a file listed."""
        return np.round(NM_PER_CM / wavelengths, 6) if self.in_wavenumbers else wavelengths

    def to_nm(self, positions: np.ndarray) -> np.ndarray:
        return NM_PER_CM / positions if self.in_wavenumbers else positions

    def in_unit(self, unit: str) -> "BandAxis":
        return BandAxis(self.count, self.wavelengths, unit)

    @property
    def title(self) -> str:
        """The title of a plot's axis."""
        if self.wavelengths is None:
            return "Band"
        return "Wavenumber (cm⁻¹)" if self.in_wavenumbers else "Wavelength (nm)"

    @property
    def column_title(self) -> str:
        """The title of the positions in an exported table."""
        if self.wavelengths is None:
            return "band"
        return "wavenumber_cm-1" if self.in_wavenumbers else "wavelength_nm"

    def band_name(self, band: int) -> str:
        return f"band {band + 1}" if self.wavelengths is None else f"{self.positions[band]:.1f} {UNITS[self.unit]}"

    def span(self, bands: np.ndarray | slice = slice(None)) -> str:
        """Return the range that some of the bands cover, as in '400–1000 nm'."""
        if self.wavelengths is None:
            return "no wavelengths"
        ends = (f"{end(self.positions[bands]):.0f}" for end in (np.min, np.max))
        return f"{'–'.join(dict.fromkeys(ends))} {UNITS[self.unit]}"
