"""The model and the scans that the tests of batches use."""

from dataclasses import replace

import pytest

import cubelens
from cubelens.engine.model.in_clusters import InClusters
from cubelens.engine.selection.settings import OutlineSettings
from tests.engine.batch.batches import SCENE
from tests.helpers import write_capture


@pytest.fixture
def model(tmp_path):
    """Fit a model whose objects are the two outer stripes."""
    run = cubelens.cluster(cubelens.open_cube(write_capture(tmp_path / "training", SCENE), panel=0.5), 3)
    outer = InClusters(run.model, tuple(sorted(run.labels[0, [0, -1]].tolist())))
    return replace(
        run.model, batch_template=replace(run.model.batch_template, objects=OutlineSettings(), object_mask=(outer,))
    )


@pytest.fixture
def scans(tmp_path):
    for number in range(4):
        write_capture(tmp_path / "scans", SCENE, f"tray{number}", seed=number + 1)
    return tmp_path / "scans"
