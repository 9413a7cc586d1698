"""Preparing spectra for a mapping. The gaps in a table's rows are filled from the mapping's training spectra."""

from collections.abc import Callable

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.preparation.preparation import Preparation
from cubelens.engine.preparation.prepared import PreparedCube

MAX_MISSING = 0.5  # of a sample's bands


def prepared_rows(x: np.ndarray, basis: Basis | None, preparation: Preparation) -> np.ndarray:
    """Return the prepared form of `x`, which is (samples, kept bands), with its gaps filled from `basis`.

    A row that cannot be used becomes all NaN.
    """
    unusable = (np.isnan(x).mean(axis=1) > MAX_MISSING) | ~np.nan_to_num(x).any(axis=1)
    x = np.where(unusable[:, None], 1, x)
    x = basis.fill_gaps(x) if basis and np.isnan(x).any() else x
    values, flags = preparation.finish(x, x.mean(axis=1))
    return np.where((unusable | flags.get("undefined", False))[:, None], np.nan, values)


def filled_rows(table: PreparedCube, lines: slice, basis: Basis) -> tuple[np.ndarray, np.ndarray]:
    """Return some rows of a table on the kept bands with their gaps filled, and a mask of the usable ones."""
    if table.match.weights is not None:
        spectra = table.block(lines)
        return spectra.filled.astype(float), spectra.usable
    rows = table.cube.read(lines)[:, 0, table.preparation.kept].astype(float)
    usable = np.isfinite(prepared_rows(rows, basis, table.preparation)[:, 0])
    return basis.fill_gaps(np.where(usable[:, None], rows, basis.mean)), usable


def map_spectra(scan: PreparedCube, basis: Basis, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply `compute` to the prepared spectra of a table or a scan, block by block."""
    cube, preparation = scan.cube, scan.preparation

    def block(lines: slice) -> np.ndarray:
        if cube.is_table and scan.match.weights is None:
            return compute(prepared_rows(cube.read(lines)[:, 0, preparation.kept].astype(float), basis, preparation))
        pixels = scan.block(lines)
        return np.where(pixels.usable[:, None], compute(pixels.as_float64(slice(None))[0]), np.nan)

    results = np.concatenate(map_threads(block, cube.raster.blocks()))
    return results if cube.is_table else results.reshape(*cube.shape[:2], -1)
