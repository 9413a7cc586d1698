"""The functions for a first look at a scan: its components, and its known materials and their amounts."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from cubelens.api.arguments import File, as_measure, as_preparation, as_settings, on_unknown_keywords
from cubelens.api.scans import load_library
from cubelens.engine.analyses.analysis import Inputs
from cubelens.engine.analyses.exploring.components import DECOMPOSE, ComponentSettings
from cubelens.engine.analyses.exploring.matching import MATCH, MatchSettings
from cubelens.engine.analyses.exploring.unmixing import UNMIX, UnmixSettings
from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.measure import DEFAULT_MEASURE, Measure
from cubelens.engine.core.progress import SILENT, Progress
from cubelens.engine.cube.cube import Cube
from cubelens.engine.cube.library import KnownSpectrum, Library
from cubelens.engine.cube.opening import Cubes, as_cube_or_table
from cubelens.engine.model.run import Run
from cubelens.engine.preparation.settings import PreparationSettings
from cubelens.plugins.registry import make_measure

Known = Iterable[KnownSpectrum] | np.ndarray | File


@on_unknown_keywords(ComponentSettings.from_values)
def decompose(
    cube: Cubes,
    method: str = ComponentSettings.method,
    components: int = ComponentSettings.components,
    *,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    sample_size: int = ComponentSettings.sample_size,
    seed: int = ComponentSettings.seed,
    progress: Progress = SILENT,
) -> Run:
    """Find the components of a scan, or of several scans together, and give each pixel its scores.

    Parameters
    ----------
    cube : Cube, path or array of shape (lines, samples, bands), or a list of them
        The scans. Only the pixels inside each cube's mask are used. An array of (n, bands) is a table of spectra.
    method : {"pca", "mnf"}, default="pca"
        Principal component analysis, or the minimum noise fraction, which takes the noise from neighbouring pixels.
    components : int, default=5
        The number of components, from 1 to 50. Fewer are returned, with a note, if the spectra have no more.
    preparation : PreparationSettings or dict, optional
        The bands to use and how to transform the spectra. By default they are not transformed.
    sample_size : int, default=20000
        The number of pixels to fit on, from 500 to 500,000.
    seed : int, default=0
        The seed with which those pixels are drawn.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Run
        Its `values` are the scores, as (lines, samples, components). Its model has `loadings` of (components, bands),
        and each component's share of the variance as `explained`.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, a scan cannot be read, or MNF has too few neighbouring pixels.

    Examples
    --------
    >>> run = cubelens.decompose("demo/simulated_tray_1", "pca", components=3)
    >>> run.values.shape, run.model.loadings.shape, bool(run.model.explained.sum() > 0.9)
    ((372, 512, 3), (3, 112), True)
    """
    settings = as_settings(ComponentSettings, locals())
    return DECOMPOSE.run(Inputs(as_cube_or_table(cube), as_preparation(preparation), make_measure), settings, progress)


@on_unknown_keywords(MatchSettings.from_values)
def match(
    cube: Cubes,
    known: Known,
    measure: Measure | str = DEFAULT_MEASURE,
    *,
    threshold: float = MatchSettings.threshold,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    progress: Progress = SILENT,
) -> Run:
    """Label each pixel by its nearest known spectrum.

    Parameters
    ----------
    cube : Cube, path or array of shape (lines, samples, bands), or a list of them
        The scans. Only the pixels inside each cube's mask are labelled. An array of (n, bands) is a table of spectra.
    known : library, path of a library, or array of shape (n, bands)
        Up to 250 known spectra. An array is on the bands of the first scan, and in its units.
    measure : Measure or str, default="gamma"
        The dissimilarity measure, or its id.
    threshold : float, default=0
        A pixel that is further than this from every known spectrum stays unassigned. With 0, none does.
    preparation : PreparationSettings or dict, optional
        The bands to use, and how to transform both the pixels and the known spectra.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Run
        Its `labels` count the known spectra from 1, and its `values` hold the distance to the nearest one.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, a scan cannot be read, or a known spectrum does not fit its bands.

    Examples
    --------
    >>> cube = cubelens.open_cube("demo/simulated_tray_1")
    >>> run = cubelens.match(cube, cube.read()[[5, 55], [5, 55]], "spectral-angle")
    >>> int(run.labels[5, 5]), int(run.labels[55, 55])
    (1, 2)
    """
    settings, cubes = as_settings(MatchSettings, locals()), as_cube_or_table(cube)
    inputs = Inputs(cubes, as_preparation(preparation), make_measure, as_measure(measure), _as_library(known, cubes[0]))
    return MATCH.run(inputs, settings, progress)


@on_unknown_keywords(UnmixSettings.from_values)
def unmix(
    cube: Cubes,
    known: Known | int = UnmixSettings.endmembers,
    *,
    preparation: PreparationSettings | Mapping[str, Any] | None = None,
    seed: int = UnmixSettings.seed,
    progress: Progress = SILENT,
) -> Run:
    """Find how much of each material every pixel holds, by fully constrained least squares.

    Parameters
    ----------
    cube : Cube, path or array of shape (lines, samples, bands), or a list of them
        The scans. Only the pixels inside each cube's mask are unmixed. An array of (n, bands) is a table of spectra.
    known : library, path of a library, array of shape (n, bands), or int, default=4
        From 2 to 20 endmembers, or the number of them to find in the scans. An array is on the bands of the first scan,
        and in its units.
    preparation : PreparationSettings or dict, optional
        The bands to use, and how to transform both the pixels and the known spectra.
    seed : int, default=0
        The seed with which the pixels are drawn among which endmembers are found.
    progress : Progress, optional
        Receives the fraction that is done, and can cancel the work. Import it from ``cubelens.engine.core.progress``.

    Returns
    -------
    Run
        Its `values` are the abundances as (lines, samples, n), which are never negative and sum to 1. Its `labels` are
        those of the largest, ``run.scans[0].layer("residual")`` is the misfit, and its model has the `endmembers`.

    Raises
    ------
    CubelensError
        If a setting is unknown or out of range, a scan cannot be read, or one endmember is a mixture of the others.

    Examples
    --------
    >>> run = cubelens.unmix("demo/simulated_tray_1", 4)
    >>> run.values.shape, round(float(run.values[55, 55].sum()), 4)
    ((372, 512, 4), 1.0)
    """
    cubes = as_cube_or_table(cube)
    if isinstance(known, Integral | int):
        library, settings = Library(), UnmixSettings(endmembers=int(known), seed=seed)
    else:
        library, settings = _as_library(known, cubes[0]), UnmixSettings(seed=seed)
    return UNMIX.run(Inputs(cubes, as_preparation(preparation), make_measure, None, library), settings, progress)


def _as_library(known: Any, cube: Cube) -> Library:
    given = load_library(known) if isinstance(known, str | PathLike) else known
    given = list(np.asarray(given) if hasattr(given, "__array__") else given) if np.iterable(given) else [given]
    if given and all(isinstance(one, KnownSpectrum) for one in given):
        return tuple(given)
    try:
        spectra = np.array(given, float, ndmin=2)
    except (TypeError, ValueError):
        spectra = np.empty(0)
    if spectra.shape[1:] != cube.shape[2:]:
        raise CubelensError(f"Known spectra are a library, or an array of (n, {cube.shape[2]}) on the scan's bands.")
    return tuple(KnownSpectrum.on_bands_of(cube, f"Spectrum {n}", values) for n, values in enumerate(spectra, 1))
