"""Ids go by the places of a tray, however it lies and whatever is missing from it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cubelens
from cubelens.engine.core.geometry import Geometry
from cubelens.engine.selection.objects import Layout
from cubelens.engine.selection.segmentation import find_by_outlines
from cubelens.engine.selection.settings import OutlineSettings
from tests.trays import tray_image, tray_scene

SETTINGS = OutlineSettings(least_area=20)


def find(image, layout=None):
    return find_by_outlines("t", image > 0, SETTINGS, Geometry(), layout or Layout())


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
        (2, 3, [], 2),
        (2, 3, [2, 3], None),
        (1, 7, [], 1),
        (7, 1, [3], None),
        (4, 4, [14, 15, 16], None),
        (3, 4, [1, 5], None),
    ],
)
def test_single_rows_and_a_last_row_that_has_only_begun(rows, columns, missing, touching):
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


@pytest.mark.parametrize(
    ("missing", "is_known"), [([9, 10, 11, 12], True), ([1, 2, 3, 4], False), ([4, 8, 12], False), ([2, 6, 10], False)]
)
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


def laid_by_hand(rows, sizes=None):
    """`rows` hold the positions along them."""
    y, x = np.indices((60 * len(rows) + 20, 300))
    centres = [(40 + 60 * row, along) for row, own in enumerate(rows) for along in own]
    image = np.zeros(y.shape, int)
    for number, ((line, sample), size) in enumerate(zip(centres, sizes or [1] * len(centres), strict=True), 1):
        image[np.hypot((y - line) / 18, (x - sample) / 9) < size] = number
    return image


@pytest.mark.parametrize(
    ("rows", "sizes"),
    [
        ([range(40, 241, 50), range(65, 241, 50), range(40, 241, 50)], None),
        ([range(65, 191, 50), range(40, 191, 50)], None),
        ([[45, 80, 131, 170, 203], [60, 108, 160, 205, 255], [42, 90, 124, 175, 222]], None),
        ([[30, 62, 110, 165, 200, 250]], None),
        ([[40, 80, 120, 200, 240, 280]] * 3, None),
        ([range(40, 251, 70)] * 3, [1, 0.8, 0.8, 1.3, 0.7, 1, 1.5, 1.4, 0.8, 1.4, 1.4, 1]),
    ],
)
def test_staggered_uneven_and_unequal_samples_are_simply_counted(rows, sizes):
    image = laid_by_hand(rows, sizes)
    assert places_by_id(find(image), image) == expected(image.max())


def test_a_crumb_in_step_with_a_full_tray_makes_no_column():
    image = tray_image(4, 7, missing=[1, 8, 15])
    assert list(find(image).doubts) == ["t_stray_1"]


def test_too_few_samples_for_a_known_tray_get_no_number():
    assert (
        places_by_id(find(image := tray_image(3, 4, missing=range(2, 12)), find(tray_image(3, 4)).layout), image) == {}
    )


def test_a_dead_column_cuts_no_seed_in_two():
    scene = tray_scene(image := tray_image(3, 4), np.linspace(0.2, 0.6, 12))
    scene[:, 48] = np.nan
    assert len(cubelens.find_objects(scene).ids) == image.max()
