"""Each shortcut in labelling and fitting gives what the long way does."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import cubelens
from cubelens.engine.comparison.models import vote
from cubelens.engine.core import pca
from cubelens.engine.model.applying import label_together
from cubelens.engine.preparation.gaps import fill_gaps
from cubelens.engine.preparation.preparation import set_aside
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.transforms import product_with_snv, snv
from cubelens.engine.preparation.wide_bands import in_wide_bands
from cubelens.engine.prototypes.objective import Objective, Prototypes
from tests.helpers import real_scene, striped_scene, write_envi


@pytest.mark.parametrize(
    ("measure", "preparation"),
    [
        ("jensen-shannon", {}),
        ("kl", {}),
        ("spectral-angle", {}),
        ("euclidean", {"scaling": "snv"}),
        ("spectral-angle", {"smoothing": 9, "derivative": "second"}),
        ("euclidean", {"absorbance": True, "binning": 3}),
    ],
)
def test_labels_of_a_real_scene_are_those_of_double_precision(data, measure, preparation):
    cube = cubelens.open_cube(real_scene(data, "salinas_a")[0][..., 10:100].astype(np.float32) / 1e4)
    run = cubelens.cluster(cube, 12, measure, preparation=preparation, sample_size=1500)
    model, spectra = run.model, PreparedCube(cube, run.model.preparation).block(slice(None))
    x, level = spectra.as_float64(spectra.usable)
    costs = (
        model.measure.pairwise(x, model.prototypes.spectra)
        if not model.beta
        else Objective.of(model.measure, x, np.log(level), beta=model.beta).costs(model.prototypes)
    )
    assert spectra.values.dtype == np.float32
    np.testing.assert_array_equal(run.labels.ravel()[spectra.usable], costs.argmin(axis=1) + 1)


def test_nearly_equal_spectra_are_fitted_in_double_precision():
    scene, truth = striped_scene(3, noise=0)
    faint = 1 + 1e-4 * scene / scene.mean(axis=2, keepdims=True)
    labels = cubelens.cluster(faint, 3, brightness=0).labels
    assert len(set(zip(truth.ravel(), labels.ravel(), strict=True))) == labels.max() == 3


def test_models_that_share_a_pass_label_as_each_does_alone():
    trained, new = (cubelens.open_cube(striped_scene(count, noise=0.03)[0]) for count in (3, 4))
    models = [cubelens.cluster(trained, count, context=context).model for count, context in ((2, 0), (3, 2), (5, 0))]
    for model, together in zip(models, label_together(models, new), strict=True):
        (alone,) = model.apply(new).scans
        assert (together.packed, together.notes, together.unfamiliar) == (alone.packed, alone.notes, alone.unfamiliar)
    assert alone.unfamiliar


@given(arrays(np.uint8, (6, 20), elements=st.integers(0, 3)))
def test_the_vote_is_the_most_common_label(opinions):
    for own, label, votes in zip(opinions.T.tolist(), *vote(opinions), strict=True):
        counts = Counter(filter(None, own))
        best = own[0] and min(counts, key=lambda one, own=own, counts=counts: (-counts[one], one != own[0], one))
        assert (label, votes) == (best, own.count(best))


@given(arrays(bool, (5, 40), elements=st.sampled_from([False] * 9 + [True])), st.sampled_from("CF"))
def test_gaps_are_filled_as_by_interpolation(missing, order):
    x = np.asarray(np.where(missing, np.nan, np.random.default_rng(0).random(missing.shape)), order=order)
    bands, before = np.arange(40), x.copy()
    np.testing.assert_array_equal(fill_gaps(x), missing.sum(axis=1))
    for filled, own, gaps in zip(x, before, missing, strict=True):
        np.testing.assert_allclose(filled, own if gaps.sum() > 4 else np.interp(bands, bands[~gaps], own[~gaps]))


@pytest.mark.parametrize("spread", [1, 1e-7, 0])
def test_a_product_with_snv_needs_no_snv(spread):
    x, rows = 5 + spread * np.random.default_rng(0).random((9, 30)), np.random.default_rng(1).normal(size=(2, 30))
    truth = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True) if spread else 0 * x
    np.testing.assert_allclose(product_with_snv(rows, x), rows @ truth.T, atol=1e-5)
    np.testing.assert_allclose(snv(x), truth, atol=1e-6)


def test_the_scene_adapted_measure_of_many_bands_is_nearly_the_exact_one(monkeypatch):
    """Its last directions are noise, and so are a matter of chance. Spectra without noise hardly lie along them."""
    scene, clean = (striped_scene(4, (30, 40, 700), noise)[0] for noise in (0.02, 0))
    quick = cubelens.cluster(scene, 4, "scene-adapted").model.measure
    monkeypatch.setattr(pca, "MANY_BANDS", 1000)
    exact, x = cubelens.cluster(scene, 4, "scene-adapted").model.measure, clean[::9, ::7].reshape(-1, 700)
    np.testing.assert_allclose(quick.pairwise(x, x), d := exact.pairwise(x, x), atol=0.01 * d.max())


@given(st.integers(1, 90), st.sampled_from("CF"), st.sampled_from([1e-25, 1.0, 1e25]))
def test_wide_bands_are_the_means_of_neighbouring_bands(bands, order, scale):
    x = np.array(np.random.default_rng(bands).uniform(1, 2, (7, bands)) * scale, np.float32, order=order)
    groups = np.arange(bands) * min(bands, 12) // bands
    means = np.transpose([x[:, groups == group].mean(axis=1, dtype=float) for group in np.unique(groups)])
    np.testing.assert_allclose(in_wide_bands(x)[0], means, rtol=1e-6)
    units = means / np.linalg.norm(means, axis=1, keepdims=True)
    np.testing.assert_allclose(in_wide_bands(x, to_unit_length=True)[0], units, rtol=1e-6)


@pytest.mark.parametrize("wants_wide", [False, True])
def test_the_floor_leaves_the_filled_spectra_and_their_wide_bands_as_they_were(wants_wide):
    scene = striped_scene(3)[0]
    scene[::2, :, 5] = -0.01
    cube, x = cubelens.open_cube(scene), scene.reshape(-1, scene.shape[2])
    preparation = cubelens.cluster(cube, 3).model.preparation
    spectra = PreparedCube(cube, preparation, wants_wide=wants_wide).block(slice(None))
    np.testing.assert_allclose(spectra.values, np.maximum(x, 1e-3 * x.mean(axis=1, keepdims=True)), rtol=1e-5)
    np.testing.assert_array_equal(spectra.filled, x)
    np.testing.assert_array_equal(spectra.wide[0], in_wide_bands(x, to_unit_length=True)[0])


@given(arrays(bool, 30), st.sampled_from("CF"))
def test_only_the_marked_pixels_are_set_aside(pixels, order):
    before = np.random.default_rng(0).normal(size=(30, 4))
    before[::3, 1] = np.nan
    set_aside(x := before.copy(order), level := np.zeros(30), pixels)
    np.testing.assert_array_equal(x, np.where(pixels[:, None], 1, before))
    np.testing.assert_array_equal(level, pixels)


def test_a_subclass_with_features_of_its_own_is_labelled_by_them():
    class Rooted(type(cubelens.measure("kl"))):
        def features(self, x):
            return super().features(x**0.2)

    scene = np.random.default_rng(0).uniform(0.1, 1, (30, 30, 8)).astype(np.float32)
    run = cubelens.cluster(scene, 5, Rooted(), brightness=0)
    costs = Rooted().pairwise(scene.reshape(-1, 8), run.model.prototypes.spectra)
    np.testing.assert_array_equal(run.labels.ravel(), costs.argmin(axis=1) + 1)


@pytest.mark.parametrize("interleave", ["bil", "bip"])
def test_the_order_of_a_sum_decides_no_tie_in_brightness(tmp_path, interleave):
    rng = np.random.default_rng(0)
    spectra = np.append(rng.uniform(0.2, 0.4, 199), -0.01).astype(np.float32) * rng.uniform(1, 1 + 1e-6, (20, 50, 1))
    cube = cubelens.open_cube(write_envi(tmp_path / "a", spectra, "<f4", interleave))
    levels = np.log(cube.read().reshape(-1, 200).astype(float, order="C").mean(axis=1))
    model = cubelens.cluster(np.concatenate([spectra, 3 * spectra]), 2).model
    twins = Prototypes(model.prototypes.spectra[[0, 0]], np.median(levels) + np.array([-0.1, 0.1]))
    spectra = PreparedCube(cube, model.preparation).block(slice(None))
    winners = replace(model, prototypes=twins, beta=1.0).nearest(spectra)
    np.testing.assert_array_equal(winners, levels > np.median(levels))
