"""This module reads wavelengths as files list them, as band names hold them, and as users type them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.band_axis import NM_PER_CM, BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.wording import counted
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.stored import listed_numbers
from cubelens.engine.io.numbers import rough_number
from cubelens.engine.io.revisions import Revision
from cubelens.engine.report.notes import Note

NANOMETRES_PER = {"nm": 1.0, "nano": 1.0, "um": 1e3, "µm": 1e3, "μm": 1e3, "micro": 1e3, "mm": 1e6, "milli": 1e6}
NANOMETRES_PER |= {"cm": 1e7, "centi": 1e7, "meter": 1e9, "metre": 1e9, "angs": 0.1, "ångs": 0.1}
WAVENUMBERS = r"wave[ _]?numbers?|wellenzahl|cm\^?-1|cm⁻¹|1/cm"
UNIT = rf"{WAVENUMBERS}|nm|[uµμ]m|(?:nano|micro)(?:met\w+|ns?)|[aå]ngstr\w+"
NUMBER = r"\d+(?:\.\d+)?"
MIN_NANOMETRES, MAX_MICROMETRES = 30, 100  # no spectral camera sees beyond these
MAX_UNPLACED = 0.25  # the share of bands that may lack a wavelength


@dataclass(frozen=True, eq=False)
class ListedAxis(BandAxis):
    """This is the band axis as a file lists it, which may leave some bands without a wavelength."""

    unplaced: np.ndarray | None = None
    """A mask of the bands that the file gives no wavelength. They only fill a place, and are never analysed."""


def listed_wavelengths(name: str, values: np.ndarray, unit: str = "") -> dict[str, dict[str, str]]:
    """Return a list of wavelengths as ENVI fields under its name, or nothing if it only counts the bands."""
    is_count = values.flat[0] < 2 and (np.diff(values.ravel().astype(float)) == 1).all()
    if is_count and not re.fullmatch(UNIT, unit.lower()):
        return {}
    unit = unit or unit_in(re.split("[/.@]", name)[-1])
    return {name: {"wavelength": listed_numbers(values)} | ({"wavelength units": unit} if unit else {})}


def unit_in(title: str) -> str:
    """Return the unit of wavelength or wavenumber that a title names, or an empty string."""
    return found[1] if (found := re.search(rf"(?<![a-z])({UNIT})(?![a-z])", title.lower())) else ""


def read_axis(header: Header, bands: int, notes: list[str]) -> ListedAxis:
    """Read the band axis from a header. Whatever has to be assumed is added to `notes`."""
    key = "wavelengths" if "wavelength" not in header and header.get("wavelengths") else "wavelength"
    values, unit = header.numbers(key, bands), header.get("wavelength units", "").lower()
    if not header.get(key) and (named := _from_names(header.get("band names", "").split(","), bands)):
        values, unit = named[0], named[1] or unit
        notes.append("The wavelengths were taken from the band names.")
    elif not header.get(key) or unit == "index":
        notes.append("The file gives no wavelengths; bands go by number.")
        return ListedAxis(bands)
    if values is None or np.count_nonzero(values > 0) < max(min(bands, 2), len(values) * (1 - MAX_UNPLACED)):
        notes.append("The file's wavelengths are not all numbers above 0; bands go by number.")
        return ListedAxis(bands)
    if len(values) != bands:
        notes.append(
            f"The file lists {counted(len(values), 'wavelength')} for {counted(bands, 'band')}; bands go by number."
        )
        return ListedAxis(bands)
    if key != "wavelength" or header.get(key, "").startswith("["):
        notes.append(Note(f"The wavelengths are those of the header's list '{key}'.", Revision.WAVELENGTHS))
    if (unplaced := values <= 0).any():
        values = _interpolate_missing(values)
        text = f"The file gives {counted(unplaced.sum(), 'band')} no wavelength; left out."
        notes.append(Note(text, Revision.WAVELENGTHS))
    if _in_wavenumbers(header, unit):
        notes.append("Wavenumbers are what the file lists, and its bands are shown in them.")
        return ListedAxis(bands, _to_nanometres(NM_PER_CM, values, -1), "cm-1", unplaced)
    return ListedAxis(bands, _to_nanometres(_nanometres_per(unit, values, notes), values, 1), "nm", unplaced)


def _interpolate_missing(values: np.ndarray) -> np.ndarray:
    """Put each band without a wavelength, such as a panchromatic one, in step with its neighbours."""
    known, bands = np.flatnonzero(values > 0), np.arange(len(values))
    logs = np.log(values[known])
    beyond = bands - bands.clip(known[0], known[-1])
    filled = np.exp(np.interp(bands, known, logs) + beyond * np.median(np.diff(logs) / np.diff(known)))
    return np.where(values > 0, values, filled)


def typed_fields(text: str, bands: int) -> Mapping[str, str]:
    """Convert the wavelengths that a user typed to ENVI fields.

    The text is a list or a range such as 400-1000, with or without a unit; a unit alone; or 'none'.
    """
    text = text.strip().lower()
    if text == "none":
        return {"wavelength": "", "band names": ""}
    unit = found[0] if (found := re.search(UNIT, text)) else ""
    if not (numbers := re.sub(UNIT, " ", text).strip(" []{}()")) and unit:
        return {"wavelength units": unit}
    values = Header(wavelength=numbers).numbers("wavelength", bands)
    if ends := re.fullmatch(r"(\d+(?:[.,]\d+)?)\s*(?:[-–—:]|to|\.\.)\s*(\d+(?:[.,]\d+)?)", numbers):
        first, last = map(rough_number, ends.groups())
        values = np.linspace(first, last, bands)
    if values is None or (values <= 0).any() or len(set(values)) < len(values):
        raise CubelensError(
            f"Wavelengths are different numbers above 0, or a range such as 400-1000, not {text[:40]!r}."
        )
    if unit.startswith("n") and values.min() < MIN_NANOMETRES:
        raise CubelensError(f"Is {values.min():g} nm meant? Write wavelengths with no thousands separators.")
    if len(values) != bands:
        raise CubelensError(f"{counted(len(values), 'wavelength')} given for {counted(bands, 'band')}.")
    return {"wavelength": listed_numbers(values), "wavelength units": unit}


def is_an_axis(values: np.ndarray) -> bool:
    """Tell whether some numbers mostly rise or mostly fall, and do not merely count the bands."""
    steps = np.diff(values)
    if not steps.size or (values[0] < 200 and (steps == 1).all()):
        return False
    return bool((steps > 0).mean() > 0.9 or (steps < 0).mean() > 0.9)


def _from_names(names: list[str], bands: int) -> tuple[np.ndarray, str] | None:
    """Return the wavelengths in the band names and their unit, if every name holds one.

    'Band 1 (450.5 nm)', '422.16 (423.84)' and 'Resize (Band 1:a.dat) (0.45)' all do.
    """
    for pattern in (rf"({NUMBER})\s*({UNIT})(?![a-z])", rf"^\s*({NUMBER})()(?![\w.])", rf"\(({NUMBER})()\)\s*$"):
        found = [match for name in names if (match := re.search(pattern, name.lower()))]
        if len(found) == bands and is_an_axis(values := np.array([float(match[1]) for match in found])):
            return values, found[0][2]
    return None


def _in_wavenumbers(header: Header, unit: str) -> bool:
    if re.fullmatch(UNIT, unit):
        return bool(re.fullmatch(WAVENUMBERS, unit))
    is_from_agilent = header.get("description") == "IR Image"  # its FTIR microscopes state no unit
    return is_from_agilent or bool(re.search(WAVENUMBERS, unit + header.get("z plot titles", "").lower()))


def _nanometres_per(unit: str, values: np.ndarray, notes: list[str]) -> float:
    """Return the factor from the file's unit to nm. The values overrule a unit that is missing or impossible."""
    factors = (factor for prefix, factor in NANOMETRES_PER.items() if unit.startswith(prefix))
    stated = 1e9 if unit == "m" else next(factors, None)
    if stated == 1e3 and values.min() > MAX_MICROMETRES:
        text = "The wavelengths are too large for the micrometres stated; taken as nanometres."
        notes.append(Note(text, Revision.WAVELENGTHS))
        return 1.0
    if stated == 1 and values.max() < MIN_NANOMETRES and (values % 1).any():
        text = "The wavelengths are too small for the nanometres stated; taken as micrometres."
        notes.append(Note(text, Revision.WAVELENGTHS))
        return 1e3
    if stated:
        return stated
    guesses = (1e-4, "", 1e9), (MIN_NANOMETRES, "micro", 1e3)
    name, factor = next(((name, factor) for top, name, factor in guesses if values.max() < top), ("nano", 1.0))
    notes.append(f"The wavelengths have no known unit; taken as {name}metres.")
    return factor


def _to_nanometres(factor: float, values: np.ndarray, power: int) -> np.ndarray | None:
    """Multiply `factor` by the values, or divide it by them if `power` is -1. Return None for an absurd result."""
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        nanometres = np.round(factor * values, 9) if power == 1 else factor / values
    return nanometres if ((nanometres > 0) & (nanometres < 1e12)).all() else None
