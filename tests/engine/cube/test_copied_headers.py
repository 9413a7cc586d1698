"""Headers and attributes are understood when they were copied on, said twice, or spelt in another way."""

import h5py
import numpy as np
import pytest
import scipy.io

import cubelens
from cubelens import CubelensError
from tests.helpers import write_envi

SHAPE = (50, 12, 10)
LAMP = np.linspace(2000, 3000, SHAPE[2])
WAVELENGTHS = np.linspace(420, 900, SHAPE[2])


def scene(level=0.4):
    return level + np.random.default_rng(0).normal(0, 0.01 * level, SHAPE)


def raw(reflectance):
    return np.rint(100 + LAMP * reflectance)


def with_references(folder, white="whiteReference", dark="darkReference", **fields):
    write_envi(folder / white, raw(np.ones(SHAPE)), **fields)
    write_envi(folder / dark, raw(np.zeros(SHAPE)))
    return folder


def write_hdf5(path, arrays, **attributes):
    with h5py.File(path, "w") as file:
        for name, values in {"wavelength": WAVELENGTHS, **arrays}.items():
            file.create_dataset(name, data=values).attrs.update(attributes.get(name, {}))
    return path


def assert_opens_as(path, value, shape=SHAPE):
    cube = cubelens.open_cube(path)
    assert cube.shape == shape
    assert np.nanmedian(cube.read()) == pytest.approx(value, rel=0.01)
    return cube


@pytest.mark.parametrize("belt", [0.4, 0.05])
def test_lit_lines_are_never_the_dark(tmp_path, belt):
    reflectance = scene(belt)
    reflectance[15:30, 3:9] = 0.5
    cube = assert_opens_as(write_envi(with_references(tmp_path) / "a", raw(reflectance), autodarkstartline=40), belt)
    assert any("those lines are lit" in note for note in cube.notes)


@pytest.mark.parametrize(("dtype", "scan_has_dark", "dropped"), [("<f4", True, 0), ("<u2", False, 0), ("<u2", True, 1)])
def test_dark_lines_are_used(tmp_path, dtype, scan_has_dark, dropped):
    lit = (np.arange(50) < 40)[:, None, None]
    write_envi(tmp_path / "white", raw(np.ones(SHAPE) * lit), dtype, autodarkstartline=40)
    counts = raw(scene() * lit)[: 50 if scan_has_dark else 40]
    counts[:dropped] = 0
    assert_opens_as(write_envi(tmp_path / "a", counts, dtype, autodarkstartline=40), 0.4, (40, 12, 10))


@pytest.mark.parametrize(
    ("stored", "fields", "value"),
    [
        (4000, {"data_gain_values": [1e-4] * 10, "z_plot_titles": ["nm", "Reflectance [%]"]}, 0.4),
        (4000, {"data_gain_values": [1e-2] * 10, "z_plot_titles": ["nm", "Reflectance [%]"]}, 0.4),
        (4000, {"data_gain_values": [1e-4] * 10, "reflectance_scale_factor": 10000}, 0.4),
        (4000, {"z_plot_titles": ["nm", "Reflectance (0.01%)"]}, 0.4),
        (4000, {"z_plot_titles": ["nm", "Reflectance (1/100 %)"]}, 0.4),
        (4000, {"z_plot_titles": ["nm", "Reflectance (10000 = 100%)"]}, 0.4),
        (4000, {"data_reflectance_gain_values": [0.0] * 10}, 4000),
        (0.4, {"dtype": "<f4", "data_reflectance_gain_values": [1e-4] * 10}, 0.4),
    ],
)
def test_a_scale_is_applied_once(tmp_path, stored, fields, value):
    assert_opens_as(write_envi(tmp_path / "a", scene(stored), **fields), value)


@pytest.mark.parametrize("limits", [[0.0, 10000.0], [0, 1], [0.0, 1.0], [0, 10000], "0 10000"])
def test_a_valid_range_may_be_stored_or_scaled(tmp_path, limits):
    stored = scene(4000).astype("i2")
    stored[:5] += 16000
    facts = {"scale_factor": 1e-4, "valid_range": limits, "long_name": "Reflectance x 10000"}
    cube = assert_opens_as(write_hdf5(tmp_path / "a.h5", {"data": stored}, data=facts), 0.4)
    np.testing.assert_array_equal(np.isnan(cube.read()), stored > 10000)


def test_named_axes_outweigh_a_stated_interleave(tmp_path):
    facts = {"Interleave": "BSQ", "Dimension_Labels": "Line, Sample, Wavelength"}
    assert_opens_as(write_hdf5(tmp_path / "a.h5", {"data": scene()}, data=facts), 0.4)


@pytest.mark.parametrize("bad", [np.nan, 0, -9999])
def test_a_fill_is_found_beside_bad_bands(tmp_path, bad):
    values = scene()
    values[:4], values[4, :, :3], values[..., 6] = -9999, -9999, bad
    read = cubelens.open_cube(write_envi(tmp_path / "a", values, "<f4")).read()
    assert np.isnan(read[:4, :, 0]).all()
    assert np.nanmin(read) >= 0


def test_a_hot_element_does_not_hide_where_the_sensor_clips(tmp_path):
    lamp = np.broadcast_to(np.linspace(30_000, 90_000, 12), (20, 32, 12))
    white = np.minimum(np.random.default_rng(0).normal(lamp, 150), 57_351)
    white[:, 3, 2] = 65_535
    write_envi(tmp_path / "white", white)
    assert np.isnan(cubelens.open_cube(write_envi(tmp_path / "a", lamp / 2)).read()[..., 7:]).all()


@pytest.mark.parametrize(
    ("key", "ours", "theirs"), [("gain", "9.02 dB", "3 dB"), ("gain (dB)", 6.02, 0), (";Gain", 6.02, 0)]
)
def test_a_gain_in_another_spelling(tmp_path, key, ours, theirs):
    assert_opens_as(write_envi(with_references(tmp_path, **{key: theirs}) / "a", raw(scene(0.8)), **{key: ours}), 0.4)


@pytest.mark.parametrize(
    ("white", "dark"), [("white", "black"), ("ref_white", "ref_dark"), ("white_mean", "dark_mean")]
)
def test_references_and_exposures_inside_a_file(tmp_path, white, dark):
    arrays = {"data": raw(scene(0.8)), white: raw(np.ones(SHAPE)), dark: raw(np.zeros(SHAPE))}
    times = {"data": {"integration_time": 20}, white: {"integration_time": 10}}
    assert_opens_as(write_hdf5(tmp_path / "a.h5", arrays, **times), 0.4)


def test_fractions_beside_references_in_their_file_are_asked_about(tmp_path):
    frames = {"white": np.full(SHAPE[1:], 0.7), "dark": np.full(SHAPE[1:], 0.02)}
    scipy.io.savemat(tmp_path / "a.mat", {"cube": scene(), "wavelength": WAVELENGTHS, **frames})
    with pytest.raises(CubelensError, match="quantity"):
        cubelens.open_cube(tmp_path / "a.mat")


def test_empty_references_and_a_picture_beside_a_matrix_of_pixels(tmp_path):
    matrix = scene().reshape(-1, 10, order="F").T
    arrays = {"V": matrix, "nRow": 50, "nCol": 12, "rgb": np.zeros((50, 12, 3), "u1"), "white": np.zeros((0, 0))}
    scipy.io.savemat(tmp_path / "a.mat", arrays)
    np.testing.assert_array_equal(cubelens.open_cube(tmp_path / "a.mat").read(), scene())


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("radiance_check", {}),
        ("leaf", {"reflectance_scale_factor": 1}),
        ("leaf", {"z_plot_titles": ["Wavelength", "Reflectance"]}),
        ("plot_RD6", {"dtype": "<f4"}),
    ],
)
def test_counts_do_not_lose_their_references_unasked(tmp_path, name, fields):
    path = write_envi(with_references(tmp_path) / name, raw(scene()) + 0.25, **fields)
    with pytest.raises(CubelensError, match="quantity"):
        cubelens.open_cube(path)
    assert np.median(cubelens.open_cube(path, quantity="counts").read()) == pytest.approx(0.4, rel=0.01)


def test_radiance_is_divided_by_a_white_in_radiance(tmp_path):
    fields = {"dtype": "<f4", "data_units": "mW/(cm2*sr*um)"}
    write_envi(tmp_path / "white", np.full(SHAPE, 20.5), **fields)
    write_envi(tmp_path / "dark", raw(np.zeros(SHAPE)))
    assert assert_opens_as(write_envi(tmp_path / "a", scene(8.2), **fields), 0.4).quantity == "reflectance"


def test_a_white_frame_is_preferred_to_a_spectrum_from_the_scene(tmp_path):
    write_envi(tmp_path / "sceneWhiteReference", np.full((1, 1, 10), 20.5), "<f4")
    assert_opens_as(write_envi(with_references(tmp_path) / "raw_0", raw(scene())), 0.4)


def test_an_even_bright_material_is_not_saturated_but_a_clipped_scan_is(tmp_path):
    counts = raw(scene(0.6))
    counts[:10] = 3000
    assert np.isfinite(cubelens.open_cube(write_envi(tmp_path / "even", counts)).read()).all()
    clipped = cubelens.open_cube(write_envi(tmp_path / "clipped", np.minimum(raw(scene(0.6)), 1777))).read()
    np.testing.assert_array_equal(np.isnan(clipped), raw(scene(0.6)) >= 1777)
