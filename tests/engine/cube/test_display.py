"""A cube's bands are chosen, read and painted for display."""

import numpy as np
import pytest

import cubelens
from cubelens.engine.cube import display
from tests.helpers import AXES, striped_scene, write_envi


@pytest.mark.parametrize(
    ("fields", "bands", "true_colour"),
    [
        ({"wavelength": range(400, 800, 10)}, (23, 14, 6), True),
        ({"wavelength": range(790, 390, -10)}, (16, 24, 32), True),
        ({"wavelength": range(1000, 1400, 10), "default_bands": [30, 20, 10]}, (29, 19, 9), False),
        ({"wavelength": range(1000, 1400, 10), "default_bands": [1300, 1200, 1100]}, (32, 18, 4), False),
        ({}, (32, 18, 4), False),
    ],
)
def test_the_composite_is_true_colour_where_the_wavelengths_allow(tmp_path, fields, bands, true_colour):
    cube = cubelens.open_cube(write_envi(tmp_path / "a", np.ones((2, 2, 40)), **fields))
    assert display.choose_composite(cube, np.ones(40, bool)) == display.Composite(bands, true_colour)


@pytest.mark.parametrize("interleave", AXES)
def test_a_window_of_a_band_is_read_in_pieces(tmp_path, monkeypatch, interleave):
    monkeypatch.setattr(display, "READ_VALUES", 1500)
    values = striped_scene()[0].astype("f4")
    cube = cubelens.open_cube(write_envi(tmp_path / "a", values, "<f4", interleave))
    window = slice(3, 23, 2), slice(5, 30, 2)
    np.testing.assert_array_equal(display.read_bands(cube, slice(7, 8), window), values[(*window, 7)])


def test_painting_clips_and_leaves_invalid_pixels_transparent():
    greys = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 3, axis=1)
    picture = display.paint(np.array([[-1, 1.5, 9, np.nan]]), (1, 2), greys)
    assert picture[0, :, ::3].tolist() == [[0, 255], [127, 255], [255, 255], [0, 0]]
