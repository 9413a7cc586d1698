"""Results are exported without replacing earlier files unasked."""

import pytest
from PIL import Image
from PySide6.QtWidgets import QMessageBox

import cubelens
from cubelens.engine.model import computed_layers
from tests.helpers import striped_scene, write_capture


def test_exporting_twice_keeps_both(clustered, home):
    clustered.export()
    clustered.export()
    assert len(list(home.glob("Cubelens/*/scan_labels.tif"))) == 2


def test_export_as_asks_before_replacing(clustered, tmp_path):
    mine = tmp_path / "out" / "scan_figure.svg"
    mine.parent.mkdir()
    mine.write_text("mine")
    for answer, replaced in (("Cancel", False), ("Replace", True)):
        clustered.choose("Export as…")
        clustered.find("export place").setText(str(tmp_path))
        clustered.find("Subfolder").setText("out")
        clustered.enter("Figure (SVG)", True)
        clustered.press("Export")
        assert "scan_figure.svg" in clustered.showing(QMessageBox).text()
        clustered.press(answer)
        assert (mine.read_text() != "mine") == replaced == (mine.parent / "scan_labels.tif").exists()


def test_the_bundle_is_previewed_exported_and_repeated(clustered, home):
    user = clustered
    user.keep_clusters(0)
    user.find_objects()
    user.choose("Export paper bundle…")
    wide = user.find("export preview").image.size()
    user.enter("Figure width", "88.9")
    assert user.find("export preview").image.height() > 2 * wide.height()
    user.press("Export")
    (folder,) = (home / "Cubelens").iterdir()
    assert {"methods.txt", "objects.csv", "scan_figure.pdf", "scan_labels.tif"} <= {
        path.name for path in folder.iterdir()
    }
    assert Image.open(folder / "scan_figure.png").width == 1050
    assert cubelens.repeat(folder).sentence == "The model was fitted again from the scans. The labels are identical."


def test_components_are_previewed_after_reopening(user, capture, tmp_path, monkeypatch):
    monkeypatch.setattr(computed_layers, "HELD_VALUES", 0)  # as for a scan that has not been in view
    user.drop(capture)
    user.run("decompose")
    user.choose_file("Save project as…", tmp_path / "trial")
    user.reopen(tmp_path / "trial.cubelens")
    user.choose("Export as…")
    assert user.notices() == ""
    assert user.find("export preview").image.width() == pytest.approx(1200, abs=5)


def test_the_preview_asks_for_the_pixel_size_of_the_runs_own_scans_only(user, tmp_path):
    user.drop(write_capture(tmp_path, striped_scene(3, (6, 9, 20))[0], "other camera"))
    user.drop(write_capture(tmp_path, striped_scene(3)[0]))
    user.cluster()
    for size, is_asked in (("0", True), ("0.2", False)):
        user.enter("Across the line", size)
        user.choose("Export as…")
        assert ("give the pixel size" in user.find("export dialog").size_text.text()) == is_asked
        user.press("Cancel")


def test_a_name_that_only_seems_to_have_a_suffix_gets_one_and_replaces_nothing_unasked(clustered, tmp_path):
    (mine := tmp_path / "leaf 2.5.h5").write_text("mine")
    for answer, replaced in (("Cancel", False), ("Replace", True)):
        clustered.choose_file("Save model…", tmp_path / "leaf 2.5")
        clustered.press(answer)
        assert (mine.read_bytes() != b"mine") == replaced
    assert len(cubelens.load_model(mine).legend) == 3


def test_such_a_name_gets_the_suffix_of_the_chosen_filter(found, tmp_path):
    found.press("Save table…")
    found.pick_file_type("CSV (*.csv)")
    found.pick_file(tmp_path / "leaf 2.5")
    assert (tmp_path / "leaf 2.5.csv").read_text("utf-8-sig").startswith("id,")


def test_such_a_name_gets_the_suffix_of_a_project(clustered, tmp_path):
    clustered.choose_file("Save project as…", tmp_path / "leaf 2.5")
    assert clustered.store.folder == tmp_path / "leaf 2.5.cubelens"


def test_a_place_that_is_nobodys_home_is_not_taken(clustered):
    clustered.choose("Export as…")
    clustered.enter("export place", "~no such user")
    assert not clustered.find("Export").isEnabled()
