"""This module reads a white panel's reflectance by wavelength from the table that came with it."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.io.grids import WORKBOOKS, read_sheets, read_text, refuse_large
from cubelens.engine.io.numbers import certificate_number

MAX_MEGABYTES = 16
OVERHANG = 0.02  # a scan may reach this share of the wavelength beyond the table
MAX_UNCERTAINTY = 0.1  # as a share of the reflectance

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Certificate:
    """A certificate gives a white panel's reflectance, as fractions.

    Signatures hash its repr, so its name and fields must not change.
    """

    name: str
    reflectance: tuple[float, ...]
    wavelengths: tuple[float, ...] = ()
    """The rising wavelengths in nm. Without them, there is one reflectance for each band."""

    def __post_init__(self) -> None:
        if wrong := [value for value in self.reflectance if not 0 < value <= 1.2]:
            raise CubelensError(f"{self.name} gives a reflectance of {wrong[0]:g}; a panel's lies between 0 and 1.")

    def on_bands(self, wavelengths: np.ndarray | None, bands: int) -> np.ndarray:
        """Return the panel's reflectance in each band of a scan, interpolated by wavelength."""
        if not self.wavelengths:
            if len(self.reflectance) != bands:
                raise CubelensError(f"{self.name} has {len(self.reflectance)} values, but the scan {bands} bands.")
            return np.array(self.reflectance)
        if wavelengths is None:
            raise CubelensError(f"{self.name} goes by wavelength, and the scan has none.")
        first, last = self.wavelengths[0], self.wavelengths[-1]
        if wavelengths.min() < first * (1 - OVERHANG) or wavelengths.max() > last * (1 + OVERHANG):
            raise CubelensError(
                f"{self.name} covers {first:g}–{last:g} nm, "
                f"but the scan {wavelengths.min():.0f}–{wavelengths.max():.0f} nm."
            )
        return np.interp(wavelengths, self.wavelengths, self.reflectance)


def read_certificate(path: Path) -> Certificate:
    """Read a table of wavelengths in nm or µm beside reflectances as fractions or in percent.

    Titles and notes around the table are skipped.
    """
    rows = max(_candidate_tables(path), key=lambda rows: sum(_is_data(cells) for _, cells in rows))
    data = [number for number, (_, cells) in enumerate(rows) if _is_data(cells)]
    if len(data) < 2:
        raise CubelensError(f"{path.name} has no table of wavelength and reflectance.")
    titles = next((cells for _, cells in reversed(rows[: data[0]]) if sum(map(bool, cells)) > 1), [])
    columns = _columns(titles, rows[data[0]][1], path.name)
    pairs = set()
    for line, cells in rows[max(data[0] - 1, 0) : data[-1] + 2]:  # a mistyped first or last row is no title
        texts = [cells[column] if column < len(cells) else "" for column in columns]
        wavelength, reflectance = map(certificate_number, texts)
        if wavelength is not None and reflectance is not None:
            pairs.add((wavelength, reflectance))
        elif (wavelength is not None or reflectance is not None) and all(texts):
            raise CubelensError(f"{path.name}, line {line}: {' and '.join(map(repr, texts))} are not both numbers.")
    wavelengths, reflectance = np.transpose(sorted(pairs))
    if (repeated := wavelengths[1:][np.diff(wavelengths) == 0]).size:
        raise CubelensError(f"{path.name} gives two values for the wavelength {repeated[0]:g}.")
    if wavelengths.min() < 30 < wavelengths.max():
        raise CubelensError(
            f"{path.name} has wavelengths from {wavelengths[0]:g} to {wavelengths[-1]:g}. "
            "Remove any thousands separators."
        )
    wavelengths = wavelengths * (1e3 if wavelengths.max() < 30 else 1)
    reflectance = reflectance / (100 if np.median(reflectance) > 1.2 else 1)
    return Certificate(path.name, tuple(reflectance.round(9).tolist()), tuple(wavelengths.round(9).tolist()))


def _candidate_tables(path: Path) -> list[list[Row]]:
    """List the ways in which the file may be a table: one for each sheet, or one for each separator."""
    refuse_large(path, MAX_MEGABYTES, "a certificate")
    is_workbook = path.suffix.lower() in WORKBOOKS
    tables = [grid.rows for grid in read_sheets(path).values()] if is_workbook else _split_every_way(path)
    return [[(line, [str(cell).strip() for cell in cells]) for line, cells in enumerate(table, 1)] for table in tables]


def _split_every_way(path: Path) -> list[list[list]]:
    lines = [line[:10_000] for line in read_text(path).splitlines()]

    def split(mark: str) -> list[list[str]]:
        return [next(csv.reader([line], delimiter=mark, skipinitialspace=True), []) for line in lines]

    by_space = [[] if ", " in line else line.split() for line in lines]
    # On a tie the first wins, so a comma separates only if nothing else does.
    return [*map(split, "\t;|"), by_space, split(",")]


def _columns(titles: list[str], first_row: list[str], name: str) -> tuple[int, int]:
    """Return the indices of the wavelength column and of the reflectance column."""
    numeric = [column for column, cell in enumerate(first_row) if certificate_number(cell) is not None]

    def titled(pattern: str) -> list[int]:
        named = len(titles) == len(first_row)
        return [column for column in numeric if named and re.search(pattern, titles[column], re.IGNORECASE)]

    # The wavelengths are found by their title, or else are the first column that is not titled as reflectance.
    wavelength = titled(r"wave|wellen|lambda|λ|\bnm\b") or sorted(numeric, key=lambda column: column in titled("refle"))
    others = [column for column in numeric if column != wavelength[0]]
    reflectance = [column for column in titled(r"^(?!.*(uncert|std|error)).*(refle|^%? ?r\b)") if column in others]
    # Untitled, a reflectance is still far larger than the uncertainties after it, which are never whole numbers.
    first, *later = (certificate_number(first_row[column]) or 0 for column in others)
    if not reflectance and all(0 < value < MAX_UNCERTAINTY * first and value % 1 for value in later):
        reflectance = others[:1]
    if len(reflectance) > 1 or (not reflectance and len(others) > 1):
        raise CubelensError(
            f"{name} has {len(numeric)} columns of numbers. Title one 'wavelength' and one 'reflectance'."
        )
    return wavelength[0], (reflectance or others)[0]


def _is_data(cells: list[str]) -> bool:
    return sum(certificate_number(cell) is not None for cell in cells) >= 2
