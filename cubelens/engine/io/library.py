"""Spectra of known materials, from an ENVI spectral library or a single saved spectrum."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cubelens.engine.errors import CubelensError
from cubelens.engine.io.captures import kind_of
from cubelens.engine.io.cube import Cube
from cubelens.engine.io.formats import open_raster, scan_name
from cubelens.engine.io.formats.envi_header import Header
from cubelens.engine.io.formats.metadata import read_metadata
from cubelens.engine.io.references import is_ignored
from cubelens.engine.statistics import finite_quantiles
from cubelens.engine.wording import listed

MOST_VALUES = 20_000_000


@dataclass(frozen=True)
class KnownSpectrum:
    name: str
    values: tuple[float, ...]
    """As fractions; NaN where invalid."""
    wavelengths: tuple[float, ...] = ()

    def on_scale_of(self, cube: Cube) -> np.ndarray:
        return np.array(self.values) * usual_scale(cube.survey.high)


Library = tuple[KnownSpectrum, ...]


def usual_scale(values: np.ndarray) -> int:
    """Reflectance is stored as a fraction, in percent or in ten-thousandths, mostly without saying so."""
    top = finite_quantiles(values, 0, 0.9)[1]
    return next((scale for scale, highest in ((1, 2), (100, 150)) if top <= highest), 10_000)


def read_library(path: Path) -> tuple[Library, list[str]]:
    """Its spectra, and notes on what was assumed."""
    if kind_of(path) != "library":
        raise CubelensError(f"{path.name} is not an ENVI spectral library.")
    raster, notes = open_raster(path), list[str]()
    if np.prod(raster.shape) > MOST_VALUES:
        raise CubelensError(f"{path.name} holds more than {MOST_VALUES:,} values, the limit for a library.")
    # In a library, samples are wavelengths and lines are spectra.
    stored, header = raster.read().reshape(raster.shape[0], -1), Header(raster.metadata.header)
    header.name = path.name
    metadata = read_metadata(header, stored.shape[1], notes)
    values = (stored.astype(float) - metadata.zero) / metadata.span
    invalid = ~np.isfinite(values) | is_ignored(raster, stored) | (np.abs(values) > 1e30)
    values[invalid | (False if metadata.marked_bad is None else metadata.marked_bad)] = np.nan
    stated = re.search(r"[*x×] ?(10{2,4})\b", header.get("z plot titles", ""))
    likely = int(stated[1]) if stated else usual_scale(values)
    if (scale := 1 if metadata.quantity else likely) > 1:
        notes.append(f"Its values were divided by {scale:,}.")
    names = [" ".join(name.split()) for name in header.get("spectra names", "").split(",") if name.strip()]
    if len(names) != len(values):
        stem = scan_name(path).removesuffix(".sli").removesuffix(".spec")
        names = [f"{stem} {number}" for number in range(1, len(values) + 1)] if len(values) > 1 else [stem]
    wavelengths = () if metadata.wavelengths is None else tuple(metadata.wavelengths.tolist())
    spectra = zip(names, (values / scale).tolist(), strict=True)
    return tuple(KnownSpectrum(name, tuple(spectrum), wavelengths) for name, spectrum in spectra), notes


def stored_library(records: list[dict]) -> Library:
    return tuple(KnownSpectrum(one["name"], tuple(one["values"]), tuple(one["wavelengths"])) for one in records)


def picked(library: Library, names: Sequence[str]) -> Library:
    """No names stand for all."""
    if unknown := set(names) - {known.name for known in library}:
        raise CubelensError(f"The library has no spectrum called {listed(sorted(unknown))}.")
    return tuple(known for known in library if known.name in names or not names)
