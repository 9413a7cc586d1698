"""Runs are listed and named, and their models are applied to other scans."""

import numpy as np
from PySide6.QtWidgets import QLineEdit

import cubelens
from tests.gui.seed_trays import VALUES, exported_rows
from tests.helpers import striped_scene, write_capture, write_envi
from tests.trays import FIRST_BAND, tray_image, write_tray


def test_a_saved_model_labels_a_new_scan_in_the_same_names(clustered, tmp_path):
    clustered.edit("legend", 0, "Leaf")
    first = clustered.workspace.result.labels
    clustered.choose_file("Save model…", tmp_path / "mine")
    clustered.choose("New project")
    scene = striped_scene(3, seed=1)[0][:, ::-1].copy()
    scene[:3, :3] = 0.4
    clustered.drop(write_capture(tmp_path, scene, "later"))
    clustered.choose_file("Apply a saved model…", tmp_path / "mine.h5")
    labels = clustered.workspace.result.labels
    assert not labels[:3, :3].any()
    assert np.mean(labels[3:] == first[3:, ::-1]) > 0.99
    assert clustered.names("legend")[0] == "Leaf"
    assert "unlike the spectra" in clustered.text("scan notes")


def test_a_run_is_shown_and_exported_only_with_its_own_scans(clustered, tmp_path):
    clustered.drop(write_envi(tmp_path / "other", np.ones((4, 4, 4))))
    assert clustered.rows("legend") == []
    assert not clustered.menu_entry("Export").isEnabled()
    clustered.click_row("runs", 0)
    assert clustered.workspace.result.name == "scan"


def test_a_run_keeps_the_name_that_it_is_given(clustered, project, home):
    clustered.edit("runs", 0, "  <b>Day 1/2 ")
    clustered.choose("Export")
    assert [path.name for path in (home / "Cubelens").iterdir()] == ["scan - _b_Day 1_2"]
    assert clustered.names("runs to compare")[0] == "<b>Day 1/2"

    clustered.begin("cluster")
    clustered.choose("Rename", "runs")
    clustered.type(clustered.showing(QLineEdit, "runs"), "Day")
    clustered.choose("Run")  # it arrives while the name is half typed
    clustered.type(clustered.showing(QLineEdit, "runs"), " 2\r")
    clustered.wait_until(lambda: len(clustered.rows("runs")) == 2)
    clustered.reopen(project)
    assert clustered.names("runs") == ["Gamma 0.5, 3 clusters", "Day 2"]
    clustered.edit("runs", 1, " ")
    assert clustered.names("runs")[1] == "Gamma 0.5, 3 clusters"
    clustered.choose("Undo")
    assert [run.name for run in cubelens.load_project(project).runs] == ["Day 2", ""]


def test_a_scan_without_the_models_dark_gets_no_numbers(found, tmp_path):
    found.cluster()
    header = write_tray(tmp_path / "scans", "b", tray_image(3, 4), VALUES[::-1])
    header.with_name("DARKREF_b.hdr").unlink()
    found.drop(header)
    found.apply_model()
    assert {(row[FIRST_BAND], row["note"]) for row in exported_rows(found, tmp_path)[12:]} == {
        ("", "There is no dark reference.")
    }


def test_a_click_on_a_run_prefers_a_ticked_scan_and_warns_of_an_unticked_one(user, tmp_path):
    user.drop(*(write_capture(tmp_path, striped_scene(3)[0], name) for name in "ab"))
    user.cluster({"Clusters": 3})
    user.drop(write_capture(tmp_path, striped_scene(3)[0], "c"))
    for name, is_warned in (("a", False), ("b", True)):
        user.tick("scans", name)
        user.click_row("scans", "c")
        user.click_row("runs", 0)
        assert user.workspace.scan.name == ("a" if is_warned else "b")
        assert user.sees("unticked warning") == is_warned
    assert not user.menu_entry("Apply this model to the ticked scans").isEnabled()
    user.click_row("scans", "c")
    user.apply_model()
    assert [result.name for result in user.workspace.run.scans] == ["c"]
