"""The settings that choose an analysis's bands and its built-in transforms."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

from cubelens.engine.core.band_axis import UNITS
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parameters import Parameters, parameter
from cubelens.engine.preparation.components import MAX_COMPONENTS, METHODS, Denoising
from cubelens.engine.preparation.transform import Transform
from cubelens.engine.preparation.transforms import (
    DERIVATIVES,
    SNV,
    Absorbance,
    Binning,
    ContinuumRemoval,
    SavitzkyGolay,
    ScatterCorrection,
    UnitScaling,
)

AXIS = "in the unit of the range, or by number for a scan without wavelengths"
NUMBER = r"\d+(?:\.\d*)?"


class PreparationSettings(Parameters):
    """The bands that an analysis uses, and the preprocessing of their spectra.

    Denoising is the first transform, and the others follow in the order of the parameters. All are given by keyword.

    Parameters
    ----------
    first_band : float, default 0
        The first band to use, in `range_unit`, or by number for a scan without wavelengths. 0 sets no limit.
    last_band : float, default 0
        The last band to use, in the same unit. 0 sets no limit.
    bad_bands : str, default ""
        Further bands and ranges to leave out, such as ``"760; 930-960"``.
    range_unit : {"nm", "cm-1"}, default "nm"
        The unit of `first_band`, `last_band` and `bad_bands`.
    signal_to_noise : float, default 20
        Bands in which the white reference is less than this many times the noise are left out. 0 keeps them all.
    binning : int, default 1
        The number of neighbouring bands that are averaged into one.
    continuum : bool, default False
        Whether each spectrum is divided by its upper convex hull.
    absorbance : bool, default False
        Whether reflectance R is converted to log10(1 / R).
    smoothing : int, default 1
        The width of the Savitzky-Golay window, an odd number of bands. With 1 nothing is smoothed, and a derivative
        uses the narrowest possible window.
    polynomial : int, default 2
        The order of the polynomial that is fitted in each window.
    derivative : {"none", "first", "second"}, default "none"
        The Savitzky-Golay derivative, which is per nm, or per cm⁻¹ for wavenumbers.
    scaling : {"none", "snv", "msc", "emsc", "length", "mean", "peak"}, default "none"
        The standard normal variate (with n − 1); multiplicative scatter correction to the mean training spectrum, or
        its extension with a quadratic baseline; or division by each spectrum's length, mean or peak.
    further : sequence of Transform, default ()
        Further steps from `cubelens.transform`, built in or plugins, which are applied last and in the order given.
    denoise : int, default 0
        If above 0, each spectrum is first rebuilt from this many components of the training scans.
    denoise_by : {"pca", "mnf"}, default "pca"
        How those components are found.

    Raises
    ------
    CubelensError
        If a value is out of range, or if the values make no sense together, such as a window that is too narrow for its
        polynomial.

    Examples
    --------
    >>> snv = cubelens.PreparationSettings(first_band=450, smoothing=9, scaling="snv")
    >>> snv.changed()
    {'first_band': 450.0, 'smoothing': 9, 'scaling': 'snv'}
    >>> cube = cubelens.open_cube("demo/simulated_tray_1")
    >>> run = cubelens.cluster(cube, 4, "euclidean", preparation=snv)
    >>> run.model.preparation.settings == snv
    True
    """

    first_band: float = parameter(
        0.0, label="From", help=f"The first band to use, {AXIS}", minimum=0, maximum=1e7, lowest="First band"
    )
    last_band: float = parameter(
        0.0, label="To", help=f"The last band to use, {AXIS}", minimum=0, maximum=1e7, lowest="Last band"
    )
    bad_bands: str = parameter("", label="Leave out", help=f"Bands and ranges such as 760; 930-960, {AXIS}")
    range_unit: str = parameter(
        "nm", label="Unit of the range", help="The unit of From, To and Leave out", choices=UNITS
    )
    signal_to_noise: float = parameter(
        20.0,
        label="Signal to noise",
        help="Bands in which the white reference is less than this many times the noise are left out",
        minimum=0,
        maximum=10_000,
        lowest="Keep all",
    )
    binning: int = parameter(
        1, label="Bin bands by", help="Averages this many neighbouring bands into one", minimum=1, maximum=1000
    )
    continuum: bool = parameter(
        False, label="Remove the continuum", help="Divides each spectrum by its upper hull, leaving its troughs"
    )
    absorbance: bool = parameter(False, label="Absorbance", help="log10(1 / reflectance)")
    smoothing: int = parameter(
        1,
        label="Smooth over",
        help="The width of the Savitzky-Golay window, an odd number of bands",
        minimum=1,
        maximum=201,
        unit="bands",
        lowest="Off",
        step=2,
    )
    polynomial: int = parameter(
        2, label="Polynomial", help="The order of the curve fitted in each window", minimum=0, maximum=6
    )
    derivative: str = parameter(
        "none",
        label="Derivative",
        help="Removes offsets (first) or slopes too (second), and sharpens peaks",
        choices={"none": "None", "first": "First", "second": "Second"},
    )
    scaling: str = parameter(
        "none",
        label="Normalise",
        help="Puts every spectrum on one scale. SNV subtracts its mean and divides by its deviation. MSC takes away "
        "its offset and scale against the mean spectrum, and EMSC a curved baseline too",
        choices={
            "none": "None",
            "snv": "SNV",
            "msc": "MSC",
            "emsc": "EMSC",
            "length": "Unit length",
            "mean": "Unit mean",
            "peak": "Unit peak",
        },
    )

    further: tuple[Transform, ...] = ()
    denoise: int = parameter(
        0,
        label="Denoise, keeping",
        help="Rebuilds each spectrum from this many components of the scans, before any other transform",
        minimum=0,
        maximum=MAX_COMPONENTS,
        unit="components",
        lowest="Off",
    )
    denoise_by: str = parameter(
        "pca", label="Denoise by", help="MNF does better where some bands are noisier than others", choices=METHODS
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.last_band and self.first_band > self.last_band:
            raise CubelensError(f"The band range runs backwards, from {self.first_band:g} to {self.last_band:g}.")
        SavitzkyGolay(window=self.smoothing, polynomial=self.polynomial, derivative=self.order)  # it checks these three
        object.__setattr__(
            self, "further", tuple(self.further if isinstance(self.further, list | tuple) else [self.further])
        )
        if others := [step for step in self.further if not isinstance(step, Transform)]:
            raise CubelensError(f"A further step must be what cubelens.transform returns, not {others[0]!r:.60}.")
        if self.order and self.scaling in ("mean", "peak"):
            raise CubelensError(
                "A derivative swings around 0, so its mean or peak is no scale. Use unit length or SNV."
            )
        self.bad_ranges()

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        plain = super().from_values({name: value for name, value in values.items() if name != "further"})
        return replace(plain, further=values.get("further", ()))

    def described(self) -> str:
        return " ".join([super().described(), *(f"Then {step.title}." for step in self.further)]).strip()

    def labelled(self) -> dict[str, str]:
        further = {"Further steps": "; ".join(step.title for step in self.further)} if self.further else {}
        return super().labelled() | further

    @property
    def has_range(self) -> bool:
        """Whether any band is left out by its position."""
        return bool(self.first_band or self.last_band or self.bad_bands)

    @property
    def order(self) -> int:
        """The order of the derivative, which is 0 for none."""
        return DERIVATIVES.index(self.derivative)

    @property
    def transforms(self) -> list[Transform]:
        """All the transforms, in the order in which they are applied."""
        chosen: list[Transform] = [Denoising(count=self.denoise, method=self.denoise_by)] if self.denoise else []
        if self.binning > 1:
            chosen.append(Binning(size=self.binning))
        if self.continuum:
            chosen.append(ContinuumRemoval())
        if self.absorbance:
            chosen.append(Absorbance())
        if self.smoothing > 1 or self.order:
            chosen.append(SavitzkyGolay(window=self.smoothing, polynomial=self.polynomial, derivative=self.order))
        if self.scaling in ("msc", "emsc"):
            chosen.append(ScatterCorrection(order=2 * (self.scaling == "emsc")))
        elif self.scaling != "none":
            chosen.append(SNV() if self.scaling == "snv" else UnitScaling(by=self.scaling))
        return [*chosen, *self.further]

    @property
    def goes_negative(self) -> bool:
        """Whether the prepared spectra swing below zero."""
        return any(transform.goes_negative for transform in self.transforms)

    @property
    def normalises(self) -> bool:
        """Whether the prepared spectra are the same however bright a pixel is."""
        return any(transform.normalises for transform in self.transforms)

    def bad_ranges(self) -> list[tuple[float, float]]:
        """Parse `bad_bands` into pairs of a lowest and a highest position."""
        text = re.sub(r"\s*(?:[-–—:]|to)\s*", "-", re.sub(r"nm|cm(-1|⁻¹)", " ", self.bad_bands.lower()))
        if unclear := re.search(r"[\d.]+,\d{1,2}(?!\d)|(?<![\d.])\d\d?,\d{3}", text):
            raise CubelensError(f"Is {unclear[0]} one band or two? Put ; between bands, and no comma inside one.")
        ranges = []
        for item in filter(None, re.split(r"[;,\s]+", text)):
            if not (match := re.fullmatch(f"({NUMBER})(?:-({NUMBER}))?", item)):
                raise CubelensError(f"{item!r} is not a band or a range. Write them like this: 760; 930-960.")
            ends = float(match[1]), float(match[2] or match[1])
            ranges.append((min(ends), max(ends)))
        return ranges
