"""Wavelengths as files list them, as band names hold them, and as users type them."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io.formats.envi_header import Header, read_header
from cubelens.engine.io.formats.stored import listed_numbers
from cubelens.engine.io.grids import Cell, Grid, read_grids
from cubelens.engine.lab.numbers import is_number, number, plain_cells
from cubelens.engine.limits import MOST_BANDS
from cubelens.engine.wording import counted

NANOMETRES_PER = {"nm": 1.0, "nano": 1.0, "um": 1e3, "µm": 1e3, "μm": 1e3, "micro": 1e3, "mm": 1e6, "milli": 1e6}
NANOMETRES_PER |= {"cm": 1e7, "centi": 1e7, "meter": 1e9, "metre": 1e9, "angs": 0.1, "ångs": 0.1}
WAVENUMBERS = r"wave[ _]?numbers?|wellenzahl|cm\^?-1|cm⁻¹|1/cm"
UNIT = rf"{WAVENUMBERS}|nm|[uµμ]m|(?:nano|micro)(?:met\w+|ns?)|[aå]ngstr\w+"
NUMBER = r"\d+(?:\.\d+)?"


def may_be_wavelengths(name: str, shape: tuple[int, ...] | None, dtype: np.dtype | None) -> bool:
    is_list = bool(shape and 1 < math.prod(shape) == max(shape) <= MOST_BANDS and dtype and dtype.kind in "iuf")
    leaf = re.split("[/.@]", name)[-1].lower()
    return (
        is_list
        and bool(re.search(r"wave|wvl|lambda|^wls?\b|^wl_|^bands?$|band.?cent|^nm$", leaf))
        and "fwhm" not in leaf
    )


def listed_wavelengths(name: str, values: np.ndarray, unit: str = "") -> dict[str, dict[str, str]]:
    """By name, as ENVI fields; nothing for a list that only counts the bands."""
    if (
        values.flat[0] < 2
        and (np.diff(values.ravel().astype(float)) == 1).all()
        and not re.fullmatch(UNIT, unit.lower())
    ):
        return {}
    unit = unit or _unit_in(re.split("[/.@]", name)[-1])
    return {name: {"wavelength": listed_numbers(values)} | ({"wavelength units": unit} if unit else {})}


def _unit_in(title: str) -> str:
    return found[1] if (found := re.search(rf"(?<![a-z])({UNIT})(?![a-z])", title.lower())) else ""


def read_wavelengths(header: Header, bands: int, notes: list[str]) -> np.ndarray | None:
    """In nm."""
    values, unit = header.numbers("wavelength", bands), header.get("wavelength units", "").lower()
    if not header.get("wavelength") and (named := _from_names(header.get("band names", "").split(","), bands)):
        values, unit = named[0], named[1] or unit
        notes.append("The wavelengths were taken from the band names.")
    elif not header.get("wavelength") or unit == "index":
        notes.append("The file gives no wavelengths; bands go by number.")
        return None
    if values is None or (values <= 0).any():
        notes.append("The file's wavelengths are not all numbers above 0; bands go by number.")
    elif len(values) != bands:
        notes.append(
            f"The file lists {counted(len(values), 'wavelength')} for {counted(bands, 'band')}; bands go by number."
        )
    elif _in_wavenumbers(header, unit):
        notes.append("Wavenumbers were converted to nanometres.")
        return _finite(1e7, values, -1)
    else:
        return _finite(_nanometres_per(unit, values, notes), values, 1)
    return None


def typed_fields(text: str, bands: int) -> Mapping[str, str]:
    """As ENVI fields: a list, a range such as 400-1000, either with a unit or the unit alone; or 'none'."""
    text = text.strip().lower()
    if text == "none":
        return {"wavelength": "", "band names": ""}
    unit = found[0] if (found := re.search(UNIT, text)) else ""
    if not (numbers := re.sub(UNIT, " ", text).strip(" []{}()")) and unit:
        return {"wavelength units": unit}
    values = Header(wavelength=numbers).numbers("wavelength", bands)
    if ends := re.fullmatch(r"(\d+(?:[.,]\d+)?)\s*(?:[-–—:]|to|\.\.)\s*(\d+(?:[.,]\d+)?)", numbers):
        first, last = (float(end.replace(",", ".")) for end in ends.groups())
        values = np.linspace(first, last, bands)
    if values is None or (values <= 0).any() or len(set(values)) < len(values):
        raise CubelensError(
            f"Wavelengths are different numbers above 0, or a range such as 400-1000, not {text[:40]!r}."
        )
    if unit.startswith("n") and values.min() < 30:
        raise CubelensError(f"Is {values.min():g} nm meant? Write wavelengths with no thousands separators.")
    if len(values) != bands:
        raise CubelensError(f"{counted(len(values), 'wavelength')} given for {counted(bands, 'band')}.")
    return {"wavelength": listed_numbers(values), "wavelength units": unit}


def typed_or_read(text: str) -> str:
    """Wavelengths as they were typed, or those in the file that `text` names."""
    path = Path(text)
    return read_wavelength_file(path) if os.path.isfile(path) else text  # noqa: PTH113 (a long list is no error)


def read_wavelength_file(path: Path) -> str:
    """As they would be typed: from an ENVI header, or from a table with a row or a column of them."""
    if path.suffix.lower() == ".hdr":
        header = read_header(path)
        if (values := read_wavelengths(header, header.whole_number("bands"), [])) is None:
            raise CubelensError(f"{path.name} gives no wavelengths.")
        return f"{listed_numbers(values)} nm"
    grids = read_grids(path).values()
    lists = [found for grid in grids for found in _lists(_rows(grid), path.name)]
    titled = [
        found
        for found in lists
        if re.search(rf"wave|wellen|lambda|λ|\b({UNIT})\b", found[0]) and "fwhm" not in found[0]
    ]
    if len(lists := titled or lists) != 1:
        amiss = "several lists of numbers. Title one 'wavelength'" if lists else "no list of rising or falling numbers"
        raise CubelensError(f"{path.name} holds {amiss}.")
    return f"{listed_numbers(lists[0][1])} {_unit_in(lists[0][0])}".strip()


def _rows(grid: Grid) -> list[list[Cell]]:
    """In a single column, 400,5 is one number; but 1,400 under 0,398 is a band and its wavelength."""
    if grid.separator == " " and all(len(row) == 1 for row in grid.rows if row and is_number(row[0])):
        return [[" ".join(map(str, row))] for row in grid.rows]  # only its titles have spaces
    joined = [",".join(map(str, row)) for row in grid.rows]
    wholes = [int(match[1]) for text in joined if (match := re.fullmatch(r"(\d+)(,\d+)?", text))]
    is_column = grid.separator == "," and len(wholes) >= sum("," in text for text in joined) and len(wholes) > 1
    is_count = is_column and wholes[0] < 2 and (np.diff(wholes) == 1).all()
    has_titles = any("," in text and not is_number(text) for text in joined)
    return [[text] for text in joined] if is_column and not (is_count or has_titles) else grid.rows


def _lists(rows: list[list[Cell]], name: str) -> list[tuple[str, np.ndarray]]:
    """The title and numbers of each column, or of each row if those are longer, that rises or falls and is no count."""
    columns = [[row[index] for row in rows if index < len(row)] for index in range(max(map(len, rows), default=0))]
    lists = []
    for cells in max(columns, rows, key=lambda lines: max((sum(map(is_number, line)) for line in lines), default=0)):
        filled = [cell for cell in cells if cell != ""]
        start = next((index for index, cell in enumerate(filled) if is_number(cell)), len(filled))
        values = np.array([number(text) for text in plain_cells(filled[start:], {".", ","}, name)])
        numbers = np.flatnonzero(~np.isnan(values))
        if _is_an_axis(values := values[numbers]):
            if (gaps := np.flatnonzero(np.diff(numbers) > 1)).size:
                raise CubelensError(
                    f"{name}: {filled[start + numbers[gaps[0]] + 1]!r}, after {values[gaps[0]]:g}, is not a number."
                )
            lists.append((" ".join(map(str, filled[max(start - 1, 0) : start + 1])).lower(), values))
    return lists


def _is_an_axis(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return (
        len(values) > 1
        and bool((steps > 0).mean() > 0.9 or (steps < 0).mean() > 0.9)
        and not (values[0] < 200 and (steps == 1).all())
    )


def _from_names(names: list[str], bands: int) -> tuple[np.ndarray, str] | None:
    """'Band 1 (450.5 nm)', '422.16 (423.84)' and 'Resize (Band 1:a.dat) (0.45)' all hold one."""
    for pattern in (rf"({NUMBER})\s*({UNIT})(?![a-z])", rf"^\s*({NUMBER})()(?![\w.])", rf"\(({NUMBER})()\)\s*$"):
        found = [match for name in names if (match := re.search(pattern, name.lower()))]
        if len(found) == bands and _is_an_axis(values := np.array([float(match[1]) for match in found])):
            return values, found[0][2]
    return None


def _in_wavenumbers(header: Header, unit: str) -> bool:
    if re.fullmatch(UNIT, unit):
        return bool(re.fullmatch(WAVENUMBERS, unit))
    # Agilent's FTIR microscopes state no unit.
    return (
        bool(re.search(WAVENUMBERS, unit + header.get("z plot titles", "").lower()))
        or header.get("description") == "IR Image"
    )


def _nanometres_per(unit: str, values: np.ndarray, notes: list[str]) -> float:
    for prefix, factor in NANOMETRES_PER.items():
        if unit.startswith(prefix):
            return factor
    guesses = (1e-4, "", 1e9), (30, "micro", 1e3)
    name, factor = next(((name, factor) for top, name, factor in guesses if values.max() < top), ("nano", 1.0))
    notes.append(f"The wavelengths have no known unit; taken as {name}metres.")
    return factor


def _finite(factor: float, values: np.ndarray, power: int) -> np.ndarray | None:
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        nanometres = np.round(factor * values, 9) if power == 1 else factor / values
    return nanometres if ((nanometres > 0) & (nanometres < 1e12)).all() else None
