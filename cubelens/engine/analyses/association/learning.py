"""One fit of a mapping: an inner cross-validation chooses the options, and all samples then give the matrix."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from cubelens.engine.analyses.association.basis import Basis
from cubelens.engine.analyses.association.links import fit_link, terms
from cubelens.engine.analyses.association.pairs import correlation, draw_pairs, pair_distances
from cubelens.engine.analyses.association.settings import AssociationSettings
from cubelens.engine.analyses.association.solvers import (
    MAX_COMPONENTS,
    PENALTIES,
    association_maps,
    pls_maps,
    published_start,
)
from cubelens.engine.analyses.association.targets import Targets
from cubelens.engine.core.folds import deal_folds
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import column_means
from cubelens.engine.preparation.transforms import snv

INNER_FOLDS = 5
SCORED_PAIRS = 20_000  # in a fold
MIN_FOR_SNV = 4  # bands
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
        return (self.choice.scale(x) - self.mean) @ self.matrix

    def predict(self, x: np.ndarray) -> np.ndarray:
        return terms(self.project(x), quadratic=self.choice.quadratic) @ self.coefficients


@dataclass(frozen=True, eq=False)
class Learner:
    """The training data of one fit. It holds prepared spectra without gaps, and nothing that the fit may not see."""

    x: np.ndarray
    targets: Targets
    groups: np.ndarray
    settings: AssociationSettings
    for_pixels: bool = False
    """Whether the rows of `x` are mean spectra, while the mapping will also be applied to single pixels."""

    def choose(
        self, methods: Sequence[str], progress: Progress, *, needs_loss: bool
    ) -> tuple[dict[str, Choice], float]:
        """Return the best options for each method, and the lowest loss of the first method.

        The loss is the held-out squared error for values, and otherwise 1 minus the held-out correlation of distances.
        Ties go to the simpler options. Unless `needs_loss` is set, nothing is tested where there is nothing to choose.
        """
        options = {method: list(product(self._snv_options, self._strengths(method), self._links)) for method in methods}
        if not needs_loss and all(len(own) == 1 for own in options.values()):
            return {method: Choice(*own[0]) for method, own in options.items()}, 0
        folds = deal_folds(self.groups, INNER_FOLDS, self.settings.seed, self.targets.classes)
        trials = [self._test_fold(folds == fold, methods, step) for fold, step in progress.each(range(folds.max() + 1))]
        reference = np.concatenate([reference for _, reference in trials])
        chosen, least = {}, []
        for method in methods:
            outcomes = np.hstack([outcome[method] for outcome, _ in trials])
            losses = outcomes.sum(axis=1) if self.targets.kind == "values" else 1 - correlation(outcomes, reference)
            chosen[method] = Choice(*options[method][self._best_option(losses)])
            least.append(float(losses.min()))
        return chosen, least[0]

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
            quick = len(strengths) > 1
            maps = association_maps(z, basis, targets, strengths, self.dimensions, progress, start, quick=quick)
        sizes = np.sqrt(np.einsum("r,mrd->m", basis.variances, maps**2))
        return maps / (sizes + (sizes == 0))[:, None, None]

    def _test_fold(
        self, tested: np.ndarray, methods: Sequence[str], progress: Progress
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Fit every option without the `tested` samples, and return how it does on them.

        The first result holds, by method, a row for each option: its squared errors for values, and otherwise its
        distances between pairs of tested samples. The second holds the reference distances of those pairs.
        """
        known, unseen = self.targets[np.flatnonzero(~tested)], self.targets[np.flatnonzero(tested)]
        first, second = draw_pairs(len(unseen), SCORED_PAIRS)
        data = self.targets.data
        variances = column_means(np.square(data - column_means(data))) if known.kind == "values" else None

        def outcome(y: np.ndarray, quadratic: bool) -> np.ndarray:
            if variances is None:
                return pair_distances(y[tested], first, second)
            predicted = terms(y[tested], quadratic=quadratic) @ fit_link(y[~tested], known, quadratic=quadratic)
            return np.nansum(np.square(predicted - unseen.data), axis=0) / np.where(variances > 0, variances, 1)

        outcomes: dict[str, list[np.ndarray]] = {method: [] for method in methods}
        for with_snv, step in progress.each(self._snv_options):
            x = snv(self.x) if with_snv else self.x
            z = (basis := Basis.of(x[~tested])).scores(x)
            for method in methods:
                maps = self._maps(method, z[~tested], basis, known, self._strengths(method), step)
                outcomes[method] += [outcome(y, quadratic) for y in z @ maps for quadratic in self._links]
        return {method: np.array(own) for method, own in outcomes.items()}, unseen.distances(first, second)


def learn(learners: Sequence[Learner], methods: Sequence[str], progress: Progress) -> tuple[int, dict[str, Predictor]]:
    """Return the index of the best learner, and its predictor for each method.

    The first learner is taken unless another does clearly better.
    """
    steps = progress.part(0, 0.9).each(learners)
    tried = [learner.choose(methods, step, needs_loss=len(learners) > 1) for learner, step in steps]
    best = int(np.argmin([loss * (1 if number else SWITCH_LOSS_RATIO) for number, (_, loss) in enumerate(tried)]))
    choices, last_step = tried[best][0], progress.part(0.9, 1)
    return best, {method: learners[best].fit(method, choice, last_step) for method, choice in choices.items()}
