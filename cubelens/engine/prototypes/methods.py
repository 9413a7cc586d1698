"""The clustering methods. Each repeats one step: turn costs into shares, and ask the measure for better prototypes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cubelens.engine.core.feature_measures import ProductMeasure
from cubelens.engine.core.measure import Measure
from cubelens.engine.core.parallel import slices
from cubelens.engine.core.progress import Progress
from cubelens.engine.core.statistics import draw_weighted, one_hot
from cubelens.engine.prototypes.objective import Objective, Prototypes, fuzzy_shares
from cubelens.engine.report.citations import Citation, Paragraph

RESTARTS = 4
GAS_EPOCHS = 20
FINAL_RANGE = 0.02
MAX_MOVES = 8
CANDIDATES = 24
MAX_STEPS = 50
TOLERANCE = 1e-3  # a step that lowers the cost by less than this share is the last

MEDIAN_PIXELS, MEDIAN_CANDIDATES = 3000, 2000


def neural_gas(objective: Objective, count: int, rng: np.random.Generator, progress: Progress) -> Prototypes:
    """Run batch neural gas.

    Every prototype learns from every pixel by its rank, over a range that shrinks to the winner alone.
    """
    prototypes = spread_out(objective, count, rng, progress.part(0, 0.2))
    h = np.empty((len(objective), count))
    for epoch, reach in enumerate(np.geomspace(count / 2, FINAL_RANGE, GAS_EPOCHS)):
        progress.report(0.2 + 0.8 * epoch / GAS_EPOCHS)
        by_rank = np.exp(-np.arange(count) / reach)
        by_rank[by_rank < 1e-20] = 0  # denormal numbers slow matrix products a hundredfold
        np.put_along_axis(h, objective.costs(prototypes).argsort(axis=1), by_rank, axis=1)
        prototypes = objective.improve(prototypes, h)
    return prototypes


def k_means(objective: Objective, count: int, rng: np.random.Generator, progress: Progress) -> Prototypes:
    """Run k-means from several starts, and return the prototypes of the lowest cost."""
    results = []
    for restart in range(RESTARTS):
        step = progress.step(restart, RESTARTS)
        start = spread_out(objective, count, rng, step.part(0, 0.3))
        prototypes, costs = lloyd(objective, start, step.part(0.3, 1))
        results.append((objective.weight @ costs.min(axis=1), restart, prototypes))
    return min(results)[2]


def spread_out(
    objective: Objective, count: int, rng: np.random.Generator, progress: Progress, start: Prototypes | None = None
) -> Prototypes:
    """Seed by greedy k-means++: each new prototype is the best of a few pixels that are drawn by their cost."""
    chosen = start or objective.at(draw_weighted(objective.weight, 1, rng))
    nearest = objective.costs(chosen).min(axis=1)
    while len(chosen) < count:
        progress.report(len(chosen) / count)
        candidates = draw_weighted(objective.weight * nearest, 2 + int(np.log(count)), rng)
        costs = np.minimum(objective.costs(objective.at(candidates)), nearest[:, None])
        best = (objective.weight @ costs).argmin()
        chosen += objective.at([candidates[best]])
        nearest = costs[:, best]
    return chosen


def lloyd(objective: Objective, prototypes: Prototypes, progress: Progress) -> tuple[Prototypes, np.ndarray]:
    """Run Lloyd's iteration, and return the prototypes and their costs. An empty cluster moves to the worst pixel."""
    previous = np.inf
    costs = objective.costs(prototypes)
    for step in range(MAX_STEPS):
        progress.report(1 - 0.8**step)
        losses = objective.weight * costs.min(axis=1)
        winners = costs.argmin(axis=1)
        empty = np.bincount(winners, minlength=len(prototypes)) == 0
        if losses.sum() >= previous * (1 - TOLERANCE):
            break
        previous = losses.sum()
        prototypes = objective.improve(prototypes, one_hot(winners, len(prototypes)))
        if empty.any():
            prototypes = prototypes[~empty] + objective.at(np.argsort(losses)[-empty.sum() :])
        costs = objective.costs(prototypes)
    return prototypes, costs


def rearrange(objective: Objective, prototypes: Prototypes, rng: np.random.Generator, progress: Progress) -> Prototypes:
    """Move the least needed prototype to where one is most needed, for as long as that lowers the cost.

    Neural gas follows the bulk of the pixels, and so can leave two prototypes in one large material while two
    smaller ones share a third.
    """
    prototypes, costs = lloyd(objective, prototypes, progress.part(0, 0.2))
    for move in range(min(len(prototypes) - 1, MAX_MOVES)):
        best, second = np.partition(costs, 1, axis=1)[:, :2].T
        winners = one_hot(costs.argmin(axis=1), len(prototypes))
        least_needed = ((objective.weight * (second - best)) @ winners).argmin()
        candidates = objective.at(draw_weighted(objective.weight * best, CANDIDATES, rng))
        gains = objective.weight @ np.maximum(best[:, None] - objective.costs(candidates), 0)
        start = prototypes[np.arange(len(prototypes)) != least_needed] + candidates[[gains.argmax()]]
        moved, moved_costs = lloyd(objective, start, progress.part(0.2, 1).step(move, MAX_MOVES))
        if objective.weight @ moved_costs.min(axis=1) >= (1 - TOLERANCE) * (objective.weight @ best):
            break
        prototypes, costs = moved, moved_costs
    return prototypes


def fuzzy_c_means(objective: Objective, prototypes: Prototypes, progress: Progress) -> tuple[Prototypes, np.ndarray]:
    """Run fuzzy c-means, in which every pixel pulls on every prototype by its squared membership."""
    previous, costs = np.inf, objective.costs(prototypes)
    for step in range(MAX_STEPS):
        progress.report(1 - 0.8**step)
        h = fuzzy_shares(costs) ** 2
        if (loss := objective.weight @ (h * costs).sum(axis=1)) >= previous * (1 - TOLERANCE / 10):
            break
        previous, prototypes = loss, objective.improve(prototypes, h)
        costs = objective.costs(prototypes)
    return prototypes, costs


def median_c_means(objective: Objective, prototypes: Prototypes, progress: Progress) -> tuple[Prototypes, np.ndarray]:
    """Run median fuzzy c-means, in which each prototype is the candidate pixel of least weighted cost."""
    weighted = np.flatnonzero(objective.weight)
    # The same pixels give the costs and the candidates, in an order that does not follow the scan's stripes.
    subset = objective[np.random.default_rng(0).permutation(weighted)[: max(MEDIAN_PIXELS, 12 * len(prototypes))]]
    # Without the matrix product, the table of all pairs is what takes the time.
    count = min(len(subset), MEDIAN_CANDIDATES // (1 if isinstance(objective.measure, ProductMeasure) else 4))
    table = np.hstack([subset.costs(subset.at(np.arange(count)[part])) for part, _ in progress.each(slices(count, 50))])
    costs = subset.costs(prototypes)
    chosen: list[int] = []
    for _ in range(MAX_STEPS):
        previous, chosen = chosen, []
        for losses in (subset.weight[:, None] * fuzzy_shares(costs) ** 2).T @ table:
            losses[chosen] = np.inf  # two prototypes on one pixel would be one cluster
            chosen.append(int(losses.argmin()))
        if chosen == previous:
            break
        costs = table[:, chosen]
    return subset.at(chosen), objective.costs(subset.at(chosen))


@dataclass(frozen=True)
class Method:
    """A clustering method in two stages.

    `search` finds a good arrangement among a few thousand pixels, and `finish` refines it by the method's own rule.
    """

    label: str
    cited: Paragraph
    """The method's name in a methods paragraph, with its citations."""
    search: Callable[[Objective, int, np.random.Generator, Progress], Prototypes]
    finish: Callable[[Objective, Prototypes, Progress], tuple[Prototypes, np.ndarray]]
    is_fuzzy: bool = False
    on_pixels: bool = False
    """Whether its prototypes are pixels under any measure."""


BEZDEK_1981 = Citation(
    "Bezdek, 1981", "Bezdek JC (1981). Pattern Recognition with Fuzzy Objective Function Algorithms. Plenum."
)
COTTRELL_2006 = Citation(
    "Cottrell et al., 2006",
    "Cottrell M, Hammer B, Hasenfuß A, Villmann T (2006). Batch and median neural gas. Neural Networks 19, 762–771.",
)
LLOYD_1982 = Citation(
    "Lloyd, 1982",
    "Lloyd SP (1982). Least squares quantization in PCM. IEEE Transactions on Information Theory 28, 129–137.",
)
MARTINETZ_1993 = Citation(
    "Martinetz et al., 1993",
    "Martinetz TM, Berkovich SG, Schulten KJ (1993). 'Neural-gas' network for vector quantization and its "
    "application to time-series prediction. IEEE Transactions on Neural Networks 4, 558–569.",
)
NEURAL_GAS = Paragraph.of("neural gas (", MARTINETZ_1993, ") in batch form (", COTTRELL_2006, ")")
FUZZY_C_MEANS = Paragraph.of("fuzzy c-means (", BEZDEK_1981, ")")
METHODS = {
    "neural-gas": Method("Neural gas", NEURAL_GAS, neural_gas, lloyd),
    "k-means": Method("k-means", Paragraph.of("k-means (", LLOYD_1982, ")"), k_means, lloyd),
    "fuzzy-c-means": Method("Fuzzy c-means", FUZZY_C_MEANS, neural_gas, fuzzy_c_means, is_fuzzy=True),
    "median-fuzzy-c-means": Method(
        "Median fuzzy c-means",
        Paragraph.of(FUZZY_C_MEANS, " with pixels as prototypes"),
        neural_gas,
        median_c_means,
        is_fuzzy=True,
        on_pixels=True,
    ),
}


def medoid_note(measure: Measure | type[Measure]) -> str:
    return f"{measure.label} has no update rule, so its prototypes are pixels of the scan (medoids)."
