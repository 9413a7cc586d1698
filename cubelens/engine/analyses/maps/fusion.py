"""Bagged ensembles of maps, and the ways to fuse them into one map."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cubelens.engine.analyses.maps.lattice import Codebook, Lattice, neighbourhood
from cubelens.engine.analyses.maps.rules import Trainer
from cubelens.engine.analyses.maps.space import Space
from cubelens.engine.core.progress import Progress

SAME_UNIT, LINKED = 0.6, 0.9  # Jaccard distances between the sets of pixels that two units win
CELLS_PER_NODE = 2.5  # of the grid on which a graph is laid out


@dataclass(frozen=True, eq=False)
class Member:
    """One map of an ensemble, with the winner and the error of each of the pixels that all members share."""

    weights: np.ndarray
    winners: np.ndarray
    errors: np.ndarray


def train_ensemble(trainer: Trainer, count: int, rng: np.random.Generator, progress: Progress) -> list[Member]:
    """Train `count` maps on bootstrap samples of the pixels, and turn each to lie like those before it."""
    pixels, symmetries = len(trainer.pixels), trainer.lattice.symmetries()
    members: list[Member] = []
    for _, step in progress.each(range(count)):
        weights = trainer.train(rng.integers(pixels, size=pixels), rng, step)
        if members:
            weights = align_weights(weights, np.mean([member.weights for member in members], axis=0), symmetries)
        members.append(Member(weights, *trainer.space.assign(trainer.pixels, weights)))
    return members


def align_weights(weights: np.ndarray, target: np.ndarray, symmetries: Sequence[np.ndarray]) -> np.ndarray:
    """Return the weights renumbered by the lattice symmetry that brings them nearest to `target`."""
    return weights[min(symmetries, key=lambda order: np.square(weights[order] - target).sum())]


def fuse(members: Sequence[Member], fusion: str, lattice: Lattice, space: Space) -> Codebook:
    """Fuse an ensemble into one map. `fusion` is a key of `FUSIONS`."""
    if fusion == "voronoi":
        codebook = _fuse_by_voronoi(members, lattice)
    elif fusion == "wevos":
        codebook = Codebook(lattice, _fuse_by_vote(members, lattice))
    else:
        codebook = Codebook(lattice, _fuse_by_distance(members, space, greedy=fusion == "greedy"))
    return Codebook(codebook.lattice, space.normalise(codebook.weights))


def _fuse_by_vote(members: Sequence[Member], lattice: Lattice) -> np.ndarray:
    """Fuse by WeVoS: each unit of each map is an input to the mean map, with its vote as the learning rate."""
    hits = np.array([np.bincount(member.winners, minlength=len(lattice)) for member in members])
    errors = np.array([np.bincount(member.winners, member.errors, len(lattice)) for member in members])
    quality = hits / np.maximum(errors, 1e-100)
    votes = hits / np.maximum(hits.sum(axis=0), 1) * quality / np.maximum(quality.sum(axis=0), 1e-100)
    fused, h = np.mean([member.weights for member in members], axis=0), neighbourhood(lattice.distances)
    for member, vote in zip(members, votes, strict=True):
        # A map's steps in one product: an input counts by its rate, times what the later steps leave of it.
        rates = h * vote
        left = np.cumprod(np.column_stack([1 - rates, np.ones(len(h))])[:, ::-1], axis=1)[:, ::-1]
        fused = left[:, :1] * fused + (rates * left[:, 1:]) @ member.weights
    return fused


def _fuse_by_distance(members: Sequence[Member], space: Space, *, greedy: bool) -> np.ndarray:
    """Match the units of each map to those of the running mean, and average the matched units."""
    from scipy.optimize import linear_sum_assignment

    fused = members[0].weights
    for count, member in enumerate(members[1:], 2):
        costs = space.unit_distances(fused, member.weights) ** 2
        matches = _match_greedily(costs) if greedy else linear_sum_assignment(costs)[1]
        fused = fused + (member.weights[matches] - fused) / count
    return fused


def _match_greedily(costs: np.ndarray) -> list[int]:
    """Match each row in turn to the cheapest column that is left.

    The last units take what they can get, and so the map twists.
    """
    taken: list[int] = []
    for row in costs.copy():
        row[taken] = np.inf
        taken.append(int(row.argmin()))
    return taken


def _fuse_by_voronoi(members: Sequence[Member], lattice: Lattice) -> Codebook:
    """Fuse the maps into a graph, in which units that win much the same pixels become one node."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.sparse import csr_array
    from scipy.spatial.distance import squareform

    # Units are numbered through all members. `wins` is (live units, pixels), and `means` (nodes, live units).
    won = np.concatenate([member.winners + number * len(lattice) for number, member in enumerate(members)])
    live, units = np.unique(won, return_inverse=True)
    wins = csr_array((np.ones(len(won)), (units, np.arange(len(won)) % len(members[0].winners))))
    shared = (wins @ wins.T).toarray()
    jaccard = 1 - shared / (shared.diagonal() + shared.diagonal()[:, None] - shared)
    nodes = fcluster(linkage(squareform(jaccard, checks=False), "complete"), SAME_UNIT, "distance") - 1
    means = csr_array((1 / np.bincount(nodes)[nodes], (nodes, np.arange(len(nodes)))))
    pairs = nodes[np.argwhere(jaccard < LINKED)]
    links = np.unique(pairs[pairs[:, 0] < pairs[:, 1]], axis=0)
    positions = _lay_out_nodes(means @ lattice.positions[live % len(lattice)], lattice)
    weights = means @ np.vstack([member.weights for member in members])[live]
    return Codebook(Lattice("graph", (1, len(weights)), positions, links), weights)


def _lay_out_nodes(wanted: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Return a position for each node in a cell of its own, near where its members lay on the lattice."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    extent = np.ptp(lattice.positions, axis=0) + 1
    columns, rows = np.ceil(extent * np.sqrt(CELLS_PER_NODE * len(wanted) / extent.prod())).astype(int) + 1
    cells = Lattice.of("hex", (rows, columns)).positions
    scaled = (wanted - lattice.positions.min(axis=0) + 0.5) / extent * cells.max(axis=0)
    return cells[linear_sum_assignment(cdist(scaled, cells, "sqeuclidean"))[1]]
