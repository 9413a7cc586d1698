"""A source holds everything that decides how a scan is opened."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.io.certificate import Certificate
from cubelens.engine.io.formats import main_file, read_contents
from cubelens.engine.io.formats.catalogue import ENVI, reader_by_suffix
from cubelens.engine.io.formats.stored import Contents
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.io.read_options import ReadOptions

ROLES = ("white_dark", "white", "dark")


@dataclass(frozen=True)
class PanelLook:
    """This is how a white panel appears in the capture on which its region lies. All is 0 where that is not known."""

    capture: str = ""
    level: float = 0.0
    contrast: float = 0.0
    """The panel's level over that of the scan's dark parts. This ratio holds when the light changes."""
    unevenness: float = 0.0
    is_brightest: bool = False


@dataclass(frozen=True)
class Source:
    """A source names a scan's file and its references, and says how to read and calibrate them."""

    path: Path
    white: Path | None = None
    dark: Path | None = None
    white_dark: Path | None = None
    """A dark that was taken at the white's exposure."""
    find_references: bool = True
    """Whether to look beside the scan for the references that are not given."""
    options: ReadOptions = field(default_factory=ReadOptions)
    certificate: Certificate | None = None
    """The panel's reflectance by wavelength, which takes the place of the single reflectance in the options."""
    white_region: PackedImage | None = None
    """The pixels of the scan itself that show the white panel."""
    panel_look: PanelLook | None = None
    """The panel's appearance, by which it is found again in any other capture.

    It is None for a region that has just been drawn on this scan.
    """
    revision: str = ""
    """The checksum of a scan that was edited in parts that its signature does not read."""

    def main_file(self) -> Path:
        """Return the file or folder that stands for the scan, such as the header of an ENVI pair."""
        return main_file(self.path)

    def read_contents(self) -> Contents:
        """List the cubes in the scan's file without reading their values."""
        return read_contents(self.path, self.options)

    def has_format_of(self, other: "Source") -> bool:
        """Tell by their names whether two scans have one format. An unknown suffix is taken for ENVI data."""
        ours, theirs = (reader_by_suffix(one.path) or ENVI for one in (self, other))
        return ours == theirs

    @property
    def references(self) -> dict[str, Path]:
        """The paths of the source's references, by role."""
        return {role: path for role in ROLES if (path := getattr(self, role))}

    @property
    def files(self) -> dict[str, Path]:
        """The paths of the references by role, and the scan's own under 'path'."""
        return {"path": self.path, **self.references}

    def with_files(self, files: Mapping[str, Path | None]) -> Self:
        """Return a copy with other files, which are keyed by role, or by 'path' for the scan's own."""
        return replace(self, **cast(dict[str, Any], files))

    def with_quantity(self, quantity: str) -> Self:
        """Return a copy with the user's word on what the file holds. Only raw counts keep and seek references."""
        kept = self if quantity in ("auto", Quantity.COUNTS) else self.with_files(dict.fromkeys(ROLES))
        return replace(kept, find_references=True, options=replace(self.options, quantity=quantity))

    def moved(self, place: Callable[[Path], Path]) -> Self:
        """Return a copy in which `place` has been applied to the path of each file."""
        return self.with_files({role: place(path) for role, path in self.files.items()})

    @property
    def identity(self) -> tuple[Path, str, str]:
        """The key that tells one scan from another, however each is calibrated."""
        return self.path, self.options.dataset, self.options.axes
