"""What a file says about the meaning of its numbers, under ENVI's keys. Whatever is assumed becomes a note."""

import math
import re

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.wavelengths import read_wavelengths
from cubelens.engine.io.raster import Metadata
from cubelens.engine.wording import counted

LARGEST = 1e12  # of gains, offsets and factors; together they must still fit single precision
QUANTITIES = ("counts", "reflectance", "absorbance", "value")
EXPORTED = "cubelens quantity"
EXPOSURE_KEYS = ("tint", "tint1", ";exposure (ms)", "exposure (ms)", "integration time", "shutter")


def read_metadata(header: Header, bands: int, notes: list[str]) -> Metadata:
    gain = _per_band(header, "data gain values", bands, 1.0)
    if np.abs(gain).min() < 1 / LARGEST:
        raise CubelensError(f"{header.name} has a 0, or next to it, among its 'data gain values'.")
    offset = _per_band(header, "data offset values", bands, 0.0)
    factor = _scale_factor(header, notes)
    return Metadata(
        wavelengths=read_wavelengths(header, bands, notes),
        marked_bad=_marked_bad(header, bands, notes),
        zero=-offset / gain,
        span=(factor or 1.0) / gain,
        ignore=tuple(
            mark for key in ("data ignore value", "missing value") if (mark := header.number(key)) is not None
        ),
        exposure=_exposure(header),
        second_detector=_second_detector(header, bands),
        ceiling=_ceiling(header),
        quantity=_quantity(header, is_scaled=bool(factor)),
        default_bands=_default_bands(header, bands),
        notes=tuple(notes),
        header=header,
    )


def _per_band(header: Header, key: str, bands: int, default: float) -> np.ndarray | float:
    if not header.get(key):
        return default
    values = header.numbers(key, bands)
    if values is None or len(values) not in (1, bands):
        raise CubelensError(f"{header.name}: '{key}' must hold {counted(bands, 'number')}, one for each band.")
    if np.abs(values).max() > LARGEST:
        raise CubelensError(f"{header.name} has a number beyond {LARGEST:g} among its '{key}'.")
    return np.broadcast_to(values, bands)


def _scale_factor(header: Header, notes: list[str]) -> float | None:
    key = "reflectance scale factor"
    factor = header.number(key)
    if factor is not None and 1 / LARGEST <= factor <= LARGEST:
        return factor
    if key in header:
        notes.append(f"The {key} {header[key][:40]} is not a usable number above 0 and was ignored.")
    return None


def _marked_bad(header: Header, bands: int, notes: list[str]) -> np.ndarray | None:
    good = header.numbers("bbl", bands)
    if good is not None and len(good) == bands:
        return good == 0
    if header.get("bbl"):
        notes.append("The header's bad-band list does not have one number for each band and was ignored.")
    return None


def _quantity(header: Header, *, is_scaled: bool) -> str | None:
    if header.get(EXPORTED) in QUANTITIES:
        return header[EXPORTED]
    return "reflectance" if is_scaled else None


def _exposure(header: Header) -> float | None:
    """In ms where a unit is written, else in the camera's own."""
    # HySpex keeps its settings inside the description.
    described = re.findall(r"integration time\s*=\s*(.+)", header.get("description", ""), re.IGNORECASE)
    for text in [*(header.get(key, "") for key in EXPOSURE_KEYS), *described]:
        if match := re.match(r"(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(s\b|[uµμ]s\b)?", text.lower()):
            time = float(match[1].replace(",", ".")) * {None: 1, "s": 1e3}.get(match[2], 1e-3)
            return time if 0 < time < math.inf else None
    return None


def _second_detector(header: Header, bands: int) -> tuple[int, float] | None:
    """Specim's Fenix has two, each with its own exposure."""
    first_rows, time = header.numbers("vimg1", 2), header.number("tint2") or 0
    return (
        (int(first_rows[-1]), time)
        if first_rows is not None and first_rows.size and 0 < first_rows[-1] < bands and 0 < time < math.inf
        else None
    )


def _ceiling(header: Header) -> float | None:
    if ceiling := header.number("ceiling"):
        return ceiling
    bits = header.number("bit depth") or 0
    return 2**bits - 1 if bits in range(8, 33) else None


def _default_bands(header: Header, bands: int) -> tuple[int, ...]:
    numbers = header.numbers("default bands", 3)
    if numbers is None or len(numbers) != 3 or not all(number in range(1, bands + 1) for number in numbers):
        return ()
    return tuple(int(number) - 1 for number in numbers)
