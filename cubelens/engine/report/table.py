"""A table as plain data, which the window shows and the exports write."""

from collections.abc import Mapping, Sequence

import numpy as np

from cubelens.engine.core.band_axis import BandAxis

Table = list[list[object]]
"""The first row holds the titles."""


def spectra_table(axis: BandAxis, used: np.ndarray, columns: Sequence[tuple[str, np.ndarray]]) -> Table:
    """Make a table with a row for each band and a column for each named spectrum."""
    bands: Mapping[str, Sequence[object] | np.ndarray] = {
        "band": range(1, len(used) + 1),
        **({} if axis.wavelengths is None else {axis.column_title: axis.positions}),
        "used": used.astype(int),
    }
    names, values = zip(*bands.items(), *columns, strict=True)
    return [list(names), *map(list, zip(*values, strict=True))]
