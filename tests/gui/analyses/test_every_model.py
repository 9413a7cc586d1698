"""The window shows every kind of model, and gives a page to an analysis that it has never heard of."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt

from cubelens.engine.core.packed import PackedImage
from tests.conformance.cases import CASES, toy_in_catalogue, write_scans


@pytest.fixture
def scans(tmp_path):
    with toy_in_catalogue():
        yield write_scans(tmp_path / "scans")


@pytest.fixture
def unpacked_on_gui_thread(monkeypatch):
    unpacked, array = [], PackedImage.array.fget

    def watched(image):
        if threading.current_thread() is threading.main_thread():
            unpacked.append(image)
        return array(image)

    monkeypatch.setattr(PackedImage, "array", property(watched))
    return unpacked


@pytest.mark.parametrize("case", CASES)
def test_its_labels_and_layers_are_shown(scans, user, tmp_path, case, unpacked_on_gui_thread):
    run = CASES[case](scans)
    model, result = run.model, run.scans[0]
    label, values = result.labels[5, 25], [image.image(result.cube)[5, 25] for image in result.layers]
    user.drop(tmp_path / "scans" / "first")
    unpacked_on_gui_thread.clear()
    user.workspace.jobs.start_run("Run", lambda _: replace(run, scans=run.scans[:1]))
    user.wait()
    user.point_at(5, 25)
    readout = user.text("pointer readout")
    assert (model.legend[label - 1].name in readout) == model.has_labels
    assert all(f"{layer.name} {value:.4g}" in readout for layer, value in zip(model.layers, values, strict=True))
    if model.has_labels:
        user.press_key("opacity", Qt.Key.Key_End)
        assert tuple(user.colour_at(5, 25)) == model.legend[label - 1].rgb
    if model.has_labels and not model.has_lattice:
        assert user.names("legend") == [entry.name for entry in model.legend]
    if model.layers:
        user.show("Values")
        assert user.find("colour bar").levels == pytest.approx(model.layers[0].levels)
    assert not {result.packed, *(image.source for image in result.layers)} & set(unpacked_on_gui_thread)


def test_the_toy_has_a_page_and_its_run_is_kept(scans, user, tmp_path):
    user.drop(tmp_path / "scans")
    user.run("Tilt", {"Seed": 4})
    expected = CASES["toy"](scans).scans[1]
    user.choose_file("Save project as…", tmp_path / "trial")
    user.reopen(tmp_path / "trial.cubelens")
    (run,) = user.workspace.experiment.runs
    np.testing.assert_array_equal(run.scans[1].labels, expected.labels)
    np.testing.assert_array_equal(run.scans[1].values, expected.values)
    assert user.find("run chart").chart.x_title == "Edge"
    user.enter("Table of the run", "Edges")
    assert [float(row[0]) for row in user.rows("run table")] == pytest.approx(run.model.edges, abs=1e-3)
