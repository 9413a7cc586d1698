"""The stored example of format 4, which is simulated, opens whole. It is never written again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import cubelens

STORED = Path(__file__).parent / "format_4"


def test_the_project_has_its_further_steps_and_each_run_labels_as_before(plugin_folder):
    plugin_folder.mkdir(parents=True)
    shutil.copyfile(STORED / "plugins.txt", plugin_folder / "own.py")
    project = cubelens.load_project(STORED / "trial.cubelens")
    assert project.preparation.further == (
        cubelens.transform("baseline", order=1),
        cubelens.transform("binning", size=4),
    )
    assert (len(project.runs), project.lacks, project.runs[2].model.settings.tune) == (3, [], True)
    for run in project.runs:
        np.testing.assert_array_equal(run.model.apply(STORED / "scans").labels, run.labels)


def test_without_its_plugins_it_says_what_it_lacks_and_still_exports(tmp_path):
    with pytest.warns(UserWarning, match="whose plugin is missing") as caught:
        project = cubelens.load_project(STORED / "trial.cubelens")
    assert [str(one.message).split(",")[0] for one in caught] == [
        "This needs the transform baseline correction 1 10",
        "This needs the measure Wasserstein",
    ]
    for run in project.runs:
        cubelens.export(run, tmp_path / run.id, ["labels", "tables", "methods", "model"])
        assert (tmp_path / run.id / "prototypes.csv").read_text("utf-8").count("\n") > 3
