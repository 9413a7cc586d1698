"""The functions that open scans and spectral libraries, find objects, and write cubes."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cubelens.api.arguments import (
    File,
    as_axis,
    as_list,
    as_numbers,
    as_path,
    as_paths,
    as_preparation,
    as_settings,
    on_unknown_keywords,
)
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.core.packed import PackedImage
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import Library, select_spectra
from cubelens.engine.cube.opening import CubeLike, open_array, open_source
from cubelens.engine.export import cubes
from cubelens.engine.io.certificate import Certificate, read_certificate
from cubelens.engine.io.formats.stored import listed_numbers
from cubelens.engine.io.raster import ALL
from cubelens.engine.io.read_options import ReadOptions
from cubelens.engine.io.source import Source
from cubelens.engine.io.wavelength_files import read_wavelength_file, resolve_wavelengths
from cubelens.engine.lab.libraries import read_library
from cubelens.engine.lab.settings import TableOptions
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.engine.selection import segmentation
from cubelens.engine.selection.objects import Layout, Objects
from cubelens.engine.selection.settings import OutlineSettings


@on_unknown_keywords(ReadOptions.from_values)
def open_cube(
    path: CubeLike,
    white: File | None = None,
    dark: File | None = None,
    white_dark: File | None = None,
    panel: float | File | Sequence[float] = ReadOptions.panel,
    *,
    quantity: str = ReadOptions.quantity,
    scale: float = ReadOptions.scale,
    find_references: bool = True,
    white_region: np.ndarray | None = None,
    wavelengths: Any = None,
    dataset: str = ReadOptions.dataset,
    axes: str = ReadOptions.axes,
    saturation: int = ReadOptions.saturation,
    per_pixel: bool = ReadOptions.per_pixel,
    allow_incomplete: bool = ReadOptions.allow_incomplete,
) -> Cube:
    """Open a scan, and calibrate it by its white and dark references. Pixels are read only when they are needed.

    Parameters
    ----------
    path : path, Cube or array of shape (lines, samples, bands)
        A file or a capture folder. A cube or an array is taken as it is, and only an array may have `wavelengths`.
    white, dark : path, optional
        The white and the dark reference.
    white_dark : path, optional
        The white's own dark reference, if the white was taken at another exposure.
    panel : float, array of shape (bands,) or path, default=1.0
        The reflectance of the white panel as a fraction: one number, one for each band, or a certificate file.
    quantity : {"auto", "counts", "radiance", "reflectance", "absorbance", "unknown"}, default="auto"
        What the file holds. References are looked for only beside raw counts.
    scale : float, default=0.0
        The stored number that stands for 1, such as 10000. With 0, the file's own scaling is used.
    find_references : bool, default=True
        Whether references that are not given are looked for beside the scan.
    white_region : array of bool of shape (lines, samples), optional
        Where a white panel lies inside the scan itself.
    wavelengths : array of shape (bands,), path or str, optional
        The bands' positions, in place of the file's own: numbers, a file of them, or text. The text may be a list, a
        range such as "400-1000", a unit alone, their name in the file, or "none". An array takes only numbers in nm.
    dataset : str, default=""
        The name of the cube to open, in a file that holds several.
    axes : {"auto", "yxb", "ybx", "byx", "xyb", "xby", "bxy"}, default="auto"
        The order of the file's axes, with y for lines, x for samples and b for bands.
    saturation : int, default=0
        The raw count at which the sensor saturates. With 0, it is read off the data.
    per_pixel : bool, default=False
        Whether each pixel is calibrated by the same pixel of the references, as for a frame camera.
    allow_incomplete : bool, default=False
        Whether to read the whole lines of a capture that was cut short.

    Returns
    -------
    Cube
        The calibrated scan. Its ``notes`` say what was assumed.

    Raises
    ------
    CubelensError
        If a file is missing, damaged or of an unknown format, a reference does not fit the scan, an option is unknown
        or out of range, or references or options are given for an array or a cube.

    Examples
    --------
    >>> cube = cubelens.open_cube("demo/simulated_tray_1", panel=0.99)
    >>> print(cube.shape, cube.quantity)
    (372, 512, 112) reflectance
    >>> cubelens.open_cube(np.ones((2, 2, 3)), wavelengths=[450, 550, 650]).wavelengths
    array([450., 550., 650.])
    """
    certificate = None if isinstance(panel, Real) else _certificate(panel)
    panel = ReadOptions.panel if certificate else panel
    as_text = wavelengths is not None and isinstance(path, str | PathLike | Cube)
    options = as_settings(ReadOptions, locals() | {"wavelengths": _wavelength_text(wavelengths) if as_text else ""})
    if isinstance(path, str | PathLike):
        white, dark, white_dark = (None if file is None else as_path(file) for file in (white, dark, white_dark))
        region = None if white_region is None else PackedImage.of(np.asarray(white_region, bool))
        source = Source(as_path(path), white, dark, white_dark, find_references, options, certificate, region)
        return open_source(source)
    if options.changed() or any(given is not None for given in (white, dark, white_dark, certificate, white_region)):
        raise CubelensError("References and reading options apply only to a scan opened from a file.")
    return path if isinstance(path, Cube) else open_array(np.asanyarray(path), as_axis(wavelengths))


@on_unknown_keywords(OutlineSettings.from_values)
def find_objects(
    cube: CubeLike,
    *,
    least_area: int = OutlineSettings.least_area,
    erosion: int = OutlineSettings.erosion,
    separate: bool = OutlineSettings.separate,
    fill_holes: bool = OutlineSettings.fill_holes,
    progress: Progress = SILENT,
) -> Objects:
    """Find the leaves, seeds or other objects inside a scan's mask.

    Parameters
    ----------
    cube : Cube, path or array of shape (lines, samples, bands)
        The scan. If it has no mask, the background is removed by the default rule.
    least_area : int, default=50
        The smallest area of an object, in pixels. Anything smaller is taken for dust.
    erosion : int, default=0
        The width in pixels of the rim that is left out of each object, where it mixes with the background.
    separate : bool, default=False
        Whether touching objects are cut at the necks between them. This suits rounded objects, such as kernels.
    fill_holes : bool, default=False
        Whether what the mask leaves out inside an object counts as part of it.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Objects
        It has the ``ids``, and an image of ``labels`` of shape (lines, samples) with ``i + 1`` for ``ids[i]``. Its
        ``doubts`` say, by id, why an object should not be measured.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, or the scan cannot be read.

    Examples
    --------
    >>> objects = cubelens.find_objects("demo/simulated_tray_1")
    >>> len(objects.ids), objects.labels.shape
    (12, (372, 512))
    """
    outline = as_settings(OutlineSettings, locals())
    scan = open_cube(cube)
    return replace(segmentation.find_objects(scan, outline, Geometry(), Layout(), None, progress), cube=scan)


@on_unknown_keywords(TableOptions.from_values)
def load_library(
    path: File | Sequence[File],
    names: Sequence[str] = (),
    *,
    spectra: str = TableOptions.spectra,
    unit: str = TableOptions.unit,
    spectra_in: str = TableOptions.spectra_in,
    ids: str = TableOptions.ids,
) -> Library:
    """Load spectra of known materials from an ENVI library, a table or spectrometer files.

    Parameters
    ----------
    path : path or list of path
        The file or files to read. The keywords from `spectra` on say how a table is read.
    names : sequence of str, optional
        The names of the spectra to keep. By default all are kept.
    spectra : str, default=""
        The columns that hold spectra, as "FIRST:LAST" by their titles or their numbers from 1, or "none". By default
        they are detected.
    unit : {"auto", "nm", "um", "cm-1", "none"}, default="auto"
        The unit of the numbers in the titles of those columns.
    spectra_in : {"auto", "rows", "columns"}, default="auto"
        Whether each row or each column of the file is a spectrum.
    ids : str, default=""
        The title of the column that holds the ids. By default it is detected.

    Returns
    -------
    tuple of KnownSpectrum
        Each spectrum's ``name``, ``values`` as fractions, and ``wavelengths`` in nm. `cluster` takes them as its
        `library`.

    Raises
    ------
    CubelensError
        If a file cannot be read or holds no spectra, a name is not in the library, or an option is unknown or invalid.

    Warns
    -----
    UserWarning
        For each thing that had to be assumed about a file.

    Examples
    --------
    An export's table of mean spectra is a library too:

    >>> run = cubelens.cluster("demo/simulated_tray_1", 3, sample_size=2000)
    >>> files = cubelens.export(run, "known", ["tables"])
    >>> library = cubelens.load_library("known/prototypes.csv")
    >>> [(known.name, len(known.values)) for known in library]
    [('Cluster 1', 112), ('Cluster 2', 112), ('Cluster 3', 112)]
    """
    library, notes = read_library(as_paths(path), as_settings(TableOptions, locals()))
    for note in notes:
        warnings.warn(note, stacklevel=3)  # the caller lies beyond the decorator
    return select_spectra(library, as_list(names))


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
    """Write a calibrated cube, or a part of it, as ENVI or HDF5.

    Parameters
    ----------
    cube : Cube, path or array of shape (lines, samples, bands)
        The scan to write.
    path : path
        The file to write. It ends in ``.hdr`` for ENVI or ``.h5`` for HDF5.
    preparation : PreparationSettings or dict, optional
        If given, the spectra are written as an analysis with this preparation sees them.
    lines, samples : slice, optional
        The part of the image to write. By default it is written whole.
    overwrite : bool, default=False
        Whether existing files may be replaced.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    list of Path
        The files that were written.

    Raises
    ------
    CubelensError
        If the name has another ending, `lines` or `samples` is not a slice, a file exists and `overwrite` is false, or
        it cannot be written.

    Examples
    --------
    >>> files = cubelens.export_cube("demo/simulated_tray_1", "corner.h5", lines=slice(0, 10), samples=slice(0, 20))
    >>> cubelens.open_cube("corner.h5").shape
    (10, 20, 112)
    """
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


def _wavelength_text(given: Any) -> str:
    """Return wavelengths that are numbers, text or a file as the text that `ReadOptions` holds."""
    if isinstance(given, PathLike):
        return read_wavelength_file(as_path(given))
    return resolve_wavelengths(given) if isinstance(given, str) else listed_numbers(as_numbers(given, "Wavelengths"))


def _certificate(panel: Any) -> Certificate:
    """Return the white panel's certificate, from its file or from one reflectance for each band."""
    if isinstance(panel, str | PathLike):
        return read_certificate(as_path(panel))
    return Certificate("The panel", tuple(as_numbers(panel, "The panel's values").tolist()))
