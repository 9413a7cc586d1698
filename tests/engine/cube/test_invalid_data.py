"""Pixels and bands that hold no data are left out."""

import numpy as np
import pytest
import scipy.io

import cubelens
from cubelens.engine.preparation.bands import kept_bands
from tests.helpers import recalls, striped_scene, write_envi

SCENE, TRUTH = striped_scene(2, (60, 70, 12))
NM = np.linspace(400, 950, 12)


def kept(cube):
    return np.flatnonzero(kept_bands(cube, cubelens.PreparationSettings())).tolist()


@pytest.mark.parametrize("width", [1, 12])
@pytest.mark.parametrize(
    ("fill", "dtype", "scale"),
    [
        (-9999, "<f4", 1),
        (-9999, "<i2", 10_000),
        (-32768, "<i2", 10_000),
        (65535, "<u2", 10_000),
        (-1, "<f4", 1),
        (3e38, "<f4", 1),
    ],
)
def test_an_undeclared_border_is_unassigned_and_counted(tmp_path, width, fill, dtype, scale):
    border = np.pad(np.zeros((60 - 2 * width, 70 - width), bool), ((width, width), (width, 0)), constant_values=True)
    header = write_envi(
        tmp_path / "a", np.where(border[..., None], fill, SCENE * scale), dtype, reflectance_scale_factor=scale
    )
    run = cubelens.cluster(header, 2)
    np.testing.assert_array_equal(run.labels == 0, border)
    assert recalls(TRUTH[~border], run.labels[~border]).min() == 1
    assert f"{border.sum():,} pixels unassigned" in " ".join(run.scans[0].notes)


def test_a_flat_white_tile_is_no_fill(tmp_path):
    scene = SCENE.copy()
    scene[:20] = 0.99
    assert not np.isnan(cubelens.open_cube(write_envi(tmp_path / "a", scene, "<f4")).read()).any()


@pytest.mark.parametrize(
    ("name", "good", "bad"), [("bbl", 1, 0), ("bad_bands", False, True), ("goodBands", True, False)]
)
def test_a_bad_band_list_in_a_matlab_file(tmp_path, name, good, bad):
    flags = np.array([bad, *[good] * 10, bad])
    scipy.io.savemat(tmp_path / "a.mat", {"cube": SCENE, "wavelengths": NM, name: flags})
    assert kept(cubelens.open_cube(tmp_path / "a.mat")) == list(range(1, 11))


def test_bands_with_a_gain_of_zero_are_left_out(tmp_path):
    gains = np.array([0, *[2] * 10, 0])
    cube = cubelens.open_cube(write_envi(tmp_path / "a", SCENE, "<f4", data_gain_values=gains))
    assert kept(cube) == list(range(1, 11))
    np.testing.assert_allclose(cube.read(), np.where(gains, 2 * SCENE, np.nan), rtol=1e-6)
    assert recalls(TRUTH, cubelens.cluster(cube, 2).labels).min() == 1


def test_a_band_at_wavelength_zero_costs_the_others_nothing(data, tmp_path):
    text = (data / "found" / "Auto017_highres.hdr").read_text().replace("=1000", "=10")
    (tmp_path / "a.hdr").write_text(text)
    np.random.default_rng(0).integers(1000, 4000, 10 * 10 * 139).astype("<u2").tofile(tmp_path / "a.cue")
    cube = cubelens.open_cube(tmp_path / "a.hdr")
    assert cube.wavelengths[1:].tolist() == list(range(450, 999, 4))
    assert kept(cube) == list(range(1, 126))


@pytest.mark.parametrize(
    "wavelengths",
    [[475, 560, 668, 842, 717], [842, 475, 717, 560, 668], [444, 475, 531, 560, 650, 668, 705, 717, 740, 842]],
)
def test_a_derivative_uses_every_band_of_a_filter_camera(tmp_path, wavelengths):
    x = np.array(wavelengths, float)
    header = write_envi(tmp_path / "a", np.arange(1, 7)[:, None, None] * x**2 * np.ones((6, 4, 1)), "<f8", wavelength=x)
    cubelens.export_cube(header, tmp_path / "slopes.h5", preparation={"derivative": "first"})
    slopes = cubelens.open_cube(tmp_path / "slopes.h5")
    assert slopes.wavelengths.tolist() == sorted(wavelengths)
    np.testing.assert_allclose(slopes.read()[0, 0], 2 * slopes.wavelengths)


def test_a_band_that_has_no_derivative_is_counted():
    run = cubelens.cluster(SCENE, 2, "euclidean", preparation={"derivative": "first", "bad_bands": "2"})
    assert "1 band left out: no neighbour for the derivative." in run.model.notes


@pytest.mark.parametrize(("measure", "flat"), [("spectral-angle", 0), ("correlation", 0.3)])
def test_a_spectrum_without_a_direction_has_no_angle(measure, flat):
    d = cubelens.measure(measure).pairwise([[flat] * 3, [1, 2, 4]], [[1, 2, 4], [flat] * 3])
    np.testing.assert_allclose(d, [[np.nan, np.nan], [0, np.nan]], atol=1e-7)
