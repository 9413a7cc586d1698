"""Objects give no numbers once their capture or their mask has changed."""

import numpy as np

from tests.gui.seed_trays import VALUES, exported_rows, values_of
from tests.trays import FIRST_BAND, tray_image, write_tray


def test_a_recapture_gives_no_numbers_until_its_objects_are_found_again(found, tmp_path):
    found.drop(write_tray(tmp_path / "scans", "a", tray_image(3, 4, shift=(8, 16)), VALUES))
    assert "made on another capture" in found.notices()
    found.cluster()
    assert {
        (row[FIRST_BAND], row["Cluster 1 fraction"], "replaced" in row["note"])
        for row in exported_rows(found, tmp_path)
    } == {("", "", True)}
    found.find_objects()
    rows = exported_rows(found, tmp_path)
    assert [row["id"] for row in rows] == [f"a_{place:02}" for place in range(1, 13)]
    np.testing.assert_allclose([float(row[FIRST_BAND]) for row in rows], VALUES, atol=0.002)


def test_stale_work_can_be_confirmed(found, tmp_path):
    found.drop(write_tray(tmp_path / "scans", "a", tray_image(3, 4), VALUES[::-1]))
    found.press("Confirm")
    np.testing.assert_allclose(
        [float(row[FIRST_BAND]) for row in exported_rows(found, tmp_path)], VALUES[::-1], atol=0.002
    )


def test_a_file_that_is_saved_again_unchanged_outdates_nothing(found, tmp_path):
    found.drop(write_tray(tmp_path / "scans", "a", tray_image(3, 4), VALUES))
    assert not found.workspace.scan.is_stale


def test_a_changed_mask_withholds_the_numbers(found, tmp_path):
    found.leave_out((30, 20), (40, 40))
    assert np.isnan(values_of(found, tmp_path, "a")).all()
    found.find_objects()
    assert np.isfinite(values_of(found, tmp_path, "a")).all()
