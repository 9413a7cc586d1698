"""The clustering methods find exact winners and give one result for one seed."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError
from cubelens.engine.core.errors import Cancelled
from cubelens.engine.core.progress import Progress
from cubelens.engine.prototypes.objective import Prototypes
from tests.helpers import (
    ANY_SIGN,
    AXES,
    MEASURES,
    METHODS,
    material_spectra,
    plain_cost,
    striped_scene,
    write_capture,
    write_envi,
)


def plain_costs(model, measure_id, cube):
    x = cube.reshape(-1, cube.shape[2]).astype(float)
    level = x.mean(axis=1, keepdims=True)
    floored = np.maximum(x, 1e-3 * level) if measure_id not in ANY_SIGN else x
    brightness = model.beta * (np.log(level) - model.prototypes.log_levels) ** 2
    return plain_cost(measure_id, floored, model.prototypes.spectra) + brightness


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("measure", MEASURES)
def test_every_combination_finds_clear_materials(measure, method):
    cube, truth = striped_scene(4)
    run = cubelens.cluster(cube, clusters=4, measure=measure, method=method)
    assert adjusted_rand_score(truth.ravel(), run.labels.ravel()) == 1
    for label, (mean, spread) in enumerate(zip(run.model.means, run.model.spreads, strict=True), 1):
        np.testing.assert_allclose(
            [mean, spread], [f(cube[run.labels == label], axis=0) for f in (np.mean, np.std)], atol=1e-6
        )
    assert (np.diff(run.model.means.mean(axis=1)) > 0).all()


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("closeness", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("brightness", [0, 0.1])
def test_winners_equal_the_plain_double_precision_formula(measure, closeness, brightness):
    """Two tight groups of prototypes, so that no common centre rescues single precision."""
    rng = np.random.default_rng(0)
    bases = 3000 * material_spectra(2, 200)
    cube = (bases[rng.integers(2, size=(40, 50))] * rng.normal(1, 0.01, (40, 50, 200))).astype(np.float32)
    cube[0, :, :3] = -5
    model = cubelens.cluster(cube, 8, measure, brightness=brightness).model
    spectra = np.repeat(bases, 4, axis=0) * rng.normal(1, closeness, (8, 200))
    model = replace(model, prototypes=Prototypes(spectra, np.log(spectra.mean(axis=1))))
    expected = plain_costs(model, measure, cube).argmin(axis=1) + 1
    assert len(np.unique(expected)) >= 6
    np.testing.assert_array_equal(model.apply(cube).labels.ravel(), expected)


@pytest.mark.parametrize("measure", MEASURES)
def test_memberships_follow_the_fuzzy_formula(measure):
    cube, _ = striped_scene(3)
    run = cubelens.cluster(cube, 4, measure)
    inverse = 1 / plain_costs(run.model, measure, cube)
    np.testing.assert_allclose(
        run.memberships().reshape(-1, 4), inverse / inverse.sum(axis=1, keepdims=True), atol=1e-6
    )
    cube[0, 0] = np.nan
    assert not run.model.apply(cube).memberships()[0, 0].any()


@pytest.mark.parametrize("method", ["neural-gas", "median-fuzzy-c-means"])
def test_one_seed_gives_one_result_for_any_interleave_and_thread_count(tmp_path, monkeypatch, method):
    rng = np.random.default_rng(0)
    cube = rng.dirichlet(np.ones(4), (330, 160)) @ material_spectra(4, 96)  # no clear groups: any slip shows
    cube[rng.random(cube.shape) < 0.001] = 2
    runs = []
    for interleave, threads in zip(AXES, "125", strict=True):
        monkeypatch.setenv("CUBELENS_THREADS", threads)
        runs.append(
            cubelens.cluster(write_capture(tmp_path / interleave, cube, interleave=interleave), 9, method=method)
        )
    for other in runs[1:]:
        np.testing.assert_array_equal(other.labels, runs[0].labels)
        np.testing.assert_array_equal(other.model.prototypes.spectra, runs[0].model.prototypes.spectra)
    assert (cubelens.cluster(tmp_path / "bil", 9, method=method, seed=1).labels != runs[0].labels).any()


@pytest.mark.parametrize("measure", ["gamma", "kl", "spectral-angle"])
def test_without_brightness_shade_changes_no_label(measure):
    cube, _ = striped_scene(3)
    run = cubelens.cluster(cube, 5, measure, brightness=0)
    shade = np.random.default_rng(0).uniform(0.3, 3, (*cube.shape[:2], 1))
    np.testing.assert_array_equal(run.model.apply(cube * shade).labels, run.labels)


def test_brightness_parts_materials_of_one_shape():
    cube, truth = striped_scene(3)
    cube[:, :10] = 0.15 * cube[:, 10:20]
    assert adjusted_rand_score(truth.ravel(), cubelens.cluster(cube, 3).labels.ravel()) == 1
    assert adjusted_rand_score(truth.ravel(), cubelens.cluster(cube, 3, brightness=0).labels.ravel()) < 0.8


def test_one_noisy_band_does_not_split_an_even_area():
    rng, shapes = np.random.default_rng(0), material_spectra(3, 60)
    truth = np.broadcast_to(np.digitize(np.arange(100), [70, 85]), (60, 100))
    cube = np.array([shapes[0], shapes[2], 0.94 * shapes[2] + 0.06 * shapes[1]])[truth]
    cube += rng.normal(size=cube.shape) * np.where(np.arange(60) == 0, 0.2 * (truth[..., None] == 0) + 0.002, 0.002)
    scores = [
        adjusted_rand_score(truth.ravel(), cubelens.cluster(cube, 3, ignore_noise=on).labels.ravel())
        for on in (True, False)
    ]
    assert scores[0] > 0.99 > 0.6 > scores[1]


def test_fuzzy_c_means_reaches_the_classic_fixed_point():
    x = np.random.default_rng(0).normal(size=(900, 3)) + 3 * np.repeat(np.eye(3), 300, axis=0) + 10
    centres = x[[0, 300, 600]]
    for _ in range(200):
        u = 1 / cdist(x, centres, "sqeuclidean").clip(1e-12)
        h = (u / u.sum(axis=1, keepdims=True)) ** 2
        centres = h.T @ x / h.sum(axis=0)[:, None]
    ours = cubelens.cluster(x[None], 3, "euclidean", method="fuzzy-c-means").model.prototypes.spectra
    assert cdist(ours, centres).min(axis=0).max() < 0.01


def test_median_fuzzy_c_means_takes_the_pixel_of_least_weighted_cost():
    cube, _ = striped_scene(3, noise=0.05)
    run = cubelens.cluster(cube, 3, "euclidean", method="median-fuzzy-c-means")
    x, u = cube.reshape(-1, 40), run.memberships().reshape(-1, 3).astype(float)
    np.testing.assert_array_equal(run.model.prototypes.spectra, x[(u.T**2 @ cdist(x, x, "sqeuclidean")).argmin(axis=1)])


def test_euclidean_k_means_is_as_good_as_scikit_learn(data):
    x = cubelens.open_cube(data / "jasper").read().astype(float)
    run = cubelens.cluster(x, 8, "euclidean", method="k-means", small_materials=False)
    cost = np.sum((x - run.model.prototypes.spectra[run.labels - 1]) ** 2)
    assert cost < 1.02 * KMeans(8, n_init=3, random_state=0).fit(x.reshape(-1, 198)).inertia_


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9), st.integers(1, 40)),
    content=st.sampled_from(["random", "flat", "two", "nan", "zero", "holes", "signed", "huge", "tiny"]),
    clusters=st.integers(1, 8),
    measure=st.sampled_from(MEASURES),
    method=st.sampled_from(METHODS),
)
def test_awkward_cubes_give_sound_labels_or_a_clear_error(shape, content, clusters, measure, method):
    rng = np.random.default_rng(0)
    x = rng.uniform(0.1, 1, shape)
    cube = {
        "random": x,
        "flat": 0 * x + 1,
        "two": np.where(x[..., :1] > 0.5, x[0, 0], x[0, 0, ::-1]),
        "nan": x * np.nan,
        "zero": 0 * x,
        "holes": np.where(x < 0.15, np.nan, x),
        "signed": x - 0.55,
        "huge": (x * 1e30).astype(np.float32),
        "tiny": (x * 1e-30).astype(np.float32),
    }[content]
    try:
        run = cubelens.cluster(cube, clusters, measure, method=method)
    except CubelensError:
        assert content in ("nan", "zero", "signed", "holes") or shape[0] * shape[1] < clusters or shape[2] == 1
        return
    assert set(np.unique(run.labels)) - {0} == set(range(1, len(run.model.legend) + 1))
    assert len(run.model.legend) <= {"flat": 1, "two": 2}.get(content, clusters)
    np.testing.assert_allclose(run.memberships().sum(axis=2), run.labels > 0, atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"clusters": 0}, "from 1 to 250, not 0"),
        ({"clusters": 2.5}, "whole number"),
        ({"method": "dbscan"}, "neural-gas, k-means"),
        ({"seed": -1}, "Seed"),
        ({"sead": 1}, "no setting sead"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(CubelensError, match=message):
        cubelens.cluster(np.ones((4, 4, 4)), **settings)


def test_progress_rises_to_the_end():
    cube, fractions = striped_scene(3)[0], []
    cubelens.cluster(cube, progress=Progress(lambda fraction, _: fractions.append(fraction)))
    assert (np.diff(fractions) > -1e-9).all()
    assert fractions[-1] == pytest.approx(1)


@pytest.mark.parametrize("when", [0, 0.1, 0.3, 0.5])
def test_cancel_stops_at_the_next_report(when):
    late = []

    def listen(fraction, _):
        if fraction >= when:
            late.append(fraction)
            progress.cancel()

    progress = Progress(listen)
    with pytest.raises(Cancelled):
        cubelens.cluster(striped_scene(3)[0], progress=progress)
    assert len(late) == 1


def test_memory_does_not_grow_with_the_cube(tmp_path):
    block = 3000 * striped_scene(3, (100, 250, 100))[0]

    def peak(repeats):
        header = write_envi(tmp_path / str(repeats), np.tile(block.astype("u2"), (repeats, 1, 1)))
        tracemalloc.start()
        cubelens.cluster(header, 3)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(20) < 1.25 * peak(4)
