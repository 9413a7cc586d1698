"""The bases of measures that have a fast path: a matrix product, or a plain distance after a change of the spectra."""

from __future__ import annotations

import numpy as np

from cubelens.engine.core.measure import Measure, pick_medoids
from cubelens.engine.core.parallel import PIECE_VALUES, map_threads, slices
from cubelens.engine.core.products import product, weighted_sums

PIECE_PIXELS = 5000  # a matrix product of fewer is not worth handing to a thread
POOLS = 16
ROUNDING = 2.0**-24  # of single precision


def relative_error(terms: int) -> float:
    """Return a bound on the rounding error of a sum in single precision, as a share of the sum of its terms' sizes."""
    return 4 * max(terms, 16) ** 0.5 * ROUNDING  # it grows with the root of their number, and 4 leaves a wide margin


class FeatureMeasure(Measure):
    """A measure that first turns each pixel into features, which are kept from step to step of a fit."""

    def features(self, x: np.ndarray) -> np.ndarray:
        """Return the numbers by which pixels are compared.

        Parameters
        ----------
        x : ndarray of shape (pixels, bands)
            The spectra of the pixels, in single or double precision.

        Returns
        -------
        ndarray of shape (pixels, m)
            The features, in the precision of `x`. By default they are `x` itself.

        Examples
        --------
        >>> cubelens.measure("correlation").features(np.array([[1.0, 1.0, 3.0, 3.0]]))
        array([[-0.5, -0.5,  0.5,  0.5]])
        """
        return x

    def pairwise(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        x, w = self.checked(x, w)
        return self.from_parts(*self.parts(x), w)

    def parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the features of each pixel, and the term of D that depends on the pixel alone."""
        raise NotImplementedError

    def from_parts(self, features: np.ndarray, pixel_term: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return what `pairwise` does, from what `parts` has returned."""
        raise NotImplementedError

    def update_from(self, features: np.ndarray, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return what `update` does, for pixels whose features are known."""
        return self.update(x, h, w) if self.has("update") else self.medoids(features, x, h, w)

    def medoids(self, features: np.ndarray, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the pixels that take the place of the prototypes, for a measure without an `update`."""
        return super().update(x, h, w)


class ProductMeasure(FeatureMeasure):
    """The base of a measure that is one matrix product, which is much faster.

    In place of `pairwise`, a subclass gives the parts of::

        D(x || w) = pixel_term(x) + offset(w) + link(features(x) . template(w))

    It must define `templates` and `pixel_term`, while `features` and `link` default to changing nothing. Winners do not
    depend on `pixel_term`, so labelling a scan never computes it.

    Examples
    --------
    >>> from cubelens.plugins import ProductMeasure
    >>> class Squared(ProductMeasure):
    ...     id, label = "squared", "Squared distance"
    ...
    ...     def templates(self, w):
    ...         return -2 * w, (w**2).sum(axis=1)
    ...
    ...     def pixel_term(self, x):
    ...         return (x**2).sum(axis=1)
    >>> Squared().pairwise([[1, 2]], [[1, 2], [3, 1]])
    array([[0., 5.]])
    """

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the prototypes' side of the matrix product, and their offsets.

        Parameters
        ----------
        w : ndarray of shape (prototypes, bands)
            The spectra of the prototypes.

        Returns
        -------
        templates : ndarray of shape (prototypes, m)
            The vectors that the features are multiplied with.
        offsets : ndarray of shape (prototypes,)
            The term of D that depends on the prototype alone.

        Examples
        --------
        >>> cubelens.measure("euclidean").templates(np.array([[1.0, 2.0]]))
        (array([[-2., -4.]]), array([5.]))
        """
        raise NotImplementedError

    def link(self, products: np.ndarray) -> np.ndarray:
        """Turn the products of features and templates into their term of D.

        The function must be monotone, and nowhere steeper than at the smallest product.

        Parameters
        ----------
        products : ndarray
            The products, in any shape.

        Returns
        -------
        ndarray
            The term for each product, in the same shape. By default it is the product itself.

        Examples
        --------
        >>> cubelens.measure("euclidean").link(np.array([1.0, 2.0]))
        array([1., 2.])
        """
        return products

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        """Return the term of D that depends on the pixel alone.

        Parameters
        ----------
        x : ndarray of shape (pixels, bands)
            The spectra of the pixels.

        Returns
        -------
        ndarray of shape (pixels,)
            The term of each pixel.

        Examples
        --------
        >>> cubelens.measure("euclidean").pixel_term(np.array([[1.0, 2.0]]))
        array([5.])
        """
        raise NotImplementedError

    def parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # In small pieces, so that the measure's temporaries stay in cache.
        pieces = [x[piece] for piece in slices(len(x), max(PIECE_VALUES // x.shape[1], 1))]
        terms = np.concatenate(map_threads(self.pixel_term, pieces)) if len(pieces) > 1 else self.pixel_term(x)
        return self.features(x), terms

    def from_parts(self, features: np.ndarray, pixel_term: np.ndarray, w: np.ndarray) -> np.ndarray:
        templates, offsets = self.templates(w)
        d = self.link(product(templates, features))
        d += offsets[:, None].astype(d.dtype)
        d += pixel_term
        return np.maximum(d, 0, out=d).T  # rounding can leave -1e-16


class UnitFeatures(ProductMeasure):
    """The base of a measure whose features are each spectrum scaled to a length or a sum of 1.

    Labelling then divides the few products, and not the many bands, unless a subclass has features of its own.
    """

    def divisors(self, x: np.ndarray) -> np.ndarray:
        """Return the positive number by which each spectrum is divided."""
        raise NotImplementedError

    def features(self, x: np.ndarray) -> np.ndarray:
        return x * (1 / self.divisors(x))[:, None]


class L2Measure(ProductMeasure):
    """The base of a measure that is the squared Euclidean distance between features: D = sum (f(x) - f(w))^2.

    A subclass defines only `features`, which is f. Without an `update`, each prototype is the pixel whose features lie
    nearest to the mean of its cluster's.

    Examples
    --------
    >>> from cubelens.plugins import L2Measure
    >>> class Hellinger(L2Measure):
    ...     id, label, accepts, scale_free = "hellinger", "Hellinger", "positive", True
    ...
    ...     def features(self, x):
    ...         return np.sqrt(x / x.sum(axis=1, keepdims=True))
    >>> Hellinger().pairwise([[9, 16]], [[18, 32], [16, 9]]).round(2)
    array([[0.  , 0.08]])
    """

    symmetric = True

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features, squares = self.parts(w)
        return -2 * features, squares

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        return self.parts(x)[1]

    def parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features = self.features(x)
        return features, np.einsum("ij,ij->i", features, features)

    def medoids(self, features: np.ndarray, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        means = weighted_sums(h.T, features) / h.sum(axis=0)[:, None]
        best = (np.einsum("ij,ij->i", features, features) - product(2 * means, features)).argmin(axis=1)
        new, old = (np.square(points - means).sum(axis=1) for points in (features[best], self.features(w)))
        return np.where((new < old)[:, None], x[best], w)


class L1Measure(FeatureMeasure):
    """The base of a measure that is the Manhattan distance between features: D = sum |f(x) - f(w)|.

    A subclass defines only `features`, which is f. Without an `update`, its prototypes are medoids.

    Examples
    --------
    >>> from cubelens.plugins import L1Measure
    >>> class Slopes(L1Measure):
    ...     id, label = "slopes", "Slopes"
    ...
    ...     def features(self, x):
    ...         return np.diff(x, axis=1)
    >>> Slopes().pairwise([[1, 2, 4]], [[2, 3, 5], [1, 1, 1]])
    array([[0., 3.]])
    """

    symmetric = True

    def parts(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.ascontiguousarray(self.features(x)), np.zeros(len(x))

    def from_parts(self, features: np.ndarray, pixel_term: np.ndarray, w: np.ndarray) -> np.ndarray:
        return manhattan(features, self.features(w))

    def pairwise_bounds(self, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Bound D from below by the distance between sums of neighbouring features, and find it for the leader."""
        features, points = self.features(x), self.features(w)
        count, pixels = points.shape[1], np.arange(len(x))
        pools = np.arange(count) * min(count, POOLS) // count
        pooling = (pools == np.unique(pools)[:, None]).astype(features.dtype)
        pooled, points = product(pooling, features), points.astype(features.dtype)
        low = np.array([np.abs(pooled - own[:, None]).sum(axis=0) for own in points @ pooling.T])
        leaders = low.argmin(axis=0)
        steps = points.T.take(leaders, axis=1).T if features.flags.f_contiguous else points[leaders]
        steps -= features
        found = np.abs(steps, out=steps) @ np.ones(count, steps.dtype)
        error = relative_error(count) * (np.abs(points).sum(axis=1).max() + found)
        high = np.full_like(low, np.inf)
        low[leaders, pixels] = high[leaders, pixels] = found
        return (low - error).T, (high + error).T

    def medoids(self, features: np.ndarray, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        return pick_medoids(manhattan, x, features, h, w, self.features(w))


def manhattan(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(points, others, "cityblock")


def pull(features: np.ndarray, h: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """Return the derivative of the sum of h log(features . template) by each template.

    A `ProductMeasure` whose link is a logarithm needs this for its update and gradient. It runs on all cores.

    Parameters
    ----------
    features : ndarray of shape (pixels, m)
        The features of the pixels.
    h : ndarray of shape (pixels, prototypes)
        The weight of each pixel for each prototype.
    templates : ndarray of shape (prototypes, m)
        The templates of the prototypes.

    Returns
    -------
    ndarray of shape (prototypes, m)
        The derivative by each value of each template.

    Examples
    --------
    >>> from cubelens.plugins import pull
    >>> pull(np.array([[1.0, 3.0]]), np.ones((1, 1)), np.ones((1, 2)))
    array([[0.25, 0.75]])
    """

    def of(piece: slice) -> np.ndarray:
        products = product(templates, features[piece])
        return weighted_sums(np.divide(h[piece].T, products, out=products), features[piece])

    return sum(map_threads(of, slices(len(features), PIECE_PIXELS)), np.zeros(templates.shape))
