"""The stored examples of format 3, which are simulated, open whole. They are never written again."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cubelens
from cubelens.engine.project.folder import Project
from cubelens.engine.traits.measuring import basis_of
from cubelens.plugins.registry import make_plugin
from tests.trays import read_rows


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "format_3", tmp_path / "copy", copy_function=shutil.copyfile)


def test_the_project_gives_the_same_traits_and_its_figure(stored, tmp_path):
    project = cubelens.load_project(stored / "trial.cubelens")
    cubelens.trait_table(project).to_csv(tmp_path / "now.csv", index=False)
    pd.testing.assert_frame_equal(*map(pd.read_csv, (tmp_path / "now.csv", stored / "traits.csv")), check_dtype=False)
    box, pictures = project.figure.panels
    assert (box.y_title, len(box.content.boxes), pictures.limits) == ("Oil (%)", 2, (-0.2, 0.2))
    assert box.basis == basis_of(project.trait_sources())


def test_the_batch_s_model_brings_the_other_run_and_the_pattern(stored):
    before = read_rows(stored / "batch" / "objects.csv")
    cubelens.batch(stored / "batch" / "model.h5", stored / "scans", stored / "again", ["labels"])
    after = read_rows(stored / "again" / "objects.csv")
    for title in ("day", "Cluster 3 fraction", "Cluster 1 spots", "ratio"):
        assert [row[title] for row in after] == [row[title] for row in before]


def test_a_figure_that_cannot_be_read_stays_on_record(stored):
    (file,) = (stored / "trial.cubelens" / "parts").glob("*.figure.h5")
    content, project = file.read_bytes(), Project(stored / "trial.cubelens")
    file.write_bytes(content[:100])
    contents = project.read(make_plugin)
    assert (contents.experiment.figure.panels, len(contents.problems)) == ((), 1)
    project.save(contents.experiment)
    project.close()
    file.write_bytes(content)
    assert len(cubelens.load_project(stored / "trial.cubelens").figure.panels) == 2


@pytest.mark.parametrize("name", ["network", "scene_adapted", "even_map", "msc", "adapted_processes"])
def test_each_new_kind_of_model_labels_as_before(stored, name):
    model, expected = cubelens.load_model(stored / "models" / f"{name}.h5"), np.load(stored / "models" / "expected.npz")
    assert np.mean(model.apply(stored / "scans" / "day_3" / "tray_A.hdr").labels == expected[name]) > 0.999
    assert model.methods().text


@pytest.mark.filterwarnings("ignore::cubelens.UnfamiliarWarning")
def test_a_calibration_gives_the_same_intervals(stored):
    model = cubelens.load_model(stored / "models" / "adapted_processes.h5")
    expected = np.load(stored / "models" / "expected.npz")
    np.testing.assert_allclose(model.interval(expected["spectra"]), expected["interval"], rtol=1e-6)


@pytest.mark.parametrize("name", ["denoised_components", "match", "unmixing"])
def test_each_model_that_explores_gives_the_same_values(stored, name):
    run = cubelens.load_model(stored / "models" / f"{name}.h5").apply(stored / "scans" / "day_3" / "tray_A.hdr")
    expected = np.load(stored / "models" / "expected_values.npz")[name]
    np.testing.assert_allclose(run.values[::3, ::3], expected, atol=1e-4 * np.abs(expected).max())
