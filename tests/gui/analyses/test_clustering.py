"""Clustering takes its settings from the window, and a sweep helps to choose the number of clusters."""

import numpy as np
import pytest

import cubelens
from tests.helpers import write_envi


def test_the_form_reaches_the_engine_and_earlier_runs_stay(clustered):
    first = clustered.workspace.run
    clustered.cluster({"Gamma": "0,004", "Method": "k-means", "Brightness": "1e-6", "Find small materials": False})
    model = clustered.workspace.run.model
    assert (model.measure.gamma, model.settings.method, model.settings.brightness) == (0.004, "k-means", 1e-6)
    assert not model.settings.small_materials
    clustered.click_row("runs", 1)
    assert clustered.workspace.run is first
    clustered.choose("Delete run", "runs")
    assert len(clustered.rows("runs")) == 1
    clustered.undo()
    assert clustered.workspace.run is first


def test_a_sweep_points_to_the_true_number_and_a_click_opens_that_run(user, capture):
    user.drop(capture)
    user.press("Sweep…")
    plot = user.find("silhouette plot")
    counts, silhouettes = plot.listDataItems()[0].getData()
    assert (counts.tolist(), counts[silhouettes.argmax()]) == (list(range(2, 13)), 3)
    for count in (5, 3, 5):
        user.click_plot(plot, count, silhouettes.mean())
    np.testing.assert_array_equal(user.workspace.result.labels, cubelens.cluster(capture, 5).labels)
    assert len(user.workspace.experiment.runs) == 2


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 1, 30), (9, 9, 1), (2, 900, 3), (9, 9, 2)])
@pytest.mark.parametrize("value", [np.nan, 0, 1])
def test_awkward_scans_give_a_run_or_a_reason(clustered, tmp_path, shape, value):
    values = value * np.random.default_rng(0).uniform(1, 2, shape)
    clustered.drop(write_envi(tmp_path / "odd", values, "<f4"))
    clustered.click_at(0, 0)
    clustered.show("One band")
    clustered.cluster()
    assert (clustered.workspace.result is None) == ("." in clustered.notices())
    assert "went wrong" not in clustered.notices()
    clustered.click_row("scans", 0)
    assert clustered.workspace.result.name == "scan"
