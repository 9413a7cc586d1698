"""The contract that every dissimilarity measure keeps, built in or not.

Throughout, `x` is (pixels, bands), `w` is (prototypes, bands), and D(x || w) has the pixel first.
"""

from __future__ import annotations

from typing import ClassVar, Literal

import numpy as np

from cubelens.engine.core.errors import CubelensError
from cubelens.engine.core.parallel import map_threads, slices
from cubelens.engine.core.parameters import Parameters

MEDOID_CANDIDATES, MEDOID_JURY = 32, 192  # per cluster and step
PIECE_PIXELS = 5000  # a matrix product of fewer is not worth handing to a thread


class Measure(Parameters):
    """A measure needs only an `id`, a `label` and `pairwise`. Its parameters are declared as fields."""

    id: ClassVar[str]
    label: ClassVar[str]
    summary: ClassVar[str] = ""
    """One line on what it is good for."""
    accepts: ClassVar[Literal["any", "positive"]] = "any"
    """Spectra are floored above zero for a measure that accepts only positive input."""
    scale_free: ClassVar[bool] = False
    """Whether multiplying either spectrum by a positive number leaves D as it is."""
    symmetric: ClassVar[bool] = False

    def pairwise(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """D of every pixel to every prototype, as (pixels, prototypes). Must not change its arguments."""
        raise NotImplementedError

    def update(self, x: np.ndarray, h: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Prototypes no worse than `w` for the pixel weights `h`, which are (pixels, prototypes).

        The mean is not the best prototype in general, so this default picks medoids.
        """
        medoids = w.copy()
        for index, weights in enumerate(h.T):
            # A weighted draw of the members stands in for them all; only its favourite faces the whole cluster.
            drawn = np.searchsorted(np.cumsum(weights), (np.arange(MEDOID_JURY) + 0.5) * weights.sum() / MEDOID_JURY)
            candidates = x[np.unique(drawn[:: MEDOID_JURY // MEDOID_CANDIDATES])]
            finalists = np.vstack([w[index], candidates[self.pairwise(x[drawn], candidates).sum(axis=0).argmin()]])
            members = np.flatnonzero(weights > 1e-9 * weights.max())
            medoids[index] = finalists[(weights[members] @ self.pairwise(x[members], finalists)).argmin()]
        return medoids

    def gradient(self, x: np.ndarray, g: np.ndarray, w: np.ndarray) -> np.ndarray:
        """The derivative by `w` of sum g D(x || w), for `g` of (pixels, prototypes). Teaching needs it."""
        raise NotImplementedError

    @classmethod
    def has(cls, hook: str) -> bool:
        """Whether it brings its own version of a hook, such as `update` or `gradient`."""
        return getattr(cls, hook) is not getattr(Measure, hook)

    def for_bands(self, positions: np.ndarray) -> Measure:
        """The measure for spectra whose bands lie at `positions`, in nm or by number. Most do not care."""
        return self

    def checked(self, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both in double precision, or an error if they are not what this measure accepts."""
        x, w = (np.atleast_2d(np.asarray(spectra, dtype=np.float64)) for spectra in (x, w))
        if x.ndim != 2 or w.ndim != 2 or x.shape[1] != w.shape[1]:
            raise CubelensError(f"Expected (n, bands) and (k, bands) spectra, not {x.shape} and {w.shape}.")
        if self.accepts == "positive" and (lowest := min(x.min(initial=1), w.min(initial=1))) <= 0:
            raise CubelensError(f"{self.label} needs spectra above zero, and these hold {lowest:g}.")
        return x, w

    def fitted_as(self) -> Measure:
        """The measure whose sum is minimised: this one, or a smoother one with the same winners."""
        return self

    @property
    def title(self) -> str:
        """The label with the values of its parameters, as in 'Gamma 0.5'."""
        values = [f"{value:g}" if isinstance(value, float) else str(value) for value in self.values().values()]
        return " ".join([self.label, *values])


class ProductMeasure(Measure):
    """The fast path, for a measure that is one matrix product:

        D(x || w) = pixel_term(x) + offset(w) + link(features(x) . template(w))

    Winners do not depend on `pixel_term`, so labelling a scan never computes it.
    """

    def features(self, x: np.ndarray) -> np.ndarray:
        """(pixels, m), in the precision of `x`."""
        return x

    def templates(self, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The templates, (prototypes, m), and the offsets, (prototypes,)."""
        raise NotImplementedError

    def link(self, products: np.ndarray) -> np.ndarray:
        """A monotone function that is nowhere steeper than at the smallest product."""
        return products

    def pixel_term(self, x: np.ndarray) -> np.ndarray:
        """(pixels,)"""
        raise NotImplementedError

    def pairwise(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        x, w = self.checked(x, w)
        return self.from_parts(self.features(x), self.pixel_term(x), w)

    def from_parts(self, features: np.ndarray, pixel_term: np.ndarray, w: np.ndarray) -> np.ndarray:
        """`pairwise` for pixels whose parts are kept from step to step."""
        templates, offsets = self.templates(w)
        d = self.link(templates @ features.T)
        d += offsets[:, None]
        d += pixel_term
        return np.maximum(d, 0, out=d).T  # rounding can leave -1e-16


def pull(features: np.ndarray, h: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """The derivative of sum h log(features . template) by each template, for measures whose link is a logarithm."""

    def of(piece: slice) -> np.ndarray:
        return (h[piece].T / (templates @ features[piece].T)) @ features[piece]

    return sum(map_threads(of, slices(len(features), PIECE_PIXELS)), np.zeros(templates.shape))
