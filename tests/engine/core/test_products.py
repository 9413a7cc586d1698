"""Tiled products and leading axes equal their plain forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from cubelens.engine.core.pca import leading_axes
from cubelens.engine.core.products import product, weighted_sums


@given(st.integers(0, 1200), st.integers(1, 60), st.integers(1, 20), st.sampled_from("CF"), st.sampled_from("fd"))
def test_products_are_the_plain_ones_in_any_layout(pixels, bands, count, order, precision):
    rng = np.random.default_rng(pixels)
    x, rows, weights = (
        rng.random((pixels, bands)).astype(precision, order),
        rng.random((count, bands)),
        rng.random((count, pixels)),
    )
    tolerance = 100 * np.finfo(precision).eps
    assert product(rows, x).dtype == x.dtype
    np.testing.assert_allclose(product(rows, x), np.einsum("kb,pb->kp", rows, x), tolerance)
    np.testing.assert_allclose(weighted_sums(weights, x), np.einsum("kp,pb->kb", weights, x), tolerance)


@pytest.mark.parametrize("bands", [50, 900])
def test_the_leading_axes_are_scikit_learns(bands):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 5)) * [9, 5, 3, 2, 1] @ rng.normal(size=(5, bands)) + rng.normal(3, 0.5, (300, bands))
    (mean, axes, variances), truth = leading_axes(x, 3), PCA(3, svd_solver="full").fit(x)
    np.testing.assert_allclose(mean, truth.mean_)
    np.testing.assert_allclose(np.abs(truth.components_ @ axes), np.eye(3), atol=1e-6)
    np.testing.assert_allclose(variances, truth.explained_variance_ * 299 / 300)
