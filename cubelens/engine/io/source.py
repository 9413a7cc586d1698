"""Everything that decides how a scan is opened."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, cast

from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.parameters import Parameters, parameter
from cubelens.engine.core.wording import sentence_case
from cubelens.engine.io.certificate import Certificate
from cubelens.engine.io.quantity import Quantity

ROLES = ("white_dark", "white", "dark")
AXIS_TITLES = {"y": "lines", "x": "samples", "b": "bands"}
AXES = {
    axes: ", ".join(map(AXIS_TITLES.__getitem__, axes)).capitalize()
    for axes in ("yxb", "ybx", "byx", "xyb", "xby", "bxy")
}


class ReadOptions(Parameters):
    dataset: str = parameter("", label="Data set", help="Which cube to open, of a file that holds several")
    axes: str = parameter(
        "auto",
        label="Axes",
        help="The order of a file's axes: y for lines, x for samples, b for bands",
        choices={"auto": "As the file says", **AXES},
    )
    wavelengths: str = parameter(
        "",
        label="Wavelengths",
        help="A list, or a range such as 400-1000, in any unit; a unit alone; their name in the file; or none",
    )
    quantity: str = parameter(
        "auto",
        label="The file holds",
        help="What the stored values are. References are looked for only beside raw counts",
        choices={"auto": "As found", **{one.value: sentence_case(one.phrase) for one in Quantity}},
    )
    scale: float = parameter(
        0.0,
        label="Scale",
        help="The stored number that stands for 1, such as 10000; 0 takes the file's own scaling",
        minimum=0,
        maximum=1e12,
        lowest="As in the file",
        step=100,
    )
    panel: float = parameter(
        1.0,
        label="Panel reflectance",
        help="How much light the white reference reflects, as a fraction: 0.99 for a 99% panel",
        minimum=0.01,
        maximum=1.2,
    )
    saturation: int = parameter(
        0,
        label="Saturation",
        help="The raw count at which the sensor saturates; 0 reads it off the data",
        minimum=0,
        maximum=2**31 - 1,
        lowest="Automatic",
        advanced=True,
    )
    per_pixel: bool = parameter(
        False,
        label="References are whole images",
        help="For frame cameras: calibrate each pixel by the same pixel of the references",
        advanced=True,
    )
    allow_incomplete: bool = parameter(
        False,
        label="Open an incomplete file",
        help="Read the whole lines of a capture that was cut short",
        advanced=True,
    )


@dataclass(frozen=True)
class PanelLook:
    """How a white panel appears in the capture on which its region lies. All is 0 where that is not known."""

    capture: str = ""
    level: float = 0.0
    contrast: float = 0.0
    """Its level over that of the scan's dark parts, which holds when the light changes."""
    unevenness: float = 0.0
    is_brightest: bool = False


@dataclass(frozen=True)
class Source:
    path: Path
    white: Path | None = None
    dark: Path | None = None
    white_dark: Path | None = None
    find_references: bool = True
    """Whether to look beside the scan for the references that are not given."""
    options: ReadOptions = field(default_factory=ReadOptions)
    certificate: Certificate | None = None
    """Takes the place of the panel's single reflectance."""
    white_region: PackedImage | None = None
    """Where the white panel lies in the scan itself."""
    panel_look: PanelLook | None = None
    """None for a region that has just been drawn on this scan. In any other capture, the panel is looked for."""
    revision: str = ""
    """The checksum of a scan that was edited in parts that its signature does not read."""

    @property
    def references(self) -> dict[str, Path]:
        """Those that it has, by role."""
        return {role: path for role in ROLES if (path := getattr(self, role))}

    @property
    def files(self) -> dict[str, Path]:
        return {"path": self.path, **self.references}

    def with_files(self, files: Mapping[str, Path | None]) -> Self:
        """`files` are by role, or 'path' for the scan's own."""
        return replace(self, **cast(dict[str, Any], files))

    def holding(self, quantity: str) -> Self:
        """With the user's word on what the file holds. Only raw counts keep their references, and look for more."""
        kept = self if quantity in ("auto", Quantity.COUNTS) else self.with_files(dict.fromkeys(ROLES))
        return replace(kept, find_references=True, options=replace(self.options, quantity=quantity))

    def moved(self, place: Callable[[Path], Path]) -> Self:
        """With each of its files at `place` of where it is now."""
        return self.with_files({role: place(path) for role, path in self.files.items()})

    @property
    def identity(self) -> tuple[Path, str, str]:
        """What tells one scan from another, however each is calibrated."""
        return self.path, self.options.dataset, self.options.axes
