"""The indices of agreement match their definitions."""

import json
from functools import reduce
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from sklearn import metrics

from cubelens import CubelensError, compare
from cubelens.engine.comparison.comparison import TITLES, format_score
from cubelens.engine.comparison.labellings import of_array
from cubelens.engine.comparison.pair_indices import CAMPELLO, pair_scores
from cubelens.engine.comparison.partition import Partition

T = {"min": np.minimum, "product": np.multiply, "lukasiewicz": lambda x, y: np.maximum(x + y - 1, 0)}
STORED = {"min": "min_max", "product": "product_sum", "lukasiewicz": "lukasiewicz"}


def related(count, clusters, seed=0, sharpness=0.4):
    """Memberships that share a cause, each with its clusters in another order."""
    rng = np.random.default_rng(seed)
    cause = rng.dirichlet(np.full(max(clusters), sharpness), count)
    runs = [
        cause[:, rng.permutation(max(clusters))[:k]] + 0.4 * rng.dirichlet(np.full(k, sharpness), count)
        for k in clusters
    ]
    return [run / run.sum(axis=1, keepdims=True) for run in runs]


def plain_kappa(runs, t):
    observed = reduce(t, runs).sum(axis=1).mean()
    chance = sum(
        reduce(lambda x, y: t(x[..., None], y), columns).mean()
        for columns in zip(*(run.T for run in runs), strict=True)
    )
    return (observed - chance) / (1 - chance)


@pytest.mark.parametrize("t_norm", T)
@pytest.mark.parametrize("name", ["three_runs", "unequal", "matching_trap", "crisp"])
def test_the_brute_force_cases(data, name, t_norm):
    case = json.loads((data / "fuzzy_cases.json").read_text())[name]
    for pair, expected in case["pairs"].items():
        result = compare([np.array(case["runs"][run]) for run in pair.split("|")], t_norm)
        kappa, campello = expected["cohen_kappa"][t_norm]["matched_max_kappa"], expected["campello"][STORED[t_norm]]
        assert result.cohen_kappa == pytest.approx(kappa["kappa"], abs=1e-9)
        assert kappa["n_optimal"] > 1 or result.matching.tolist() == kappa["perms"]
        for index in CAMPELLO:
            assert getattr(result, index) == pytest.approx(campello[index.replace("adjusted_rand", "ari")], abs=1e-9)
        assert result.hullermeier == pytest.approx(expected["hullermeier_rifqi"], abs=1e-9)
    if "all_runs" in case:
        result = compare(list(map(np.array, case["runs"].values())), t_norm)
        for index, key in (("fleiss_kappa", "kappa_unanimous"), ("pairwise_fleiss_kappa", "kappa_fleiss_pairwise")):
            assert getattr(result, index) == pytest.approx(
                case["all_runs"][key][t_norm]["matched_max_kappa"]["kappa"], abs=1e-9
            )


@given(st.integers(0, 999), st.integers(2, 5), st.integers(2, 5), st.sampled_from(list(T)))
def test_hard_labels_match_scikit_learn(seed, ours, theirs, t_norm):
    a, b = (run.argmax(axis=1) for run in related(60, (ours, theirs), seed))
    result = compare([a, b], t_norm, unassigned=None)
    a, b = (np.unique(labels, return_inverse=True)[1] for labels in (a, b))
    assert result.cohen_kappa == pytest.approx(metrics.cohen_kappa_score(a, np.argsort(result.matching[1])[b]))
    assert [result.rand, result.hullermeier] == pytest.approx([metrics.rand_score(a, b)] * 2)
    assert result.adjusted_rand == pytest.approx(metrics.adjusted_rand_score(a, b))
    assert result.fowlkes_mallows == pytest.approx(metrics.fowlkes_mallows_score(a, b))
    together = [pdist(labels[:, None]) == 0 for labels in (a, b)]
    assert [result.jaccard, result.gamma] == pytest.approx(
        [metrics.jaccard_score(*together), np.corrcoef(together)[0, 1]]
    )


@given(
    st.integers(0, 999), st.lists(st.integers(2, 6), min_size=2, max_size=4), st.sampled_from(list(T)), st.booleans()
)
def test_relabelling_changes_nothing(seed, clusters, t_norm, hard):
    runs, rng = related(14, clusters, seed), np.random.default_rng(seed)
    shuffled = [run[:, rng.permutation(run.shape[1])] for run in runs]
    before, after = (
        compare([run.argmax(axis=1) + 1 if hard else run for run in own], t_norm) for own in (runs, shuffled)
    )
    assert [getattr(after, name) for name in TITLES] == pytest.approx(
        [getattr(before, name) for name in TITLES], abs=1e-9
    )


@given(st.integers(0, 999), st.sampled_from(list(T)))
def test_the_matching_is_the_best_of_all(seed, t_norm):
    a, b = related(9, (4, 3), seed, 1)
    best = max(plain_kappa([a, np.pad(b, ((0, 0), (0, 1)))[:, order]], T[t_norm]) for order in permutations(range(4)))
    assert compare([a, b], t_norm).cohen_kappa == pytest.approx(best)


@pytest.mark.parametrize("t_norm", T)
@pytest.mark.parametrize(("count", "clusters", "tolerance"), [(2500, (30, 30), 1e-8), (90, (7, 7, 7), 1e-5)])
def test_kappa_beyond_what_is_enumerated(t_norm, count, clusters, tolerance):
    runs = related(count if t_norm != "lukasiewicz" or len(clusters) > 2 else 1200, clusters, sharpness=0.05)
    result = compare(runs, t_norm)
    aligned = [run[:, order] for run, order in zip(runs, result.matching, strict=True)]
    assert result.fleiss_kappa == pytest.approx(plain_kappa(aligned, T[t_norm]), abs=tolerance)
    assert all(np.mean(a.argmax(axis=1) == b.argmax(axis=1)) > 0.7 for a, b in combinations(aligned, 2))


@pytest.mark.parametrize("t_norm", T)
def test_estimates_lie_within_their_errors_of_all_pairs(t_norm):
    runs = related(2000, (4, 5))
    exact = pair_scores(
        *(Partition(run.argmax(1), ("",) * run.shape[1], run) for run in runs), t_norm, max_pairs=2 * 10**6
    )
    assert exact["hullermeier"].value == pytest.approx(
        1 - np.abs(pdist(runs[0], "cityblock") - pdist(runs[1], "cityblock")).mean() / 2
    )
    for name, score in compare(runs, t_norm).scores.items():
        if name in exact:
            assert (score.error is None) == (t_norm == "product" and name != "hullermeier")
            assert abs(score.value - exact[name].value) < 4 * (score.error or 1e-10)
            assert t_norm == "lukasiewicz" or (score.error or 0) < 0.0025  # under it, few of these pairs count at all


def test_the_sentence_suits_the_runs():
    a, b = related(400, (3, 3))
    hard, fine = a.argmax(axis=1) + 1, 10 * a.argmax(axis=1) + np.arange(400) % 3 + 1
    assert compare([hard, hard]).sentence == "Perfect agreement, kappa 1.00."
    assert compare([a, b]).sentence == f"Substantial agreement, fuzzy kappa {compare([a, b]).cohen_kappa:.2f}."
    assert f"scores {compare([a, a], 'product').cohen_kappa:.2f} against itself" in compare([a, b], "product").sentence
    assert f"adjusted Rand {compare([a, hard]).adjusted_rand:.2f}" in compare([a, hard]).sentence
    assert compare([hard, fine]).sentence.endswith("Run 2 go to their majority, kappa 1.00.")
    assert "among 3 runs, Fleiss' kappa" in compare([a, b, a]).sentence
    assert compare([a, b], on="labels").cohen_kappa == compare([hard, b.argmax(axis=1) + 1]).cohen_kappa


def test_shared_names_are_not_rematched():
    a, b = np.array(["leaf"] * 6 + ["tray"] * 4 + ["tape"] * 2), np.array(["Tray"] * 6 + ["Leaf"] * 4 + ["blue"] * 2)
    assert compare([a, b]).cohen_kappa == pytest.approx(
        metrics.cohen_kappa_score(a, [*np.char.lower(b[:10]), "tape", "tape"])
    )
    assert compare([a, b, b]).fleiss_kappa < 0.1
    assert of_array([1, 2], "").names == ("", "")


def test_only_pixels_that_all_assigned_count():
    result = compare([[1, 1, 2, 2, 0, 1], np.array([[0, 1], [0, 1], [1, 0], [1, 0], [1, 0], [np.nan, np.nan]])])
    assert (result.pixels, result.agreement.left_out, result.cohen_kappa) == (4, 2, 1)


@pytest.mark.parametrize(
    "runs", [([1] * 5, [3] * 5), ([1] * 5, [1, 2, 1, 2, 2]), ([1], [1]), (np.ones((5, 1)), related(5, (2,))[0])]
)
def test_what_is_undefined_says_so(runs):
    result = compare(list(runs))
    assert result.gamma is None
    assert "undefined" in result.sentence
    assert not any("nan" in format_score(score) for score in result.scores.values())


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([np.ones((4, 5), int), np.ones((5, 4), int)], "Run 1 has 4 × 5, and Run 2 has 5 × 4"),
        ([[1, 2, 0, 0], [0, 0, 1, 2]], "no pixel in common"),
        ([[1, 2]], "from 2 to"),
        ([[[0.3, 0.2], [0.1, 0.1]], [1, 2]], "sum to 1"),
        ([[[1.5, -0.5], [1, 0]], [1, 2]], "not below 0"),
        ([None, [1, 2]], "no run"),
    ],
)
def test_bad_input_is_explained(runs, message):
    with pytest.raises(CubelensError, match=message):
        compare(runs)
