"""The simulated captures calibrate to their ground truth, and predict their lab table."""

import csv

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import cross_val_score

import cubelens
from cubelens import CubelensError
from cubelens.engine.demo.writing import LAB_TABLE, TRAYS, write_demo
from tests.helpers import demo_truth


def test_the_captures_calibrate_to_the_simulated_pad(demo):
    cube = cubelens.open_cube(demo / TRAYS[0])
    pad = demo_truth(demo, TRAYS[0], "materials") == 5
    unshaded = cube.read()[pad][:, 20:90] / demo_truth(demo, TRAYS[0], "light")[pad, None]
    assert np.nanmedian(unshaded) == pytest.approx(0.5, abs=0.005)
    assert "SIMULATED" in cube.raster.metadata.header["description"]


def test_the_spectra_predict_the_lab_table(demo):
    means = {}
    for name in TRAYS:
        cube = cubelens.open_cube(demo / name).read()[..., 5:108]
        leaves = demo_truth(demo, name, "leaves") * (demo_truth(demo, name, "materials") == 2)
        means |= {f"{name}_{number:02}": np.nanmean(cube[leaves == number], axis=0) for number in range(1, 13)}
    rows = list(csv.DictReader((demo / LAB_TABLE).read_text().splitlines()))
    assert list(rows[0]) == ["id", "genotype", "chlorophyll", "water"]
    x = np.array([means[row["id"]] / means[row["id"]].mean() for row in rows])
    for target in ("chlorophyll", "water"):
        assert cross_val_score(PLSRegression(5), x, [float(row[target]) for row in rows]).mean() > 0.8


def test_an_existing_demo_is_not_replaced(demo):
    with pytest.raises(CubelensError, match="already holds"):
        write_demo(demo)
