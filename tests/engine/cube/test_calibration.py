"""References are found by name, and turn raw counts into reflectance."""

import tracemalloc

import numpy as np
import pytest

import cubelens
from cubelens import CubelensError
from cubelens.engine.preparation.bands import kept_bands
from cubelens.engine.preparation.settings import PreparationSettings
from tests.helpers import AXES, write_capture, write_envi

SHAPE = (3, 4, 5)


def flat(folder, name, count, shape=SHAPE, **fields):
    return write_envi(folder / name, np.full(shape, count), **fields)


def test_maize_reflectance_and_noisy_bands(data):
    cube = cubelens.open_cube(data / "maize_kernel")
    np.testing.assert_allclose(cube.read()[15, 20, [100, 300, 500]], [0.194376, 0.835424, 0.837545], atol=1e-6)
    assert np.flatnonzero(kept_bands(cube, PreparationSettings())).tolist() == list(range(48, 574))


def test_fx10_reflectance(data):
    cube = cubelens.open_cube(data / "fx10" / "scan01")
    np.testing.assert_allclose(cube.read()[1, 500, [50, 200, 400]], [0.608084, 0.570088, 0.388614], atol=1e-6)
    assert not np.isnan(cube.read()).any()


@pytest.mark.parametrize("interleave", AXES)
def test_each_column_and_band_has_its_own_references(tmp_path, interleave):
    rng = np.random.default_rng(0)
    scan, white, dark = (
        rng.integers(*span, (n, 4, 5)) for span, n in (((50, 3500), 3), ((2500, 3000), 9), ((90, 110), 2))
    )
    write_envi(tmp_path / "WHITEREF_a", white, interleave="bsq")
    write_envi(tmp_path / "DARKREF_a", dark, ">i2")
    values = cubelens.open_cube(write_envi(tmp_path / "a", scan, interleave=interleave)).read()
    np.testing.assert_allclose(values, (scan - dark.mean(0)) / (white.mean(0) - dark.mean(0)), rtol=1e-6)
    assert values.max() > 1


@pytest.mark.parametrize(
    "exposure",
    [lambda t: {"tint": t}, lambda t: {";Exposure_(ms)": t}, lambda t: {"description": [f"Integration time = {t}"]}],
)
def test_exposures_and_panel(tmp_path, exposure):
    for name, count, time in (("WHITEREF_a", 2050, 10), ("WHITEDARKREF_a", 50, 10), ("DARKREF_a", 100, 20)):
        flat(tmp_path, name, count, **exposure(time))
    cube = cubelens.open_cube(flat(tmp_path, "a", 1100, **exposure(20)), panel=0.5)
    np.testing.assert_allclose(cube.read(), 0.125)


@pytest.mark.parametrize(
    ("scan", "white", "dark", "suffix"),
    [
        ("raw_0", "whiteReference", "darkReference", ""),
        ("data", "whiteReference", "darkReference", ".bin"),
        ("leaf", "White_2024", "Dark_2024", ".raw"),
        ("leaf", "white board", "dark lid", ".raw"),
    ],
)
def test_references_are_found_by_name(tmp_path, scan, white, dark, suffix):
    flat(tmp_path, white, 2100, (1, 4, 5), suffix=suffix)
    flat(tmp_path, dark, 100, (1, 4, 5), suffix=suffix)
    flat(tmp_path, scan, 600, suffix=suffix)
    np.testing.assert_allclose(cubelens.open_cube(tmp_path).read(), 0.25)


def test_each_scan_in_a_shared_folder_gets_its_own_references(tmp_path):
    for name, white in (("a", 1100), ("b", 2100)):
        flat(tmp_path, f"WHITEREF_{name}", white)
        flat(tmp_path, f"DARKREF_{name}", 100)
        flat(tmp_path, name, 600)
    assert [cubelens.open_cube(tmp_path / f"{name}.hdr").read()[0, 0, 0] for name in "ab"] == [0.5, 0.25]
    assert cubelens.open_cube(flat(tmp_path, "c", 600)).quantity == "counts"
    with pytest.raises(CubelensError, match="holds 3 scans"):
        cubelens.open_cube(tmp_path)


def test_two_possible_whites_are_asked_about(tmp_path):
    scan, whites = flat(tmp_path, "a", 600), [flat(tmp_path, f"white_{n}", 1200 * n) for n in (1, 2)]
    flat(tmp_path, "dark", 0)
    with pytest.raises(CubelensError, match=r"white_1\.hdr, white_2\.hdr"):
        cubelens.open_cube(scan)
    np.testing.assert_allclose(cubelens.open_cube(scan, white=whites[1]).read(), 0.25)


def test_samples_that_are_only_called_white_or_dark_are_no_references(tmp_path):
    scene = np.random.default_rng(0).integers(200, 3000, (10, 4, 5))
    scan = write_envi(tmp_path / "milk_chocolate", scene)
    write_envi(tmp_path / "white_chocolate", scene[::-1])
    np.testing.assert_array_equal(cubelens.open_cube(scan).read(), scene)
    write_envi(tmp_path / "dark_chocolate", scene // 5)
    np.testing.assert_array_equal(cubelens.open_cube(scan).read(), scene)


def test_reflectance_is_not_calibrated_again(tmp_path):
    flat(tmp_path, "white", 3000)
    flat(tmp_path, "dark", 100)
    for scan in (flat(tmp_path, "a", 0.5, dtype="<f4"), flat(tmp_path, "b", 5000, reflectance_scale_factor=10000)):
        cube = cubelens.open_cube(scan)
        np.testing.assert_array_equal(cube.read(), 0.5)
        assert "already calibrated" in " ".join(cube.notes)


def test_references_that_do_not_fit_are_refused(tmp_path):
    scan = flat(tmp_path, "a", 600, wavelength=range(400, 900, 100))
    for white, message in (
        (flat(tmp_path, "w1", 3000, (3, 16, 5)), "16 columns, but a has 4"),
        (flat(tmp_path, "w2", 3000, (3, 4, 7)), "7 bands, but a has 5"),
        (flat(tmp_path, "w3", 3000, wavelength=range(900, 1400, 100)), "900–1300 nm"),
    ):
        with pytest.raises(CubelensError, match=message):
            cubelens.open_cube(scan, white=white)
    with pytest.raises(CubelensError, match="swapped"):
        cubelens.open_cube(scan, white=flat(tmp_path, "w4", 100), dark=flat(tmp_path, "d", 3000))


def test_a_dead_element_is_invalid(tmp_path):
    white, scan = np.full(SHAPE, 3000), np.full(SHAPE, 1550)
    white[:, 1, 2], scan[:, 1, 2] = 101, 150
    write_envi(tmp_path / "white", white)
    flat(tmp_path, "dark", 100)
    cube = cubelens.open_cube(write_envi(tmp_path / "a", scan))
    np.testing.assert_array_equal(cube.read(), np.where(white == 101, np.nan, 0.5))
    assert "1 dead detector element" in " ".join(cube.notes)


@pytest.mark.parametrize(("white", "ceiling"), [(3000, 4095), (12000, 16383), (48000, 65520)])
def test_saturation_is_judged_on_raw_counts(tmp_path, white, ceiling):
    scan = np.full((40, 4, 5), white // 2)
    scan[0, 0, :2] = ceiling, ceiling - 16
    flat(tmp_path, "white", white)
    values = cubelens.open_cube(write_envi(tmp_path / "a", scan)).read()
    np.testing.assert_array_equal(np.isnan(values), scan == ceiling)


def test_a_stated_ceiling_and_a_saturated_white(tmp_path):
    white = np.full(SHAPE, 3000)
    white[1, 2, 3] = 4095
    write_envi(tmp_path / "white", white)
    scan = np.broadcast_to([100, 1000, 2000, 2500, 3600], SHAPE)
    header = write_envi(tmp_path / "a", scan)
    np.testing.assert_array_equal(np.isnan(cubelens.open_cube(header).read()[1]), white[1] == 4095)
    stated = cubelens.open_cube(header, saturation=3500).read()
    np.testing.assert_array_equal(np.isnan(stated[1]), (white[1] == 4095) | (scan[1] > 3500))


def test_without_references_only_a_pile_at_the_top_is_saturation(tmp_path):
    counts = np.random.default_rng(0).integers(0, 4090, (20, 20, 5))
    counts[0, 0, 0] = 4095
    assert not np.isnan(cubelens.open_cube(write_envi(tmp_path / "a", counts)).read()).any()
    counts[5:10, 5:10] = 4095
    np.testing.assert_array_equal(
        np.isnan(cubelens.open_cube(write_envi(tmp_path / "b", counts)).read()), counts == 4095
    )


def test_a_frame_camera_is_calibrated_pixel_by_pixel(tmp_path):
    white = np.random.default_rng(0).integers(2500, 3000, SHAPE) * np.array([1, 0.8, 0.6])[:, None, None] // 2 * 2
    write_envi(tmp_path / "white", white)
    flat(tmp_path, "dark", 100)
    cube = cubelens.open_cube(write_envi(tmp_path / "a", (white + 100) / 2), per_pixel=True)
    np.testing.assert_allclose(cube.read(), 0.5)
    np.testing.assert_allclose(cube.read(slice(1, 2), slice(2, 4), slice(1, 3)), 0.5)


def test_long_references_are_averaged_in_bounded_memory(tmp_path):
    def peak(lines):
        flat(tmp_path / str(lines), "white", 3000, (lines, 200, 100))
        header = flat(tmp_path / str(lines), "a", 1500, (5, 200, 100))
        tracemalloc.start()
        np.testing.assert_array_equal(cubelens.open_cube(header).read(), 0.5)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(1200) < 1.2 * peak(200)


def test_a_capture_may_have_an_id_that_looks_like_a_reference(tmp_path):
    for name in ("white_01", "white_calcite", "dark_calf_leather"):
        write_capture(tmp_path, np.full(SHAPE, 0.5), name, noise=0)
        np.testing.assert_allclose(cubelens.open_cube(tmp_path / name).read(), 0.5)


def test_even_samples_called_white_and_dark_are_told_by_the_lamp_in_the_dark(tmp_path):
    lamp = np.broadcast_to([500, 2000, 3000, 2000, 500], SHAPE)
    for name, share in (("white_chocolate", 0.8), ("dark_chocolate", 0.1), ("milk_chocolate", 0.3)):
        header = write_envi(tmp_path / name, 100 + share * lamp)
    assert cubelens.open_cube(header).quantity == "counts"
    flat(tmp_path / "b", "red_1", 600)
    flat(tmp_path / "b", "white_1", 3000)
    assert len(cubelens.cluster(tmp_path / "b", 1).scans) == 2


def test_reflectance_in_percent_or_named_so_is_not_calibrated_again(tmp_path):
    flat(tmp_path, "white", 3000)
    flat(tmp_path, "dark", 100)
    np.testing.assert_array_equal(cubelens.open_cube(flat(tmp_path, "a", 45.5, dtype="<f4")).read(), 45.5)
    np.testing.assert_array_equal(cubelens.open_cube(flat(tmp_path, "REFLECTANCE_b", 4540)).read(), 4540)


def test_where_the_white_misses_its_panel_it_is_not_used(tmp_path):
    white = np.full((20, 10, 5), 3100)
    white[:8] = white[:, 8:] = 400
    write_envi(tmp_path / "white", white)
    flat(tmp_path, "dark", 100, (4, 10, 5))
    cube = cubelens.open_cube(flat(tmp_path, "a", 1600, (3, 10, 5)))
    np.testing.assert_array_equal(cube.read()[0, :, 0], [0.5] * 8 + [np.nan] * 2)
    assert sum("panel" in note for note in cube.notes) == 2


def test_exposures_with_units(tmp_path):
    flat(tmp_path, "white", 2000, tint="10 ms")
    np.testing.assert_allclose(cubelens.open_cube(flat(tmp_path, "a", 1000, tint="20000 us")).read(), 0.25)


def test_a_scan_of_the_panel_reads_as_its_certificate(tmp_path):
    white, again = (flat(tmp_path, name, 3000, (3, 4, 3), wavelength=[400, 700, 1000]) for name in ("board", "again"))
    (tmp_path / "panel.txt").write_text("nm\t%R\n400\t99\n600\t96\n800\t94\n1000\t90\n")
    for panel in ([0.99, 0.95, 0.90], tmp_path / "panel.txt"):
        np.testing.assert_allclose(
            cubelens.open_cube(again, white, panel=panel).read()[1, 2], [0.99, 0.95, 0.9], rtol=1e-6
        )


@pytest.mark.parametrize(("columns", "white_file"), [(slice(None), False), (slice(0, 2), True), (slice(0, 2), False)])
def test_a_white_region_in_the_scene(tmp_path, columns, white_file):
    """Only a strip across the scan, or a white reference as well, can even out the columns."""
    gains = np.array([1, 1, 0.8, 0.6])[:, None] * np.linspace(2000, 3000, 5)
    region = np.zeros((10, 4), bool)
    region[2:5, columns] = True
    flat(tmp_path, "dark", 100)
    if white_file:
        write_envi(tmp_path / "white", np.broadcast_to(100 + 0.5 * gains, SHAPE))  # under a dimmer lamp
    header = write_envi(tmp_path / "a", 100 + np.where(region, 0.9, 0.3)[..., None] * gains, "<f4")
    values = cubelens.open_cube(header, white_region=region, panel=0.9).read()
    evened = white_file or region[2].all()
    np.testing.assert_allclose(values[region], 0.9, rtol=1e-5)
    np.testing.assert_allclose(values[8, :, 2], 0.3 * np.array([1, 1, 1, 1] if evened else [1, 1, 0.8, 0.6]), rtol=1e-5)


def test_calibration_tables_are_dropped_and_made_again_but_never_from_changed_files(tmp_path):
    cubes = [cubelens.open_cube(write_capture(tmp_path, np.full(SHAPE, 0.5), f"s{n}", seed=n)) for n in range(4)]
    first = cubes[0].read()
    for cube in cubes[1:]:
        cube.read()
    np.testing.assert_array_equal(cubes[0].read(), first)
    flat(tmp_path / "s1" / "capture", "WHITEREF_s1", 1000)
    with pytest.raises(CubelensError, match=r"WHITEREF_s1\.raw has changed"):
        cubes[1].read()


def test_a_frame_cameras_dark_alone_is_taken_pixel_by_pixel(tmp_path):
    dark = np.random.default_rng(0).integers(50, 250, SHAPE)
    write_envi(tmp_path / "dark", dark)
    header = write_envi(tmp_path / "a", dark + 1000)
    np.testing.assert_array_equal(cubelens.open_cube(header, per_pixel=True).read(), 1000)
    with pytest.raises(CubelensError, match="cannot be combined"):
        cubelens.open_cube(header, per_pixel=True, white_region=np.ones(SHAPE[:2]))


def test_each_of_two_detectors_has_its_own_exposure(tmp_path):
    for name, level, times in (("a", 500, (20, 4)), ("WHITEREF_a", 1000, (10, 8))):
        write_envi(tmp_path / name, np.full((2, 3, 5), level), vimg1=[1, 2], tint1=times[0], tint2=times[1])
    np.testing.assert_allclose(cubelens.open_cube(tmp_path).read()[0, 0], [0.25, 0.25, 1, 1, 1])
