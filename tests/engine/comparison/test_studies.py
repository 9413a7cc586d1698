"""Runs are compared, and studied for their stability and their measures."""

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import adjusted_rand_score

import cubelens
from cubelens import CubelensError
from cubelens.engine.comparison import agreement
from cubelens.engine.comparison.models import import_truth
from cubelens.engine.comparison.report import Report
from cubelens.engine.comparison.views import cluster_agreement, settings_table
from tests.helpers import striped_scene, write_envi

CUBE, TRUTH = striped_scene(3)


def test_fuzzy_runs_are_compared_by_memberships_and_crisp_ones_by_labels(monkeypatch):
    fuzzy, other, crisp = (
        cubelens.cluster(CUBE, 4, measure, method=method)
        for measure, method in (("gamma", "fuzzy-c-means"), ("kl", "fuzzy-c-means"), ("gamma", "k-means"))
    )
    exact = cubelens.compare([fuzzy, other])
    assert exact.cohen_kappa == pytest.approx(
        cubelens.compare([fuzzy.memberships(), other.memberships()]).cohen_kappa, abs=1e-6
    )
    assert cubelens.compare([fuzzy, crisp]).rand == cubelens.compare([fuzzy.labels, crisp.labels]).rand
    assert cubelens.compare([crisp, TRUTH + 1]).adjusted_rand == pytest.approx(
        adjusted_rand_score(TRUTH.ravel(), crisp.labels.ravel())
    )
    assert [row[0] for row in settings_table(cubelens.compare([other, crisp]).agreement)] == [
        "Setting",
        "Measure",
        "Method",
    ]
    monkeypatch.setattr(agreement, "MAX_SHARES", 2000)
    sampled = cubelens.compare([fuzzy, other]).scores["cohen_kappa"]
    assert 0 < abs(sampled.value - exact.cohen_kappa) < 3 * sampled.error


def test_runs_on_other_scans_or_of_values_are_refused():
    first, second = (cubelens.cluster(cubelens.open_cube(CUBE).renamed(name), 3) for name in "ab")
    with pytest.raises(CubelensError, match="no scan in common"):
        cubelens.compare([first, second])
    with pytest.raises(CubelensError, match="applied to a scan"):
        cubelens.compare([first, first.model])


def test_stability_finds_the_clusters_that_only_split_noise(tmp_path):
    flat = (
        CUBE[:1].repeat(24, axis=0)
        + np.random.default_rng(0).normal(0, 0.02, CUBE.shape) * (1 + 3 * (TRUTH == 1))[..., None]
    )
    run = cubelens.cluster(flat, 4, "euclidean")
    study = cubelens.study_stability(run, 4)
    is_split = np.array([(TRUTH[run.labels == label] == 1).all() for label in range(1, 5)])
    shares, confidence = cluster_agreement(study.agreement).mean(axis=1), study.confidence["array"].array
    assert shares[~is_split].min() == 1 > 0.9 > shares[is_split].max()
    assert (confidence[TRUTH != 1] == 100).all()
    assert confidence == pytest.approx(100 * study.consensus.memberships().max(axis=2), abs=1)
    cubelens.save_model(study.consensus, tmp_path / "m.h5")
    assert np.array_equal(cubelens.load_model(tmp_path / "m.h5").apply(flat).labels, study.consensus.labels)
    with pytest.raises(CubelensError, match="as Run gave it"):
        cubelens.study_stability(study.consensus)


def test_measures_are_ranked_against_jasper_s_abundances(data):
    run, truth = cubelens.cluster(data / "jasper", 4, sample_size=3000), np.load(data / "jasper" / "abundances.npy")
    study = cubelens.study_measures(run, ["euclidean", "gamma", "correlation"], truth)
    titles, kappas = zip(*(row[:2] for row in study.ranking()[1:]), strict=True)
    assert list(kappas) == sorted(kappas, reverse=True)
    assert kappas[titles.index("Gamma 0.5")] == pytest.approx(cubelens.compare([truth, run]).cohen_kappa)
    assert Report.of(study).sentence.startswith(f"{titles[0]} agrees best with the truth")


def test_a_measure_that_cannot_work_is_left_out():
    run = cubelens.cluster(CUBE, 3, "euclidean", preparation={"scaling": "snv"})
    study = cubelens.study_measures(run, ["kl", "euclidean", "spectral-angle"])
    assert len(study.ranking()) == 3
    assert "needs spectra above zero" in study.notes[0]


def test_a_classification_file_brings_its_names(tmp_path):
    names = {"class_names": ["none", "unused", "Leaf", "Tray"], "class_lookup": [0, 0, 0, 1, 1, 1, 0, 255, 0, 9, 9, 9]}
    header = write_envi(
        tmp_path / "truth", np.array([0, 2, 3])[TRUTH][..., None], "u1", file_type="ENVI Classification", **names
    )
    run = import_truth(cubelens.open_cube(CUBE), header)
    assert [(entry.name, entry.colour) for entry in run.model.legend] == [("Leaf", "#00ff00"), ("Tray", "#090909")]
    assert np.array_equal(run.labels, TRUTH)
    assert run.model.means[1] == pytest.approx(CUBE[TRUTH == 2].mean(axis=0))
    with pytest.raises(CubelensError, match="cannot label"):
        run.model.apply(CUBE)


def test_black_is_no_label_in_a_picture_of_one_bit_as_in_one_of_eight(tmp_path):
    mask, cube = np.tri(*CUBE.shape[:2], dtype=bool), cubelens.open_cube(CUBE)
    for mode in "1L":
        Image.fromarray(mask).convert(mode).save(path := tmp_path / f"{mode}.png")
        np.testing.assert_array_equal(import_truth(cube, path).labels, mask)
