"""The contract that every dissimilarity measure keeps, built in or not.

Throughout, `x` is (pixels, bands), `w` is (prototypes, bands), and D(x || w) has the pixel first.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import map_threads
from cubelens.engine.core.plugin import Plugin

MEDOID_CANDIDATES, MEDOID_DRAWS = 32, 192  # per cluster and step
DEFAULT_MEASURE = "gamma"


class Measure(Plugin):
    """The base of every dissimilarity measure D(x || w) between a pixel x and a prototype w.

    A subclass needs only an `id`, a `label` and `pairwise`. Its settings are fields that are declared with `parameter`,
    and are given as keywords when it is made. Its methods are called on small pieces, from several threads, so it must
    keep no state.

    Attributes
    ----------
    id : str
        The name in saved runs and commands, in lower-case letters, digits and hyphens.
    label : str
        The name that the user sees.
    summary : str
        One line on what the measure is good for.
    accepts : {"any", "positive"}
        The input that it takes. Spectra are floored above zero for a measure that accepts only positive input.
    scale_free : bool
        Whether multiplying either spectrum by a positive number leaves D as it is.
    symmetric : bool
        Whether D(x || w) equals D(w || x).
    wavelengths : ndarray of shape (bands,)
        Where the bands of the spectra lie, in nm, or their numbers if the scan has no wavelengths.

    Examples
    --------
    >>> from cubelens.plugins import Measure
    >>> class Manhattan(Measure):
    ...     id, label, symmetric = "manhattan", "Manhattan", True
    ...
    ...     def pairwise(self, x, w):
    ...         return np.abs(x[:, None] - w).sum(axis=2)
    >>> Manhattan().pairwise(np.array([[1.0, 2.0]]), np.array([[1.0, 2.0], [3.0, 1.0]]))
    array([[0., 3.]])
    """

    noun = "measure"
    accepts: ClassVar[Literal["any", "positive"]] = "any"
    scale_free: ClassVar[bool] = False
    symmetric: ClassVar[bool] = False

    @cached_property
    def wavelengths(self) -> np.ndarray:
        """Where the bands lie, in nm or by number. Every analysis sets this, through `for_bands`."""
        raise CubelensError(f"{self.label} needs the wavelengths. Use the measure that for_bands(wavelengths) returns.")

    def pairwise(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the dissimilarity of every pixel to every prototype.

        Every measure must define this method, which must not change its arguments.

        Parameters
        ----------
        x : ndarray of shape (pixels, bands)
            The spectra of the pixels.
        w : ndarray of shape (prototypes, bands)
            The spectra of the prototypes.

        Returns
        -------
        ndarray of shape (pixels, prototypes)
            D(x || w), which is 0 for equal spectra and never below 0.

        Examples
        --------
        >>> cubelens.measure("euclidean").pairwise([[1, 2]], [[1, 2], [3, 1]])
        array([[0., 5.]])
        """
        raise NotImplementedError

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return prototypes that are no worse than `w` for the pixel weights `h`.

        Repeated, the update must reach the prototypes that minimise the sum of h D(x || w). The mean is not the best
        prototype in general, so the default picks medoids.

        Parameters
        ----------
        x : ndarray of shape (pixels, bands)
            The spectra of the pixels.
        h : ndarray of shape (pixels, prototypes)
            The weight of each pixel for each prototype.
        w : ndarray of shape (prototypes, bands)
            The spectra of the prototypes.

        Returns
        -------
        ndarray of shape (prototypes, bands)
            The new prototypes.

        Examples
        --------
        >>> x = np.array([[1.0, 2.0], [3.0, 6.0]])
        >>> cubelens.measure("euclidean").update(x, np.ones((2, 1)), x[:1])
        array([[2., 4.]])
        """
        return pick_medoids(self.pairwise, x, x, h, w, w)

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Return the derivative by `w` of the sum of g D(x || w).

        This hook is optional. With it, the LVQ methods of teaching can move the prototypes.

        Parameters
        ----------
        x : ndarray of shape (pixels, bands)
            The spectra of the pixels.
        g : ndarray of shape (pixels, prototypes)
            The factor of each dissimilarity in the sum, of either sign.
        w : ndarray of shape (prototypes, bands)
            The spectra of the prototypes.

        Returns
        -------
        ndarray of shape (prototypes, bands)
            The derivative by each value of each prototype.

        Examples
        --------
        >>> x, w = np.array([[1.0, 2.0]]), np.array([[2.0, 2.0]])
        >>> cubelens.measure("euclidean").gradient(x, np.ones((1, 1)), w)
        array([[2., 0.]])
        """
        raise NotImplementedError

    def pairwise_bounds(self, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return numbers that D is sure to lie between, and that are much quicker to find.

        This hook is optional. With it, labelling calls `pairwise` only where the bounds leave the winner open.

        Parameters
        ----------
        x : ndarray of shape (pixels, bands)
            The spectra of the pixels, in single or double precision. The bounds must allow for its rounding.
        w : ndarray of shape (prototypes, bands)
            The spectra of the prototypes.

        Returns
        -------
        low, high : ndarray of shape (pixels, prototypes)
            The bounds. An upper one may be infinite.

        Examples
        --------
        >>> x, w, measure = np.array([[1.0, 3.0]]), np.array([[3.0, 1.0]]), cubelens.measure("jensen-shannon")
        >>> low, high = measure.pairwise_bounds(x, w)
        >>> print(low < measure.pairwise(x, w), measure.pairwise(x, w) < high)
        [[ True]] [[ True]]
        """
        raise NotImplementedError

    def for_bands(self, positions: np.ndarray) -> Measure:
        """Return the measure to use for spectra whose bands lie at `positions`.

        By default this is a copy that has them as its `wavelengths`, so few measures need to define this hook.

        Parameters
        ----------
        positions : ndarray of shape (bands,)
            The wavelengths in nm, or the band numbers if there are no wavelengths.

        Returns
        -------
        Measure
            The measure for those bands.

        Examples
        --------
        >>> cubelens.measure("euclidean").for_bands([500, 600]).wavelengths
        array([500., 600.])
        """
        measure = copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):  # it may hold for other bands
                del vars(measure)[name]
        wavelengths = np.array(positions, float)
        wavelengths.flags.writeable = False
        vars(measure).setdefault("wavelengths", wavelengths)  # a plugin may have a field of that name
        return measure

    def checked(self, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `x` and `w` in double precision, or raise an error if this measure does not accept them."""
        x, w = (np.atleast_2d(np.asarray(spectra, dtype=np.float64)) for spectra in (x, w))
        if x.ndim != 2 or w.ndim != 2 or x.shape[1] != w.shape[1]:
            raise CubelensError(f"Expected (n, bands) and (k, bands) spectra, not {x.shape} and {w.shape}.")
        if self.accepts == "positive" and (lowest := min(x.min(initial=1), w.min(initial=1))) <= 0:
            raise CubelensError(f"{self.label} needs spectra above zero, and these hold {lowest:g}.")
        return x, w

    def fitted_as(self) -> Measure:
        """Return the measure whose sum is minimised when prototypes are fitted.

        Returns
        -------
        Measure
            A smoother measure with the same winners, or by default this one.

        Examples
        --------
        >>> angle, x, w = cubelens.measure("spectral-angle"), [[1, 0]], [[0, 1]]
        >>> angle.pairwise(x, w).round(2), angle.fitted_as().pairwise(x, w)  # the angle, and 1 - cos
        (array([[1.57]]), array([[1.]]))
        """
        return self


def pick_medoids(
    distances: Callable[[np.ndarray, np.ndarray], np.ndarray],
    x: np.ndarray,
    points: np.ndarray,
    h: np.ndarray,
    w: np.ndarray,
    own_points: np.ndarray,
) -> np.ndarray:
    """Replace each prototype by a pixel that serves its weights `h` better, if one is found.

    `distances` takes the pixels as `points`, and the prototypes as `own_points`.
    """

    def medoid(index: int) -> np.ndarray:
        # A weighted draw of the members stands in for them all. Only its best candidate is tried on them all.
        weights = h[:, index]
        drawn = np.searchsorted(np.cumsum(weights), (np.arange(MEDOID_DRAWS) + 0.5) * weights.sum() / MEDOID_DRAWS)
        candidates = np.unique(drawn[:: MEDOID_DRAWS // MEDOID_CANDIDATES])
        best = candidates[distances(points[drawn], points[candidates]).sum(axis=0).argmin()]
        members = np.flatnonzero(weights > 1e-9 * weights.max())
        old, new = weights[members] @ distances(points[members], np.vstack([own_points[index], points[best]]))
        return x[best] if new < old else w[index]

    return np.array(map_threads(medoid, range(len(w))))
