"""Ids go by the places of a tray, however it lies and whatever is missing from it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cubelens
from cubelens.engine.geometry import Geometry
from cubelens.engine.selection.objects import Layout
from cubelens.engine.selection.segmentation import by_outlines
from cubelens.engine.selection.settings import OutlineSettings
from tests.trays import tray_image, tray_scene

SETTINGS = OutlineSettings(least_area=20)


def find(image, layout=None):
    return by_outlines("t", image > 0, SETTINGS, Geometry(), layout or Layout())


def places_by_id(objects, image):
    """The true places that each object which is not in doubt covers."""
    covered = (np.unique(image[objects.labels == number]).tolist() for number in range(1, len(objects.ids) + 1))
    return {name: own for name, own in zip(objects.ids, covered, strict=True) if name not in objects.doubts}


def expected(count, *without):
    return {f"t_{place:02}": [place] for place in range(1, count + 1) if place not in without}


@pytest.mark.parametrize("degrees", [0, 5, -12, 20, -20])
def test_rows_follow_the_axes_of_a_tray_that_lies_askew(degrees):
    image = tray_image(8, 12, degrees=degrees, jitter=0.08)
    objects = cubelens.find_objects(tray_scene(image, np.linspace(0.2, 0.6, 96)))
    assert objects.ids == [f"array_{place:02}" for place in range(1, 97)]
    np.testing.assert_array_equal(objects.labels, image)


@pytest.mark.parametrize("stretch", [0.7, 1.6])
def test_pixels_need_not_be_square(stretch):
    image = tray_image(3, 6, degrees=14, stretch=stretch)
    assert places_by_id(find(image), image) == expected(18)


@given(st.integers(2, 6), st.integers(3, 7), st.floats(-20, 20), st.integers(0, 10**6))
def test_a_gap_and_a_touching_pair_shift_no_id(rows, columns, degrees, seed):
    rng = np.random.default_rng(seed)
    touching = int(rng.integers(rows) * columns + rng.integers(1, columns))
    # With fewer rows, a whole column could be left without a single seed of its own.
    others = sorted(set(range(1, rows * columns + 1)) - {touching, touching + 1})
    missing = rng.choice(others, int(rows > 2)).tolist()
    image = tray_image(rows, columns, degrees=degrees, missing=missing, touching=touching, jitter=0.06, seed=seed)
    objects = find(image)
    assert places_by_id(objects, image) == expected(rows * columns, *missing, touching, touching + 1)
    assert list(objects.doubts) == [f"t_{touching:02}+{touching + 1:02}"]


@pytest.mark.parametrize(
    ("rows", "columns", "missing", "touching"),
    [
        (1, 7, [4], None),
        (1, 7, [], 1),
        (7, 1, [3], None),
        (3, 5, [3, 8, 13], None),
        (4, 4, [14, 15, 16], None),
        (3, 4, [1, 5], None),
    ],
)
def test_single_rows_empty_columns_and_a_last_row_that_has_only_begun(rows, columns, missing, touching):
    image = tray_image(rows, columns, missing=missing, touching=touching, degrees=4)
    pair = (touching, touching + 1) if touching else ()
    assert places_by_id(find(image), image) == expected(rows * columns, *missing, *pair)


def test_a_crumb_a_panel_and_a_broken_seed_take_no_other_seeds_id():
    image = tray_image(3, 4, pitch=30)
    y, x = np.argwhere(image == 6).mean(axis=0).astype(int)
    image[y - 12 : y + 12, x - 1 : x + 1] = 0
    image[4:9, 4:9], image[y - 15 : y + 15, 8:28] = 98, 99
    objects = find(image)
    assert places_by_id(objects, image) == expected(12, 6)
    assert list(objects.doubts) == ["t_06_part_1", "t_06_part_2", "t_stray_1", "t_stray_2"]


def test_a_seed_that_the_edge_cuts_is_in_doubt():
    image = tray_image(3, 4, degrees=19)
    image = image[np.flatnonzero(image.any(axis=1))[0] + 4 :]
    assert find(image).doubts == {"t_01": "The edge of the scan cuts it off."}


@pytest.mark.parametrize(("missing", "is_known"), [([9, 10, 11, 12], True), ([1, 2, 3, 4], False), ([4, 8, 12], False)])
def test_a_tray_with_an_empty_side_is_numbered_only_if_that_shifts_no_id(missing, is_known):
    image = tray_image(3, 4, missing=missing)
    assert places_by_id(find(image, find(tray_image(3, 4)).layout), image) == (
        expected(12, *missing) if is_known else {}
    )


@given(st.integers(0, 10**6))
def test_scattered_seeds_all_get_an_id_of_their_own(seed):
    rng, image = np.random.default_rng(seed), np.zeros((150, 150), int)
    for number, (y, x) in enumerate(rng.integers(2, 140, (rng.integers(12, 40), 2)), 1):
        if not image[y - 2 : y + 9, x - 2 : x + 9].any():
            image[y : y + 7, x : x + 7] = number
    objects = find(image)
    assert (len(set(objects.ids)), objects.doubts) == (len(np.unique(image)) - 1, {})
