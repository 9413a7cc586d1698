"""Opening cubes and libraries, and writing cubes."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.api.arguments import File, as_axis, as_numbers, as_path, as_preparation
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import Library, picked
from cubelens.engine.cube.opening import (
    CubeLike,
    open_array,
    open_source,
)
from cubelens.engine.export import cubes
from cubelens.engine.io.certificate import Certificate, read_certificate
from cubelens.engine.io.formats.stored import listed_numbers
from cubelens.engine.io.raster import ALL
from cubelens.engine.io.source import ReadOptions, Source
from cubelens.engine.io.wavelength_files import read_wavelength_file, typed_or_read
from cubelens.engine.lab.libraries import read_library
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.selection import segmentation
from cubelens.engine.selection.objects import Layout, Objects
from cubelens.engine.selection.settings import OutlineSettings


def open_cube(
    path: CubeLike,
    white: File | None = None,
    dark: File | None = None,
    white_dark: File | None = None,
    panel: float | File | Sequence[float] = 1.0,
    *,
    quantity: str = "auto",
    scale: float = 0.0,
    find_references: bool = True,
    white_region: np.ndarray | None = None,
    wavelengths: Any = None,
    **options: Any,
) -> Cube:
    """Open a file or a capture folder. References that are not given are looked for beside it.

    `panel` is the white's reflectance: a number, one for each band, or a certificate file. `white_region` marks
    a white panel inside the scan, as (lines, samples). `quantity` says what the file holds: counts, radiance,
    reflectance, absorbance or unknown. `scale` is the stored number that stands for 1.
    `options` are the other fields of `ReadOptions`. `wavelengths` are numbers, a file of them, or text as for
    `ReadOptions`. A (lines, samples, bands) array is taken as it is, with any `wavelengths` as numbers in nm.
    """
    options |= {"quantity": quantity, "scale": scale}
    certificate = None if isinstance(panel, Real) else _certificate(panel)
    if wavelengths is not None and isinstance(path, str | PathLike | Cube):
        options["wavelengths"] = _typed_wavelengths(wavelengths)
    read_options = ReadOptions.from_values(options if certificate else {"panel": panel, **options})
    if isinstance(path, str | PathLike):
        white, dark, white_dark = (None if file is None else as_path(file) for file in (white, dark, white_dark))
        region = None if white_region is None else PackedImage.of(np.asarray(white_region, bool))
        return open_source(
            Source(as_path(path), white, dark, white_dark, find_references, read_options, certificate, region)
        )
    if (
        any(given is not None for given in (white, dark, white_dark, certificate, white_region))
        or read_options.changed()
    ):
        raise CubelensError("References and reading options apply only to a scan opened from a file.")
    if isinstance(path, Cube):
        return path
    return open_array(np.asanyarray(path), as_axis(wavelengths))


def find_objects(cube: CubeLike, *, progress: Progress = SILENT, **settings: Any) -> Objects:
    """Find the leaves or seeds inside a scan's mask. Without a mask, the background is removed by the default rule.

    The result has `ids`, an image of `labels` with `i + 1` for `ids[i]`, and by id any `doubts`. `settings` are
    `least_area`, `erosion`, `separate` and `fill_holes`.
    """
    outline = OutlineSettings.from_values(settings)
    return segmentation.find_objects(open_cube(cube), outline, Geometry(), Layout(), None, progress)


def load_library(path: File | Sequence[File], names: Sequence[str] = (), **options: Any) -> Library:
    """The named spectra, or all, of an ENVI library, a table, or spectrometer files. What was assumed gives a warning.

    `options` say how a table is read, as for `read_table`.
    """
    paths = list(map(as_path, path)) if isinstance(path, list | tuple) else [as_path(path)]
    library, notes = read_library(paths, TableOptions.from_values(options))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return picked(library, [names] if isinstance(names, str) else names)


def export_cube(
    cube: CubeLike,
    path: File,
    *,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    lines: slice = ALL,
    samples: slice = ALL,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> list[Path]:
    """Write a cube as ENVI (.hdr) or HDF5 (.h5): as calibrated, or with a `preparation` as analyses see it."""
    if not (isinstance(lines, slice) and isinstance(samples, slice)):
        raise CubelensError("Lines and samples are chosen by slices, such as slice(0, 10).")
    return cubes.export_cube(
        open_cube(cube),
        as_path(path),
        as_preparation(preparation),
        prepared=preparation is not None,
        crop=(lines, samples),
        overwrite=overwrite,
        progress=progress,
    )


def _typed_wavelengths(given: Any) -> str:
    if isinstance(given, PathLike):
        return read_wavelength_file(as_path(given))
    return typed_or_read(given) if isinstance(given, str) else listed_numbers(as_numbers(given, "Wavelengths"))


def _certificate(panel: Any) -> Certificate:
    if isinstance(panel, str | PathLike):
        return read_certificate(as_path(panel))
    return Certificate("The panel", tuple(as_numbers(panel, "The panel's values").tolist()))
