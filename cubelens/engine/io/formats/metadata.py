"""This module interprets what a file says about the meaning of its numbers, under ENVI's keys."""

import math
import re
from collections.abc import Iterator
from functools import reduce

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.statements import (
    EXPORTED,
    REFLECTANCE_GAINS,
    SCALE_FACTOR,
    header_evidence,
    header_scale,
)
from cubelens.engine.io.formats.wavelengths import read_axis
from cubelens.engine.io.numbers import rough_number
from cubelens.engine.io.quantity import Evidence, Quantity
from cubelens.engine.io.raster import Metadata
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.revisions import Revision
from cubelens.engine.report.notes import Note

MAX_FACTOR = 1e12  # of gains, offsets and factors; together they must still fit single precision
EXPOSURE_KEYS = ("tint", "tint1", ";exposure (ms)", "exposure (ms)", "integration time", "shutter")
NARROW_RANGE = 2  # no valid range of stored whole numbers is this narrow

PerBand = np.ndarray | float


def read_metadata(header: Header, bands: int, dtype: np.dtype, options: ReadOptions, notes: list[str]) -> Metadata:
    """Build the metadata from a header. Whatever has to be assumed is added to `notes`."""
    ceiling, evidence = _ceiling(header), list(header_evidence(header))
    gain, offset, scale = _scaling(header, bands, dtype, options, notes)
    if EXPORTED not in header:
        evidence += _scale_evidence(header, dtype, ceiling)
    axis = read_axis(header, bands, notes)
    bad = [one for one in (_marked_bad(header, bands, notes), np.isnan(gain), axis.unplaced) if one is not None]
    marked_bad = reduce(np.logical_or, bad, np.zeros(bands, bool))
    return Metadata(
        wavelengths=axis.wavelengths,
        unit=axis.unit,
        marked_bad=marked_bad if marked_bad.any() else None,
        zero=np.nan_to_num(-offset / gain),
        span=scale / gain,
        scale=scale,
        ignore=tuple(mark for mark in map(header.number, ("data ignore value", "missing value")) if mark is not None),
        valid_range=_valid_range(header, dtype, gain, offset),
        exposure=_exposure(header),
        second_detector=_second_detector(header, bands),
        ceiling=ceiling,
        evidence=tuple(evidence),
        default_bands=_default_bands(header, bands),
        notes=tuple(notes),
        header=header,
    )


def _scaling(
    header: Header, bands: int, dtype: np.dtype, options: ReadOptions, notes: list[str]
) -> tuple[PerBand, PerBand, float]:
    """Return the gain, the offset and the scale. A scale that the user gives replaces all that the file says."""
    if options.scale:
        return 1.0, 0.0, options.scale
    may_be_reflectance = options.quantity in ("auto", "reflectance")
    kind = "data reflectance" if may_be_reflectance and _has_reflectance_gains(header, dtype) else "data"
    gain = _per_band(header, f"{kind} gain values", bands, 1.0)
    offset = _per_band(header, f"{kind} offset values", bands, 0.0)
    if (is_zero := np.abs(gain) < 1 / MAX_FACTOR).all():
        raise CubelensError(f"{header.name} has only 0, or next to it, for its '{kind} gain values'.")
    if is_zero.any():
        gain = np.where(is_zero, np.nan, gain)
        notes.append(f"The header gives {counted(is_zero.sum(), 'band')} a gain of 0; left out.")
    if kind != "data":
        notes.append(Note(f"The header's '{REFLECTANCE_GAINS}' and offsets were applied.", Revision.SCALE))
        return gain, offset, 1.0
    if factor := _scale_factor(header):
        return gain, offset, factor if may_be_reflectance else 1.0
    if SCALE_FACTOR in header:
        notes.append(f"The {SCALE_FACTOR} {header[SCALE_FACTOR][:40]} is not a usable number above 0 and was ignored.")
    if may_be_reflectance and (scale := header_scale(header)):
        notes.append(Note(f"Values were divided by {scale:,.10g}, as their title or unit says.", Revision.SCALE))
        return gain, offset, scale
    return gain, offset, 1.0


def _has_reflectance_gains(header: Header, dtype: np.dtype) -> bool:
    """Tell whether the header has reflectance gains that apply, which they do only to whole numbers.

    A file that was computed from those often keeps the key, and zeros only hold its place.
    """
    return dtype.kind in "iu" and bool(re.search("[1-9]", header.get(REFLECTANCE_GAINS, "")))


def _scale_evidence(header: Header, dtype: np.dtype, ceiling: float | None) -> Iterator[Evidence]:
    if _has_reflectance_gains(header, dtype):
        yield Evidence(Quantity.REFLECTANCE, REFLECTANCE_GAINS, "its header has gains for that")
    if (factor := _scale_factor(header)) and dtype.kind in "iu" and factor == ceiling:  # as Resonon writes raw counts
        yield Evidence(Quantity.COUNTS, SCALE_FACTOR, "its scale is the sensor's ceiling")
    elif factor:
        yield Evidence(Quantity.REFLECTANCE, SCALE_FACTOR, f"its header has a {SCALE_FACTOR}")


def _valid_range(header: Header, dtype: np.dtype, gain: PerBand, offset: PerBand) -> tuple[float, float] | None:
    """Return the range of valid stored numbers, if there is one. NetCDF gives both ends, or either."""
    both = header.numbers("valid range", 2)
    low, high = both if both is not None and len(both) == 2 else map(header.number, ("valid min", "valid max"))
    if low is None and high is None:
        return None
    ends = np.array([-np.inf if low is None else low, np.inf if high is None else high])
    # Limits should be in stored numbers, but some writers give them as they are after scaling.
    may_be_scaled = header.get("valid range is fractional") or np.ptp(ends) <= NARROW_RANGE
    largest = np.abs(ends[np.isfinite(ends)] - np.mean(offset)).max() / abs(np.nanmean(gain))
    if dtype.kind in "iu" and may_be_scaled and largest <= 2 ** (8 * dtype.itemsize):
        ends = np.sort((ends - np.mean(offset)) / np.nanmean(gain)).round(2)
    return (float(ends[0]), float(ends[1])) if ends[0] < ends[1] else None


def _per_band(header: Header, key: str, bands: int, default: float) -> PerBand:
    """Return the list under `key` with one number for each band, or the default if the header has none."""
    if not header.get(key):
        return default
    values = header.numbers(key, bands)
    if values is None or len(values) not in (1, bands):
        raise CubelensError(f"{header.name}: '{key}' must hold {counted(bands, 'number')}, one for each band.")
    if np.abs(values).max() > MAX_FACTOR:
        raise CubelensError(f"{header.name} has a number beyond {MAX_FACTOR:g} among its '{key}'.")
    return np.broadcast_to(values, bands)


def _scale_factor(header: Header) -> float | None:
    factor = header.number(SCALE_FACTOR)
    return factor if factor is not None and 1 / MAX_FACTOR <= factor <= MAX_FACTOR else None


def _marked_bad(header: Header, bands: int, notes: list[str]) -> np.ndarray | None:
    good = header.numbers("bbl", bands)
    if good is not None and len(good) == bands:
        return good == 0
    if header.get("bbl"):
        notes.append("The header's bad-band list does not have one number for each band and was ignored.")
    return None


def _exposure(header: Header) -> float | None:
    """Return the exposure time, in ms where a unit is written and else in the camera's own unit."""
    # HySpex keeps its settings inside the description.
    described = re.findall(r"integration time\s*=\s*(.+)", header.get("description", ""), re.IGNORECASE)
    for text in [*(header.get(key, "") for key in EXPOSURE_KEYS), *described]:
        if match := re.match(r"(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(s\b|[uµμ]s\b)?", text.lower()):
            time = rough_number(match[1]) * {None: 1, "s": 1e3}.get(match[2], 1e-3)
            return time if 0 < time < math.inf else None
    return None


def _second_detector(header: Header, bands: int) -> tuple[int, float] | None:
    """Return the first band and the exposure of a second detector, such as Specim's Fenix has."""
    first_rows, time = header.numbers("vimg1", 2), header.number("tint2") or 0
    if first_rows is None or not first_rows.size:
        return None
    return (int(first_rows[-1]), time) if 0 < first_rows[-1] < bands and 0 < time < math.inf else None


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
