"""The table of leaves is right under the window's defaults."""

import numpy as np
import pytest

from cubelens.engine.demo.writing import TRAYS
from tests.helpers import demo_truth
from tests.trays import FIRST_BAND, read_rows, tray_image, write_tray

VALUES = np.linspace(0.2, 0.64, 12)


def exported_rows(user, tmp_path):
    user.press("Save table…")
    user.pick_file(path := tmp_path / f"objects_{len(list(tmp_path.iterdir()))}.csv")
    return read_rows(path)


def find(user):
    user.open_tab("Objects")
    user.press(user.window.objects.find_button)


def test_the_default_mask_gives_the_demos_lesion_fractions(user, demo, tmp_path):
    user.drop(*(demo / name for name in TRAYS))
    user.press(user.window.cluster.run_button)
    lesion = np.bincount(user.workspace.result.labels[demo_truth(demo, TRAYS[0], "materials") == 4]).argmax()
    user.open_tab("Mask")
    user.press("Remove background")
    find(user)
    truth = [
        np.mean(demo_truth(demo, name, "materials")[demo_truth(demo, name, "leaves") == leaf] == 4)
        for name in TRAYS
        for leaf in range(1, 13)
    ]
    found = [float(row[f"Cluster {lesion} fraction"]) for row in exported_rows(user, tmp_path)]
    np.testing.assert_allclose(found, truth, atol=0.01)


def test_a_mapping_of_three_trays_gives_the_fourths_rows_in_one_action(user, demo, tmp_path):
    window = user.window
    user.drop(*(demo / name for name in TRAYS[:3]))
    find(user)
    user.drop(demo / "simulated_lab_values.csv")
    user.click_item(window.associate.columns, user.workspace.experiment.lab.others.index("chlorophyll"), box=True)
    user.press(window.associate.run_button)
    mapping, lab = user.workspace.mapping, user.workspace.experiment.lab.numbers("chlorophyll")
    user.drop(demo / TRAYS[3])
    user.choose(window.runs.apply_current)

    rows, table = exported_rows(user, tmp_path), window.object_table.model
    assert [row["id"] for row in rows[36:]] == [f"{TRAYS[3]}_{leaf:02}" for leaf in range(1, 13)]
    values = np.array([float(row["chlorophyll, from the mean spectrum"]) for row in rows])
    np.testing.assert_allclose(values[:36], mapping.predict(mapping.spectra), atol=0.005)
    np.testing.assert_allclose([float(table.index(row, 2).data()) for row in range(48)], values, atol=0.006)
    assert np.sqrt(np.mean((values - lab)[36:] ** 2)) < 2 * mapping.validation.scores()["Mapping"]["rmse"]
    assert not [title for title in rows[0] if "pixels" in title and "chlorophyll" in title]
    assert user.workspace.scan.mask.steps


@pytest.fixture
def found(user, tmp_path):
    user.drop(write_tray(tmp_path / "scans", "a", tray_image(3, 4), VALUES))
    find(user)
    return user


def test_a_new_scan_gets_the_others_mask_before_a_run(found, tmp_path):
    found.drop(write_tray(tmp_path / "scans", "b", image := tray_image(3, 4, shift=(5, 5)), VALUES))
    found.open_tab("Cluster")
    found.press(found.window.cluster.run_button)
    np.testing.assert_array_equal(found.workspace.run.result("b").labels > 0, image > 0)


def test_a_recapture_gives_no_numbers_until_its_objects_are_found_again(found, tmp_path):
    found.drop(write_tray(tmp_path / "scans", "a", tray_image(3, 4, shift=(8, 16)), VALUES))
    assert "made on another capture" in found.notices()
    found.open_tab("Cluster")
    found.press(found.window.cluster.run_button)
    assert {
        (row[FIRST_BAND], row["Cluster 1 fraction"], "replaced" in row["note"])
        for row in exported_rows(found, tmp_path)
    } == {("", "", True)}
    find(found)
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


def test_touching_seeds_are_shown_and_not_joined(user, tmp_path):
    user.drop(write_tray(tmp_path, "a", tray_image(3, 4, touching=2, missing=[7]), VALUES))
    find(user)
    assert "a_02+03" in user.notices()
    (tmp_path / "lab.csv").write_text("id,oil\n" + "".join(f"a_{place:02},{place}\n" for place in range(1, 13)))
    user.drop(tmp_path / "lab.csv")
    assert "joined to 9 objects" in user.window.associate.state.text()


def test_a_grid_follows_the_tray_in_the_other_ticked_scans(user, tmp_path):
    user.drop(
        *(
            write_tray(tmp_path, name, tray_image(3, 4, shift=(0, shift)), VALUES)
            for name, shift in (("a", 0), ("b", 8))
        )
    )
    user.draw("rectangle", (32, 24), (80, 88))
    user.open_tab("Objects")
    user.select(user.window.objects.way, "A tray grid")
    user.type_into(user.window.objects.grid.fields["margin"], "30")
    find(user)
    np.testing.assert_allclose(
        [float(row[FIRST_BAND]) for row in exported_rows(user, tmp_path)], [*VALUES] * 2, atol=0.005
    )


def test_a_scan_is_renamed_with_its_ids(found, tmp_path):
    found.drop(write_tray(tmp_path / "scans", "b", tray_image(3, 4), VALUES[::-1]))
    found.rename(found.window.scans, 0, 0, "B")
    assert "already called" in found.notices()
    found.rename(found.window.scans, 0, 0, "day 0")
    assert [scan.name for scan in found.workspace.experiment.scans] == ["day 0", "b"]
    assert found.window.object_table.model.rows[0].id == "day 0_01"


def test_the_later_stroke_wins(user, capture):
    user.drop(capture)
    user.draw("brush", (12, 2), (12, 28))
    user.workspace.look(regions=frozenset())
    user.draw("brush", (2, 15), (22, 15))
    first, second = (region.inside.array for region in user.workspace.scan.regions)
    assert second[12, 15]
    assert first[12, 2]
    assert not (first & second).any()


def values_of(user, tmp_path, scan):
    return [float(row[FIRST_BAND] or "nan") for row in exported_rows(user, tmp_path) if row["scan"] == scan]


def test_a_tray_with_an_empty_side_shows_against_the_others_until_it_is_confirmed(found, tmp_path):
    found.drop(write_tray(tmp_path / "scans", "b", tray_image(3, 4, missing=[1, 5, 9]), VALUES))
    find(found)
    assert np.isnan(values_of(found, tmp_path, "b")).all()
    found.press("Confirm")
    find(found)
    assert np.isfinite(values_of(found, tmp_path, "b")).all()


@pytest.mark.parametrize("how", ["find", "apply"])
def test_a_region_that_is_left_out_is_no_mask_of_the_background(found, tmp_path, how):
    found.open_tab("Cluster")
    found.press(found.window.cluster.run_button)
    found.drop(write_tray(tmp_path / "scans", "b", tray_image(3, 4, shift=(3, 3)), VALUES))
    found.draw("rectangle", (3, 3), (15, 15))
    found.open_tab("Mask")
    found.press("Leave out")
    find(found) if how == "find" else found.choose(found.window.runs.apply_current)
    np.testing.assert_allclose(values_of(found, tmp_path, "b"), VALUES, atol=0.002)


@pytest.mark.parametrize("name", ["a", "b"])
def test_finding_again_keeps_the_grid_for_a_new_or_recaptured_tray(user, tmp_path, name):
    user.drop(write_tray(tmp_path / "scans", "a", tray_image(3, 4), VALUES))
    user.draw("rectangle", (32, 24), (80, 88))
    user.open_tab("Objects")
    user.select(user.window.objects.way, "A tray grid")
    user.type_into(user.window.objects.grid.fields["margin"], "30")
    find(user)
    user.drop(write_tray(tmp_path / "scans", name, tray_image(3, 4, shift=(0, 8)), VALUES))
    find(user)
    for scan in {"a", name}:
        np.testing.assert_allclose(values_of(user, tmp_path, scan), VALUES, atol=0.005)


def test_a_scan_without_the_models_dark_gets_no_numbers(found, tmp_path):
    found.open_tab("Cluster")
    found.press(found.window.cluster.run_button)
    header = write_tray(tmp_path / "scans", "b", tray_image(3, 4), VALUES[::-1])
    header.with_name("DARKREF_b.hdr").unlink()
    found.drop(header)
    found.choose(found.window.runs.apply_current)
    assert {(row[FIRST_BAND], row["note"]) for row in exported_rows(found, tmp_path)[12:]} == {
        ("", "There is no dark reference.")
    }


def test_a_changed_mask_withholds_the_numbers(found, tmp_path):
    found.draw("rectangle", (30, 20), (40, 40))
    found.open_tab("Mask")
    found.press("Leave out")
    assert np.isnan(values_of(found, tmp_path, "a")).all()
    find(found)
    assert np.isfinite(values_of(found, tmp_path, "a")).all()


def test_renaming_keeps_the_ids_that_the_lab_table_uses(found, tmp_path):
    (tmp_path / "lab.csv").write_text("id,oil\n" + "".join(f"a_{place:02},{place}\n" for place in range(1, 13)))
    found.drop(tmp_path / "lab.csv")
    found.rename(found.window.scans, 0, 0, "day 0")
    assert "joined to 12 objects" in found.window.associate.state.text()
