"""What the tests on simulated trays of seeds share."""

import numpy as np

from tests.trays import FIRST_BAND, read_rows

VALUES = np.linspace(0.2, 0.64, 12)
"""The value of each seed of a tray, which is the first band of its spectrum."""


def exported_rows(user, tmp_path):
    """Save the object table as CSV, and return its rows."""
    return read_rows(user.save("Save table…", tmp_path / f"objects_{len(list(tmp_path.iterdir()))}.csv"))


def values_of(user, tmp_path, scan):
    """Return the exported value of each seed of a scan, or NaN where it is withheld."""
    return [float(row[FIRST_BAND] or "nan") for row in exported_rows(user, tmp_path) if row["scan"] == scan]
