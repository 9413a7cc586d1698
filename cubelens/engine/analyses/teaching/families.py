"""Families of measures that can be learned.

A family gives the dissimilarity D of pixels `x` to prototypes `w` for its own parameters `theta`, and passes a gradient
back to both `theta` and `w`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.solvers import association_maps
from cubelens.engine.analyses.association.targets import Targets
from cubelens.engine.analyses.teaching.learned_measure import LearnedMeasure
from cubelens.engine.core.feature_measures import ProductMeasure
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.pca import contrast_axes
from cubelens.engine.core.progress import Progress
from cubelens.engine.prototypes.mapped_measure import MappedMeasure, to_form

PRINCIPAL_AXES, CONTRAST_AXES = 64, 24
BRIGHTNESS_SPREAD = 0.3  # of the spread of the shapes
LOG_GAMMA_BOUNDS = np.log(0.02), np.log(4)
LOG_RELEVANCE_BOUNDS = -12.0, 12.0

Bounds = list[tuple[float, float]]
Backward = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""A function from the derivative by each D, (pixels, prototypes), to those by `theta` and by the prototypes."""


@dataclass(frozen=True)
class Family:
    """A measure that is taken as it is. The prototypes are learned if it has a `gradient`."""

    base: Measure
    given: Measure | None = field(default=None, kw_only=True)
    """The measure as the user gave it, before it was set up for the bands."""

    @property
    def is_fixed(self) -> bool:
        """Whether nothing that D depends on can be learned."""
        return not self.base.fitted_as().has("gradient")

    @property
    def label(self) -> str:
        return self.base.title

    def fit_measure(self, x: np.ndarray, shares: np.ndarray, positions: np.ndarray, progress: Progress) -> Family:
        """Return the family to learn prototypes with. A family that learns its measure beforehand does so here."""
        return self

    def start(self, bands: int) -> tuple[np.ndarray, Bounds]:
        """Return the first value of `theta`, and the bounds of each of its entries."""
        return np.empty(0), []

    def log_relevances(self, theta: np.ndarray) -> np.ndarray:
        """Return the leading part of `theta`, which holds the log relevance of each band."""
        return theta

    def forward(self, theta: np.ndarray, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, Backward]:
        """Return D, as (pixels, prototypes), and the function that passes a gradient back."""
        measure = self.base.fitted_as()
        d = measure.pairwise(x, w)
        return d, lambda g: (np.empty(0), np.zeros_like(w) if self.is_fixed else measure.gradient(x, g, w))

    def measure(self, theta: np.ndarray, positions: np.ndarray) -> Measure:
        """Return the measure that `theta` stands for, on bands at `positions`."""
        return self.base


@dataclass(frozen=True)
class EuclideanFamily(Family):
    """The squared Euclidean distance with a relevance r for each band:  D = sum r (x - w)^2."""

    base: ProductMeasure

    @property
    def label(self) -> str:
        return "Learned Euclidean"

    def start(self, bands: int) -> tuple[np.ndarray, Bounds]:
        return np.zeros(bands), [LOG_RELEVANCE_BOUNDS] * bands

    def forward(self, theta: np.ndarray, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, Backward]:
        r, squares = np.exp(theta), x * x

        def backward(g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            pull, totals = g.T @ x, g.sum(axis=0)[:, None]
            by_theta = r * (g.sum(axis=1) @ squares + (w * (totals * w - 2 * pull)).sum(axis=0))
            return by_theta, 2 * r * (totals * w - pull)

        return np.maximum((squares @ r)[:, None] - x @ (2 * r * w).T + (w * w) @ r, 0), backward

    def measure(self, theta: np.ndarray, positions: np.ndarray) -> Measure:
        return _learned_measure(self.base, theta, positions)


@dataclass(frozen=True)
class GammaFamily(Family):
    """The gamma divergence with a relevance r for each band, and a learned exponent g.

    D = log(sum r x^(g+1)) / (g (g+1)) + log(sum r w^(g+1)) / (g+1) - log(sum r x w^g) / g
    """

    base: ProductMeasure

    @property
    def label(self) -> str:
        return "Learned gamma"

    def start(self, bands: int) -> tuple[np.ndarray, Bounds]:
        return np.append(np.zeros(bands), np.log(0.5)), [LOG_RELEVANCE_BOUNDS] * bands + [LOG_GAMMA_BOUNDS]

    def log_relevances(self, theta: np.ndarray) -> np.ndarray:
        return theta[:-1]

    def forward(self, theta: np.ndarray, x: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, Backward]:
        r, gamma = np.exp(theta[:-1]), np.exp(theta[-1])
        log_x, log_w = np.log(x), np.log(w)
        x_powers, w_powers = np.exp((gamma + 1) * log_x), r * w**gamma
        own_x, own_w, cross = x_powers @ r, (w_powers * w).sum(axis=1), x @ w_powers.T
        a, b, c = np.log(own_x)[:, None], np.log(own_w), np.log(cross)
        both = gamma * (gamma + 1)

        def backward(g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            by_x = (g.sum(axis=1) / own_x) @ x_powers * r
            by_w = (g.sum(axis=0) / own_w)[:, None] * w_powers * w
            by_cross = (g / cross).T @ x * w_powers
            relevances = by_x / both + by_w.sum(axis=0) / (gamma + 1) - by_cross.sum(axis=0) / gamma
            # Gamma stands in the powers inside the three sums, and in the divisors outside their logarithms.
            inside = (g.sum(axis=1) / own_x) @ ((x_powers * log_x) @ r) / both
            inside += (log_w * (by_w / (gamma + 1) - by_cross / gamma)).sum()
            outside = (g * (c / gamma**2 - a * (2 * gamma + 1) / both**2 - b / (gamma + 1) ** 2)).sum()
            return np.append(relevances, gamma * (inside + outside)), (by_w - by_cross) / w

        return np.maximum(a / both + b / (gamma + 1) - c / gamma, 0), backward

    def measure(self, theta: np.ndarray, positions: np.ndarray) -> Measure:
        return _learned_measure(replace(self.base, gamma=float(np.exp(theta[-1]))), theta[:-1], positions)  # type: ignore[call-arg]


@dataclass(frozen=True)
class MappedFamily(Family):
    """An association mapping from the unit spectrum and log brightness to the classes."""

    penalty: float

    @property
    def label(self) -> str:
        return f"Learned mapping, penalty {self.penalty:g}"

    def fit_measure(self, x: np.ndarray, shares: np.ndarray, positions: np.ndarray, progress: Progress) -> Family:
        shares, shapes = shares[:, shares.any(axis=0)], to_form(x, "shape")
        # The penalty goes by the strongest variation, which must not be that of shade.
        brightness_weight = min(np.sqrt(shapes[:, :-1].var(axis=0).sum() / max(shapes[:, -1].var(), 1e-4)), 1) or 1
        weights = np.append(np.ones(x.shape[1]), brightness_weight)
        basis, targets = Basis.of(shapes * weights), Targets("classes", "", ("",) * shares.shape[1], shares)
        z = basis.scores(shapes * weights)
        (matrix,) = association_maps(z, basis, targets, [self.penalty], targets.dimensions, progress, quick=True)
        matrix = weights[:, None] * basis.axes @ matrix / (np.linalg.norm(z @ matrix) / np.sqrt(len(z)) or 1)
        return Family(MappedMeasure.of("shape", shapes.mean(axis=0), matrix, positions))


@dataclass(frozen=True)
class ContrastFamily(Family):
    """A distance along the directions in which the classes differ most, beside what varies within them.

    This is regularised discriminant analysis, which also keeps directions for a class's own curved shape.
    """

    form: str
    shrinkage: float
    brightness: bool = True

    @property
    def label(self) -> str:
        seen = "spectrum" if self.form != "shape" else "shape + brightness" if self.brightness else "shape"
        return f"Learned {seen}, shrinkage {self.shrinkage:g}"

    def fit_measure(self, x: np.ndarray, shares: np.ndarray, positions: np.ndarray, progress: Progress) -> Family:
        shares, formed = shares[:, shares.any(axis=0)], to_form(x, self.form)
        weights = np.ones(formed.shape[1])
        if self.form == "shape":
            spreads = np.sqrt([formed[:, :-1].var(axis=0).sum() or 1, max(formed[:, -1].var(), 1e-4)])
            weights[-1] = self.brightness * BRIGHTNESS_SPREAD * spreads[0] / spreads[1]
        basis = Basis.of(formed * weights)
        axes = basis.axes[:, :PRINCIPAL_AXES]
        scores = (formed * weights - basis.mean) @ axes
        within = scores - shares @ np.linalg.lstsq(shares, scores)[0]
        total, nuisance = (part.T @ part / len(x) for part in (scores, within))
        matrix = weights[:, None] * axes @ contrast_axes(total, nuisance, self.shrinkage)[1][:, :CONTRAST_AXES]
        matrix /= np.sqrt((formed @ matrix).var(axis=0).sum()) or 1
        return Family(MappedMeasure.of(self.form, formed.mean(axis=0), matrix, positions))


def _learned_measure(base: ProductMeasure, log_relevances: np.ndarray, positions: np.ndarray) -> LearnedMeasure:
    relevances = tuple(np.exp(log_relevances).tolist())
    return LearnedMeasure(base=base, relevances=relevances, positions=tuple(positions.tolist()))
