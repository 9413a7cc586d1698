import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError
from cubelens.engine.core.statistics import mean_and_spread
from cubelens.engine.preparation.gaps import fill_gaps
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.prepared import PreparedCube
from tests.helpers import AXES, MEASURES, striped_scene, write_capture, write_envi


@given(seed=st.integers(0, 10**6), order=st.sampled_from("CF"))
def test_gaps_are_filled_as_interp_would(seed, order):
    rng = np.random.default_rng(seed)
    x = np.asarray(rng.random((20, 30)), order=order)
    x[rng.random(x.shape) < 0.09] = np.nan
    original, bands = x.copy(), np.arange(30)
    np.testing.assert_array_equal(fill_gaps(x), np.isnan(original).sum(axis=1))
    for filled, spectrum in zip(x, original, strict=True):
        valid = ~np.isnan(spectrum)
        np.testing.assert_allclose(
            filled, np.interp(bands, bands[valid], spectrum[valid]) if valid.sum() >= 27 else spectrum
        )


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("nothing", [np.nan, 0, np.inf])
def test_a_pixel_without_data_is_unassigned(measure, nothing):
    cube, truth = striped_scene(2)
    cube[3, 4] = nothing
    labels = cubelens.cluster(cube, 2, measure).labels
    assert np.argwhere(labels == 0).tolist() == [[3, 4]]
    assert adjusted_rand_score(truth[labels > 0], labels[labels > 0]) == 1


def test_up_to_a_tenth_of_the_bands_may_be_invalid():
    cube, _ = striped_scene(2)
    cube[0, 0, :4] = cube[1, 0, :5] = np.nan
    run = cubelens.cluster(cube, 2)
    assert (run.labels[0, 0], run.labels[1, 0]) == (run.labels[2, 0], 0)
    assert [note[:16] for note in run.scans[0].notes] == ["1 pixel had gaps", "1 pixel unassign"]


def test_dead_elements_neither_unassign_their_column_nor_form_a_cluster(tmp_path):
    cube, truth = striped_scene(3)
    header = write_capture(tmp_path, cube)
    for name in ("scan", "WHITEREF_scan"):
        counts = np.memmap(header.with_name(f"{name}.raw"), "<u2").reshape(-1, 40, 30)
        counts[:, 7, 3], counts[:, 20, 15], counts[:, 0, 29] = 101, 4095, 0
        counts.flush()
    assert adjusted_rand_score(truth.ravel(), cubelens.cluster(header, 3).labels.ravel()) == 1


@pytest.mark.parametrize("with_references", [True, False])
def test_black_is_set_aside_but_dark_material_is_kept(tmp_path, with_references):
    cube, truth = striped_scene(3, noise=0.001 * (not with_references))
    cube[:, :10] *= 0.04
    cube[:4] = np.random.default_rng(0).normal(0, 0.001 * (not with_references), cube[:4].shape)
    labels = cubelens.cluster(write_capture(tmp_path, cube) if with_references else cube, 3).labels
    assert not labels[:4].any()
    assert adjusted_rand_score(truth[4:].ravel(), labels[4:].ravel()) == 1


def test_bands_that_are_marked_constant_or_invalid_are_left_out(tmp_path):
    cube, _ = striped_scene(2)
    cube[..., 5], cube[2:, :, 9] = 0, np.nan
    model = cubelens.cluster(write_envi(tmp_path / "a", cube, "<f4", bbl=np.arange(40).clip(0, 1)), 2).model
    assert np.flatnonzero(~model.preparation.kept).tolist() == [0, 5, 9]
    assert sum("left out" in note for note in model.notes) == 3


def test_rock_keeps_its_partly_invalid_pixels(data):
    run = cubelens.cluster(data / "rock")
    assert run.labels.all()
    assert run.scans[0].notes[0].startswith("10 pixels had gaps")


def test_signed_spectra_suit_the_angle_but_no_divergence():
    cube, truth = striped_scene(3)
    centred = cube - cube.mean(axis=2, keepdims=True)
    assert adjusted_rand_score(truth.ravel(), cubelens.cluster(centred, 3, "spectral-angle").labels.ravel()) == 1
    with pytest.raises(CubelensError, match="needs spectra above zero"):
        cubelens.cluster(centred, 3)


def test_a_mean_leaves_out_what_is_not_finite():
    mean, spread = mean_and_spread(np.array([[1, np.nan], [3, np.nan], [np.inf, np.nan]]))
    np.testing.assert_array_equal([mean, spread], [[2, np.nan], [1, np.nan]])


@settings(max_examples=15, deadline=None)
@given(seed=st.integers(0, 10**6), interleave=st.sampled_from(["bil", "bip", "bsq"]), saturated=st.integers(0, 200))
def test_lines_with_dead_and_saturated_elements_are_filled_as_interp_would(
    tmp_path_factory, seed, interleave, saturated
):
    rng, scene, bands = np.random.default_rng(seed), striped_scene(3)[0], np.arange(40)
    scene.flat[rng.choice(scene.size, saturated)] = 2
    header = write_capture(tmp_path_factory.mktemp("dead"), scene, interleave=interleave)
    white = np.memmap(header.with_name("WHITEREF_scan.raw"), "<u2").reshape(np.take((12, 30, 40), AXES[interleave]))
    white.transpose(np.argsort(AXES[interleave]))[:, rng.integers(30, size=30), rng.integers(40, size=30)] = 0
    white.flush()
    cube = cubelens.open_cube(header)
    spectra = PreparedCube(cube, plan_preparation([cube], cubelens.PreparationSettings())).block(slice(None))
    calibrated = cube.read().reshape(-1, 40)
    gaps = np.isnan(calibrated).sum(axis=1)
    np.testing.assert_array_equal(spectra.usable, gaps <= 4)
    assert spectra.tally["filled"] == np.count_nonzero((gaps > 0) & (gaps <= 4)) > 0
    for filled, spectrum in zip(spectra.filled[spectra.usable], calibrated[spectra.usable], strict=True):
        valid = ~np.isnan(spectrum)
        np.testing.assert_allclose(filled, np.interp(bands, bands[valid], spectrum[valid]), 1e-6)
