"""The default mask removes what fills the border, whatever colour the samples have."""

import numpy as np
import pytest
from scipy import ndimage

import cubelens
from cubelens.engine.demo.writing import TRAYS
from tests.helpers import demo_truth
from tests.trays import POSITIONS, tray_image

COLOURS = {
    "green": 0.06 + 0.5 / (1 + np.exp(-30 * (POSITIONS - 0.5))),
    "brown": 0.05 + 0.3 * POSITIONS,
    "blue": 0.5 - 0.4 * POSITIONS,
    "grey": np.full(16, 0.45),
    "white": np.full(16, 0.9),
    "black": np.full(16, 0.05),
}


def foreground(cube):
    return cubelens.find_objects(cube, least_area=20).labels > 0


@pytest.mark.parametrize("background", ["black", "white", "blue"])
def test_samples_of_any_colour_on_any_background_in_uneven_light(background):
    image = tray_image(3, 5, pitch=24)
    samples = [spectrum for name, spectrum in COLOURS.items() if name != background]
    scene = np.array([COLOURS[background], *samples * 3])[image]
    scene *= (1 - 0.5 * np.exp(-((np.arange(len(image)) - 70) ** 2) / 800))[:, None, None]
    scene += np.random.default_rng(0).normal(0, 0.004, scene.shape)
    np.testing.assert_array_equal(foreground(scene), image > 0)


def test_blurred_edges_are_cut_near_their_middle():
    image = tray_image(2, 3, pitch=50) > 0
    cover = ndimage.gaussian_filter(image.astype(float), 1)[..., None]
    scene = cover * COLOURS["green"] + (1 - cover) * COLOURS["black"]
    assert foreground(scene).sum() == pytest.approx(image.sum(), rel=0.06)


def test_rectangular_samples_are_kept():
    scene = np.tile(COLOURS["black"], (60, 150, 1))
    for number, name in enumerate(["green", "green", "green", "grey"]):
        scene[20:40, 10 + 35 * number : 35 + 35 * number] = COLOURS[name]
    np.testing.assert_array_equal(foreground(scene), scene[..., -1] > 0.05)


def test_a_mask_of_ones_own_is_respected_and_an_empty_belt_has_no_objects():
    belt = cubelens.open_cube(np.random.default_rng(0).normal(0.05, 0.003, (60, 60, 16)))
    assert cubelens.find_objects(belt).ids == []
    inside = np.pad(np.ones((20, 20), bool), 20)
    np.testing.assert_array_equal(cubelens.find_objects(belt.with_mask(inside)).labels, inside)


@pytest.mark.parametrize("name", TRAYS[:2])
def test_the_demos_leaves_keep_their_lesions_and_lose_their_tape(demo, name):
    np.testing.assert_array_equal(cubelens.find_objects(demo / name).labels, demo_truth(demo, name, "leaves"))


@pytest.mark.parametrize(
    ("scene", "background", "samples"),
    [("chicken", [1], range(2, 8)), ("salami", [], [1, 2]), ("sorghum", [1], [2, 3, 4])],
)
def test_real_scenes(data, scene, background, samples):
    stored = np.load(data / "scenes" / f"{scene}.npz")
    inside, truth = foreground(stored["cube"]), stored["truth"]
    assert inside[np.isin(truth, samples)].mean() > 0.98
    assert min(inside[truth == label].mean() for label in samples) > 0.9
    assert all(inside[truth == label].mean() < 0.02 for label in background)
    assert inside.mean() < 0.35


def test_a_real_kernel_is_one_object(data):
    objects = cubelens.find_objects(data / "maize_kernel")
    assert (len(objects.ids), objects.labels[15, 20], objects.labels[0, 0]) == (1, 1, 0)
