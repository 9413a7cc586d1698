"""Calibration copes with real cameras: gains, darks inside the file, odd ceilings and single spectra."""

import struct

import h5py
import numpy as np
import pytest
import scipy.io

import cubelens
from cubelens import CubelensError
from tests.helpers import AXES, write_envi

SHAPE = (6, 8, 5)
NM = np.arange(400.0, 900, 100)


def flat(folder, name, value, shape=SHAPE, **fields):
    return write_envi(folder / name, np.full(shape, value), **fields)


def test_resonons_gain_is_in_decibels(tmp_path):
    flat(tmp_path, "white", 1000, gain=0, shutter=10)
    header = flat(tmp_path, "a", 0.4 * 1000 * 10 ** (6 / 20) * 2, dtype="<f4", gain=6, shutter=20)
    np.testing.assert_allclose(cubelens.open_cube(header).read(), 0.4, rtol=1e-6)


def test_gains_that_differ_in_an_unknown_unit_are_refused(tmp_path):
    flat(tmp_path, "white", 1000, gain=1)
    with pytest.raises(CubelensError, match="in a unit that is not known"):
        cubelens.open_cube(flat(tmp_path, "a", 800, gain=2))


def with_dark_lines(lit, dark):
    """The shutter is still half open in the first of the ten dark lines."""
    return np.concatenate([np.full((40, 8, 5), lit), np.full((1, 8, 5), (lit + dark) / 2), np.full((9, 8, 5), dark)])


@pytest.mark.parametrize("interleave", AXES)
def test_specims_last_lines_are_its_dark(tmp_path, interleave):
    write_envi(tmp_path / "WHITEREF_a", with_dark_lines(3200, 200), autodarkstartline=40)
    header = write_envi(tmp_path / "a", with_dark_lines(1500, 300), interleave=interleave, autodarkstartline=40)
    cube = cubelens.open_cube(header)
    assert cube.shape == (40, 8, 5)
    np.testing.assert_allclose(cube.read(), 0.4, rtol=1e-6)
    assert cube.read(slice(None, None, -3)).shape[0] == 14
    np.testing.assert_array_equal(cubelens.open_cube(header, find_references=False).read(), 1200)


def test_a_stale_dark_line_costs_no_lines(tmp_path):
    scene = np.concatenate([np.full((40, 8, 5), 500), np.full((10, 8, 5), 900)])
    for start in (40, 50, 400):
        np.testing.assert_array_equal(
            cubelens.open_cube(write_envi(tmp_path / "a", scene, autodarkstartline=start)).read(), scene
        )


@pytest.mark.parametrize("noise", [0, 150])
@pytest.mark.parametrize("stated", [None, 16])
def test_a_pile_at_any_count_is_saturation(tmp_path, noise, stated):
    rng, lamp = np.random.default_rng(0), np.broadcast_to(np.linspace(30_000, 90_000, 12), (20, 16, 12))
    write_envi(tmp_path / "white", np.minimum(rng.normal(lamp, noise), 57_351))
    values = cubelens.open_cube(write_envi(tmp_path / "a", lamp / 2, bit_depth=stated)).read()
    assert np.isnan(values[..., 6:]).all()
    np.testing.assert_allclose(values[..., :5], 0.5, rtol=0.005)


def test_a_noisy_white_that_does_not_clip_has_no_pile(tmp_path):
    for seed in range(20):
        write_envi(tmp_path / "white", np.random.default_rng(seed).normal(3000, 0.3 + seed / 4, (12, 40, 20)).round())
        assert not np.isnan(cubelens.open_cube(flat(tmp_path, "a", 1500, (4, 40, 20))).read()).any()


def write_container(path, arrays):
    if path.suffix == ".mat":
        return scipy.io.savemat(path, {name.replace("/", "_"): values for name, values in arrays.items()})
    with h5py.File(path, "w") as file:
        file.update(arrays)
    return None


@pytest.mark.parametrize("suffix", [".h5", ".mat"])
@pytest.mark.parametrize("form", ["lines", "frame", "turned frame"])
def test_references_inside_the_file_are_applied(tmp_path, suffix, form):
    gains = np.random.default_rng(0).integers(400, 600, (8, 5)) * 5
    shaped = {"lines": lambda x: np.stack([x] * 3), "frame": lambda x: x, "turned frame": np.transpose}[form]
    arrays = {
        "data": np.stack([100 + gains * 2 // 5] * 6),
        "white": shaped(100 + gains),
        "dark": shaped(100 + 0 * gains),
    }
    write_container(path := tmp_path / f"a{suffix}", {**arrays, "wavelength": NM})
    for cube in (
        cubelens.open_cube(path),
        cubelens.open_cube(tmp_path),
        cubelens.open_cube(path, path, dataset="data"),
    ):
        np.testing.assert_allclose(cube.read(), 0.4, rtol=1e-6)
    assert cubelens.open_cube(path).name == "a"
    assert cubelens.open_cube(path, find_references=False).quantity == "counts"


def test_each_group_has_its_own_references(tmp_path):
    arrays = {
        f"{group}/{name}": np.full(SHAPE, count)
        for group, white in (("vnir", 1000), ("swir", 2000))
        for name, count in (("data", 400), ("data_white", white))
    }
    write_container(path := tmp_path / "a.nxs", arrays | {"wavelength": NM})
    assert [cubelens.open_cube(path, dataset=f"{one}/data").read().max() for one in ("vnir", "swir")] == pytest.approx(
        [0.4, 0.2]
    )


def test_a_scan_is_never_its_own_white(tmp_path):
    write_container(path := tmp_path / "a.h5", {"data": np.full(SHAPE, 400), "wavelength": NM})
    header = flat(tmp_path, "b", 400)
    for scan, white in ((path, path), (header, header), (header, header.with_suffix(".raw"))):
        with pytest.raises(CubelensError, match="cannot be its own white"):
            cubelens.open_cube(scan, white)


def test_a_white_of_one_spectrum_serves_every_column(tmp_path):
    lamp, pattern = np.array([1000, 2000, 3000, 2000, 1000]), np.arange(8)[:, None] * 10 + np.zeros(SHAPE)
    write_envi(tmp_path / "sceneWhiteReference", (135 + lamp)[None, None])
    write_envi(tmp_path / "darkReference", 100 + pattern)
    write_envi(tmp_path / "raw_0", 100 + pattern + 0.4 * lamp)
    np.testing.assert_allclose(cubelens.open_cube(tmp_path).read(), 0.4, rtol=1e-6)


@pytest.mark.parametrize("foreign", ["whiteReference", "darkReference"])
def test_another_cameras_reference_leaves_the_scan_uncalibrated(tmp_path, foreign):
    for name, count in (("whiteReference", 3000), ("darkReference", 100)):
        flat(tmp_path, name, count, (6, 8, 7) if name == foreign else SHAPE)
    cube = cubelens.open_cube(flat(tmp_path, "a", 1260))
    assert (cube.quantity, cube.read().max()) == ("counts", 1260)
    assert f"{foreign} has 7 bands, but a has 5" in " ".join(cube.notes)


def write_hyspex(stem, counts, dark, response):
    """The layout on which public readers agree, HyPro's among them."""
    lines, samples, bands = counts.shape
    fixed = bytearray(b"HYSPEX".ljust(2181, b"\0"))
    struct.pack_into("<2I", fixed, 1961, bands, samples)
    struct.pack_into("<I", fixed, 2073, lines)
    binary = (fixed + np.concatenate([NM, np.ones(bands), response.T.ravel(), dark.T.ravel()]).tobytes()).ljust(
        4096, b"\0"
    )
    header = write_envi(stem, counts, offset=4096, suffix=".hyspex", wavelength=NM)
    with header.with_suffix(".hyspex").open("r+b") as file:
        file.write(binary)
    return header


def test_hyspex_keeps_its_dark_and_response_in_its_binary_header(tmp_path):
    rng = np.random.default_rng(0)
    dark, response = rng.integers(500, 900, (8, 5)).astype(float), rng.integers(16, 24, (8, 5)) / 20
    scene = np.full(SHAPE, 0.4)
    scene[:2, :2] = 1
    header = write_hyspex(tmp_path / "a_raw", np.rint(dark + 10_000 * scene * response), dark, response)
    np.testing.assert_allclose(cubelens.open_cube(header).read(), 10_000 * scene, rtol=1e-6)
    np.testing.assert_allclose(cubelens.open_cube(header, white_region=scene[..., 0] == 1).read(), scene, rtol=1e-6)
    white = write_hyspex(
        tmp_path / "board", np.rint(dark + 50 + 10_000 * response) + np.zeros(SHAPE), dark + 50, response
    )
    np.testing.assert_allclose(cubelens.open_cube(header, white).read(), scene, rtol=1e-6)
    corrected = write_hyspex(tmp_path / "a_corr", 10_000 * scene, dark, response)
    np.testing.assert_allclose(cubelens.open_cube(corrected).read(), 10_000 * scene)


def test_a_real_certificate_of_three_untitled_columns(data, tmp_path):
    certificate = data / "found" / "Spectralon_Num4.txt"
    table = np.loadtxt(certificate)
    flat(tmp_path, "white", 3000, wavelength=NM)
    cube = cubelens.open_cube(flat(tmp_path, "a", 1500, wavelength=NM), panel=certificate)
    np.testing.assert_allclose(cube.read()[0, 0], table[np.isin(table[:, 0], NM), 1] / 2, rtol=1e-6)
