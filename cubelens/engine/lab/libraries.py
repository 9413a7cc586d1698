"""This module reads known spectra from ENVI libraries, tables, text files and point spectrometers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cubelens.engine.core.band_axis import BandAxis
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.core.wording import listed
from cubelens.engine.cube.captures import SPECTROMETER_SUFFIXES, kind_of
from cubelens.engine.cube.library import KnownSpectrum, Library, usual_scale
from cubelens.engine.cube.references import is_ignored
from cubelens.engine.io.asd import read_asd
from cubelens.engine.io.formats import AS_STORED, main_file, open_raster, scan_name
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.metadata import read_metadata
from cubelens.engine.io.formats.statements import SCALE_FACTOR, quantities_named, scale_in
from cubelens.engine.io.grids import TABLE_SUFFIXES, Grid, read_grids
from cubelens.engine.io.listing import listing
from cubelens.engine.io.quantity import Quantity
from cubelens.engine.lab.reading import lab_table, table_of
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.lab.table import LabTable
from cubelens.engine.lab.titles import count_filled
from cubelens.engine.lab.turning import transpose_spectra

MAX_VALUES = 20_000_000
DELETED_BEYOND = 1e30  # the USGS marks a deleted value by a number beyond this
SUFFIXES = (".sli", ".spec", ".hdr", *SPECTROMETER_SUFFIXES, *TABLE_SUFFIXES)
# The titles that instruments give to the columns of one measurement.
RATIO = re.compile(r"refle[ck]|tgt\./ref|absorb|transm|^%? ?([rt]|abs)\.? ?($|[(\[%])|^%$", re.IGNORECASE)
TARGET, WHITE = re.compile(r"\(target\)|^tgt\.", re.IGNORECASE), re.compile(r"\(ref\.\)|^ref\.", re.IGNORECASE)
NO_NAME = re.compile(r"Column \d+|y|value|intensity", re.IGNORECASE)
BESIDE_A_RATIO = re.compile(
    r"uncert|std\.? ?dev|deviation|error|\bdn\b|rad\.|irr(\.|ad)|signal|^(std?|sd|sample|dark|reference)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Spectra:
    """These are the spectra of one file, before they are scaled to fractions."""

    names: list[str]
    values: np.ndarray
    """The values, of shape (spectra, bands)."""
    axis: BandAxis
    scale: float | None
    """The number that stands for 1, if the file states it."""
    notes: Sequence[str] = ()


def read_library(
    paths: Sequence[Path], options: TableOptions | None = None, progress: Progress = SILENT
) -> tuple[Library, list[str]]:
    """Read the spectra of some files, or of the spectrometer files in folders, with notes on what was assumed."""
    library, notes = list[KnownSpectrum](), list[str]()
    for path, _ in progress.each(_files(paths)):
        read = _read(path, options or TableOptions())
        values = np.where(np.abs(read.values) < DELETED_BEYOND, read.values, np.nan)
        if (scale := read.scale or usual_scale(values)) > 1 and not read.scale:
            notes.append(f"No scale is stated, so values were divided by {scale:,}.")
        wavelengths = () if read.axis.wavelengths is None else tuple(read.axis.wavelengths.tolist())
        spectra = zip(read.names, (values / scale).tolist(), strict=True)
        library += [KnownSpectrum(name, tuple(spectrum), wavelengths, read.axis.unit) for name, spectrum in spectra]
        notes += read.notes
    return tuple(library), list(dict.fromkeys(notes))


def _files(paths: Sequence[Path]) -> list[Path]:
    """List the files to read. A header and its data file that were picked together count once."""
    files, suffixes = dict[Path, Path](), (*SPECTROMETER_SUFFIXES, ".txt")
    for path in paths:
        found = [path]
        if path.is_dir():
            found = [one for one in listing(path).files.values() if one.suffix.lower() in suffixes]
        if not found:
            raise CubelensError(f"{path} holds no spectra: none of its files ends in {listed(suffixes)}.")
        files |= {main_file(one) if _is_envi(one) else one: one for one in found}
    return list(files.values())


def _is_envi(path: Path) -> bool:
    return path.suffix.lower() not in (*SPECTROMETER_SUFFIXES, *TABLE_SUFFIXES) and kind_of(path) == "library"


def _read(path: Path, options: TableOptions) -> _Spectra:
    if path.suffix.lower() == ".asd":
        wavelengths, reflectance = read_asd(path)
        return _Spectra([path.stem], reflectance[None], BandAxis.at(wavelengths, "nm"), 1)
    if _is_envi(path):
        return _read_envi(path)
    if path.suffix.lower() == ".hdr":
        raise CubelensError(f"{path.name} is not an ENVI spectral library.")
    grid = max(read_grids(path).values(), key=lambda grid: sum(map(count_filled, grid.rows)))
    table, found = None, None
    if options.spectra_in != "rows" and not options.spectra:
        # A library is spectra in any case, so a first column that rises needs no title to be their wavelengths.
        found = transpose_spectra(grid, path.name)
        if not found and not (table := _read_row_spectra(grid, path, options)):
            found = transpose_spectra(grid, path.name, is_sure=True)
    if found:
        table = table_of(path.name, found.titles, found.columns, options, grid.separator, found.bands)
        return _without_overlap(_extract_ratio(path, _spectra_of_table(table), found.preamble))
    return _spectra_of_table(table or lab_table(grid, path.name, options))


def _read_row_spectra(grid: Grid, path: Path, options: TableOptions) -> LabTable | None:
    """Return the grid as a table with a spectrum in each row, or None if it is not one."""
    with suppress(CubelensError):
        return table if (table := lab_table(grid, path.name, options)).spectra else None
    return None


def _spectra_of_table(table: LabTable) -> _Spectra:
    if not (table.spectra and table.bands):
        raise CubelensError(
            f"{table.name} holds no spectra: a column of wavelengths beside them, or a row of wavelengths above them."
        )
    named_by = table.id_column or next((title for title in table.titles if not table.is_numeric(title)), None)
    names = table.column(named_by) if named_by else table.ids
    stated = 1 if Quantity.ABSORBANCE in quantities_named(table.bands.titles[0]) else scale_in(table.bands.titles[0])
    notes = [table.bands.note] if table.bands.is_assumed else []
    return _Spectra([name or "unnamed" for name in names], table.spectra_on_axis, table.axis, stated, notes)


def _extract_ratio(path: Path, spectra: _Spectra, preamble: list[str]) -> _Spectra:
    """Reduce an instrument's columns for the target, the white and their ratio to the ratio, which is the spectrum.

    The spectra of other files are kept, and only get their scale and name from the titles and the preamble.
    """
    names, values = spectra.names, spectra.values
    facts = {
        key.strip(" #").lower(): text.strip()
        for key, _, text in (re.sub("=", ":", line, count=1).partition(":") for line in preamble)
    }
    ratios = [row for row, name in enumerate(names) if RATIO.search(name) and not BESIDE_A_RATIO.search(name)]
    target, white = ([row for row, name in enumerate(names) if pattern.search(name)] for pattern in (TARGET, WHITE))
    if path.suffix.lower() == ".sig":  # its columns have no titles, and the last is in percent
        return replace(spectra, names=[path.stem], values=values[-1:], scale=100, notes=())
    if len(ratios) == 1 and all(BESIDE_A_RATIO.search(name) for row, name in enumerate(names) if row != ratios[0]):
        values, title = values[ratios], names[ratios[0]]
    elif target and white:
        values, title = values[target[:1]] / np.where(values[white[:1]] > 0, values[white[:1]], np.nan), "[1.0]"
    elif path.suffix.lower() == ".sed":
        raise CubelensError(f"{path.name} was measured without a white reference, so it holds no reflectance.")
    else:
        title = " ".join(names[row] for row in ratios) if len(ratios) == len(names) else ""
    title += "".join(f" {line}" for line in preamble if re.match("#*y ?units", line.lower()))
    is_fraction = re.search(r"\[1\.0]|\babs\b", title.lower()) or Quantity.ABSORBANCE in quantities_named(title)
    if len(values) == 1 and (len(names) > 1 or ratios or NO_NAME.fullmatch(names[0])):
        names = [facts.get("name") or path.stem]
    return replace(spectra, names=names, values=values, scale=1 if is_fraction else scale_in(title))


def _without_overlap(spectra: _Spectra) -> _Spectra:
    """Drop the bands of a second detector where they overlap those of the first."""
    if (wavelengths := spectra.axis.wavelengths) is None:
        return spectra
    rising = wavelengths * np.sign(wavelengths[-1] - wavelengths[0])
    kept = np.append(True, rising[1:] > np.maximum.accumulate(rising)[:-1])
    axis = BandAxis(int(kept.sum()), wavelengths[kept], spectra.axis.unit)
    return replace(spectra, values=spectra.values[:, kept], axis=axis)


def _read_envi(path: Path) -> _Spectra:
    raster, notes = open_raster(path), list[str]()
    if np.prod(raster.shape) > MAX_VALUES:
        raise CubelensError(f"{path.name} holds more than {MAX_VALUES:,} values, the limit for a library.")
    # In a library, samples are wavelengths and lines are spectra.
    stored, header = raster.read().reshape(raster.shape[0], -1), Header(raster.metadata.header)
    header.name = path.name
    metadata = read_metadata(header, stored.shape[1], raster.dtype, AS_STORED, notes)
    values = (stored.astype(float) - metadata.zero) / metadata.span
    values[is_ignored(raster, stored) | (False if metadata.marked_bad is None else metadata.marked_bad)] = np.nan
    names = [" ".join(name.split()) for name in header.get("spectra names", "").split(",") if name.strip()]
    if len(names) != len(values):
        stem = scan_name(path).removesuffix(".sli").removesuffix(".spec")
        names = [f"{stem} {number}" for number in range(1, len(values) + 1)] if len(values) > 1 else [stem]
    is_absorbance = any(one.quantity is Quantity.ABSORBANCE for one in metadata.evidence)
    is_scaled = metadata.scale != 1 or SCALE_FACTOR in header or is_absorbance
    scale = 1 if is_scaled else scale_in(header.get("z plot titles", ""))
    return _Spectra(names, values, BandAxis(stored.shape[1], metadata.wavelengths, metadata.unit), scale, notes)
