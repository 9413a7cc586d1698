"""Runs with unequal numbers of clusters, and labels as arrays really come."""

import numpy as np
import pytest
import tifffile
from sklearn.metrics import cohen_kappa_score

import cubelens
from cubelens.engine.comparison.views import matched_legend
from tests.helpers import striped_scene

SCENE, TRUTH = striped_scene(3)


def test_kappa_by_majority_leaves_each_pixel_out_of_its_own_vote():
    rng = np.random.default_rng(1)
    fine = rng.integers(1, 10, 900)
    coarse = np.where(rng.random(900) < 0.7, fine % 3, rng.integers(0, 3, 900)) + 1
    voted = [
        np.bincount(np.delete(coarse, pixel)[np.delete(fine, pixel) == fine[pixel]]).argmax() for pixel in range(900)
    ]
    for runs in ([coarse, fine], [fine, coarse]):
        assert cubelens.compare(runs).majority_kappa == pytest.approx(cohen_kappa_score(coarse, voted))


def test_few_random_labels_do_not_agree_with_many_clusters():
    rng = np.random.default_rng(0)
    kappas = [cubelens.compare([rng.integers(1, 5, 60), rng.integers(1, 101, 60)]).majority_kappa for _ in range(20)]
    assert abs(np.mean(kappas)) < 0.05


def test_taking_names_does_not_change_the_next_comparison():
    names, run = np.array(["water", "tree", "road"])[TRUTH], cubelens.cluster(SCENE, 9, "euclidean")
    before = cubelens.compare([names, run])
    assert cubelens.compare([names, run.with_legend(matched_legend(before.agreement, 1))]).sentence == before.sentence


def test_clusters_outside_the_labels_get_no_class():
    run = cubelens.cluster(SCENE, 12, "euclidean")
    legend = matched_legend(cubelens.compare([np.array(["water", "tree", ""])[TRUTH], run]).agreement, 1)
    assert all(legend[label - 1].name.startswith("Cluster") for label in np.unique(run.labels[TRUTH == 2]))


def test_a_finer_run_is_judged_by_majority_in_any_order_among_three_and_in_a_ranking():
    run = cubelens.cluster(SCENE, 9, "euclidean")
    assert cubelens.compare([run, TRUTH + 1]).agreement.matching_share(1) == 1
    assert cubelens.compare([TRUTH + 1, run, 3 - TRUTH]).sentence.startswith("Perfect agreement among 3 runs once")
    study = cubelens.study_measures(cubelens.cluster(SCENE, 5), ["gamma", "euclidean"], TRUTH + 1)
    assert [row[1] for row in study.ranking()] == ["Kappa by majority", pytest.approx(1), pytest.approx(1)]
    assert (
        "With the extra clusters merged, kappa 1.00"
        in cubelens.compare([TRUTH + 1, cubelens.cluster(SCENE, 5)]).sentence
    )


def test_numbers_are_labels_whatever_their_type_and_what_is_left_out_is_said():
    for kind in (object, str):
        assert (
            cubelens.compare([np.array([1, 2, 1, 2]).astype(kind), np.array([2, 1, 2, 1]).astype(kind)]).cohen_kappa
            == 1
        )
    assert cubelens.compare([np.array(["a", "b", np.nan], object), np.array(["a", "b", "a"])]).pixels == 2
    assert "480 pixels of 720" in repr(cubelens.compare([TRUTH, TRUTH]))


def test_abundances_may_have_their_classes_first(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.eye(3, dtype="f4")[TRUTH].transpose(2, 0, 1), photometric="minisblack")
    np.save(tmp_path / "a.npy", np.eye(3)[TRUTH].transpose(2, 0, 1))
    comparison = cubelens.compare([tmp_path / "a.tif", tmp_path / "a.npy", TRUTH + 1])
    assert (comparison.pixels, comparison.cohen_kappa) == (720, 1)
