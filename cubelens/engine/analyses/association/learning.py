"""One fit of a mapping: an inner cross-validation chooses the options, and all samples then give the matrix."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cubelens.engine.analyses.association.basis import WIDE, Basis
from cubelens.engine.analyses.association.links import fit_link, terms
from cubelens.engine.analyses.association.pairs import correlation, draw_pairs, pair_distances
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.solvers import (
    MAX_COMPONENTS,
    PENALTIES,
    association_maps,
    pls_maps,
    published_start,
    ridge_maps,
)
from cubelens.engine.analyses.association.targets import Targets
from cubelens.engine.analyses.association.treatments import MIN_FOR_SNV
from cubelens.engine.core.folds import deal_folds
from cubelens.engine.core.products import product
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import column_means
from cubelens.engine.preparation.transforms import product_with_snv, snv, through_snv

INNER_FOLDS = 5
SCORED_PAIRS = 20_000  # in a fold
ENOUGH_TESTED = 150  # samples
SWITCH_LOSS_RATIO = 0.7  # another averaging than the preferred one must bring the loss below this share
MAPPING, PLS = "Mapping", "PLS"


@dataclass(frozen=True)
class Choice:
    """The options that the inner cross-validation chooses."""

    snv: bool
    strength: float
    """The penalty of a mapping, or the number of components of PLS."""
    quadratic: bool

    def scale(self, x: np.ndarray) -> np.ndarray:
        """Return the spectra as the predictor takes them, which is after SNV if that was chosen."""
        return snv(x) if self.snv else x


@dataclass(frozen=True, eq=False)
class Predictor:
    """A linear projection  y = (x - mean) @ matrix,  followed by a link from `y` to the targets."""

    choice: Choice
    mean: np.ndarray
    matrix: np.ndarray
    """The projection, as (bands, dimensions)."""
    coefficients: np.ndarray
    """The coefficients of the link, as (terms, outputs)."""

    def project(self, x: np.ndarray) -> np.ndarray:
        return (product_with_snv if self.choice.snv else product)(self.matrix.T, x).T - self.mean @ self.matrix

    def predict(self, x: np.ndarray) -> np.ndarray:
        return terms(self.project(x), quadratic=self.choice.quadratic) @ self.coefficients

    def slopes(self, x: np.ndarray, output: int) -> np.ndarray:
        """Return the derivative of one output by each band, at each of the spectra `x`."""
        y, link = self.project(x), partial(terms, quadratic=self.choice.quadratic)
        # A central difference is exact for a quadratic.
        by_y = [(link(y + step) - link(y - step)) @ self.coefficients[:, output] / 2 for step in np.eye(y.shape[1])]
        slopes = (self.matrix @ by_y).T
        return through_snv(x, slopes) if self.choice.snv else slopes


@dataclass(frozen=True, eq=False)
class Search:
    """What the inner cross-validation has found."""

    choices: dict[str, Choice]
    loss: float = 0.0
    """The lowest loss of the first method."""
    errors: np.ndarray | None = None
    """For values, the held-out errors of the chosen mapping as (samples, values), with NaN where there is none."""


@dataclass(frozen=True, eq=False)
class Learner:
    """The training data of one fit. It holds prepared spectra without gaps, and nothing that the fit may not see."""

    x: np.ndarray
    targets: Targets
    groups: np.ndarray
    settings: AssociationSettings
    for_pixels: bool = False
    """Whether the rows of `x` are mean spectra, while the mapping will also be applied to single pixels."""

    @cached_property
    def is_brief(self) -> bool:
        """Whether other methods are tried too, so that the mapping's options are compared more roughly."""
        return self.targets.kind == "values" and self.settings.method_for_values != "mapping"

    @cached_property
    def folds(self) -> np.ndarray:
        """The inner fold of each sample. With many samples a brief search needs only some, and the rest have -1."""
        folds = deal_folds(self.groups, INNER_FOLDS, self.settings.seed, self.targets.classes)
        known = np.isfinite(self.targets.data) if self.is_brief else np.zeros((len(folds), 1))
        tested = np.cumsum([known[folds == fold].sum(axis=0) for fold in range(folds.max() + 1)], axis=0).min(axis=1)
        return np.where(folds <= np.searchsorted(tested, ENOUGH_TESTED), folds, -1)

    def search(self, methods: Sequence[str], progress: Progress, *, needs_loss: bool) -> Search:
        """Find the best options for each method.

        The loss is the held-out squared error for values, and otherwise 1 minus the held-out correlation of distances.
        Ties go to the simpler options. Unless `needs_loss` is set, nothing is tested where there is nothing to choose.
        """
        options = {
            method: list(itertools.product(self._snv_options, self._strengths(method), self._links))
            for method in methods
        }
        if not needs_loss and all(len(own) == 1 for own in options.values()):
            return Search({method: Choice(*own[0]) for method, own in options.items()})
        folds, data, is_values = self.folds, self.targets.data, self.targets.kind == "values"
        trials = [self._test_fold(folds == fold, methods, step) for fold, step in progress.each(range(folds.max() + 1))]
        reference = np.concatenate([reference for _, reference in trials])
        chosen, least, errors = {}, [], None
        for method in methods:
            outcomes = np.hstack([outcome[method] for outcome, _ in trials])
            if is_values:
                variances = column_means(np.square(data - column_means(data)))
                losses = np.nansum(outcomes**2, axis=1) @ (1 / np.where(variances > 0, variances, 1))
            else:
                losses = 1 - correlation(outcomes, reference)
            chosen[method] = Choice(*options[method][best := self._best_option(losses)])
            least.append(float(losses.min()))
            if is_values:
                errors = np.full(data.shape, np.nan)
                errors[np.argsort(folds, kind="stable")[np.sum(folds < 0) :]] = outcomes[best]
        return Search(chosen, least[0], errors)

    def fit(self, method: str, choice: Choice, progress: Progress, start: np.ndarray | None = None) -> Predictor:
        """Fit a predictor with the given options on all samples.

        `start` is a (bands, dimensions) matrix from which the search begins.
        """
        x = choice.scale(self.x)
        z = (basis := Basis.of(x)).scores(x)
        maps = self._maps(method, z, basis, self.targets, [choice.strength], progress, start)
        coefficients = fit_link(z @ maps[0], self.targets, quadratic=choice.quadratic)
        return Predictor(choice, basis.mean, basis.axes @ maps[0], coefficients)

    @property
    def dimensions(self) -> int:
        return self.settings.dimensions or self.targets.dimensions

    @cached_property
    def _searched(self) -> dict[bool, np.ndarray]:
        """The spectra with and without SNV. Wide ones are turned into their scores, which lose nothing."""
        forms = {with_snv: snv(self.x) if with_snv else self.x for with_snv in self._snv_options}
        is_wide = self.x.shape[1] > WIDE * len(self.x) and self.settings.start == "ridge"
        return {key: Basis.of(x).scores(x) if is_wide else x for key, x in forms.items()}

    @property
    def _snv_options(self) -> list[bool]:
        is_possible = self.x.shape[1] >= MIN_FOR_SNV and self.settings.start == "ridge"
        return [False, True] if self.settings.snv == "auto" and is_possible else [self.settings.snv == "yes"]

    @property
    def _links(self) -> list[bool]:
        options = {"auto": [False, True], "linear": [False], "quadratic": [True]}
        return options[self.settings.link] if self.targets.kind == "values" else [False]

    def _best_option(self, losses: np.ndarray) -> int:
        """Return the index of the best option.

        Means hide what a weak penalty does to a noisy pixel. So if values will be predicted for pixels, the strongest
        penalty within a standard error of the lowest loss wins.
        """
        if not (self.for_pixels and self.targets.kind == "values"):
            return int(losses.argmin())
        near = np.flatnonzero(losses <= losses.min() * (1 + np.sqrt(2 / len(set(self.groups)))))
        _, strength, link = np.unravel_index(near, losses.reshape(len(self._snv_options), -1, len(self._links)).shape)
        return int(near[np.lexsort([losses[near], link, strength])[0]])

    def _strengths(self, method: str) -> Sequence[float]:
        if method == PLS:
            return range(1, MAX_COMPONENTS + 1)
        return [self.settings.penalty] if self.settings.penalty else PENALTIES

    def _maps(
        self,
        method: str,
        z: np.ndarray,
        basis: Basis,
        targets: Targets,
        strengths: Sequence[float],
        progress: Progress,
        start: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return a map for each strength, as (maps, rank, dimensions), scaled to a total mapped variance of 1."""
        if method == PLS:
            maps = pls_maps(z, targets, self.dimensions)[np.array(strengths, int) - 1]
        else:
            if start is None and self.settings.start == "published":
                start = published_start(len(basis.mean), self.dimensions)
            if len(strengths) > 1 and self.is_brief and start is None:
                maps = ridge_maps(z, basis, targets, strengths, self.dimensions)
            else:
                quick = len(strengths) > 1
                maps = association_maps(z, basis, targets, strengths, self.dimensions, progress, start, quick=quick)
        sizes = np.sqrt(np.einsum("r,mrd->m", basis.variances, maps**2))
        return maps / (sizes + (sizes == 0))[:, None, None]

    def _test_fold(
        self, tested: np.ndarray, methods: Sequence[str], progress: Progress
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Fit every option without the `tested` samples, and return how it does on them.

        The first result holds, by method, a row for each option: its errors for values, and otherwise its
        distances between pairs of tested samples. The second holds the reference distances of those pairs.
        """
        known, unseen = self.targets[np.flatnonzero(~tested)], self.targets[np.flatnonzero(tested)]
        first, second = draw_pairs(0 if known.kind == "values" else len(unseen), SCORED_PAIRS)

        def outcome(y: np.ndarray, quadratic: bool) -> np.ndarray:
            if known.kind != "values":
                return pair_distances(y[tested], first, second)
            return (
                terms(y[tested], quadratic=quadratic) @ fit_link(y[~tested], known, quadratic=quadratic) - unseen.data
            )

        outcomes: dict[str, list[np.ndarray]] = {method: [] for method in methods}
        for with_snv, step in progress.each(self._snv_options):
            x = self._searched[with_snv]
            z = (basis := Basis.of(x[~tested])).scores(x)
            for method in methods:
                maps = self._maps(method, z[~tested], basis, known, self._strengths(method), step)
                outcomes[method] += [outcome(y, quadratic) for y in z @ maps for quadratic in self._links]
        return {method: np.array(own) for method, own in outcomes.items()}, unseen.distances(first, second)


def best_learner(learners: Sequence[Learner], methods: Sequence[str], progress: Progress) -> tuple[int, Search]:
    """Return the index of the best learner, and its search. The first is taken unless another does clearly better."""
    needs_loss = len(learners) > 1 or learners[0].targets.kind == "values"
    tried = [learner.search(methods, step, needs_loss=needs_loss) for learner, step in progress.each(learners)]
    best = int(np.argmin([one.loss * (1 if number else SWITCH_LOSS_RATIO) for number, one in enumerate(tried)]))
    return best, tried[best]
