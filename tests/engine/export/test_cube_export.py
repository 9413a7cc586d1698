import tracemalloc

import h5py
import numpy as np
import pytest
import spectral
from scipy.signal import savgol_filter

import cubelens
from cubelens import CubelensError
from cubelens.cli import main
from tests.helpers import striped_scene, write_capture, write_envi

pytestmark = pytest.mark.filterwarnings("ignore:Image data contains NaN")


def read_elsewhere(path):
    if path.suffix == ".hdr":
        image = spectral.envi.open(path)
        return np.array(image.load()), image.bands.centers
    with h5py.File(path) as file:
        return file["cube"][:], file["wavelengths"][:]


@pytest.mark.parametrize("suffix", [".hdr", ".h5"])
def test_a_calibrated_crop_reopens_the_same_beside_its_references(tmp_path, suffix):
    header = write_capture(tmp_path, striped_scene()[0], bbl=[0] + [1] * 39)
    cube, path = cubelens.open_cube(header), header.with_name(f"cut é{suffix}")
    cubelens.export_cube(cube, path, lines=slice(3, 20), samples=slice(-12, None))
    again, (theirs, wavelengths) = cubelens.open_cube(path), read_elsewhere(path)
    for values in (again.read(), theirs):
        np.testing.assert_array_equal(values, cube.read()[3:20, -12:])
    np.testing.assert_array_equal([again.wavelengths, wavelengths], [cube.wavelengths] * 2)
    assert (again.quantity, again.references) == ("reflectance", {})
    assert cubelens.cluster(again, 2).model.preparation.kept.tolist() == [False] + [True] * 39


@pytest.mark.parametrize("suffix", [".hdr", ".h5"])
def test_a_scaled_cube_keeps_its_values_and_its_invalid_pixel(tmp_path, suffix):
    fields = {"reflectance_scale_factor": 10000, "data_ignore_value": -9999, "wavelength": [500, 600]}
    header = write_envi(tmp_path / "a", [[[5000, -9999], [2500, 10000]]], "<i2", **fields)
    cubelens.export_cube(header, path := tmp_path / f"b{suffix}")
    for values in (cubelens.open_cube(path).read(), read_elsewhere(path)[0]):
        np.testing.assert_array_equal(values, [[[0.5, np.nan], [0.25, 1]]])


def test_a_prepared_cube_holds_what_the_formulas_give(tmp_path):
    scene = striped_scene()[0]
    header = write_envi(tmp_path / "a", scene, "<f4", wavelength=400 + 10 * np.arange(40), reflectance_scale_factor=1)
    options = ["--absorbance", "--smoothing", "5", "--first-band", "450", "--lines", "2", "9"]
    assert main(["convert", str(header), "--out", str(tmp_path / "b.h5"), *options]) == 0
    again = cubelens.open_cube(tmp_path / "b.h5")
    np.testing.assert_allclose(again.read(), savgol_filter(-np.log10(scene[2:9, :, 5:]), 5, 2), atol=1e-5)
    assert (again.quantity, again.wavelengths[0]) == ("absorbance", 450)


def test_pixels_outside_the_mask_are_empty_and_the_scan_is_not_touched(tmp_path):
    scene, truth = striped_scene()
    cubelens.export_cube(cubelens.open_cube(before := scene.copy()).with_mask(truth == 1), tmp_path / "a.hdr")
    np.testing.assert_array_equal(
        cubelens.open_cube(tmp_path / "a.hdr").read(), np.where(truth[..., None] == 1, scene, np.nan)
    )
    np.testing.assert_array_equal(before, scene)


def test_nothing_is_replaced_unasked_and_the_scan_never(tmp_path):
    header = write_envi(tmp_path / "a", np.ones((3, 3, 3)))
    cubelens.export_cube(header, tmp_path / "b.hdr")
    write_envi(tmp_path / "d", np.ones((3, 3, 3)))
    for name, options, message in (
        ("b.img", {}, "already holds"),
        ("a.hdr", {"overwrite": True}, "the scan itself"),
        ("c.hdr", {"lines": slice(5, 9)}, "crop"),
        ("d.hdr", {"overwrite": True}, "header of d.raw"),
        ("c.png", {}, "none of these"),
    ):
        with pytest.raises(CubelensError, match=message):
            cubelens.export_cube(header, tmp_path / name, **options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.hdr", "a.raw", "b.hdr", "b.img", "d.hdr", "d.raw"]


def test_memory_stays_far_below_the_cube_when_unpacking_and_exporting(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("cube", (1500, 200, 100), "u2", chunks=(10, 200, 100), fillvalue=7)
    tracemalloc.start()
    cubelens.export_cube(cubelens.open_cube(tmp_path / "a.h5", axes="yxb"), tmp_path / "b.h5")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "b.h5").stat().st_size / 4


@pytest.mark.parametrize("suffix", [".hdr", ".h5"])
def test_exported_counts_keep_their_exposure(tmp_path, suffix):
    cubelens.export_cube(write_envi(tmp_path / "a", np.full((2, 3, 4), 500), tint=10), path := tmp_path / f"b{suffix}")
    white = write_envi(tmp_path / "w", np.full((2, 3, 4), 1000), tint=5)
    np.testing.assert_allclose(cubelens.open_cube(path, white=white).read(), 0.25)
