"""Files are opened, and those that are unclear or damaged are asked about or reported."""

import numpy as np
import scipy.io

import cubelens
from cubelens.engine.core.version import VERSION
from tests.helpers import striped_scene, write_envi

SCENE, TRUTH = striped_scene(3)


def test_open_by_dialog_and_from_the_recent_list(user, capture):
    user.choose("Open file…")
    user.pick_file(capture / "capture" / "scan.raw")
    user.choose("Remove from the list", "scans")
    assert user.sees("welcome")
    recent = user.menu_entry("Open recent").menu()
    recent.aboutToShow.emit()
    user.choose(recent.actions()[0].text(), recent)
    assert user.workspace.cube.quantity == "reflectance"


def test_a_bad_file_is_reported_and_the_rest_open(user, capture, tmp_path):
    (tmp_path / "b&notes.hdr").write_text("shopping list")
    user.drop(tmp_path / "b&notes.hdr", capture)
    assert "b&notes.hdr is not an ENVI header" in user.notices()
    assert user.workspace.cube.name == "scan"


def test_the_whole_lines_of_a_short_file_are_offered(user, tmp_path):
    header = write_envi(tmp_path / "a", np.arange(1, 25).reshape(2, 3, 4))
    (tmp_path / "a.raw").write_bytes((tmp_path / "a.raw").read_bytes()[:38])
    user.drop(header)
    assert "48 bytes, but 38" in user.notices()
    user.press("Open 1 line")
    assert user.workspace.cube.shape == (1, 3, 4)


def test_many_failures_are_counted(user, tmp_path):
    for number in range(6):
        (tmp_path / f"bad{number}.hdr").write_text("?")
    user.drop(tmp_path)
    assert user.notices().startswith("6 scans could not be opened.")
    assert user.notices().count("not an ENVI header") == 6


def test_an_unclear_file_is_asked_about_once_and_the_project_keeps_the_answer(user, tmp_path):
    for name in "ab":
        scipy.io.savemat(tmp_path / f"{name}.mat", {"noise": SCENE[:6], "leaf": SCENE.transpose(2, 0, 1)})
    np.savetxt(tmp_path / "bands.csv", np.linspace(400, 790, 40))
    user.drop(tmp_path / "a.mat", tmp_path / "b.mat")
    user.enter("Data set", "leaf (40 × 24 × 30)")
    user.press("Load from a table or a header")
    user.pick_file(tmp_path / "bands.csv")
    assert user.text("layout status") == "40 wavelengths given for 30 bands."
    assert not user.find("Open all 2 this way").isEnabled()
    user.enter("Axes", "40 bands × 24 lines × 30 samples")
    assert not user.find("layout preview").image.isNull()
    user.press("Open all 2 this way")
    user.choose_file("Save project", tmp_path / "work.cubelens")
    user.reopen(tmp_path / "work.cubelens")
    assert [scan.name for scan in user.workspace.experiment.scans] == ["a leaf", "b leaf"]
    np.testing.assert_array_equal(user.workspace.cube.read(), SCENE)
    assert user.workspace.cube.wavelengths[1] == 410

    user.enter("Wavelengths", "1000-1390")
    assert [scan.cube.wavelengths[1] for scan in user.workspace.experiment.scans] == [1010, 1010]
    user.enter("Wavelengths", "1 2")
    assert "2 wavelengths given for 40 bands" in user.notices()
    assert user.text("Wavelengths") == "1000-1390"


def test_a_dropped_classification_becomes_labels_and_a_region_is_exported_as_a_cube(user, capture, tmp_path):
    fields = {"file_type": "ENVI Classification", "class_names": ["None", "a", "b", "c"]}
    user.drop(capture, write_envi(tmp_path / "labels", TRUTH[..., None] + 1, "u1", **fields))
    assert [entry.name for entry in user.workspace.run.model.legend] == ["a", "b", "c"]
    user.draw("Rectangle", (3.6, 4.6), (12.4, 20.4))
    inside = user.workspace.scan.regions[0].inside.array
    for _ in range(2):
        user.choose("Export cube…")
        user.fill({"Crop": "Around the selected regions", "Format": "HDF5"})
        user.save("Save…", tmp_path / "cut 2.5")
    user.press("Replace")
    exported = cubelens.open_cube(tmp_path / "cut 2.5.h5").read()
    np.testing.assert_array_equal(exported.reshape(-1, 40), user.workspace.cube.read()[inside])


def test_the_trial_brings_its_sheet_after_the_demo_and_only_once(user, demo, trial, home):
    (home / "cache").mkdir(parents=True)
    for name, folder in (("demo", demo), ("trial", trial)):
        (home / "cache" / f"{name}-{VERSION}").symlink_to(folder)
    user.press("Try the simulated demo")
    for _ in range(2):
        user.choose("Open the simulated trial")
        sheets = user.workspace.experiment.design.sheets
        assert [sheet.name for sheet in sheets] == ["simulated_lab_values.csv", "simulated_trial.csv"]
