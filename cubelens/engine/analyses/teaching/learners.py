"""Three ways to learn prototypes from pixels `x`, their log brightness `z` and their class shares `targets`."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cubelens.engine.analyses.teaching.classifier import Candidate, Classifier, Examples
from cubelens.engine.analyses.teaching.families import Bounds
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import softmax, unit_sum
from cubelens.engine.prototypes.methods import FINAL_RANGE, GAS_EPOCHS, lloyd, spread_out
from cubelens.engine.prototypes.objective import Objective, Prototypes

STEEPNESS = 4.0
ITERATIONS = 40
RELEVANCE_PENALTY = 0.01  # on the mean squared log relevance
RELEVANCE_STEP = 4.0  # L-BFGS takes like steps in all its numbers; these set what a step of 1 means
PROTOTYPE_STEP = 0.1
BRIGHTNESS_SHARE = 0.3  # where the learning of its weight starts
LABEL_BLEND = 0.5


def glvq(candidate: Candidate, examples: Examples, seed: int, progress: Progress) -> Classifier:
    """Learn by generalised LVQ, which minimises the mean of  sigmoid(4 (D+ - D-) / (D+ + D-)).

    D+ is the cost of the nearest prototype of a pixel's own class, and D- that of the nearest of any other class.
    """
    start = _class_prototypes(candidate, examples, seed, progress)
    own, rows, weight = start.label_vectors[:, examples.classes].T > 0, np.arange(len(examples.x)), examples.weight

    def loss(d: np.ndarray, _: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        right, wrong = np.where(own, d, np.inf).argmin(axis=1), np.where(own, np.inf, d).argmin(axis=1)
        near, far = d[rows, right], d[rows, wrong]
        total = near + far + 1e-100
        value = 1 / (1 + np.exp(-STEEPNESS * (near - far) / total))
        slope, g = weight * 2 * STEEPNESS * value * (1 - value) / total**2, np.zeros_like(d)
        g[rows, right], g[rows, wrong] = slope * far, -slope * near
        return weight @ value, g, np.empty(0)

    measure, beta, prototypes, _ = descend(candidate, examples, start, loss, np.empty(0), progress)
    return Classifier(measure, beta, prototypes, start.label_vectors)


def frslvq(candidate: Candidate, examples: Examples, seed: int, progress: Progress) -> Classifier:
    """Learn by fuzzy robust soft LVQ, which maximises  sum t log p(c | x).

    Here  p(c | x) = sum_j y_jc softmax(-D / s)_j,  with the target shares t, the label vectors y and the softness s.
    """
    start = _class_prototypes(candidate, examples, seed, progress)
    costs = start.costs(examples)
    unit = 2 * costs.min(axis=1).mean() + 1e-9 * costs.mean() + 1e-100
    weighted = examples.weight[:, None] * examples.targets
    possible = np.where(examples.targets.any(axis=0), 0, -np.inf)

    def unpack(extra: np.ndarray) -> tuple[np.ndarray, float]:
        return softmax(extra[1:].reshape(start.label_vectors.shape) + possible), unit * np.exp(extra[0])

    def loss(d: np.ndarray, extra: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        y, softness = unpack(extra)
        near = softmax(-d / softness)
        p = near @ y + 1e-12
        by_near, by_y = -(weighted / p) @ y.T, -near.T @ (weighted / p)
        g = -near * (by_near - (near * by_near).sum(axis=1, keepdims=True)) / softness
        by_logits = y * (by_y - (y * by_y).sum(axis=1, keepdims=True))
        return -(weighted * np.log(p)).sum(), g, np.append(-(g * d).sum(), by_logits)

    extra = np.append(0, 4 * start.label_vectors)
    measure, beta, prototypes, extra = descend(candidate, examples, start, loss, extra, progress)
    return Classifier(measure, beta, prototypes, *unpack(extra))


def flng(candidate: Candidate, examples: Examples, seed: int, progress: Progress) -> Classifier:
    """Learn by fuzzy labelled neural gas.

    Prototypes carry label vectors, and are ranked by a blend of D and the squared error of their labels.
    """
    start = _class_prototypes(candidate, examples, seed, progress)
    prototypes, y, targets = start.prototypes, start.label_vectors, examples.targets
    objective = Objective.of(start.measure, examples.x, examples.z, beta=start.beta, weight=examples.weight)
    scale = objective.costs(prototypes).mean() or 1
    for reach, _ in progress.each(np.geomspace(1, FINAL_RANGE, GAS_EPOCHS).tolist()):
        label_error = np.square(targets[:, None] - y).sum(axis=2)
        blend = (1 - LABEL_BLEND) * objective.costs(prototypes) / scale + LABEL_BLEND * label_error
        h = np.exp(-np.minimum(blend.argsort(axis=1).argsort(axis=1) / reach, 60))
        prototypes, y = objective.improve(prototypes, h), unit_sum((h.T * examples.weight) @ targets)
    return Classifier(start.measure, start.beta, prototypes, y)


Loss = Callable[[np.ndarray, np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""A function from the costs and the loss's own parameters to its value and its derivatives by both."""


class Descent:
    """The loss and its gradient, as a function of one vector that holds all that is learned.

    Its parts are the measure's `theta`, the moves of the prototypes, the brightness terms, and the loss's own
    parameters.
    """

    def __init__(
        self, candidate: Candidate, examples: Examples, start: Classifier, loss: Loss, extra: np.ndarray
    ) -> None:
        self._family, self._examples, self._start, self._loss = candidate.family, examples, start, loss
        theta, bounds = self._family.start(examples.x.shape[1])
        self._fixed = self._family.is_fixed and self._family.forward(theta, examples.x, start.prototypes.spectra)
        self._steps = np.ones(len(theta))
        self._steps[: len(self._family.log_relevances(theta))] = RELEVANCE_STEP
        self._positive = start.measure.accepts == "positive"
        self._size = np.sqrt(np.mean(start.prototypes.spectra**2))
        parts = theta / self._steps, np.zeros(start.prototypes.spectra.size), np.zeros(len(start.prototypes) + 1), extra
        self._ends, self.first = np.cumsum([len(part) for part in parts])[:-1], np.concatenate(parts)
        self.bounds: Bounds = [(low / step, high / step) for (low, high), step in zip(bounds, self._steps, strict=True)]
        self.bounds += [(-30, 30)] * (len(self.first) - len(theta))

    def unpack(self, vector: np.ndarray) -> tuple[np.ndarray, float, Prototypes, np.ndarray]:
        """Return the `theta`, brightness weight, prototypes and loss parameters that a vector stands for."""
        theta, moves, brightness, extra = np.split(vector, self._ends)
        start = self._start.prototypes
        moves = PROTOTYPE_STEP * moves.reshape(start.spectra.shape)
        spectra = start.spectra * np.exp(moves) if self._positive else start.spectra + self._size * moves
        prototypes = Prototypes(spectra, start.log_levels + PROTOTYPE_STEP * brightness[1:])
        return theta * self._steps, float(self._start.beta * np.exp(brightness[0])), prototypes, extra

    def __call__(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        theta, beta, prototypes, extra = self.unpack(vector)
        d, backward = self._fixed or self._family.forward(theta, self._examples.x, prototypes.spectra)
        apart = self._examples.z[:, None] - prototypes.log_levels
        value, g, by_extra = self._loss(d + beta * apart**2, extra)
        by_theta, by_w = backward(g)
        if (logs := self._family.log_relevances(theta)).size:
            value += RELEVANCE_PENALTY * np.mean(logs**2)
            by_theta[: len(logs)] += 2 * RELEVANCE_PENALTY * logs / len(logs)
        by_moves = PROTOTYPE_STEP * by_w * (prototypes.spectra if self._positive else self._size)
        by_brightness = np.append(beta * (g * apart**2).sum(), -2 * PROTOTYPE_STEP * beta * (g * apart).sum(axis=0))
        return value, np.concatenate([by_theta * self._steps, by_moves.ravel(), by_brightness, by_extra])


def descend(
    candidate: Candidate, examples: Examples, start: Classifier, loss: Loss, extra: np.ndarray, progress: Progress
) -> tuple[Measure, float, Prototypes, np.ndarray]:
    """Minimise the loss by L-BFGS, and return the measure, brightness weight, prototypes and loss parameters."""
    from scipy.optimize import minimize

    descent = Descent(candidate, examples, start, loss, extra)
    options = {"maxiter": ITERATIONS, "maxfun": 2 * ITERATIONS}
    found = minimize(
        descent,
        descent.first,
        jac=True,
        method="L-BFGS-B",
        bounds=descent.bounds,
        options=options,
        callback=lambda _: progress.report(0.5),
    )
    theta, *rest = descent.unpack(found.x)
    return candidate.family.measure(theta, examples.positions), *rest  # type: ignore[return-value]


def _class_prototypes(candidate: Candidate, examples: Examples, seed: int, progress: Progress) -> Classifier:
    """Return the classifier from which learning starts, by clustering each class on its own."""
    objective, rng = Objective.of(candidate.family.base, examples.x, examples.z), np.random.default_rng(seed)
    beta = 0.0
    if candidate.brightness:
        beta = BRIGHTNESS_SHARE * max(objective.costs(objective.centre()).mean(), 1e-9) / max(examples.z.var(), 1e-4)
        objective = Objective.of(candidate.family.base, examples.x, examples.z, beta=beta)
    parts, owners, quiet = [], [], progress.part(0, 0)
    for index in np.unique(examples.classes):
        members = objective[np.flatnonzero(examples.classes == index)]
        count = int(np.clip(len(members) // 5, 1, candidate.per_class))
        start = spread_out(members, count, rng, quiet) if count > 1 else members.centre()
        parts.append(lloyd(members, start, quiet)[0])
        owners += [index] * count
    label_vectors = np.eye(examples.targets.shape[1])[owners]
    return Classifier(candidate.family.base, float(beta), sum(parts[1:], parts[0]), label_vectors)
