"""Divergences that treat spectra as probability distributions. Throughout, p and q are x and w scaled to sum to 1."""

import numpy as np

from cubelens.engine.core.feature_measures import FeatureMeasure, UnitFeatures
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.products import product, weighted_sums
from cubelens.plugins import Measure, ProductMeasure, parameter, pull

ROUNDING = 1e-5  # of a sum of products that is at most 1, in single precision
PIECE_VALUES = 2**16  # a piece, its mixture and their logarithms stay in the cache together


def _sum_to_one(x: np.ndarray) -> np.ndarray:
    return x * (1 / _sums(x))[:, None]


def _sums(x: np.ndarray) -> np.ndarray:
    return x @ np.ones(x.shape[1], x.dtype)  # BLAS is quick in either memory order


class KullbackLeibler(UnitFeatures):
    """The Kullback-Leibler divergence is D = sum p log(p / q)."""

    id = "kl"
    label = "Kullback-Leibler"
    summary = "Compares shapes and ignores shade. Heeds dark bands, such as pigment troughs."
    accepts = "positive"
    scale_free = True

    def divisors(self, x: np.ndarray) -> np.ndarray:
        return _sums(x)

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return -np.log(self.features(w)), np.zeros(len(w))

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        return _negative_entropy(_sum_to_one(x))

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the weighted mean of p for each prototype."""
        return self.features(weighted_sums(h.T / _sums(x), x))

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        return (g.sum(axis=0) / w.sum(axis=1))[:, None] - g.T @ self.features(x) / w


class Renyi(ProductMeasure):
    """The Rényi divergence is D = log(sum p^a q^(1-a)) / (a-1), which tends to Kullback-Leibler as a tends to 1."""

    id = "renyi"
    label = "Rényi"
    summary = "Compares shapes. Below 1 it forgives a few odd bands; above 1 it stresses them."
    accepts = "positive"
    scale_free = True

    alpha: float = parameter(0.5, label="Alpha", help="1 is Kullback-Leibler", minimum=0.05, maximum=5)

    def fitted_as(self) -> Measure:
        return KullbackLeibler() if self.alpha == 1 else self

    def pairwise(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        return KullbackLeibler().pairwise(x, w) if self.alpha == 1 else super().pairwise(x, w)

    def features(self, x: np.ndarray) -> np.ndarray:
        return _sum_to_one(x) ** self.alpha

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _sum_to_one(w) ** (1 - self.alpha), np.zeros(len(w))

    def link(self, products: np.ndarray) -> np.ndarray:
        return np.log(products) / (self.alpha - 1)

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        return np.zeros(len(x))

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self.update_from(self.features(x), x, h, w)

    def update_from(self, features: np.ndarray, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Take one step of the fixed-point iteration, which never raises the cost."""
        return _sum_to_one(_sum_to_one(pull(features, h, self.templates(w)[0])) ** (1 / self.alpha))

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        pulls = pull(self.features(x), g, self.templates(w)[0])
        return (g.sum(axis=0)[:, None] - pulls / _sum_to_one(w) ** self.alpha) / w.sum(axis=1, keepdims=True)


class SpectralInformation(ProductMeasure):
    """The spectral information divergence is D = KL(p || q) + KL(q || p) = sum (p - q)(log p - log q)."""

    id = "sid"
    label = "Spectral information (SID)"
    summary = "Kullback-Leibler in both directions. Common for minerals and in remote sensing."
    accepts = "positive"
    scale_free = True
    symmetric = True

    def features(self, x: np.ndarray) -> np.ndarray:
        """Return p and log p side by side.

        Here p is scaled to a mean of 1, where its logarithm is small and so loses no precision.
        """
        features = np.empty_like(x, shape=(len(x), 2 * x.shape[1]))
        p, logs = np.split(features, 2, axis=1)
        np.log(np.multiply(x, (x.shape[1] / _sums(x))[:, None], out=p), out=logs)
        return features

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return -np.roll(self.features(w), w.shape[1], axis=1) / w.shape[1], self.pixel_term(w)

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        return np.einsum("ij,ij->i", *np.split(self.features(x), 2, axis=1)) / x.shape[1]

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self.update_from(self.features(x), x, h, w)

    def update_from(self, features: np.ndarray, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the best prototypes, q = A / LambertW(A exp(s) / G).

        A and G are the arithmetic and geometric means of p. Newton's method finds the s at which q sums to 1.
        """
        from scipy.special import wrightomega

        mean, mean_log = np.split(weighted_sums(h.T, features) / h.sum(axis=0)[:, None], 2, axis=1)
        s = np.ones((len(w), 1))
        for _ in range(6):
            omega = wrightomega(np.log(mean) - mean_log + s)
            q = mean / omega
            s += (q.mean(axis=1, keepdims=True) - 1) / (q / (1 + omega)).mean(axis=1, keepdims=True)
        return _sum_to_one(q)

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        p, q = _sum_to_one(x), _sum_to_one(w)
        return _chain_to_w(g.sum(axis=0)[:, None] * np.log(q) - g.T @ np.log(p) - g.T @ p / q, w)


class JensenShannon(FeatureMeasure):
    """The Jensen-Shannon divergence is D = (KL(p || m) + KL(q || m)) / 2, with the mixture m = (p + q) / 2.

    It cannot be written as a matrix product, and so it is slow to fit.
    """

    id = "jensen-shannon"
    label = "Jensen-Shannon"
    summary = "A bounded, symmetric Kullback-Leibler that outliers cannot dominate. Slow."
    accepts = "positive"
    scale_free = True
    symmetric = True

    def features(self, x: np.ndarray) -> np.ndarray:
        return _sum_to_one(x)

    def parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (p := self.features(x)), _negative_entropy(p) / 2

    def from_parts(self, features: np.ndarray, pixel_term: np.ndarray, w: np.ndarray) -> np.ndarray:
        q, own = self.parts(w)
        d, q = np.empty((len(w), len(features)), features.dtype), q.astype(features.dtype)
        for piece in slices(len(features), max(PIECE_VALUES // w.shape[1], 1)):
            d[:, piece] = [_negative_entropy(features[piece] + row) for row in q]
        # With s = p + q, which sums to 2, the sum of m log m is half that of s log s, less log 2.
        return np.maximum(pixel_term + (own + np.log(2))[:, None].astype(d.dtype) - d / 2, 0).T

    def pairwise_bounds(self, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return bounds from the squared Hellinger distance H, since D lies between H log 2 and H."""
        hellinger = 1 - product(np.sqrt(_sum_to_one(w)), np.sqrt(_sum_to_one(x))).T
        return (hellinger - ROUNDING) * float(np.log(2)), hellinger + ROUNDING

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self.update_from(self.features(x), x, h, w)

    def update_from(self, features: np.ndarray, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Move each prototype to the geometric mean of m, which is the best q while m is held fixed.

        Each round halves the remaining distance to the optimum.
        """
        for _ in range(2):
            w = _sum_to_one(np.exp(self._log_mixture(features, h / h.sum(axis=0), w)))
        return w

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        mixture = self._log_mixture(self.features(x), g, w)
        return _chain_to_w(g.sum(axis=0)[:, None] * np.log(_sum_to_one(w)) - mixture, w) / 2

    def _log_mixture(self, p: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return sum h log m for each prototype, leaving out the pixels whose weight is negligible."""
        sums, is_weighted = np.zeros(w.shape), np.abs(h) > np.finfo(p.dtype).eps * np.abs(h).max(axis=0)
        for own, q, weights, rows in zip(sums, _sum_to_one(w).astype(p.dtype), h.T, is_weighted.T, strict=True):
            mixed = p[rows]
            mixed += q
            own += weights[rows] @ np.log(mixed, out=mixed) - np.log(2) * weights[rows].sum(dtype=float)
        return sums


def _negative_entropy(p: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", p, np.log(p))


def _chain_to_w(by_q: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Convert a derivative by q into the derivative by w, using the chain rule."""
    return (by_q - (by_q * _sum_to_one(w)).sum(axis=1, keepdims=True)) / w.sum(axis=1, keepdims=True)
