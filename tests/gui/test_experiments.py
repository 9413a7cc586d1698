"""Many scans, masks, regions and objects."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QLineEdit
from scipy.stats import zscore

from cubelens.engine.demo.writing import TRAYS
from cubelens.gui.panels.object_table import AS_A_WHOLE
from cubelens.gui.widgets.swatch_list import NAME, SHOWN
from tests.gui.user import LEFT
from tests.helpers import demo_truth, read_sheet, striped_scene, write_capture, write_envi


def test_from_raw_trays_to_lesion_fraction_per_leaf(user, demo, tmp_path):
    user.drop(demo)
    user.press("Run on 4 scans")
    legend, materials = user.window.legend.list, demo_truth(demo, TRAYS[0], "materials")
    row_of = {
        material: np.bincount(user.workspace.result.labels[materials == material]).argmax() - 1
        for material in range(1, 7)
    }
    user.rename(legend, row_of[4], NAME, "Lesion")
    for background in (1, 5, 6):
        user.click_item(legend, row_of[background], SHOWN, box=True)
    user.press("Keep")
    user.open_tab("Objects")
    user.press("Find in 4 scans")
    user.press("Save table…")
    user.pick_file(tmp_path / "leaves")

    titles, *rows = read_sheet(tmp_path / "leaves.xlsx")
    expected = {}
    for name in TRAYS:
        leaves, lesions = demo_truth(demo, name, "leaves"), demo_truth(demo, name, "materials") == 4
        expected |= {f"{name}_{n:02}": (np.sum(leaves == n), lesions[leaves == n].mean()) for n in range(1, 13)}
    assert [row[0] for row in rows] == list(expected)
    areas, fractions = np.transpose(list(expected.values()))
    np.testing.assert_allclose([row[titles.index("pixels")] for row in rows], areas, rtol=0.005)
    np.testing.assert_allclose([row[titles.index("Lesion fraction")] for row in rows], fractions, atol=0.002)
    assert fractions.max() > 0.2


def test_a_cluster_may_be_named_like_a_column_of_the_object_table(clustered):
    clustered.rename(clustered.window.legend.list, 0, NAME, AS_A_WHOLE)
    clustered.click_item(clustered.window.legend.list, 0, NAME)
    clustered.press("Keep")
    clustered.open_tab("Objects")
    clustered.press("Find objects")
    table = clustered.window.object_table.model
    assert (table.headerData(2, Qt.Orientation.Horizontal), table.index(0, 2).data()) == (AS_A_WHOLE, "100.0%")


def test_cluster_keep_and_cluster_again_is_three_clicks(clustered):
    label = clustered.workspace.result.labels[0, 15]
    clustered.click_item(clustered.window.legend.list, label - 1, NAME)
    clustered.press("Keep")
    clustered.press("Run")
    labels = clustered.workspace.result.labels
    assert (labels > 0).all(axis=0).tolist() == [False] * 10 + [True] * 10 + [False] * 10
    assert set(labels[:, 10:20].ravel()) == {1, 2, 3}
    assert clustered.colour_at(5, 5).max() < 90
    clustered.open_tab("Mask")
    clustered.press("Clear")
    assert clustered.colour_at(5, 5).max() > 150


def test_merge_and_split(clustered):
    legend, first = clustered.window.legend.list, clustered.workspace.result.labels
    clustered.click_item(legend, 0, NAME)
    clustered.click_item(legend, 2, NAME, keys=Qt.KeyboardModifier.ControlModifier)
    clustered.press("Merge")
    np.testing.assert_array_equal(clustered.workspace.result.labels, np.where(first == 2, 2, 1))
    clustered.click_item(legend, 0, NAME)
    clustered.press("Split in")
    np.testing.assert_array_equal(clustered.workspace.result.labels, first)
    assert clustered.window.runs.topLevelItemCount() == 3


def test_a_saved_model_labels_a_new_scan_in_the_same_names(clustered, tmp_path):
    clustered.rename(clustered.window.legend.list, 0, NAME, "Leaf")
    first = clustered.workspace.result.labels
    clustered.choose(clustered.window.runs.save_model)
    clustered.pick_file(tmp_path / "mine")
    clustered.choose(clustered.window.projects.new)
    scene = striped_scene(3, seed=1)[0][:, ::-1].copy()
    scene[:3, :3] = 0.4
    clustered.drop(write_capture(tmp_path, scene, "later"))
    clustered.choose(clustered.window.runs.apply_saved)
    clustered.pick_file(tmp_path / "mine.h5")
    labels = clustered.workspace.result.labels
    assert not labels[:3, :3].any()
    assert np.mean(labels[3:] == first[3:, ::-1]) > 0.99
    assert clustered.window.legend.list.topLevelItem(0).text(NAME) == "Leaf"
    assert "unlike the spectra" in clustered.window.notes.notes.text()


def test_a_run_is_shown_and_exported_only_with_its_own_scans(clustered, tmp_path):
    clustered.drop(write_envi(tmp_path / "other", np.ones((4, 4, 4))))
    assert clustered.window.legend.list.topLevelItemCount() == 0
    assert not clustered.window.commands.export.isEnabled()
    clustered.click_item(clustered.window.runs, 0)
    assert clustered.workspace.result.name == "scan"


def test_many_failures_are_counted(user, tmp_path):
    for number in range(6):
        (tmp_path / f"bad{number}.hdr").write_text("?")
    user.drop(tmp_path)
    assert user.notices().startswith("6 scans could not be opened.")
    assert user.notices().count("not an ENVI header") == 6


@pytest.mark.parametrize("turns", [0, 1])
def test_drawing_erasing_and_undoing_regions(user, capture, turns):
    user.drop(capture)
    for _ in range(turns):
        user.choose(user.window.commands.turn)
        user.choose(user.window.commands.flip)

    def region(number):
        return user.workspace.scan.regions[number].inside.array

    user.draw("rectangle", (1.5, 2.5), (7.5, 8.5))
    assert [ends.tolist() for ends in np.nonzero(region(0))[::-1]] == [
        [*range(3, 9)] * 6,
        np.repeat(range(2, 8), 6).tolist(),
    ]
    (curve,) = user.window.inspector.plot.curves
    pixels = user.workspace.cube.read()[2:8, 3:9].astype(float)
    np.testing.assert_allclose([curve.mean, curve.spread], [pixels.mean(axis=(0, 1)), pixels.std(axis=(0, 1))])

    user.draw("ellipse", (9.5, 9.5), (19.5, 25.5))
    assert region(1).sum() == pytest.approx(np.pi * 5 * 8, rel=0.05)
    user.choose(user.window.tools.actions["polygon"])
    for corner in ((1, 15), (1, 28), (9, 28), (1, 15)):
        user.click_at(*corner)
    assert (region(2)[3, 26], region(2)[7, 17]) == (True, False)

    user.choose(user.window.tools.actions["brush"])
    user.type_into(user.window.tools.size, "3")
    user.draw("brush", (21, 2), (21, 9))
    assert region(2)[20:23, 2:10].all()
    user.click_item(user.window.regions, 0, NAME)
    user.draw("eraser", (4, 0), (4, 12))
    assert region(0).sum() == 18
    user.press("Undo")
    assert region(0).sum() == 36
    user.rename(user.window.regions, 0, NAME, "Region 2")
    assert "already has a region called Region 2" in user.notices()
    user.choose_in(user.window.regions, "Delete")
    assert [one.name for one in user.workspace.scan.regions] == ["Region 2", "Region 3"]


def test_masks_by_threshold_and_region_narrow_each_other(user, capture):
    user.drop(capture)
    user.open_tab("Mask")
    panel = user.window.masking

    def inside():
        return user.workspace.scan.mask.inside.array

    user.select(panel.index.form.fields["formula"], "A alone")
    user.type_into(panel.index.form.fields["a"], "400")
    user.press("Apply threshold")
    assert inside().all(axis=0).tolist() == inside().any(axis=0).tolist() == [True] * 10 + [False] * 20
    user.select(panel.choices.fields["side"], "Below")
    user.press("Apply threshold")
    user.draw("rectangle", (-0.4, -0.4), (11.5, 31))
    user.press("Leave out")
    assert (inside().sum(), panel.state.text()) == (12 * 20, "The mask keeps 33.3%")
    user.click_item(panel.steps, 0)
    user.choose_in(panel.steps, "Remove this step")
    assert inside().sum() == 12 * 30


def test_objects_are_linked_to_the_viewer_and_keep_their_ids(user, capture):
    user.drop(capture)
    user.open_tab("Objects")
    panel, table = user.window.objects, user.window.object_table.table
    assert "background is removed first" in panel.hint.text()
    user.select(panel.way, "A tray grid")
    user.type_into(panel.grid.fields["rows"], "1")
    user.type_into(panel.grid.fields["columns"], "3")
    user.press("Find objects")
    user.click_at(5, 25)
    assert [cell.row() for cell in table.selectionModel().selectedRows()] == [2]
    user.click_item(table, 1, double=True)
    user.type_into(user.showing(QLineEdit, table), "<b>007")
    (curve,) = user.window.inspector.plot.curves
    assert curve.name == "<b>007"
    np.testing.assert_allclose(curve.mean, user.workspace.cube.read()[:, 10:20].mean(axis=(0, 1), dtype=float))
    user.type_into(panel.grid.fields["margin"], "10")
    user.press("Find objects")
    assert [text for _, text in user.window.viewer.canvas.captions] == ["A1", "<b>007", "A3"]
    user.draw("rectangle", (-0.4, -0.4), (25, 8.5))
    user.press("Find objects")
    assert "1 object could not be matched again: <b>007" in user.notices()


def test_preparation_is_previewed_dragged_and_checked(user, capture):
    user.drop(capture)
    user.open_tab("Prepare")
    plot, panel = user.window.inspector.plot, user.window.prepare
    user.drag(plot, [plot.mapFromScene(plot.box.mapViewToScene(QPointF(nm, 0.3))) for nm in (400, 430, 470, 500)])
    assert user.workspace.experiment.preparation.first_band == pytest.approx(500, abs=3)
    user.type_into(panel.bands.fields["bad_bands"], "700-750")
    user.press("Smooth and transform")
    user.select(panel.steps.fields["scaling"], "SNV")
    user.point_at(5, 5)
    wavelengths, shown = user.workspace.cube.wavelengths, user.window.inspector.prepared.live.getData()[1]
    kept = (wavelengths > 500) & ((wavelengths < 700) | (wavelengths > 750))
    np.testing.assert_allclose(
        shown[~np.isnan(shown)], zscore(user.workspace.cube.read()[5, 5, kept], ddof=1), atol=1e-5
    )
    assert np.isnan(shown).sum() == 1
    user.type_into(panel.steps.fields["smoothing"], "4")
    assert ("must be odd" in user.notices(), panel.steps.fields["smoothing"].text()) == (True, "Off")

    user.open_tab("Cluster")
    assert not user.window.cluster.run_button.isEnabled()
    assert "SNV spectra go below zero" in user.window.cluster.caution.text()
    user.select(user.window.cluster.picker.choice, "Euclidean")
    user.press("Run")
    assert user.workspace.run.model.preparation.kept.tolist() == kept.tolist()


def test_a_certificate_and_a_white_region(user, tmp_path):
    user.drop(
        write_envi(
            tmp_path / "a",
            np.where(np.arange(12) < 4, 2000, 500)[:, None, None] * np.ones((8, 3)),
            wavelength=[400, 700, 1000],
        )
    )
    user.open_tab("Prepare")
    calibration = user.window.prepare.calibration
    user.draw("rectangle", (-0.4, -0.4), (3.5, 9))
    user.choose(calibration.region.pick)
    (tmp_path / "panel.csv").write_text("400;80\n1000;40\n")
    user.choose(calibration.certificate.pick)
    user.pick_file(tmp_path / "panel.csv")
    np.testing.assert_allclose(user.workspace.cube.read()[9, 3], [0.2, 0.15, 0.1])


def test_an_index_is_shown_and_exported_with_its_colour_bar(user, capture, tmp_path):
    user.drop(capture)
    user.select(user.window.viewer.mode, "Index")
    cube = user.workspace.cube.read()
    ndvi = (cube[..., 26] - cube[..., 18]) / (cube[..., 26] + cube[..., 18])
    np.testing.assert_allclose(user.window.viewer.colour_bar.levels, np.quantile(ndvi, [0.01, 0.99]), rtol=1e-5)
    for name in ("ndvi.tif", "ndvi.svg", "ndvi 2.5"):
        user.choose(user.window.commands.export_picture)
        user.pick_file(tmp_path / name)
    np.testing.assert_allclose(tifffile.imread(tmp_path / "ndvi.tif"), ndvi, rtol=1e-5)
    assert ">NDVI</text>" in (tmp_path / "ndvi.svg").read_text()
    assert (tmp_path / "ndvi 2.5.png").exists()


def test_turning_and_pixel_size_reach_the_viewer_and_the_pictures_but_not_the_labels(clustered, home):
    clustered.open_tab("Prepare")
    clustered.press("Pixel size")
    for field, size in zip(clustered.window.prepare.pixel.fields.values(), ("0,1", "0.2"), strict=True):
        clustered.type_into(field, size)
    clustered.choose(clustered.window.commands.turn)
    along_lines, along_samples = (clustered.position(*end) - clustered.position(0, 0) for end in ((20, 0), (0, 20)))
    assert (along_lines.y(), along_samples.x()) == (0, 0)
    assert along_lines.x() == pytest.approx(-2 * along_samples.y(), abs=3)
    assert along_samples.y() > 0
    clustered.press("Export")
    (folder,) = (home / "Cubelens").iterdir()
    assert (
        tifffile.imread(folder / "scan_labels.tif").shape == Image.open(folder / "scan_clusters.png").size == (24, 30)
    )


def test_a_run_builds_on_the_job_queued_before_it(clustered):
    clustered.click_item(clustered.window.legend.list, 0, NAME)
    clustered.press("Keep", wait=False)
    clustered.press("Run")
    assert np.mean(clustered.workspace.result.labels > 0) == pytest.approx(1 / 3)


def test_leaving_out_a_second_region_of_the_same_name_keeps_the_first_out(user, capture):
    user.drop(capture)
    user.open_tab("Mask")
    for left in (-0.4, 9.5):
        user.draw("rectangle", (-0.4, left), (3.5, left + 5))
        user.press("Leave out")
        user.choose_in(user.window.regions, "Delete")
    assert np.sum(~user.workspace.scan.mask.inside.array) == 40


def test_typing_after_a_click_into_unknown_sets_the_pixel_size(user, capture):
    user.drop(capture)
    user.open_tab("Prepare")
    user.press("Pixel size")
    field = user.window.prepare.pixel.fields["sample_size"]
    user.qtbot.mouseClick(field.lineEdit(), LEFT)
    field.setFocus(Qt.FocusReason.MouseFocusReason)
    user.wait()
    user.qtbot.keyClicks(field, "0.2\r")
    assert user.workspace.scan.geometry.sample_size == 0.2


def test_holes_that_the_mask_leaves_in_objects_are_reported(user, capture):
    user.drop(capture)
    user.open_tab("Mask")
    user.draw("rectangle", (-0.4, -0.4), (23.4, 29.4))
    user.press("Keep inside")
    user.draw("rectangle", (4.5, 4.5), (7.5, 8.5))
    user.press("Leave out")
    user.open_tab("Objects")
    user.press("Find objects")
    assert "leaves out 12 pixels inside the objects" in user.notices()
    user.press("Fill holes")
    user.press("Find objects")
    assert (user.notices(), user.window.object_table.model.rows[0].area) == ("", 24 * 30)


def test_a_grid_turns_with_its_scan(user, capture):
    user.drop(capture)
    user.open_tab("Objects")
    panel = user.window.objects
    user.select(panel.way, "A tray grid")
    user.type_into(panel.grid.fields["rows"], "2")
    user.type_into(panel.grid.fields["columns"], "3")
    user.press(panel.find_button)
    before = user.workspace.scan.objects.footprints.array
    user.choose(user.window.commands.turn)
    assert "new top left" in user.notices()
    user.press(panel.find_button)
    after = user.workspace.scan.objects.footprints.array
    assert len(set(zip(before.ravel(), after.ravel(), strict=True))) == len(np.unique(before))
    assert [item.id for item in user.workspace.scan.objects.items][-1] == "scan_C2"
