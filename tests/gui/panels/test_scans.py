"""Scans are listed, ticked and renamed, and their notes can be read."""

from PySide6.QtCore import Qt

from tests.gui.seed_trays import VALUES
from tests.helpers import striped_scene, write_capture, write_envi
from tests.trays import tray_image, write_tray


def test_a_scan_is_renamed_with_its_ids(found, tmp_path):
    found.drop(write_tray(tmp_path / "scans", "b", tray_image(3, 4), VALUES[::-1]))
    found.edit("scans", 0, "B")
    assert "already called" in found.notices()
    found.edit("scans", 0, "day 0")
    assert [scan.name for scan in found.workspace.experiment.scans] == ["day 0", "b"]
    assert found.names("trait table")[0] == "day 0_01"


def test_renaming_keeps_the_ids_that_the_lab_table_uses(found, tmp_path):
    (tmp_path / "lab.csv").write_text("id,oil\n" + "".join(f"a_{place:02},{place}\n" for place in range(1, 13)))
    found.drop(tmp_path / "lab.csv")
    found.edit("scans", 0, "day 0")
    assert "joined to 12 objects" in found.text("lab status")


def test_the_notes_break_a_long_file_name(user, tmp_path):
    name = "2024_05_17_greenhouse_north_bench_tray_0012_second_capture"
    user.drop(write_capture(tmp_path, striped_scene(3)[0], name))
    assert name in user.text("scan notes")
    notes = user.find("scan notes")
    assert notes.document().size().width() <= notes.viewport().width()


def test_the_scan_in_view_stays_in_sight_when_the_runs_take_its_room(user, tmp_path):
    for number in range(14):
        write_envi(tmp_path / f"scan{number:02}", striped_scene(3, (6, 9, 8))[0], "<f4")
    user.drop(*sorted(tmp_path.glob("*.hdr")))
    user.press_key("scans", Qt.Key.Key_End)  # after a click, Qt itself would scroll to the row a moment later
    user.cluster({"Clusters": 3})
    assert user.sees_current_row("scans")
