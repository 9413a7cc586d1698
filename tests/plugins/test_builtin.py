"""The built-in measures agree with their plain formulas and with SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.stats import entropy

import cubelens
from cubelens import CubelensError
from tests.helpers import MEASURES, plain_cost, plain_formula

SPECTRA = arrays(float, (4, 7), elements=st.floats(0.01, 100), unique=True).filter(
    lambda x: np.ptp(x, axis=1).min() > 0.01
)


@pytest.mark.parametrize("measure_id", MEASURES)
@given(x=SPECTRA, w=SPECTRA)
def test_pairwise_is_the_plain_formula(measure_id, x, w):
    before = x.copy(), w.copy()
    d = cubelens.measure(measure_id).pairwise(x, w)
    np.testing.assert_allclose(d, plain_formula(measure_id, x, w), rtol=1e-8, atol=1e-7)
    np.testing.assert_array_equal((x, w), before)
    assert (d >= 0).all()


@given(x=SPECTRA, w=SPECTRA, gamma=st.floats(0.01, 10))
def test_gamma_at_any_value_and_scale(x, w, gamma):
    d = cubelens.measure("gamma", gamma=gamma).pairwise(1e3 * x, 1e-3 * w)
    np.testing.assert_allclose(d, plain_formula("gamma", x, w, gamma), atol=1e-9)


@given(x=SPECTRA, w=SPECTRA, value=st.floats(0.1, 3).filter(lambda value: abs(value - 1) > 0.01))
def test_beta_and_renyi_at_any_value(x, w, value):
    for measure_id, name in (("beta", "beta"), ("renyi", "alpha")):
        d = cubelens.measure(measure_id, **{name: value}).pairwise(x, w)
        np.testing.assert_allclose(d, plain_formula(measure_id, x, w, **{name: value}), rtol=1e-8, atol=1e-7)


def test_against_scipy_and_known_limits():
    x, w = np.random.default_rng(0).uniform(0.1, 1, (2, 5, 12))
    kl = entropy(x[:, None], w[None], axis=2)
    np.testing.assert_allclose(cubelens.measure("kl").pairwise(x, w), kl)
    np.testing.assert_allclose(cubelens.measure("renyi", alpha=1).pairwise(x, w), kl)
    np.testing.assert_allclose(cubelens.measure("correlation").pairwise(x, w), cdist(x, w, "correlation"))
    np.testing.assert_allclose(cubelens.measure("jensen-shannon").pairwise(x, w), cdist(x, w, "jensenshannon") ** 2)
    np.testing.assert_allclose(cubelens.measure("gamma", gamma=0.001).pairwise(x, w), kl, rtol=0.01)
    np.testing.assert_allclose(cubelens.measure("gamma", gamma=1).pairwise(x, w), -np.log(1 - cdist(x, w, "cosine")))


def test_integers_do_not_overflow():
    x, w = np.array([[3000, 3100, 3200]], np.uint16), np.array([[1, 2, 3]], np.uint16)
    assert cubelens.measure("spectral-angle").pairwise(x, w)[0, 0] == pytest.approx(0.3613, abs=5e-5)
    assert cubelens.measure("euclidean").pairwise(x, w)[0, 0] == 2999**2 + 3098**2 + 3197**2


@pytest.mark.parametrize("measure_id", MEASURES)
def test_the_update_descends_to_what_a_numerical_minimiser_finds(measure_id):
    rng = np.random.default_rng(1)
    x, h = rng.lognormal(0, 0.6, (40, 6)) * rng.uniform(0.2, 3, (40, 1)), rng.random((40, 1))

    def cost(w):
        return float(h[:, 0] @ plain_cost(measure_id, x, w)[:, 0])

    steps = [x[:1]]
    for _ in range(30):
        steps.append(cubelens.measure(measure_id).update(x, h, steps[-1]))
    costs = np.array([cost(w) for w in steps])
    assert (np.diff(costs) <= 1e-10).all()
    assert costs[-1] <= minimize(lambda logs: cost(np.exp(logs)[None]), np.log(x[0])).fun + 1e-9


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cubelens.measure("gama"), "no measure 'gama'"),
        (lambda: cubelens.measure("gamma", gamma=0), "Gamma must be a number from 0.001 to 10, not 0"),
        (lambda: cubelens.measure("gamma", gamma=float("nan")), "not nan"),
        (lambda: cubelens.measure("kl", gamma=1), "no setting gamma"),
        (lambda: cubelens.measure("kl").pairwise([[1, 0]], [[1, 1]]), "above zero"),
        (lambda: cubelens.measure("kl").pairwise([[1, 2]], [[1, 1, 1]]), r"\(1, 2\) and \(1, 3\)"),
    ],
)
def test_misuse_is_explained(make, message):
    with pytest.raises(CubelensError, match=message):
        make()
