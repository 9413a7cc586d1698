"""Each check fails on a plugin that is wrong in just that way."""

import numpy as np
import pytest

import cubelens
from cubelens.plugins import Measure, check_measure
from cubelens.plugins.builtin.euclidean import Euclidean
from cubelens.plugins.measure_checks import CHECKS
from tests.helpers import MEASURES, plain_formula


def squares(x, w):
    return np.sum((x[:, None] - w) ** 2, axis=2)


def in_place(x, w):
    d = squares(x, w)
    x *= 1 + 1e-12
    return d


def measure(pairwise=squares, base=Measure, **members):
    hooks = {
        name: staticmethod(value) if callable(value) else value
        for name, value in {"pairwise": pairwise, **members}.items()
    }
    return type("Mine", (base,), {"id": "mine", "label": "Mine", **hooks})


WRONG = {
    "for_bands": measure(for_bands=lambda positions: None),
    "shape": measure(lambda x, w: squares(x, w).T),
    "finite": measure(lambda x, w: np.where(squares(x, w) > 1e6, np.inf, squares(x, w))),
    "D(x, x) = 0": measure(lambda x, w: squares(x, w) + 0.01),
    "sign": measure(lambda x, w: -squares(x, w)),
    "unchanged inputs": measure(in_place),
    "block independence": measure(lambda x, w: squares(x, w) / np.abs(x).max()),
    "symmetry": measure(lambda x, w: plain_formula("kl", x, w).clip(0), accepts="positive", symmetric=True),
    "scale invariance": measure(scale_free=True),
    "gradient": measure(gradient=lambda x, g, w: g.sum(axis=0)[:, None] * w - g.T @ x),
    "update": measure(
        lambda x, w: np.abs(x[:, None] - w).sum(axis=2), update=lambda x, h, w: h.T @ x / h.sum(axis=0)[:, None]
    ),
    "fast path": measure(base=Euclidean, pixel_term=lambda x: np.abs(x).sum(axis=1)),
    "bounds": measure(pairwise_bounds=lambda x, w: (squares(x, w) * 1.01, squares(x, w) * 2)),
}


@pytest.mark.parametrize("check", [name for name in CHECKS if name != "speed"])
def test_each_check_catches_its_own_fault_and_no_other(check):
    assert check_measure(WRONG[check]).failed == [check]


def test_an_update_that_goes_nowhere_is_caught_by_the_minimiser():
    assert "numerical minimiser" in str(check_measure(measure(update=lambda x, h, w: w)))


def test_an_error_is_reported_with_its_line():
    assert f"{__file__}, line" in str(check_measure(measure(lambda x, w: 1 / 0)))


@pytest.mark.parametrize(
    ("measure_id", "values"),
    [
        *((measure_id, {}) for measure_id in MEASURES),
        *(("gamma", {"gamma": value}) for value in (0.01, 4)),
        *(("renyi", {"alpha": value}) for value in (0.1, 1, 3)),
        *(("beta", {"beta": value}) for value in (-1, 0, 1, 2.5)),
    ],
)
def test_the_built_in_measures_pass_with_every_hook(measure_id, values):
    report = check_measure(cubelens.measure(measure_id, **values))
    assert report.ok, report
    passed = {finding.check for finding in report.findings if finding.passed}
    assert {"gradient", "update", "speed"} <= passed
    assert "fast path" in passed


def test_the_measure_that_for_bands_returns_is_the_one_checked():
    assert check_measure(measure(for_bands=lambda positions: WRONG["sign"]())).failed == ["sign"]
    assert check_measure(measure(for_bands=lambda positions: 1 / 0)).failed == ["for_bands"]

    def weighted(positions):
        return measure(lambda x, w: squares(x * positions, w * positions))()

    assert check_measure(measure(lambda x, w: 1 / 0, for_bands=weighted)).ok


def test_for_bands_is_given_the_wavelengths_that_are_asked_for():
    given = set()
    assert check_measure(measure(for_bands=lambda at: given.add(tuple(at)) or Euclidean()), [700, 710, 750]).ok
    assert given == {(700, 710, 750)}
