"""Ensembles of maps are aligned, fused and studied."""

from itertools import permutations

import numpy as np
import pytest

import cubelens
from cubelens.engine.analyses.maps import study
from cubelens.engine.analyses.maps.fusion import Member, align_weights, fuse
from cubelens.engine.analyses.maps.lattice import Lattice
from cubelens.engine.analyses.maps.settings import MapSettings
from cubelens.engine.analyses.maps.space import Space
from tests.engine.analyses.maps import plain
from tests.engine.analyses.maps.plain import unit

SPHERE = Space(cubelens.measure("spectral-angle"), MapSettings())


def members_of(maps, x):
    distances = [np.linalg.norm(x[:, None] - weights, axis=2) for weights in maps]
    return [Member(weights, d.argmin(axis=1), d.min(axis=1)) for weights, d in zip(maps, distances, strict=True)]


@pytest.mark.parametrize(("kind", "shape"), [("hex", (3, 4)), ("ring", (1, 12)), ("rect", (6, 2))])
def test_wevos_matches_its_steps_taken_one_by_one(kind, shape):
    rng = np.random.default_rng(0)
    maps, x = unit(rng.normal(size=(4, 12, 5))), unit(rng.normal(size=(25, 5)))
    members, steps = members_of(maps, x), plain.lattice_distances(kind, shape)
    hits = np.array([[np.sum(m.winners == k) for k in range(12)] for m in members])
    quality = np.array(
        [[1 / m.errors[m.winners == k].mean() if k in m.winners else 0 for k in range(12)] for m in members]
    )
    assert not hits.all()
    fused = maps.mean(axis=0)
    for m, k in np.ndindex(4, 12):
        vote = hits[m, k] and hits[m, k] / hits[:, k].sum() * quality[m, k] / quality[:, k].sum()
        fused += vote * np.exp(-(steps[:, [k]] ** 2) / 2) * (maps[m, k] - fused)
    assert fuse(members, "wevos", Lattice.of(kind, shape), SPHERE).weights == pytest.approx(unit(fused))


@pytest.mark.parametrize(
    ("kind", "shape", "count"), [("ring", (1, 7), 14), ("rect", (3, 3), 8), ("rect", (2, 3), 4), ("hex", (4, 3), 2)]
)
def test_a_turned_or_flipped_map_is_turned_back(kind, shape, count):
    symmetries, steps = Lattice.of(kind, shape).symmetries(), plain.lattice_distances(kind, shape)
    weights = np.random.default_rng(0).normal(size=(len(steps), 4))
    assert len({tuple(order) for order in symmetries}) == count
    for order in symmetries:
        assert steps[np.ix_(order, order)] == pytest.approx(steps)
        assert np.array_equal(align_weights(weights[order], weights, symmetries), weights)


def test_fusion_by_distance_finds_the_best_of_all_matchings():
    first, second = maps = unit(np.random.default_rng(3).normal(size=(2, 6, 3)))
    best = min(map(list, permutations(range(6))), key=lambda order: np.square(first - second[order]).sum())
    members, line = members_of(maps, first), Lattice.of("line", (1, 6))
    assert fuse(members, "distance", line, SPHERE).weights == pytest.approx(unit(first + second[best]))
    assert fuse(members, "greedy", line, SPHERE).weights != pytest.approx(unit(first + second[best]))


def test_voronoi_fusion_joins_units_that_win_the_same_pixels():
    maps = unit(np.random.default_rng(0).random((2, 4, 3)))
    winners = [0] * 4 + [1] * 8 + [2] * 2, [0] * 4 + [1] * 5 + [3] * 3 + [2] * 2  # the first map's last unit is dead
    members = [Member(weights, np.array(won), np.ones(14)) for weights, won in zip(maps, winners, strict=True)]
    codebook = fuse(members, "voronoi", Lattice.of("line", (1, 4)), SPHERE)
    expected = unit(np.vstack([maps[:, :3].mean(axis=0), maps[1, 3]]))
    nodes = (expected @ codebook.weights.T).argmax(axis=1)
    assert len(codebook.weights) == 4
    assert codebook.weights[nodes] == pytest.approx(expected)
    assert codebook.lattice.links.tolist() == [sorted(nodes[[1, 3]])]


def test_the_study_scores_held_out_folds(monkeypatch):
    monkeypatch.setattr(study, "MAX_MAPS", 3)
    x = plain.five_gaussians(300)
    result = cubelens.study_ensembles(x, rule="som", measure="euclidean", shape=(6, 6))
    assert list(result.scores) == ["single", "wevos", "distance", "voronoi"]
    assert all(np.array_equal(scores[:, 0], result.scores["single"][:, 2]) for scores in result.scores.values())
    fmap = cubelens.train_map(x, "som", measure="euclidean", shape=(6, 6))
    on_new, on_own = (fmap.quality(y).quantisation_error for y in (plain.five_gaussians(2000, 1), x))
    assert abs(result.scores["single"][:, 0, 0].mean() - on_new) < (on_new - on_own)
    assert len(result.table()) == 1 + 4 * 3 * 5
    assert result.charts()[2].series[0].y == pytest.approx(result.scores["wevos"][..., 2].mean(axis=0))
