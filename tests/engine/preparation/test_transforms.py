import numpy as np
import pytest
import spectral
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError
from cubelens import PreparationSettings as Settings
from cubelens.engine.preparation.bands import kept_bands
from cubelens.engine.preparation.pipeline import Pipeline
from cubelens.engine.preparation.preparation import plan_preparation
from cubelens.engine.preparation.prepared import PreparedCube
from cubelens.engine.preparation.transforms import Absorbance, snv
from tests.helpers import AXES, striped_scene, write_capture, write_envi

AXIS = np.arange(400.0, 600, 5)
X = np.random.default_rng(0).uniform(0.1, 0.9, (6, 40))


def transformed(x=X, axis=AXIS, kept=None, **settings):
    kept = np.ones(len(axis), bool) if kept is None else kept
    return Pipeline(Settings(**settings), axis, kept).apply(x[:, kept])[0]


@given(half=st.integers(2, 9), polynomial=st.integers(2, 3), order=st.integers(0, 2), falling=st.booleans())
def test_savitzky_golay_equals_scipy(half, polynomial, order, falling):
    step = -1 if falling else 1
    settings = {"smoothing": 2 * half + 1, "polynomial": polynomial, "derivative": ("none", "first", "second")[order]}
    expected = savgol_filter(X, 2 * half + 1, polynomial, order, delta=5)
    np.testing.assert_allclose(transformed(X[:, ::step], AXIS[::step], **settings)[:, ::step], expected, atol=1e-9)


def test_a_derivative_is_per_nanometre_where_bands_are_uneven():
    axis = np.cumsum(np.where(np.arange(40) < 20, 3.4, 5.6))
    np.testing.assert_allclose(transformed(axis[None] ** 2, axis, smoothing=7, derivative="first")[0], 2 * axis)


@pytest.mark.parametrize(
    "settings", [{"smoothing": 9}, {"derivative": "first"}, {"binning": 3}, {"binning": 2, "smoothing": 5}]
)
@pytest.mark.parametrize("gap", ["left out", "missing"])
def test_nothing_reaches_across_a_gap(settings, gap):
    kept = (np.arange(40) < 17) | (np.arange(40) > 21)
    whole = transformed(kept=kept, **settings) if gap == "left out" else transformed(X[:, kept], AXIS[kept], **settings)
    apart = [transformed(X[:, side], AXIS[side], **settings) for side in (slice(17), slice(22, None))]
    np.testing.assert_allclose(whole, np.hstack(apart), atol=1e-12)


def test_binning_and_scaling():
    np.testing.assert_allclose(transformed(binning=4), X.reshape(6, 10, 4).mean(axis=2))
    np.testing.assert_allclose(transformed(scaling="snv"), zscore(X, axis=1, ddof=1))
    for scaling, measure in (("length", np.linalg.norm), ("mean", np.mean), ("peak", np.max)):
        np.testing.assert_allclose(transformed(scaling=scaling), X / measure(X, axis=1, keepdims=True))


@given(seed=st.integers(0, 999))
def test_continuum_removal_equals_spectral(seed):
    rng = np.random.default_rng(seed)
    x, axis = rng.uniform(0.1, 1, (30, 25)) * rng.lognormal(0, 3, (30, 1)), np.cumsum(rng.uniform(3, 6, 25))
    np.testing.assert_allclose(transformed(x, axis, continuum=True), spectral.remove_continuum(x, axis), atol=1e-9)


def test_absorbance_leaves_a_counted_gap():
    np.testing.assert_allclose(
        Absorbance().apply(np.array([[0.5, -0.01, 0.5]]), AXIS[:3]), [[0.30103, np.nan, 0.30103]], rtol=1e-5
    )
    cube, _ = striped_scene(2)
    cube[0, 0, 7] = -0.01
    cube[1, 0, :9] = -0.01
    run = cubelens.cluster(cube, 2, "euclidean", preparation=Settings(absorbance=True))
    assert (run.labels[0, 0], run.labels[1, 0]) == (run.labels[2, 0], 0)
    assert [note[:21] for note in run.scans[0].notes] == ["1 pixel had bands at ", "1 pixel unassigned: t"]


@pytest.mark.parametrize("text", ["450; 500-515", "450, 500 – 515 nm", "515-500 451", "450,500 to 515;"])
def test_bands_are_chosen_by_wavelength(text):
    cube = cubelens.open_cube(X[None], wavelengths=AXIS)
    kept = kept_bands(cube, Settings(first_band=410, last_band=590, bad_bands=text))
    assert AXIS[~kept].tolist() == [400, 405, 450, 500, 505, 510, 515, 595]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scaling": "snv"}, "Gamma needs spectra above zero, but SNV"),
        ({"derivative": "second"}, "derivative spectra go below zero"),
        ({"derivative": "first", "scaling": "mean"}, "swings around 0"),
        ({"derivative": "second", "polynomial": 1}, "always 0"),
        ({"smoothing": 4}, "must be odd"),
        ({"smoothing": 3, "polynomial": 3}, "too narrow"),
        ({"first_band": 30, "last_band": 20}, "backwards"),
        ({"first_band": 900}, "No band of a is left"),
        ({"binning": 99}, "one band has no shape"),
        ({"bad_bands": "red"}, "not a band or a range"),
        ({"bad_bands": "12,5"}, "one band or two"),
        ({"bad_bands": "1,350-1,450"}, "one band or two"),
        ({"absorbance": True}, "holds counts"),
    ],
)
def test_what_makes_no_sense_is_stopped_with_the_reason(tmp_path, settings, message):
    with pytest.raises(CubelensError, match=message):
        cubelens.cluster(write_envi(tmp_path / "a", 3000 * striped_scene()[0]), preparation=Settings(**settings))


@pytest.mark.parametrize(
    ("measure", "settings"),
    [
        ("euclidean", {"scaling": "snv", "smoothing": 5}),
        ("spectral-angle", {"derivative": "first", "smoothing": 7, "bad_bands": "600-650"}),
        ("gamma", {"absorbance": True, "binning": 2}),
        ("kl", {"continuum": True}),
    ],
)
def test_prepared_spectra_cluster_alike_in_every_interleave(tmp_path, measure, settings):
    cube, truth = striped_scene(3)
    headers = [write_capture(tmp_path / interleave, cube, interleave=interleave) for interleave in AXES]
    found = cubelens.cluster(headers[0], 3, measure, preparation=Settings(**settings))
    assert adjusted_rand_score(truth.ravel(), found.labels.ravel()) == 1
    first, *others = (
        cubelens.cluster(header, 7, measure, preparation=Settings(**settings)).labels for header in headers
    )
    np.testing.assert_array_equal(others, [first, first])


def test_the_narrowest_window_still_smooths():
    np.testing.assert_allclose(transformed(smoothing=3)[:, 1:-1], (X[:, :-2] + X[:, 1:-1] + X[:, 2:]) / 3)


def test_a_gap_is_not_filled_from_beyond_left_out_bands():
    cube = np.where(np.arange(40) < 20, 0.05, 0.6) + np.random.default_rng(0).normal(0, 1e-4, (9, 9, 40))
    cube[0, 0, 14] = np.nan
    cube = cubelens.open_cube(cube)
    prepared = PreparedCube(cube, plan_preparation([cube], Settings(bad_bands="16-25")))
    assert prepared.block(slice(0, 1)).values[0, 14] == pytest.approx(0.05, abs=1e-3)


def test_snv_has_two_conventions():
    x = np.vstack([X, np.full(40, 0.5)])
    np.testing.assert_allclose(snv(x), np.vstack([zscore(X, axis=1), np.zeros(40)]))
    np.testing.assert_allclose(snv(x, unbiased=True), np.vstack([zscore(X, axis=1, ddof=1), np.full(40, np.nan)]))


def test_the_methods_name_each_step_and_cite_its_source():
    cube = cubelens.open_cube(X[None], wavelengths=AXIS)
    assert plan_preparation([cube], Settings()).methods().text == "Of 40 bands, 40 were used, between 400 and 595 nm."
    settings = Settings(binning=2, continuum=True, absorbance=True, smoothing=5, derivative="first", scaling="snv")
    methods = plan_preparation([cube], settings).methods()
    assert methods.text.endswith(
        "nm. Spectra were prepared by binning by 2 bands, then continuum removal, then conversion to absorbance, then "
        "Savitzky-Golay first derivative over 5 bands with a polynomial of order 2 (Savitzky and Golay, 1964), then "
        "standard normal variate scaling (Barnes et al., 1989)."
    )
    assert {citation.id for citation in methods.citations} == {"Savitzky and Golay, 1964", "Barnes et al., 1989"}
